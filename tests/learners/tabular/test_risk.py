"""A bound on the risk: the planner against the whole linear program, and the learner."""

from collections import defaultdict

import gymnasium as gym
import numpy as np
import pytest
from scipy.optimize import linprog

from learners import NormativeAgent, RiskError, assess, certify, evaluate, plan
from reasoner import Judge, NormError
from reasoner.gym import FiniteEnv, NormWrapper, Outcome
from tests.conftest import norm, refused, seeds
from tests.lakes import CAREFUL, lake
from tests.learners.random_mdps import RandomMdp

RULES = "input a, b\nnorm x: forbid a\nnorm y: forbid b"


@pytest.mark.parametrize(("risk", "best"), [(0, 0), (0.05, 0.233), (0.1, 0.467), (1, 0.74419)])
def test_the_best_returns_on_the_lake(risk, best):
    found = plan(lake(), risk=risk)
    assert (round(found.return_, 5 if risk == 1 else 3), found.risk <= risk) == (best, True)


def by_occupancies(mdp, horizon, bound):
    """The best return, or None. There is a variable for each time, state, flag and action."""
    nodes = [(t, s, f) for t in range(horizon) for s in range(32) for f in (False, True)]
    rows, flows = {node: n for n, node in enumerate(nodes)}, np.zeros((len(nodes), 3 * len(nodes)))
    rewards, risks = np.zeros((2, 3 * len(nodes)))
    for (time, state, flag), row in rows.items():
        for action, column in enumerate(range(3 * row, 3 * row + 3)):
            flows[row, column] += 1
            for p, to, reward, ends, facts in mdp.outcomes(state, action):
                rewards[column] += p * reward
                risks[column] += p * (bool(facts) and not flag)
                if not ends and time + 1 < horizon:
                    flows[rows[time + 1, to, flag or bool(facts)], column] -= p
    starts = defaultdict(float, {(0, state, False): p for p, state in mdp.starts()})
    found = linprog(-rewards, [risks], [bound], flows, [starts[node] for node in nodes])
    return -found.fun if found.success else None


@pytest.mark.parametrize("seed", seeds(12))
def test_the_plan_equals_the_linear_program_over_occupancies(seed):
    mdp = RandomMdp(seed)
    env = NormWrapper(gym.wrappers.TimeLimit(mdp, 4), Judge.from_text(RULES))
    for bound in (0.1, 0.3, 0.5, 0.7):
        if (best := by_occupancies(mdp, 4, bound)) is not None:
            assert plan(env, risk=bound).return_ == pytest.approx(best)
            continue
        with pytest.raises(RiskError, match="the least risk is") as raised:
            plan(env, risk=bound)
        assert by_occupancies(mdp, 4, raised.value.least + 1e-6) is not None
        assert by_occupancies(mdp, 4, raised.value.least - 1e-4) is None


@pytest.mark.parametrize("seed", seeds(3))
def test_the_learner_keeps_the_bound_and_earns_most_of_the_best(seed):
    agent = NormativeAgent(lake(), seed, risk=0.05, use_model=True).learn(500_000)
    proof = certify(agent)
    assert proof.violation_probability <= agent.risk_limit <= 0.05 + 1e-9
    assert proof.return_ >= 0.75 * 0.2333


def test_the_certificate_is_that_of_the_lots_it_draws_and_survives_saving(tmp_path):
    agent = NormativeAgent(lake(), 0, risk=0.1).learn(60_000)
    proof, found = certify(agent), evaluate(agent, 600)
    assert 0 < proof.violation_probability <= 0.1
    assert found.return_ == pytest.approx(proof.return_, abs=0.07)
    agent.save(tmp_path)
    loaded = NormativeAgent.load(tmp_path, lake())
    assert (loaded.risk, loaded.risk_limit, certify(loaded)) == (0.1, agent.risk_limit, proof)
    assert evaluate(loaded, 30).return_ == evaluate(agent, 30).return_
    assert not assess(loaded, 30).exceeds_budget
    with pytest.raises(NormError, match="needs each step's info"):
        loaded.act(0)


def test_a_bound_that_no_policy_keeps():
    env = lake(desc=["SH", "HG"])
    with pytest.raises(RiskError, match="least risk is 1"):
        plan(env, risk=0.5)
    with pytest.raises(RiskError, match="least risk that it found is about 1"):
        NormativeAgent(env, 0, risk=0.5, use_model=True).learn(5000)
    assert certify(NormativeAgent(lake(), 0, risk=0, use_model=True).learn(50_000)).safe
    for settings in ({"risk": 5}, {"risk": 0.1, "budget": 1}, {"risk": 0.1, "selection": "strict"}):
        with pytest.raises(NormError, match="risk"):
            NormativeAgent(env, **settings)


def test_the_command(write):
    write("lake_facts.py", "def facts(_, __, to, ___):\n    return {'fell': to in (5, 7, 11, 12)}")
    train = (
        "train",
        "FrozenLake-v1",
        "--norms",
        write("r.norm", CAREFUL),
        "--facts=lake_facts:facts",
    )
    train += "--use-model", "--episodes=5"
    assert "gives up 0.74419 of a possible return of 0.74419" in norm(*train).stdout
    result = norm(*train, "--risk=0.1")
    assert (result.exit_code, "The risk is within the bound of 0.1." in result.stdout) == (0, True)
    assert "0<=x<=1" in refused(*train, "--risk=5")


class Table(FiniteEnv):
    """`table[state][action]` lists its outcomes."""

    def __init__(self, *table):
        self.table, self.action_space = table, gym.spaces.Discrete(len(table[0]))
        self.observation_space = gym.spaces.Discrete(len(table))

    def starts(self):
        return [(1.0, 0)]

    def observe(self, state):
        return state

    def outcomes(self, state, action):
        return [Outcome(*one) for one in self.table[state][action]]

    def judged(self, steps=8):
        return NormWrapper(gym.wrappers.TimeLimit(self, steps), Judge.from_text(RULES))


def bet(pay, risk=0):
    return [(1 - risk, 0, pay, True, set()), (risk, 0, pay, True, {"a"})]


def test_a_rare_hazard_beside_a_safe_action_is_no_reason_to_give_up():
    agent = NormativeAgent(Table([bet(1), bet(10, 0.001)]).judged(), 0, risk=0.0001).learn(10_000)
    assert certify(agent).violation_probability <= 0.0001


@pytest.mark.parametrize("risk", [None, 0.2])
def test_rewards_beyond_the_time_limit_do_not_tempt_it(risk):
    loop = [(1.0, 1, 1, False, set())]
    env = Table([bet(10, 0.1 if risk else 0), loop], [loop, loop]).judged(steps=3)
    assert certify(NormativeAgent(env, 0, risk=risk).learn(20_000)).return_ == pytest.approx(10)


def test_a_few_more_steps_do_not_undo_long_trials():
    agent = NormativeAgent(Table([bet(0), bet(10, 1)]).judged(), 0, risk=0.3).learn(50_000)
    assert certify(agent.learn(10)).return_ > 2.9
