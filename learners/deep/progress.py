"""What a run's greedy episodes say of why a policy still violates a rank."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from learners.risk import upper_limit
from reasoner.gym.experience import Flags, Floats
from reasoner.gym.multipliers import Diagnosis, Multipliers


class _Sample(NamedTuple):
    """Of some episodes: the means of the return and of each rank's cost, and their errors."""

    means: Floats
    errors: Floats

    def is_dominated_by(self, other: "_Sample") -> Flags:
        """For each rank, whether the other clearly earned more, with no clearly higher cost."""
        is_clearly_higher = other.means - self.means > 2 * np.hypot(self.errors, other.errors)
        return np.asarray(is_clearly_higher[0] & ~is_clearly_higher[1:])


class GreedyRecord:
    """Follows the greedy episodes of one run, for its `multipliers`."""

    def __init__(self, multipliers: Multipliers) -> None:
        self._multipliers, self._samples = multipliers, list[_Sample]()

    def diagnose(self, returns: Sequence[float], charges: Sequence[Floats]) -> Diagnosis:
        """Take in the latest episodes, by each one's return and what each rank was charged.

        A policy that violates a rank because that pays stays near its worst cost, and near its best
        return. So it is *improving* if its cost is clearly under half of its worst. It is *harmed*
        by the price if it has lost return since an earlier check, and has no less cost for that.
        """
        experience, size = self._multipliers.experience, len(returns)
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
        """A share of episodes that is clearly over the aim counts as 1, however small it is.

        A rare violation needs the highest price, so that price must not be the slowest to rise.
        """
        least = np.array([1 - upper_limit(size - count, size, 0.95) for count in counts.tolist()])
        return np.where(least > self._multipliers.aim, 1.0, counts / size)
