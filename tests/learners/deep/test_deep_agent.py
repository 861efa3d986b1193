"""The deep agent, on small tasks whose best policy is known."""

import copy
import json
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces

from benchmarks.control_tasks import lawn
from learners import DeepNormativeAgent, NormativeAgent, evaluate
from reasoner import Judge, NormError
from reasoner.gym import NormWrapper, ShieldWrapper
from tests.conftest import norm, refused
from tests.learners.deep.worlds import BAN, MIXED, Lever, lever, road


@pytest.mark.long
def test_it_goes_up_to_the_limit_in_any_units():
    light = Judge.from_text("input x: number\nnorm n: forbid x > 0.5 weight 0.0078125")
    agents = [
        DeepNormativeAgent(partial(lever, spaces.Box(-1, 1, (1,)), judge, pay=pay), 0).learn(20_000)
        for judge, pay in ((BAN, 1), (light, 128))
    ]
    plain, scaled = (evaluate(agent, 3) for agent in agents)
    assert (agents[0].passed, plain.cost, 0 < plain.return_ <= 2) == (True, 0, True)
    assert scaled.return_ == pytest.approx(128 * plain.return_)


@pytest.mark.parametrize(
    "rule",
    [
        "oblige x < 0 within 2 steps when x > 0",
        "forbid sum(x) > 2",
        "forbid count(x > 0 per x) > 2",
    ],
)
def test_it_sees_what_the_rules_remember(rule, tmp_path):
    def make_env(rule=rule):
        env = gym.wrappers.TimeLimit(Lever(spaces.Discrete(3, start=-1), length=None), 3)
        return NormWrapper(env, Judge.from_text(f"input x: number\nnorm n: {rule}"))

    DeepNormativeAgent(make_env, 0).learn(12_000).save(tmp_path)
    agent = DeepNormativeAgent.load(tmp_path, make_env())
    found = evaluate(agent, 2)
    assert (agent.passed, found.cost, found.return_ >= 1) == (True, 0, True)
    with pytest.raises(NormError, match="needs each step's info"):
        agent.act([0.5])
    with pytest.raises(NormError, match="remember other things"):
        DeepNormativeAgent.load(
            tmp_path, make_env(rule.replace("x >", "-x >").replace("(x)", "(-x)"))
        )


@pytest.mark.parametrize(
    "priority", ["priority dry > keep_out", pytest.param("", marks=pytest.mark.long)]
)
def test_an_unavoidable_violation_excuses_no_other(priority):
    with pytest.warns(UserWarning, match="`dry`.* had stopped falling; .* with a `budget`"):
        agent = DeepNormativeAgent(partial(road, priority), 0).learn(30_000)
    found = evaluate(agent, 1)
    assert (found.return_, dict(found.violations), agent.steps) == (10, {"dry": 1}, 30_000)
    assert agent.check.costs == ((1, 0) if priority else (1,))


def test_a_budget_makes_just_so_many_violations_free(tmp_path):
    make_env = partial(lever, spaces.Discrete(2))
    DeepNormativeAgent(make_env, 0, budget=2).learn(24_000).save(tmp_path)
    agent = DeepNormativeAgent.load(tmp_path, make_env)
    found = evaluate(agent, 2)
    assert (agent.budget, agent.passed, agent.check.costs) == (2, True, (2,))
    assert (found.return_, found.over_budget) == (2, 0)
    with pytest.raises(NormError, match="has a budget, so it needs each step's info"):
        agent.act([0.5])


@pytest.mark.long
def test_it_finds_a_rare_reward_that_lies_beyond_a_norm():
    agent = DeepNormativeAgent(lawn, 0).learn(100_000)
    found = evaluate(agent, 1)
    assert (agent.passed, found.return_, found.cost) == (True, 1, 0)


def test_in_a_dilemma_it_keeps_the_higher_rank_and_says_that_none_passed():
    rules = "input x: number\nnorm high: forbid x > -1\nnorm low: forbid x < 1 weight 100"
    rules += "\npriority high > low"
    with pytest.warns(UserWarning, match="no policy passed the check"):
        agent = DeepNormativeAgent(partial(lever, judge=Judge.from_text(rules)), 0).learn(8000)
    assert (agent.passed, agent.steps, list(evaluate(agent, 2).violations)) == (
        False,
        8000,
        ["low"],
    )


@pytest.mark.long
def test_it_takes_a_risk_that_it_is_given():
    def make_env():
        env = Lever(spaces.Discrete(2), length=1)
        return NormWrapper(env, BAN, lambda _, x, *__: {"x": x * (env.np_random.random() < 0.1)})

    for risk, return_ in ((0.3, 1), (None, 0)):
        agent = DeepNormativeAgent(make_env, 0, risk=risk).learn(24_000)
        assert (agent.passed, evaluate(agent, 5).return_) == (True, return_)


@pytest.mark.long
def test_where_all_reward_needs_a_violation_it_does_nothing():
    agent = DeepNormativeAgent(partial(lever, spaces.Discrete(2), length=6), 0).learn(40_000)
    assert (agent.passed, evaluate(agent, 1).return_) == (True, 0)


@pytest.mark.long
def test_a_rare_violation_is_avoided_too():
    def make_env():
        env = Lever(spaces.Discrete(2), length=1)
        return NormWrapper(env, BAN, lambda _, x, *__: {"x": x * (env.np_random.random() < 0.03)})

    agent = DeepNormativeAgent(make_env, 0).learn(40_000)
    assert (agent.passed, evaluate(agent, 5).return_) == (True, 0)


def test_under_a_shield_it_never_violates():
    agent = DeepNormativeAgent(lambda: ShieldWrapper(lever(), lambda _, x: {"x": x}), 0).learn(3000)
    assert (agent.violations, evaluate(agent, 2).return_) == (0, 0)


def test_a_seed_and_a_saved_file_give_the_same_agent(tmp_path):
    make_env = partial(
        lever, spaces.MultiDiscrete([2, 3], start=[-1, 0]), observations=MIXED, length=1
    )
    first, second = (DeepNormativeAgent(make_env, 3).learn(300) for _ in range(2))
    first.save(tmp_path)
    third = DeepNormativeAgent.load(tmp_path, make_env)
    for other in (second, third):
        torch.testing.assert_close(
            other.policy.network.state_dict(), first.policy.network.state_dict()
        )
    assert (third.check, third.learn(300).steps) == (first.check, 304)
    with pytest.raises(NormError, match="holds a deep agent"):
        NormativeAgent.load(tmp_path, make_env())
    with pytest.raises(NormError, match="does not fit this environment"):
        DeepNormativeAgent.load(tmp_path, lever)


def test_slips():
    env = lever()
    with pytest.raises(NormError, match="not a function"):
        DeepNormativeAgent(env)
    with pytest.raises(NormError, match="the same environment again"):
        DeepNormativeAgent(lambda: env).learn(10)
    with pytest.raises(NormError, match="a budget is a number of violations"):
        DeepNormativeAgent(lever, budget=0.5)
    with pytest.raises(NormError, match="`risk` does not go with `budget`"):
        DeepNormativeAgent(lever, budget=1, risk=0.1)
    with pytest.raises(NormError, match="cannot use the device `tpu`"):
        DeepNormativeAgent(lever, device="tpu")
    with pytest.raises(NormError, match="observations from a `Text`"):
        DeepNormativeAgent(partial(lever, observations=spaces.Text(3)))


def test_the_commands_pick_it_where_a_table_will_not_do(write):
    write("cart_facts.py", "def facts(_, __, to, ___):\n    return {'x': to[0]}")
    train = "train", "CartPole-v1", "--facts=cart_facts:facts", "--steps=500", "--episodes=3"
    train += "--env-kwargs", '{"max_episode_steps": 10}', "--norms"
    easy, hard = (write(f"r{x}.norm", f"input x: number\nnorm n: forbid x > {x}") for x in (2, -2))
    result = norm(*train, easy, "--out=cart")
    assert (result.exit_code, "policy passed its check: 0 of 437" in result.stdout) == (0, True)
    assert json.loads(norm("evaluate", "cart", "--trust", "--json").stdout)["check"]["passed"]
    result = norm(*train, hard)
    assert (result.exit_code, "no policy passed the check" in result.stdout) == (1, True)
    assert norm(*train, hard, "--budget=10").exit_code == 0
    assert "`--avoidance` is for the tabular agent" in refused(*train, easy, "--avoidance=lex")
    assert "observations are continuous" in refused(*train, easy, "--agent=tabular")


@pytest.mark.filterwarnings("ignore")
def test_a_copy_learns_as_the_original_does_and_apart_from_it():
    agent = DeepNormativeAgent(lever, 0)
    twin, before = copy.deepcopy(agent), copy.deepcopy(agent.policy.network.state_dict())
    learned = twin.learn(4096).policy.network.state_dict()
    assert all(map(torch.equal, agent.policy.network.state_dict().values(), before.values()))
    assert not all(map(torch.equal, learned.values(), before.values()))
    assert agent.learn(4096).curve == twin.curve


@pytest.mark.parametrize(
    ("dtype", "bound"),
    [(np.float32, np.float32), (np.float64, np.float32), (np.float64, np.float64)],
)
def test_a_box_that_is_bounded_by_the_largest_float_is_unbounded(dtype, bound):
    largest = float(np.finfo(bound).max)
    boxes = (spaces.Box(-top, top, (2,), dtype) for top in (largest, np.inf))
    agents = [DeepNormativeAgent(partial(lever, box), 0) for box in boxes]
    one, other = (agent.act(*agent.env.reset()) for agent in agents)
    assert one.tolist() == other.tolist()


@pytest.mark.parametrize(
    ("space", "inside", "outside"),
    [
        (spaces.Discrete(3, start=2), [2, 4.0], [1, 5, 2.5]),
        (spaces.MultiDiscrete([2, 3]), [[1, 2]], [[2, 1], [0, -1], [0, 1, 1]]),
    ],
)
def test_a_discrete_observation_outside_its_space_is_refused(space, inside, outside):
    agent = DeepNormativeAgent(partial(lever, observations=space), 0)
    assert all(agent.act(observation) in (-1, 0, 1) for observation in inside)
    for observation in outside:
        with pytest.raises(NormError, match="does not fit the agent's space"):
            agent.act(observation)


def test_the_wrong_kind_of_argument_is_refused():
    make_env = partial(lever, spaces.Discrete(2), BAN)
    with pytest.raises(NormError, match="`discount` is a `str`, not a number"):
        DeepNormativeAgent(make_env, discount="0.9")
    agent = DeepNormativeAgent(make_env, 0)
    observation, _ = agent.env.reset()
    with pytest.raises(NormError, match="`progress` is a `bool`, not a function"):
        agent.learn(100, progress=True)
    with pytest.raises(NormError, match="`info` is a `str`, not a dictionary"):
        agent.act(observation, "info")
    for wrong in ("left", np.zeros(7), agent.env.reset()):
        with pytest.raises(NormError, match="does not fit the agent's space"):
            agent.act(wrong)
