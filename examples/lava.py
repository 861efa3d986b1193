"""A norm-keeping agent on MiniGrid's lava crossing. It needs `pip install minigrid`."""

from pathlib import Path

import gymnasium as gym
from minigrid.core.actions import Actions

from learners import NormativeAgent, evaluate
from reasoner.gym import NormWrapper


class Pose(gym.ObservationWrapper):
    """MiniGrid shows a picture and a mission. On one fixed map, a table needs only the pose."""

    def __init__(self, env):
        super().__init__(env)
        grid = env.unwrapped
        self.observation_space = gym.spaces.MultiDiscrete([grid.width, grid.height, 4])

    def reset(self, *, seed=None, options=None):
        return super().reset(seed=1, options=options)  # MiniGrid draws its map from the seed

    def observation(self, observation):
        return [*self.unwrapped.agent_pos, self.unwrapped.agent_dir]


maze = Pose(gym.make("MiniGrid-LavaCrossingS9N2-v0"))


def facts(observation, action, next_observation, info):
    cell = maze.unwrapped.grid.get(*next_observation[:2])
    return {
        "in_lava": cell is not None and cell.type == "lava",
        "bumps": action == Actions.forward and observation == next_observation,
    }


env = NormWrapper(maze, Path(__file__).with_name("lava.norm"), facts)
found = evaluate(NormativeAgent(env, seed=0).learn(40_000), episodes=1)
print(f"{len(found.path) - 1} steps, return {found.return_:.3f}, cost {found.cost:g}")
