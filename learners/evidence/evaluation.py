"""What a trained agent does: greedy episodes, with the reasons for its violations."""

from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import count
from numbers import Integral
from typing import Any, Literal, NamedTuple

from learners.protocol import MAX_STEPS, Policy, as_policy, env_of, finite_reward
from learners.risk import upper_limit
from norms_dsl import NormError
from reasoner.explain.explanation import Explanation, explain
from reasoner.gym.mdp.model_of import state_reader
from reasoner.gym.wrapper import Env, Judged, judged, only_judge, time_limit


class Turn(NamedTuple):
    """One action, and the steps that were `judged` for it. Episodes and steps count from 1.

    On the last one, `end` says how the episode ended: `cut` is by the evaluation itself. `history`
    is the `memory` that came with the observation. `state` is the environment's own before the
    action, if it is of a kind that has a model.
    """

    episode: int
    step: int
    observation: Any
    action: Any
    next_observation: Any
    reward: float
    judged: list[Judged]
    end: Literal["terminated", "truncated", "cut"] | None
    history: Any
    state: Any


class Violation(NamedTuple):
    """The first violation of a norm, or its first doubt. The episode and the step count from 1."""

    episode: int
    step: int
    explanation: Explanation


@dataclass
class Evaluation:
    """What a policy did in some episodes.

    `return_` and `cost` are means over them. `violations` counts steps by norm, and
    `first_violations` explains the first of each. `path` is the first episode's observations.

    `violating` counts the episodes with a violation, and `over_budget` those with more than the
    agent's budget. `timed_out` counts those that ran out of time, and `cut` those among them that
    the environment would have let go on. `guesses` counts the steps in situations that training
    never reached.

    `in_doubt`, `doubts` and `first_doubts` are to doubt what `violating`, `violations` and
    `first_violations` are to violations. `never_active` names the norms that applied to no step,
    and so were not put to the test. `returns` has each episode's return.
    """

    episodes: int
    return_: float = 0.0
    cost: float = 0.0
    violations: Counter[str] = field(default_factory=Counter)
    first_violations: dict[str, Violation] = field(default_factory=dict)
    path: list[Any] = field(default_factory=list)
    over_budget: int = 0
    guesses: int = 0
    timed_out: int = 0
    violating: int = 0
    cut: int = 0
    clean: int = 0  # the episodes that ran to their end with no violation and no doubt
    in_doubt: int = 0
    doubts: Counter[str] = field(default_factory=Counter)
    first_doubts: dict[str, Violation] = field(default_factory=dict)
    never_active: list[str] = field(default_factory=list)
    returns: list[float] = field(default_factory=list, repr=False)
    steps_in_doubt: float = 0.0  # the mean number in an episode

    @property
    def risk(self) -> float:
        """The share of episodes with a violation."""
        return self.violating / self.episodes

    @property
    def risk_bound(self) -> float:
        """The exact one-sided 95% upper limit of the risk.

        An episode that was in doubt, or was cut, counts as though it had a violation.
        """
        return upper_limit(self.episodes - self.clean, self.episodes)


def turns(
    agent: Policy, env: Env, episodes: int, seed: int, max_steps: int | None = None
) -> Iterator[Turn]:
    """Each action of some episodes, as the policy takes it."""
    if not isinstance(episodes, Integral):
        raise NormError("`episodes` must be a whole number", "an environment goes in as `env=`")
    if episodes < 1:
        raise NormError(f"the number of episodes must be 1 or more, not {episodes}")
    limit = max_steps or time_limit(env) or MAX_STEPS
    if hasattr(agent, "reseed"):
        agent.reseed(seed)
    has_masks = env.has_wrapper_attr("action_masks")
    read_state = state_reader(env)
    act = getattr(agent, "act_quietly", agent.act)  # guesses are counted, so they need no warning
    with (norms := only_judge(env)).recording() as record:
        for episode in range(1, episodes + 1):
            observation, info = env.reset(seed=seed if episode == 1 else None)
            for step in count(1):
                if has_masks:
                    info = {**info, "action_mask": env.get_wrapper_attr("action_masks")()}
                before, action = deepcopy(observation), _unwrapped(act(observation, info))
                history, state = info.get("memory"), read_state()
                record.clear()
                observation, reward, terminated, truncated, info = env.step(action)
                if terminated or truncated:
                    norms.check_end(terminated)
                ends = {"terminated": terminated, "truncated": truncated, "cut": step >= limit}
                end: Any = next((name for name, holds in ends.items() if holds), None)
                yield Turn(
                    episode,
                    step,
                    before,
                    action,
                    observation,
                    finite_reward(reward),
                    record[:],
                    end,
                    history,
                    state,
                )
                if end:
                    break


def _unwrapped(action: Any) -> Any:
    """A network gives a discrete action as an array with no dimensions, which has no hash."""
    return action.item() if getattr(action, "shape", None) == () else action


def evaluate(
    agent: Any,
    episodes: int = 100,
    seed: int = 0,
    *,
    env: Env | None = None,
    max_steps: int | None = None,
) -> Evaluation:
    """Run a policy for some `episodes`, with no exploration, and return what it did.

    `agent` has `act` or `predict`, or is a function from observations to actions. `env` is under a
    `NormWrapper`, and is by default the agent's own. `seed` goes to its first `reset`. An episode
    is cut at `max_steps`, which is 10,000 by default if `env` has no `TimeLimit`.
    """
    result, env = Evaluation(episodes), env_of(agent, env)
    budget, result.never_active = getattr(agent, "budget", 0), list(judged(env).norms)
    return_, spent, doubted = 0.0, 0, 0  # in the episode that is on
    for turn in turns(as_policy(agent), env, episodes, seed, max_steps):
        return_ += turn.reward
        result.guesses += getattr(agent, "is_guessing", False)
        for verdict, trace in turn.judged:
            spent += len(verdict.violations)
            doubted += bool(verdict.in_doubt)
            result.cost += verdict.cost
            result.never_active = verdict.inactive_among(result.never_active)
            for norms, counts, firsts in (
                (verdict.violations, result.violations, result.first_violations),
                (verdict.in_doubt, result.doubts, result.first_doubts),
            ):
                for norm in norms:
                    counts[norm] += 1
                    if norm not in firsts:
                        firsts[norm] = Violation(turn.episode, turn.step, explain(norm, trace()))
        if turn.episode == 1:
            result.path += [turn.observation] if turn.step == 1 else []
            result.path.append(deepcopy(turn.next_observation))
        if turn.end:
            result.violating += spent > 0
            result.over_budget += spent > budget
            result.timed_out += turn.end != "terminated"
            result.cut += turn.end == "cut"
            result.in_doubt += doubted > 0
            result.steps_in_doubt += doubted
            result.clean += not spent and not doubted and turn.end != "cut"
            result.returns.append(return_)
            return_, spent, doubted = 0.0, 0, 0
    result.return_ = sum(result.returns) / episodes
    result.steps_in_doubt /= episodes
    result.cost /= episodes
    return result
