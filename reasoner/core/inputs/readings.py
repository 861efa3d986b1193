"""Lists of readings in which a number may be more precise than its float.

The engine takes a list with a *reading* for each input, or with a column of readings for each. It
computes in floats. So a number that no float stands for, such as a 19-digit integer, is listed as
its nearest float, and its true value is kept aside for the rare comparison that needs it.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from norms_dsl.numbers import nearest_float

if TYPE_CHECKING:
    import numpy as np

T = TypeVar("T")

RowNumbers: TypeAlias = "Sequence[int] | np.ndarray"

# Takes row numbers. Gives the value, by row, of each of those cells that no float stands for.
ExactCells = Callable[[RowNumbers], Mapping[int, Fraction]]


class PreciseReadings(list[object]):
    """A reading, or a column of them, for each input, in which some numbers may be rounded.

    Where none is rounded, a plain list serves, and is judged faster.

    Attributes:
        precise: By the index of each input whose floats may be rounded, the function that gives
            the true values. One situation counts as row 0.
    """

    def __init__(self, readings: Iterable[object], precise: Mapping[int, ExactCells]) -> None:
        super().__init__(readings)
        self.precise = precise


def as_readings(values: Sequence[Any]) -> list[Any]:
    """Make readings for the engine, from values among which a number may be a `Fraction`.

    A value may be a column, which is an array of objects if it holds a `Fraction`.

    Returns:
        `PreciseReadings` if some value had to be rounded to floats, and otherwise a plain list.
    """
    readings = list(values)
    precise: dict[int, ExactCells] = {}
    for place, value in enumerate(values):
        if type(value) is Fraction:
            readings[place] = nearest_float(value)
            precise[place] = partial(_in_every_row, value)
        elif getattr(value, "dtype", None) == "object":
            import numpy as np

            readings[place] = np.fromiter(map(nearest_float, value), np.float64, len(value))
            precise[place] = partial(_fractions_among, value)
    return PreciseReadings(readings, precise) if precise else readings


def exact_columns(readings: "Sequence[np.ndarray]") -> "list[np.ndarray]":
    """Undo `as_readings` for columns. One that holds a `Fraction` becomes an array of objects."""
    columns = list(readings)
    for place, exact_cells in getattr(readings, "precise", {}).items():
        if fractions := exact_cells(range(len(columns[place]))):
            columns[place] = columns[place].astype(object)
            columns[place][list(fractions)] = list(fractions.values())
    return columns


def exact_scalars(readings: Sequence[T]) -> list[T]:
    """Undo `as_readings` for one situation, by putting each `Fraction` back in its place."""
    values = list(readings)
    for place, exact_cells in getattr(readings, "precise", {}).items():
        values[place] = exact_cells([0])[0]
    return values


def _in_every_row(number: Fraction, rows: RowNumbers) -> dict[int, Fraction]:
    """Give the `ExactCells` of an input that has one number in all rows."""
    return dict.fromkeys(rows, number)


def _fractions_among(column: "np.ndarray", rows: RowNumbers) -> dict[int, Fraction]:
    """Give the `ExactCells` of an array of objects: the fractions in these rows."""
    return {int(row): column[row] for row in rows if type(column[row]) is Fraction}
