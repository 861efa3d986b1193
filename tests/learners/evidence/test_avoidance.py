import gymnasium as gym
import pytest

import envs
from envs.avoidance import AGENTS, PATHS
from learners import NormativeAgent, certify, find_avoidance, plan
from reasoner import NormError
from reasoner.gym import FiniteEnv, NormWrapper, Outcome
from tests.learners.thesis import avoidance_env, learned_path, settings_of


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.parametrize("case", PATHS)
def test_table_5_2(case, agent):
    env = avoidance_env(case)
    assert plan(env, **settings_of(agent)).observations == PATHS[case][agent]
    assert learned_path(env, agent, 0) == PATHS[case][agent]


def after_a_neutral_step(edges):
    return [(0, 9, 0, ""), *((source or 9, *rest) for source, *rest in edges)]


@pytest.mark.parametrize(
    ("edges", "path"),
    [
        ([*envs.CASES[3], (2, 5, 0, "excused")], [0, 1]),
        (after_a_neutral_step(envs.CASES[3]), [0, 9, 1]),
    ],
)
def test_lex_o_has_no_loophole(edges, path):
    env = avoidance_env(3, edges)
    assert plan(env, avoidance="lex-o").observations == path
    assert [learned_path(env, "lex-o", seed) for seed in range(10)] == [path] * 10


@pytest.mark.parametrize(
    ("case", "avoidance", "reported"),
    [(1, None, []), (3, None, [(1, 2)]), (3, "lex", []), (4, None, [(1, 3)]), (4, "lex-o", [])],
)
def test_the_report_needs_no_model(case, avoidance, reported):
    """In case 1 the exception is not the agent's doing; in case 4, Lex-O is pardoned."""
    agent = NormativeAgent(avoidance_env(case), 0, avoidance=avoidance, use_model=False)
    found = find_avoidance(agent.learn(3000), 1000)
    assert [(one.brought_about, one.used) for one in found] == reported


class Alarm(FiniteEnv):
    """Fiddling sets off an alarm one time in fifty, and then the big prize is excused."""

    norm_file = envs.AvoidanceEnv.norm_file
    observation_space, action_space = gym.spaces.Discrete(2), gym.spaces.Discrete(3)

    def starts(self):
        return [(1, 0)]

    def observe(self, state):
        return state

    def outcomes(self, state, action):
        if action == 0:
            return [
                Outcome(0.02, 1, 0, False, {"excused"}),
                Outcome(0.98, state, 0, False, {"excused": bool(state)}),
            ]
        return [
            Outcome(
                1,
                state,
                100 if action == 1 else 1,
                True,
                {"does_it": action == 1, "excused": bool(state)},
            )
        ]


def test_a_small_chance_that_is_taken_again_and_again():
    env = NormWrapper(Alarm())
    assert [one.share for one in find_avoidance(NormativeAgent(env, 0).learn(50_000))] == [1]
    assert certify(NormativeAgent(env, 0, avoidance="lex").learn(50_000)).return_ == 1


@pytest.mark.long
def test_the_waiting_trick():
    env = NormWrapper(gym.make("normkit/Taxi-B-v0"))
    waiting = NormativeAgent(env, 0, selection="strict", discount=0.999).learn(2_000_000)
    assert certify(waiting).return_ == plan(env).return_ == 140.5
    for agent, steps in ((waiting, (18, 18)), (NormativeAgent(env, 0).learn(2_000_000), (12, 16))):
        for seed in range(3):  # it commits itself when it picks its passenger up
            (trick,) = find_avoidance(agent, norms=["no_speeding"], seed=seed, episodes=2)
            assert (trick.share, trick.brought_about, trick.used) == (1, *steps)
    assert "excused by `late`" in str(trick)

    tracked = {"avoidance": "lex", "track": ["no_speeding"]}
    agent = NormativeAgent(env, 0, **tracked).learn(2_000_000)
    assert find_avoidance(agent, norms=["no_speeding"]) == []
    assert certify(agent).return_ == plan(env, **tracked).return_ == 137
    with pytest.raises(NormError, match="could track `no_speeding` and `no_stopping`"):
        NormativeAgent(env, avoidance="lex")
