"""Statistics of what a learner has met in training, from which the prices of violations are set."""

from collections import Counter, deque

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

_EPISODES = 50  # the number of the first episodes that it keeps, and of the latest
_NEARLY_ALL = 0.8  # as a share of those
_ROUNDING = 1e-6  # the share by which two sums of the same costs may differ


class Experience:
    """The rewards and costs of several environments that run side by side.

    A step's *signals* are its reward, and then its cost in each rank.

    Args:
        ranks: The number of ranks of cost.
        envs: The number of environments.
        discount: The learner's discount.
        explores: Whether the learner is known to explore. If not, `least_costs` stay 0.

    Attributes:
        lowest: For each signal, the lowest discounted sum that an episode has reached, or 0.
        highest: The highest such sum, or 0.
        total_costs: Each rank's cost, summed over all steps.
        costly_steps: For each rank, the number of steps that had a cost.
        least_costs: The costs of the episode that has done best, rank by rank. So much may be
            unavoidable, as a lower rank's violation is in a dilemma.
    """

    def __init__(self, ranks: int, envs: int, discount: float, explores: bool) -> None:
        self._discount, self._explores = discount, explores
        self.lowest, self.highest = np.zeros(1 + ranks), np.zeros(1 + ranks)
        self.total_costs, self.costly_steps = np.zeros(ranks), np.zeros(ranks)
        self.least_costs = np.zeros(ranks)
        self._lowest_return = self._highest_return = 0.0  # of whole episodes, with no discount
        # For the episode that is on in each environment:
        self._sums = np.zeros((envs, 1 + ranks))
        self._discounted_sums = np.zeros((envs, 1 + ranks))
        self._first_returns: list[float] = []
        self._latest_episodes = deque[Floats](maxlen=_EPISODES)
        # Since `take_violation_rates` was last called:
        self._violating_episodes = np.zeros(ranks)
        self._violating_steps = np.zeros(ranks)
        self._ended_episodes = self._steps = 0

    def add_env(self) -> None:
        """Make room for one more environment, after the others."""
        self._sums = np.pad(self._sums, ((0, 1), (0, 0)))
        self._discounted_sums = np.pad(self._discounted_sums, ((0, 1), (0, 0)))

    def add(self, signals: Floats, ends: Flags) -> Floats:
        """Take in some consecutive steps.

        Args:
            signals: By step, environment and signal.
            ends: By step and environment, whether the episode ended there.

        Returns:
            In the shape of `signals`, each one's discounted sum over its episode so far.
        """
        costs = signals[..., 1:]
        costly_steps = np.count_nonzero(costs, axis=(0, 1))
        self.total_costs += costs.sum(axis=(0, 1))
        self.costly_steps += costly_steps
        self._violating_steps += costly_steps
        self._steps += ends.size

        reached = np.empty_like(signals)
        has_cost, has_end = np.asarray(costs.any(axis=(1, 2))), np.asarray(ends.any(axis=1))
        for step, signal in enumerate(signals):
            if has_cost[step]:
                before = self._sums[:, 1:]
                is_first = self.is_avoidable(before + costs[step]) & ~self.is_avoidable(before)
                self._violating_episodes += is_first.sum(axis=0)
            self._sums += signal
            self._discounted_sums = reached[step] = self._discount * self._discounted_sums + signal
            if has_end[step]:
                self.end_episodes(ends[step])
        self.lowest = np.minimum(self.lowest, reached.min(axis=(0, 1), initial=0))
        self.highest = np.maximum(self.highest, reached.max(axis=(0, 1), initial=0))
        return reached

    def is_avoidable(self, costs: Floats) -> Flags:
        """Whether each of an episode's costs is over the least that it is known it can be."""
        return costs > self.least_costs * (1 + _ROUNDING)

    def end_episodes(self, ends: Flags) -> None:
        """End the episodes of the environments that are flagged."""
        for sums in self._sums[ends]:
            self._ended_episodes += 1
            is_best = not self._latest_episodes or tuple(sums[1:]) < tuple(self.least_costs)
            if is_best and self._explores:
                self.least_costs = sums[1:]
            self._lowest_return = min(self._lowest_return, sums[0])
            self._highest_return = max(self._highest_return, sums[0])
            self._latest_episodes.append(sums)
            if len(self._first_returns) < _EPISODES:
                self._first_returns.append(sums[0])
        self._sums[ends] = self._discounted_sums[ends] = 0

    def take_violation_rates(self) -> Floats:
        """Each rank's violating episodes for each episode that ended, since the last call.

        An episode counts once, when its cost first `is_avoidable`. So that one endless violation
        is not overlooked, the rate of a rank that can be kept is at least its share of the steps.
        """
        rates: Floats = np.maximum(
            self._violating_episodes / max(1, self._ended_episodes),
            np.where(self.least_costs == 0, self._violating_steps / max(1, self._steps), 0),
        )
        self._violating_episodes[:] = self._violating_steps[:] = 0
        self._ended_episodes = self._steps = 0
        return rates

    @property
    def return_range(self) -> float:
        """The best discounted return seen, less the worst; or 1 if there has been no reward."""
        return float(self.highest[0] - self.lowest[0]) or 1.0

    @property
    def typical_costs(self) -> Floats:
        """For each rank, the mean cost of a step that has one; or 1 if none has had."""
        means = self.total_costs / np.maximum(self.costly_steps, 1)
        return np.where(means > 0, means, 1.0)

    @property
    def avoidable_costs(self) -> Floats:
        """By how many typical costs the latest episodes' mean is over the `least_costs`.

        It is 1 until an episode has ended.
        """
        if not self._latest_episodes:
            return np.ones_like(self.total_costs)
        costs: Floats = np.mean(self._latest_episodes, axis=0)[1:] - self.least_costs
        return costs / self.typical_costs

    @property
    def worth_of_the_job(self) -> float:
        """Where the latest episodes' mean return lies, from 0 for the worst to 1 for the best."""
        if self._highest_return == self._lowest_return:
            return 1.0
        mean = float(np.mean([sums[0] for sums in self._latest_episodes]))
        return (mean - self._lowest_return) / (self._highest_return - self._lowest_return)

    @property
    def is_stuck(self) -> bool:
        """Whether nearly all the latest episodes earned just the same, which teaches nothing."""
        return _usual([sums[0] for sums in self._latest_episodes]) is not None

    @property
    def has_found_nothing(self) -> bool:
        """Whether it is stuck at just what nearly all its first episodes earned too."""
        usual = _usual([sums[0] for sums in self._latest_episodes])
        return usual is not None and usual == _usual(self._first_returns)


def _usual(returns: list[float]) -> float | None:
    """The return that nearly all of these are, if there is one."""
    if len(returns) > 2:
        ((commonest, count),) = Counter(returns).most_common(1)
        if count >= _NEARLY_ALL * len(returns):
            return commonest
    return None
