"""Readings among which a number may be more precise than its float."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import partial
from typing import Any

from norms_dsl.numbers import nearest_float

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


def as_readings(values: Sequence[Any]) -> list[Any]:
    """Readings for the engine, from values among which a number may be a `Fraction`.

    A column that has one is an array of objects.
    """
    readings, precise = list(values), dict[int, ExactCells]()
    for place, value in enumerate(values):
        if type(value) is Fraction:
            readings[place], precise[place] = nearest_float(value), partial(_in_every_row, value)
        elif getattr(value, "dtype", None) == "object":
            import numpy as np

            readings[place] = np.fromiter(map(nearest_float, value), np.float64, len(value))
            precise[place] = partial(_fractions_among, value)
    return PreciseReadings(readings, precise) if precise else readings


def exact_columns(readings: list[Any]) -> list[Any]:
    """The reverse of `as_readings`, for columns."""
    columns = list(readings)
    for place, exact_cells in getattr(readings, "precise", {}).items():
        if fractions := exact_cells(range(len(columns[place]))):
            columns[place] = columns[place].astype(object)
            columns[place][list(fractions)] = list(fractions.values())
    return columns


def _in_every_row(number: Fraction, rows: Iterable[int]) -> dict[int, Fraction]:
    return dict.fromkeys(rows, number)


def _fractions_among(column: Any, rows: Iterable[int]) -> dict[int, Fraction]:
    return {int(row): column[row] for row in rows if type(column[row]) is Fraction}


def exact_scalars(readings: list[Any]) -> list[Any]:
    """The reverse of `as_readings`, for one situation."""
    values = list(readings)
    for place, exact_cells in getattr(readings, "precise", {}).items():
        values[place] = exact_cells([0])[0]
    return values
