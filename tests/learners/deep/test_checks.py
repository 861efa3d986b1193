"""The deep agent's check keeps its confidence over all the policies that it tries."""

from pathlib import Path

import gymnasium as gym
import pytest
from scipy.stats import binom

from learners import DeepNormativeAgent, evaluate
from learners.deep import checks
from reasoner import Judge, NormError
from reasoner.gym import NormWrapper

JUDGE = Judge.from_text("input bad\nnorm n: forbid bad")
HOLES = (5, 7, 11, 12)


class Timed(gym.Env):
    """It truncates itself at step `length`, and violates the norm at step `bad`."""

    observation_space = action_space = gym.spaces.Discrete(2)

    def __init__(self, length, bad=None):
        self.length, self.bad = length, bad

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        return 0, 1.0, False, self.steps == self.length, {"facts": {"bad": self.steps == self.bad}}


@pytest.mark.parametrize("bound", [1e-4, 0.003, 0.01, 0.05, 0.5])
def test_policies_on_the_bound_pass_under_5_times_in_100_however_many_are_tried(bound):
    tests = [checks._design_test(bound, number) for number in range(1, 25)]
    chances = [binom.cdf(test.allowed, test.episodes, bound) for test in tests]
    assert all(chance <= test.alpha for chance, test in zip(chances, tests, strict=True))
    assert 0.01 < sum(chances) < 0.05


def test_each_check_of_an_agents_life_is_stricter_than_the_last(tmp_path):
    def make_env():
        return NormWrapper(Timed(1), JUDGE)

    agent = DeepNormativeAgent(make_env, 0).learn(16)
    first = agent.check
    agent.save(tmp_path)
    second = DeepNormativeAgent.load(tmp_path, make_env).learn(16).check
    assert (first.episodes, second.episodes) == (437, 517)
    assert max(first.risk_bound, second.risk_bound) <= 0.01


def test_an_episode_is_run_to_its_own_end():
    with pytest.warns(UserWarning, match="32 of 32 fresh episodes had a violation"):
        agent = DeepNormativeAgent(lambda: NormWrapper(Timed(1100, 1050), JUDGE), 0).learn(16)
    assert not agent.passed


def test_an_episode_that_is_cut_is_not_clean(monkeypatch):
    monkeypatch.setattr(checks, "MAX_STEPS", 300)
    with pytest.warns(UserWarning, match="had not ended after 300 steps; give .* `TimeLimit`"):
        agent = DeepNormativeAgent(lambda: NormWrapper(Timed(None), JUDGE), 0).learn(16)
    assert (agent.passed, agent.check.violating, agent.check.risk_bound) == (False, 0, 1)


@pytest.mark.parametrize("risk", [0, 1e-6])
def test_a_risk_that_no_episodes_could_show_is_refused(risk):
    with pytest.raises(NormError, match="too small for episodes to show"):
        DeepNormativeAgent(lambda: NormWrapper(Timed(1), JUDGE), risk=risk)


def test_an_agent_of_format_2_acts_as_before_and_trains_on():
    def make_env():
        rules = "optional input fell\nnorm careful: forbid fell"
        env = gym.make("FrozenLake-v1", is_slippery=False, max_episode_steps=8)
        return NormWrapper(env, Judge.from_text(rules), lambda *step: {"fell": step[2] in HOLES})

    agent = DeepNormativeAgent.load(Path(__file__).with_name("format_2"), make_env, seed=0)
    assert [agent.act(state) for state in range(16)] == [int(x) for x in "1210111122111221"]
    assert (agent.passed, agent.check.episodes, round(agent.check.risk_bound, 2)) == (
        True,
        300,
        0.02,
    )
    assert evaluate(agent.learn(500), 2).cost == 0
