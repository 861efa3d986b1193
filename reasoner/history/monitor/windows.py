"""A monitor that was pickled in format 1 names this class here, for each of its totals."""

from collections import deque
from fractions import Fraction


class RunningTotal:
    """The state of a total in format 1. `format_1` turns it into today's."""

    total: int | Fraction
    waiting: deque[tuple[int, int | Fraction]]
    inside: deque[tuple[int, int | Fraction]]
