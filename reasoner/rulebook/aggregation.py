"""Several rules' scores as one, by a function that must strictly increase in each."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from math import inf

import numpy as np

from reasoner.core.priorities.comparison import rounded
from reasoner.errors import RulebookError
from reasoner.rulebook.scores import Scores, checked

Aggregate = Callable[[float, float], float]
Weights = Sequence[float] | Mapping[str, float]
Point = tuple[float, float]

_PROBES = list(product((0.0, 0.001, 0.5, 1.0, 2.0, 3.0, 10.0), repeat=2))
_RESOLUTION = 1e-11  # a share of a score that rounding it can hide


def combiner(
    rules: Sequence[str], name: str, weights: Weights | None, function: Aggregate | None
) -> Callable[[list[Scores]], Scores]:
    """From a column for each of the rules, to the column of `name`."""
    if function and (weights is not None or len(rules) > 2):
        raise RulebookError("cannot aggregate: a function takes two rules, and no weights")
    if isinstance(weights, Mapping):
        weights = [weights.get(rule, 0) for rule in rules]
    factors = np.ones(len(rules)) if weights is None else np.array(weights, float)
    if len(factors) != len(rules) or not all(0 < factor < inf for factor in factors):
        cause = "to strictly increase, the sum needs a positive, finite weight for each rule"
        raise RulebookError(f"cannot aggregate: {cause}")

    def combine(parts: list[Scores]) -> Scores:
        table = np.array(parts)
        if len(np.unique(table[:, np.isinf(table).any(axis=0)].T, axis=0)) > 1:
            raise RulebookError(
                f"cannot aggregate: `{name}` cannot increase beyond an infinite score"
            )
        if function is None:
            return _weighted_sum(name, factors, table)
        points = [(rounded(a), rounded(b)) for a, b in table.T]
        values = checked(name, [function(*point) for point in points])
        _check_increase(name, zip(points, values.tolist(), strict=True))
        return values

    if function:
        combine(list(np.transpose(_PROBES)))
    return combine


def _weighted_sum(name: str, factors: Scores, table: Scores) -> Scores:
    """The sum, unless rounding it would tie two realisations that its parts tell apart."""
    total = np.asarray(factors @ table)
    is_finite = np.isfinite(total)
    sums = np.array(list(map(rounded, total[is_finite].tolist())))
    for factor, part in zip(factors, table[:, is_finite], strict=True):
        order = np.lexsort((part, sums))
        ties, scores = sums[order], part[order]
        gaps = factor * np.diff(scores)
        is_lost = (ties[1:] == ties[:-1]) & (gaps > 0) & (gaps < _RESOLUTION * ties[1:])
        for low, high in zip(scores[:-1][is_lost], scores[1:][is_lost], strict=True):
            if rounded(low) != rounded(high):
                cause = f"scores of {low:.12g} and {high:.12g} are too close for `{name}` to differ"
                raise RulebookError(f"cannot aggregate: {cause}", "choose other weights")
    return total


def _check_increase(name: str, points: Iterable[tuple[Point, float]]) -> None:
    """Raise if a point is at least as bad as another on both scores, and its value no greater."""
    # Of the points so far, those with a greater value than any with a lower second score.
    seconds: list[float] = []
    steps: list[tuple[float, Point]] = []
    for point, value in sorted(dict(points).items()):
        if inf in point:  # nothing can increase from infinity
            continue
        place = bisect_right(seconds, point[1])
        if place and steps[place - 1][0] >= value:
            before, lesser = steps[place - 1]
            raise RulebookError(
                f"cannot aggregate into `{name}`: the function must strictly increase in both "
                f"rules, but gives {before:g} at {_shown(lesser)} and {value:g} at {_shown(point)}",
                "a sum with positive weights does; `max` and a product do not",
            )
        outdone = slice(bisect_left(seconds, point[1]), bisect_right(steps, (value, (inf, inf))))
        seconds[outdone], steps[outdone] = [point[1]], [(value, point)]


def _shown(point: Point) -> str:
    return f"({point[0]:g}, {point[1]:g})"
