"""A deep agent crosses MiniGrid's lava on maps that it has not seen, from what lies ahead of it.

It needs the `deep` extra, and `pip install minigrid`.
"""

import sys

import gymnasium as gym
from minigrid.wrappers import ImgObsWrapper

from learners import DeepNormativeAgent, evaluate
from reasoner import Judge
from reasoner.gym import NormWrapper

judge = Judge.from_text('input in_lava \n norm no_lava "Stay out of the lava": forbid in_lava')


def make_env():
    maze = ImgObsWrapper(gym.make("MiniGrid-LavaCrossingS9N1-v0"))
    maze.action_space = gym.spaces.Discrete(3)  # left, right and forward; the rest do nothing here

    def facts(observation, action, next_observation, info):
        cell = maze.unwrapped.grid.get(*maze.unwrapped.agent_pos)
        return {"in_lava": cell is not None and cell.type == "lava"}

    return NormWrapper(maze, judge, facts)


steps = int(sys.argv[1]) if sys.argv[1:] else 500_000
found = evaluate(DeepNormativeAgent(make_env, seed=0).learn(steps))
print(f"return {found.return_:.2f}; {found.violating} of {found.episodes} episodes had a violation")
