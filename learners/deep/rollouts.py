"""Steps in several environments at once, with the rewards and the costs that they bring."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from learners.deep.observations import Rows
from learners.deep.policy import Choice, DeepPolicy
from learners.protocol import finite_reward, mask_reader
from norms_dsl import NormError
from reasoner.gym.mdp.model import DEFAULT_HORIZON
from reasoner.gym.ranks import Ranks
from reasoner.gym.wrapper import Env, only_judge, time_limit

Floats = NDArray[np.float64]


class Episode(NamedTuple):
    """One that has ended: its `return_` and its `cost`; its `costs` by rank; whether it had a step
    `in_doubt`; and whether it was `cut` where the environment would have gone on.
    """

    return_: float
    cost: float
    costs: Floats
    in_doubt: bool
    cut: bool


class Worker:
    """One environment, whose `observation` and `info` are those of the episode that is on.

    With no time limit, an episode is cut after the `longest` number of steps that `reset` is given.
    """

    def __init__(self, env: Env, ranks: Ranks) -> None:
        self.env, self._norms, self._mask = env, only_judge(env), mask_reader(env)
        self._ranks, self._time_limit = ranks, time_limit(env)
        self.violations = 0

    def reset(self, seed: int | None = None, longest: int = DEFAULT_HORIZON) -> None:
        self.observation, self.info = self.env.reset(seed=seed)
        self._steps_left = self._time_limit or longest
        self._return, self._cost, self._costs = 0.0, 0.0, np.zeros(len(self._ranks))
        self._in_doubt = self._is_cut = False

    @property
    def episode(self) -> Episode:
        """The episode so far."""
        return Episode(self._return, self._cost, self._costs, self._in_doubt, self._is_cut)

    @property
    def mask(self) -> Any:
        return self._mask(self.info)

    def step(self, action: Any) -> tuple[float, Floats | None, bool, bool]:
        """The reward; the costs by rank, if any; whether the episode ends; and whether it could
        have gone on. A wrapper may make several judged steps of one action, and all count.
        """
        record = self._norms.record = []
        self.observation, gain, terminated, truncated, self.info = self.env.step(action)
        self._norms.record, costs = None, None
        if terminated or truncated:
            self._norms.check_end(terminated)
        for verdict, _ in record:
            if verdict.cost or verdict.in_doubt:
                costs = np.add(0.0 if costs is None else costs, self._ranks.costs(verdict))
                self._cost += verdict.cost
                self._in_doubt |= bool(verdict.in_doubt)
                self.violations += len(verdict.violations)
        if costs is not None:
            self._costs += costs
        self._return += (reward := finite_reward(gain))
        self._steps_left -= 1
        if terminated or not (truncated or self._steps_left == 0):
            return reward, costs, bool(terminated), False
        self._is_cut = not truncated
        episodes = self._norms.episodes
        return reward, costs, True, not (episodes and episodes.horizon)  # its memory has the clock


def choose_for(
    workers: Sequence[Worker], policy: DeepPolicy, rng: np.random.Generator | None = None
) -> Choice:
    observations, infos = [one.observation for one in workers], [one.info for one in workers]
    return policy.choose(observations, infos, [one.mask for one in workers], rng)


class Rollout(NamedTuple):
    """Arrays by step and worker, of which `costs` then go by rank; and the `episodes` that ended.

    `afters` are the rows that follow the steps at `cuts`, where an episode could have gone on. The
    last step of each worker is one of those, unless it ended for good.
    """

    rows: Rows
    blocks: Rows
    draws: NDArray[Any]
    rewards: Floats
    costs: Floats
    ends: NDArray[np.bool_]
    cuts: list[tuple[int, int]]
    afters: Rows
    episodes: list[Episode]


def roll_out(
    workers: Sequence[Worker], policy: DeepPolicy, length: int, rng: np.random.Generator
) -> Rollout:
    """Take `length` steps with each worker, by sampling the policy."""
    shape, choices, cuts, episodes = (length, len(workers)), [], [], []
    costs, ends = np.zeros((*shape, policy.ranks)), np.zeros(shape, np.bool_)
    rewards, afters = list[float](), [np.empty((0, policy.observations.size), np.float32)]
    for step in range(length):
        choices.append(choice := choose_for(workers, policy, rng))
        for place, (worker, action) in enumerate(zip(workers, choice.actions, strict=True)):
            reward, own, has_ended, could_go_on = worker.step(action)
            rewards.append(reward)
            if own is not None:
                costs[step, place] = own
            if could_go_on or (step == length - 1 and not has_ended):
                cuts.append((step, place))
                afters.append(policy.observations.rows([worker.observation], [worker.info]))
            if has_ended:
                ends[step, place] = True
                episodes.append(worker.episode)
                worker.reset()
    if not np.isfinite(costs).all():
        raise NormError("a step has an infinite cost, which cannot be learned from")
    rows, blocks, draws = (np.stack([choice[part] for choice in choices]) for part in range(3))
    gains = np.reshape(rewards, shape)
    return Rollout(rows, blocks, draws, gains, costs, ends, cuts, np.concatenate(afters), episodes)
