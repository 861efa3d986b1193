"""Two herders share a pasture, and each answers for its own grazing. `pip install pettingzoo`."""

import gymnasium as gym
from pettingzoo import ParallelEnv

from reasoner import Judge
from reasoner.gym import NormWrapper

DAYS, FULL = 20, 10


class Commons(ParallelEnv):
    """Each day, a herder rests (0) or grazes (1). Both see how much grass is left."""

    metadata, render_mode = {"name": "commons"}, None

    def __init__(self):
        self.possible_agents = ["north", "south"]
        self._spaces = {
            x: (gym.spaces.Discrete(FULL + 1), gym.spaces.Discrete(2)) for x in self.possible_agents
        }

    def observation_space(self, agent):
        return self._spaces[agent][0]

    def action_space(self, agent):
        return self._spaces[agent][1]

    def reset(self, seed=None, options=None):
        self.agents, self.grass, self.day = self.possible_agents[:], FULL, 0
        return self._to_all(self.grass), {agent: {} for agent in self.agents}

    def step(self, actions):
        rewards = {agent: float(actions[agent] and self.grass > 1) for agent in self.agents}
        self.grass, self.day = min(FULL, self.grass + 1) - int(sum(rewards.values())), self.day + 1
        results = (
            self._to_all(self.grass),
            rewards,
            self._to_all(False),
            self._to_all(self.day == DAYS),
        )
        infos = {agent: {} for agent in self.agents}
        self.agents = self.agents if self.day < DAYS else []
        return *results, infos

    def _to_all(self, value):
        return dict.fromkeys(self.agents, value)


judge = Judge.from_text("""
    input grazes
    norm fair_share "Two days in four": forbid grazes when count(grazes within 3 steps) > 2
""")


def make_env():
    return NormWrapper(Commons(), judge, lambda _, action, __, ___: {"grazes": action == 1})


if __name__ == "__main__":
    env = make_env()
    env.reset()
    while env.agents:
        *_, infos = env.step({"north": 1, "south": env.unwrapped.day % 2})
    for agent, info in infos.items():
        print(f"{agent}: cost {info['episode_cost']:g}")
    print(env.explain("fair_share", "north"))
