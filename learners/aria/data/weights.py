"""Turning sample and class weights into whole numbers, which clingo can add.

A `Target` has the distinct classes as `values`, and each row's index among them as `labels`.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import _check_sample_weight

from learners.aria.data.examples import Counts
from learners.aria.data.targets import Target
from norms_dsl import NormError

ClassWeight = Mapping[Any, float] | str | None  # a weight by class, or "balanced"

_MAX_TOTAL = 2**30  # the sum of all weights must fit clingo's integers
_MEAN_WEIGHT = 256  # fractional weights are scaled to this mean before they are rounded


class Weights(NamedTuple):
    """The weight of `each` row, and the weight (`unit`) that is as much evidence as one row."""

    each: Counts
    unit: int


def weigh(target: Target, sample_weight: ArrayLike | None, class_weight: ClassWeight) -> Weights:
    """Combine sample and class weights into a whole number for each row.

    Whole sample weights whose least is 1 count as repeated rows, unless they depend only on the
    class. Of any other weights only the ratios matter, and they are as much evidence as their
    effective sample size (Kish, 1965).
    """
    given = _check_sample_weight(sample_weight, target.labels, ensure_non_negative=True)
    if not given.any():
        raise NormError("every sample weight is zero, so there is nothing to learn from")
    are_repeats = (
        given[given > 0].min() == 1 and (given % 1 == 0).all() and given.sum() < _MAX_TOTAL
    )
    by_class = np.unique([target.labels, given], axis=1).shape[1] == len(target.values)
    are_repeats &= not (by_class and given.max() > 1)
    if are_repeats and class_weight is None:
        return Weights(given.astype(np.int64), 1)

    repeats = given if are_repeats else np.ones_like(given)
    weights = given / given.max() * _class_weights(target, given, class_weight)[target.labels]
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise NormError("class weights must be finite, at least 0, and not all zero")
    weights *= min(_MAX_TOTAL, _MEAN_WEIGHT * repeats.sum()) / weights.sum()
    unit = (weights**2 / np.maximum(repeats, 1)).sum() / weights.sum()
    return Weights(np.ceil(weights.round(6)).astype(np.int64), max(1, round(unit)))


def _class_weights(
    target: Target, sample_weights: NDArray[np.float64], class_weight: ClassWeight
) -> NDArray[np.float64]:
    """Return the weight of each class. `"balanced"` gives all classes the same total weight."""
    if class_weight == "balanced":
        totals = np.bincount(target.labels, sample_weights)
        return np.asarray(totals.max() / np.where(totals, totals, np.inf))
    return np.asarray(compute_class_weight(class_weight, classes=target.values, y=target.values))
