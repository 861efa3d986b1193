"""The exact value of a numeric expression, for a term that has to remember it."""

from collections.abc import Sequence
from typing import Any

from norms_dsl.numbers import Exact, simplest
from norms_dsl.syntax.expressions import Expr
from reasoner.core.atoms.exact import Formula, rational


class ExactValue:
    """Computes `expr` from the readings of its `names`, in that order.

    A value is a float, or a `Fraction` if no float stands for it. A column that holds a `Fraction`
    is an array of objects.
    """

    def __init__(self, expr: Expr) -> None:
        self._formula = Formula(expr)
        self.names = sorted(self._formula.names)

    def on_scalars(self, *readings: Exact) -> Exact:
        return as_exact(self._formula(dict(zip(self.names, map(rational, readings), strict=True))))

    def on_columns(self, columns: Sequence[Any], size: int) -> Any:
        import numpy as np

        from reasoner.core.atoms import ratios

        values, is_left = np.full(size, np.nan), np.ones(size, bool)
        if all(column.dtype != object for column in columns) and size:
            with np.errstate(all="ignore"):
                given = dict(zip(self.names, map(ratios.Ratios.of, columns), strict=True))
                exact = ratios.as_ratios(self._formula(given, ratios.combine))
                values[:] = exact.top / exact.bottom
                is_left = ratios.combine("-", ratios.Ratios.of(values), exact).top != 0
            for column in columns:  # with an unknown reading, the value is NaN already
                is_left &= column == column
        if not is_left.any():
            return values
        known: dict[tuple[Any, ...], Exact] = {}
        rows = zip(*(column[is_left].tolist() for column in columns), strict=True)
        found = []
        for row in rows if columns else [()]:
            if (key := (*row, *map(type, row))) not in known:
                known[key] = self.on_scalars(*row)
            found.append(known[key])
        values = values.astype(float if all(type(one) is float for one in found) else object)
        values[is_left] = found
        return values


def as_exact(value: Any) -> Exact:
    """The reading for a result of exact arithmetic."""
    if isinstance(value, float) or (type(value) is int and abs(value) <= 2**53):
        return float(value)
    return simplest(value)
