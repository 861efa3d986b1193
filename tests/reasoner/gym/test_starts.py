"""The facts of a reset are an episode's first step."""

import json

import gymnasium as gym
import pytest

from learners import NormativeAgent, certify, evaluate, plan
from reasoner import FactError, Judge
from reasoner.gym import NormWrapper, ShieldWrapper, model_of
from tests.conftest import norm

VISIT = "input at_home, at_hut, at_goal\nnorm visit: oblige at_hut before at_goal when at_home"
ROUTE = {0: 1, 4: 1, 8: 2, 9: 1, 13: 2, 14: 2}  # never at the hut


def facts_at(place, info=None):
    return {"at_home": place == 0, "at_hut": place == 3, "at_goal": place == 15}


def facts(observation, action, after, info):
    return facts_at(after)


class Labelled(gym.Wrapper):
    def reset(self, **settings):
        place, info = self.env.reset(**settings)
        return place, info | {"facts": facts_at(place)}

    def step(self, action):
        *results, info = self.env.step(action)
        return *results, info | {"facts": facts_at(results[0])}


def lake(**settings):
    return gym.make("FrozenLake-v1", is_slippery=False, **settings)


def test_a_reset_opens_a_duty():
    env = NormWrapper(lake(), Judge.from_text(VISIT), facts, start=facts_at)
    proof = certify(ROUTE.get, env)
    assert (proof.safe, proof.cost, proof.never_active) == (False, 1, [])
    assert 3 in plan(env).observations
    assert 3 in evaluate(NormativeAgent(ShieldWrapper(env), 0).learn(30_000), 1).path
    from_info = NormWrapper(Labelled(lake()), Judge.from_text(VISIT))
    assert evaluate(ROUTE.get, 2, env=from_info).violations == {"visit": 2}


def test_with_no_facts_at_the_reset_the_idle_norm_is_named():
    env = NormWrapper(lake(), Judge.from_text(VISIT), facts)
    assert certify(ROUTE.get, env).never_active == ["visit"]
    assert evaluate(ROUTE.get, 1, env=env).never_active == ["visit"]
    declined = NormWrapper(Labelled(lake()), Judge.from_text(VISIT), start=lambda *reset: None)
    assert evaluate(ROUTE.get, 1, env=declined).never_active == ["visit"]


def test_the_first_step_is_charged_nothing_and_takes_no_time():
    rules = VISIT + "\nnorm out: forbid at_home\nnorm arrive: oblige at_goal eventually"
    env = NormWrapper(lake(max_episode_steps=6), Judge.from_text(rules), facts, facts_at)
    info = env.reset()[1]
    assert (info["cost"], info["episode_cost"], "verdict" in info) == (0, 0, False)
    assert evaluate(ROUTE.get, 1, env=env).violations == {"visit": 1}
    assert certify(ROUTE.get, env).cost == 1


def test_a_duty_that_the_reset_may_have_opened_is_in_doubt():
    judge = Judge.from_text("optional " + VISIT)
    env = NormWrapper(lake(), judge, facts, lambda *reset: facts_at(0) | {"at_home": None})
    assert evaluate(ROUTE.get, 1, env=env).doubts == {"visit": 1}
    assert certify(ROUTE.get, env).doubt_probability == 1


def test_faulty_facts_are_blamed_on_the_reset():
    env = NormWrapper(lake(), Judge.from_text(VISIT), facts, lambda *reset: {"at_hom"})
    with pytest.raises(FactError, match="in the facts of `reset`, `at_hom` is not an input"):
        env.reset()


def test_the_commands_take_a_start_function(write):
    write("visit.norm", VISIT)
    write(
        "places.py",
        "def start(at, info):\n return {'at_home': at == 0, 'at_hut': at == 3, 'at_goal': at == 15}"
        "\ndef facts(_, __, at, info):\n return start(at, info)",
    )
    train = "train", "FrozenLake-v1", '--env-kwargs={"is_slippery": false}', "--norms=visit.norm"
    train += "--facts=places.py:facts", "--steps=20000", "--episodes=1"
    assert "Never active, and so not put to the test: `visit`." in norm(*train).stdout
    norm(*train, "--start=places.py:start", "--out=d")
    assert json.loads(norm("evaluate", "d", "--trust", "--json").stdout)["never_active"] == []


def test_no_state_past_the_time_limit_is_listed():
    rules = "input at_home, at_hut, at_goal\nnorm n: forbid count(at_home within 900 steps) > 400"
    env = NormWrapper(lake(max_episode_steps=5), Judge.from_text(rules), facts)
    model = model_of(env)
    assert len(model.masks) < 200
    assert not any(model.transitions(state, 0) for state in model.out_of_time.nonzero()[0])
    agent = NormativeAgent(ShieldWrapper(env), 0, use_model=True).learn(2000)
    assert certify(agent).safe
