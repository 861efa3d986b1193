"""Where to cut a column of numbers, and how much a condition tells of the target."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from learners.aria.data.examples import Counts, Examples, Mask

Numbers = NDArray[np.float64]

_MOST_CUTS = 4
_QUANTILES = 12  # of each class


class _Cut(NamedTuple):
    gain: float
    place: int
    start: int
    end: int
    pays: bool


def information(examples: Examples) -> Numbers:
    """The bits, over all rows, that each node's presence tells of the target."""
    rows = examples.positive + examples.negative
    inside = np.array([rows[present].sum() for present in examples.presence])
    positive = np.array([examples.positive[present].sum() for present in examples.presence])
    return information_gain(positive, inside, examples.positive.sum(), rows.sum())


def information_gain(positive: Any, inside: Any, all_positive: Any, whole: Any) -> Numbers:
    """The bits that a condition tells of the target, over a `whole` table. It holds of so many
    rows `inside`, of which so many are `positive`.
    """
    split = bits(positive, inside) + bits(all_positive - positive, whole - inside)
    return np.asarray(np.maximum(bits(all_positive, whole) - split, 0).round(6))


def entropy_cuts(numbers: Numbers, wanted: Mask, weights: Counts) -> list[float]:
    """The cut that tells most, and further ones that pass Fayyad and Irani's (1993) test."""
    values, rows, positives = _totals(numbers, weights, weights * wanted)
    chosen, open_cuts = list[int](), [_most_telling(rows, positives, 0, len(values))]
    while len(values) > 1 and open_cuts and len(chosen) < _MOST_CUTS:
        open_cuts.remove(cut := max(open_cuts))
        chosen.append(cut.place)
        for start, end in ((cut.start, cut.place), (cut.place, cut.end)):
            further = _most_telling(rows, positives, start, end)
            open_cuts += [further] if further.pays else []
    return _cuts_at(values, chosen)


def quantile_cuts(numbers: Numbers, wanted: Mask, weights: Counts) -> list[float]:
    """Every cut of a few values. Of more, those that part each class evenly, or bound it."""
    values, *totals = _totals(numbers, weights * wanted, weights * ~wanted)
    places = set(range(len(values)) if len(values) <= 2 * _QUANTILES else ())
    for some in totals:
        places.update(np.searchsorted(some, np.linspace(0, some[-1], _QUANTILES + 1)).tolist())
        places.add(int(np.searchsorted(some, 0, "right")) - 1)
    return _cuts_at(values, sorted(places - {0, len(values)}))


def best_cut(numbers: Numbers, gains: Counts) -> float | None:
    """The cut that has the greatest sum of `gains` below it; of several, the middle one."""
    values, totals = _totals(numbers, gains)
    if len(values) < 2:
        return None
    places = 1 + np.flatnonzero(totals[1:-1] == totals[1:-1].max())
    return _cuts_at(values, [places[len(places) // 2]])[0]


def _totals(numbers: Numbers, *amounts: Counts) -> list[Numbers]:
    """The distinct known numbers; and for each amount, its sum below each of those, and in all."""
    known = ~np.isnan(numbers)
    values, places = np.unique(numbers[known], return_inverse=True)
    sums = (np.bincount(places + 1, some[known], len(values) + 1) for some in amounts)
    return [values, *(one.cumsum(dtype=float) for one in sums)]


def _cuts_at(values: Numbers, places: list[int]) -> list[float]:
    whole = bool((values == values.round()).all())
    return [_between(float(values[n - 1]), float(values[n]), whole) for n in places]


def equal_cuts(numbers: Numbers, bins: int) -> list[float]:
    """The cuts that make intervals of one width."""
    finite = numbers[np.isfinite(numbers)]
    if not len(finite) or finite.min() == finite.max():
        return []
    shares = np.arange(1, bins) / bins
    cuts = finite.min() * (1 - shares) + finite.max() * shares
    return sorted({float(f"{cut:.12g}") for cut in cuts})


def bits(positive: Any, rows: Any) -> Any:
    """The entropy of the target among some rows, times their number."""
    all_rows, yes, no = (n * np.log2(np.maximum(n, 1)) for n in (rows, positive, rows - positive))
    return all_rows - yes - no


def _most_telling(rows: Numbers, positives: Numbers, start: int, end: int) -> _Cut:
    """Among the values from `start` to `end`. One value alone gives a cut that does not pay."""
    if end - start < 2:
        return _Cut(0, start, start, end, False)
    places = slice(start + 1, end)
    below = bits(positives[places] - positives[start], rows[places] - rows[start])
    above = bits(positives[end] - positives[places], rows[end] - rows[places])
    best = int(np.argmin((below + above).round(9)))
    place, size = start + 1 + best, rows[end] - rows[start]
    before = bits(positives[end] - positives[start], size)
    gain, means = before - below[best] - above[best], before / size
    means -= below[best] / (rows[place] - rows[start]) + above[best] / (rows[end] - rows[place])
    return _Cut(gain, place, start, end, gain > math.log2(7 * (size - 1)) - 2 * means)


def _between(low: float, high: float, whole: bool) -> float:
    """The roundest number near the middle, with `low <= it < high`.

    >>> _between(4.7, 4.9, False), _between(39.87, 40.21, False), _between(40, 41, True)
    (4.8, 40.0, 40)
    """
    if math.isinf(low):
        return min(math.nextafter(high, low), high - 1, 0) if high < math.inf else 0
    if math.isinf(high) or (whole and high - low == 1):
        return low
    middle, slack = low / 2 + high / 2, high / 8 - low / 8
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    return next((one for one in rounded if abs(one - middle) <= slack and one < high), low)
