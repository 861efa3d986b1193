"""The agents and the cases of norm avoidance in Table 5.2 of Alcaraz's thesis."""

import gymnasium as gym

import envs
from learners import NormativeAgent, evaluate
from reasoner.gym import NormWrapper


def avoidance_env(case, edges=None):
    return NormWrapper(gym.make(f"normkit/Avoidance-{case}-v0", edges=edges or envs.CASES[case]))


def settings_of(agent):
    return {"norm_blind": True} if agent == "reward only" else {"avoidance": agent}


def learned_path(env, agent, seed):
    return evaluate(NormativeAgent(env, seed, **settings_of(agent)).learn(20_000), 1).path
