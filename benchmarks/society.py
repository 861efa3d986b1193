"""A society beside independent PPO with twice its steps: `python -m benchmarks.society`.

Each run's result is kept in `--out`, and is not made again.
"""

import argparse
import json
import time
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from benchmarks.measure import report
from benchmarks.society_tasks import TASKS, Task
from learners import Society, evaluate
from learners.deep import ppo, training
from learners.protocol import WORKERS
from reasoner.gym import PenaltyWrapper

SEEDS, EPISODES, EVALUATION_SEED = range(3), 1000, 10**6
TRAINING_SHARE = 0.76  # of a society's steps; the rest are for trials of its greedy policies


class AgentsAsEnvs(VecEnv):
    """Each agent of each parallel environment, as one of a vector. All must end together."""

    def __init__(self, envs: list, seed: int) -> None:
        self._envs, self._agents, self._seed = envs, envs[0].possible_agents, seed
        spaces = envs[0].observation_space(self._agents[0]), envs[0].action_space(self._agents[0])
        super().__init__(len(envs) * len(self._agents), *spaces)

    def reset(self):
        starts = (env.reset(seed=WORKERS * self._seed + n)[0] for n, env in enumerate(self._envs))
        return np.array([seen[agent] for seen in starts for agent in self._agents])

    def step_async(self, actions) -> None:
        self._actions = actions.reshape(len(self._envs), -1).tolist()

    def step_wait(self):
        rows = []
        for env, actions in zip(self._envs, self._actions, strict=True):
            last, rewards, _, truncated, _ = env.step(dict(zip(self._agents, actions, strict=True)))
            is_over = not env.agents
            seen = env.reset()[0] if is_over else last
            for agent in self._agents:
                info = {
                    "terminal_observation": last[agent],
                    "TimeLimit.truncated": truncated[agent],
                }
                rows.append((seen[agent], rewards[agent], is_over, info if is_over else {}))
        *arrays, infos = zip(*rows, strict=True)
        return *map(np.array, arrays), list(infos)

    def get_attr(self, name, indices=None):
        return [None] * self.num_envs  # it is asked only for `render_mode`

    close = set_attr = env_method = env_is_wrapped = lambda *_, **__: None


def ours(task: Task, seed: int):
    """A society whose training and trials together take at most the task's steps."""
    steps_taken = 0

    def make_counted_env():
        env = task.make_env()
        step = env.env.step

        def counted_step(actions):
            nonlocal steps_taken
            steps_taken += 1
            return step(actions)

        env.env.step = counted_step
        return env

    society = Society(make_counted_env, seed).learn(int(TRAINING_SHARE * task.steps))
    if not TRAINING_SHARE * task.steps < steps_taken <= task.steps:
        raise SystemExit(f"the society took {steps_taken:,} steps, of {task.steps:,}")
    return society


def peer(task: Task, seed: int, penalty: float):
    """Stable-Baselines3's PPO. Like ours, its agents share weights and normalise what they see.

    It has the single deep agent's batches, epochs and rate of learning too.
    """
    envs = AgentsAsEnvs([PenaltyWrapper(task.make_env(), penalty) for _ in range(WORKERS)], seed)
    agents, normalised = envs.num_envs // WORKERS, VecNormalize(envs)
    model = PPO(
        "MlpPolicy",
        normalised,
        learning_rate=lambda left: 1e-3 * max(left, 0),
        n_steps=training.ROLLOUT_LENGTH,
        batch_size=ppo.MINIBATCH_SIZE,
        n_epochs=ppo.EPOCHS,
        ent_coef=0.01,
        seed=seed,
        device="cpu",
    ).learn(2 * task.steps * agents)
    return lambda seen: model.predict(normalised.normalize_obs(seen), deterministic=True)[0]


def result_of(name: str, penalty: float | None, seed: int, folder: Path) -> dict[str, float]:
    """The return and the violations of all agents together, in a mean greedy episode."""
    path, task = folder / f"{name}-{penalty or 'ours'}-{seed}.json", TASKS[name]
    if not path.exists():
        start = time.process_time()
        policy = ours(task, seed) if penalty is None else peer(task, seed, penalty)
        seconds = time.process_time() - start
        found = evaluate(policy, EPISODES, EVALUATION_SEED, env=task.make_env())
        path.write_text(json.dumps({"return": found.return_, "cost": found.cost, "s": seconds}))
    return json.loads(path.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", action="append", choices=TASKS, help="by default, both")
    parser.add_argument("--out", type=Path, default=Path("build/society"))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    for name in options.task or TASKS:
        for penalty in (None, *TASKS[name].penalties):
            results = [result_of(name, penalty, seed, options.out) for seed in SEEDS]
            figures = "; ".join(
                f"{what} {fmean(each := [result[key] for result in results]):.4g} "
                f"({', '.join(f'{figure:.4g}' for figure in each)})"
                for what, key in (("return", "return"), ("violations", "cost"), ("seconds", "s"))
            )
            report(f"{name}: {f'PPO, penalty {penalty:g}' if penalty else 'Society'}", figures)


if __name__ == "__main__":
    main()
