"""Dividing the values of one numeric input into cells, within which no comparison changes.

A `Test` compares a sum with a bound. A `Form` is a constant plus multiples of inputs and of the
absolute values of other forms, so it is piecewise linear in each input. An *edge* is a value of the
input at which a form crosses 0 or bends. The *cells* are the edges and the intervals between them.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from norms_dsl.numbers import Exact, as_fraction, show_number, simplest
from reasoner.core.solver.arithmetic import Test
from reasoner.core.solver.linear import Form
from reasoner.core.solver.search import Facts

_MOST_DECIMALS = 15


class Cell(NamedTuple):
    """The numbers strictly between `low` and `high`, or just that one number if they are equal."""

    low: Exact
    high: Exact

    def near(self, number: float) -> Exact:
        """Return a member with as few decimals as possible, next to one end of the cell.

        That is the high end if `number` is at or above it or the low end is infinite, and
        otherwise the low end.

        >>> Cell(3, 7).near(0), Cell(3, 7).near(9), Cell(3, 3.5).near(0)
        (4.0, 6.0, 3.1)
        """
        if self.low == self.high:
            return self.low
        from_above = math.isinf(self.low) or (math.isfinite(self.high) and number >= self.high)
        end = self.high if from_above else self.low
        inwards = -1 if from_above else 1
        if math.isinf(end):
            return 0.0
        for decimals in range(_MOST_DECIMALS + 1):
            scale: int = 10**decimals
            candidate = inwards * (math.floor(inwards * end * scale) + 1) / scale
            if self.low < candidate < self.high:
                return candidate
        return math.nextafter(end, inwards * math.inf)


def cells_of(name: str, tests: Iterable[Test], facts: Facts) -> list[Cell]:
    """Return the cells of the input `name`, from low to high, with other inputs as in `facts`."""
    edges: set[Fraction] = set()
    for test in tests:
        edges |= _edges(Form(test.terms, -test.bound), name, facts)
    points = [simplest(edge) for edge in sorted(edges) if abs(edge) < 1e300]
    # Each point comes twice, so that the pairs alternate between an interval and a single point.
    ends = [-math.inf, *(end for point in points for end in (point, point)), math.inf]
    return [Cell(low, high) for low, high in pairwise(ends)]


def _edges(form: Form, name: str, facts: Facts) -> set[Fraction]:
    """Return the values of the input `name` at which a form crosses 0 or bends.

    It can bend only at an edge of a form inside an `abs`. Between bends it is a line, whose root
    two points give. The first and the last piece go on for ever.
    """
    edges: set[Fraction] = set()
    for (_, operand), _ in form.terms:
        if isinstance(operand, Form):
            edges |= _edges(operand, name, facts)
    bends = sorted(edges) or [Fraction(0)]
    for low, high in pairwise([bends[0] - 1, *bends, bends[-1] + 1]):
        at_low = _evaluate(form, facts | {name: low})
        at_high = _evaluate(form, facts | {name: high})
        if at_low != at_high:
            root = low + at_low * (high - low) / (at_low - at_high)
            is_first_piece = low < bends[0]
            is_last_piece = high > bends[-1]
            if (low <= root or is_first_piece) and (root <= high or is_last_piece):
                edges.add(root)
    return edges


def _evaluate(form: Form, facts: Facts) -> Fraction:
    """Return a form's value. An unknown or infinite input counts as 0, as it makes no edge."""
    total = form.constant
    for (_, operand), factor in form.terms:
        value = abs(_evaluate(operand, facts)) if isinstance(operand, Form) else facts[str(operand)]
        if isinstance(value, float):
            value = as_fraction(value) if math.isfinite(value) else 0
        total += factor * (value or 0)
    return total


def _show_end(number: Exact) -> str:
    """Write a number exactly, and a fraction such as 1/3 with its approximate value too."""
    text = show_number(number)
    return f"{text} (about {float(number):.7g})" if "/" in text else text


def show_range(cells: Sequence[Cell], show_end: Callable[[Exact], str] = _show_end) -> str:
    """Describe a run of neighbouring cells in words. `show_end` writes the number at each end.

    >>> show_range([Cell(-math.inf, 50), Cell(50, 50)]), show_range([Cell(3, 3), Cell(3, 7)])
    ('at most 50', 'at least 3 and under 7')
    """
    first, last = cells[0], cells[-1]
    if first.low == last.high:
        return show_end(first.low)
    bounds = []
    if math.isfinite(first.low):
        words = "at least" if first.low == first.high else "over"
        bounds.append(f"{words} {show_end(first.low)}")
    if math.isfinite(last.high):
        words = "at most" if last.low == last.high else "under"
        bounds.append(f"{words} {show_end(last.high)}")
    return " and ".join(bounds) or "any number"
