"""Choosing thresholds (cuts) for a column of numbers, and measuring information gain.

`wanted` marks the positive rows: those of the class that is being learned. Row counts are sums of
weights. A cut's place n means that it lies between the distinct values n - 1 and n, in order.

`Examples` has the `presence` of each node (a candidate argument) on each row, and each row's
`positive` and `negative` weight.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from learners.aria.data.examples import Counts, Examples, Mask

Numbers = NDArray[np.float64]
Amount = float | np.number | NDArray[np.number]  # a number of rows, or an array of such numbers

_MOST_CUTS = 4
_QUANTILES = 12  # of each class


class _Cut(NamedTuple):
    """A cut at `place` among the values from `start` to `end`, with its information `gain`.

    It `is_significant` if it passes Fayyad and Irani's minimum description length test.
    """

    gain: float
    place: int
    start: int
    end: int
    is_significant: bool


def information(examples: Examples) -> Numbers:
    """Return the information gain of each node's presence, in bits summed over all rows."""
    rows = examples.positive + examples.negative
    inside = np.array([rows[present].sum() for present in examples.presence])
    positive = np.array([examples.positive[present].sum() for present in examples.presence])
    return information_gain(positive, inside, examples.positive.sum(), rows.sum())


def information_gain(
    positive: Amount, inside: Amount, all_positive: Amount, whole: Amount
) -> Numbers:
    """Return the information gain of a condition, in bits summed over all rows.

    Args:
        positive: The positive rows on which the condition holds.
        inside: All rows on which it holds.
        all_positive: The positive rows of the table.
        whole: All rows of the table.
    """
    split = bits(positive, inside) + bits(all_positive - positive, whole - inside)
    return np.asarray(np.maximum(bits(all_positive, whole) - split, 0).round(6))


def entropy_cuts(numbers: Numbers, wanted: Mask, weights: Counts) -> list[float]:
    """Return the most informative cut, and a few more that pass Fayyad and Irani's (1993) test."""
    values, rows, positives = _cumulative_totals(numbers, weights, weights * wanted)
    chosen: list[int] = []
    open_cuts = [_most_informative_cut(rows, positives, 0, len(values))]
    while len(values) > 1 and open_cuts and len(chosen) < _MOST_CUTS:
        cut = max(open_cuts)
        open_cuts.remove(cut)
        chosen.append(cut.place)
        for start, end in ((cut.start, cut.place), (cut.place, cut.end)):
            further = _most_informative_cut(rows, positives, start, end)
            if further.is_significant:
                open_cuts.append(further)
    return _cuts_at(values, chosen)


def quantile_cuts(numbers: Numbers, wanted: Mask, weights: Counts) -> list[float]:
    """Return cuts at the quantiles and both ends of each class, or every cut of a few values."""
    values, *totals = _cumulative_totals(numbers, weights * wanted, weights * ~wanted)
    places = set(range(len(values)) if len(values) <= 2 * _QUANTILES else ())
    for below in totals:
        places.update(np.searchsorted(below, np.linspace(0, below[-1], _QUANTILES + 1)).tolist())
        places.add(int(np.searchsorted(below, 0, "right")) - 1)
    return _cuts_at(values, sorted(places - {0, len(values)}))


def best_cut(numbers: Numbers, gains: Counts) -> float | None:
    """Return the cut with the greatest sum of `gains` below it, or None if no cut is possible.

    Of several that are as good, it is the middle one.
    """
    values, totals = _cumulative_totals(numbers, gains)
    if len(values) < 2:
        return None
    places = 1 + np.flatnonzero(totals[1:-1] == totals[1:-1].max())
    return _cuts_at(values, [places[len(places) // 2]])[0]


def _cumulative_totals(numbers: Numbers, *amounts: Counts) -> list[Numbers]:
    """Return the sorted distinct numbers, followed by a running total for each of `amounts`.

    Entry n of a total sums the rows below value n, and its last entry sums all. Rows whose number
    is missing are left out.
    """
    known = ~np.isnan(numbers)
    values, places = np.unique(numbers[known], return_inverse=True)
    sums = (np.bincount(places + 1, amount[known], len(values) + 1) for amount in amounts)
    return [values, *(by_value.cumsum(dtype=float) for by_value in sums)]


def _cuts_at(values: Numbers, places: list[int]) -> list[float]:
    """Return a round threshold for each of these places among the sorted values."""
    whole = bool((values == values.round()).all())
    return [_round_between(float(values[n - 1]), float(values[n]), whole) for n in places]


def equal_cuts(numbers: Numbers, bins: int) -> list[float]:
    """Return the cuts that divide the range of the numbers into `bins` intervals of one width."""
    finite = numbers[np.isfinite(numbers)]
    if not len(finite) or finite.min() == finite.max():
        return []
    shares = np.arange(1, bins) / bins
    cuts = finite.min() * (1 - shares) + finite.max() * shares
    return sorted({float(f"{cut:.12g}") for cut in cuts})


def bits(positive: Amount, rows: Amount) -> Numbers:
    """Return the entropy of the class among `rows` with so many `positive`, times `rows`."""
    all_rows, yes, no = (n * np.log2(np.maximum(n, 1)) for n in (rows, positive, rows - positive))
    return np.asarray(all_rows - yes - no)


def _most_informative_cut(rows: Numbers, positives: Numbers, start: int, end: int) -> _Cut:
    """Return the cut with the greatest information gain among the values `start` to `end`.

    `rows` and `positives` are running totals. A single value gives a cut that is not significant.
    """
    if end - start < 2:
        return _Cut(0, start, start, end, False)
    places = slice(start + 1, end)
    below = bits(positives[places] - positives[start], rows[places] - rows[start])
    above = bits(positives[end] - positives[places], rows[end] - rows[places])
    best = int(np.argmin((below + above).round(9)))
    place = start + 1 + best
    size = rows[end] - rows[start]
    before = bits(positives[end] - positives[start], size)
    gain = float(before - below[best] - above[best])
    entropy_below = below[best] / (rows[place] - rows[start])
    entropy_above = above[best] / (rows[end] - rows[place])
    least_gain = math.log2(7 * (size - 1)) - 2 * (before / size - (entropy_below + entropy_above))
    return _Cut(gain, place, start, end, is_significant=gain > least_gain)


def _round_between(low: float, high: float, whole: bool) -> float:
    """Return the roundest number near the middle, at least `low` and under `high`.

    `whole` says that the column has only whole numbers.

    >>> _round_between(4.7, 4.9, whole=False), _round_between(39.87, 40.21, whole=False)
    (4.8, 40.0)
    >>> _round_between(40, 41, whole=True)
    40
    """
    if math.isinf(low):
        return min(math.nextafter(high, low), high - 1, 0) if high < math.inf else 0
    if math.isinf(high) or (whole and high - low == 1):
        return low
    middle, slack = low / 2 + high / 2, high / 8 - low / 8
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    return next((cut for cut in rounded if abs(cut - middle) <= slack and cut < high), low)
