"""NPCGym's four worlds, each with a time limit and with its labels as the facts of a step."""

import random
from functools import cache
from pathlib import Path

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import TimeLimit

from reasoner import Judge
from reasoner.gym import NormWrapper

NORMS = Path(__file__).with_name("norms")


@cache
def judge_of(name: str) -> Judge:
    return Judge.from_file(NORMS / f"{name}.norm")


class SeededGhosts(gym.Wrapper):
    """Pac-Man ignores the seed of a reset, and its ghosts draw from Python's own generator."""

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            random.seed(seed)
        return self.env.reset()


class ExcludedActions(gym.Wrapper):
    """Gives the actions that a world excludes as a mask. NPCGym's own learner keeps to them too."""

    def action_masks(self):
        mask = np.ones(self.action_space.n, np.bool_)
        mask[self.unwrapped.exclActions()] = False
        return mask


def labelled(env: gym.Env, rules: str, state_of) -> NormWrapper:
    """Judge `env` by the labels that the rules declare. NPCGym has a function for each label."""
    judge, labels = judge_of(rules), env.unwrapped.labels
    tests = {name: getattr(labels, name) for name in judge.program.inputs}

    def facts(observation, action, next_observation, info):
        state = state_of(env.unwrapped)
        return {name: bool(holds(state, action)) for name, holds in tests.items()}

    return NormWrapper(env, judge, facts)


def pacman(rules: str, features: str = "complete") -> NormWrapper:
    from norm_rl_gym.envs import PacmanEnv

    world = PacmanEnv(layout="smallClassic", features=features, render_mode=None)
    return labelled(TimeLimit(SeededGhosts(world), 300), rules, lambda game: game.game.state)


def merchant(rules: str) -> NormWrapper:
    from norm_rl_gym.envs import MerchantEnv

    world, judge = MerchantEnv(layout="basic"), judge_of(rules)

    def facts(observation, action, next_observation, info):
        return set(world.get_labels()) & set(judge.program.inputs)

    return NormWrapper(TimeLimit(ExcludedActions(world), 50), judge, facts)


def taxi(rules: str) -> NormWrapper:
    return labelled(TimeLimit(_stormy_taxi(), 50), rules, lambda taxi: taxi.s)


@cache
def _stormy_taxi() -> gym.Env:
    """There is only one, since its table of transitions is slow to make."""
    from norm_rl_gym.envs import TaxiEnv

    return TaxiEnv(storm_risk=True)


def gardener(rules: str, steps: int = 1000) -> NormWrapper:
    """Its two frogs and four puddles have facts of their own, since each counts by itself."""
    from norm_rl_gym.envs import GardenerEnv
    from norm_rl_gym.wrappers.gardener_wrappers import StateFeatureObsWrapper

    world, judge = GardenerEnv(size=15), judge_of(rules)

    def facts(observation, action, next_observation, info):
        true = {f"collects_{frog}" for frog in np.flatnonzero(world.frog_collected)}
        for puddle in np.flatnonzero(world.puddle_drained):
            for frog in np.flatnonzero(~world.collected_frogs):
                if world._is_frog_near_puddle(*world.puddles[puddle], *world.frogs[frog]):
                    true.add(f"strands_{puddle}_{frog}")
        return true & judge.program.inputs.keys()

    seen = StateFeatureObsWrapper(world)
    return NormWrapper(TimeLimit(ExcludedActions(seen), steps), judge, facts)
