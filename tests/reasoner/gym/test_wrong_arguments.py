"""Public calls that are given the wrong kind of thing say so."""

from types import SimpleNamespace

import gymnasium as gym
import pytest

from reasoner import Judge, NormError
from reasoner.gym import (
    AjarWrapper,
    NormWrapper,
    OperatorWrapper,
    ShieldWrapper,
    log_norms,
    model_of,
)
from reasoner.gym.game import Game
from tests.lakes import CAREFUL, lake

JUDGE = Judge.from_text(CAREFUL)
ACCESS = {"get_state": lambda env: env.s, "set_state": lambda env, state: None}
VALUES = "input fell\nargument wet when fell\nvalue dry { con wet }"


def bare():
    return gym.make("FrozenLake-v1")


def vector():
    return gym.make_vec("FrozenLake-v1", 2)


def game(**changes):
    parts = {"roles": ["a"], "actions": ["x", "y"], "cases": ["c"], "payoff": print}
    return Game(**parts | changes)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: NormWrapper(bare(), print), "must be a `Judge` or a `.norm` file"),
        (lambda: NormWrapper(bare(), JUDGE, {"fell": True}), "`facts` must be a function"),
        (lambda: NormWrapper(bare(), JUDGE, start={"fell"}), "`start` must be a function"),
        (lambda: NormWrapper(vector(), JUDGE, "fell"), "`facts` must be a function"),
        (lambda: NormWrapper(vector(), JUDGE, "fell", batched=True), "`facts` must be a function"),
        (lambda: ShieldWrapper(lake(), JUDGE.program), "`foresee` must be a function"),
        (lambda: OperatorWrapper(lake(), ["careful"]), "`chances` must map"),
        (lambda: OperatorWrapper(lake(), {"careful": 0.1}), "`chances` must map"),
        (lambda: AjarWrapper(lake(rules=VALUES), aggregation=3), "is not an aggregation"),
        (lambda: model_of(lake(), **ACCESS, starts=3), "`starts` is a list of pairs"),
        (lambda: model_of(lake(), **ACCESS, outcomes={}), "`outcomes` must be a function"),
        (lambda: game(actions=2), "`actions` must be 2 or more"),
        (lambda: game(types=["car"]), "`types` must map"),
        (lambda: game(conditions=["fast"]), "one for each state"),
    ],
)
def test_the_wrong_kind_of_argument_is_named(call, message):
    with pytest.raises(NormError, match=message):
        call()


def test_logging_skips_keys_that_are_not_text():
    logged = {}
    logger = SimpleNamespace(record_mean=logged.__setitem__, output_formats=[])
    model = SimpleNamespace(logger=logger)
    log_norms({"self": model, "infos": [{0: "x", "episode_cost": 2.0}], "dones": [True]}, {})
    assert logged == {"norms/episode_cost": 2.0}
