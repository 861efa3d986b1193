"""The values of one input, in cells within which no comparison changes."""

import math
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from norms_dsl.numbers import Exact, as_fraction, show_number, simplest
from reasoner.core.solver.arithmetic import Test
from reasoner.core.solver.linear import Form
from reasoner.core.solver.search import Facts


class Cell(NamedTuple):
    """The numbers strictly between `low` and `high`, or just that one if they are equal."""

    low: Exact
    high: Exact

    def near(self, number: float) -> Exact:
        """A round member, from the side of `number`."""
        if self.low == self.high:
            return self.low
        from_above = math.isinf(self.low) or (math.isfinite(self.high) and number >= self.high)
        edge, way = (self.high, -1) if from_above else (self.low, 1)
        if math.isinf(edge):
            return 0.0
        steps = (way * (math.floor(way * edge * 10**n) + 1) / 10**n for n in range(16))
        inside = (one for one in steps if self.low < one < self.high)
        return next(inside, math.nextafter(edge, way * math.inf))


def cells_of(name: str, tests: Iterable[Test], facts: Facts) -> list[Cell]:
    """From low to high, with the other inputs as the facts have them."""
    edges = {edge for terms, bound, _ in tests for edge in _edges(Form(terms, -bound), name, facts)}
    points = [simplest(edge) for edge in sorted(edges) if abs(edge) < 1e300]
    ends = [-math.inf, *(end for point in points for end in (point, point)), math.inf]
    return [Cell(*pair) for pair in pairwise(ends)]


def _edges(form: Form, name: str, facts: Facts) -> set[Fraction]:
    """Where the form crosses 0 or bends, as this input moves. Between bends it is a line."""
    inner = (what for (_, what), _ in form.terms if isinstance(what, Form))
    edges = set[Fraction]().union(*(_edges(one, name, facts) for one in inner))
    stops = sorted(edges) or [Fraction(0)]
    for low, high in pairwise([stops[0] - 1, *stops, stops[-1] + 1]):
        first, last = (_value(form, facts | {name: stop}) for stop in (low, high))
        if first != last:
            root = low + first * (high - low) / (first - last)
            if (low <= root or low < stops[0]) and (root <= high or high > stops[-1]):
                edges.add(root)
    return edges


def _value(form: Form, facts: Facts) -> Fraction:
    """A reading that is unknown or infinite counts as 0, since it makes no edge in any case."""
    total = form.constant
    for (_, what), factor in form.terms:
        value = abs(_value(what, facts)) if isinstance(what, Form) else facts[str(what)]
        if isinstance(value, float):
            value = as_fraction(value) if math.isfinite(value) else 0
        total += factor * (value or 0)
    return total


def _show_end(number: Exact) -> str:
    text = show_number(number)
    return f"{text} (about {float(number):.7g})" if "/" in text else text


def show_range(cells: Sequence[Cell], show_end: Callable[[Exact], str] = _show_end) -> str:
    """Neighbouring cells, in words.

    >>> show_range([Cell(-math.inf, 50), Cell(50, 50)]), show_range([Cell(3, 3), Cell(3, 7)])
    ('at most 50', 'at least 3 and under 7')
    """
    first, last = cells[0], cells[-1]
    if first.low == last.high:
        return show_end(first.low)
    low = "at least" if first.low == first.high else "over", first.low
    high = "at most" if last.low == last.high else "under", last.high
    bounds = [f"{words} {show_end(end)}" for words, end in (low, high) if math.isfinite(end)]
    return " and ".join(bounds) or "any number"
