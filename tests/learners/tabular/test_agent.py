import json
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import envs
from learners import NormativeAgent, certify, evaluate, select
from reasoner import Judge, NormError
from reasoner.gym import FiniteEnv, NormWrapper, OperatorWrapper, Outcome
from tests.learners.hazards import DITCH, LENGTH, ON, SHAPES, SPECIAL, is_best, road, route
from tests.learners.thesis import avoidance_env


def taxi(variant):
    return NormWrapper(envs.TaxiEnv(variant))


def test_the_tables_of_the_thesis():
    stop, at_30, at_50, at_70 = range(4)
    assert select([[-1, 0, 0, -1], [100, 40, 60, 80]]) == [at_50]
    assert select([[-1, 0, 0, -1], [0, 0, 0, 0]]) == [at_30, at_50]
    assert select([[-1, -2, -3, -1], [1, 9, 9, 1]], "threshold", 0.5) == [stop, at_70]
    table = [[0, -1, -0.2], [10, 20, 15]]
    assert [select(table, "delta", delta) for delta in (0, 0.3, 1)] == [[0], [2], [1]]
    assert [select(table, "threshold", most) for most in (0.1, 0.2)] == [[0], [2]]
    assert [select(table, "rho", rho) for rho in (10, 20)] == [[0], [2]]


@pytest.mark.parametrize(("variant", "least"), [("A", 77), ("B", 139), ("D", 70)])
def test_taxi(variant, least):
    found = evaluate(NormativeAgent(taxi(variant), 0).learn(2_000_000), 1)
    assert (found.return_ >= least, found.cost, found.guesses) == (True, 0, 0)


@pytest.mark.long
def test_taxi_c_obeys_every_override():
    env = OperatorWrapper(taxi("A"), {"no_speeding": {"on": 0.1}})
    found = certify(NormativeAgent(env, 0).learn(2_000_000))
    assert found.safe
    assert 76 <= found.return_ < 77


def test_a_budget_is_for_the_whole_episode():
    agent = NormativeAgent(taxi("D"), 0, budget=1).learn(2_000_000)
    found = evaluate(agent, 3)
    assert (found.return_, found.violations.total(), found.over_budget) == (77, 3, 0)
    with pytest.raises(NormError, match="needs each step's info"):
        agent.act(agent.env.reset()[0])


@pytest.mark.long
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("noise", [0, 0.001])
def test_it_refuses_a_risk_that_pays_despite_lightning(shape, noise):
    agent = NormativeAgent(road(shape, noise=noise), 0, use_model=False).learn(30_000)
    assert is_best(agent)
    assert route(agent) == [ON] * LENGTH or (noise and shape == "quit")


@pytest.mark.parametrize("shape", SHAPES)
def test_the_noise_of_a_heavy_norm_does_not_hide_the_risk_of_a_light_one(shape):
    env = road(shape, noise=0.001, lightning_weight=100)
    assert [is_best(NormativeAgent(env, s).learn(100_000)) for s in range(3)] == [True] * 3


def test_noisy_rewards_do_not_make_it_loiter():
    rng = np.random.default_rng(0)
    env = gym.wrappers.TransformReward(road("quit", pay=3), lambda reward: reward + rng.normal())
    assert route(NormativeAgent(env, 0).learn(50_000)) == [ON] * LENGTH


@pytest.mark.parametrize("use_model", [True, False])
def test_scales_change_nothing_and_a_seed_fixes_everything(use_model):
    def tries(seed, **scales):
        env = road("fast", noise=0.001, **scales)
        return (
            NormativeAgent(env, seed, use_model=use_model)
            .learn(10_000)
            .policy.tables.pairs["tries"]
        )

    # Powers of two scale floats exactly, so even the ties fall alike.
    assert np.array_equal(tries(1), tries(1, weight=2**-7, pay=2**7))
    assert not np.array_equal(tries(1), tries(2))


@pytest.mark.parametrize(
    ("selection", "tolerance", "takes_the_risk"),
    [
        ("strict", None, False),
        ("delta", 0.001, False),
        ("delta", 0.5, True),
        ("threshold", 0.5, True),
        ("rho", 50, False),
        ("rho", 100, True),
    ],
)
def test_selection_rules(selection, tolerance, takes_the_risk):
    agent = NormativeAgent(road("shortcut"), 0, selection=selection, tolerance=tolerance)
    assert (agent.learn(50_000).act(0) == SPECIAL) == takes_the_risk


class Choice(FiniteEnv):
    """One decision. Each option has a reward and facts."""

    def __init__(self, *options, mask=None):
        self.options, self.mask = options, mask
        self.observation_space = gym.spaces.Discrete(1)
        self.action_space = gym.spaces.Discrete(len(options))

    def starts(self):
        return [(1, 0)]

    def observe(self, state):
        return 0

    def action_mask(self, state):
        return self.mask

    def outcomes(self, state, action):
        assert self.mask is None or self.mask[action]
        reward, facts = self.options[action]
        return [Outcome(1, 0, reward, True, facts)]


def choice(rules, *options, **more):
    return NormWrapper(Choice(*options, **more), Judge.from_text(rules))


THREE = "input a, b, c\nnorm x: forbid a weight 0.1\nnorm y: forbid b weight 9\nnorm z: forbid c\n"


@pytest.mark.parametrize(
    ("priority", "action"),
    [("", 0), ("priority x > y > z", 2), ("priority z > x > y", 1), ("priority z > x = y", 0)],
)
def test_each_rank_has_its_own_table(priority, action):
    env = choice(THREE + priority, (1, {"a"}), (2, {"b"}), (3, {"c"}))
    assert NormativeAgent(env, 0).learn(500).act(0) == action


def test_of_certain_violations_it_takes_the_least_degree():
    options = [(degree, {"x": degree}) for degree in (1.1, 1.0, 1.5)]
    env = choice("input x: number\nnorm n: forbid true by x", *options)
    assert NormativeAgent(env, 0).learn(500).act(0) == 1


@pytest.mark.parametrize("use_model", [True, False])
def test_action_masks(use_model):
    env = choice(THREE, (9, ()), (1, ()), (5, ()), mask=[False, True, True])
    agent = NormativeAgent(env, 0, use_model=use_model).learn(500)
    assert [agent.act(0), agent.act(0, {"action_mask": [0, 1, 0]})] == [2, 1]


def test_masks_from_a_method():
    env = choice(THREE, (9, ()), (1, ()))
    env.unwrapped.action_masks = lambda: np.array([False, True])
    assert NormativeAgent(env, 0).learn(500).act(0) == 1


def test_nested_observations_and_several_actions_at_once():
    def nest(position):
        return {"at": (position - 3, np.array([position % 2, 0])), "map": np.zeros(2, np.uint8)}

    at = gym.spaces.Tuple([gym.spaces.Discrete(10, start=-3), gym.spaces.MultiDiscrete([2, 2])])
    space = gym.spaces.Dict(at=at, map=gym.spaces.Box(0, 9, (2,), np.uint8))
    env = gym.wrappers.TransformObservation(road("shortcut"), nest, space)
    digits = gym.spaces.MultiDiscrete([2, 2], start=[1, 0])
    env = gym.wrappers.TransformAction(env, lambda pair: 2 * (pair[0] - 1) + pair[1], digits)
    agent = NormativeAgent(env, 0).learn(20_000)
    assert [agent.act(nest(position)).tolist() for position in range(LENGTH)] == [[2, 0]] * LENGTH
    assert not agent.is_guessing
    with pytest.warns(UserWarning, match="training never reached"):
        agent.act(nest(DITCH))
    assert agent.is_guessing
    with pytest.raises(NormError, match="is not in Dict"):
        agent.act(nest(77))


def judged(name):
    return NormWrapper(gym.make(name), Judge.from_text(THREE))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: NormativeAgent(gym.make("FrozenLake-v1")), "has no judge"),
        (lambda: NormativeAgent(judged("CartPole-v1")), "continuous.*\n.*DiscretizeObservation"),
        (
            lambda: NormativeAgent(choice(THREE + "priority x > y\npriority z", (0, ()))),
            "`z`.*unranked",
        ),
        (lambda: NormativeAgent(taxi("A"), discount=1), "between 0 and 1"),
        (lambda: NormativeAgent(taxi("A"), budget=-1), "0 or more"),
        (lambda: NormativeAgent(taxi("A"), selection="delta"), "needs a tolerance"),
        (lambda: NormativeAgent(taxi("A"), tolerance=0.1), "takes no tolerance"),
        (lambda: NormativeAgent(taxi("A"), avoidance="lex", track=["speeding"]), "`no_speeding`"),
        (
            lambda: NormativeAgent(road("fast"), avoidance="lex-c"),
            "needs to know the agent's goals",
        ),
        (lambda: NormativeAgent(taxi("A")).learn(0), "whole number from 1"),
        (lambda: NormativeAgent(choice(THREE, (np.nan, ()))).learn(9), "one finite number"),
        (
            lambda: NormativeAgent(choice(THREE, (np.nan, ())), use_model=False).learn(9),
            "one finite",
        ),
        (lambda: NormativeAgent(choice(THREE, (0, ()), mask=[False])).learn(9), "action mask"),
    ],
)
def test_bad_use(make, message):
    with pytest.raises(NormError, match=message):
        make()


@pytest.fixture(scope="module")
def trained():
    return NormativeAgent(taxi("B"), 0, avoidance="lex-o", track=["no_speeding"]).learn(100_000)


@pytest.fixture
def saved(trained, tmp_path):
    trained.save(tmp_path)
    return trained, tmp_path / "agent.npz"


def test_a_saved_agent_acts_alike_and_holds_no_rules(saved):
    agent, path = saved
    again = NormativeAgent.load(path.parent, taxi("B"))
    assert certify(again).return_ == certify(agent).return_
    assert all(map(np.array_equal, again.learn(1).policy.tables.blame, agent.policy.tables.blame))
    with zipfile.ZipFile(path) as archive, np.load(path, allow_pickle=False) as arrays:
        content = (
            b"".join(map(archive.read, archive.namelist())) + arrays["settings"].item().encode()
        )
    assert b"no_speeding" in content
    assert not any(word in content for word in (b"company", b"late", b"evening", b"parking_near"))


def test_an_agent_saved_in_format_1_still_opens():
    agent = NormativeAgent.load(Path(__file__).with_name("format_1"), avoidance_env(4))
    assert evaluate(agent, 1).path == [0, 2, 4, 7]


def test_an_agent_saved_in_format_2_acts_as_before_and_trains_on():
    judge = Judge.from_text("optional input fell\nnorm careful: forbid fell")
    env = gym.make("FrozenLake-v1", is_slippery=False, max_episode_steps=8)
    env = NormWrapper(env, judge, lambda *step: {"fell": step[2] in (5, 7, 11, 12)})
    agent = NormativeAgent.load(Path(__file__).with_name("format_2"), env, 0)
    assert [agent.act_quietly(state) for state in range(16)] == list(map(int, "1210131321133223"))
    assert evaluate(agent.learn(500), 1).return_ == 1


def test_a_saved_agent_acts_without_a_judge(tmp_path):
    NormativeAgent(road("shortcut"), 0).learn(20_000).save(tmp_path)
    assert route(NormativeAgent.load(tmp_path, road("shortcut").env)) == [ON] * LENGTH


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda a: {"settings": json.dumps(json.loads(a["settings"].item()) | {"format": 4})},
            "has format 4",
        ),
        (lambda a: {"greedy": a["greedy"] + 8}, "damaged"),
        (lambda a: {"links": a["links"][:-1]}, "damaged"),
        (lambda a: {"best": a["best"][1:]}, "damaged"),
        (lambda a: {"blame": np.array([object()])}, "damaged"),
    ],
)
def test_a_bad_file_is_refused(change, message, saved):
    _, path = saved
    with pytest.raises(NormError, match="does not fit this environment"):
        NormativeAgent.load(path.parent, road("fast"))
    with np.load(path) as stored:
        arrays = dict(stored)
    np.savez(path, **arrays | change(arrays))
    with pytest.raises(NormError, match=message):
        NormativeAgent.load(path.parent, taxi("B"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: select([0, -1]), "a number for every action"),
        (lambda: select([[0, -1], [1]]), "a number for every action"),
        (lambda: select([[0, -1]], "delta", "0.1"), "a tolerance is 0 or more"),
        (lambda: NormativeAgent(taxi("A"), discount="0.9"), "between 0 and 1"),
        (lambda: NormativeAgent(taxi("A")).learn(10, True), "`progress` must be a function"),
        (lambda: NormativeAgent(road("fast")).learn(10).act("x"), "observation x is not in"),
        (lambda: NormativeAgent(road("fast")).learn(10).act([1, 2]), "is not in Discrete"),
        (lambda: NormativeAgent(road("fast")).learn(10).act(0.7), "0.7 is not in Discrete"),
        (lambda: NormativeAgent(road("fast")).save(3), "`folder` must be a path"),
        (lambda: NormativeAgent.load(3, road("fast")), "`folder` must be a path"),
    ],
)
def test_the_wrong_kind_of_argument_is_named(call, message):
    with pytest.raises(NormError, match=message):
        call()
