"""What a trained agent does: greedy episodes, with the reasons for its violations."""

from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import count
from numbers import Integral
from typing import Any, NamedTuple

from learners.protocol import Policy, as_policy, env_of
from norms_dsl import NormError
from reasoner import Verdict
from reasoner.explain.explanation import Explanation
from reasoner.gym.mdp.model import DEFAULT_HORIZON
from reasoner.gym.wrapper import Env, judged, time_limit


class Turn(NamedTuple):
    """One step. Episodes and steps count from 1."""

    episode: int
    step: int
    observation: Any
    action: Any
    next_observation: Any
    reward: float
    verdict: Verdict
    timed_out: bool


class Violation(NamedTuple):
    """The first violation of a norm, with its episode and step, counted from 1."""

    episode: int
    step: int
    explanation: Explanation


@dataclass
class Evaluation:
    """What a policy did in some episodes.

    `return_` and `cost` are means over them. `violations` counts steps by norm, and
    `first_violations` explains the first of each. `path` is the first episode's observations.

    `over_budget` counts the episodes with more violations than the agent's budget. `guesses` counts
    the steps in situations that training never reached, and `timed_out` the episodes that met the
    time limit, which is `DEFAULT_HORIZON` steps if there is none.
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


def turns(agent: Policy, env: Env, episodes: int, seed: int) -> Iterator[Turn]:
    """Each step of some episodes, as the policy takes it."""
    if not isinstance(episodes, Integral):
        raise NormError("`episodes` must be a whole number", "an environment goes in as `env=`")
    if episodes < 1:
        raise NormError(f"the number of episodes must be 1 or more, not {episodes}")
    judged(env)
    limit = time_limit(env) or DEFAULT_HORIZON
    for episode in range(1, episodes + 1):
        observation, info = env.reset(seed=seed if episode == 1 else None)
        for step in count(1):
            before, action = deepcopy(observation), agent.act(observation, info)
            observation, reward, terminated, truncated, info = env.step(action)
            cut = (truncated or step == limit) and not terminated
            yield Turn(
                episode, step, before, action, observation, float(reward), info["verdict"], cut
            )
            if terminated or cut:
                break


def evaluate(
    agent: Any, episodes: int = 100, seed: int = 0, *, env: Env | None = None
) -> Evaluation:
    """Run a policy for some `episodes`, with no exploration, and return what it did.

    `agent` has `act` or `predict`, or is a function from observations to actions. `env` is under a
    `NormWrapper`, and is by default the agent's own. `seed` goes to its first `reset`.
    """
    result, wrapper = Evaluation(episodes), judged(env := env_of(agent, env))
    budget, spent = getattr(agent, "budget", 0), 0
    for turn in turns(as_policy(agent), env, episodes, seed):
        spent = len(turn.verdict.violations) + (spent if turn.step > 1 else 0)
        result.over_budget += spent - len(turn.verdict.violations) <= budget < spent
        result.return_ += turn.reward
        result.cost += turn.verdict.cost
        result.guesses += getattr(agent, "is_guessing", False)
        result.timed_out += turn.timed_out
        result.violations.update(turn.verdict.violations)
        for norm in turn.verdict.violations:
            if norm not in result.first_violations:
                result.first_violations[norm] = Violation(
                    turn.episode, turn.step, wrapper.explain(norm)
                )
        if turn.episode == 1:
            result.path += [turn.observation] if turn.step == 1 else []
            result.path.append(deepcopy(turn.next_observation))
    result.return_ /= episodes
    result.cost /= episodes
    return result
