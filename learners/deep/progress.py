"""Diagnosing, from a run's greedy episodes, why a policy still violates a rank of norms.

A *rank* is a group of norms with the same priority, and its *price* is its Lagrange multiplier. An
episode's *charges* are its costs in each rank, beyond the budget. The diagnosis tells the
multipliers whether to raise a price.

The multipliers' `aim` is the share of greedy episodes that may violate a rank. In their
`experience`, `least_costs` are those of the best training episode, and any cost above them is
*avoidable*.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from learners.risk import upper_limit
from reasoner.gym.experience import Flags, Floats
from reasoner.gym.multipliers import Diagnosis, Multipliers


class _Sample(NamedTuple):
    """The means of some episodes' return and of each rank's cost, and their standard errors."""

    means: Floats
    errors: Floats

    def is_dominated_by(self, other: "_Sample") -> Flags:
        """For each rank, whether the other clearly earned more, with no clearly higher cost."""
        is_clearly_higher = other.means - self.means > 2 * np.hypot(self.errors, other.errors)
        return np.asarray(is_clearly_higher[0] & ~is_clearly_higher[1:])


class GreedyRecord:
    """Follows the greedy episodes of one run, for its `multipliers`."""

    def __init__(self, multipliers: Multipliers) -> None:
        self._multipliers = multipliers
        self._samples: list[_Sample] = []

    def diagnose(self, returns: Sequence[float], charges: Sequence[Floats]) -> Diagnosis:
        """Record the latest episodes' returns and charges, and return a diagnosis of each rank.

        A policy that violates a rank because that pays stays near its worst cost, and near its best
        return. So it is *improving* if its cost is clearly under half of its worst. It is *harmed*
        by the price if it has lost return since an earlier check, and has no less cost for that.
        """
        experience = self._multipliers.experience
        size = len(returns)
        signals = np.column_stack([returns, np.array(charges)])
        sample = _Sample(signals.mean(axis=0), signals.std(axis=0) / size**0.5)
        counts = experience.is_avoidable(signals[:, 1:]).sum(axis=0)

        worst = np.max([earlier.means for earlier in (*self._samples, sample)], axis=0)[1:]
        highest = (sample.means + 2 * sample.errors)[1:]
        is_improving = highest - experience.least_costs < (worst - experience.least_costs) / 2
        is_harmed = np.zeros_like(is_improving)
        for earlier in self._samples:
            is_harmed |= sample.is_dominated_by(earlier)
        self._samples.append(sample)
        violates = counts > 0
        return Diagnosis(self._rates(counts, size), violates & is_improving, violates & is_harmed)

    def _rates(self, counts: Floats, size: int) -> Floats:
        """Return each rank's rate of violation, where `counts` of `size` episodes violated.

        A rate that is clearly over the multipliers' aim is given as 1, however small it is. A rare
        violation needs the highest price, so that price must not be the slowest to rise.
        """
        least = np.array([1 - upper_limit(size - count, size, 0.95) for count in counts.tolist()])
        return np.where(least > self._multipliers.aim, 1.0, counts / size)
