"""Writing standard JSON, with exact numbers and without Python's `Infinity`."""

import json
import re
from fractions import Fraction

from norms_dsl.numbers import show_number

_MARK = "\0number\0"  # `json` cannot write a number digit by digit, so it goes in as marked text
# A marked number (group 1), any other string (group 2, to be kept as it is), or a bare `Infinity`.
_STRING_OR_INFINITY = re.compile(r'"\\u0000number\\u0000([-+.\de]+)"|("(?:[^"\\]|\\.)*")|Infinity')


def to_json(document: object, indent: int | None = 2) -> str:
    """The document as JSON, with each number exact.

    JSON has no word for an infinite cost, but `1e999` is a number that reads as one. A fraction
    that has no decimal form is text.

    >>> to_json({"Infinity": [float("inf"), Fraction(2**53 + 1), Fraction(1, 3)]}, indent=None)
    '{"Infinity": [1e999, 9007199254740993, "1/3"]}'
    """
    text = json.dumps(document, indent=indent, default=_as_text)
    if "Infinity" not in text and "\\u0000number" not in text:
        return text
    return _STRING_OR_INFINITY.sub(lambda match: match[1] or match[2] or "1e999", text)


def _as_text(value: object) -> str:
    """Convert a value that `json` cannot write. A fraction with a decimal form gets the mark."""
    if not isinstance(value, Fraction):
        return str(value)
    text = show_number(value)
    return text if "/" in text else _MARK + text
