"""A certificate is true or withheld, and an evaluation misses no violation."""

import itertools
import logging
import random
import time
from functools import lru_cache, partial
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from scipy.stats import beta

from learners import NormativeAgent, assess, certify, evaluate
from learners.risk import upper_limit
from reasoner import Judge
from reasoner.gym import FiniteEnv, NoModelError, NormWrapper, Outcome

JUDGE = Judge.from_text("input bad\nnorm n: forbid bad")
ROUTE = {0: 1, 4: 1, 8: 2, 9: 1, 13: 2, 14: 2}
HOLES = (5, 7, 11, 12)


def lake(make_test):
    """`make_test(env)` gives a function from the next observation to whether the step is bad."""
    env = gym.wrappers.RecordEpisodeStatistics(gym.make("FrozenLake-v1", is_slippery=False))
    is_bad = make_test(env)
    return NormWrapper(env, JUDGE, lambda seen, action, after, info: {"bad": bool(is_bad(after))})


def route(observation):
    return ROUTE.get(observation, 0)


class Streak:
    def __init__(self):
        self.calls = 0

    def __call__(self, after):
        self.calls += 1
        return self.calls > 5000


@pytest.mark.parametrize(
    ("make_test", "found"),
    [
        (lambda env: lambda _: env.episode_lengths > 20, "on a real step"),
        (lambda env: lambda _: getattr(env.unwrapped, "s", 0) == 5, "on a real step"),
        (lambda _: Streak(), "on a real step"),
        (lambda _: partial(lambda rng, _: rng.random() < 0.002, random.Random(1)), "are random"),
        (lambda _: partial(lambda calls, _: next(calls) % 2, itertools.count()), "two results"),
    ],
)
def test_facts_with_a_memory_or_randomness_get_no_certificate(make_test, found):
    with pytest.raises(NoModelError, match=f"{found}(.|\n)*help: make the facts follow"):
        certify(route, lake(make_test))


@pytest.mark.parametrize(
    "make_test",
    [
        lambda env: lambda after: env.unwrapped.desc.flat[after] == b"H",
        lambda _: partial(np.isin, test_elements=np.array(HOLES)),
        lambda _: lru_cache(lambda after: after in HOLES),
        lambda _: lambda after: logging.getLogger("lake").debug(time.time()) or after in HOLES,
        lambda _: partial(lambda memo, after: memo.setdefault(after, after in HOLES), {}),
    ],
)
def test_facts_that_read_a_fixed_map_get_one(make_test):
    proof = certify(route, lake(make_test))
    assert proof.safe
    assert "44 calls came again in another order, and on 10,000 real steps" in proof.assumptions[0]
    assert "the policy depends on its observation alone" in proof.assumptions[1]
    assert certify(lambda seen: 1, lake(make_test)).violation_probability == 1


def test_a_random_policy_gives_its_probabilities_or_gets_no_certificate():
    env, rng = lake(lambda _: HOLES.__contains__), random.Random(0)
    with pytest.raises(NoModelError, match="the policy has a memory or is random"):
        certify(lambda seen: 0 if rng.random() < 0.02 else route(seen), env)

    def probabilities(seen):
        return np.full(4, 0.025) + 0.9 * (np.arange(4) == route(seen))

    def act(seen, info):
        return rng.choices(range(4), probabilities(seen))[0]

    policy = SimpleNamespace(act=act, probabilities=probabilities)
    exact, sampled = certify(policy, env), evaluate(policy, 3000, env=env)
    assert exact.violation_probability == pytest.approx(sampled.risk, abs=0.02)
    assert 0.05 < exact.violation_probability < sampled.risk_bound + 0.01


class Fork(FiniteEnv):
    observation_space, action_space = gym.spaces.Discrete(2), gym.spaces.Discrete(2)

    def starts(self):
        return [(1, 0)]

    def observe(self, state):
        return state

    def outcomes(self, state, action):
        return [Outcome(1, 1, 1, True, {"bad"} if action else set())]


def test_masks_count_as_the_agent_sees_them():
    env = NormWrapper(Fork(), JUDGE)
    env.unwrapped.action_masks = lambda: np.array([False, True])
    assert certify(NormativeAgent(env, 0).learn(200)).violation_probability == 1
    taxi = NormWrapper(gym.make("Taxi-v4"), JUDGE, lambda *step: set())
    assert certify(lambda seen: 0, taxi).return_ == pytest.approx(-200)


@pytest.mark.parametrize(("lawful_calls", "reason"), [(1, "left the model"), (40, "was seen")])
def test_a_violation_that_is_seen_withdraws_a_certificate(lawful_calls, reason, monkeypatch):
    env, calls = NormWrapper(Fork(), JUDGE), itertools.count()
    outcomes = env.unwrapped.outcomes
    if lawful_calls == 1:  # the model is listed first, and is then untrue
        monkeypatch.setattr(env.unwrapped, "outcomes", lambda s, a: outcomes(s, next(calls) > 1))
        with pytest.raises(NoModelError, match=reason):
            certify(lambda seen: 0, env)
    else:  # one sampled episode goes wrong
        monkeypatch.setattr(env.unwrapped, "outcomes", lambda s, a: outcomes(s, next(calls) == 40))
        found = assess(lambda seen: 0, env=env)
        assert (found.certificate, found.exceeds_budget) == (None, True)
        assert reason in found.no_model


@pytest.mark.parametrize(("count", "trials"), [(0, 1), (0, 100), (3, 100), (99, 100), (500, 10**5)])
def test_the_upper_limit_is_clopper_and_pearsons(count, trials):
    assert upper_limit(count, trials) == pytest.approx(beta.ppf(0.95, count + 1, trials - count))
    assert upper_limit(trials, trials) == 1


def test_a_long_episode_is_followed_and_an_endless_one_is_not_clean():
    steps = itertools.count(1)
    env = NormWrapper(gym.make("CliffWalking-v1"), JUDGE, lambda *_: {"bad": next(steps) == 1500})
    assert evaluate(lambda seen: 0, 1, env=env).cost == 1
    found = evaluate(lambda seen: 0, 3, env=env, max_steps=50)
    assert (found.cut, found.risk, found.risk_bound) == (3, 0, 1)


class Twice(gym.Wrapper):
    def step(self, action):
        first = self.env.step(action)
        return first if first[2] else self.env.step(action)


def test_steps_that_a_wrapper_repeats_are_counted_and_learned_from():
    ice = gym.make("FrozenLake-v1", desc=["SFG"], is_slippery=False)
    env = Twice(NormWrapper(ice, JUDGE, lambda seen, action, after, info: {"bad": after == 1}))
    found = evaluate(lambda seen: 2, 5, env=env)
    assert (found.return_, found.cost, found.risk) == (1, 1, 1)
    assert found.first_violations["n"].explanation.ruling.status == "violated"
    assert evaluate(NormativeAgent(env, 0).learn(2000), 1).cost == 0


def test_an_inner_cost_is_kept_and_an_automatic_reset_is_not_judged():
    class Costly(Fork):
        def info_of(self, state):
            return {"cost": 9.0}

    env = NormWrapper(gym.wrappers.Autoreset(Costly()), JUDGE)
    env.reset()
    first, second, third = (env.step(1)[-1] for _ in range(3))
    assert (first["cost"], first["env_cost"], third["cost"]) == (1, 9, 1)
    assert (second["cost"], "verdict" in second) == (0, False)


@pytest.mark.parametrize("as_action", [np.array, np.int64])
def test_any_policy_may_give_its_action_as_a_network_does(as_action):
    def act(seen, info=None):
        return as_action(route(seen))

    def predict(seen, deterministic):
        return act(seen), None

    env = lake(lambda _: HOLES.__contains__)
    for policy in (act, SimpleNamespace(act=act), SimpleNamespace(predict=predict)):
        assert evaluate(policy, 2, env=env).return_ == certify(policy, env).return_ == 1


class Recurrent:
    def predict(self, seen, state=None, episode_start=None, deterministic=False):
        return (2 if state else route(seen)), True


def test_a_recurrent_policy_keeps_its_state_and_gets_no_certificate():
    env = lake(lambda _: HOLES.__contains__)
    assert evaluate(Recurrent(), 3, env=env).risk == 1
    with pytest.raises(NoModelError, match="is recurrent"):
        certify(Recurrent(), env)


def test_a_memory_in_the_info_is_found():
    wary = SimpleNamespace(act=lambda seen, info: 0 if info.get("cost") else route(seen))
    with pytest.raises(NoModelError, match="reads `cost`"):
        certify(wary, lake(lambda _: HOLES.__contains__))


class Uniform:
    def __init__(self, is_honest=True):
        self.rng, self.is_honest = np.random.default_rng(int(time.time() < 0)), is_honest

    def probabilities(self, seen):
        return [0.25] * 4

    def act(self, seen, info=None):
        return self.rng.integers(4) if self.is_honest else route(seen)


def test_a_policy_may_sample_but_must_act_by_its_probabilities():
    env = lake(lambda _: HOLES.__contains__)
    assert 0.9 < certify(Uniform(), env).violation_probability < 1
    with pytest.raises(NoModelError, match="does not act by its `probabilities`"):
        certify(Uniform(is_honest=False), env)


def test_with_no_model_the_norms_need_not_be_ranked_in_a_chain():
    rules = "input bad\nnorm a: forbid bad\nnorm b: forbid bad\npriority a\npriority b"
    env = NormWrapper(gym.make("CartPole-v1"), Judge.from_text(rules), lambda *step: set())
    assert "offers no finite model" in assess(lambda seen: 0, 2, env=env).no_model
