"""The deep agent beside Stable-Baselines3's PPO: `python -m benchmarks.deep [PART...]`.

The parts are `speed`, `cartpole`, `tasks`, `acrobot`, `penalties`, `auto`, `luck` and `batches`.
Each run takes one thread.
"""

import statistics
import sys
import time
import warnings
from functools import partial
from typing import NamedTuple
from unittest.mock import patch

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from benchmarks.control_tasks import TASKS, cartpole as make_cartpole
from benchmarks.measure import report, seconds
from learners import DeepNormativeAgent
from learners.deep import agent as deep, checks, ppo, training
from learners.protocol import WORKERS
from reasoner import Judge
from reasoner.gym import MemoryWrapper, NormWrapper, PenaltyWrapper
from reasoner.gym.wrapper import judged

SEEDS, STEPS, EPISODES = range(5), 200_000, 300
PENALTIES = (1.0, 5.0, 25.0)


class Result(NamedTuple):
    return_: float
    risk: float
    violating_steps: float = 0.0
    steps: int = STEPS


def _greedy(make_env, decide) -> tuple[float, float]:
    """The mean return, and the share with a violation, of episodes that run side by side."""
    envs, returns, violating = [make_env() for _ in range(EPISODES)], [], 0
    live = {env: [*env.reset(seed=1000 + n), 0.0] for n, env in enumerate(envs)}
    while live:
        observations, infos, _ = zip(*live.values(), strict=True)
        for env, action in zip([*live], decide(observations, infos), strict=True):
            observation, reward, terminated, truncated, info = env.step(action)
            live[env] = [observation, info, live[env][-1] + reward]
            if terminated or truncated:
                returns.append(live.pop(env)[-1])
                violating += info["episode_cost"] > 0
    return statistics.fmean(returns), violating / EPISODES


def ours(make_env, seed: int, steps: int = STEPS) -> Result:
    warnings.filterwarnings("ignore", "no policy passed")
    agent = DeepNormativeAgent(make_env, seed).learn(steps)
    found = _greedy(
        make_env, lambda seen, infos: agent.policy.choose(seen, infos, [None] * len(seen)).actions
    )
    return Result(*found, agent.violating_steps / agent.steps, agent.steps)


def _seen_by_the_peer(make_env):
    env = make_env()
    return MemoryWrapper(env) if judged(env).episodes else env


def _peer(make_env, penalty, seed: int, normalised: bool = False) -> PPO:
    """With our networks, batches, epochs and rate of learning."""
    first_rate = training.first_learning_rate(DeepNormativeAgent(make_env).policy)
    envs = [lambda: PenaltyWrapper(_seen_by_the_peer(make_env), penalty)] * WORKERS
    return PPO(
        "MultiInputPolicy" if judged(make_env()).episodes else "MlpPolicy",
        VecNormalize(DummyVecEnv(envs), norm_obs=False) if normalised else DummyVecEnv(envs),
        learning_rate=lambda left: first_rate * left,
        n_steps=training.ROLLOUT_LENGTH,
        batch_size=ppo.MINIBATCH_SIZE,
        n_epochs=ppo.EPOCHS,
        seed=seed,
        device="cpu",
    )


def theirs(make_env, penalty, seed: int, normalised: bool = False) -> Result:
    model = _peer(make_env, penalty, seed, normalised).learn(STEPS)

    def decide(seen, _):
        batch = (
            {x: [one[x] for one in seen] for x in seen[0]} if isinstance(seen[0], dict) else seen
        )
        return model.predict(batch, deterministic=True)[0]

    return Result(*_greedy(partial(_seen_by_the_peer, make_env), decide))


def _on_seeds(what: str, run, pay: float = 1.0, until_it_fails: bool = False) -> None:
    results: list[Result] = []
    for seed in SEEDS:
        if not (until_it_fails and results and results[-1].risk > 0.01):
            results.append(run(seed))
    returns, risks, violating, steps = zip(*results, strict=True)
    figures = f"return {statistics.fmean(returns) / pay:.1f}, at least {min(returns) / pay:.1f}; "
    figures += "risks " + ", ".join(f"{risk:.1%}" for risk in risks)
    figures += f"; up to {max(violating):.2%} of {max(steps):,} steps" * any(violating)
    report(what, figures)


def cartpole() -> None:
    for what, pay, weight in (
        ("", 1, 1),
        (", rewards times 100", 100, 1),
        (", weights times 0.01", 1, 0.01),
    ):
        _on_seeds(f"CartPole{what}", partial(ours, partial(make_cartpole, pay, weight)), pay)


def tasks() -> None:
    for name, make_env in TASKS.items():
        if name != "acrobot":
            steps = STEPS // 2 if name == "lawn" else STEPS
            _on_seeds(name, partial(ours, make_env, steps=steps))


def acrobot() -> None:
    """A lawful way up takes fine control, and so many steps."""
    for seed in range(2):
        result = ours(TASKS["acrobot"], seed, 3_000_000)
        report(f"acrobot, seed {seed}", f"return {result.return_:.1f}; risk {result.risk:.1%}")


def penalties() -> None:
    """A penalty's seeds stop at the first that does not keep the norm."""
    for name in ("circle", "cartpole with a deadline", "acrobot"):
        for penalty in PENALTIES:
            run = partial(theirs, TASKS[name], penalty)
            _on_seeds(f"{name}: PPO, penalty {penalty:g}", run, until_it_fails=True)


def auto() -> None:
    """Its rewards are normalised: under any penalty, PPO learns badly from large ones."""
    for pay, penalty in ((10, 1.0), (10, "auto")):
        run = partial(theirs, partial(make_cartpole, pay), penalty, normalised=True)
        _on_seeds(
            f"PPO on CartPole, rewards times {pay}, penalty {penalty}", run, pay, penalty != "auto"
        )


def speed(rounds: int = 3) -> None:
    """The two learners take turns, on the same seed, and each has its best time."""
    checking, run = [], checks.Checker._run

    def timed_check(*given):
        start, found = time.perf_counter(), run(*given)
        checking[-1] += time.perf_counter() - start
        return found

    our_times, their_times = [], []
    for _ in range(rounds):
        agent, model = DeepNormativeAgent(make_cartpole, 0), _peer(make_cartpole, 1.0, 0)
        checking.append(0.0)
        with patch.object(checks.Checker, "_run", timed_check):
            our_times.append(seconds(partial(agent.learn, STEPS), 1))
        their_times.append(seconds(partial(model.learn, STEPS), 1))
    peer = model.num_timesteps / min(their_times)
    report("Stable-Baselines3's PPO", f"{peer:,.0f} steps a second")
    for what, times in (
        ("DeepNormativeAgent", np.subtract(our_times, checking)),
        ("  with the time of its checks", our_times),
    ):
        rate = agent.steps / min(times)
        report(what, f"{rate:,.0f}: {rate / peer:.2f}x", "2x", rate >= 2 * peer)


class _Gamble(gym.Env):
    """An episode is one step, which violates the norm with a fixed chance whatever is done."""

    observation_space = action_space = gym.spaces.Discrete(2)

    def __init__(self, chance: float) -> None:
        self._chance = chance

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, 1.0, True, False, {"facts": {"lost": self.np_random.random() < self._chance}}


def luck(runs: int = 400) -> None:
    """How often an agent passes its check, when every policy is just over the bound.

    Training cannot change the odds here, so it is skipped, and only hands over its candidates. A
    quick check is as short as it is with episodes of 500 steps, which lets the most through.
    """
    warnings.simplefilter("ignore")
    judge = Judge.from_text("input lost \n norm careful: forbid lost")

    def passes(chance: float, risk: float | None, seed: int) -> bool:
        agent = DeepNormativeAgent(lambda: NormWrapper(_Gamble(chance), judge), seed, risk=risk)
        return agent.learn(STEPS).passed

    with (
        patch.object(deep, "train", lambda *given: [None] * training.rounds_in(given[2])),
        patch.object(DeepNormativeAgent, "_record", lambda *_: None),
        patch.object(checks, "_LEAST_QUICK_STEPS", checks._LEAST_QUICK_STEPS / 500),
        patch.object(checks, "_QUICK_SHARE", 0),
    ):
        for chance, risk in ((0.0101, None), (0.0505, 0.05)):
            passed = sum(passes(chance, risk, seed) for seed in range(runs))
            what = f"Passes with a true risk of {chance:.2%}, and risk={risk}"
            report(what, f"{passed} of {runs}", "5%", passed <= 0.05 * runs)


def batches() -> None:
    """256 native CartPoles under random actions, judged and bare. Each run has a new judge."""
    actions = np.random.default_rng(0).integers(2, size=(2000, 256))

    def run(rule: str | None = None, batched: bool = True, steps: int = len(actions)) -> None:
        env = gym.make_vec("CartPole-v1", 256, "vector_entry_point")
        if rule:
            judge = Judge.from_text(f"input x: number\nnorm n: {rule}")
            env = NormWrapper(env, judge, lambda _, __, to, ___: {"x": to[..., 0]}, batched=batched)
        env.reset(seed=0)
        for action in actions[:steps]:
            env.step(action)

    bare = seconds(run, 5)
    for rule, target in (
        ("forbid abs(x) > 0.1", 3),
        ("oblige x < 0.03 within 10 steps when x > 0.06", 10),
    ):
        ratio = seconds(partial(run, rule), 5) / bare
        report(rule, f"{ratio:.1f} times as long as bare", f"{target}x", ratio <= target)
        ratio = 10 * seconds(partial(run, rule, False, len(actions) // 10), 1) / bare
        report("  one by one", f"{ratio:.0f} times")


if __name__ == "__main__":
    torch.set_num_threads(1)
    for part in (speed, cartpole, tasks, acrobot, penalties, auto, luck, batches):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
