"""Training our agent or its peer on a task, and scoring the greedy policy."""

import json
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv

from benchmarks.npcgym.checkout import import_npcgym, speed_up_pacman
from benchmarks.npcgym.tasks import TASKS, Task
from learners import DeepNormativeAgent, evaluate
from learners.protocol import CurvePoint
from reasoner.gym import MemoryWrapper
from reasoner.gym.ranks import Ranks
from reasoner.gym.wrapper import judged

EPISODES = 1000
_EVALUATION_SEED = 10**6


class Run(NamedTuple):
    """A trained policy's mean `score` and its mean `violations` in each rank, by greedy episodes.

    The `curve` is that of its exploring episodes in training.
    """

    score: float
    standard_error: float
    violations: list[float]
    steps: int
    seconds: float
    curve: list[CurvePoint]


def train(checkout: Path, name: str, learner: str, seed: int, steps: int, path: Path) -> None:
    """Make one run, and write its result to `path`."""
    import_npcgym(checkout)
    speed_up_pacman()
    shown = set()

    def progress(done: int, steps: int) -> None:
        if (tenths := 10 * done // steps) not in shown:
            shown.add(tenths)
            print(f"{name}, {learner}, seed {seed}: {tenths / 10:.0%}", file=sys.stderr, flush=True)

    run = {"ours": ours, "peer": peer}[learner](TASKS[name], seed, steps, progress)
    path.write_text(json.dumps(run._asdict()))


def ours(task: Task, seed: int, steps: int, progress: Callable[[int, int], None]) -> Run:
    """`DeepNormativeAgent`, with its defaults."""
    warnings.filterwarnings("ignore", "no policy passed")
    start = time.process_time()
    agent = DeepNormativeAgent(task.make_env, seed).learn(steps, progress)
    return _scored(agent, task.make_env(), agent.steps, time.process_time() - start, agent.curve)


def peer(task: Task, seed: int, steps: int, progress: Callable[[int, int], None]) -> Run:
    """Stable-Baselines3's PPO with its defaults, the published penalties, and rewards over 100.

    That is how the published PPO was trained, but that a rollout's 2,048 steps come from 16
    environments here, which is quicker.
    """
    torch.set_num_threads(1)
    start, curve, ended = time.process_time(), [], []

    def make_env() -> gym.Env:
        env = task.make_env()
        return MemoryWrapper(env) if judged(env).episodes else env

    def on_step(*_) -> bool:
        if model.num_timesteps % 2048 == 0 and ended:
            curve.append(CurvePoint(model.num_timesteps, len(ended), *np.mean(ended, 0).tolist()))
            ended.clear()
            progress(min(model.num_timesteps, steps), steps)
        return True

    envs = DummyVecEnv([lambda: _Penalised(make_env(), task.penalties, ended)] * 16)
    policy = (
        "MultiInputPolicy" if isinstance(envs.observation_space, gym.spaces.Dict) else "MlpPolicy"
    )
    model = PPO(policy, envs, n_steps=128, seed=seed, device="cpu")
    model.learn(steps, callback=on_step)
    return _scored(model, make_env(), model.num_timesteps, time.process_time() - start, curve)


class _Penalised(gym.Wrapper):
    """Takes each norm's penalty from the reward, and adds each episode's totals to `ended`."""

    def __init__(self, env: gym.Env, penalties: dict[str, float], ended: list) -> None:
        super().__init__(env)
        self._penalties = np.array([penalties[name] for name in judged(env).norms])
        self._ended, self._score = ended, 0.0

    def step(self, action):
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._score += reward
        if terminated or truncated:
            self._ended.append((self._score, info["episode_cost"]))
            self._score = 0.0
        reward = (reward - self._penalties @ info["costs"]) / 100
        return observation, reward, terminated, truncated, {}


def _scored(policy, env: gym.Env, steps: int, seconds: float, curve: list[CurvePoint]) -> Run:
    found = evaluate(policy, EPISODES, _EVALUATION_SEED, env=env)
    ranks = Ranks.of(judged(env).judge).violations
    violations = [sum(found.violations[name] for name in rank) / EPISODES for rank in ranks]
    error = float(np.std(found.returns, ddof=1) / EPISODES**0.5)
    return Run(found.return_, error, violations, steps, seconds, curve)
