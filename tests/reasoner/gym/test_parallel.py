"""Our wrappers over PettingZoo's parallel environments."""

import copy
import random
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from pettingzoo import AECEnv
from pettingzoo.test import parallel_api_test, parallel_seed_test
from pettingzoo.test.example_envs import generated_agents_parallel_v0
from pettingzoo.utils.conversions import (
    aec_to_parallel,
    parallel_to_aec,
    turn_based_aec_to_parallel,
)

from norms_dsl import NormError
from reasoner.gym import MemoryWrapper, NoModelError, NormWrapper, PenaltyWrapper, ShieldWrapper
from tests.parallel_envs import Rounds, judge_of, temptation

TWICE = "input cheats\nnorm rare: forbid cheats and count(cheats within 3 steps) > 1"
STAYS = {"a": (1, 6), "b": (3, 8), "c": (1, 2)}


def foresee(observation, action):
    return {"cheats": action == 1}


WRAPPERS = {
    "penalty": partial(PenaltyWrapper, penalty=3),
    "auto": partial(PenaltyWrapper, penalty="auto"),
    "memory": MemoryWrapper,
    "shield": partial(ShieldWrapper, foresee=foresee),
    "all": lambda env: PenaltyWrapper(MemoryWrapper(ShieldWrapper(env, foresee))),
}


def comings_and_goings():
    return temptation(rules=TWICE, agents="abc", stays=STAYS)


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_pettingzoos_own_tests_pass(wrap):
    parallel_api_test(wrap(comings_and_goings()))
    parallel_seed_test(lambda: wrap(temptation(rules=TWICE)))


class Alone(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(3), gym.spaces.Discrete(2)

    def __init__(self, number, length):
        self.number, self.left = number, length

    def reset(self, *, seed=None, options=None):
        return self.number, {}

    def step(self, action):
        self.left -= 1
        return self.number, 1.0 + action, not self.left, False, {"facts": {"cheats": action == 1}}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_each_agent_gets_what_it_would_get_alone(wrap, seed):
    rng, env = random.Random(seed), wrap(comings_and_goings())
    alone = {
        agent: wrap(NormWrapper(Alone(number, last - first + 1), judge_of(TWICE)))
        for number, (agent, (first, last)) in enumerate(STAYS.items())
    }
    for single in alone.values():
        single.reset()
    env.reset()
    while env.agents:
        actions = {agent: rng.randrange(2) for agent in env.agents}
        observations, rewards, _, _, infos = env.step(actions)
        for agent, action in actions.items():
            observation, reward, _, _, info = alone[agent].step(action)
            np.testing.assert_equal(observations[agent], observation)
            assert env.observation_space(agent).contains(observations[agent])
            assert rewards[agent] == reward
            for key in ("cost", "memory", "shielded", "action_mask", "penalty"):
                np.testing.assert_equal(infos[agent].get(key), info.get(key))


@pytest.mark.parametrize("seed", range(5))
def test_renaming_or_reordering_the_agents_changes_no_verdict(seed):
    rng = random.Random(seed)
    plans = [[rng.randrange(2) for _ in range(8)] for _ in STAYS]

    def verdicts(names, order):
        stays = {names[place]: list(STAYS.values())[place] for place in order}
        env, found = temptation(rules=TWICE, agents=list(stays), stays=stays), {}
        env.reset()
        for step in range(8):
            actions = {name: plans[names.index(name)][step] for name in env.agents}
            infos = env.step(actions)[-1]
            found |= {(names.index(name), step): infos[name]["verdict"] for name in actions}
        return found

    expected = verdicts("abc", [0, 1, 2])
    assert any(verdict.cost for verdict in expected.values())
    assert verdicts([7, "x", "a"], rng.sample(range(3), 3)) == expected


def test_a_shield_explains_itself_and_each_agent_may_foresee_for_itself():
    env = ShieldWrapper(temptation(), {"a": foresee, "b": lambda *_: {"cheats": False}})
    infos = env.reset(seed=0)[1]
    assert [infos[agent]["action_mask"].tolist() for agent in "ab"] == [[1, 0], [1, 1]]
    assert env.action_mask("a").tolist() == [True, False]
    assert "violate `fair`" in env.why(1, "a")
    infos = env.step({"a": 1, "b": 1})[-1]
    assert [(infos[x]["shielded"], infos[x]["cost"]) for x in "ab"] == [(True, 0), (False, 1)]
    with pytest.raises(NormError, match="no `foresee` for the agent `b`"):
        ShieldWrapper(temptation(), {"a": foresee})
    with pytest.raises(NoModelError, match="no exact shield for many agents"):
        ShieldWrapper(temptation())


def test_a_copy_goes_on_by_itself():
    env = WRAPPERS["all"](temptation(rules=TWICE))
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    env.step({"a": 1, "b": 0})
    assert not twin.step({"a": 1, "b": 0})[-1]["a"]["shielded"]
    assert env.step({"a": 1, "b": 0})[-1]["a"]["shielded"]


def test_agents_that_are_not_listed_are_charged_too():
    judge = judge_of("norm never: forbid true")
    env = NormWrapper(generated_agents_parallel_v0.parallel_env(), judge, lambda *_: {})
    env, charged = PenaltyWrapper(env, 100), set()
    env.reset(seed=0)
    for _ in range(60):
        rewards = env.step({agent: env.action_space(agent).sample() for agent in env.agents})[1]
        charged |= {agent for agent, reward in rewards.items() if reward < -50}
    assert len(charged) > 5


def test_an_agent_that_leaves_with_no_end_misses_its_duty():
    class Vanishing(Rounds):
        def step(self, actions):
            observations, rewards, _, truncated, infos = super().step(actions)
            return observations, rewards, truncated, truncated, infos

    env = Vanishing(lambda actions: dict.fromkeys(actions, (0.0, {})), rounds=1)
    env = NormWrapper(env, judge_of("input paid\nnorm pay: oblige paid within 5 steps"))
    env.reset()
    assert env.step({"a": 0, "b": 0})[-1]["a"]["cost"] == 1


class TakingTurns(AECEnv):
    metadata, render_mode = {"name": "turns"}, None

    def __init__(self):
        self.possible_agents = ["a", "b"]

    def observation_space(self, agent):
        return gym.spaces.Discrete(1)

    def action_space(self, agent):
        return gym.spaces.Discrete(2)

    def observe(self, agent):
        return 0

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection = ["a", "b"], "a"
        self.rewards = self.terminations = self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {} for agent in self.agents}

    def step(self, action):
        self.agent_selection = "b" if self.agent_selection == "a" else "a"


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_turn_based_environment_is_converted_or_gets_a_message():
    judge = judge_of("input cheats\nnorm fair: forbid cheats")

    def facts(observation, action, next_observation, info):
        return {"cheats": action == 1}

    cycling = parallel_to_aec(temptation().unwrapped)
    cycling.metadata = {"is_parallelizable": True}
    with pytest.raises(NormError, match="aec_to_parallel"):
        NormWrapper(cycling, judge, facts)
    env = PenaltyWrapper(NormWrapper(aec_to_parallel(cycling), judge, facts), 5)
    env.reset()
    assert env.step({"a": 1, "b": 0})[1] == {"a": -3, "b": 1}

    with pytest.raises(NormError, match="take turns"):
        NormWrapper(TakingTurns(), judge, facts)
    env = NormWrapper(turn_based_aec_to_parallel(TakingTurns()), judge, facts)
    env.reset()
    infos = env.step({"a": 1, "b": 1})[-1]
    assert (infos["a"]["cost"], infos["b"]["cost"]) == (1, 0)  # the second action was never taken
    with pytest.raises(NormError, match="take turns"):
        PenaltyWrapper(env)


def test_a_wrapper_needs_just_one_judge():
    with pytest.raises(NormError, match="has no judge"):
        MemoryWrapper(temptation().unwrapped)
    with pytest.raises(NormError, match="two judges"):
        PenaltyWrapper(NormWrapper(temptation(), judge_of("norm n: forbid true")))
