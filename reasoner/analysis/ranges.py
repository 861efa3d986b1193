"""The values of one input, in cells within which no comparison changes."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from norms_dsl.printer import show_number
from reasoner.analysis.arithmetic import Test
from reasoner.analysis.finder import Facts
from reasoner.analysis.linear import Form, exact


class Cell(NamedTuple):
    """The numbers strictly between `low` and `high`, or just that one if they are equal."""

    low: float
    high: float

    def near(self, number: float) -> float:
        """A round member, from the side of `number`."""
        if self.low == self.high:
            return self.low
        edge, way = (self.high, -1) if number >= self.high else (self.low, 1)
        if math.isinf(edge):
            return number if math.isfinite(number) else 0.0
        steps = (way * (math.floor(way * edge * 10**n) + 1) / 10**n for n in range(16))
        inside = (one for one in steps if self.low < one < self.high)
        return next(inside, math.nextafter(edge, way * math.inf))


def cells_of(name: str, tests: Iterable[Test], facts: Facts) -> list[Cell]:
    """From low to high, with the other inputs as the facts have them."""
    edges: set[Fraction] = set()
    for terms, bound, _ in tests:
        for slope, rest in _pieces(Form(terms, -bound), name, facts, edges):
            if slope:
                edges.add(-rest / slope)
    points = sorted({float(edge) for edge in edges if abs(edge) < 1e300})
    cells = [Cell(*pair) for pair in pairwise([-math.inf, *points, math.inf])]
    return sorted([*cells, *(Cell(point, point) for point in points)])


def _pieces(
    form: Form, name: str, facts: Facts, edges: set[Fraction]
) -> set[tuple[Fraction, Fraction]]:
    """Each slope and constant that the form may have. `edges` gains the corners of each `abs`."""
    pieces = {(Fraction(0), form.constant)}
    for (_, what), factor in form.terms:
        if isinstance(what, Form):
            parts = _pieces(what, name, facts, edges)
            edges.update(-rest / slope for slope, rest in parts if slope)
            parts = {(s * slope, s * rest) for slope, rest in parts for s in (1, -1)}
        elif what == name:
            parts = {(Fraction(1), Fraction(0))}
        else:
            value = facts.get(str(what))
            parts = {(Fraction(0), exact(value))} if value and math.isfinite(value) else set()
        pieces = {(a + factor * s, b + factor * r) for a, b in pieces for s, r in parts} or pieces
    return pieces


def show_range(cells: Sequence[Cell]) -> str:
    """Neighbouring cells, in words.

    >>> show_range([Cell(-math.inf, 50), Cell(50, 50)]), show_range([Cell(3, 3), Cell(3, 7)])
    ('at most 50', 'at least 3 and under 7')
    """
    first, last = cells[0], cells[-1]
    if first.low == last.high:
        return show_number(first.low)
    low = f"{'at least' if first.low == first.high else 'over'} {show_number(first.low)}"
    high = f"{'at most' if last.low == last.high else 'under'} {show_number(last.high)}"
    bounds = [low] * math.isfinite(first.low) + [high] * math.isfinite(last.high)
    return " and ".join(bounds) or "any number"
