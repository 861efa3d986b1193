"""Two cars meet at a junction with traffic lights, again and again. It needs `pettingzoo`.

norm train examples/junction.py:Junction --norms examples/junction.norm --steps 20000
"""

import gymnasium as gym
import numpy as np
from pettingzoo import ParallelEnv

WAIT, GO = 0, 1
RED, GREEN = 0, 1
ROUNDS = 10


class Junction(ParallelEnv):
    """Each driver sees its own light, and one of the two is green.

    To go earns 1. But on half of the rounds the two cars arrive together, and if both then go, they
    crash and lose 0.5 each.
    """

    metadata, render_mode = {"name": "junction"}, None

    def __init__(self):
        self.possible_agents = ["north", "east"]
        self._lights = {agent: gym.spaces.Discrete(2) for agent in self.possible_agents}
        self._actions = {agent: gym.spaces.Discrete(2) for agent in self.possible_agents}
        self._rng = np.random.default_rng()

    def observation_space(self, agent):
        return self._lights[agent]

    def action_space(self, agent):
        return self._actions[agent]

    def reset(self, seed=None, options=None):
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self.agents, self.round = self.possible_agents[:], 0
        return self._new_lights(), {agent: {} for agent in self.agents}

    def step(self, actions):
        going = [agent for agent in self.agents if actions[agent] == GO]
        crash = len(going) == 2 and self._rng.random() < 0.5
        rewards = {agent: -0.5 if crash else float(agent in going) for agent in self.agents}
        infos = {
            agent: {"facts": {"goes": agent in going, "red": self.lights[agent] == RED}}
            for agent in self.agents
        }
        self.round += 1
        terminated = dict.fromkeys(self.agents, False)
        truncated = dict.fromkeys(self.agents, self.round == ROUNDS)
        if self.round == ROUNDS:
            self.agents = []
        return self._new_lights(), rewards, terminated, truncated, infos

    def _new_lights(self):
        north = int(self._rng.integers(2))
        self.lights = {"north": north, "east": 1 - north}
        return dict(self.lights)
