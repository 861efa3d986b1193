"""How much each row counts, as the whole numbers that clingo can add."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import _check_sample_weight

from learners.aria.data.examples import Counts
from learners.aria.data.targets import Target
from norms_dsl import NormError

_MOST = 2**30  # in all
_FINENESS = 256  # of a row of mean weight, where weights are not whole


class Weights(NamedTuple):
    """The weight of `each` row, and the `unit` that is as much evidence as one row."""

    each: Counts
    unit: int


def weigh(target: Target, sample_weight: Any, class_weight: Any) -> Weights:
    """Whole weights whose least is 1 count as repeated rows, unless they only go by class. Of any
    others only the ratios matter, and they are as much evidence as their effective sample
    size (Kish, 1965).
    """
    given = _check_sample_weight(sample_weight, target.labels, ensure_non_negative=True)
    if not given.any():
        raise NormError("every sample weight is zero, so there is nothing to learn from")
    are_repeats = given[given > 0].min() == 1 and (given % 1 == 0).all() and given.sum() < _MOST
    by_class = np.unique([target.labels, given], axis=1).shape[1] == len(target.values)
    are_repeats &= not (by_class and given.max() > 1)
    if are_repeats and class_weight is None:
        return Weights(given.astype(np.int64), 1)

    repeats = given if are_repeats else np.ones_like(given)
    weights = given / given.max() * _of_classes(target, given, class_weight)[target.labels]
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise NormError("class weights must be finite, at least 0, and not all zero")
    weights *= min(_MOST, _FINENESS * repeats.sum()) / weights.sum()
    unit = (weights**2 / np.maximum(repeats, 1)).sum() / weights.sum()
    return Weights(np.ceil(weights.round(6)).astype(np.int64), max(1, round(unit)))


def _of_classes(target: Target, given: Any, class_weight: Any) -> Any:
    if class_weight == "balanced":
        totals = np.bincount(target.labels, given)
        return totals.max() / np.where(totals, totals, np.inf)
    return compute_class_weight(class_weight, classes=target.values, y=target.values)
