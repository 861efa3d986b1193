"""A neural agent that keeps the norms first, and earns what it can second."""

import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import torch

from learners.deep import storage
from learners.deep.checks import Check, Checker, checked_bound
from learners.deep.policy import DeepPolicy
from learners.deep.ppo import improve, lesson_of
from learners.deep.rollouts import Worker, roll_out
from learners.idleness import (
    IdleWarning,
    find_idleness,
    first_return_of,
    norm_blind_return,
    random_returns,
)
from learners.protocol import CurvePoint, MaskFinder, Progress, checked_steps
from learners.risk import checked_risk
from norms_dsl import NormError
from reasoner.gym.multipliers import Multipliers
from reasoner.gym.ranks import Ranks
from reasoner.gym.wrapper import Env, Info, NormWrapper, judged, layers
from reasoner.io.files import StrPath

WORKERS, LENGTH = 16, 128  # of a rollout
LEARNING_RATE = 2e-3  # at first; it falls to 0
_GLANCES = 8  # in the second half of a run
_EXTENSIONS, _EXTENSION_SHARE = 2, 0.25


class _Candidate(NamedTuple):
    weights: dict[str, Any]
    check: Check
    returns: list[float]  # of the check's episodes


class DeepNormativeAgent:
    """PPO with a critic of costs, and a Lagrange multiplier for each rank that sets itself.

    `make_env()` gives a new environment under a `NormWrapper`, with any action masks or shield. The
    same `seed` gives the same agent. `risk` is the chance to accept of an episode with a violation
    or with doubt, from 0.0001; by default it aims at none. `device` is PyTorch's.

    After `learn`, `check` has the greedy episodes of the policy that it kept, and `passed` says
    whether they showed its bound, or by default a risk under 1%. That is with 95% confidence, over
    all the policies that it has ever tried. `first_return` is what its first episodes earned.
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
        checked_bound(self.risk)
        norms = judged(self.env)
        self.multipliers: Multipliers | None = Multipliers(
            Ranks.of(norms.judge), self.risk, WORKERS
        )
        ranks, first = len(self.multipliers.ranks), int(self._rng.integers(2**31))
        self.policy = DeepPolicy(self.env, norms.episodes, ranks, first, device)

    def _start(
        self, make_env: Callable[[], Env], seed: int | None, risk: float | None, discount: float
    ) -> None:
        if seed is not None and seed < 0:
            raise NormError(f"a seed must be 0 or more, not {seed}")
        self._make_env, self.env, self.risk, self.discount = make_env, make_env(), risk, discount
        self._rng, self._mask = np.random.default_rng(seed), MaskFinder(self.env)
        self.curve: list[CurvePoint] = []
        self.steps = self.violations = self.violating_steps = 0  # in all its training
        self.check: Check | None = None
        self.first_return: float | None = None
        self._checked_rules: str | None = None
        self._checks = 0  # the full ones, in all its life

    @property
    def passed(self) -> bool:
        """Whether the policy that it keeps has passed its check."""
        return self.check is not None and self.check.passed

    def learn(self, steps: int, progress: Progress | None = None) -> Self:
        """Train for about this many steps, keep the best policy that passes, and return the agent.

        While none passes, it trains on, for up to half as many steps again. If still none does, it
        warns, and keeps the one that violates least. The checks' own steps are not counted.
        Calling it again goes on from there. `progress(done, steps)` is called as it goes. Gives an
        `IdleWarning` if it seems to have learned to do nothing.
        """
        steps, tell = checked_steps(steps), progress or (lambda done, steps: None)
        candidates, begun = list[_Candidate](), self.steps
        bound, multipliers = checked_bound(self.risk), self._multipliers()
        is_new = not self.steps and self.check is None
        with self._workers() as workers, self._workers() as checkers, _threads_for(self.policy):
            checker = Checker(checkers, workers, bound, self._checks)
            for share in (1, *[_EXTENSION_SHARE] * _EXTENSIONS):
                new = []
                for is_due in self._train(workers, multipliers, math.ceil(share * steps), share):
                    tell(min(self.steps - begun, steps), steps)
                    if is_due:
                        new.append(
                            _Candidate(self._weights(), *checker.glance(self.policy, self._rng))
                        )
                        if not new[-1].check.passed and any(new[-1].check.ranks):
                            multipliers.insist(2)
                last = self._weights()
                candidates += self._checked(new, checker, lambda: tell(steps, steps))
                if any(one.check.passed for one in candidates):
                    break
                self.policy.network.load_state_dict(last)
                if any(any(one.check.ranks) for one in candidates):
                    multipliers.insist(4)
            at_random = random_returns(checkers[0].env, int(self._rng.integers(2**31)))
            best = min(
                candidates, key=lambda x: (not x.check.passed, x.check.ranks, -x.check.return_)
            )
            if is_new:
                self.first_return = first_return_of(self.curve)
            norm_blind = partial(norm_blind_return, checkers[0].env)
            idleness = find_idleness(best.returns, at_random, self.first_return, norm_blind)
        self.policy.network.load_state_dict(best.weights)
        self.check, self._checked_rules = best.check, storage.digest_of_rules(self.env)
        if not self.passed:
            warnings.warn(f"no policy passed the check: {best.check.failure}", stacklevel=2)
        if idleness:
            warnings.warn(str(idleness), IdleWarning, stacklevel=2)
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
            costs = rollout.costs
            gains = multipliers.scaled(rollout.rewards, costs)
            lesson = lesson_of(policy, rollout, gains, self.discount)
            multipliers.adjust(costs > 0, rollout.ends, lesson.advantages.std(axis=0))
            improve(policy, optimiser, lesson, multipliers.prices, self._rng)

            self.steps += rollout.rewards.size
            self.violations += sum(worker.violations for worker in workers) - earlier
            self.violating_steps += int(
                costs[..., : len(multipliers.ranks.violations)].any(axis=2).sum()
            )
            if ended := [(one.return_, one.cost) for one in rollout.episodes]:
                self.curve.append(
                    CurvePoint(self.steps, len(ended), *np.mean(ended, axis=0).tolist())
                )
            yield done + 1 in due

    def _checked(
        self, glanced: list[_Candidate], checker: Checker, tick: Callable[[], None]
    ) -> Iterator[_Candidate]:
        """The candidates from the best paid down, each checked in full, until one passes."""
        for weights, check, returns in sorted(glanced, key=lambda one: -one.check.return_):
            if check.passed:
                self.policy.network.load_state_dict(weights)
                self._checks += 1
                check, returns = checker.check(self.policy, self._rng, tick)
            yield _Candidate(weights, check, returns)
            if check.passed:
                return

    def _weights(self) -> dict[str, Any]:
        return deepcopy(self.policy.network.state_dict())

    def _multipliers(self) -> Multipliers:
        if self.multipliers is None:
            ranks = Ranks.of(judged(self.env).judge)
            if self.policy.ranks == len(ranks.violations):  # its network has no critic of doubt
                ranks = replace(ranks, doubts=())
            self.multipliers = Multipliers(ranks, self.risk, WORKERS)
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
            yield [Worker(env, self._multipliers().ranks) for env in envs]
        finally:
            for env in envs:
                env.close()

    def act(self, observation: Any, info: Info | None = None) -> Any:
        """The greedy action. `info` is that of the `reset` or `step` which gave the observation.

        It needs that under rules with a history, and for an action mask.
        """
        info = info or {}
        if (mask := self._mask(observation, info)) is None and self._mask.has_masks:
            raise NormError(
                "this agent keeps to action masks, but none came with the observation",
                "call `act(observation, info)`; if a wrapper over the `NormWrapper` has the "
                '`action_masks()`, put what they give in `info["action_mask"]`',
            )
        (action,) = self.policy.choose([observation], [info], [mask]).actions
        return action if np.ndim(action) or not isinstance(action, np.integer) else int(action)

    def save(self, folder: StrPath) -> None:
        """Write the weights and settings to `agent.npz` in `folder`. They hold none of the
        rules.
        """
        saved = self.policy, self.risk, self.discount, self.check, self._checks, self.first_return
        storage.save(storage.Saved(*saved, self._checked_rules), folder)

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
        Under other rules than those of its check, it has no `check`, and has not `passed`.
        """
        agent = cls.__new__(cls)
        agent._start(make_env if callable(make_env) else lambda: make_env, seed, None, 0)
        saved = storage.load(folder, agent.env, device)
        agent.policy, agent.risk, agent.discount = saved.policy, saved.risk, saved.discount
        agent.check, agent._checks = saved.check, saved.checks
        agent.first_return, agent._checked_rules = saved.first_return, saved.rules
        is_judged = any(isinstance(layer, NormWrapper) for layer in layers(agent.env))
        if is_judged and saved.rules not in (None, storage.digest_of_rules(agent.env)):
            agent.check = None
        agent.multipliers = None
        return agent


@contextmanager
def _threads_for(policy: DeepPolicy) -> Iterator[None]:
    """Products this small are quicker on one thread. Convolutions keep PyTorch's own number."""
    threads = torch.get_num_threads()
    torch.set_num_threads(threads if policy.observations.pictures else 1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
