"""The exact lexicographic optimum of a model, by backward induction. Nothing is discounted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from learners.jit import compiled
from learners.objectives import IN_DOUBT, TOTAL, Objectives, Sizes, objectives_for, remember, signal
from learners.risk import RiskError, best_mixture
from learners.tabular.responsibility import ROUNDING, assign_blame, exact_odds
from learners.tabular.spaces import actions_of
from reasoner import LimitError
from reasoner.gym import Model, NoModelError, model_of
from reasoner.gym.mdp.model import DEFAULT_HORIZON
from reasoner.gym.wrapper import Env, judged

MAX_WORK = 2 * 10**9  # transitions times memories times steps


Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


@dataclass(frozen=True)
class Plan:
    """The expected return and cost of the best policy, and its likeliest run.

    Under a bound on the risk, `risk` is its own chance of an episode with a violation or with
    doubt. `steps_in_doubt` is the expected number of those in an episode.
    """

    return_: float
    cost: float
    observations: list[Any]
    actions: list[Any]
    risk: float | None = None
    steps_in_doubt: float = 0.0


def plan(
    env: Env,
    *,
    budget: int = 0,
    avoidance: str | None = None,
    track: Sequence[str] | None = None,
    goals: Sequence[str] | None = None,
    norm_blind: bool = False,
    risk: float | None = None,
) -> Plan:
    """The best that an agent could do in `env`, if it saw the whole state and the clock.

    `env` is under a `NormWrapper`, and has a finite model. The other parameters are those of
    `NormativeAgent`. An environment with no time limit is planned over `DEFAULT_HORIZON` steps.
    Raises `RiskError` if no policy keeps the bound `risk`.
    """
    objectives = objectives_for(
        env,
        budget=budget,
        avoidance=avoidance,
        track=track,
        goals=goals,
        norm_blind=norm_blind,
        risk=risk,
    )
    best = plan_in(model := model_of(env), objectives, actions_of(env.action_space))
    if judged(env).state_access and risk is None:
        _replay(best, model, env)
    return best


def _replay(best: Plan, model: Model, env: Env) -> None:
    """Raise if a plan with no chance in it does not do in the environment as its model says."""
    if model.start.max() < 1 or (model.probability < 1).any():
        return
    env.reset()
    return_ = cost = 0.0
    for action in best.actions:
        _, reward, terminated, truncated, info = env.step(action)
        return_, cost = return_ + float(reward), cost + info["cost"]
        if terminated or truncated:
            break
    if not np.allclose((return_, cost), (best.return_, best.cost)):
        raise NoModelError(
            f"the model is wrong: its best plan should earn {best.return_:g} at a cost of "
            f"{best.cost:g}, but it earned {return_:g} at a cost of {cost:g}",
            "make `get_state` and `set_state` cover all that a step depends on",
        )


def plan_in(model: Model, objectives: Objectives, actions: Sequence[Any]) -> Plan:
    """`plan`, in a model that is already made. `actions` lists them in the order of their
    numbers.
    """
    if objectives.risk is not None:
        return _plan_within(model, objectives, objectives.risk, actions)
    horizon, memories = model.horizon or DEFAULT_HORIZON, objectives.memories
    known = model.masks & ~model.ended[:, None]
    odds = exact_odds(model, objectives, horizon)
    blame, pardon = assign_blame(odds, np.where(known, np.inf, 0), objectives)
    # After the objectives, ties go to the lower cost, then to less doubt, then to the shorter run.
    kinds, events = np.array(objectives.channels), objectives.events(model.verdicts)
    after = np.zeros((len(model.reward), memories), np.int64)
    gains = np.zeros((*after.shape, len(kinds) + 3))
    steps = (model.pairs, model.verdict, model.reward)
    by_pair = blame.ravel(), pardon.reshape(blame.size, -1)
    _score(steps, events, *by_pair, objectives.sizes, kinds, after, gains)
    return _induct(model, after, gains, actions)[0]


def _plan_within(
    model: Model, objectives: Objectives, bound: float, actions: Sequence[Any]
) -> Plan:
    """The linear program over occupancies, by column generation.

    Its corners are the policies that draw no lots. HiGHS mixes those that are known, and gives the
    price of risk. Backward induction then finds the best policy at that price, until none is new.
    The memory is whether the episode has had a violation or doubt.
    """
    events = np.array(
        [(one.cost, bool(one.in_doubt), objectives.is_risky(one)) for one in model.verdicts]
    )
    costs, doubts, are_risky = events[model.verdict].T
    after = (np.array([False, True]) | (are_risky > 0)[:, None]).astype(np.int64)
    firsts, reward = after * [1.0, 0.0], model.reward[:, None]

    def best_for(aim: Floats) -> Plan:
        channels = aim, -firsts, reward, -costs[:, None], -doubts[:, None], -np.ones(1)
        gains = np.stack(np.broadcast_arrays(*channels), axis=2)
        found, values = _induct(model, after, gains, actions)
        return replace(found, risk=min(1.0, float(0.0 - values[1])))

    plans = [best_for(-firsts), best_for(reward)]
    if (least := plans[0].risk or 0.0) > bound * (1 + ROUNDING):
        raise RiskError.of(bound, least, is_exact=True, has_doubt=bool(objectives.doubts))
    if bound <= least or (plans[1].risk or 0.0) <= bound:
        return plans[(plans[1].risk or 0.0) <= bound]
    while True:
        returns, risks = [one.return_ for one in plans], [one.risk or 0.0 for one in plans]
        shares, price = best_mixture(returns, risks, bound)
        new = best_for(reward - price * firsts)
        known = max(np.array(returns) - price * np.array(risks))
        if new.return_ - price * (new.risk or 0) <= known + ROUNDING * (abs(known) + price):
            break
        plans.append(new)
    figures = shares @ [(one.return_, one.cost, one.risk, one.steps_in_doubt) for one in plans]
    return_, cost, risk, steps_in_doubt = figures.tolist()
    likeliest = plans[int(shares.argmax())]
    return Plan(
        return_, cost, likeliest.observations, likeliest.actions, min(risk, bound), steps_in_doubt
    )


def _induct(
    model: Model, after: Ints, gains: Floats, actions: Sequence[Any]
) -> tuple[Plan, Floats]:
    """The best plan for these `gains`, and its value in each channel.

    The last four channels are the reward, and minus the cost, the steps in doubt and all steps.
    """
    horizon, memories = model.horizon or DEFAULT_HORIZON, after.shape[1]
    known = model.masks & ~model.ended[:, None]
    values, choices = np.zeros((len(known), memories, gains.shape[2])), list[NDArray[Any]]()
    worth, passes = np.zeros((len(actions), gains.shape[2])), np.zeros(len(actions), np.bool_)
    for done in range(horizon):
        if done * after.size > MAX_WORK:
            raise LimitError("the model is too large to plan in", "give it a shorter time limit")
        later, values = values, np.zeros_like(values)
        choices.append(np.zeros((len(known), memories), np.int16))
        moves = (model.first, model.probability, model.successor, after, gains)
        _back_up(moves, known, later, values, choices[-1], worth, passes)
        if np.array_equal(values, later):  # more time would change nothing
            break

    state, memory = int(np.argmax(model.start)), 0
    visited, taken = [model.observations[state]], []
    for left in reversed(range(horizon)):
        action = int(choices[min(left, len(choices) - 1)][state, memory])
        step = max(model.transitions(state, action), key=model.probability.__getitem__)
        state, memory = int(model.successor[step]), int(after[step, memory])
        visited.append(model.observations[state])
        taken.append(actions[action])
        if model.terminated[step]:
            break
    expected = model.start @ values[:, 0]
    return_, cost, doubt, _ = expected[-4:].tolist()
    return Plan(return_, 0.0 - cost, visited, taken, steps_in_doubt=0.0 - doubt), expected


@compiled
def _score(
    steps: tuple[Ints, Ints, Floats],
    events: Floats,
    blame: Ints,
    pardon: Ints,
    sizes: Sizes,
    kinds: Ints,
    after: Ints,
    gains: Floats,
) -> None:
    """For each transition and memory: the memory `after` it, and its `gains` in each channel."""
    pairs, verdicts, rewards = steps
    for j in range(len(pairs)):
        event = events[verdicts[j]]
        for memory in range(after.shape[1]):
            after[j, memory], blamed, new, charged = remember(
                memory, event, blame[pairs[j]], pardon[pairs[j]], sizes
            )
            for k in range(len(kinds)):
                gains[j, memory, k] = signal(kinds[k], k, event, rewards[j], blamed, new, charged)
            gains[j, memory, -3] = -event[TOTAL]
            gains[j, memory, -2] = -event[IN_DOUBT]
            gains[j, memory, -1] = -1


@compiled
def _back_up(
    moves: tuple[Ints, Floats, Ints, Ints, Floats],
    known: NDArray[np.bool_],
    later: Floats,
    values: Floats,
    choice: NDArray[np.int16],
    worth: Floats,
    passes: NDArray[np.bool_],
) -> None:
    """`values` and `choice` with one more step to go than `later`. The last two are scratch."""
    first, probability, successor, after, gains = moves
    actions, channels = worth.shape
    for state in range(len(known)):
        for memory in range(after.shape[1]):
            for action in range(actions):
                passes[action], pair = known[state, action], state * actions + action
                worth[action] = 0
                for j in range(first[pair], first[pair + 1]):
                    for k in range(channels):
                        onward = later[successor[j], after[j, memory], k]
                        worth[action, k] += probability[j] * (gains[j, memory, k] + onward)
            best = _lexicographic_best(worth, passes)
            choice[state, memory] = best
            for k in range(channels):
                values[state, memory, k] = worth[best, k]


@compiled
def _lexicographic_best(worth: Floats, passes: NDArray[np.bool_]) -> int:
    best = 0
    for k in range(worth.shape[1]):
        highest = -np.inf
        for action in range(len(passes)):
            if passes[action] and worth[action, k] > highest:
                best, highest = action, worth[action, k]
        for action in range(len(passes)):
            passes[action] &= worth[action, k] >= highest - ROUNDING * abs(highest)
    return best
