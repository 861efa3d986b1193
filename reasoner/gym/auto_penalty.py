"""Adaptive penalties for a third-party learner, of which only the individual steps can be seen.

A *rank* is a group of norms of equal priority (see `ranks`). Each rank has a *penalty*, by which
its cost is multiplied before it is taken from the reward. `Multipliers` raises the penalty while
the rank is still violated, and lowers it otherwise.

A rank's *price* is what a typical violation costs, as a share of the range of returns, and its
penalty follows from that. A step's *signals* are its reward and then its cost in each rank.
`experience` keeps the statistics of those.
"""

import numpy as np

from reasoner.core.verdict import Verdict
from reasoner.gym.experience import Floats
from reasoner.gym.multipliers import Diagnosis, Multipliers
from reasoner.gym.ranks import Ranks

_PERIOD = 512  # the steps between two adjustments
_SPEED = 0.3  # the most by which one adjustment changes the logarithm of a price
# The learner's greedy policy cannot be tried. If most episodes violate a rank, then this share of
# them is taken to do so on purpose.
_DELIBERATE_SHARE = 0.05
# The least penalty, as a multiple of the mean size of a reward. One environment among many sees
# few adjustments, so its penalty must be large enough to matter from the start.
_LEAST_PENALTY = 6


class AutoPenalty:
    """Records the steps of one environment, and adjusts the penalties every `_PERIOD` steps."""

    def __init__(self, ranks: Ranks) -> None:
        self._multipliers = Multipliers(ranks)
        self._violation_rates = np.zeros(len(ranks))
        self._no_costs = [0.0] * len(ranks)
        self._waiting: list[list[float]] = []  # each step's reward and costs, until `_flush`
        self._discounted_sums: list[Floats] = []  # of the steps of this period
        self._steps = 0
        self._reward_sizes = 0.0  # the sum of the rewards' absolute values
        self._is_in_episode = False
        self._update_penalties()

    def charge(self, reward: float, verdict: Verdict | None) -> tuple[float, float]:
        """Record a step, and work out how much to take from its reward.

        Args:
            reward: The step's reward.
            verdict: The step's verdict, or None if it has no cost and nothing is in doubt.

        Returns:
            The amount to take from the reward, and the current penalty of the highest rank.
        """
        costs = self._no_costs if verdict is None else self._multipliers.ranks.costs(verdict)
        self._waiting.append([reward, *costs])
        self._steps += 1
        self._is_in_episode = True
        self._reward_sizes += abs(reward)
        deduction = 0.0
        if verdict is not None:
            self._flush()
            self._update_penalties()
            deduction = float(self._penalties @ costs)
        penalty = float(self._penalties[0])
        if self._steps % _PERIOD == 0:
            self._adjust()
        return deduction, penalty

    def end_episode(self) -> None:
        """Record the end of the current episode, unless it has had no steps."""
        if self._is_in_episode:
            self._flush()
            self._multipliers.experience.end_episodes(np.array([True]))
        self._is_in_episode = False

    def _update_penalties(self) -> None:
        """Recompute each rank's penalty from its price and the rewards seen so far."""
        mean_reward = self._reward_sizes / self._steps if self._reward_sizes else 1.0
        self._penalties = self._multipliers.penalties(_LEAST_PENALTY * mean_reward)

    def _flush(self) -> None:
        """Pass the waiting steps to the multipliers' statistics, which is quicker in bulk."""
        if self._waiting:
            signals = np.array(self._waiting)[:, None]  # by step, environment and signal
            ends = np.zeros((len(self._waiting), 1), bool)
            self._discounted_sums.append(self._multipliers.experience.add(signals, ends)[:, 0])
            self._waiting.clear()

    def _adjust(self) -> None:
        """Move the prices at the end of a period.

        `Multipliers` wants the spread of the learner's advantages. Those cannot be seen from here,
        so the spread of the discounted sums of rewards and costs stands in for it.
        """
        self._flush()
        multipliers = self._multipliers
        spreads = np.concatenate(self._discounted_sums).std(axis=0)
        spreads[1:] /= multipliers.experience.typical_costs
        deliberate_rates = np.where(self._violation_rates > 0.5, _DELIBERATE_SHARE, 0)
        self._violation_rates = multipliers.adjust(_SPEED, spreads, Diagnosis(deliberate_rates))
        self._update_penalties()
        self._discounted_sums.clear()
