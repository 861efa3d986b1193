"""Exact arithmetic on columns of short decimals, such as amounts of money.

Each number is a ratio of two integers, which are held in floats. Those are exact below 2**53, so
a row in which one grows larger becomes NaN, and is left to `exact`.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from norms_dsl.numbers import SURE_LENGTH
from norms_dsl.syntax.expressions import Calendar
from reasoner.core.atoms.exact import OPERATIONS, Rational
from reasoner.core.calendar.functions import calendar_value

Floats = NDArray[np.float64] | float  # a column, or one float for all rows

_MOST_DECIMALS = 9
_SAMPLED_ROWS = 64


class Ratios(NamedTuple):
    """A column of exact numbers, each `top / bottom`. A row that cannot be held so is NaN.

    Attributes:
        top: The numerators, which are whole numbers held in floats.
        bottom: The denominators, which are positive. It may be one float for all rows.
    """

    top: Any
    bottom: Any

    @classmethod
    def of(cls, column: NDArray[np.float64]) -> "Ratios":
        """Write a column of decimals over one power of ten. A row that does not fit it is NaN.

        The power is the least of those that suit the most rows of a sample.
        """
        sample = column[:: len(column) // _SAMPLED_ROWS + 1]
        power = _best_power(sample)
        top = _numerators(column, power)
        misfits = np.isnan(top)
        if misfits.any():  # the sample missed the longer decimals
            power = _best_power(np.append(sample, column[misfits][:_SAMPLED_ROWS]))
            top = _numerators(column, power)
        return cls(top, power)

    def __neg__(self) -> "Ratios":
        return Ratios(-self.top, self.bottom)

    def __abs__(self) -> "Ratios":
        return Ratios(abs(self.top), self.bottom)


def _numerators(decimals: NDArray[np.float64], power: float) -> NDArray[np.float64]:
    """Return each decimal times a power of ten; NaN where that is not a short whole number."""
    top = np.rint(decimals * power)
    return np.where((top / power == decimals) & (abs(top) < 10.0**SURE_LENGTH), top, np.nan)


def _best_power(sample: NDArray[np.float64]) -> float:
    """Return the least power of ten that makes the most of these decimals whole numbers."""
    powers = [10.0**decimals for decimals in range(_MOST_DECIMALS + 1)]
    return min(powers, key=lambda power: int(np.isnan(_numerators(sample, power)).sum()))


def combine(symbol: str, left: Ratios | Rational, right: Ratios | Rational | Calendar) -> Ratios:
    """Compute `left symbol right` in each row, as `exact.combine` does for single numbers.

    An operand may be a literal's value. With `left` as `a / b` and `right` as `c / d`, these are
    the usual rules for fractions.
    """
    a, b = as_ratios(left)
    if isinstance(right, Calendar):
        return Ratios.of(np.atleast_1d(calendar_value(right, a / b)))
    c, d = as_ratios(right)
    if symbol in ("min()", "max()"):
        difference = combine("-", left, right).top
        is_left = (difference < 0) == (symbol == "min()")
        # Adding `0 * difference` makes a row NaN if the two could not be compared.
        return Ratios(np.where(is_left, a, c) + 0 * difference, np.where(is_left, b, d))
    if symbol == "*":
        return Ratios(_checked(a * c), _checked(b * d))
    if symbol == "/":
        return Ratios(_checked(a * d) * np.sign(c), _checked(b * np.where(c == 0, np.nan, abs(c))))
    has_single_bottoms = np.ndim(b + d) == 0 and b + d > 0  # and neither is NaN
    common = math.gcd(int(b), int(d)) if has_single_bottoms else 1
    top = OPERATIONS[symbol](_checked(a * (d / common)), _checked(c * (b / common)))
    return Ratios(_checked(top), _checked(b * (d / common)))


def as_ratios(value: Ratios | Rational) -> Ratios:
    """Return a literal's value as `Ratios`, which are NaN if it is infinite or too long.

    A value that is `Ratios` already is returned as it is.
    """
    if isinstance(value, Ratios):
        return value
    if not isinstance(value, float):
        top, bottom = value.as_integer_ratio()
        if abs(top) < 2**53 and bottom < 2**53:
            return Ratios(np.float64(top), np.float64(bottom))
    return Ratios(np.float64(np.nan), np.float64(np.nan))


def _checked(integers: Floats) -> Floats:
    """Replace with NaN each whole number that is too large for a float to hold exactly."""
    is_exact = np.abs(integers) < 2.0**53
    return integers if np.all(is_exact) else np.where(is_exact, integers, np.nan)
