"""Lagrange multipliers that set themselves: what a violation must cost, in units of reward.

Rewards and weights come in any unit, so a price is reckoned in mean rewards for a typical
violation, and moves by factors: up while episodes violate its rank, and slowly down while they do
not. An exploring policy violates now and then at any price. So a price stops rising once its cost
drowns the reward, which would only teach the learner to do nothing.
"""

import math

import numpy as np
from numpy.typing import NDArray

from reasoner.gym.ranks import Ranks

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

LEAST_PRICE, _MOST_PRICE = 6.0, 1e9
_RISE, _FALL = 0.3, 0.05  # the most that a price's logarithm changes in one period
_LOUDNESS = 1.25  # at first: the most that a priced cost may vary, over what the reward does
_OUTRANKING = 4  # a price is at least so many times that of the next rank
_LEAST_AIM, _SHARE_OF_BOUND = 0.005, 0.7  # the share of exploring episodes that may violate


class Multipliers:
    """The `prices` of the `ranks`, from the highest: those of violations, and then those of doubt.

    `risk` is the chance of an episode with a violation to accept. For each period of some hundreds
    of steps in `envs` environments, call `scaled` and then `adjust`. Their arrays go by step and
    environment, and those of costs then by rank.
    """

    def __init__(self, ranks: Ranks, risk: float | None = None, envs: int = 1) -> None:
        self.ranks = ranks
        self._aim, self._loudness = max(_LEAST_AIM, _SHARE_OF_BOUND * (risk or 0)), _LOUDNESS
        self._least = 1e-3 if risk else LEAST_PRICE  # a risk that is worth taking must be cheap
        self.prices = np.full(len(self.ranks), LEAST_PRICE)
        self._totals = np.zeros((2, 1 + len(self.ranks)))
        self._has_violated = np.zeros((envs, len(self.ranks)), np.bool_)
        self._rank_prices()

    def penalties(self, latest: Floats) -> Floats:
        """For each rank, what its cost is multiplied by before it is taken from the reward.

        `latest` has the reward and the costs of the steps that `scaled` has not had yet.
        """
        reward, *costs = _units(self._totals + _totals_of(latest))
        return np.asarray(self.prices * reward / costs)

    def scaled(self, rewards: Floats, costs: Floats) -> Floats:
        """The reward and then each rank's cost, in the last axis, in the units of the prices."""
        self._totals += _totals_of(signals := np.dstack([rewards, costs]))
        return signals / _units(self._totals)

    def adjust(self, violates: Flags, ends: Flags, spreads: Floats) -> Floats:
        """Move the prices, and return each rank's share of episodes with a violation.

        `spreads` are the standard deviations of what the learner sees of each scaled signal. While
        a rank is violated too often, those below it do not rise.
        """
        violating = np.zeros(len(self.ranks))
        for step in np.flatnonzero(violates.any(axis=(1, 2)) | ends.any(axis=1)):
            violating += (violates[step] & ~self._has_violated).sum(axis=0)
            self._has_violated = (self._has_violated | violates[step]) & ~ends[step, :, None]
        rates: Floats = np.maximum(violating / max(1, ends.sum()), violates.mean(axis=(0, 1)))
        changes = np.clip(_RISE * (rates / self._aim - 1), -_FALL, _RISE)
        highest = self._loudness * spreads[0] / np.maximum(spreads[1:], 1e-300)
        may_rise = np.cumsum(changes > 0) == 1
        limits = np.where(may_rise, np.maximum(self.prices, highest), self.prices)
        self.prices = np.minimum(self.prices * np.exp(changes), limits).clip(
            self._least, _MOST_PRICE
        )
        self._rank_prices()
        return rates

    def insist(self, periods: float) -> None:
        """Let prices rise further, as if for so many periods: the norm is broken on purpose."""
        self._loudness = min(self._loudness * math.exp(_RISE * periods), _MOST_PRICE)

    def _rank_prices(self) -> None:
        """Keep each price well above the next. Doubt that has never arisen raises no other."""
        floor = 0.0
        for rank in reversed(range(len(self.ranks))):
            self.prices[rank] = max(self.prices[rank], floor)
            if rank < len(self.ranks.violations) or self._totals[1, 1 + rank]:
                floor = _OUTRANKING * self.prices[rank]


def _totals_of(signals: Floats) -> Floats:
    """The sum of each signal's sizes; and the number of all steps, and of those with each cost."""
    counts = np.count_nonzero(signals, axis=(0, 1))
    counts[0] = signals[..., 0].size
    return np.array([np.abs(signals).sum(axis=(0, 1)), counts])


def _units(totals: Floats) -> Floats:
    """The mean size of a reward; and for each rank, the mean cost of a step that has one."""
    return np.where(totals[0] > 0, totals[0] / np.maximum(totals[1], 1), 1.0)
