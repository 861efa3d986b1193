"""The model of an existing environment, against the one that Gymnasium's own tables give."""

from operator import attrgetter

import gymnasium as gym
import numpy as np
import pytest

from learners import NormativeAgent, certify, evaluate, plan
from reasoner import Judge, NormError
from reasoner.gym import MemoryWrapper, NoModelError, NormWrapper, ShieldWrapper, model_of
from reasoner.gym.mdp import probing

LAKE = Judge.from_text("""
    input fell, at_hut, at_goal
    norm careful: forbid fell
    norm sign_in: oblige once(at_hut) before at_goal
""")
TOLL = Judge.from_text(
    "input paid, home\nnorm n: forbid paid\nnorm m: oblige paid eventually when home"
)


@pytest.fixture(autouse=True)
def fewer_tries(monkeypatch):
    monkeypatch.setattr(probing, "_RANDOM_STEPS", 5000)
    monkeypatch.setattr(probing, "_REAL_STEPS", 1000)


def lake(is_slippery):
    def facts(observation, action, tile, info):
        return {"fell": tile in (5, 7, 11, 12), "at_hut": tile == 3, "at_goal": tile == 15}

    return NormWrapper(gym.make("FrozenLake-v1", is_slippery=is_slippery), LAKE, facts)


def set_tile(world, tile):
    world.s = tile


@pytest.mark.parametrize("is_slippery", [False, True])
def test_it_agrees_with_the_table_of_transitions(is_slippery):
    env = lake(is_slippery)
    chances = (
        {"outcomes": lambda tile, action: env.unwrapped.P[tile][action]} if is_slippery else {}
    )
    model = model_of(env, get_state=attrgetter("s"), set_state=set_tile, **chances)
    expected, found = plan(lake(is_slippery)), plan(env)
    assert len(model.masks) == len(model_of(lake(is_slippery)).masks)
    assert (found.return_, found.cost) == pytest.approx((expected.return_, expected.cost))
    assert "`get_state` covers all" in model.assumptions[0]


class Road(gym.Env):
    """Action 1 walks a step, and action 2 pays a toll to jump to the end, at 4."""

    observation_space, action_space = gym.spaces.Discrete(5), gym.spaces.Discrete(3)

    def __init__(self, slip=0.0, tires=False, first=(0,)):
        self.slip, self.tires, self.first = slip, tires, first

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.walked = int(self.np_random.choice(self.first)), 0
        return self.place, {}

    def step(self, action):
        self.paid, self.walked = action == 2, self.walked + (action == 1)
        if action and self.np_random.random() >= self.slip:
            self.place = 4 if self.paid else self.place + 1
        reward = -1.0 - (self.tires and self.walked > 3)
        return self.place, reward, self.place == 4, False, {}

    def action_masks(self):
        return [True, True, self.place > 0]

    def get_state(self):
        return self.place

    def set_state(self, place):
        self.place = place


def road(judge="input paid, home\nnorm n: forbid paid", **settings):
    world = Road(**settings)
    doubled = gym.wrappers.TransformReward(gym.wrappers.TimeLimit(world, 12), lambda x: 2 * x)
    judge = Judge.from_text(judge) if isinstance(judge, str) else judge
    return NormWrapper(doubled, judge, lambda *_: {"paid": world.paid}, lambda *_: {"home"})


def probe(env, **chances):
    return model_of(env, get_state=Road.get_state, set_state=env.unwrapped.set_state, **chances)


def test_plans_certificates_and_shields_find_the_model_from_then_on():
    env = road()
    with pytest.raises(NoModelError):
        plan(env)
    probe(env)
    proof = certify(NormativeAgent(env, 0).learn(3000))
    assert (plan(env).return_, proof.return_, proof.safe) == (-8, -8, True)
    assert "with a random draw was tried" in proof.assumptions[0]
    shielded = ShieldWrapper(env)
    assert evaluate(lambda _: 2, 20, env=shielded).cost == 0
    assert plan(shielded).return_ == -8


def test_the_facts_of_a_reset_open_duties():
    probe(env := MemoryWrapper(road(TOLL)))
    assert (plan(env).return_, plan(env).cost) == (-4, 1)


def test_listed_starts_and_chances():
    def outcomes(place, action):
        return action and [(0.5, place), (0.5, 4 if action == 2 else place + 1)]

    with pytest.raises(NormError, match="not a function"):
        probe(road(), starts=list)
    probe(env := road(slip=0.5, first=(2, 3)), outcomes=outcomes, starts=[(0.5, 2), (0.5, 3)])
    assert plan(env).return_ == pytest.approx(-6, abs=0.02)  # the time limit cuts a little off


@pytest.mark.parametrize(
    ("settings", "chances", "message"),
    [
        ({"slip": 0.01}, {}, "and also to"),
        ({"tires": True}, {}, "other rewards, ends or facts"),
        ({"first": (0, 1)}, {}, "a reset led to"),
        ({}, {"starts": [(0.5, 0), (0.5, 1)]}, "never led to `1`"),
        ({"first": (0, 1)}, {"starts": [(0.9, 0), (0.1, 1)]}, "but its listed chance is"),
        (
            {"slip": 0.5},
            {"outcomes": lambda x, a: a and [(0.2, x), (0.8, 4 if a == 2 else x + 1)]},
            "but its listed chance is",
        ),
        ({}, {"starts": [(0.5, 0)]}, "must sum to 1"),
        ({}, {"starts": [0]}, "must be pairs"),
    ],
)
def test_a_model_that_would_be_wrong_is_refused_and_not_kept(settings, chances, message):
    env = road(**settings)
    with pytest.raises(NormError, match=message):
        probe(env, **chances)
    with pytest.raises(NoModelError):
        model_of(env)


@pytest.mark.parametrize(
    ("functions", "message"),
    [
        ({"get_state": Road.get_state}, "needs `get_state` and `set_state`"),
        ({"get_state": Road.get_state, "set_state": lambda _: None}, "`get_state` then gave"),
        ({"get_state": lambda: 0, "set_state": lambda _: None}, "two observations"),
        ({"get_state": lambda x: np.array([x.place]), "set_state": Road.set_state}, "hashable"),
        ({"get_state": "place", "set_state": Road.set_state}, r"as in `get_state\(env\)`"),
    ],
)
def test_slips(functions, message):
    with pytest.raises(NormError, match=message):
        model_of(road(), **functions)


def test_a_mistake_in_many_states_shows_though_each_is_tried_only_a_few_times(monkeypatch):
    monkeypatch.setattr(probing, "_RANDOM_STEPS", 1400)  # 200 tries of each step

    def outcomes(place, action):
        return action and [(0.1, place), (0.9, 4 if action == 2 else place + 1)]

    with pytest.raises(NoModelError, match="and outcomes like that came"):
        probe(road(slip=0.2), outcomes=outcomes)


def test_a_time_limit_under_a_wrapper_that_repeats_actions_is_refused():
    class Twice(gym.Wrapper):
        def step(self, action):
            first = self.env.step(action)
            return first if first[2] or first[3] else self.env.step(action)

    env = NormWrapper(Twice(gym.wrappers.TimeLimit(Road(), 6)), TOLL, lambda *_: set())
    with pytest.raises(NoModelError, match="an action is not one step of the `TimeLimit`"):
        probe(env)


def test_a_plan_and_a_shield_notice_a_variable_that_the_tests_missed(monkeypatch):
    monkeypatch.setattr(probing.ProbedEnv, "verify", lambda _: "")
    world = Road()

    def set_state(place):
        world.place, world.walked = place, 0

    judge = Judge.from_text("input bad\nnorm n: forbid bad")
    env = NormWrapper(world, judge, lambda *_: {"bad": bool(world.paid or world.walked > 3)})
    model_of(env, get_state=world.get_state, set_state=set_state)
    with pytest.raises(NoModelError, match="at a cost of 0, but it earned -4 at a cost of 1"):
        plan(env)
    with pytest.raises(NormError, match="though the shield's model said it could not"):
        evaluate(lambda _: 1, 1, env=ShieldWrapper(env))


@pytest.mark.parametrize("make_model", [model_of, probe])
def test_later_episodes_follow_from_the_users_own_seed(make_model):
    env, twin = (lake(True) if make_model is model_of else road() for _ in range(2))
    for each in (env, twin):
        each.reset(seed=7)
    make_model(env)
    assert env.np_random.random() == twin.np_random.random()
