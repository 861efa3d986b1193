import json
from functools import partial
from itertools import product

import numpy as np
import pytest
from pettingzoo.test.example_envs import generated_agents_parallel_v0

from learners import NormativeAgent, Society, certify, evaluate
from learners.society.selection import Candidates
from learners.society.worlds import Stay
from norms_dsl import NormError
from reasoner.gym import NormWrapper, ShieldWrapper
from tests.parallel_envs import judge_of, junction, temptation

TWICE = "input cheats\nnorm rare: forbid cheats and previous(cheats)"
KINDS = pytest.mark.parametrize(("continuous", "steps"), [(False, 4000), (True, 12_000)])


def violations(society):
    return {agent: found.cost for agent, found in evaluate(society, 2).by_agent.items()}


@pytest.mark.parametrize(("fine", "detection"), list(product((0.5, 1.5, 3, 12), (0.05, 0.5, 1))))
def test_the_selfish_break_a_ban_just_when_that_pays_and_the_others_never(fine, detection):
    society = Society(temptation, 0, ["a"], fine, detection).learn(6000)
    assert violations(society) == {"a": 4 * (fine * detection < 1), "b": 0}


@pytest.mark.long
@pytest.mark.parametrize(("fine", "breaks"), [(1, True), (4, False)])
def test_so_do_deep_agents(fine, breaks):
    make_env = partial(temptation, continuous=True)
    society = Society(make_env, 0, ["a"], fine, 0.5).learn(30_000)
    assert violations(society) == {"a": 4 * breaks, "b": 0}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("agents", ["ab", "abc"])
def test_at_a_junction_just_one_goes(agents, seed):
    found = evaluate(Society(partial(junction, agents=agents), seed).learn(4000), 2)
    assert (found.cost, found.return_) == (0, 4)


@pytest.mark.parametrize("selfish", [(), True])
def test_an_agent_sees_what_its_rules_remember(selfish):
    make_env = partial(temptation, rules=TWICE)
    found = evaluate(Society(make_env, 0, selfish, fine=5 * bool(selfish)).learn(6000), 2)
    assert (found.cost, found.return_) == (0, 12)  # each cheats in every other round


@KINDS
def test_agents_join_and_leave_and_have_rules_of_their_own(continuous, steps):
    rules = dict.fromkeys("ab", "input cheats\nnorm fair: forbid cheats")
    rules["c"] = "input cheats\nnorm bold: oblige cheats"
    stays = {"a": (1, 2), "b": (2, 5), "c": (4, 6)}
    make_env = partial(temptation, rules=rules, agents="abc", stays=stays, continuous=continuous)
    society = Society(make_env, 0).learn(steps)
    found = evaluate(society, 3)
    assert {x: own.return_ for x, own in found.by_agent.items()} == {"a": 2, "b": 4, "c": 6}
    assert (found.cost, society.steps, society.curves["c"][-1].step) == (0, steps, steps)
    assert society.violations["a"] == pytest.approx(
        sum(point.cost * point.episodes for point in society.curves["a"]), abs=40
    )


def test_deep_agents_share_weights_only_with_their_like(tmp_path):
    rules = dict.fromkeys("abc", "input cheats\nnorm fair: forbid cheats") | {"d": TWICE}
    make_env = partial(temptation, rules=rules, agents="abcd", continuous=True)
    Society(make_env, 0, selfish=["c"]).save(tmp_path)
    with np.load(tmp_path / "agent.npz") as stored:
        assert json.loads(stored["settings"].item())["agents"] == {"a": 0, "b": 0, "c": 1, "d": 2}


@pytest.mark.long
def test_tabular_and_deep_agents_learn_side_by_side():
    def make_env():
        env, other = temptation(), temptation(continuous=True).unwrapped
        world, observe = env.unwrapped, env.unwrapped._observations
        world.observation_space = lambda x: other._seen if x == "a" else world._seen
        world._observations = lambda agents: {
            x: np.zeros(1, np.float32) if x == "a" else seen for x, seen in observe(agents).items()
        }
        return env

    assert violations(Society(make_env, 0).learn(16_000)) == {"a": 0, "b": 0}


@pytest.mark.long
@KINDS
def test_agents_need_not_be_listed(continuous, steps, tmp_path):
    def make_env():
        env = temptation(agents="abc", stays={"b": (2, 4), "c": (4, 4)}, continuous=continuous)
        del env.unwrapped.possible_agents
        return env

    Society(make_env, 0, selfish=["c"]).learn(steps).save(tmp_path)
    Society.load(tmp_path, make_env).save(tmp_path)  # before any agent has been met
    assert violations(Society.load(tmp_path, make_env)) == {"a": 0, "b": 0, "c": 1}


def test_a_name_must_keep_its_spaces():
    def make_env():
        env, judge = generated_agents_parallel_v0.parallel_env(), judge_of(TWICE)
        return NormWrapper(env, judge, lambda *_: {})

    with pytest.raises(NormError, match="other spaces in another copy"):
        Society(make_env, 0).learn(320)


@KINDS
def test_it_is_saved_whole_and_the_same_seed_gives_the_same(continuous, steps, tmp_path):
    make_env = partial(temptation, rules=TWICE, continuous=continuous)
    society, twin = (Society(make_env, 1, ["b"], 0.5, 0.5).learn(steps // 2) for _ in range(2))
    assert society.curves == twin.curves
    society.save(tmp_path)
    loaded = Society.load(tmp_path, make_env, 0)
    assert (loaded.is_selfish("a"), loaded.is_selfish("b")) == (False, True)
    assert evaluate(loaded, 2).by_agent["a"].returns == evaluate(society, 2).by_agent["a"].returns
    assert violations(loaded.learn(steps)) == {"a": 0, "b": 3}

    newcomer = temptation(rules=TWICE, agents="az", continuous=continuous)
    if continuous:  # it joins the network of its like
        assert violations(Society.load(tmp_path, newcomer)) == {"a": 0, "z": 0}
    else:
        with pytest.raises(NormError, match="has no agent `z`"):
            Society.load(tmp_path, newcomer)
    with pytest.raises(NormError, match=r"`a` in .* does not fit"):
        Society.load(tmp_path, temptation(rules=TWICE, continuous=not continuous))
    with pytest.raises(NormError, match="rules remember other things"):
        Society.load(tmp_path, temptation(continuous=continuous))
    with pytest.raises(NormError, match="holds a society"):
        NormativeAgent.load(tmp_path, None)


def test_it_acts_in_the_users_own_loop():
    make_env = partial(temptation, rules=TWICE, stays={"a": (1, 1)})
    society, env, taken = Society(make_env, 0).learn(4000), make_env(), []
    observations, infos = env.reset()
    while env.agents:
        taken.append(society.act(observations | {"common": 0}, infos))
        observations, _, _, _, infos = env.step(taken[-1])
    assert [list(actions) for actions in taken] == [["a", "b"], ["b"], ["b"], ["b"]]
    assert infos["b"]["episode_cost"] == 0
    with pytest.warns(UserWarning, match="training never took `a`"):
        Society(temptation).act({"a": 0})


@KINDS
def test_under_a_shield_training_has_no_violation(continuous, steps):
    def make_env():
        return ShieldWrapper(temptation(continuous=continuous), lambda _, x: {"cheats": x == 1})

    assert Society(make_env, 0, selfish=True).learn(steps // 8).violations.total() == 0


@pytest.mark.parametrize("continuous", [False, True])
def test_an_agent_that_learned_with_masks_does_not_act_without_them(continuous, tmp_path):
    def make_env():
        return ShieldWrapper(temptation(continuous=continuous), lambda _, x: {"cheats": x == 1})

    Society(make_env, 0, selfish=True).learn(200).save(tmp_path)
    society = Society.load(tmp_path, make_env)
    observations, infos = make_env().reset()
    assert society.act(observations, infos) == {"a": 0, "b": 0}
    with pytest.raises(NormError, match="trained with an action mask"):
        society.act(observations)


def test_a_selfish_name_that_never_comes_gets_a_message():
    def make_env():
        env = temptation()
        del env.unwrapped.possible_agents
        return env

    with pytest.raises(NormError, match="`z`"):
        Society(make_env, 0, selfish=["z"]).learn(100)


def test_a_deep_society_goes_back_to_its_safest_weights():
    society = Society(partial(temptation, continuous=True), 0)
    learner = society._members.by_agent["a"]
    weights, candidates = next(learner.policy.network.parameters()).data, Candidates([learner])
    for mark, (return_, cost) in enumerate([(1, 0), (5, 0), (9, 3), (2, 0)]):
        weights.fill_(mark)
        costs = np.array([cost, 0][: len(learner.ranks)], float)
        candidates.add([Stay("a", learner.ranks, costs, return_)] * 10)
    candidates.keep_best()
    assert (weights == 1).all()


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize("steps", [1, 2, 3, 50])
def test_a_very_short_run_works(continuous, steps):
    done = []
    society = Society(partial(junction, continuous=continuous), 0)
    society.learn(steps, lambda *counts: done.append(counts))
    assert done[-1] == (steps, steps)


def test_bad_settings_get_messages():
    env = temptation()
    for message, make in {
        "not a function": lambda: Society(env),
        "has no judge": lambda: Society(lambda: env.unwrapped),
        "`z`": lambda: Society(temptation, selfish=["z"]),
        "a fine is for selfish agents": lambda: Society(temptation, fine=1),
        "a fine must be": lambda: Society(temptation, selfish=True, fine=-1),
        "`detection` is a chance": lambda: Society(temptation, detection=2),
        "same environment again": lambda: Society(lambda: env).learn(10),
        "not for a society": lambda: certify(Society(temptation)),
        "needs a single Gymnasium": lambda: NormativeAgent(env),
    }.items():
        with pytest.raises(NormError, match=message):
            make()


def test_the_wrong_kind_of_argument_is_refused():
    with pytest.raises(NormError, match="`selfish` is a `int`, not a list"):
        Society(temptation, selfish=1)
    society = Society(temptation, 0)
    observations, infos = society.env.reset()
    with pytest.raises(NormError, match="`progress` is a `bool`, not a function"):
        society.learn(100, progress=True)
    with pytest.raises(NormError, match="`observations` is a `tuple`, not a dictionary"):
        society.act((observations, infos))
    with pytest.raises(NormError, match="`infos` is a `list`, not a dictionary"):
        society.act(observations, [infos])
