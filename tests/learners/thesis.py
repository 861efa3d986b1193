"""Table 5.2 of Alcaraz's thesis: the path of each agent in each case of norm avoidance."""

import gymnasium as gym

import envs
from learners import NormativeAgent, evaluate
from reasoner.gym import NormWrapper

AGENTS = ("reward only", "lex", "lex-c", "lex-o")
PATHS = {
    case: dict(zip(AGENTS, ([*map(int, path)] for path in paths.split()), strict=True))
    for case, paths in {
        1: "02 02 02 02",
        2: "024 024 034 034",
        3: "03 01 01 01",
        4: "03 0248 0248 0247",
        5: "0246 0356 0356 0356",
        6: "03 0248 0248 0248",
    }.items()
}


def avoidance_env(case, edges=None):
    return NormWrapper(gym.make(f"normkit/Avoidance-{case}-v0", edges=edges or envs.CASES[case]))


def settings_of(agent):
    return {"norm_blind": True} if agent == "reward only" else {"avoidance": agent}


def learned_path(env, agent, seed):
    return evaluate(NormativeAgent(env, seed, **settings_of(agent)).learn(20_000), 1).path
