"""Verdicts as the arrays that a vector environment's `info` holds.

A *ruling* is one row of those arrays: what the judge says of one step or reset.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reasoner.core.verdict import Verdict
from reasoner.gym.episode import Remembered


class Rulings(NamedTuple):
    """What the judge says of some steps and resets. Each array has a row for each.

    Attributes:
        verdict: The `Verdict`, or None for a reset.
        memory: What rules with a history remember afterwards.
        cost: The total cost.
        costs: Each norm's cost.
        counts: For each norm, 1 if it is violated; and last, 1 if any norm is in doubt.
    """

    verdict: NDArray[np.object_]
    memory: NDArray[np.object_]
    cost: NDArray[np.float64]
    costs: NDArray[np.float64]
    counts: NDArray[np.int64]

    @classmethod
    def blank(cls, size: int, norms: int) -> "Rulings":
        """Return `size` rows with no verdict, memory or cost, for this number of `norms`."""
        return cls(
            np.full(size, None),
            np.full(size, None),
            np.zeros(size),
            np.zeros((size, norms)),
            np.zeros((size, norms + 1), np.int64),
        )

    def at(self, rows: NDArray[np.intp]) -> "Rulings":
        """A copy of these rows."""
        return Rulings._make([array.take(rows, axis=0) for array in self])


class RulingList:
    """A growing list of rulings. The first, with the number 0, is blank.

    Attributes:
        rulings: The arrays, which have spare rows after those in use.
        size: The number of rows in use.
    """

    def __init__(self, norms: Sequence[str]) -> None:
        self._columns = {name: column for column, name in enumerate(norms)}
        self.rulings = Rulings.blank(64, len(norms))
        self.size = 1

    def append(self, verdict: Verdict | None, memory: Remembered | None) -> int:
        """Add a ruling, and return its number."""
        row = self.size
        if row == len(self.rulings.cost):  # double the arrays
            spare = Rulings.blank(row, len(self._columns))
            self.rulings = Rulings._make(map(np.concatenate, zip(self.rulings, spare, strict=True)))
        self.size += 1
        rulings = self.rulings
        rulings.verdict[row] = verdict
        rulings.memory[row] = memory
        if verdict is not None:
            rulings.counts[row, -1] = bool(verdict.in_doubt)
            if verdict.cost:
                rulings.cost[row] = verdict.cost
                for name, cost in verdict.costs.items():
                    rulings.costs[row, self._columns[name]] = cost
                    rulings.counts[row, self._columns[name]] = 1
        return row

    def clear(self) -> None:
        """Drop all the rulings except the blank first one."""
        for array in (self.rulings.cost, self.rulings.costs, self.rulings.counts):
            array[: self.size] = 0
        self.size = 1
