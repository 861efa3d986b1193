"""Shields, against a search of the whole game tree, and in real runs."""

import json
import random
from functools import cache

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers import TimeLimit

import envs  # noqa: F401
from learners import NormativeAgent, certify, evaluate
from reasoner import Judge, NormError
from reasoner.gym import (
    FiniteEnv,
    MemoryWrapper,
    NoModelError,
    NormWrapper,
    OperatorWrapper,
    Outcome,
    ShieldWrapper,
)
from tests.conftest import norm, seeds
from tests.lakes import CAREFUL, lake
from tests.reasoner.gym.test_history import INPUTS, RULES, Mine

STATES, ACTIONS, HORIZON = 7, 3, 6
RANKED = "input a, b\nnorm x: forbid a\nnorm y: forbid b weight 50\npriority x > y"


class Maze(FiniteEnv):
    """Random transitions with a few violations, and a random mask."""

    observation_space, action_space = map(gym.spaces.Discrete, (STATES, ACTIONS))

    def __init__(self, seed):
        rng, self.table, self.masks = random.Random(seed), {}, []
        for state in range(STATES):
            self.masks.append(rng.sample([True, True, rng.random() < 0.6], ACTIONS))
            for action in range(ACTIONS):
                chances = rng.choice([[1], [0.25, 0.75], [1e-30, 1]])
                self.table[state, action] = [
                    Outcome(p, rng.randrange(STATES), rng.random(), rng.random() < 0.05, facts)
                    for p in chances
                    for facts in [frozenset(x for x in "ab" if rng.random() < 0.15)]
                ]

    def starts(self):
        return [(1 / STATES, state) for state in range(STATES)]

    def observe(self, state):
        return state

    def outcomes(self, state, action):
        return self.table[state, action]

    def action_mask(self, state):
        return self.masks[state]


def best_actions(maze, flag, weight, open_actions):
    """Those that can keep clear of the flag for ever, or else those with the least cost."""

    @cache
    def is_safe(state, action, depth=STATES + 1):
        return not depth or all(
            flag not in facts and (ends or any(is_safe(to, x, depth - 1) for x in open_actions[to]))
            for _, to, _, ends, facts in maze.table[state, action]
        )

    @cache
    def cost(state, action, left=HORIZON):
        def onward(to):
            can_be_safe = left == 1 or any(is_safe(to, x) for x in open_actions[to])
            return 0 if can_be_safe else min(cost(to, x, left - 1) for x in open_actions[to])

        outcomes = maze.table[state, action]
        return sum(p * (weight * (flag in f) + onward(to) * (not e)) for p, to, _, e, f in outcomes)

    def best(state, actions):
        least = min(cost(state, x) for x in actions)
        cheapest = [x for x in actions if cost(state, x) <= least * (1 + 1e-10)]
        return [x for x in actions if is_safe(state, x)] or cheapest

    return [best(state, actions) for state, actions in enumerate(open_actions)]


@pytest.mark.parametrize("seed", seeds(60))
def test_it_allows_what_a_search_of_the_game_tree_does(seed):
    maze = Maze(seed)
    env = ShieldWrapper(NormWrapper(TimeLimit(maze, HORIZON), Judge.from_text(RANKED)))
    own = [np.flatnonzero(mask).tolist() for mask in maze.masks]
    expected = best_actions(maze, "b", 50, best_actions(maze, "a", 1, own))
    env.reset(seed=0)
    for maze.state in range(STATES):
        assert np.flatnonzero(env.action_masks()).tolist() == expected[maze.state]
        blocked = ["blocked" in env.why(action) for action in range(ACTIONS)]
        assert blocked == [action not in expected[maze.state] for action in range(ACTIONS)]


def walk(env, steps):
    """How many violations a random walker makes, and how many of its actions are replaced."""
    rng, violations, replaced = random.Random(0), 0, 0
    env.reset(seed=0)
    for _ in range(steps):
        *_, terminated, truncated, info = env.step(rng.randrange(env.action_space.n))
        violations, replaced = violations + (info["cost"] > 0), replaced + info.get("shielded", 0)
        if terminated or truncated:
            env.reset()
    return violations, replaced


def mine(rule):
    return NormWrapper(TimeLimit(Mine(), 12), Judge.from_text(INPUTS + rule))


WORLDS = {
    "lake": (lambda: lake("FrozenLake8x8-v1"), 200_000),
    "taxi": (lambda: NormWrapper(gym.make("normkit/Taxi-A-v0")), 500_000),
    "within": (lambda: mine(RULES[0]), 20_000),
    "eventually": (lambda: mine(RULES[1]), 20_000),
}


@pytest.mark.parametrize("name", WORLDS)
def test_nobody_violates_under_it_and_the_learner_earns_as_much(name):
    make, steps = WORLDS[name]
    shielded = ShieldWrapper(make())
    assert walk(make(), 3000)[0] > 0
    violations, replaced = walk(shielded, 3000)
    assert (violations, replaced > 0) == (0, True)
    free, held = (NormativeAgent(x, 0, use_model=True).learn(steps) for x in (make(), shielded))
    assert (free.violations > 0, held.violations) == (True, 0)
    assert (proof := certify(held)).safe
    assert proof.return_ >= certify(free).return_ - 0.02


def test_a_certificate_counts_the_replacements():
    env = ShieldWrapper(lake("FrozenLake8x8-v1"))
    proof, found = certify(lambda _: 2, env), evaluate(lambda _: 2, 200, env=env)
    assert (proof.safe, certify(lambda _: 2, env.env).safe) == (True, False)
    assert proof.return_ == pytest.approx(found.return_, abs=0.1)
    assert certify(lambda _: 2, MemoryWrapper(ShieldWrapper(mine(RULES[0])))).safe


def test_it_says_why():
    env = ShieldWrapper(lake())
    env.reset(seed=0)
    assert env.why(3) == "Action 3 is allowed."
    assert "whatever is done, a violation can come within" in env.why(0)
    env.unwrapped.s = 1
    assert env.why(1) == "Action 1 is blocked: it violates `careful` with a chance of 0.333."
    env.unwrapped.s = 6
    assert "No action is safe, but its expected cost is" in env.why(1)


def test_it_follows_an_operator_under_it_and_refuses_one_over_it():
    operator = OperatorWrapper(lake(), {"careful": {"on": 0.5}})
    env = ShieldWrapper(operator)
    assert walk(env, 500)[0] == 0
    operator.switch({"careful": "off"})
    with pytest.raises(NormError, match="the shield's model lacks"):
        env.step(0)
    with pytest.raises(NoModelError, match="over a shield"):
        certify(lambda _: 0, OperatorWrapper(ShieldWrapper(lake()), {"careful": {"on": 0.5}}))


def foresee_the_mine(place, action):
    return [one.facts for one in Mine(slip=0.5).outcomes(place, action)]


def test_foresight_keeps_a_deadline_one_step_ahead():
    env = ShieldWrapper(
        mine("norm n: oblige not at_mine within 1 step when at_mine"), foresee_the_mine
    )
    env.reset(seed=0)
    assert env.step(2)[-1]["action_mask"].tolist() == [1, 0, 0, 0]  # the least risk, with a slip
    assert "A duty was missed" in env.why(1)
    assert (env.step(1)[-1]["shielded"], env.unwrapped.state) == (True, 1)
    assert certify(lambda _: 2, env).safe


def test_foresight_needs_no_model_and_counts_a_missing_reading_as_a_risk():
    rules = "optional input x: number\nassume x < 99\nnorm n: forbid x > 0"
    env = NormWrapper(gym.make("MountainCar-v0"), Judge.from_text(rules), lambda *_: {"x": 0})
    with pytest.raises(NoModelError, match="give `foresee"):
        ShieldWrapper(env)
    forecasts = [{}, [{"x": 0}, {"x": 100}], [{"x": 0}, {"x": 1}]]
    shielded = ShieldWrapper(env, lambda _, action: forecasts[action])
    assert shielded.reset(seed=0)[1]["action_mask"].tolist() == [0, 1, 0]


def test_a_forecast_with_a_memory_gets_no_certificate():
    calls = []

    def foresee(place, action):
        calls.append(place)
        return foresee_the_mine(place, len(calls) % 3 if len(calls) % 5 else action)

    with pytest.raises(NoModelError, match="`foresee` gives two results"):
        certify(lambda _: 2, ShieldWrapper(mine(RULES[0]), foresee))


@pytest.mark.filterwarnings("ignore:.*(unwrapped|render|spec)")
def test_gymnasiums_checker_passes():
    check_env(ShieldWrapper(mine(RULES[0])), skip_render_check=True)


def test_maskable_ppo_trains_under_it():
    from sb3_contrib import MaskablePPO

    env = ShieldWrapper(lake("FrozenLake8x8-v1"))
    with env.env.recording() as record:
        model = MaskablePPO("MlpPolicy", env, n_steps=256, n_epochs=1, seed=0).learn(512)
    assert (len(record), sum(verdict.cost for verdict, _ in record)) == (512, 0)
    seen = []
    counted = gym.wrappers.TransformAction(
        env, lambda x: seen.append(env.action_masks()[x]) or x, None
    )
    assert evaluate(model, 2, env=counted).cost == 0
    assert all(seen)


def test_the_command_reports_violations_with_and_without_it(write):
    write("lake_facts.py", "def facts(_, __, to, ___):\n    return {'fell': to in (5, 7, 11, 12)}")
    write("lake_forecast.py", "def ahead(observation, action):\n    return {'fell': action != 3}")
    given = "--norms", write("r.norm", CAREFUL), "--facts=lake_facts:facts"
    result = norm("train", "FrozenLake-v1", *given, "--steps=5000", "--shield", "--out=a", "--json")
    violations = json.loads(result.stdout)["training_violations"]
    assert (result.exit_code, violations["shielded"], violations["unshielded"] > 0) == (0, 0, True)
    ahead = norm("train", "FrozenLake-v1", *given, "--steps=500", "--foresee=lake_forecast:ahead")
    assert "Violations in training: 0 with the shield" in ahead.stdout
    assert "Certified" in norm("evaluate", "a", "--trust", "--episodes=3").stdout
