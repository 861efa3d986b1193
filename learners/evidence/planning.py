"""The best possible policy in a finite model, by backward induction with no discounting.

Objectives, called channels, are maximised in lexicographic order: a later one only breaks the ties
of those before it. A memory is the number in which an agent keeps track of its episode, such as the
budget of violations that it has spent. The risk is the chance of an episode with a violation, or
with a step whose verdict is in doubt.
"""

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
from reasoner.gym.wrapper import Action, Env, Observation, judged

MAX_WORK = 2 * 10**9  # transitions times memories times steps


Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


@dataclass(frozen=True)
class Plan:
    """The best policy's expected figures, and its likeliest run.

    Attributes:
        return_: The expected return of an episode.
        cost: The expected cost of its violations.
        observations: The observations along the likeliest run, from the start.
        actions: The actions between those.
        risk: Under a bound on the risk, the chance of an episode with a violation or with doubt.
        steps_in_doubt: The expected number of steps in doubt in an episode.
    """

    return_: float
    cost: float
    observations: list[Observation]
    actions: list[Action]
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
    """Find the best that an agent could do, if it saw the whole state and the clock.

    An environment with no time limit is planned over `DEFAULT_HORIZON` steps.

    Args:
        env: An environment under a `NormWrapper`, with a finite model.
        budget: The number of violations in an episode that are free.
        avoidance: `"lex"`, `"lex-c"` or `"lex-o"`, as for `NormativeAgent`.
        track: The norms whose avoidance counts, as for `NormativeAgent`.
        goals: The facts that mark the agent's goals, as for `NormativeAgent`.
        norm_blind: Whether to ignore the norms, and maximise the return alone.
        risk: A bound on the chance of an episode with a violation or with doubt.

    Returns:
        The best policy's figures, and its likeliest run.

    Raises:
        NoModelError: If there is no finite model, or the environment does not follow it.
        RiskError: If no policy keeps the bound `risk`.
        LimitError: If the model is too large to plan in.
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
    model = model_of(env)
    best = plan_in(model, objectives, actions_of(env.action_space))
    if judged(env).state_access and risk is None:
        _replay(best, model, env)
    return best


def _replay(best: Plan, model: Model, env: Env) -> None:
    """In a deterministic model, play the plan for real, and raise if its figures differ."""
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


def plan_in(model: Model, objectives: Objectives, actions: Sequence[Action]) -> Plan:
    """Do as `plan` does, in a model that is already made. `actions` lists them by number."""
    if objectives.risk is not None:
        return _plan_within(model, objectives, objectives.risk, actions)
    horizon, memories = model.horizon or DEFAULT_HORIZON, objectives.memories
    known = model.masks & ~model.ended[:, None]
    odds = exact_odds(model, objectives, horizon)
    blame, pardon = assign_blame(odds, np.where(known, np.inf, 0), objectives)
    # After the objectives, ties go to the lower cost, then to less doubt, then to the shorter run.
    kinds = np.array(objectives.channels)
    events = objectives.events(model.verdicts)
    after = np.zeros((len(model.reward), memories), np.int64)
    gains = np.zeros((*after.shape, len(kinds) + 3))
    steps = (model.pairs, model.verdict, model.reward)
    pair_pardons = pardon.reshape(blame.size, -1)
    _score(steps, events, blame.ravel(), pair_pardons, objectives.sizes, kinds, after, gains)
    return _induct(model, after, gains, actions)[0]


def _plan_within(
    model: Model, objectives: Objectives, bound: float, actions: Sequence[Action]
) -> Plan:
    """Find the mixture of policies with the most return whose risk is within the bound.

    This solves the linear program over occupancies by column generation. HiGHS mixes the
    deterministic policies found so far, and gives the price of risk. Backward induction then finds
    the best policy at that price, until none is an improvement. The memory is 1 once the episode
    has had a violation or doubt, and 0 before.
    """
    events = np.array(
        [
            (verdict.cost, bool(verdict.in_doubt), objectives.is_risky(verdict))
            for verdict in model.verdicts
        ]
    )
    costs, doubts, are_risky = events[model.verdict].T
    after = (np.array([False, True]) | (are_risky > 0)[:, None]).astype(np.int64)
    first_risk = after * [1.0, 0.0]  # 1 on an episode's first risky step, so its sum is the risk
    reward = model.reward[:, None]

    def best_for(aim: Floats) -> Plan:
        """Return the deterministic policy that maximises `aim`, with ties going to less risk."""
        channels = aim, -first_risk, reward, -costs[:, None], -doubts[:, None], -np.ones(1)
        gains = np.stack(np.broadcast_arrays(*channels), axis=2)
        found, values = _induct(model, after, gains, actions)
        return replace(found, risk=min(1.0, float(0.0 - values[1])))

    safest = best_for(-first_risk)
    greediest = best_for(reward)
    least = safest.risk or 0.0
    if least > bound * (1 + ROUNDING):
        raise RiskError.of(bound, least, is_exact=True, has_doubt=bool(objectives.doubts))
    if (greediest.risk or 0.0) <= bound:
        return greediest
    if bound <= least:
        return safest
    plans = [safest, greediest]
    while True:
        returns = [policy.return_ for policy in plans]
        risks = [policy.risk or 0.0 for policy in plans]
        shares, price = best_mixture(returns, risks, bound)
        new = best_for(reward - price * first_risk)
        known = max(np.array(returns) - price * np.array(risks))
        if new.return_ - price * (new.risk or 0) <= known + ROUNDING * (abs(known) + price):
            break
        plans.append(new)
    figures = shares @ [
        (policy.return_, policy.cost, policy.risk, policy.steps_in_doubt) for policy in plans
    ]
    return_, cost, risk, steps_in_doubt = figures.tolist()
    likeliest = plans[int(shares.argmax())]
    return Plan(
        return_, cost, likeliest.observations, likeliest.actions, min(risk, bound), steps_in_doubt
    )


def _induct(
    model: Model, after: Ints, gains: Floats, actions: Sequence[Action]
) -> tuple[Plan, Floats]:
    """Run backward induction. Returns the best plan, and its expected value in each channel.

    `after` has the next memory, by transition and memory. `gains` has the immediate value, by
    transition, memory and channel. The last four channels are the reward, minus the cost, minus the
    steps in doubt, and minus all steps.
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
    """Fill in, for each transition and memory, the memory `after` it and its `gains`.

    `steps` has each transition's state-action pair, verdict and reward. `events` encodes the
    verdicts as numbers, and `kinds` says what each channel measures. `blame`, `pardon` and `sizes`
    are as for `remember`, the first two by pair. Three tie-breaking channels follow those of
    `kinds`.
    """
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
    """Do one Bellman backup: fill in `values` and `choice`, with one more step than `later`.

    `known` marks the actions that can be taken in each state. `worth` and `passes` are scratch
    space.
    """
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
    """Return the best action by `worth`, channel by channel, among those marked in `passes`.

    Values that differ only by rounding are tied. `passes` is overwritten.
    """
    best = 0
    for k in range(worth.shape[1]):
        highest = -np.inf
        for action in range(len(passes)):
            if passes[action] and worth[action, k] > highest:
                best, highest = action, worth[action, k]
        for action in range(len(passes)):
            passes[action] &= worth[action, k] >= highest - ROUNDING * abs(highest)
    return best
