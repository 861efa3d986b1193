"""A batched vector gives just what one that is judged an environment at a time does."""

import pickle
import random

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from reasoner import Judge, NormError
from reasoner.gym import NormWrapper
from reasoner.gym.vector import batch_judge
from tests.conftest import seeds
from tests.random_histories import random_timed_model, to_text

RULES = [
    "norm stay: forbid abs(x) > 0.1",
    "norm stay: forbid x > 0.1 by x\nnorm other: forbid right and x + 0.2 == 0.3 weight 2",
    "norm turn: oblige not right within 2 steps when right weight 3\nnorm n: forbid x == 0.1",
    "norm back: oblige x < 0 eventually when x >= 0.3\nnorm mend: oblige right when violated(back)",
    "norm lanes: forbid count(right within 3 steps per lane) > 1",
    "norm rise: forbid x > previous(x)",
    "norm total: forbid sum(x) > 0.5",
    "norm seen: oblige gap > 0 within 1 step when lane == slow",
]
INPUTS = "input right\ninput x: number\noptional input gap: number\ninput lane: slow | fast\n"
NUMBERS = np.array([-0.3, -0.1, 0, 0.1, np.nextafter(np.float32(0.1), 1), 0.2, 0.3], np.float32)


class Walk(gym.Env):
    """Its observations are random, and often lie just on the rules' thresholds."""

    observation_space, action_space = gym.spaces.Box(-1, 1, (2,)), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._seen(False)

    def step(self, action):
        observation, info = self._seen(action == 1)
        return (
            observation,
            0.0,
            self.np_random.random() < 0.08,
            self.np_random.random() < 0.08,
            info,
        )

    def _seen(self, right):
        observation = self.np_random.choice(NUMBERS, 2)
        facts = {"right": bool(right), "x": observation[0], "lane": "slow" if right else "fast"}
        return observation, {"facts": facts, "noise": observation[1], "cost": 2.0}


def facts(observation, action, next_observation, info):
    """It takes one step, or a batch."""
    return start(next_observation, info) | {"right": action == 1, "gap": observation[..., 1]}


def start(observation, info):
    lane = np.where(np.asarray(info["noise"]) > 0, "slow", "fast")
    gap = np.where(observation[..., 1] < 0, np.nan, observation[..., 1])
    return {"x": observation[..., 0], "lane": lane, "gap": gap}


def assert_alike(one, other, names, steps=120):
    rng = np.random.default_rng(0)
    assert data_equivalence(one.reset(seed=0), other.reset(seed=0), exact=True)
    for step, actions in enumerate(rng.integers(2, size=(steps, one.num_envs))):
        expected, found = one.step(actions), other.step(actions)
        assert expected[-1].keys() == found[-1].keys()
        for key in expected[-1]:
            assert data_equivalence(expected[-1][key], found[-1][key], exact=True), (step, key)
        for name in names if step % 7 == 0 else ():
            index = step % one.num_envs
            assert str(one.explain(name, index)) == str(other.explain(name, index))
        ends = expected[2] | expected[3]
        if one.metadata["autoreset_mode"] == AutoresetMode.DISABLED and ends.any():
            resets = (env.reset(options={"reset_mask": ends}) for env in (one, other))
            assert data_equivalence(*resets, exact=True)


def pair(judge, mode=AutoresetMode.NEXT_STEP, make_env=Walk, **functions):
    return [
        NormWrapper(
            SyncVectorEnv([make_env] * 5, autoreset_mode=mode), judge, **functions, batched=x
        )
        for x in (False, True)
    ]


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("functions", [{}, {"facts": facts}, {"facts": facts, "start": start}])
@pytest.mark.parametrize("rules", RULES)
def test_it_gives_the_same_infos_and_explanations(rules, functions, mode):
    judge = Judge.from_text(INPUTS + rules)
    assert_alike(*pair(judge, mode, **functions), judge.program.norms, steps=30)


@pytest.mark.parametrize("rules", [RULES[1], RULES[2], RULES[4]])
@pytest.mark.parametrize(
    "limits",
    [
        {"_MOST_RULINGS": 8, "_LEAST_USES": 0},
        {"_MOST_RULINGS": 8, "_LEAST_USES": 1000},
        {"_LONGEST_LOG": 20},
        {},
    ],
)
def test_nothing_changes_when_it_forgets_or_stops_sharing(rules, limits, monkeypatch):
    for name, value in limits.items():
        monkeypatch.setattr(batch_judge, name, value)
    judge = Judge.from_text(INPUTS + rules)
    assert_alike(*pair(judge, facts=facts, start=start), judge.program.norms, steps=150)


@pytest.mark.parametrize("seed", seeds(4))
def test_random_rules(seed):
    """Programs with no clock, case or text, so that most of them can share their pasts."""
    text = to_text(random_timed_model(seed, across=False)).split("clock t\n")[1]
    text = text.replace("seconds", "steps").replace("within length", "within 2 steps")
    text = text.replace("by due", "within 3 steps").replace(": text", ": ANN | Bob")
    text = "\n".join(line.split(" paused while")[0] for line in text.splitlines())
    try:
        judge = Judge.from_text(text)
    except NormError:
        pytest.skip("without its clock, this program is refused")
    rng, inputs = random.Random(seed), judge.program.inputs

    def value_of(input):
        if input.kind == "number":
            return np.nan if input.optional and rng.random() < 0.2 else rng.choice(NUMBERS)
        return rng.choice(list(input.choices) or [False, True])

    table = {
        name: np.array(
            [value_of(input) for _ in range(30)], "f" if input.kind == "number" else None
        )
        for name, input in inputs.items()
    }

    def drawn(_, action, observation, __):
        row = (np.abs(observation).sum(axis=-1) * 100).astype(int) % 15 + 15 * action
        return {name: column[row] for name, column in table.items()}

    assert_alike(*pair(judge, facts=drawn), list(judge.program.norms)[:1])


def test_facts_are_asked_for_once_a_step_and_each_kind_of_step_is_judged_once(monkeypatch):
    judge, shapes, decided = Judge.from_text(INPUTS + RULES[2]), [], []
    decide = batch_judge.BatchJudge._decide
    monkeypatch.setattr(
        batch_judge.BatchJudge, "_decide", lambda *given: decided.append(1) or decide(*given)
    )

    def cart_facts(observations, actions, next_observations, infos):
        shapes.append(next_observations.shape)
        return {"x": next_observations[:, 0], "right": actions == 1, "lane": "slow"}

    env = NormWrapper(gym.make_vec("CartPole-v1", 64), judge, cart_facts, batched=True)
    env.reset(seed=0)
    costs = [env.step(env.action_space.sample())[-1]["cost"].sum() for _ in range(50)]
    assert (shapes, len(decided) < 40, sum(costs) > 100) == ([(64, 4)] * 50, True, True)


def test_keys_that_outgrow_64_bits():
    rules = INPUTS + "\n".join(f"norm n{n}: forbid x > {n / 100 - 0.25:.2f}" for n in range(50))
    assert_alike(*pair(Judge.from_text(rules), facts=facts), [], steps=20)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"x": np.zeros((3, 4))}, r"`x` needs 3 values, .* the shape \(3, 4\)"),
        ({"x": np.array([0, np.nan, 0])}, "in environment 1, `x` is given as unknown"),
        ({"x": [0, 0, None]}, "in environment 2, `x` is given as unknown"),
        ({"x": 0, "right": np.array([0, 1, 0])}, "in environment 0, `right` is a flag"),
        ({"x": 0, "y": 0}, "`y` is not an input"),
        ({"right": True}, "no value is given for `x`"),
        ({"x"}, "must be a mapping, not `set`"),
    ],
)
def test_bad_facts(given, message):
    judge = Judge.from_text("input right\ninput x: number\nnorm n: forbid x > 1 and right")
    env = NormWrapper(gym.make_vec("CartPole-v1", 3), judge, lambda *_: given, batched=True)
    env.reset(seed=0)
    with pytest.raises(NormError, match=message):
        env.step(np.zeros(3, int))
    with pytest.raises(NormError, match="`batched` is for a Gymnasium vector"):
        NormWrapper(gym.make("CartPole-v1"), judge, batched=True)


@pytest.mark.parametrize("operator", ["<", "<=", "==", ">"])
@pytest.mark.parametrize("side", ["x", "-x", "abs(x)", "x * 1"])
def test_a_float32_means_its_shortest_decimal_however_it_is_read(operator, side):
    for written in ("0.1", "0.10000001", "0.100000005", "0.3", "0", "16777217", "1e-40"):
        judge = Judge.from_text(f"input x: number\nnorm n: forbid {side} {operator} {written}")
        values = [np.float32(written)]
        for _ in range(3):
            values = [np.nextafter(values[0], -1), *values, np.nextafter(values[-1], np.inf)]
        values = np.array([*values, *np.negative(values)], np.float32)
        expected = [judge({"x": float(str(value))}).cost for value in values]
        assert [judge({"x": value}).cost for value in values] == expected
        vector = gym.make_vec("CartPole-v1", len(values))
        env = NormWrapper(vector, judge, lambda *_, x=values: {"x": x}, batched=True)
        env.reset(seed=0)
        assert env.step(np.zeros(len(values), int))[-1]["cost"].tolist() == expected


def cart_facts(observations, actions, next_observations, infos):
    return {"x": next_observations[:, 0], "right": actions == 1, "lane": "slow"}


def test_a_vector_of_tensors_and_a_pickled_copy_give_the_same_costs():
    torch = pytest.importorskip("torch")
    pytest.importorskip("numpy", minversion="2.1")  # as `NumpyToTorch` requires
    judge = Judge.from_text(INPUTS + RULES[2])
    plain = NormWrapper(gym.make_vec("CartPole-v1", 3), judge, cart_facts, batched=True)
    tensors = gym.wrappers.vector.NumpyToTorch(gym.make_vec("CartPole-v1", 3))
    tensors = NormWrapper(tensors, judge, cart_facts, batched=True)
    for env in (plain, tensors):
        env.reset(seed=0)
    for step in range(40):
        if step % 10 == 0:
            plain = pickle.loads(pickle.dumps(plain))
        expected = plain.step(np.ones(3, int))[-1]["episode_cost"].tolist()
        assert tensors.step(torch.ones(3, dtype=int))[-1]["episode_cost"].tolist() == expected


def test_a_masked_value_is_unknown():
    judge = Judge.from_text("optional input x: number\nnorm n: forbid x > 1")
    given = {"x": np.ma.array([5, 5, 0], mask=[False, True, False])}
    env = NormWrapper(gym.make_vec("CartPole-v1", 3), judge, lambda *_: given, batched=True)
    env.reset(seed=0)
    info = env.step(np.zeros(3, int))[-1]
    assert (info["cost"].tolist(), info["in_doubt"].tolist()) == ([1, 0, 0], [False, True, False])
