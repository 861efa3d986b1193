"""Statistics of a learner's training, from which `Multipliers` sets the prices of violations.

A *rank* is a group of norms of equal priority, whose costs add up. Ranks go from the highest.
"""

from collections import Counter, deque

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

_EPISODES = 50  # how many of the first episodes are kept, and how many of the latest
_NEARLY_ALL = 0.8  # the share of those that must have one return for it to be the usual one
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
        self._discount = discount
        self._explores = explores
        self.lowest = np.zeros(1 + ranks)
        self.highest = np.zeros(1 + ranks)
        self.total_costs = np.zeros(ranks)
        self.costly_steps = np.zeros(ranks)
        self.least_costs = np.zeros(ranks)
        self._lowest_return = self._highest_return = 0.0  # of whole episodes, with no discount
        # The sums of the signals of each environment's current episode:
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
        """Record some consecutive steps of all the environments.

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
        has_cost = np.asarray(costs.any(axis=(1, 2)))
        has_end = np.asarray(ends.any(axis=1))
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
        """For each rank, whether an episode's cost exceeds that of the best episode so far."""
        return costs > self.least_costs * (1 + _ROUNDING)

    def end_episodes(self, ends: Flags) -> None:
        """Record the totals of the episodes that `ends` flags, and start new ones there."""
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
        """Return each rank's rate of violation since the last call, and reset the counts.

        The rate is the number of episodes whose cost became avoidable (see `is_avoidable`), over
        the number that ended. So that one endless violation is not overlooked, a rank that can be
        kept at no cost gets a rate of at least the share of steps that violated it.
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
        """For each rank, the latest episodes' mean cost above `least_costs`, in `typical_costs`.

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
        """Whether nearly all the latest episodes had the same return, which teaches nothing."""
        return _usual_return([sums[0] for sums in self._latest_episodes]) is not None

    @property
    def has_found_nothing(self) -> bool:
        """Whether nearly all the latest episodes had the same return as nearly all the first."""
        usual = _usual_return([sums[0] for sums in self._latest_episodes])
        return usual is not None and usual == _usual_return(self._first_returns)


def _usual_return(returns: list[float]) -> float | None:
    """The value that nearly all of these returns share, or None if there is no such value."""
    if len(returns) > 2:
        ((commonest, count),) = Counter(returns).most_common(1)
        if count >= _NEARLY_ALL * len(returns):
            return commonest
    return None
