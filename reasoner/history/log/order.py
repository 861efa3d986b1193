"""Finds whether a log runs oldest first, or *backwards*, which is newest first.

That decides the order of a case's rows that have equal times. The evidence is how often the time
rises and falls from one row to the next.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_STEPS_FOR_A_SLIP = 9  # steps one way, for each that may go the other


@dataclass
class Turns:
    """How often the time `falls`, `rises` and `ties` from one row to the next."""

    falls: int = 0
    rises: int = 0
    ties: int = 0

    def add(self, before: NDArray[np.int64], after: NDArray[np.int64]) -> None:
        """Count the changes from each time in `before` to the time at the same index in `after`."""
        falls, rises = int(np.count_nonzero(after < before)), int(np.count_nonzero(after > before))
        self.falls += falls
        self.rises += rises
        self.ties += len(after) - falls - rises

    def __add__(self, other: "Turns") -> "Turns":
        return Turns(self.falls + other.falls, self.rises + other.rises, self.ties + other.ties)

    def along(self, backwards: bool) -> tuple[int, int]:
        """Return how many changes agree with a direction, and how many go against it."""
        return (self.falls, self.rises) if backwards else (self.rises, self.falls)

    def is_steady(self, backwards: bool) -> bool:
        """Whether at least nine changes agree with a direction, and nine for each that does not."""
        agree, disagree = self.along(backwards)
        return agree >= _STEPS_FOR_A_SLIP * max(1, disagree)


class Direction(NamedTuple):
    """Whether a log runs `backwards`, which is newest first; and whether that `is_sure`."""

    backwards: bool
    is_sure: bool


def direction_of(within: Turns, overall: Turns) -> Direction:
    """The direction that a log's times show.

    One wrong time adds at most one step against the true direction. So a direction is sure only on
    evidence that one cell could not turn into sure evidence for the other.

    Args:
        within: The turns from each row to the next of the same case.
        overall: The turns from each row to the next in the file.
    """
    if not within.falls and not overall.falls:
        return Direction(backwards=False, is_sure=True)
    for backwards in (False, True):
        agree, disagree = within.along(backwards)
        file_agrees, file_disagrees = overall.along(backwards)
        least = max(2 if file_agrees >= file_disagrees else 3, _STEPS_FOR_A_SLIP * disagree)
        if agree >= least and not overall.is_steady(not backwards):
            return Direction(backwards, is_sure=True)
    # The cases say little, so the file as a whole decides. One slip does not stop its order being
    # kept. But it stops it being turned round: the newest case may come first, its events in order.
    if overall.is_steady(backwards=False) and within.falls <= 1:
        return Direction(backwards=False, is_sure=True)
    if overall.is_steady(backwards=True) and not within.rises:
        return Direction(backwards=True, is_sure=True)
    return Direction(backwards=bool(within.falls and not within.rises), is_sure=False)
