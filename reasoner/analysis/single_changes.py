"""Finding a change of one input that ends a violation, by trying values.

This needs no solver. So it serves where a term that looks back, such as a sum over the last hour,
includes the very step that is changed, which the solver cannot follow.
"""

from collections.abc import Callable, Iterable
from datetime import timedelta
from fractions import Fraction

from norms_dsl.numbers import Exact, as_fraction, simplest
from norms_dsl.syntax.statements import Input

Quantity = Exact | timedelta

_DOUBLINGS = 40
_MOST_DECIMALS = 6
_VALUES_TO_TRY: dict[str, Iterable[object]] = {
    "flag": [False, True],
    "text": ["another"],
    "id": ["another"],
}


def value_that_works(input: Input, current: object, works: Callable[[object], bool]) -> object:
    """Return a value for an input, other than the `current` one, that `works`; or else None.

    A number or a duration moves as little as it can, in units of its last decimal place.
    """
    is_quantity = input.kind in ("number", "duration")
    if is_quantity and isinstance(current, int | Quantity) and -1e15 < _amount(current) < 1e15:
        return _nearest_that_works(current, works)
    candidates = _VALUES_TO_TRY.get(input.kind, input.choices)
    return next((value for value in candidates if value != current and works(value)), None)


def _amount(quantity: Quantity) -> Exact:
    """Return a number as it is, or a duration in seconds."""
    return quantity.total_seconds() if isinstance(quantity, timedelta) else quantity


def _nearest_that_works(current: Quantity, works: Callable[[object], bool]) -> Quantity | None:
    """Search below and above the `current` value, and return the nearer of those that work."""
    start = as_fraction(_amount(current))
    unit = _last_decimal_place(start)

    def moved(steps: int) -> Quantity:
        amount = start + steps * unit
        if isinstance(current, timedelta):
            return timedelta(seconds=float(amount))
        return simplest(amount)

    found_steps = []
    for direction in (-1, 1):
        steps = _fewest_steps(direction, lambda steps: works(moved(steps)))
        if steps is not None:
            found_steps.append(steps)
    if not found_steps:
        return None
    return moved(min(found_steps, key=abs))


def _last_decimal_place(number: Fraction) -> Fraction:
    """Return 1 for a whole number, 1/10 for one with one decimal, and so on, down to a limit."""
    decimals = 0
    while decimals < _MOST_DECIMALS and (number * 10**decimals).denominator != 1:
        decimals += 1
    return Fraction(1, 10**decimals)


def _fewest_steps(direction: int, works: Callable[[int], bool]) -> int | None:
    """Return a number of steps that `works`, with the sign of `direction`, where one fewer fails.

    It doubles the steps until they work, and then bisects. If doubling never works, it gives None.
    """
    failing = 0
    working = direction
    for _ in range(_DOUBLINGS):
        if works(working):
            break
        failing = working
        working *= 2
    else:
        return None
    while abs(working - failing) > 1:
        middle = (working + failing) // 2
        if works(middle):
            working = middle
        else:
            failing = middle
    return working
