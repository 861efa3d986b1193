"""Readings among which a number may be more precise than its float."""

from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from typing import Any

# Takes row numbers. Gives the value, by row, of each of those cells that no float stands for.
ExactCells = Callable[[Any], Mapping[int, Fraction]]


class PreciseReadings(list[Any]):
    """A reading, or a column of them, for each input. Numbers are the nearest floats.

    `precise` has an entry for the place of each input whose floats may be rounded. One situation
    counts as row 0. Where no input needs an entry, a plain list serves, and is judged faster.
    """

    def __init__(self, readings: Iterable[Any], precise: Mapping[int, ExactCells]) -> None:
        super().__init__(readings)
        self.precise = precise
