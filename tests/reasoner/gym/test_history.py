"""Episodes as cases: the wrapper, the memory, and exact figures against brute force."""

import random
from copy import copy

import gymnasium as gym
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers import TimeLimit

from learners import NormativeAgent, assess, certify, evaluate, plan
from reasoner import Judge, NormError
from reasoner.gym import FiniteEnv, MemoryWrapper, NormWrapper, OperatorWrapper, Outcome
from tests.conftest import EXAMPLES, seeds

INPUTS = "input at_mine, at_depot\ninput place: number\n"
RULES = [
    "norm n: oblige at_depot within 3 steps when at_mine and not previous(at_mine)",
    "norm n: oblige at_depot eventually when at_mine",
    "norm n: forbid count(at_mine) > 2",
    "norm n: forbid at_mine and once(at_mine within 2 to 3 steps)",
    "norm n: forbid count(at_mine within 4 steps since at_depot) > 1",
    "norm n: oblige once(at_depot) before count(at_mine) == 2",
    "norm m: oblige at_depot within 2 steps when at_mine\n"
    "norm n: oblige at_depot within 2 steps when violated(m)",
    "norm n: forbid place == previous(place)",
    "norm n: forbid count(true per place) > 2",
    "clock place * 0 seconds\nnorm n: oblige at_depot within 1 second when at_mine",
]


class Mine(FiniteEnv):
    """A depot at 0 and a mine at 2, which pays. The actions are left, stay, right and quit."""

    observation_space, action_space = gym.spaces.Discrete(3), gym.spaces.Discrete(4)

    def __init__(self, slip=0.0):
        self.slip = slip

    def starts(self):
        return [(1.0, 1)]

    def outcomes(self, state, action):
        moves = [(1 - self.slip, min(2, max(0, state + [-1, 0, 1, 0][action]))), (self.slip, state)]
        return [
            Outcome(
                p,
                to,
                float(to == 2),
                action == 3,
                {"at_mine": to == 2, "at_depot": to == 0, "place": to},
            )
            for p, to in moves
            if p
        ]

    def observe(self, state):
        return state


def mine(rules, horizon=8, slip=0.0):
    return NormWrapper(TimeLimit(Mine(slip), horizon), Judge.from_text(INPUTS + rules))


def by_brute_force(env, horizon, choices):
    """The least cost and then the most return, over whole histories."""

    def best(state, monitor, left):
        values = []
        for action in choices(state):
            cost = return_ = 0
            for p, to, reward, ends, facts in env.unwrapped.outcomes(state, action):
                own = (after := copy(monitor))(facts).cost
                if ends or left == 1:
                    later = sum(duty.cost for duty in after.close(only_eventually=not ends)), 0
                else:
                    later = best(to, after, left - 1)
                cost, return_ = cost + p * (own + later[0]), return_ + p * (reward + later[1])
            values.append((cost, return_))
        return min(values, key=lambda value: (round(value[0], 9), -value[1]))

    return best(1, env.judge.monitor(), horizon)


@pytest.mark.parametrize("rules", RULES)
def test_plans_and_certificates_are_exact(rules):
    for horizon, slip in ((6, 0), (4, 0.25)):
        found = plan(env := mine(rules, horizon, slip))
        assert (found.cost, found.return_) == pytest.approx(
            by_brute_force(env, horizon, lambda _: range(4))
        )
    for seed in seeds(2):
        actions = random.Random(seed).choices(range(4), [1, 1, 3, 0.5], k=3)
        proof = certify(actions.__getitem__, env := mine(rules, 6, 0.25))
        expected = by_brute_force(env, 6, lambda state, actions=actions: [actions[state]])
        assert (proof.cost, proof.return_) == pytest.approx(expected)
        assert proof.safe == (expected[0] == 0)


@pytest.mark.parametrize("use_model", [True, False])
@pytest.mark.parametrize("rules", RULES[:7])
def test_the_agent_keeps_them_with_no_more_code(rules, use_model, tmp_path):
    NormativeAgent(env := mine(rules), seed=0, use_model=use_model).learn(8000).save(tmp_path)
    found = assess(NormativeAgent.load(tmp_path, env), episodes=3)
    assert found.certificate.safe
    assert found.evaluation.cost == 0
    assert found.evaluation.return_ >= max(1, found.best.return_ - 1)


def test_no_episode_escapes_a_duty_by_ending():
    env = mine(f"{RULES[0]}\nnorm ever: oblige at_depot eventually when at_mine weight 5", 2)
    for last, cost in ((3, 6), (1, 5)):
        env.reset()
        assert (env.step(2)[-1]["cost"], env.step(last)[-1]["cost"]) == (0, cost)
    assert "not done when the case ended" in str(env.explain("ever"))
    assert evaluate(lambda place: 2, 1, env=env).first_violations["ever"].step == 2

    unlimited = NormWrapper(Mine(), Judge.from_text(INPUTS + RULES[1]))
    with pytest.raises(NormError, match=r"(?s)go on for ever.*TimeLimit"):
        certify(lambda place: 2, unlimited)
    assert certify(lambda place: 2, TimeLimit(unlimited, 5)).cost == 1


def test_the_memory_is_as_small_as_the_rules_allow():
    sizes = [
        MemoryWrapper(mine(rules)).observation_space["memory"].nvec.tolist() for rules in RULES[:3]
    ]
    assert sizes == [[2, 2, 2, 2], [2, 9], [4]]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("rules", RULES[:7])
def test_the_memory_wrapper_shows_the_whole_memory(rules):
    check_env(
        env := MemoryWrapper(OperatorWrapper(mine(rules), {"n": {"off": 0.1}})),
        skip_render_check=True,
    )
    shown, rng = {}, random.Random(0)
    for _ in range(150):
        env.reset()
        for _ in range(8):
            observation, *_, info = env.step(rng.randrange(3))
            assert observation in env.observation_space
            assert shown.setdefault(tuple(observation["memory"]), info["memory"]) == info["memory"]
    assert plan(env).return_ == pytest.approx(plan(env.env).return_)


@pytest.mark.parametrize("term", ["sum(place)", "count(at_mine) - count(at_depot)"])
def test_a_memory_that_is_not_finite_names_its_term(term):
    env = mine(f"norm n: forbid {term} > 3")
    assert evaluate(lambda place: 2, 1, env=env).cost > 0
    for use in (plan, NormativeAgent, MemoryWrapper):
        with pytest.raises(NormError, match=rf"not finite, because of `{term[:3]}"):
            use(env)


TRAINED = """
at_mine counts as digging
norm n: oblige at_depot within 3 steps when digging
argument excuse when place == 1 and previous(at_depot)
excuse attacks n
"""


@pytest.mark.parametrize(
    ("old", "new", "fits"),
    [
        ("when digging", "when digging weight 7", True),
        ("\nat_mine counts", "norm other: forbid at_mine and at_depot\nat_mine counts", True),
        ("3 steps", "2 steps", False),
        ("at_mine counts", "not at_mine counts", False),
        ("oblige at_depot", "oblige at_mine", False),
        ("place == 1", "place == 2", False),
        ("previous(at_depot)", "previous(at_mine)", False),
        ("excuse attacks", "excuse supports", False),
        (TRAINED, "norm n: forbid at_mine", False),
    ],
)
def test_an_agent_refuses_rules_whose_memory_means_something_else(old, new, fits, tmp_path):
    agent, other = NormativeAgent(mine(TRAINED), seed=0).learn(500), mine(TRAINED.replace(old, new))
    agent.save(tmp_path)
    for use in (
        lambda: evaluate(agent, 2, env=other).return_,
        lambda: certify(agent, env=other).return_,
        lambda: evaluate(NormativeAgent.load(tmp_path, other), 2).return_,
    ):
        if fits:
            assert use() == pytest.approx(evaluate(agent, 2).return_)
        else:
            with pytest.raises(NormError, match="these rules remember other things"):
                use()


def test_the_signature_of_a_memory_is_stable_since_saved_agents_hold_it():
    assert mine(TRAINED).episodes.signature == "8db63e9f2862bd12"


def test_a_monitor_takes_a_frames_rows():
    judge = Judge.from_file(EXAMPLES / "time/expenses.norm")
    log = pd.read_csv(EXAMPLES / "time/expenses.csv").assign(note="ignored")
    for rows in (log.itertuples(), (row for _, row in log.iterrows())):
        statuses = [verdict["four_eyes"].status for verdict in map(judge.monitor(), rows)]
        assert statuses == judge.audit(log)["status.four_eyes"].tolist()
