"""JSON that any parser reads."""

import json
import re

_STRING_OR_INFINITY = re.compile(r'("(?:[^"\\]|\\.)*")|Infinity')


def to_json(document: object, indent: int | None = 2) -> str:
    """JSON has no word for an infinite cost, but `1e999` is a number that reads as one.

    >>> to_json({"Infinity": float("inf")}, indent=None)
    '{"Infinity": 1e999}'
    """
    text = json.dumps(document, indent=indent, default=str)
    if "Infinity" not in text:
        return text
    return _STRING_OR_INFINITY.sub(lambda match: match[1] or "1e999", text)
