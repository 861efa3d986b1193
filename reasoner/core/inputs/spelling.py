"""How people spell names, truth values and missing values, in tables and on the command line."""

import re
import unicodedata
from decimal import Decimal
from numbers import Number

UNKNOWN_WORDS = frozenset({"", "?", "na", "n/a", "#n/a", "nan", "null"})
FLAG_WORDS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "1,0"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "0,0"), False),
}


def composed(text: str) -> str:
    """Return a text with each accented letter as one character, as the parser stores names."""
    return unicodedata.normalize("NFC", text)


def one_line(cell: object) -> str:
    """Return a title or a cell as text with single spaces, so that a `.norm` file can name it."""
    return " ".join(composed(str(cell)).split()).encode(errors="backslashreplace").decode()


def loose(text: str) -> str:
    """Return a text without what people vary freely: letter case, spacing, and `_` for a space.

    >>> loose(" Parking  Distance") == loose("parking_distance")
    True
    """
    folded = composed(text).casefold()
    return " ".join(re.sub(r"(?<=[^\W_])_(?=[^\W_])|[\0\ufeff\u200b]", " ", folded).split())


def is_missing(value: object) -> bool:
    """Whether a value is None, NaN, or pandas' NA or NaT.

    Those last two are told by their types' names, so that pandas need not be imported.
    """
    if isinstance(value, Number):
        return bool(value.is_nan() if isinstance(value, Decimal) else value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")
