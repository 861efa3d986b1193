"""The wrappers under other libraries, each held to that library's own checker or reference."""

import runpy
from functools import partial

import gymnasium as gym
import mo_gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from learners import evaluate
from reasoner import Judge, NormError
from reasoner.gym import (
    AjarWrapper,
    MemoryWrapper,
    NormWrapper,
    PenaltyWrapper,
    RewardVectorWrapper,
    ShieldWrapper,
    log_norms,
)
from tests.conftest import EXAMPLES
from tests.learners.deep.worlds import road

JUDGE = Judge.from_text("""
    input right
    input x: number
    norm turn: oblige not right within 2 steps when right weight 3
    norm stay: forbid abs(x) > 0.05
""")
COMMONS = runpy.run_path(EXAMPLES / "commons.py")


def facts(observation, action, next_observation, info):
    return {"right": action == 1, "x": next_observation[0] + observation[0]}


def cartpole():
    return NormWrapper(gym.make("CartPole-v1"), JUDGE, facts)


@pytest.mark.parametrize("mode", AutoresetMode)
def test_over_a_vector_it_gives_what_a_vector_of_wrappers_does(mode):
    each = SyncVectorEnv([cartpole] * 3, autoreset_mode=mode)
    whole = SyncVectorEnv([lambda: gym.make("CartPole-v1")] * 3, autoreset_mode=mode)
    whole, rng, ends = NormWrapper(whole, JUDGE, facts), np.random.default_rng(0), 0
    assert data_equivalence(each.reset(seed=0), whole.reset(seed=0))
    for actions in rng.integers(2, size=(150, 3)):
        expected = each.step(actions)
        assert data_equivalence(expected, whole.step(actions))
        ends += expected[2].sum()
        if mode == AutoresetMode.DISABLED and expected[2].any():
            resets = (env.reset(options={"reset_mask": expected[2]}) for env in (each, whole))
            assert data_equivalence(*resets)
    assert ends > 10


def test_a_native_vector_environment():
    native = gym.make_vec("CartPole-v1", 4, vectorization_mode="vector_entry_point")
    env = gym.wrappers.vector.DictInfoToList(judged := NormWrapper(native, JUDGE, facts))
    env.reset(seed=0)
    infos = [env.step(np.array([1, 0, 1, 0]))[-1] for _ in range(3)][-1]
    assert [one["violations.turn"] for one in infos] == [1, 0, 1, 0]
    assert "A duty was missed" in str(judged.explain("turn", 2))


def test_pettingzoos_checkers_pass_and_each_agent_has_its_own_history():
    from pettingzoo.test import parallel_api_test, parallel_seed_test

    parallel_api_test(COMMONS["make_env"]())
    parallel_seed_test(COMMONS["make_env"])
    (env := COMMONS["make_env"]()).reset()
    steps = [env.step({"north": 1, "south": day % 2})[-1] for day in range(5)]
    assert [(x["north"]["cost"], x["south"]["cost"]) for x in steps] == [(0, 0)] * 2 + [(1, 0)] * 3
    assert env.reset()[1]["north"]["episode_cost"] == 0
    with pytest.raises(NormError, match="no rules for the agent `south`"):
        NormWrapper(env.unwrapped, {"north": JUDGE})


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_vector_rewards():
    rules = "input left\nnorm n: forbid left weight 2\nargument a when left\nvalue v {\ncon a\n}"

    def treasure():
        env = mo_gymnasium.make("deep-sea-treasure-v0")
        return NormWrapper(env, Judge.from_text(rules), lambda _, x, *__: {"left": x == 2})

    def reward_of(env):
        env.reset(seed=0)
        return np.ravel(env.step(2)[1]).tolist()

    for penalty in (3, np.float32(3), np.array(3.0)):
        assert reward_of(PenaltyWrapper(treasure(), penalty)) == [-6, -7]
    assert reward_of(PenaltyWrapper(treasure(), "auto")) == [-3, -4]
    assert reward_of(AjarWrapper(treasure(), aggregation="sum")) == [-1]
    env = RewardVectorWrapper(treasure())
    assert reward_of(env) == [0, -1, -2]
    assert env.unwrapped.reward_space.contains(env.step(2)[1])
    check_env(mo_gymnasium.wrappers.LinearReward(env, np.ones(3)), skip_render_check=True)


@pytest.mark.parametrize(("pay", "weight"), [(1, 1), (1000, 0.01)])
def test_an_automatic_penalty_rises_until_the_violation_no_longer_pays(pay, weight):
    """The player takes the bribe, once in each episode, for as long as that pays."""

    class Bribe(gym.Env):
        observation_space = action_space = gym.spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            return 0, {}

        def step(self, action):
            return 0, pay * (1 + 500 * action), False, False, {"facts": {"bribed": action == 1}}

    judge = Judge.from_text(f"input bribed\nnorm n: forbid bribed weight {weight}")
    env, gains = PenaltyWrapper(NormWrapper(Bribe(), judge), "auto"), []
    for _ in range(100):
        env.reset()
        gain, *_ = (env.step(int(step == 0))[1] for step in range(100))
        gains.append(gain / pay)
    assert (gains[1] > 400, min(gains) < 1) == (True, True)


def test_an_automatic_penalty_stops_at_an_unavoidable_violation_and_lower_ranks_still_rise():
    env, rewards = PenaltyWrapper(road(), "auto"), []
    for _ in range(4000):
        env.reset()
        rewards.append([env.step(1)[1] for _ in range(10)])
    ford, shortcut = np.transpose(rewards)[[0, 4]]
    assert shortcut[-1] < min(0, shortcut[10] - 10)
    assert -1000 < ford[-1] == pytest.approx(ford[-1000])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_stable_baselines_shows_each_episodes_cost(tmp_path):
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_checker import check_env as check_for_sb3
    from stable_baselines3.common.logger import configure
    from stable_baselines3.common.monitor import Monitor

    check_for_sb3(PenaltyWrapper(cartpole(), "auto"))
    check_env(PenaltyWrapper(cartpole(), "auto"), skip_render_check=True)
    rules = (
        "input right\ninput x: number\nnorm turn: forbid right weight 3\nnorm stay: forbid x > 0"
    )
    judged = NormWrapper(gym.make("CartPole-v1"), Judge.from_text(rules), facts)
    with Monitor(
        PenaltyWrapper(judged, "auto"), str(tmp_path), info_keywords=judged.info_keywords
    ) as env:
        model = PPO("MlpPolicy", env, n_steps=256, n_epochs=1, seed=0, device="cpu")
        model.set_logger(logger := configure(str(tmp_path), ["csv"]))
        model.learn(256, callback=log_norms)
    logger.close()
    episodes = pd.read_csv(tmp_path / "monitor.csv", skiprows=1)
    costs = 3 * episodes["violations.turn"] + episodes["violations.stay"]
    assert episodes["episode_cost"].tolist() == costs.tolist()
    logged = pd.read_csv(tmp_path / "progress.csv")["norms/episode_cost"].item()
    assert logged == pytest.approx(costs.mean())
    assert logged > 0


def test_what_needs_one_environment_says_so():
    vector = NormWrapper(gym.make_vec("CartPole-v1", 2), JUDGE, facts)
    for use in (PenaltyWrapper, MemoryWrapper, ShieldWrapper, lambda env: evaluate(max, env=env)):
        with pytest.raises(NormError, match="needs a single Gymnasium environment"):
            use(vector)
    with pytest.raises(NormError, match="numbered 0 to 1, not 2"):
        vector.explain("turn", 2)


class Reporting(gym.Env):
    """Its fact `x` is the reading that its action picks."""

    observation_space = action_space = gym.spaces.Discrete(2)

    def __init__(self, readings):
        self.readings = readings

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, 0.0, False, False, {"facts": {"x": self.readings[action]}}


@pytest.mark.parametrize(
    ("rules", "readings"),
    [
        ("input x: number\nnorm n: forbid x > 0.5", (0, 0.9)),
        ("input x: number\nnorm n: forbid x > 0.1", (0.0, np.float32(0.1))),
        ("input x: number\nnorm n: forbid x > 0.1", (np.float32(0.1), 0.1000000001)),
        ("optional input x\nnorm n: forbid x", (False, None)),
        ("optional input x: number\nnorm n: forbid x > 1", (0, None)),
        ("input x: 1 | high\nnorm n: forbid x == high", (1, "high")),
    ],
)
@pytest.mark.parametrize("has_inner_judge", [False, True])
def test_a_vector_loses_no_fact_to_the_first_environments_type(rules, readings, has_inner_judge):
    def make_env():
        inner = Judge.from_text("norm a: forbid true weight 7\nnorm b: forbid false")
        env = Reporting(readings)
        return NormWrapper(env, inner, lambda *step: {}) if has_inner_judge else env

    judge, infos = Judge.from_text(rules), []
    for envs in (
        NormWrapper(gym.vector.SyncVectorEnv([make_env] * 2), judge),
        gym.vector.SyncVectorEnv([lambda: NormWrapper(make_env(), judge)] * 2),
    ):
        envs.reset()
        if isinstance(envs, gym.vector.SyncVectorEnv):  # which could not even gather these facts
            for env in envs.envs:
                env.step = partial(without_facts, env.step)
        info = envs.step(np.array([0, 1]))[-1]
        infos.append({key: info[key].tolist() for key in info if "facts" not in key})
    assert infos[0] == infos[1]
    assert infos[0]["verdict"] == [judge({"x": reading}) for reading in readings]


def without_facts(step, action):
    *results, info = step(action)
    return *results, {key: value for key, value in info.items() if key != "facts"}


CARING = "input x\nnorm n: forbid count(x) > 9\nargument hurt when x\nvalue care {\n con hurt\n}"


def test_other_wrappers_work_over_and_under_ours():
    import torch

    pytest.importorskip("numpy", minversion="2.1")  # as `NumpyToTorch` requires
    judge, facts = Judge.from_text(CARING), lambda *step: {"x"}
    env = gym.wrappers.NumpyToTorch(NormWrapper(gym.make("CartPole-v1"), judge, facts))
    env.reset()
    assert env.step(torch.tensor(0))[-1]["verdict"]["n"].status == "complied"
    env = gym.wrappers.Autoreset(gym.make("CartPole-v1", max_episode_steps=2))
    env = AjarWrapper(NormWrapper(env, judge, facts))
    env.reset()
    assert [env.step(0)[1] for _ in range(4)] == [0.5, 0.5, 0, 0.5]


def test_agents_need_not_be_listed_beforehand():
    from pettingzoo.test.example_envs import generated_agents_parallel_v0

    env = generated_agents_parallel_v0.parallel_env()
    env, seen = NormWrapper(env, Judge.from_text(CARING), lambda *step: {"x"}), set()
    env.reset(seed=0)
    for _ in range(60):
        infos = env.step({agent: env.action_space(agent).sample() for agent in env.agents})[-1]
        seen |= {agent for agent, info in infos.items() if info.get("cost")}
    assert len(seen) > 5


def test_what_cannot_work_gets_a_message():
    judge, facts = Judge.from_text(CARING), lambda *step: {}
    listed = gym.wrappers.vector.DictInfoToList(gym.make_vec("CartPole-v1", 2))
    with pytest.raises(NormError, match="put `DictInfoToList` over"):
        NormWrapper(listed, judge, facts).reset()
    costly = Reporting([0, 0])
    costly.step = lambda action: (0, 0.0, 0.0, False, False, {})
    with pytest.raises(NormError, match="SafetyGymnasium2Gymnasium"):
        NormWrapper(costly, judge).step(0)


def test_long_names_are_logged_whole(capsys):
    from stable_baselines3 import PPO

    names = ["keep_a_safe_distance_on_the_left", "keep_a_safe_distance_on_the_right"]
    judge = Judge.from_text("\n".join(f"norm {name}: forbid true" for name in names))
    env = NormWrapper(gym.make("CartPole-v1", max_episode_steps=5), judge, lambda *step: {})
    PPO("MlpPolicy", env, n_steps=16, batch_size=16, verbose=1).learn(16, callback=log_norms)
    table = capsys.readouterr().out
    assert all(f"violations.{name}" in table for name in names)
