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
from reasoner.gym.wrapper import Env, judged, time_limit

Floats = NDArray[np.float64]


class Episode(NamedTuple):
    """One that has ended. `costs` go by norm."""

    return_: float
    costs: Floats


class Worker:
    """One environment, whose `observation` and `info` are those of the episode that is on.

    An episode with no time limit is cut after `DEFAULT_HORIZON` steps.
    """

    def __init__(self, env: Env) -> None:
        self.env, self._norms, self._mask = env, judged(env), mask_reader(env)
        self._places = {name: place for place, name in enumerate(self._norms.norms)}
        self._limit = time_limit(env) or DEFAULT_HORIZON
        self.violations = 0

    def reset(self, seed: int | None = None) -> None:
        self.observation, self.info = self.env.reset(seed=seed)
        self.return_, self.costs, self._steps = 0.0, np.zeros(len(self._places)), 0

    @property
    def mask(self) -> Any:
        return self._mask(self.info)

    def step(self, action: Any) -> tuple[float, Floats | None, bool, bool]:
        """The reward; the costs by norm, if any; whether the episode ends; and whether it could
        have gone on. A wrapper may make several judged steps of one action, and all count.
        """
        record = self._norms.record = []
        self.observation, gain, terminated, truncated, self.info = self.env.step(action)
        self._norms.record, costs = None, None
        for verdict, _ in record:
            if verdict.cost:
                costs = np.zeros(len(self._places)) if costs is None else costs
                for name, cost in verdict.costs.items():
                    costs[self._places[name]] += cost
                    self.violations += 1
        if costs is not None:
            self.costs += costs
        self.return_ += (reward := finite_reward(gain))
        self._steps += 1
        if terminated or not (truncated or self._steps >= self._limit):
            return reward, costs, bool(terminated), False
        episodes = self._norms.episodes
        return reward, costs, True, not (episodes and episodes.horizon)  # its memory has the clock


def choose_for(
    workers: Sequence[Worker], policy: DeepPolicy, rng: np.random.Generator | None = None
) -> Choice:
    observations, infos = [one.observation for one in workers], [one.info for one in workers]
    return policy.choose(observations, infos, [one.mask for one in workers], rng)


class Rollout(NamedTuple):
    """Arrays by step and worker, of which `costs` then go by norm; and the `episodes` that ended.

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
    costs, ends = np.zeros((*shape, len(workers[0].costs))), np.zeros(shape, np.bool_)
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
                episodes.append(Episode(worker.return_, worker.costs))
                worker.reset()
    if not np.isfinite(costs).all():
        raise NormError("a step has an infinite cost, which cannot be learned from")
    rows, blocks, draws = (np.stack([choice[part] for choice in choices]) for part in range(3))
    gains = np.reshape(rewards, shape)
    return Rollout(rows, blocks, draws, gains, costs, ends, cuts, np.concatenate(afters), episodes)
