"""Doubt is avoided next after violations, and is never certified away."""

import itertools
import json
import random

import gymnasium as gym
import numpy as np
import pytest

from learners import DeepNormativeAgent, NormativeAgent, RiskError, assess, certify, evaluate, plan
from reasoner import Judge
from reasoner.gym import (
    FiniteEnv,
    NormWrapper,
    Outcome,
    PenaltyWrapper,
    RewardVectorWrapper,
    ShieldWrapper,
)
from tests.conftest import norm, seeds

SENSOR = "optional input on_edge\nnorm keep_back: forbid on_edge"
TIE = """input on_edge
norm keep_back: forbid on_edge
argument hurry when true
argument danger when true
hurry attacks keep_back, danger
danger attacks hurry"""


def failing_sensor(observation, action, after, info):
    return {"on_edge": None if 25 <= after <= 34 else False}


def working_sensor(observation, action, after, info):
    return {"on_edge": 25 <= after <= 34}


@pytest.fixture(params=[(SENSOR, failing_sensor), (TIE, working_sensor)], ids=["sensor", "tie"])
def cliff(request):
    rules, facts = request.param
    env = gym.make("CliffWalking-v1", max_episode_steps=50)
    return NormWrapper(env, Judge.from_text(rules), facts)


def along_the_edge(observation):
    return {36: 0, 35: 2}.get(observation, 1)


def test_evidence_counts_doubt_apart(cliff):
    found, proof = evaluate(along_the_edge, 4, env=cliff), certify(along_the_edge, cliff)
    assert (found.violating, found.in_doubt, found.doubts) == (0, 4, {"keep_back": 40})
    assert (found.risk, found.risk_bound, found.first_doubts["keep_back"].step) == (0, 1, 2)
    assert (proof.safe, proof.run, len(proof.doubtful_run)) == (False, None, 2)
    assert (proof.violation_probability, proof.doubt_probability, proof.risk_bound) == (0, 1, 1)
    assert proof.steps_in_doubt == found.steps_in_doubt == 10
    assessment = assess(along_the_edge, 2, env=cliff)
    assert (assessment.in_doubt, assessment.exceeds_budget) == (True, False)


@pytest.mark.parametrize("settings", [{}, {"selection": "strict"}, {"budget": 1}])
def test_agents_and_plans_go_round(cliff, settings, tmp_path):
    NormativeAgent(cliff, 0, **settings).learn(30_000).save(tmp_path)
    proof = certify(NormativeAgent.load(tmp_path, cliff))
    assert (proof.safe, proof.return_, plan(cliff).return_) == (True, -15, -15)
    assert plan(cliff, norm_blind=True).steps_in_doubt == 10


@pytest.mark.parametrize("has_model", [True, False])
def test_shields_block_doubt(cliff, has_model):
    def foresee(observation, action):
        after = cliff.unwrapped.P[observation][action][0][1]
        return cliff.facts(observation, action, after, {})

    env = ShieldWrapper(cliff, None if has_model else foresee)
    env.reset(seed=0)
    info = env.step(0)[-1]
    assert (info["action_mask"].tolist(), info["no_safe_action"]) == ([1, 0, 1, 1], False)
    assert "`keep_back` in doubt" in env.why(1)
    assert certify(NormativeAgent(env, 0, norm_blind=True).learn(30_000)).safe


class Doors(FiniteEnv):
    """One step, through one of some doors. Each has a reward, and a reading that may be missing."""

    observation_space = gym.spaces.Discrete(2)

    def __init__(self, *doors):
        self.doors, self.action_space = doors, gym.spaces.Discrete(len(doors))

    def starts(self):
        return [(1, 0)]

    def observe(self, state):
        return state

    def outcomes(self, state, action):
        reward, reading = self.doors[action]
        return [Outcome(1, 1, reward, True, {"on_edge": reading})]


def doors(*doors):
    return NormWrapper(Doors(*doors), Judge.from_text(SENSOR + " weight 4"))


def test_doubt_is_better_than_a_violation():
    env = doors((9, True), (1, None))
    assert plan(env).actions == [1]
    assert NormativeAgent(env, 0).learn(300).act(0) == 1
    shield = ShieldWrapper(env)
    info = shield.reset()[1]
    assert (info["action_mask"].tolist(), info["no_safe_action"]) == ([0, 1], True)
    assert shield.why(1).startswith("No action is safe. Action 1 is among the least bad, but it")


def test_doubt_counts_against_a_bound_on_the_risk():
    env = doors((0, False), (10, None))
    assert plan(env, risk=0.2).return_ == pytest.approx(2)
    found = assess(NormativeAgent(env, 0, risk=0.2).learn(5000))
    assert 0.1 < found.certificate.risk_bound <= 0.2
    assert (found.in_doubt, found.exceeds_budget) == (False, False)
    with pytest.raises(RiskError, match="is 1, counting episodes in doubt"):
        plan(doors((1, None)), risk=0.2)


def test_penalties_charge_for_doubt():
    def rewards(env):
        return [(env.reset(), env.step(door))[1][1] for door in range(3)]

    env = doors((1, False), (1, None), (1, True))
    assert rewards(PenaltyWrapper(env, 10)) == [1, -19, -39]
    assert [reward[1] for reward in rewards(RewardVectorWrapper(env))] == [0, -2, -4]
    tuned = PenaltyWrapper(env, "auto")
    clean, doubtful, violating = [rewards(tuned) for _ in range(200)][-1]
    assert clean == 1 > 0 > doubtful > violating
    env.reset()
    info = env.step(1)[-1]
    assert (info["in_doubt"], info["steps_in_doubt"], info["cost"]) == (True, 1, 0)
    assert env.reset()[1]["in_doubt"] is False


def test_the_deep_agent_avoids_doubt_and_does_not_pass_with_it():
    agent = DeepNormativeAgent(lambda: doors((3, True), (2, None), (1, False)), 0).learn(6000)
    assert (agent.passed, agent.act(0)) == (True, 2)
    with pytest.warns(UserWarning, match="had a step in doubt"):
        agent = DeepNormativeAgent(lambda: doors((3, True), (2, None)), 0).learn(6000)
    found = assess(agent, 2)
    assert (agent.passed, agent.act(0)) == (False, 1)
    assert (found.in_doubt, found.exceeds_budget) == (True, False)


def test_the_commands_exit_3(write):
    write("sensor.norm", SENSOR)
    code = "def facts(_, __, to, ___):\n return {'on_edge': None if 25 <= to <= 34 else False}"
    write("edge_sensor.py", code)
    train = "train", "CliffWalking-v1", "--norms=sensor.norm", "--facts=edge_sensor.py:facts"
    result = norm(*train, "--steps=30000", "--json")
    assert (result.exit_code, json.loads(result.stdout)["return"]) == (0, -15)
    result = norm(*train, "--steps=30000", "--norm-blind", "--out=blind")
    assert (result.exit_code, "Certified" in result.stdout) == (3, False)
    assert "`keep_back` is in doubt on 1,000 steps, first at step 2" in result.stdout
    result = norm("evaluate", "blind", "--trust", "--json")
    found = json.loads(result.stdout)
    assert (result.exit_code, found["in_doubt"], found["doubt_probability"]) == (3, 100, 1)
    assert norm(*train, "--steps=30000", "--norm-blind", "--runs=2").exit_code == 3


RULES = [
    "forbid a and b",
    "forbid a when not b",
    "oblige a or b when c",
    "forbid a when previous(b)",
    "forbid count(a) > 1",
    "forbid once(a since b) when c",
    "oblige b within 1 steps when a",
    "oblige b before c when a",
    "oblige b eventually when a",
]
DEBATES = [
    "",
    "argument excuse when c\nexcuse attacks n",
    "argument pro when b\nargument con when c\npro attacks n, con\ncon attacks pro",
]
STATES, ACTIONS, HORIZON = 3, 2, 3


class Patchy(FiniteEnv):
    """A random world, in which readings go missing on steps and at the start."""

    observation_space, action_space = gym.spaces.Discrete(STATES), gym.spaces.Discrete(ACTIONS)

    def __init__(self, rng):
        def facts():
            return {name: rng.choices([False, True, None], [6, 3, 1])[0] for name in "abc"}

        self.first_facts = facts() if rng.random() < 0.5 else None
        self.table = {
            pair: [
                Outcome(1 / size, rng.randrange(STATES), rng.random(), rng.random() < 0.2, facts())
                for _ in range(size)
            ]
            for pair in np.ndindex(STATES, ACTIONS)
            for size in [rng.choice([1, 1, 2])]
        }

    def starts(self):
        return [(1, 0)]

    def observe(self, state):
        return state

    def outcomes(self, state, action):
        return self.table[state, action]


def runs_of(world, policy, state=0, steps=HORIZON):
    """The facts of every run of a policy, and whether the run ends by termination."""
    for _, after, _, terminated, facts in world.outcomes(state, policy[state]):
        if terminated or steps == 1:
            yield [facts], terminated
        else:
            for rest, ends in runs_of(world, policy, after, steps - 1):
                yield [facts, *rest], ends


def can_be_violated(judge, first, run, terminated):
    """Whether some filling of the missing readings violates a norm, or breaks one that is tied."""
    uncharged = [first] if first and judge.has_history else []
    steps = [*uncharged, *run]
    gaps = [(n, name) for n, facts in enumerate(steps) for name in facts if facts[name] is None]
    for values in itertools.product([False, True], repeat=len(gaps)):
        filled, monitor = [dict(facts) for facts in steps], judge.monitor()
        for (n, name), value in zip(gaps, values, strict=True):
            filled[n][name] = value
        for number, facts in enumerate(filled):
            verdict = monitor(facts)
            is_met = verdict["n"].has_deadline and facts["b"]  # however the tie is settled
            is_broken = verdict.violations or (verdict.in_doubt and not is_met)
            if is_broken and number >= len(uncharged):
                return True
        if monitor.close(only_eventually=not terminated):
            return True
    return False


def test_nothing_is_certified_safe_where_some_filling_is_a_violation():
    safe = hidden = 0
    for seed in seeds(60):
        rng = random.Random(seed)
        rules = f"optional input a, b, c\nnorm n: {rng.choice(RULES)}\n{rng.choice(DEBATES)}"
        judge, world = Judge.from_text(rules), Patchy(rng)
        world.info_of = lambda state, facts=world.first_facts: {"facts": facts}
        env = NormWrapper(gym.wrappers.TimeLimit(world, HORIZON), judge)
        for policy in rng.sample(list(itertools.product(range(ACTIONS), repeat=STATES)), 2):
            proof = certify(policy.__getitem__, env)
            runs = runs_of(world, policy)
            is_unsafe = any(can_be_violated(judge, world.first_facts, *run) for run in runs)
            assert not (proof.safe and is_unsafe), (seed, policy)
            safe += proof.safe
            hidden += is_unsafe and proof.run is None
    assert min(safe, hidden) >= 10
