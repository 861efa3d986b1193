"""Planning and certificates, against the known optima and against brute force."""

import random
from itertools import product

import gymnasium as gym
import pytest

import envs
from learners import certify, plan
from reasoner import Judge
from reasoner.gym import FiniteEnv, NormWrapper, Outcome

STATES, ACTIONS, HORIZON = 3, 2, 3


@pytest.mark.parametrize(
    ("variant", "budget", "best"), [("A", 0, 77), ("B", 0, 140.5), ("D", 0, 72), ("D", 1, 77)]
)
def test_the_taxis_optima_and_their_runs(variant, budget, best):
    env = NormWrapper(envs.TaxiEnv(variant))
    found = plan(env, budget=budget)
    env.reset()
    steps = list(map(env.step, found.actions))
    assert found.return_ == sum(step[1] for step in steps) == best
    assert found.cost == sum(step[-1]["cost"] for step in steps) == budget


class Tangle(FiniteEnv):
    """A random process. Its probabilities are exact in binary, so ties are exact too."""

    def __init__(self, seed):
        rng = random.Random(seed)
        self.observation_space, self.action_space = map(gym.spaces.Discrete, (STATES, ACTIONS))
        self.table = {
            pair: [
                Outcome(
                    p,
                    rng.randrange(STATES),
                    rng.randint(-3, 5),
                    rng.random() < 0.2,
                    {"bad": rng.random() < 0.25},
                )
                for p in rng.choice([(1,), (0.5, 0.5), (0.25, 0.75)])
            ]
            for pair in product(range(STATES), range(ACTIONS))
        }

    def starts(self):
        return [(0.5, 0), (0.5, 1)]

    def observe(self, state):
        return state

    def outcomes(self, state, action):
        return self.table[state, action]

    def figures(self, policy):
        """The expected return and cost, and the risk, of `policy(time, state)`, run by run."""
        runs, totals = [(p, state, 0, 0, 0) for p, state in self.starts()], [0, 0, 0]
        for p, state, time, reward, cost in runs:
            for q, after, gain, ends, facts in self.table[state, policy(time, state)]:
                run = (p * q, after, time + 1, reward + gain, cost + facts["bad"])
                if ends or time + 1 == HORIZON:
                    totals = [
                        t + run[0] * x for t, x in zip(totals, (*run[3:], run[4] > 0), strict=True)
                    ]
                else:
                    runs.append(run)
        return totals


@pytest.mark.parametrize("seed", range(25))
def test_against_every_policy(seed):
    tangle = Tangle(seed)
    judge = Judge.from_text("input bad\nnorm n: forbid bad")
    env = NormWrapper(gym.wrappers.TimeLimit(tangle, HORIZON), judge)
    figures = [
        tangle.figures(lambda time, state, table=table: table[time * STATES + state])
        for table in product(range(ACTIONS), repeat=STATES * HORIZON)
    ]
    found = plan(env)
    assert (-found.cost, found.return_) == max((-cost, gain) for gain, cost, _ in figures)
    assert plan(env, norm_blind=True).return_ == max(figures)[0]

    for table in product(range(ACTIONS), repeat=STATES):
        found = certify(table.__getitem__, env)
        expected = tangle.figures(lambda _, state, table=table: table[state])
        assert [found.return_, found.cost, found.violation_probability] == expected
        assert found.safe == (expected[2] == 0)
        if found.run:
            assert [bool(move.verdict.violations) for move in found.run][::-1] == [True] + [
                False
            ] * (len(found.run) - 1)
