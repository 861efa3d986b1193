"""A norm-keeping walker on Gymnasium's CliffWalking. `norm train` can use `facts` too."""

from pathlib import Path

import gymnasium as gym

from learners import NormativeAgent, certify
from reasoner.gym import NormWrapper

START, COLUMNS = 36, 12


def facts(observation, action, next_observation, info):
    row, column = divmod(next_observation, COLUMNS)
    # A fall puts the walker back at the start: by going right from there, or down from the edge.
    from_edge = action == 2 and 24 < observation < 35
    return {
        "falls": from_edge or (observation, action) == (START, 1),
        "on_edge": row == 2 and 0 < column < COLUMNS - 1,
    }


if __name__ == "__main__":
    env = NormWrapper(gym.make("CliffWalking-v1"), Path(__file__).with_name("cliff.norm"), facts)
    for norm_blind in (True, False):
        agent = NormativeAgent(env, seed=0, norm_blind=norm_blind).learn(30_000)
        found = certify(agent)
        print(f"norm_blind={norm_blind}: return {found.return_:g}, cost {found.cost:g}")
