"""Computing a number again without rounding, where its float is not good enough."""

from typing import Any

from norms_dsl.caching import cached_property
from norms_dsl.numbers import nearest_float
from norms_dsl.syntax.expressions import Expr
from reasoner.core.atoms.exact import Formula, rational, sign


class Recomputation:
    """The exact value of one of `sides`, or the sign of the difference of two, as a float.

    `places` gives each input's place among the readings. With `floats_are_exact`, the float is
    right unless a reading was itself rounded.
    """

    def __init__(self, sides: list[Expr], places: dict[str, int], floats_are_exact: bool) -> None:
        self._sides, self._all_places, self._floats_are_exact = sides, places, floats_are_exact

    @cached_property
    def _formulas(self) -> list[Formula]:
        return list(map(Formula, self._sides))

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: self._all_places[name] for one in self._formulas for name in one.names}

    def on_scalars(self, readings: list[Any], rounded: float, is_sure: bool) -> float:
        values = {name: readings[place] for name, place in self._places.items()}
        for name, cells in self._precise(readings, [0]).items():
            values[name] = cells[0]
        return self._of(values)

    def on_columns(self, readings: list[Any], rounded: Any, is_sure: Any) -> Any:
        """The column `rounded`, with each row that is not sure computed again."""
        import numpy as np

        if not self._places:
            return self._of({})
        rows = np.flatnonzero(np.logical_not(is_sure))
        for place in self._places.values():  # with an unknown reading, the result is NaN already
            rows = rows[~np.isnan(readings[place][rows])]
        if not len(rows):
            return rounded
        columns = {name: readings[place][rows] for name, place in self._places.items()}
        precise, results = self._precise(readings, rows), self._of_short_decimals(columns)
        is_left = np.isnan(results) | np.isin(
            rows, [row for one in precise.values() for row in one]
        )
        known: dict[tuple[Any, ...], float] = {}
        for n, row in zip(np.flatnonzero(is_left).tolist(), rows[is_left].tolist(), strict=True):
            values = {
                x: precise.get(x, {}).get(row, float(column[n])) for x, column in columns.items()
            }
            if (key := tuple((type(one), one) for one in values.values())) not in known:
                known[key] = self._of(values)
            results[n] = known[key]
        column = np.array(rounded, np.float64)
        column[rows] = results
        return column

    def _precise(self, readings: list[Any], rows: Any) -> dict[str, Any]:
        sources = getattr(readings, "precise", {})
        return {name: sources[n](rows) for name, n in self._places.items() if n in sources}

    def _of(self, readings: dict[str, Any]) -> float:
        values = {name: rational(reading) for name, reading in readings.items()}
        sides = [formula(values) for formula in self._formulas]
        return sign(*sides) if len(sides) == 2 else nearest_float(sides[0])

    def _of_short_decimals(self, columns: dict[str, Any]) -> Any:
        """The result for each row, or NaN where the numbers are too long for this way."""
        import numpy as np

        from reasoner.core.atoms import ratios

        if self._floats_are_exact:  # the two floats are equal in these rows
            return np.zeros(len(next(iter(columns.values()))))
        values = {name: ratios.Ratios.of(column) for name, column in columns.items()}
        sides = [formula(values, ratios.combine) for formula in self._formulas]
        top, bottom = ratios.combine("-", *sides) if len(sides) == 2 else sides[0]
        return np.sign(top / bottom) if len(sides) == 2 else top / bottom
