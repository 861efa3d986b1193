"""Rewards made from a `NormWrapper`'s verdicts, for learners that know nothing of norms."""

import math
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import Any, TypeVar

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs

from norms_dsl.diagnostics import NormError, listing
from reasoner.core.verdict import share_of_pros
from reasoner.gym.wrapper import Env, Step, judged

T = TypeVar("T")
Judgement = Callable[[int, int], float]
Aggregation = Callable[[Sequence[float]], float]

JUDGEMENTS: dict[str, Judgement] = {
    "share": share_of_pros,
    "difference": lambda pros, cons: float(pros - cons),
}
AGGREGATIONS: dict[str, Aggregation] = {"mean": fmean, "sum": math.fsum, "min": min}


class PenaltyWrapper(gym.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """The reward, less `penalty` times the cost. A large enough reward still buys a violation."""

    def __init__(self, env: Env, penalty: float = 1.0) -> None:
        RecordConstructorArgs.__init__(self, penalty=penalty)
        gym.Wrapper.__init__(self, env)
        judged(env)
        if not 0 < penalty < math.inf:
            raise NormError(f"a penalty must be a positive, finite number, not {penalty}")
        self.penalty = penalty

    def step(self, action: Any) -> Step:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, float(reward) - self.penalty * info["cost"], terminated, truncated, info


class RewardVectorWrapper(gym.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """A vector for MO-Gymnasium: the reward, and then minus each norm's cost."""

    def __init__(self, env: Env) -> None:
        RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, env)
        norms = len(judged(env).norms)
        highest = np.array([np.inf, *[0] * norms])
        self.reward_space = gym.spaces.Box(-np.inf, highest, highest.shape, np.float64)
        # MO-Gymnasium looks for these on the environment itself.
        vars(env.unwrapped).update(reward_space=self.reward_space, reward_dim=1 + norms)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        rewards = np.append(float(reward), 0.0 - info["costs"])
        return observation, rewards, terminated, truncated, info


class AjarWrapper(gym.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """AJAR's reward: the `aggregation` of the task's reward and a `judgement` for each value.

    A judgement is a function of the numbers of accepted pro and con arguments. An aggregation
    takes the reward and then the judgements, which `info["judgements"]` also gives by value.
    """

    def __init__(
        self,
        env: Env,
        judgement: str | Judgement = "share",
        aggregation: str | Aggregation = "mean",
    ) -> None:
        RecordConstructorArgs.__init__(self, judgement=judgement, aggregation=aggregation)
        gym.Wrapper.__init__(self, env)
        if not judged(env).judge.program.values:
            raise NormError("AJAR judges by values, but the rules have none", "add a `value` block")
        self._judge = _chosen(judgement, JUDGEMENTS, "a judgement")
        self._aggregate = _chosen(aggregation, AGGREGATIONS, "an aggregation")

    def step(self, action: Any) -> Step:
        observation, reward, terminated, truncated, info = self.env.step(action)
        scores = {name: self._judge(*tally) for name, tally in info["verdict"].tallies.items()}
        reward = self._aggregate([float(reward), *scores.values()])
        return observation, reward, terminated, truncated, {**info, "judgements": scores}


def _chosen(choice: str | T, named: Mapping[str, T], kind: str) -> T:
    if not isinstance(choice, str):
        return choice
    if choice not in named:
        raise NormError(f"`{choice}` is not {kind}", f"give a function, {listing(named, 'or')}")
    return named[choice]
