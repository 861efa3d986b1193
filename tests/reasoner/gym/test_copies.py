"""A judged environment can be copied at any time, and an agent acts alike in every copy."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib.common.wrappers import ActionMasker

from learners import DeepNormativeAgent, NormativeAgent, evaluate
from reasoner import Judge, NormError
from reasoner.gym import MemoryWrapper, NormWrapper, PenaltyWrapper, ShieldWrapper


def at_home(observation, action, after, info):
    return {"home": after == 0}


def pickled(env):
    return pickle.loads(pickle.dumps(env))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, pickled])
@pytest.mark.parametrize("steps", [0, 1, 3])
def test_a_copy_goes_on_by_itself(duplicate, steps):
    judge = Judge.from_text("input home\nnorm n: forbid count(home) > 3")
    env = NormWrapper(gym.make("FrozenLake-v1", is_slippery=False), judge, at_home)
    env = PenaltyWrapper(MemoryWrapper(env))
    env.reset(seed=0)
    for _ in range(steps):
        env.step(0)
    for own in (duplicate(env), env):
        assert [own.step(0)[-1]["cost"] for _ in range(4 - steps)] == [0] * (3 - steps) + [1]
        assert duplicate(own).get_wrapper_attr("explain")("n").ruling.status == "violated"


@pytest.mark.parametrize("duplicate", [copy.deepcopy, pickled])
def test_so_does_a_shield(duplicate):
    judge = Judge.from_text("input home\nnorm n: forbid count(home) > 1")
    env = ShieldWrapper(NormWrapper(gym.make("FrozenLake-v1", is_slippery=False), judge, at_home))
    env.reset(seed=0)
    env.step(0)
    assert duplicate(env).action_masks().tolist() == [False, True, True, False]


class Doors(gym.Env):
    """At step t, only door t % 2 is open."""

    observation_space, action_space = gym.spaces.Discrete(7), gym.spaces.Discrete(2)
    steps = 0

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return 0, {}

    def step(self, action):
        is_open, self.steps = action == self.steps % 2, self.steps + 1
        return (
            self.steps,
            float(is_open),
            self.steps == 6,
            False,
            {"facts": {"forced": not is_open}},
        )


def open_doors(env):
    return np.arange(2) == env.unwrapped.steps % 2


JUDGE = Judge.from_text("input forced\nnorm gentle: forbid forced")


def masked_below():
    return NormWrapper(ActionMasker(Doors(), open_doors), JUDGE)


def masked_above():
    return ActionMasker(NormWrapper(Doors(), JUDGE), open_doors)


def return_in(env, agent, gives_info):
    (observation, info), total = env.reset(), 0
    for _ in range(6):
        observation, reward, _, _, info = env.step(
            agent.act(observation, info if gives_info else None)
        )
        total += reward
    return total


@pytest.mark.parametrize("make_env", [masked_below, masked_above])
@pytest.mark.parametrize("gives_info", [True, False])
def test_the_mask_is_that_of_the_environment_that_is_run(make_env, gives_info):
    tabular = NormativeAgent(make_env(), 0).learn(500)
    deep = DeepNormativeAgent(make_env, 0).learn(64)
    for agent in (tabular, deep):
        assert evaluate(agent, 2, env=make_env()).return_ == evaluate(agent, 2).return_ == 6
        assert return_in(agent.env, agent, gives_info) == 6
    assert return_in(make_env(), tabular, gives_info) == 6
    if gives_info and make_env is masked_below:
        assert return_in(make_env(), deep, gives_info) == 6
    else:
        with pytest.raises(NormError, match="keeps to action masks, but none came"):
            return_in(make_env(), deep, gives_info)
