"""Wrappers that turn a `NormWrapper`'s verdicts into rewards, for learners that know no norms.

A violated norm has a *cost*. A norm is *in doubt* if a missing reading or a tie between arguments
leaves open whether it was violated. A *rank* is a group of norms of equal priority.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Real
from statistics import fmean
from typing import Any, Literal, TypeVar

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs

from norms_dsl.diagnostics import NormError, listing
from reasoner.core.inputs.base import python_value
from reasoner.core.verdict import Verdict, share_of_pros
from reasoner.errors import UnknownNameError
from reasoner.gym.auto_penalty import AutoPenalty
from reasoner.gym.ranks import Ranks
from reasoner.gym.wrapper import (
    Action,
    Env,
    Info,
    Observation,
    Start,
    Step,
    Wrapper,
    has_many_agents,
    judged,
    require_single,
)
from reasoner.judge import Judge

T = TypeVar("T")
Judgement = Callable[[int, int], float]  # scores a value by its accepted pro and con arguments
Aggregation = Callable[[Sequence[float]], float]  # combines the reward and those scores

_DOUBT_SHARE = 0.5  # of a norm's weight: a norm in doubt may be broken, and may be kept

JUDGEMENTS: dict[str, Judgement] = {
    "share": share_of_pros,
    "difference": lambda pros, cons: float(pros - cons),
}
AGGREGATIONS: dict[str, Aggregation] = {"mean": fmean, "sum": math.fsum, "min": min}


class PenaltyWrapper(Wrapper, RecordConstructorArgs):
    """Subtracts `penalty` times each step's cost from its reward.

    With a fixed penalty, a large enough reward makes a violation worthwhile, and a norm in doubt
    costs half its weight. A vector reward loses the same amount in each objective. Over a
    PettingZoo parallel environment, each agent pays for its own costs.

    Args:
        env: An environment under a `NormWrapper`.
        penalty: A positive number, or `"auto"`. With `"auto"`, each rank of the priorities has a
            penalty that adapts during training, as in the deep agent, and doubt has lower ones of
            its own. `info["penalty"]` is then that of the highest rank.

    Raises:
        NormError: If `env` has no judge, or `penalty` is neither of those.
    """

    def __new__(cls, env: object = None, penalty: float | Literal["auto"] = 1.0) -> Any:
        """For a PettingZoo environment, return a wrapper that gives each agent one of these."""
        if not has_many_agents(env):
            return super().__new__(cls)
        from reasoner.gym.parallel.per_agent import PerAgentWrapper

        return PerAgentWrapper(env, partial(cls, penalty=penalty))

    def __init__(self, env: Env, penalty: float | Literal["auto"] = 1.0) -> None:
        RecordConstructorArgs.__init__(self, penalty=penalty)
        gym.Wrapper.__init__(self, require_single(env))
        self.penalty = penalty = python_value(penalty)
        self._judge = judged(env).judge
        if penalty != "auto" and not (isinstance(penalty, Real) and 0 < float(penalty) < math.inf):
            raise NormError(
                f'a penalty must be a positive, finite number or "auto", not {penalty!r}'
            )
        self._auto_penalty = AutoPenalty(Ranks.of(self._judge)) if penalty == "auto" else None

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> Start:
        """Reset the environment. An automatic penalty keeps what it has learned.

        Args:
            seed: The seed for the environment's random numbers, or None to leave them as they are.
            options: Passed on to the inner environment's `reset`.

        Returns:
            The inner environment's observation and `info`, unchanged.
        """
        if self._auto_penalty:
            self._auto_penalty.end_episode()
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Action) -> Step:
        """Take a step, and subtract the penalty for its cost and its doubt from its reward.

        Args:
            action: A member of the action space.

        Returns:
            Gymnasium's five values, with the reduced reward. With `"auto"`, `info["penalty"]` is
            the current penalty of the highest rank.
        """
        observation, given, terminated, truncated, info = self.env.step(action)
        reward: Any = given if isinstance(given, np.ndarray) and given.ndim else float(given)
        if not self._auto_penalty:
            cost = info["cost"]
            if info["in_doubt"]:
                cost += sum(_costs_of_doubt(info["verdict"], self._judge))
            return observation, reward - self.penalty * cost, terminated, truncated, info
        is_charged = info["cost"] or info["in_doubt"]
        earned = reward if type(reward) is float else float(np.abs(reward).mean())
        deduction, penalty = self._auto_penalty.charge(
            earned, info["verdict"] if is_charged else None
        )
        if terminated or truncated:
            self._auto_penalty.end_episode()
        return observation, reward - deduction, terminated, truncated, {**info, "penalty": penalty}


def _costs_of_doubt(verdict: Verdict, judge: Judge) -> list[float]:
    """For each norm, half its weight if it is in doubt but not violated, and otherwise 0."""
    doubted = set(verdict.in_doubt) - set(verdict.violations)
    norms = judge.program.norms
    return [_DOUBT_SHARE * norm.weight if name in doubted else 0.0 for name, norm in norms.items()]


class RewardVectorWrapper(Wrapper, RecordConstructorArgs):
    """Turns the reward into a vector for MO-Gymnasium, with one more objective for each norm.

    The vector holds the environment's own reward or rewards, and then minus each norm's cost. A
    norm in doubt costs half its weight, as in `PenaltyWrapper`.

    Args:
        env: An environment under a `NormWrapper`.

    Attributes:
        reward_space: The bounds of the vector. It is also set on `env.unwrapped`.
    """

    def __init__(self, env: Env) -> None:
        RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, require_single(env))
        self._judge = judged(env).judge
        norm_count = len(self._judge.program.norms)
        # MO-Gymnasium looks for the reward space on the unwrapped environment, so it is replaced
        # there. The original is kept, in case the same environment is wrapped again.
        attributes = vars(env.unwrapped)
        original = attributes.setdefault("own_reward_space", attributes.get("reward_space"))
        low = np.append(original.low if original else -np.inf, [-np.inf] * norm_count)
        high = np.append(original.high if original else np.inf, [0] * norm_count)
        self.reward_space = gym.spaces.Box(low, high, high.shape, np.float64)
        attributes.update(reward_space=self.reward_space, reward_dim=len(high))

    def step(self, action: Action) -> tuple[Observation, Any, bool, bool, Info]:
        """Take a step, and return the vector in place of its reward.

        Args:
            action: A member of the action space.

        Returns:
            Gymnasium's five values. The reward is an array: the environment's own reward or
            rewards, and then minus each norm's cost.
        """
        observation, reward, terminated, truncated, info = self.env.step(action)
        costs = info["costs"]
        if info["in_doubt"]:
            costs = costs + _costs_of_doubt(info["verdict"], self._judge)
        rewards = np.append(np.asarray(reward, np.float64), 0.0 - costs)
        return observation, rewards, terminated, truncated, info


class AjarWrapper(Wrapper, RecordConstructorArgs):
    """Gives AJAR's reward: an aggregate of the task's reward and a score for each value.

    A value is a `value` block of the rules. Its score, or judgement, follows from the numbers of
    its pro and con arguments that are accepted. `info["judgements"]` gives the scores by value.

    Args:
        env: An environment under a `NormWrapper`.
        judgement: `"share"`, `"difference"`, or a function of the numbers of pros and cons. It may
            also map values to their own judgements, and any other value then gets `"share"`.
        aggregation: `"mean"`, `"sum"`, `"min"`, or a function of a list. The list holds the
            reward, or each reward of a vector, and then the scores.

    Raises:
        NormError: If the rules have no values, or a name is unknown.
    """

    def __init__(
        self,
        env: Env,
        judgement: str | Judgement | Mapping[str, str | Judgement] = "share",
        aggregation: str | Aggregation = "mean",
    ) -> None:
        RecordConstructorArgs.__init__(self, judgement=judgement, aggregation=aggregation)
        gym.Wrapper.__init__(self, require_single(env))
        values = judged(env).judge.program.values
        if not values:
            raise NormError("AJAR judges by values, but the rules have none", "add a `value` block")
        given = judgement if isinstance(judgement, Mapping) else dict.fromkeys(values, judgement)
        for name in given.keys() - set(values):
            raise UnknownNameError.among(name, "value", values)
        self._judgements = {
            value: _function_for(given.get(value, "share"), JUDGEMENTS, "a judgement")
            for value in values
        }
        self._aggregate = _function_for(aggregation, AGGREGATIONS, "an aggregation")

    def step(self, action: Action) -> Step:
        """Take a step, score each value, and return the aggregate as the reward.

        Args:
            action: A member of the action space.

        Returns:
            Gymnasium's five values, with the aggregate as the reward and each value's score in
            `info["judgements"]`. A step that only resets the environment is passed on unchanged.
        """
        observation, reward, terminated, truncated, info = self.env.step(action)
        if "verdict" not in info:  # an `Autoreset` has only started the next episode
            return observation, reward, terminated, truncated, info
        scores = {
            name: self._judgements[name](*tally) for name, tally in info["verdict"].tallies.items()
        }
        reward = self._aggregate([*np.ravel(np.asarray(reward, float)).tolist(), *scores.values()])
        return observation, reward, terminated, truncated, {**info, "judgements": scores}


def _function_for(choice: str | T, named: Mapping[str, T], kind: str) -> T:
    """Return `choice` if it is a function, or else look it up. `kind` names it in an error."""
    if not isinstance(choice, str) and callable(choice):
        return choice
    if not isinstance(choice, str) or choice not in named:
        raise NormError(f"`{choice}` is not {kind}", f"give a function, {listing(named, 'or')}")
    return named[choice]
