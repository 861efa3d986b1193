"""An agent that has learned to do nothing is never a plain success."""

import json
import warnings

import gymnasium as gym
import pytest

from learners import DeepNormativeAgent, IdleWarning, NormativeAgent, assess, plan
from learners.idleness import exact_random_return, norm_blind_return, random_returns
from reasoner import Judge
from reasoner.gym import NormWrapper, ShieldWrapper, model_of
from tests.conftest import norm

RULES = "input fell\nnorm careful: forbid fell"


def lake(**settings):
    env = gym.make("FrozenLake-v1", **settings)
    return NormWrapper(
        env, Judge.from_text(RULES), lambda *step: {"fell": step[2] in (5, 7, 11, 12)}
    )


@pytest.mark.parametrize("wrap", [lambda env: env, ShieldWrapper])
def test_staying_at_home_is_reported_with_what_a_norm_blind_plan_earns(wrap):
    with pytest.warns(IdleWarning, match="it earns 0; .* a norm-blind plan earns 0.7442"):
        agent = NormativeAgent(wrap(lake()), 0).learn(50_000)
    found = assess(agent, 5)
    assert (found.certificate.safe, found.idle.return_) == (True, 0)
    assert str(found.idle) in found.warnings


@pytest.mark.parametrize("settings", [{}, {"selection": "strict"}, {"risk": 0.1}])
def test_an_agent_that_does_its_job_is_not(settings):
    with warnings.catch_warnings(action="error"):
        agent = NormativeAgent(lake(is_slippery=False), 0, **settings).learn(30_000)
    assert assess(agent, 5).idle is None


def test_the_baselines_agree_with_the_planner_and_with_gymnasium():
    env = lake()
    assert norm_blind_return(env) == pytest.approx(plan(env, norm_blind=True).return_)
    cliff = gym.make("CliffWalking-v1", max_episode_steps=20)
    cliff = NormWrapper(cliff, env.judge, lambda *step: set())
    sampled = [one for seed in range(30) for one in random_returns(cliff, seed)]
    assert exact_random_return(model_of(cliff)) == pytest.approx(sum(sampled) / 900, rel=0.1)


def test_with_no_model():
    def make_env():
        env = gym.make("MountainCar-v0", max_episode_steps=10)
        return NormWrapper(env, Judge.from_text(RULES), lambda *step: set())

    with pytest.warns(IdleWarning, match="it earns -10; a random policy earns -10"):
        agent = DeepNormativeAgent(make_env, 0).learn(500)
    assert assess(agent, 3).to_dict()["idle"]["norm_blind_return"] is None


def test_the_commands_say_so(write):
    write("r.norm", RULES)
    write("holes.py", "def facts(_, __, to, ___):\n return {'fell': to in (5, 7, 11, 12)}")
    train = "train", "FrozenLake-v1", "--norms=r.norm", "--facts=holes.py:facts", "--steps=50000"
    assert "may have learned to do nothing" in norm(*train, "--out=d", "--episodes=2").stdout
    idle = json.loads(norm("evaluate", "d", "--trust", "--json", "--episodes=2").stdout)["idle"]
    assert (idle["return"], round(idle["norm_blind_return"], 3)) == (0, 0.744)
    assert idle["first_return"] is not None
