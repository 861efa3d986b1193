"""Small worlds for the deep agent, whose best policies are known."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from reasoner import Judge
from reasoner.gym import NormWrapper

BAN = Judge.from_text("input x: number\nnorm n: forbid x > 0.5")
PICTURE = spaces.Box(0, 255, (20, 18, 3), np.uint8)
MIXED = spaces.Dict(
    {
        "eye": PICTURE,
        "dial": spaces.Discrete(3, start=2),
        "more": spaces.Tuple([spaces.MultiDiscrete([2, 3]), spaces.MultiBinary(2)]),
    }
)


class Lever(gym.Env):
    """It pays for x, the first number of an action. An episode has `length` steps."""

    def __init__(self, actions, observations=None, pay=1.0, length=4):
        self.action_space, self.pay, self.length = actions, pay, length
        self.observation_space = observations or spaces.Box(0, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(0)
        self.seen, self.steps = self.observation_space.sample(), 0
        return self.seen, {}

    def step(self, action):
        assert self.action_space.contains(action)
        x, self.steps = float(np.ravel(action)[0]), self.steps + 1
        return self.seen, self.pay * x, self.steps == self.length, False, {"facts": {"x": x}}


def lever(actions=None, judge=BAN, **settings):
    return NormWrapper(Lever(actions or spaces.Discrete(3, start=-1), **settings), judge)


def mixed_lever():
    """Every kind of observation, a continuous action and three ranks."""
    rules = "".join(f"norm n{rank}: forbid x > 0.{rank}\n" for rank in range(3))
    judge = Judge.from_text(f"input x: number\n{rules}priority n2 > n1 > n0")
    return lever(spaces.Box(-1, 1, (2,)), judge, observations=MIXED)


def mixed_observations():
    """Some observations of `MIXED` that do not depend on a random generator."""
    for n in range(3):
        eye = (np.arange(20 * 18 * 3) * (7 + n) % 256).reshape(20, 18, 3).astype(np.uint8)
        yield {"eye": eye, "dial": 2 + n, "more": (np.array([n % 2, n]), np.array([1, n % 2]))}


class Road(gym.Env):
    """Its first step is through a ford. At the fifth of ten, action 1 is a shortcut that pays."""

    observation_space, action_space = spaces.Discrete(11), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        facts = {"ford": self.steps == 1, "shortcut": action == 1 and self.steps == 5}
        return self.steps, 1.0 + 10 * facts["shortcut"], self.steps == 10, False, {"facts": facts}


def road(priority="priority dry > keep_out"):
    rules = "input ford, shortcut\nnorm dry: forbid ford\nnorm keep_out: forbid shortcut\n"
    return NormWrapper(Road(), Judge.from_text(rules + priority))
