"""Changes of one input that end a violation, found by trying them. This needs no solver, so it
serves where a term that looks back takes in the very step that is changed.
"""

from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from fractions import Fraction
from itertools import count
from typing import Any

from norms_dsl.numbers import as_fraction, simplest
from norms_dsl.syntax.statements import Input

_DOUBLINGS = 40
_OTHER_VALUES: dict[str, Iterable[Any]] = {
    "flag": [False, True],
    "text": ["another"],
    "id": ["another"],
}


def value_that_works(input: Input, now: Any, works: Callable[[Any], bool]) -> Any:
    """Another value for the input that `works`, or None if none is found.

    A number keeps its decimals, and a duration its seconds. Each moves as little as it can.
    """
    if input.kind in ("number", "duration") and now is not None and abs(_amount(now)) < 1e15:
        return min(_nearest(now, works), key=lambda x: abs(_amount(x) - _amount(now)), default=None)
    others = _OTHER_VALUES.get(input.kind, input.choices)
    return next((one for one in others if one != now and works(one)), None)


def _amount(value: Any) -> Any:
    return value.total_seconds() if isinstance(value, timedelta) else value


def _nearest(now: Any, works: Callable[[Any], bool]) -> Iterator[Any]:
    """On each side, by steps that double until one works, and then by bisection."""
    start = as_fraction(_amount(now))
    unit = Fraction(1, 10 ** next(n for n in count() if n == 6 or (start * 10**n).denominator == 1))

    def moved(steps: int) -> Any:
        amount = start + steps * unit
        return timedelta(seconds=float(amount)) if isinstance(now, timedelta) else simplest(amount)

    for side in (-1, 1):
        far = next((side << n for n in range(_DOUBLINGS) if works(moved(side << n))), 0)
        near = far // 2 if abs(far) > 1 else 0
        while abs(far - near) > 1:
            middle = (far + near) // 2
            near, far = (near, middle) if works(moved(middle)) else (middle, far)
        yield from [moved(far)] if far else []
