import random

import pytest

from learners import evaluate
from norms_dsl import NormError
from reasoner.gym import NormWrapper
from tests.parallel_envs import Rounds, judge_of, junction, temptation


def test_each_agent_has_its_own_figures_and_its_first_violation_explained():
    env = temptation(agents="abc", stays={"b": (3, 4), "c": (9, 9)})
    found = evaluate({"a": lambda _: 0, "b": lambda _: 1}, 3, env=env)
    assert list(found.by_agent) == ["a", "b"]
    honest, cheat = found.by_agent.values()
    assert (honest.return_, honest.cost, honest.clean, honest.path) == (4, 0, 3, [0] * 5)
    assert (cheat.return_, cheat.violations, cheat.risk) == (4, {"fair": 6}, 1)
    episode, step, explanation = cheat.first_violations["fair"]
    assert (episode, step, explanation.conduct) == (1, 3, "cheats is true")
    assert (found.return_, found.cost, found.violating, found.over_budget) == (8, 2, 3, 3)


def test_the_figures_are_those_of_a_plain_loop():
    def policy(seed):
        rng = random.Random(seed)
        return lambda _: int(rng.random() < 0.2)

    env, act, costs = junction(agents="abc"), policy(0), []
    for _ in range(50):
        env.reset()
        while env.agents:
            infos = env.step({agent: act(None) for agent in env.agents})[-1]
        costs.append({agent: info["episode_cost"] for agent, info in infos.items()})
    found = evaluate(policy(0), 50, env=env)
    assert found.violating == sum(any(episode.values()) for episode in costs) > 0
    for agent, own in found.by_agent.items():
        assert own.violations["care"] == sum(episode[agent] for episode in costs)
        assert own.violating == sum(episode[agent] > 0 for episode in costs)


def test_doubt_and_cut_episodes_are_not_clean():
    world = Rounds(lambda _: {"a": (0, {"x": None}), "b": (0, {"x": False})})
    rules = "optional input x\nnorm n: forbid x\nnorm idle: forbid x when false"
    found = evaluate(lambda _: 0, 2, env=NormWrapper(world, judge_of(rules)))
    assert [own.in_doubt for own in found.by_agent.values()] == [2, 0]
    assert (found.risk, found.risk_bound, found.never_active) == (0, 1, ["idle"])
    found = evaluate(lambda _: 0, 2, env=temptation(stays={"a": (1, 1)}), max_steps=2)
    assert (found.cut, found.clean, found.by_agent["a"].clean) == (2, 0, 2)


def test_what_is_missing_is_named():
    with pytest.raises(NormError, match="no policy for the agent `b`"):
        evaluate({"a": lambda _: 0}, env=temptation())
    with pytest.raises(NormError, match="pass `env=`"):
        evaluate({"a": lambda _: 0})
