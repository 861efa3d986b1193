"""Stable-Baselines3's PPO on FrozenLake, with a norm as a penalty. `pip install stable-baselines3`.

A stock learner takes one reward, so nothing is certain about norms until it is certified.
"""

import gymnasium as gym
from stable_baselines3 import PPO

from learners import certify
from reasoner import Judge
from reasoner.gym import NormWrapper, PenaltyWrapper, log_norms

judge = Judge.from_text("""
    input in_hole, on_thin_ice
    norm no_holes "Do not fall in": forbid in_hole
    norm thin_ice "Keep off the thin ice": forbid on_thin_ice
""")


def facts(observation, action, next_observation, info):
    return {"in_hole": next_observation in (5, 7, 11, 12), "on_thin_ice": next_observation == 8}


env = NormWrapper(gym.make("FrozenLake-v1", is_slippery=False), judge, facts)
model = PPO("MlpPolicy", PenaltyWrapper(env, penalty=0.1), seed=0, device="cpu", verbose=1)
model.learn(60_000, callback=log_norms, log_interval=10)
found = certify(lambda observation: model.predict(observation, deterministic=True)[0], env)
print(f"return {found.return_:g}, probability of a violation {found.violation_probability:g}")
