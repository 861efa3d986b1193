"""Slippery FrozenLake, with a ban on falling into a hole."""

import gymnasium as gym
import numpy as np

from reasoner import Judge
from reasoner.gym import NormWrapper

CAREFUL = "input fell\nnorm careful: forbid fell"


def lake(name="FrozenLake-v1", rules=CAREFUL, **settings):
    env = gym.make(name, **settings)
    holes = frozenset(np.flatnonzero(env.unwrapped.desc.ravel() == b"H").tolist())
    return NormWrapper(env, Judge.from_text(rules), lambda _, __, to, ___: {"fell": to in holes})
