"""The exact value of a numeric expression, for a term that looks back and has to remember it.

A *reading* is an input's value as the engine takes it. A *short decimal*, such as 12.50, is one
that `Ratios` can hold exactly for a whole column at once, as a whole `top` over a whole `bottom`.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from norms_dsl.numbers import Exact, simplest
from norms_dsl.syntax.expressions import Expr
from reasoner.core.atoms.exact import Formula, Rational, combine, rational

if TYPE_CHECKING:
    import numpy as np


class ExactValue:
    """Computes a numeric expression without rounding.

    A value is a float, or a `Fraction` if no float stands for it. A column that holds a `Fraction`
    is an array of objects.

    Attributes:
        names: The inputs that the expression reads, in the order in which they must be given.
    """

    def __init__(self, expr: Expr) -> None:
        self._formula = Formula(expr)
        self.names = sorted(self._formula.names)

    def on_scalars(self, *readings: Exact) -> Exact:
        """Return the value, given one reading for each of the `names`."""
        values = dict(zip(self.names, map(rational, readings), strict=True))
        return as_exact(self._formula.evaluate(values, combine))

    def on_columns(self, columns: "Sequence[np.ndarray]", size: int) -> "np.ndarray":
        """Return the value in each of `size` rows, given a column for each of the `names`.

        Rows of short decimals are computed all at once, and the others one by one.
        """
        values, is_left = self._of_short_decimals(columns, size)
        if not is_left.any():
            return values
        rows = zip(*(column[is_left].tolist() for column in columns), strict=True)
        known: dict[tuple[Exact | type, ...], Exact] = {}
        found = []
        for row in rows if columns else [()]:
            # A float means its shortest decimal, so it differs from the fraction that equals it.
            key = (*row, *map(type, row))
            if key not in known:
                known[key] = self.on_scalars(*row)
            found.append(known[key])
        values = values.astype(float if all(type(value) is float for value in found) else object)
        values[is_left] = found
        return values

    def _of_short_decimals(
        self, columns: "Sequence[np.ndarray]", size: int
    ) -> "tuple[np.ndarray, np.ndarray]":
        """Compute all rows at once. Return the floats, and a mask of those that are not exact."""
        import numpy as np

        from reasoner.core.atoms import ratios

        values = np.full(size, np.nan)
        if not size or any(column.dtype == object for column in columns):
            return values, np.ones(size, bool)
        with np.errstate(all="ignore"):
            given = dict(zip(self.names, map(ratios.Ratios.of, columns), strict=True))
            exact = ratios.as_ratios(self._formula.evaluate(given, ratios.combine))
            values[:] = exact.top / exact.bottom
            is_inexact = ratios.combine("-", ratios.Ratios.of(values), exact).top != 0
        for column in columns:  # with an unknown reading, the value is NaN already
            is_inexact &= column == column
        return values, is_inexact


def as_exact(value: Rational) -> Exact:
    """Return a result of exact arithmetic as a float, if one stands for it; or as a `Fraction`."""
    if isinstance(value, float) or (type(value) is int and abs(value) <= 2**53):
        return float(value)
    return simplest(value)
