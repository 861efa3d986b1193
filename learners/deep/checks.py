"""Greedy episodes, which show whether a policy keeps the norms.

The *risk* is the chance that an episode *fails*: that it has a violation beyond the budget, has a
step in doubt, or does not end. A *quick check* is a few episodes during training. A *full check* is
a statistical test that the risk is within a bound.

A run's last policy tends to come close to violating, so it is only one candidate among several.
Each full check of a candidate is a test that a policy over its bound could pass by luck. So the
tests share one allowance for error, by alpha spending: the k-th gets `ALPHA / (k + 1)**2`, and
those sum to less than `ALPHA` however many there are.

A *worker* is one environment, with the totals of its current `episode`. A *rank* is a group of
norms with the same priority. The *budget* is the number of violations that are free in an episode,
and an episode's `charges` are its costs in each rank beyond that. A step is *in doubt* if a missing
reading or a tie between arguments leaves open whether it violated a norm.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from learners.deep.policy import DeepPolicy
from learners.deep.rollouts import Episode, Worker, choose_for
from learners.protocol import MAX_STEPS
from learners.risk import upper_limit
from norms_dsl.diagnostics import NormError, listing

ALPHA = 0.05  # the most chance that an agent ever passes with a policy over its bound
DEFAULT_BOUND = 0.01  # on the risk, where none is given
LEAST_BOUND = 1e-4  # it takes some 44,000 episodes to show
_QUICK_SHARE = 0.01  # of a run's steps, which a quick check may take
_LEAST_QUICK_STEPS = 4000


class Check(NamedTuple):
    """What a policy did in some fresh episodes.

    Attributes:
        episodes: How many there were.
        return_: Their mean return.
        violating: How many had a violation beyond the agent's budget.
        ranks: For each rank of violations, and then of doubt, the share that had one.
        passed: Whether they show the agent's bound on the risk.
        in_doubt: How many had a step in doubt.
        cut: How many did not end by themselves within `MAX_STEPS`.
        failed: How many had a violation, had a step in doubt, or were cut.
        alpha: This check's part of the 5% that is allowed for error.
        costs: Their mean cost in each rank of violations, and then of doubt, from the highest.
            What the budget made free counts too.
        stalled: The norms that they violated, in ranks whose cost had stopped falling in training.
        budget: The violations that the agent may make for free in an episode.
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
    costs: tuple[float, ...] = ()
    stalled: tuple[str, ...] = ()
    budget: int = 0

    @property
    def risk_bound(self) -> float:
        """The upper limit of the risk, with 95% confidence over all of the agent's checks."""
        return upper_limit(self.failed, self.episodes, 1 - self.alpha)

    @property
    def findings(self) -> str:
        """What the episodes showed, in words."""
        text = f"{self.violating} of {self.episodes} fresh episodes had a violation"
        if self.budget:
            text += f" beyond the budget of {self.budget}"
        if self.in_doubt:
            text += f", and {self.in_doubt} had a step in doubt"
        if self.cut:
            text += f", and {self.cut} had not ended after {MAX_STEPS:,} steps"
        if self.stalled:
            text += f"; the cost of {listing(self.stalled)} had stopped falling"
        return text

    @property
    def cure(self) -> str:
        """Advice, in words, for when the check has not passed."""
        if self.cut:
            return "give the environment a `TimeLimit`, or accept a `risk`"
        if self.stalled:
            return "if that cannot be avoided, allow it with a `budget`; else train for longer"
        return "train for longer, or accept a `risk`"

    def to_dict(self) -> dict[str, object]:
        """What `norm train --json` prints as `check`."""
        return {
            "episodes": self.episodes,
            "return": self.return_,
            "violating": self.violating,
            "in_doubt": self.in_doubt,
            "cut": self.cut,
            "costs": list(self.costs),
            "stalled": list(self.stalled),
            "risk_bound": self.risk_bound,
            "passed": self.passed,
        }


def checked_bound(risk: float | None) -> float:
    """Return the bound that a check must show: `risk`, or the default if that is None.

    Raises `NormError` if it is too small for any number of episodes that could be run.
    """
    if risk is not None and risk < LEAST_BOUND:
        raise NormError(
            f"a risk of {risk:g} is too small for episodes to show; the least is {LEAST_BOUND:g}",
            "leave `risk` out, to train for no violations; for a proof, use a shield or `certify`",
        )
    return DEFAULT_BOUND if risk is None else risk


class _Test(NamedTuple):
    """A policy passes if at most `allowed` of `episodes` fail. `alpha` is its chance of error."""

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


class Trial(NamedTuple):
    """A `check`, with the `episodes` that it sums up."""

    check: Check
    episodes: list[Episode]


class Checker:
    """Checks policies against a bound on the risk.

    Args:
        workers: Workers that only checks use.
        others: The workers of training, which a full check borrows, since training is over by then.
        bound: The highest risk that may pass.
        checks: The number of full checks that the agent has made before.
        run_steps: The length of the run of training. A quick check takes a small share of that.
        tick: It is called for each episode, so that a progress bar can show that work goes on.

    Attributes:
        checks: The number of full checks that the agent has made, up to now.
    """

    def __init__(
        self,
        workers: Sequence[Worker],
        others: Sequence[Worker],
        bound: float,
        checks: int,
        run_steps: int,
        tick: Callable[[], None],
    ) -> None:
        self._own = list(workers)
        self._all = [*workers, *others]
        self._bound = bound
        self._tick = tick
        self.checks = checks
        self._quick_steps = max(_LEAST_QUICK_STEPS, _QUICK_SHARE * run_steps)

    def quick_check(self, policy: DeepPolicy, rng: np.random.Generator) -> Trial:
        """Run an episode in each of its own workers, and start more until its steps are used up.

        The policy passes if its share of failures is about what a full check would allow. That
        proves nothing, and only earns it a full check.
        """
        test = _design_test(self._bound, self.checks + 1)
        episodes = self._run(
            policy, self._own, rng, test.episodes, lambda steps, _: steps < self._quick_steps
        )
        allowed = math.ceil(test.allowed * len(episodes) / test.episodes)
        return _trial(episodes, allowed, ALPHA)

    def full_check(
        self, policy: DeepPolicy, rng: np.random.Generator, measures: bool = False
    ) -> Trial:
        """Run the agent's next statistical test, and stop early once the policy has failed it.

        With `measures`, a policy that has failed still runs for as long as a quick check would, so
        that its mean costs are worth reading.
        """
        self.checks += 1
        test = _design_test(self._bound, self.checks)

        def goes_on(steps: int, failed: int) -> bool:
            return failed <= test.allowed or (measures and steps < self._quick_steps)

        episodes = self._run(policy, self._all, rng, test.episodes, goes_on)
        return _trial(episodes, test.allowed, test.alpha)

    def _run(
        self,
        policy: DeepPolicy,
        workers: Sequence[Worker],
        rng: np.random.Generator,
        most: int,
        goes_on: Callable[[int, int], bool],
    ) -> list[Episode]:
        """Start up to `most` episodes, while `goes_on(steps, failed episodes)` holds.

        Each one that starts is finished, or the short ones would count for too much.
        """
        busy = list(workers)
        episodes: list[Episode] = []
        steps = failed = 0
        for worker in busy:
            worker.reset(int(rng.integers(2**31)), MAX_STEPS)
        while busy:
            steps += len(busy)
            for worker, action in zip(busy[:], choose_for(busy, policy).actions, strict=True):
                if not worker.step(action).has_ended:
                    continue
                episodes.append(worker.episode)
                failed += _has_failed(worker.episode)
                self._tick()
                if len(episodes) + len(busy) <= most and goes_on(steps, failed):
                    worker.reset(longest=MAX_STEPS)
                else:
                    busy.remove(worker)
        return episodes


def _has_failed(episode: Episode) -> bool:
    return episode.is_over_budget or episode.in_doubt or episode.is_cut


def _trial(episodes: list[Episode], allowed: int, alpha: float) -> Trial:
    """Sum up some episodes as a `Check`, which has passed if at most `allowed` of them failed."""
    failed = sum(map(_has_failed, episodes))
    check = Check(
        episodes=len(episodes),
        return_=float(np.mean([episode.return_ for episode in episodes])),
        violating=sum(episode.is_over_budget for episode in episodes),
        ranks=tuple(np.mean([episode.charges > 0 for episode in episodes], axis=0).tolist()),
        passed=failed <= allowed,
        in_doubt=sum(episode.in_doubt for episode in episodes),
        cut=sum(episode.is_cut for episode in episodes),
        failed=failed,
        alpha=alpha,
        costs=tuple(np.mean([episode.costs for episode in episodes], axis=0).tolist()),
    )
    return Trial(check, episodes)
