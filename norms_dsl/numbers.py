"""The language's numbers, which are exact: a number means the decimal that was written.

A float stands for its shortest decimal form, so the float 0.1 is one tenth. Nearly every number
that people write is such a float. The others, such as a 19-digit integer, are held as fractions.
"""

import math
from decimal import Context, Decimal
from fractions import Fraction

from norms_dsl.diagnostics import NormError

Exact = float | Fraction

SURE_LENGTH = 15  # a float tells apart all decimals with up to this many digits

_LEAST_EXPONENT = -4000


def read_number(text: str) -> Exact:
    """Read a numeral exactly: as a float if one stands for it, or else as a fraction.

    >>> read_number("0.10"), read_number("9007199254740993"), read_number("1e999")
    (0.1, Fraction(9007199254740993, 1), inf)

    Raises:
        ValueError: If `float` refuses the text.
        NormError: If the number is so close to 0 that its fraction would be huge.
    """
    rounded = float(text)
    # A short numeral survives rounding, unless a negative exponent makes it underflow.
    if len(text) <= SURE_LENGTH and "e-" not in text and "E-" not in text:
        return rounded
    if repr(rounded) == text:
        return rounded
    lower = text.lower()
    # `inf` and `1e999` are infinite, but a huge number that is written out in full stays exact.
    if math.isnan(rounded) or (math.isinf(rounded) and ("e" in lower or "i" in lower)):
        return rounded
    digits, _, exponent = lower.partition("e")
    if Decimal(digits) == 0:
        return rounded
    if Decimal(digits).adjusted() + float(exponent or 0) < _LEAST_EXPONENT:
        raise NormError(f"`{text[:60]}` is too close to 0", f"the limit is 1e{_LEAST_EXPONENT}")
    return simplest(Fraction(Decimal(text)))


def simplest(number: Fraction | int) -> Exact:
    """Return the float whose shortest decimal is this number, or else a `Fraction`."""
    rounded = nearest_float(number)
    if math.isfinite(rounded) and _ratio_of(rounded) == (number.numerator, number.denominator):
        return rounded
    return Fraction(number)


def as_fraction(number: Exact) -> Fraction:
    """Convert a finite number to a fraction. The float 0.1 becomes exactly 1/10."""
    return Fraction(*_ratio_of(number)) if isinstance(number, float) else number


def _ratio_of(number: float) -> tuple[int, int]:
    """Return the numerator and denominator of a float's shortest decimal, reduced."""
    return Decimal(repr(number)).as_integer_ratio()


def nearest_float(number: Exact) -> float:
    """Round to the nearest float, which is infinite beyond the range of floats."""
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def show_number(number: Exact) -> str:
    """Write a number as the shortest text that has exactly its value.

    >>> show_number(25.0), show_number(0.1 + 0.2), show_number(Fraction(1, 3))
    ('25', '0.30000000000000004', '1/3')
    """
    if not isinstance(number, Fraction):
        return repr(float(number) + 0.0).removesuffix(".0")  # adding 0.0 turns -0.0 into 0.0
    numerator, denominator = map(Decimal, number.as_integer_ratio())
    digits = (
        numerator.adjusted() + number.denominator.bit_length() + 1
    )  # enough, if the decimal ends
    decimal = Context(digits, Emin=-(10**9), Emax=10**9).divide(numerator, denominator)
    return str(decimal).lower() if decimal == number else f"{numerator}/{denominator}"
