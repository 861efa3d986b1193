"""Combining several rules' scores into one, by a function that must strictly increase in each.

If it did not, the combined rule could tie or reverse two realisations that the original rules put
in a strict order. Scores are compared after rounding to 12 significant digits.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from math import inf

import numpy as np

from reasoner.core.priorities.comparison import rounded
from reasoner.errors import RulebookError
from reasoner.rulebook.scores import Scores, checked_scores
from reasoner.rulebook.staircase import Staircase

Aggregate = Callable[[float, float], float]
Weights = Sequence[float] | Mapping[str, float]
Point = tuple[float, float]  # one realisation's scores on two rules

# The grid on which a user's function is checked before there are any real scores.
_PROBES = list(product((0.0, 0.001, 0.5, 1.0, 2.0, 3.0, 10.0), repeat=2))
_RESOLUTION = 1e-11  # the share of a score that rounding it can hide


def combiner(
    rules: Sequence[str], name: str, weights: Weights | None, function: Aggregate | None
) -> Callable[[list[Scores]], Scores]:
    """Return a function from a column of scores for each of the `rules` to their combined column.

    Args:
        rules: The names of the rules to combine.
        name: The name of the combined rule, for messages.
        weights: The weights of a sum, in order or by name. By default, each is 1.
        function: A function of two rules' scores, to use in place of a sum.

    Raises:
        RulebookError: If the combination does not strictly increase in each rule. The function
            that is returned raises it too, if it finds that on the scores that it gets.
    """
    if function and (weights is not None or len(rules) > 2):
        raise RulebookError("cannot aggregate: a function takes two rules, and no weights")
    factors = _checked_weights(rules, weights)

    def combine(columns: list[Scores]) -> Scores:
        table = np.array(columns)  # a row for each rule
        with_infinity = table[:, np.isinf(table).any(axis=0)]
        if len(np.unique(with_infinity.T, axis=0)) > 1:  # they differ, but would tie at infinity
            raise RulebookError(
                f"cannot aggregate: `{name}` cannot increase beyond an infinite score"
            )
        if function is None:
            return _weighted_sum(name, factors, table)
        points = [(rounded(first), rounded(second)) for first, second in table.T]
        values = checked_scores(name, [function(*point) for point in points])
        _check_increase(name, zip(points, values.tolist(), strict=True))
        return values

    if function:
        combine(list(np.transpose(_PROBES)))
    return combine


def _checked_weights(rules: Sequence[str], weights: Weights | None) -> Scores:
    """Return a positive, finite weight for each rule, in order, or raise `RulebookError`."""
    if weights is None:
        return np.ones(len(rules))
    if isinstance(weights, Mapping):
        weights = [weights.get(rule, 0) for rule in rules]
    cause = "to strictly increase, the sum needs a positive, finite weight for each rule"
    try:
        factors = np.array(weights, float)
    except (TypeError, ValueError):
        raise RulebookError(f"cannot aggregate: {cause}") from None
    if factors.shape != (len(rules),) or not all(0 < factor < inf for factor in factors):
        raise RulebookError(f"cannot aggregate: {cause}")
    return factors


def _weighted_sum(name: str, factors: Scores, table: Scores) -> Scores:
    """Return the weighted sum of the rows of `table`, which has one for each rule.

    Raises:
        RulebookError: If two sums tie only because rounding hides a difference on one rule.
    """
    total = np.asarray(factors @ table)
    is_finite = np.isfinite(total)
    sums = np.array(list(map(rounded, total[is_finite].tolist())))
    for factor, scores in zip(factors, table[:, is_finite], strict=True):
        # Sort by the sum and then by this rule's score, so that only neighbours need comparing.
        order = np.lexsort((scores, sums))
        sorted_sums, sorted_scores = sums[order], scores[order]
        gaps = factor * np.diff(sorted_scores)
        is_tie = sorted_sums[1:] == sorted_sums[:-1]
        is_hidden = is_tie & (gaps > 0) & (gaps < _RESOLUTION * sorted_sums[1:])
        lows, highs = sorted_scores[:-1][is_hidden], sorted_scores[1:][is_hidden]
        for low, high in zip(lows, highs, strict=True):
            if rounded(low) != rounded(high):
                cause = f"scores of {low:.12g} and {high:.12g} are too close for `{name}` to differ"
                raise RulebookError(f"cannot aggregate: {cause}", "choose other weights")
    return total


def _check_increase(name: str, values: Iterable[tuple[Point, float]]) -> None:
    """Raise `RulebookError` unless a function's `values` strictly increase in both scores.

    The points are taken in ascending order, so no earlier one has a greater first score. It
    remains to look for an earlier one with no greater second score, and a value at least as great.
    A staircase of the second scores and the negated values finds that.
    """
    earlier = Staircase()
    by_second_score: dict[float, tuple[Point, float]] = {}
    for point, value in sorted(dict(values).items()):
        if inf in point:  # nothing can increase from infinity
            continue
        _, second_score = point
        covering = earlier.covering(second_score, -value)
        if covering is not None:
            lower_point, lower_value = by_second_score[covering]
            raise RulebookError(
                f"cannot aggregate into `{name}`: the function must strictly increase in both "
                f"rules, but gives {lower_value:g} at {_show_point(lower_point)} "
                f"and {value:g} at {_show_point(point)}",
                "a sum with positive weights does; `max` and a product do not",
            )
        earlier.add(second_score, -value)
        by_second_score[second_score] = (point, value)


def _show_point(point: Point) -> str:
    return f"({point[0]:g}, {point[1]:g})"
