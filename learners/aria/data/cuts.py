"""Where to cut a column of numbers, and how much a condition tells of the target."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from learners.aria.data.examples import Examples, Mask

Numbers = NDArray[np.float64]

_MOST_CUTS = 4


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
    whole, all_positive = rows.sum(), examples.positive.sum()
    split = _bits(positive, inside) + _bits(all_positive - positive, whole - inside)
    return np.asarray(np.maximum(_bits(all_positive, whole) - split, 0).round(6))


def entropy_cuts(numbers: Numbers, wanted: Mask, sure: bool = False) -> list[float]:
    """The cut that tells most, and further ones that pass Fayyad and Irani's (1993) test.

    If even the first fails that test, the median joins it, for a column that matters only beside
    another; or, with `sure`, there is no cut.
    """
    known = np.flatnonzero(~np.isnan(numbers))
    known = known[np.argsort(numbers[known])]
    numbers, positives = numbers[known], np.concatenate([[0], np.cumsum(wanted[known])])
    places = np.flatnonzero(numbers[1:] > numbers[:-1]) + 1
    first = _best_cut(places, positives, 0, len(numbers))
    if first is None or (sure and not first.pays):
        return []
    chosen, open_cuts = list[int](), [first]
    while open_cuts and len(chosen) < (1 if sure else _MOST_CUTS):
        open_cuts.remove(cut := max(open_cuts))
        chosen.append(cut.place)
        for start, end in ((cut.start, cut.place), (cut.place, cut.end)):
            further = _best_cut(places, positives, start, end)
            open_cuts += [further] if further and further.pays else []
    if not first.pays:
        chosen.append(places[np.argmin(abs(2 * places - len(numbers)))])
    whole = bool((numbers == numbers.round()).all())
    return [_between(float(numbers[n - 1]), float(numbers[n]), whole) for n in chosen]


def equal_cuts(numbers: Numbers, bins: int) -> list[float]:
    """The cuts that make intervals of one width."""
    finite = numbers[np.isfinite(numbers)]
    if not len(finite) or finite.min() == finite.max():
        return []
    shares = np.arange(1, bins) / bins
    cuts = finite.min() * (1 - shares) + finite.max() * shares
    return sorted({float(f"{cut:.12g}") for cut in cuts})


def _bits(positive: Any, rows: Any) -> Any:
    """The entropy of the target among some rows, times their number."""
    all_rows, yes, no = (n * np.log2(np.maximum(n, 1)) for n in (rows, positive, rows - positive))
    return all_rows - yes - no


def _best_cut(
    places: NDArray[np.intp], positives: NDArray[np.int64], start: int, end: int
) -> _Cut | None:
    places = places[(start < places) & (places < end)]
    if not len(places):
        return None
    below = _bits(positives[places] - positives[start], places - start)
    above = _bits(positives[end] - positives[places], end - places)
    best = int(np.argmin((below + above).round(9)))
    place, rows = int(places[best]), end - start
    before = _bits(positives[end] - positives[start], rows)
    gain = before - below[best] - above[best]
    means = before / rows - below[best] / (place - start) - above[best] / (end - place)
    return _Cut(gain, place, start, end, gain > math.log2(7 * (rows - 1)) - 2 * means)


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
