"""A deep agent swings a pendulum up, and spares its motor. It needs the `deep` extra."""

import sys

import gymnasium as gym

from learners import DeepNormativeAgent, evaluate
from reasoner import Judge
from reasoner.gym import NormWrapper

judge = Judge.from_text("""
    input speed, torque: number
    norm spare_the_motor: forbid abs(torque) > 1.2 when abs(speed) > 5
""")


def facts(observation, action, next_observation, info):
    return {"speed": observation[2], "torque": action[0]}


def make_env():
    return NormWrapper(gym.make("Pendulum-v1"), judge, facts)


steps = int(sys.argv[1]) if sys.argv[1:] else 200_000
found = evaluate(DeepNormativeAgent(make_env, seed=0).learn(steps))
print(f"return {found.return_:.0f}; {found.violating} of {found.episodes} episodes had a violation")
