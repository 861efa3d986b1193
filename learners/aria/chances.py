"""Class probabilities, estimated from the training rows that were decided in the same way.

Two rows are in one group if the model predicts the same class for both, and accepts the same
arguments near the target (the argument that stands for the class). The widest groups go by the
class alone. Narrower ones also go by the arguments one edge from the target, then two, and so on. A
narrow group has few rows, so its counts are smoothed towards those of the wider group.

`Weights` has a whole number for `each` row, and the `unit` of weight that counts as one row.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from learners.aria.data.examples import Mask
from learners.aria.data.weights import Weights
from reasoner.core.batch import distinct_rows

DEPTH = 3  # arguments up to this many edges from a target define the groups
_PRIOR_ROWS = 8  # the wider group's probabilities count as this many rows of a narrower one

Floats = NDArray[np.float64]


class Predictions(NamedTuple):
    """What the model decided for some rows, and by which arguments.

    Attributes:
        classes: The index of each row's predicted class.
        accepted: For each distance from the target, from 1, a matrix by row and argument that says
            whether the argument is accepted.
    """

    classes: NDArray[np.intp]
    accepted: list[Mask]

    def groups(self) -> Iterator[tuple[NDArray[np.intp], list[bytes]]]:
        """Yield each grouping of the rows, from the widest to the narrowest.

        A grouping is each row's group number, and for each group a key that identifies the same
        group in other tables.
        """
        class_bits = np.unpackbits(self.classes[:, None].astype(np.uint8), axis=1)
        flags = np.empty((len(self.classes), 0), np.bool_)
        for more_flags in (class_bits, *self.accepted):
            flags = np.hstack([flags, more_flags])
            groups, examples = distinct_rows(flags.T, len(flags), bits=1)
            yield groups, [key.tobytes() for key in np.packbits(flags[examples], axis=1)]


class Chances:
    """Estimates class probabilities. It stores class counts for each group, and no rows.

    Args:
        predictions: What the model decided for the training rows.
        labels: The index of each training row's true class.
        weights: The weights of those rows.
        classes: The number of classes.
    """

    def __init__(
        self, predictions: Predictions, labels: NDArray[np.intp], weights: Weights, classes: int
    ) -> None:
        self._classes = classes
        self._counts: list[dict[bytes, Floats]] = []  # for each grouping, by a group's key
        for groups, keys in predictions.groups():
            counts = np.zeros((len(keys), classes))
            np.add.at(counts, (groups, labels), weights.each / weights.unit)
            self._counts.append(dict(zip(keys, counts, strict=True)))

    def estimate(self, predictions: Predictions) -> Floats:
        """Return each class's probability for each row. The predicted class has the highest."""
        is_predicted = np.eye(self._classes, dtype=np.bool_)[predictions.classes]
        chances = np.full(is_predicted.shape, 1 / self._classes)
        prior_rows = 1  # the uniform prior is weaker than those that come from data
        for known, (groups, keys) in zip(self._counts, predictions.groups(), strict=True):
            counts = np.array([known.get(key, np.zeros(self._classes)) for key in keys])[groups]
            counts += prior_rows * chances
            chances = counts / counts.sum(axis=1, keepdims=True)
            prior_rows = _PRIOR_ROWS
        best_rival = np.where(is_predicted, 0, chances).max(axis=1)
        chances[is_predicted] = np.maximum(chances[is_predicted], 1.001 * best_rival)
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))
