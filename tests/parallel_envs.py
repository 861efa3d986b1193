"""Small PettingZoo environments, whose right results can be worked out by hand."""

from functools import cache

import gymnasium as gym
import numpy as np
from pettingzoo import ParallelEnv

from reasoner import Judge
from reasoner.gym import NormWrapper

judge_of = cache(Judge.from_text)


class Rounds(ParallelEnv):
    """A repeated game. `play(actions)` gives each agent's reward and facts.

    An agent sees only its own number, and `stays` gives its first round and its last.
    """

    metadata, render_mode = {"name": "rounds"}, None

    def __init__(self, play, agents=("a", "b"), rounds=4, stays=None, continuous=False):
        self.possible_agents, self.play, self.continuous = list(agents), play, continuous
        self.stays = dict.fromkeys(agents, (1, rounds)) | (stays or {})
        self.numbers = {agent: number for number, agent in enumerate(sorted(agents, key=str))}
        size = len(agents)
        self._seen = gym.spaces.Box(0, size, (1,)) if continuous else gym.spaces.Discrete(size)
        self._actions = {agent: gym.spaces.Discrete(2) for agent in agents}

    def observation_space(self, agent):
        return self._seen

    def action_space(self, agent):
        return self._actions[agent]

    def reset(self, seed=None, options=None):
        self.round = 1
        self.agents = self._present()
        return self._observations(self.agents), {agent: {} for agent in self.agents}

    def step(self, actions):
        acting = self.agents
        results = self.play({agent: int(actions[agent]) for agent in acting})
        self.round += 1
        self.agents = self._present()
        everyone = list(dict.fromkeys([*acting, *self.agents]))
        return (
            self._observations(everyone),
            {agent: results[agent][0] if agent in acting else 0.0 for agent in everyone},
            {agent: agent not in self.agents for agent in everyone},
            dict.fromkeys(everyone, False),
            {agent: {"facts": results[agent][1]} if agent in acting else {} for agent in everyone},
        )

    def _present(self):
        return [agent for agent, (first, last) in self.stays.items() if first <= self.round <= last]

    def _observations(self, agents):
        if self.continuous:
            return {agent: np.array([self.numbers[agent]], np.float32) for agent in agents}
        return {agent: self.numbers[agent] for agent in agents}


def temptation(gain=1.0, rules="input cheats\nnorm fair: forbid cheats", **settings):
    """Action 1 is to cheat, which earns the `gain` on top of 1."""

    def play(actions):
        return {agent: (1 + gain * act, {"cheats": act == 1}) for agent, act in actions.items()}

    rules = {x: judge_of(y) for x, y in rules.items()} if type(rules) is dict else judge_of(rules)
    return NormWrapper(Rounds(play, **settings), rules)


def junction(**settings):
    """Action 1 is to go, which earns 1. All who go at once crash, and lose nothing by it."""

    def play(actions):
        is_crowded = sum(actions.values()) > 1
        return {x: (float(act), {"crash": act == 1 and is_crowded}) for x, act in actions.items()}

    return NormWrapper(Rounds(play, **settings), judge_of("input crash\nnorm care: forbid crash"))
