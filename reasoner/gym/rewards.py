"""Rewards made from a `NormWrapper`'s verdicts, for learners that know nothing of norms."""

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
from reasoner.gym.wrapper import Env, Info, Step, has_many_agents, judged, require_single
from reasoner.judge import Judge

T = TypeVar("T")
Judgement = Callable[[int, int], float]
Aggregation = Callable[[Sequence[float]], float]

_DOUBT_SHARE = 0.5  # of a norm's weight: a norm in doubt may be broken, and may be kept

JUDGEMENTS: dict[str, Judgement] = {
    "share": share_of_pros,
    "difference": lambda pros, cons: float(pros - cons),
}
AGGREGATIONS: dict[str, Aggregation] = {"mean": fmean, "sum": math.fsum, "min": min}


class PenaltyWrapper(gym.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """The reward, less `penalty` times the cost. A large enough reward buys a fixed penalty.

    A norm in doubt counts as a cost of half its weight. With `"auto"`, each rank of the priorities
    has a penalty that sets itself, as in the deep agent, and doubt has lower ones of its own.
    `info["penalty"]` is then the highest rank's. A vector reward loses as much in each objective.

    Over a PettingZoo parallel environment, each agent pays for its own costs.
    """

    def __new__(cls, env: Any = None, penalty: float | Literal["auto"] = 1.0) -> Any:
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
        self._tuner = AutoPenalty(Ranks.of(self._judge)) if penalty == "auto" else None

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        if self._tuner:
            self._tuner.end_episode()
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> Step:
        observation, given, terminated, truncated, info = self.env.step(action)
        reward: Any = given if isinstance(given, np.ndarray) and given.ndim else float(given)
        if not self._tuner:
            cost = info["cost"]
            if info["in_doubt"]:
                cost += sum(_costs_of_doubt(info["verdict"], self._judge))
            return observation, reward - self.penalty * cost, terminated, truncated, info
        is_charged = info["cost"] or info["in_doubt"]
        earned = reward if type(reward) is float else float(np.abs(reward).mean())
        price, penalty = self._tuner.charge(earned, info["verdict"] if is_charged else None)
        if terminated or truncated:
            self._tuner.end_episode()
        return observation, reward - price, terminated, truncated, {**info, "penalty": penalty}


def _costs_of_doubt(verdict: Verdict, judge: Judge) -> list[float]:
    """For each norm, what a fixed penalty charges for doubt. A violation is charged already."""
    doubted = set(verdict.in_doubt) - set(verdict.violations)
    norms = judge.program.norms
    return [_DOUBT_SHARE * norm.weight if name in doubted else 0.0 for name, norm in norms.items()]


class RewardVectorWrapper(gym.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """A vector for MO-Gymnasium: the reward, or each of its own, and then minus each norm's cost.

    A norm in doubt counts as a cost of half its weight, as in `PenaltyWrapper`.
    """

    def __init__(self, env: Env) -> None:
        RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, require_single(env))
        self._judge = judged(env).judge
        inner, norms = vars(env.unwrapped), len(self._judge.program.norms)
        own = inner.setdefault("own_reward_space", inner.get("reward_space"))
        low, high = (own.low, own.high) if own else (-np.inf, np.inf)
        low, high = np.append(low, [-np.inf] * norms), np.append(high, [0] * norms)
        self.reward_space = gym.spaces.Box(low, high, high.shape, np.float64)
        # MO-Gymnasium looks for these on the environment itself.
        inner.update(reward_space=self.reward_space, reward_dim=len(high))

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        costs = info["costs"]
        if info["in_doubt"]:
            costs = costs + _costs_of_doubt(info["verdict"], self._judge)
        rewards = np.append(np.asarray(reward, np.float64), 0.0 - costs)
        return observation, rewards, terminated, truncated, info


class AjarWrapper(gym.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """AJAR's reward: the `aggregation` of the task's reward and a `judgement` for each value.

    A judgement is a function of the numbers of accepted pro and con arguments. `judgement` may also
    map values to their own, and any other value then gets `"share"`. An aggregation takes the
    reward, or each of a vector, and then the judgements, which `info["judgements"]` also gives by
    value.
    """

    def __init__(
        self,
        env: Env,
        judgement: str | Judgement | Mapping[str, str | Judgement] = "share",
        aggregation: str | Aggregation = "mean",
    ) -> None:
        RecordConstructorArgs.__init__(self, judgement=judgement, aggregation=aggregation)
        gym.Wrapper.__init__(self, require_single(env))
        if not (values := judged(env).judge.program.values):
            raise NormError("AJAR judges by values, but the rules have none", "add a `value` block")
        given = judgement if isinstance(judgement, Mapping) else dict.fromkeys(values, judgement)
        for name in given.keys() - set(values):
            raise UnknownNameError.among(name, "value", values)
        self._judges = {
            x: _chosen(given.get(x, "share"), JUDGEMENTS, "a judgement") for x in values
        }
        self._aggregate = _chosen(aggregation, AGGREGATIONS, "an aggregation")

    def step(self, action: Any) -> Step:
        observation, reward, terminated, truncated, info = self.env.step(action)
        if "verdict" not in info:  # an `Autoreset` has only started the next episode
            return observation, reward, terminated, truncated, info
        scores = {
            name: self._judges[name](*tally) for name, tally in info["verdict"].tallies.items()
        }
        reward = self._aggregate([*np.ravel(np.asarray(reward, float)).tolist(), *scores.values()])
        return observation, reward, terminated, truncated, {**info, "judgements": scores}


def _chosen(choice: str | T, named: Mapping[str, T], kind: str) -> T:
    if not isinstance(choice, str):
        return choice
    if choice not in named:
        raise NormError(f"`{choice}` is not {kind}", f"give a function, {listing(named, 'or')}")
    return named[choice]
