"""A neural agent that keeps the norms first, and earns what it can second."""

import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any, NamedTuple, Self

import numpy as np
import torch

from learners.deep import storage
from learners.deep.checks import Check, Checker
from learners.deep.policy import DeepPolicy
from learners.deep.ppo import improve, lesson_of
from learners.deep.rollouts import Worker, roll_out
from learners.protocol import CurvePoint, Progress, checked_steps, mask_reader
from learners.risk import checked_risk
from norms_dsl import NormError
from reasoner.gym.multipliers import Multipliers
from reasoner.gym.wrapper import Env, Info, judged
from reasoner.io.files import StrPath

WORKERS, LENGTH = 16, 128  # of a rollout
LEARNING_RATE = 2e-3  # at first; it falls to 0
_GLANCES = 8  # in the second half of a run
_EXTENSIONS, _EXTENSION_SHARE = 2, 0.25


class _Candidate(NamedTuple):
    weights: dict[str, Any]
    check: Check


class DeepNormativeAgent:
    """PPO with a critic of costs, and a Lagrange multiplier for each rank that sets itself.

    `make_env()` gives a new environment under a `NormWrapper`, with any action masks or shield. The
    same `seed` gives the same agent. `risk` is the chance of an episode with a violation to accept;
    by default it aims at none. `device` is PyTorch's.

    After `learn`, `check` has the greedy episodes of the policy that it kept, and `passed` says
    whether they showed its bound, or by default a risk under 1%, with 95% confidence.
    """

    def __init__(
        self,
        make_env: Callable[[], Env],
        seed: int | None = None,
        *,
        risk: float | None = None,
        discount: float = 0.99,
        device: Any = "cpu",
    ) -> None:
        if not callable(make_env):
            help = "give a function that makes one, since the agent trains in several at once"
            raise NormError(f"`make_env` is a `{type(make_env).__name__}`, not a function", help)
        if not 0 < discount < 1:
            raise NormError(f"the discount must be between 0 and 1, not {discount}")
        self._start(make_env, seed, checked_risk(risk), discount)
        norms = judged(self.env)
        self.multipliers: Multipliers | None = Multipliers(norms.judge.program, self.risk, WORKERS)
        ranks, first = len(self.multipliers.ranks), int(self._rng.integers(2**31))
        self.policy = DeepPolicy(self.env, norms.episodes, ranks, first, device)

    def _start(
        self, make_env: Callable[[], Env], seed: int | None, risk: float | None, discount: float
    ) -> None:
        if seed is not None and seed < 0:
            raise NormError(f"a seed must be 0 or more, not {seed}")
        self._make_env, self.env, self.risk, self.discount = make_env, make_env(), risk, discount
        self._rng, self._mask = np.random.default_rng(seed), mask_reader(self.env)
        self.curve: list[CurvePoint] = []
        self.steps = self.violations = self.violating_steps = 0  # in all its training
        self.check: Check | None = None

    @property
    def passed(self) -> bool:
        """Whether the policy that it keeps has passed its check."""
        return self.check is not None and self.check.passed

    def learn(self, steps: int, progress: Progress | None = None) -> Self:
        """Train for about this many steps, keep the best policy that passes, and return the agent.

        While none passes, it trains on, for up to half as many steps again. If still none does, it
        warns, and keeps the one that violates least. The checks' own steps are not counted.
        Calling it again goes on from there. `progress(done, steps)` is called as it goes.
        """
        steps, tell = checked_steps(steps), progress or (lambda done, steps: None)
        candidates, begun = list[_Candidate](), self.steps
        with self._workers() as workers, self._workers() as checkers, _threads_for(self.policy):
            multipliers = self._multipliers()
            checker = Checker(checkers, workers, self.risk, multipliers.by_rank)
            for share in (1, *[_EXTENSION_SHARE] * _EXTENSIONS):
                new = []
                for is_due in self._train(workers, multipliers, math.ceil(share * steps), share):
                    tell(min(self.steps - begun, steps), steps)
                    if is_due:
                        new.append(
                            _Candidate(self._weights(), checker.glance(self.policy, self._rng))
                        )
                        if not new[-1].check.passed:
                            multipliers.insist(2)
                last = self._weights()
                candidates += self._checked(new, checker, lambda: tell(steps, steps))
                if any(one.check.passed for one in candidates):
                    break
                self.policy.network.load_state_dict(last)
                multipliers.insist(4)
        best = min(candidates, key=lambda x: (not x.check.passed, x.check.ranks, -x.check.return_))
        self.policy.network.load_state_dict(best.weights)
        self.check = best.check
        if not self.passed:
            warnings.warn(failure_of(best.check), stacklevel=2)
        return self

    def _train(
        self, workers: list[Worker], multipliers: Multipliers, steps: int, pace: float
    ) -> Iterator[bool]:
        """Update the policy, again and again. After each, says whether it is to be a candidate."""
        policy, rounds = self.policy, math.ceil(steps / (WORKERS * LENGTH))
        lengths = np.diff(np.linspace(0, math.ceil(steps / WORKERS), rounds + 1, dtype=int))
        due = {math.ceil(rounds * (1 - n / _GLANCES / 2)) for n in range(_GLANCES)}
        for worker in workers:
            worker.reset(int(self._rng.integers(2**31)))
        optimiser = torch.optim.Adam(policy.network.parameters(), eps=1e-5, fused=True)
        for done, length in enumerate(lengths.tolist()):
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * pace * (1 - done / rounds)
            earlier = sum(worker.violations for worker in workers)
            rollout = roll_out(workers, policy, length, self._rng)
            costs = multipliers.by_rank(rollout.costs)
            gains = multipliers.scaled(rollout.rewards, costs)
            lesson = lesson_of(policy, rollout, gains, self.discount)
            multipliers.adjust(costs > 0, rollout.ends, lesson.advantages.std(axis=0))
            improve(policy, optimiser, lesson, multipliers.prices, self._rng)

            self.steps += rollout.rewards.size
            self.violations += sum(worker.violations for worker in workers) - earlier
            self.violating_steps += int(costs.any(axis=2).sum())
            if ended := [(one.return_, one.costs.sum()) for one in rollout.episodes]:
                self.curve.append(
                    CurvePoint(self.steps, len(ended), *np.mean(ended, axis=0).tolist())
                )
            yield done + 1 in due

    def _checked(
        self, glanced: list[_Candidate], checker: Checker, tick: Callable[[], None]
    ) -> Iterator[_Candidate]:
        """The candidates from the best paid down, each checked in full, until one passes."""
        for weights, check in sorted(glanced, key=lambda one: -one.check.return_):
            if check.passed:
                self.policy.network.load_state_dict(weights)
                check = checker.check(self.policy, self._rng, tick)
            yield _Candidate(weights, check)
            if check.passed:
                return

    def _weights(self) -> dict[str, Any]:
        return deepcopy(self.policy.network.state_dict())

    def _multipliers(self) -> Multipliers:
        if self.multipliers is None:
            self.multipliers = Multipliers(judged(self.env).judge.program, self.risk, WORKERS)
        if len(self.multipliers.ranks) != self.policy.ranks:
            raise NormError("the rules have another number of ranks than the agent was made for")
        return self.multipliers

    @contextmanager
    def _workers(self) -> Iterator[list[Worker]]:
        envs = [self._make_env() for _ in range(WORKERS)]
        if len({id(env.unwrapped) for env in (self.env, *envs)}) <= WORKERS:
            help = "it must make a new one at each call, with its own `gymnasium.make`"
            raise NormError("`make_env` gives the same environment again", help)
        try:
            yield list(map(Worker, envs))
        finally:
            for env in envs:
                env.close()

    def act(self, observation: Any, info: Info | None = None) -> Any:
        """The greedy action. `info` is that of the `reset` or `step` which gave the observation.

        It needs that under rules with a history, and for a mask that only `info` gives.
        """
        info = info or {}
        (action,) = self.policy.choose([observation], [info], [self._mask(info)]).actions
        return action if np.ndim(action) or not isinstance(action, np.integer) else int(action)

    def save(self, folder: StrPath) -> None:
        """Write the weights and settings to `agent.npz` in `folder`. They hold none of the
        rules.
        """
        storage.save(storage.Saved(self.policy, self.risk, self.discount, self.check), folder)

    @classmethod
    def load(
        cls,
        folder: StrPath,
        make_env: Callable[[], Env] | Env,
        seed: int | None = None,
        *,
        device: Any = "cpu",
    ) -> Self:
        """The agent saved in `folder`, for environments with the same spaces.

        To act, one environment will do for `make_env`. `seed` is for any further training.
        """
        agent = cls.__new__(cls)
        agent._start(make_env if callable(make_env) else lambda: make_env, seed, None, 0)
        agent.policy, agent.risk, agent.discount, agent.check = storage.load(
            folder, agent.env, device
        )
        agent.multipliers = None
        return agent


def failure_of(check: Check) -> str:
    return (
        f"no policy passed the check: the one that is kept had a violation in {check.violating} of "
        f"{check.episodes} fresh episodes; train for longer, or accept a `risk`"
    )


@contextmanager
def _threads_for(policy: DeepPolicy) -> Iterator[None]:
    """Products this small are quicker on one thread. Convolutions keep PyTorch's own number."""
    threads = torch.get_num_threads()
    torch.set_num_threads(threads if policy.observations.pictures else 1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
