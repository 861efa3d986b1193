"""Facts, as a person would type them."""

import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from reasoner.facts import show_value

ROUNDING = "for finite numbers, in exact arithmetic"


def show_facts(facts: Mapping[str, Any], names: Iterable[str] | None = None) -> str:
    """As FACT words of the command line. A flag that is false is left out, as it may be there.

    >>> show_facts({"late": True, "taxi": False, "speed": 50.0, "area": "dirt road", "wind": None})
    "late speed=50 'area=dirt road' wind=unknown"
    """
    words = [
        name if facts[name] is True else f"{name}={show_value(facts[name])}"
        for name in (facts if names is None else names)
        if facts[name] is not False
    ]
    return shlex.join(words) or "every flag false"
