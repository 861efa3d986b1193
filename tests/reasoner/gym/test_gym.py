import random

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from reasoner import Judge, NormError
from reasoner.gym import (
    AjarWrapper,
    NoModelError,
    NormWrapper,
    OperatorWrapper,
    PenaltyWrapper,
    RewardVectorWrapper,
    model_of,
)

JUDGE = Judge.from_text("""
    input fell, south
    norm careful: forbid fell weight 5 protected
    norm northern: forbid south
    argument dry when not fell
    argument brave when south
    argument wet when fell
    value wellbeing { pro dry, brave \n con wet }
""")
DOWN, RIGHT = 1, 2


def label(observation, action, next_observation, info):
    return {"fell": next_observation in (5, 7, 11, 12), "south": next_observation > observation + 1}


def lake(facts=label, **options):
    return NormWrapper(gym.make("FrozenLake-v1", **{"is_slippery": False} | options), JUDGE, facts)


def last_step(env, *actions):
    env.reset(seed=0)
    return [env.step(action) for action in actions][-1]


def test_the_wrapper_adds_costs_and_changes_nothing_else():
    *ours, info = last_step(env := lake(), RIGHT, DOWN)
    *theirs, plain = last_step(gym.make("FrozenLake-v1", is_slippery=False), RIGHT, DOWN)
    assert (ours, info["prob"]) == (theirs, plain["prob"])
    assert (info["cost"], info["costs"].tolist(), env.norms) == (6, [5, 1], ("careful", "northern"))
    assert "fell is true" in str(env.explain("careful"))


class Telling(gym.Wrapper):
    def __init__(self, env, **extra):
        super().__init__(env)
        self.extra = extra

    def step(self, action):
        *step, info = self.env.step(action)
        return *step, info | self.extra


@pytest.mark.parametrize(
    ("extra", "cost"),
    [
        ({"facts": {"fell": True}}, 5),
        ({"labels": {"south"}}, 1),
        ({"facts": {}, "labels": {"fell"}}, 0),
    ],
)
def test_facts_from_the_info(extra, cost):
    env = NormWrapper(Telling(gym.make("FrozenLake-v1"), **extra), JUDGE)
    assert last_step(env, 0)[-1]["cost"] == cost


def test_an_observation_that_changes_in_place_is_remembered():
    cell, pairs = np.zeros(1, int), []

    def in_place(observation):
        cell[0] = observation
        return cell

    env = gym.wrappers.TransformObservation(lake().env, in_place, gym.spaces.MultiDiscrete([16]))
    last_step(
        NormWrapper(env, JUDGE, lambda a, _, b, __: pairs.append((*a, *b)) or {}), RIGHT, DOWN
    )
    assert pairs == [(0, 1), (1, 5)]


@pytest.mark.parametrize("vector", [gym.vector.SyncVectorEnv, gym.vector.AsyncVectorEnv])
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_vector_environments(vector):
    both = vector([lake, lake])
    info = last_step(both, [RIGHT, DOWN], [DOWN, DOWN])[-1]
    assert (info["cost"].tolist(), info["costs"].tolist()) == ([6, 1], [[5, 1], [0, 1]])
    assert info["verdict"][0].violations == ("careful", "northern")
    assert both.step([0, 0])[-1]["cost"].tolist() == [0, 0]  # the first has been reset
    both.close()


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
@pytest.mark.parametrize(
    "wrap",
    [
        lambda env: env,
        PenaltyWrapper,
        AjarWrapper,
        lambda env: OperatorWrapper(env, {"northern": {"off": 0.5}}),
    ],
)
def test_gymnasiums_checker(wrap):
    check_env(wrap(lake()), skip_render_check=True)


def test_rewards():
    assert last_step(PenaltyWrapper(lake(), 2), RIGHT, DOWN)[1] == -12
    vector = last_step(env := RewardVectorWrapper(lake()), RIGHT, DOWN)[1]
    assert vector.tolist() == [0, -5, -1]
    assert vector in env.unwrapped.reward_space
    assert last_step(AjarWrapper(lake()), RIGHT, DOWN)[1] == (0 + 1 / 2) / 2
    assert last_step(AjarWrapper(lake(), "difference", "sum"), DOWN)[1] == 2
    assert last_step(AjarWrapper(lake(), lambda pros, cons: 7 * cons, max), RIGHT, DOWN)[1] == 7


def test_each_value_may_have_its_own_judgement():
    rules = "argument kind\nargument dear\nvalue care { pro kind }\nvalue thrift { con dear }"
    env = NormWrapper(gym.make("FrozenLake-v1"), Judge.from_text(rules), lambda *_: set())
    info = last_step(AjarWrapper(env, {"thrift": "difference"}), DOWN)[-1]
    assert info["judgements"] == {"care": 1, "thrift": -1}
    with pytest.raises(NormError, match="did you mean `thrift`"):
        AjarWrapper(env, {"trhift": "share"})


def test_an_override_is_shown_first_and_applied_next():
    env = OperatorWrapper(lake(), {"northern": {"off": 0.25}})
    shown = []
    for seed in range(200):
        (_, (code,)), _ = env.reset(seed=seed)
        assert env.step(DOWN)[-1]["cost"] == (code != 2)
        shown.append(code)
    assert 30 < shown.count(2) == 200 - shown.count(0) < 70

    env = OperatorWrapper(lake(), {"northern": {}})
    env.reset()
    assert env.switch({"northern": "off"})[1].tolist() == [2]
    assert [env.step(DOWN)[-1]["cost"] for _ in range(2)] == [0, 1]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: NormWrapper(lake().env), "names no `norm_file`"),
        (lambda: last_step(lake(None), 0), "neither `facts` nor `labels`"),
        (lambda: last_step(lake(lambda *_: None), 0), "a mapping or a set of flags"),
        (lambda: PenaltyWrapper(lake().env), "has no judge"),
        (lambda: PenaltyWrapper(lake(), -1), "positive, finite"),
        (lambda: AjarWrapper(lake(), aggregation="median"), "not an aggregation"),
        (lambda: OperatorWrapper(lake(), {"careful": {}}), "it is protected"),
        (
            lambda: OperatorWrapper(lake(), {"northern": {"on": 0.6, "off": 0.6}}),
            "sum to 1 at most",
        ),
        (lambda: OperatorWrapper(lake(), {"northern": {"of": 0.1}}), "`of` is not an override"),
    ],
)
def test_bad_use(make, message):
    with pytest.raises(NormError, match=message):
        make()


def test_the_model_is_gymnasiums_own_table():
    env = lake(is_slippery=True)
    model = model_of(env)
    assert model.horizon == 100
    for state in np.flatnonzero(~model.ended):
        for action in range(4):
            assert env.unwrapped.P[model.observations[state]][action] == [
                (
                    model.probability[j],
                    model.observations[model.successor[j]],
                    model.reward[j],
                    model.terminated[j],
                )
                for j in model.transitions(state, action)
            ]


def peeking():
    env = lake(lambda *_: {"fell": env.unwrapped.s == 5})
    env.reset()
    return env


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: PenaltyWrapper(lake()), "`PenaltyWrapper` may change it"),
        (lambda: NormWrapper(gym.make("Blackjack-v1"), JUDGE), "offers no finite model"),
        (lambda: NormWrapper(gym.make("Taxi-v4", fickle_passenger=True), JUDGE), "offers no"),
        (lambda: lake(lambda *step: step[-1]["other"]), "the facts need more"),
        (lambda r=random.Random(0): lake(lambda *_: {"fell": r.random() < 0.001}), "are random"),  # noqa: B008
        (peeking, "have a memory"),
    ],
)
def test_a_model_that_would_mislead_is_refused(make, message):
    with pytest.raises(NoModelError, match=message):
        model_of(make())
