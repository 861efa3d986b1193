"""The wrappers under other libraries, each held to that library's own checker or reference."""

import runpy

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


@pytest.mark.filterwarnings("ignore:The old environment creation API")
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
