"""Which way a log runs. That decides the order of a case's rows that have equal times."""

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
        falls, rises = int(np.count_nonzero(after < before)), int(np.count_nonzero(after > before))
        self.falls += falls
        self.rises += rises
        self.ties += len(after) - falls - rises

    def __add__(self, other: "Turns") -> "Turns":
        return Turns(self.falls + other.falls, self.rises + other.rises, self.ties + other.ties)

    def along(self, backwards: bool) -> tuple[int, int]:
        """The steps that agree with a direction, and those that go against it."""
        return (self.falls, self.rises) if backwards else (self.rises, self.falls)

    def is_steady(self, backwards: bool) -> bool:
        """Whether many steps agree with a direction, and few go against it."""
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
        return Direction(False, True)
    for backwards in (False, True):
        (agree, disagree), file_way = within.along(backwards), overall.along(backwards)
        least = max(2 if file_way[0] >= file_way[1] else 3, _STEPS_FOR_A_SLIP * disagree)
        if agree >= least and not overall.is_steady(not backwards):
            return Direction(backwards, True)
    # The cases say little, so the file as a whole decides. One slip does not stop its order being
    # kept. But it stops it being turned round: the newest case may come first, its events in order.
    if overall.is_steady(backwards=False) and within.falls <= 1:
        return Direction(False, True)
    if overall.is_steady(backwards=True) and not within.rises:
        return Direction(True, True)
    return Direction(bool(within.falls and not within.rises), False)
