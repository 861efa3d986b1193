"""Penalties that set themselves, for a learner of which only the single steps can be seen."""

import numpy as np

from reasoner.core.verdict import Verdict
from reasoner.gym.experience import Floats
from reasoner.gym.multipliers import Diagnosis, Multipliers
from reasoner.gym.ranks import Ranks

_PERIOD, _SPEED = 512, 0.3  # after so many steps, a price's logarithm moves by at most so much
# The learner's greedy policy cannot be tried. If most episodes violate a rank, then this share of
# them is taken to do so on purpose.
_DELIBERATE_SHARE = 0.05
# In mean rewards. One environment of many sees few periods, so it must bite from the start.
_LEAST_PENALTY = 6


class AutoPenalty:
    """Gathers one environment's steps into periods, and has `Multipliers` price their costs."""

    def __init__(self, ranks: Ranks) -> None:
        self._multipliers = Multipliers(ranks)
        self._rates = np.zeros(len(ranks))
        self._no_costs = [0.0] * len(ranks)
        self._waiting: list[list[float]] = []  # each step's reward and costs, until they are needed
        self._discounted_sums: list[Floats] = []  # of the steps of this period
        self._steps, self._reward_sizes, self._is_in_episode = 0, 0.0, False
        self._update_penalties()

    def charge(self, reward: float, verdict: Verdict | None) -> tuple[float, float]:
        """Take in a step, with its verdict if that has a cost or is in doubt.

        Returns:
            What its costs take from its reward, and the highest rank's penalty.
        """
        costs = self._no_costs if verdict is None else self._multipliers.ranks.costs(verdict)
        self._waiting.append([reward, *costs])
        self._steps, self._is_in_episode = self._steps + 1, True
        self._reward_sizes += abs(reward)
        price = 0.0
        if verdict is not None:
            self._hand_over()
            self._update_penalties()
            price = float(self._penalties @ costs)
        penalty = float(self._penalties[0])
        if self._steps % _PERIOD == 0:
            self._adjust()
        return price, penalty

    def end_episode(self) -> None:
        """Note that the episode has ended, if one was on."""
        if self._is_in_episode:
            self._hand_over()
            self._multipliers.experience.end_episodes(np.array([True]))
        self._is_in_episode = False

    def _update_penalties(self) -> None:
        mean_reward = self._reward_sizes / self._steps if self._reward_sizes else 1.0
        self._penalties = self._multipliers.penalties(_LEAST_PENALTY * mean_reward)

    def _hand_over(self) -> None:
        if self._waiting:
            signals, ends = (
                np.array(self._waiting)[:, None],
                np.zeros((len(self._waiting), 1), bool),
            )
            self._discounted_sums.append(self._multipliers.experience.add(signals, ends)[:, 0])
            self._waiting.clear()

    def _adjust(self) -> None:
        """It cannot see the learner's advantages, so the spreads are those of discounted sums."""
        self._hand_over()
        multipliers = self._multipliers
        spreads = np.concatenate(self._discounted_sums).std(axis=0)
        spreads[1:] /= multipliers.experience.typical_costs
        deliberate_rates = np.where(self._rates > 0.5, _DELIBERATE_SHARE, 0)
        self._rates = multipliers.adjust(_SPEED, spreads, Diagnosis(deliberate_rates))
        self._update_penalties()
        self._discounted_sums.clear()
