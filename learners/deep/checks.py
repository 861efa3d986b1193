"""Greedy episodes, which decide the policy that an agent keeps.

A run's last policy tends to come close to violating, so it is only one candidate among several.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from learners.deep.policy import DeepPolicy
from learners.deep.rollouts import Episode, Worker, choose_for
from learners.risk import upper_limit

DEFAULT_BOUND = 0.01  # on the risk, where none is given: 300 clean episodes show it
EPISODES, _MOST_EPISODES = 300, 30_000
_GLANCE_STEPS = 4000


class Check(NamedTuple):
    """What a policy did in some fresh `episodes`: its mean `return_`, how many were `violating`,
    and the share that violated each of the `ranks`. It has `passed` if that shows its bound.
    """

    episodes: int
    return_: float
    violating: int
    ranks: tuple[float, ...]
    passed: bool

    @property
    def risk_bound(self) -> float:
        """The exact one-sided 95% upper limit of the chance of an episode with a violation."""
        return upper_limit(self.violating, self.episodes)

    def to_dict(self) -> dict[str, Any]:
        """What `norm train --json` prints as `check`."""
        figures = {"episodes": self.episodes, "return": self.return_, "violating": self.violating}
        return figures | {"risk_bound": self.risk_bound, "passed": self.passed}


class Checker:
    """Checks a policy against a bound on the `risk`, in the environments of its own `workers`.

    A full check comes between runs of training, so it borrows the `others` too.
    """

    def __init__(
        self,
        workers: Sequence[Worker],
        others: Sequence[Worker],
        risk: float | None,
        by_rank: Callable[[Any], Any],
    ) -> None:
        self._own, self._workers, self._by_rank = len(workers), [*workers, *others], by_rank
        self.bound = risk or DEFAULT_BOUND
        self.episodes = min(_MOST_EPISODES, max(EPISODES, math.ceil(3 / self.bound)))
        self._allowed = 0
        while (
            self._allowed < self.episodes
            and upper_limit(self._allowed + 1, self.episodes) <= self.bound
        ):
            self._allowed += 1

    def glance(self, policy: DeepPolicy, rng: np.random.Generator) -> Check:
        """An episode for each of its own workers, and more if they are short. It has passed if
        those do not look too risky.
        """
        found = self._run(policy, self._workers[: self._own], self.episodes, rng, _GLANCE_STEPS)
        expected = math.ceil(self._allowed * found.episodes / self.episodes)
        return found._replace(passed=found.violating <= expected)

    def check(
        self, policy: DeepPolicy, rng: np.random.Generator, tick: Callable[[], None]
    ) -> Check:
        """All the `episodes`, or as many as it takes to fail. `tick` is called for each."""
        return self._run(policy, self._workers, self._allowed, rng, math.inf, tick)

    def _run(
        self,
        policy: DeepPolicy,
        workers: Sequence[Worker],
        allowed: int,
        rng: Any,
        steps: float,
        tick: Callable[[], None] = lambda: None,
    ) -> Check:
        """No episode starts after these `steps`, or after more than `allowed` have violated. Each
        one that starts is finished, or the short ones would count for too much.
        """
        busy, episodes, violating = list(workers), list[Episode](), 0
        for worker in busy:
            worker.reset(int(rng.integers(2**31)))
        while busy:
            steps -= len(busy)
            for worker, action in zip(busy[:], choose_for(busy, policy).actions, strict=True):
                if worker.step(action)[2]:
                    episodes.append(Episode(worker.return_, worker.costs))
                    violating += bool(worker.costs.any())
                    tick()
                    if (
                        len(episodes) + len(busy) <= self.episodes
                        and violating <= allowed
                        and steps > 0
                    ):
                        worker.reset()
                    else:
                        busy.remove(worker)
        ranks = (self._by_rank(np.array([one.costs for one in episodes])) > 0).mean(axis=0)
        return_ = float(np.mean([one.return_ for one in episodes]))
        return Check(len(episodes), return_, violating, tuple(ranks.tolist()), violating <= allowed)
