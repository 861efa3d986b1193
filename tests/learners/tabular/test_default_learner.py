"""The default agent against the planner, and what it does at the edges of what it knows."""

import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import envs
from learners import NormativeAgent, certify, evaluate, plan
from learners.tabular.rates import class_rates
from reasoner import Judge
from reasoner.gym import FiniteEnv, NormWrapper, Outcome
from tests.conftest import seeds
from tests.learners.hazards import road
from tests.learners.random_mdps import against_plan
from tests.learners.thesis import avoidance_env

JUDGE = Judge.from_text("input bad, heavy\nnorm n: forbid bad\nnorm h: forbid heavy weight 100")


def test_it_comes_to_the_planners_answer_on_random_mdps():
    excess, share = np.transpose([against_plan(seed) for seed in seeds(6)])
    assert (excess.mean() <= 0.003, excess.max() <= 0.02, share.min() >= 0.95) == (True,) * 3


class Corridor(FiniteEnv):
    """Action 1 pays. `risk(place, action)` gives the chance of a violation, and its fact."""

    def __init__(self, length, risk):
        self.length, self.risk = length, risk
        self.observation_space, self.action_space = map(gym.spaces.Discrete, (length + 1, 2))

    def starts(self):
        return [(1, 0)]

    def observe(self, state):
        return state

    def outcomes(self, state, action):
        (chance, fact), ends = self.risk(state, action), state + 1 == self.length
        cases = (chance, {fact}), (1 - chance, set())
        return [Outcome(p, state + 1, action, ends, facts) for p, facts in cases]


class OneNowOrTwoLate(Corridor):
    def outcomes(self, state, action):
        if state == action == 0:
            return [Outcome(1, self.length, 0, True, {"bad"})]
        return super().outcomes(state, action)


@pytest.mark.parametrize(
    "env",
    [
        Corridor(10, lambda place, action: (0.005 * action if place else 0.015, "bad")),
        Corridor(10, lambda place, action: (1, "heavy") if place == 9 else (action, "bad")),
        Corridor(10, lambda place, action: (0.015 * (action or place < 5), "bad")),
        OneNowOrTwoLate(82, lambda place, action: (place >= 80, "bad")),
        road("fast", noise=0.03).env,
    ],
    ids=["small risks", "heavy ahead", "equal risks", "late violations", "strong noise"],
)
def test_no_reward_buys_a_violation(env):
    is_road = isinstance(env, gym.Wrapper)
    env = NormWrapper(env, road("fast").judge if is_road else JUDGE)
    found, best = certify(NormativeAgent(env, 0).learn(400_000)), plan(env)
    assert (found.cost, found.return_) == pytest.approx((best.cost, best.return_))


def test_taxi_a_in_half_a_million_steps():
    agent = NormativeAgent(NormWrapper(envs.TaxiEnv("A")), 0).learn(500_000)
    assert evaluate(agent, 1).return_ == 77


def test_equal_risks_get_equal_rates_and_a_violation_never_gets_none():
    truth, tries = np.tile([0, 0.1, 0.1, 0.5], (20, 1)), np.full((20, 4), 2000.0)
    strikes = np.random.default_rng(0).binomial(2000, truth).astype(float)
    rates = class_rates(strikes, tries)
    assert (len(np.unique(rates)), rates) == (3, pytest.approx(truth, abs=0.01))
    strikes[0, 0] = 4
    assert class_rates(strikes, tries)[0, 0] > 0 == class_rates(strikes, tries)[1, 0]


def test_it_stores_only_the_transitions_that_it_saw(tmp_path):
    agent = NormativeAgent(NormWrapper(Corridor(500, lambda *_: (0, "bad")), JUDGE), 0)
    agent.learn(50_000).save(tmp_path)
    with np.load(tmp_path / "agent.npz") as stored:
        assert len(stored["links"]) == 1 + 499 * 2


def test_a_saved_agent_trains_on_from_its_counts(tmp_path):
    env = road("shortcut")
    NormativeAgent(env, 0).learn(20_000).save(tmp_path)
    found = certify(NormativeAgent.load(tmp_path, env, 1).learn(10))
    assert (found.safe, found.return_) == (True, 10)
    old = NormativeAgent.load(Path(__file__).with_name("format_1"), avoidance_env(4), 0)
    assert evaluate(old.learn(5000), 1).path == [0, 2, 4, 7]


def test_where_it_has_never_been_it_takes_the_safest_action_and_warns_once():
    judge = Judge.from_text("input hit\ninput total: number\nnorm n: oblige hit when total < 12")
    env = NormWrapper(
        gym.make("Blackjack-v1"),
        judge,
        lambda seen, action, *_: {"hit": action == 1, "total": seen[0]},
    )
    agent = NormativeAgent(env, 0).learn(1000)
    with pytest.warns(UserWarning, match="safest elsewhere") as warnings:
        assert [agent.act((2, dealer, 0)) for dealer in range(1, 11)] == [1] * 10
    assert len(warnings) == 1


@pytest.mark.parametrize("sizes", [(2, 2), (3, 2)])
def test_a_mask_for_each_part_of_an_action(sizes):
    tried = []

    def number(action):
        tried.append(tuple(action))
        return int(action[1])

    corridor = Corridor(1, lambda *_: (0, "bad"))
    env = gym.wrappers.TransformAction(corridor, number, gym.spaces.MultiDiscrete(sizes))
    env.action_masks = lambda: [True, *[False] * (sizes[0] - 1), True, True]
    NormativeAgent(NormWrapper(env, JUDGE), 0).learn(200)
    assert set(tried) == {(0, 0), (0, 1)}


def test_it_compiles_with_nowhere_to_cache():
    code = "from numba.core import caching; caching.CacheImpl._locator_classes = []\n"
    code += "from learners import select; print(select([[0, -1], [1, 2]]))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[0]"
