"""A sparse table of the transitions of a finite MDP, and the Bellman backup on it.

Exact models and the counts of a tabular learner both use this table. A *pair* is a state and an
action, numbered `state * actions + action`.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


class Transitions(NamedTuple):
    """Transitions, sorted by the pair that they start from.

    A pair's probabilities may sum to less than 1. The rest is the chance that nothing follows.

    Attributes:
        first: The transitions of pair `p` are those from `first[p]` up to `first[p + 1]`.
        pair: Each transition's pair.
        successor: The state that it leads to.
        probability: Its probability, given its pair.
    """

    first: Ints
    pair: Ints
    successor: Ints
    probability: Floats

    @classmethod
    def from_sorted(
        cls, pair: Ints, successor: Ints, probability: Floats, pair_count: int
    ) -> "Transitions":
        """Make the table of transitions that are sorted by `pair`, among `pair_count` pairs."""
        first = np.append(0, np.bincount(pair, minlength=pair_count).cumsum())
        return cls(first, pair, successor, probability)

    def select(self, keep: NDArray[np.bool_]) -> "Transitions":
        """Return the table of only the transitions that `keep` flags."""
        return self.from_sorted(
            self.pair[keep], self.successor[keep], self.probability[keep], len(self.first) - 1
        )

    def back_up(
        self, values: Floats, gains: Floats | float = 0.0, discount: Floats | float = 1.0
    ) -> Floats:
        """Do one Bellman backup: the expectation of `gain + discount * value of the successor`.

        Args:
            values: Each state's value.
            gains: The reward or cost of each transition, or one number for all.
            discount: The weight of each transition's successor, or one number for all.

        Returns:
            The expectation for each state and action. It is 0 for a pair with no transitions.
        """
        terms = self.probability * (gains + discount * values[self.successor])
        totals = np.bincount(self.pair, terms, len(self.first) - 1)
        return np.asarray(totals, np.float64).reshape(len(values), -1)

    def backward_induction(
        self,
        values: Floats,
        choose: Callable[[Floats], Floats],
        steps: int,
        gains: Floats | float = 0.0,
        discount: Floats | float = 1.0,
    ) -> Floats:
        """Repeat `back_up` for a horizon of `steps`, or until the values no longer change.

        Args:
            values: Each state's value when no steps are left.
            choose: A function from the values of states and actions to those of states, such as
                the maximum over the actions.
            steps: The horizon, which is 1 or more.
            gains: As for `back_up`.
            discount: As for `back_up`.

        Returns:
            The value of each state and action when all the steps are still to come.
        """
        for _ in range(steps):
            action_values = self.back_up(values, gains, discount)
            new_values = choose(action_values)
            if np.array_equal(new_values, values):
                break
            values = new_values
        return action_values
