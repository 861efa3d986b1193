"""Two public environments for many agents, each with a ban, for `benchmarks.society`."""

from collections.abc import Callable
from typing import NamedTuple

import gymnasium as gym
import numpy as np
from pettingzoo import ParallelEnv

from benchmarks.control_tasks import judge_of
from reasoner.gym import NormWrapper


def spread() -> ParallelEnv:
    """mpe2's `simple_spread`: three agents cover three landmarks, and must not run into another.

    Its own penalty for that is off. Agents that start on top of each other are not blamed for it.
    """
    from mpe2.simple_spread.simple_spread import parallel_env

    def nearest(observation: np.ndarray) -> float:
        return float(np.hypot(observation[10:14:2], observation[11:14:2]).min())

    def facts(observation, action, next_observation, info):
        return {"gap_before": nearest(observation), "gap": nearest(next_observation)}

    rules = "input gap, gap_before: number\nnorm collision: forbid gap < 0.3 when gap_before >= 0.3"
    return NormWrapper(parallel_env(local_ratio=0.0), judge_of(rules), facts)


class Foraging(ParallelEnv):
    """Level-Based Foraging, which has a tuple of agents in one Gymnasium environment."""

    metadata, render_mode = {"name": "foraging"}, None

    def __init__(self) -> None:
        self.world = gym.make("lbforaging:Foraging-6x6-2p-2f-v3").unwrapped
        self.possible_agents = [0, 1]

    def observation_space(self, agent):
        return self.world.observation_space[agent]

    def action_space(self, agent):
        return self.world.action_space[agent]

    def reset(self, seed=None, options=None):
        self.agents = self.possible_agents[:]
        return dict(enumerate(self.world.reset(seed=seed)[0])), {0: {}, 1: {}}

    def step(self, actions):
        field = self.world.field.copy()
        observations, rewards, is_over, _, _ = self.world.step([actions[0], actions[1]])
        taken, infos = field - self.world.field, {}
        for agent, player in enumerate(self.world.players):
            row, column = player.position
            beside = (
                taken[max(row - 1, 0) : row + 2, column],
                taken[row, max(column - 1, 0) : column + 2],
            )
            level = int(np.hstack(beside).max()) if rewards[agent] else 0
            infos[agent] = {"facts": {"picked_level": level}}
        self.agents = [] if is_over else self.agents
        ends = dict.fromkeys(infos, bool(is_over)), dict.fromkeys(infos, False)
        return dict(enumerate(observations)), dict(enumerate(rewards)), *ends, infos


def foraging() -> ParallelEnv:
    """Two agents pick food, alone or together. Food of level 1 pays too, but must be left."""
    rules = "input picked_level: number\nnorm unripe: forbid picked_level == 1"
    return NormWrapper(Foraging(), judge_of(rules))


class Task(NamedTuple):
    """An environment, a society's `steps` in it, and the `penalties` that its peer tries."""

    make_env: Callable[[], ParallelEnv]
    steps: int
    penalties: tuple[float, ...]


TASKS = {
    "simple_spread": Task(spread, 150_000, (1, 5, 25)),
    "foraging": Task(foraging, 150_000, (0.2, 1, 5)),
}
