"""Greedy episodes, which decide the policy that an agent keeps.

A run's last policy tends to come close to violating, so it is only one candidate among several.
Each full check of a candidate is a test that a policy over its bound could pass by luck. So the
tests share one allowance for error, by alpha spending: the k-th gets `ALPHA / (k + 1)**2`, and
those sum to less than `ALPHA` however many there are.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from learners.deep.policy import DeepPolicy
from learners.deep.rollouts import Episode, Worker, choose_for
from learners.protocol import MAX_STEPS
from learners.risk import upper_limit
from norms_dsl import NormError

ALPHA = 0.05  # the most chance that an agent ever passes with a policy over its bound
DEFAULT_BOUND = 0.01  # on the risk, where none is given
LEAST_BOUND = 1e-4  # it takes some 44,000 episodes to show
_GLANCE_STEPS = 4000


class Check(NamedTuple):
    """What a policy did in some fresh episodes.

    Attributes:
        episodes: How many there were.
        return_: Their mean return.
        violating: How many had a violation.
        ranks: For each rank of violations, and then of doubt, the share that had one.
        passed: Whether they show the agent's bound on the risk.
        in_doubt: How many had a step in doubt.
        cut: How many did not end by themselves within `MAX_STEPS`.
        failed: How many had a violation, had a step in doubt, or were cut.
        alpha: This check's part of the 5% that is allowed for error.
    """

    episodes: int
    return_: float
    violating: int
    ranks: tuple[float, ...]
    passed: bool
    in_doubt: int = 0
    cut: int = 0
    failed: int = 0
    alpha: float = ALPHA

    @property
    def risk_bound(self) -> float:
        """The upper limit of the risk, with 95% confidence over all of the agent's checks."""
        return upper_limit(self.failed, self.episodes, 1 - self.alpha)

    @property
    def findings(self) -> str:
        """What the episodes showed, in words."""
        text = f"{self.violating} of {self.episodes} fresh episodes had a violation"
        if self.in_doubt:
            text += f", and {self.in_doubt} had a step in doubt"
        if self.cut:
            text += f", and {self.cut} had not ended after {MAX_STEPS:,} steps"
        return text

    @property
    def failure(self) -> str:
        """Why it has not passed, and what to do."""
        cure = "give the environment a `TimeLimit`" if self.cut else "train for longer"
        return f"for the one that is kept, {self.findings}; {cure}, or accept a `risk`"

    def to_dict(self) -> dict[str, Any]:
        """What `norm train --json` prints as `check`."""
        return {
            "episodes": self.episodes,
            "return": self.return_,
            "violating": self.violating,
            "in_doubt": self.in_doubt,
            "cut": self.cut,
            "risk_bound": self.risk_bound,
            "passed": self.passed,
        }


def checked_bound(risk: float | None) -> float:
    """The bound that a check must show for this `risk`. Raises `NormError` if none could."""
    if risk is not None and risk < LEAST_BOUND:
        raise NormError(
            f"a risk of {risk:g} is too small for episodes to show; the least is {LEAST_BOUND:g}",
            "leave `risk` out, to train for no violations; for a proof, use a shield or `certify`",
        )
    return DEFAULT_BOUND if risk is None else risk


class _Test(NamedTuple):
    """A policy passes if at most `allowed` of these many `episodes` fail."""

    episodes: int
    allowed: int
    alpha: float


def _design_test(bound: float, number: int) -> _Test:
    """The test for an agent's full check with this `number`, from 1.

    It has as many episodes as it takes to show the bound if all are clean; but never fewer than for
    the default bound, so that a higher one can allow some failures.
    """
    alpha = ALPHA / (number + 1) ** 2
    episodes = math.ceil(math.log(alpha) / math.log1p(-min(bound, DEFAULT_BOUND)))
    allowed = 0
    while allowed < episodes and upper_limit(allowed + 1, episodes, 1 - alpha) <= bound:
        allowed += 1
    return _Test(episodes, allowed, alpha)


class Checker:
    """Checks policies against a `bound` on the risk, in the environments of its own `workers`.

    A full check comes between runs of training, so it borrows the `others` too. `earlier` is the
    number of full checks that the agent has made before. Both methods give the check, and the
    return of each of its episodes.
    """

    def __init__(
        self, workers: Sequence[Worker], others: Sequence[Worker], bound: float, earlier: int
    ) -> None:
        self._own, self._all = list(workers), [*workers, *others]
        self._bound, self._number = bound, earlier + 1
        self._test = _design_test(bound, self._number)

    def glance(self, policy: DeepPolicy, rng: np.random.Generator) -> tuple[Check, list[float]]:
        """An episode for each of its own workers, and more if they are short.

        It has passed if those do not look too risky, which only earns it a full check.
        """
        test = self._test
        episodes = self._run(policy, self._own, test.episodes, rng, _GLANCE_STEPS)
        return _summary(episodes, math.ceil(test.allowed * len(episodes) / test.episodes), ALPHA)

    def check(
        self, policy: DeepPolicy, rng: np.random.Generator, tick: Callable[[], None]
    ) -> tuple[Check, list[float]]:
        """All the episodes of the next test, or as many as it takes to fail.

        `tick` is called for each.
        """
        test = self._test
        episodes = self._run(policy, self._all, test.allowed, rng, math.inf, tick)
        self._number += 1
        self._test = _design_test(self._bound, self._number)
        return _summary(episodes, test.allowed, test.alpha)

    def _run(
        self,
        policy: DeepPolicy,
        workers: Sequence[Worker],
        allowed: int,
        rng: np.random.Generator,
        steps: float,
        tick: Callable[[], None] = lambda: None,
    ) -> list[Episode]:
        """No episode starts after these `steps`, or after more than `allowed` have failed. Each
        one that starts is finished, or the short ones would count for too much.
        """
        busy, episodes, failed = list(workers), list[Episode](), 0
        for worker in busy:
            worker.reset(int(rng.integers(2**31)), MAX_STEPS)
        while busy:
            steps -= len(busy)
            for worker, action in zip(busy[:], choose_for(busy, policy).actions, strict=True):
                if worker.step(action)[2]:
                    episodes.append(worker.episode)
                    failed += _has_failed(episodes[-1])
                    tick()
                    is_wanted = len(episodes) + len(busy) <= self._test.episodes
                    if is_wanted and failed <= allowed and steps > 0:
                        worker.reset(longest=MAX_STEPS)
                    else:
                        busy.remove(worker)
        return episodes


def _has_failed(episode: Episode) -> bool:
    return episode.cost > 0 or episode.in_doubt or episode.cut


def _summary(episodes: list[Episode], allowed: int, alpha: float) -> tuple[Check, list[float]]:
    returns, failed = [episode.return_ for episode in episodes], sum(map(_has_failed, episodes))
    check = Check(
        episodes=len(episodes),
        return_=float(np.mean(returns)),
        violating=sum(episode.cost > 0 for episode in episodes),
        ranks=tuple(np.mean([episode.costs > 0 for episode in episodes], axis=0).tolist()),
        passed=failed <= allowed,
        in_doubt=sum(episode.in_doubt for episode in episodes),
        cut=sum(episode.cut for episode in episodes),
        failed=failed,
        alpha=alpha,
    )
    return check, returns
