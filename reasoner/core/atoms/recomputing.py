"""Computing a number again without rounding, where its float is not good enough.

The code that `evaluator` generates calls this when the two sides of a comparison are too close to
tell apart in floats, or when a degree may be inaccurate.

A *degree* is the number after a norm's `by`. The *readings* are a value, or a column of values, for
each input. `PreciseReadings` also have `precise`, which gives the true value of any number that was
rounded. A *short decimal*, such as 12.50, is one that `Ratios` can hold exactly, as a whole `top`
over a whole `bottom`.
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

from norms_dsl.caching import cached_property
from norms_dsl.numbers import Exact, nearest_float
from norms_dsl.syntax.expressions import Expr
from reasoner.core.atoms.exact import Formula, combine, rational, sign

if TYPE_CHECKING:
    import numpy as np

    from reasoner.core.inputs.readings import RowNumbers


class Recomputation:
    """Computes exactly the value of one expression, or the sign of the difference of two.

    The result is given as a float, and is NaN if it is unknown.

    Args:
        sides: The one or two expressions.
        places: The index of each input among the readings, by name.
        floats_are_exact: Whether the two sides need no arithmetic. Then equal floats mean equal
            numbers, unless a reading was itself rounded.
    """

    def __init__(self, sides: list[Expr], places: dict[str, int], floats_are_exact: bool) -> None:
        self._sides = sides
        self._all_places = places
        self._floats_are_exact = floats_are_exact

    @cached_property
    def _formulas(self) -> list[Formula]:
        return list(map(Formula, self._sides))

    @cached_property
    def _places(self) -> dict[str, int]:
        """The index among the readings of each input that the sides read."""
        return {
            name: self._all_places[name] for formula in self._formulas for name in formula.names
        }

    def on_scalars(self, readings: Sequence[float], rounded: float, is_sure: bool) -> float:
        """Return the exact result for one situation.

        `rounded` and `is_sure` are not used: generated code calls this and `on_columns` alike.
        """
        values: dict[str, Exact] = {name: readings[place] for name, place in self._places.items()}
        for name, by_row in self._unrounded_readings(readings, [0]).items():
            values[name] = by_row[0]
        return self._exact_result(values)

    def on_columns(
        self, readings: "Sequence[np.ndarray]", rounded: "np.ndarray", is_sure: "np.ndarray"
    ) -> "np.ndarray | float":
        """Return the column `rounded`, with the exact result in each row that is not sure.

        Rows of short decimals are computed all at once, and the others one by one. If the sides
        read no input, the result is one float for all rows.
        """
        import numpy as np

        if not self._places:
            return self._exact_result({})
        rows = np.flatnonzero(np.logical_not(is_sure))
        for place in self._places.values():  # with an unknown reading, the result is NaN already
            rows = rows[~np.isnan(readings[place][rows])]
        if not len(rows):
            return rounded
        columns = {name: readings[place][rows] for name, place in self._places.items()}
        unrounded = self._unrounded_readings(readings, rows)
        results = self._results_of_short_decimals(columns)

        rows_with_fractions = [row for by_row in unrounded.values() for row in by_row]
        is_left = np.isnan(results) | np.isin(rows, rows_with_fractions)
        known: dict[tuple[tuple[type, Exact], ...], float] = {}
        for index, row in zip(
            np.flatnonzero(is_left).tolist(), rows[is_left].tolist(), strict=True
        ):
            values = {
                name: unrounded.get(name, {}).get(row, float(column[index]))
                for name, column in columns.items()
            }
            # A float means its shortest decimal, so it differs from the fraction that equals it.
            key = tuple((type(value), value) for value in values.values())
            if key not in known:
                known[key] = self._exact_result(values)
            results[index] = known[key]
        corrected = np.array(rounded, np.float64)
        corrected[rows] = results
        return corrected

    def _unrounded_readings(
        self, readings: Sequence[object], rows: "RowNumbers"
    ) -> dict[str, Mapping[int, Fraction]]:
        """By input and row, return the true value of each reading that was rounded to a float.

        Only `PreciseReadings` have any.
        """
        precise = getattr(readings, "precise", {})
        return {
            name: precise[place](rows) for name, place in self._places.items() if place in precise
        }

    def _exact_result(self, readings: Mapping[str, Exact]) -> float:
        """Compute the result in rationals, from one reading for each input."""
        values = {name: rational(reading) for name, reading in readings.items()}
        sides = [formula.evaluate(values, combine) for formula in self._formulas]
        return sign(*sides) if len(sides) == 2 else nearest_float(sides[0])

    def _results_of_short_decimals(self, columns: "Mapping[str, np.ndarray]") -> "np.ndarray":
        """Compute the result for all rows at once; NaN where a row's numbers are too long."""
        import numpy as np

        from reasoner.core.atoms import ratios

        if self._floats_are_exact:  # the two floats are equal in these rows
            return np.zeros(len(next(iter(columns.values()))))
        values = {name: ratios.Ratios.of(column) for name, column in columns.items()}
        sides = [formula.evaluate(values, ratios.combine) for formula in self._formulas]
        top, bottom = ratios.combine("-", *sides) if len(sides) == 2 else sides[0]
        quotients: np.ndarray = top / bottom
        return np.sign(quotients) if len(sides) == 2 else quotients
