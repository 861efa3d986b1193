"""The chance of each class, from the training rows that were decided in the same way.

Two rows are decided in the same way if they get the same class, and the same arguments are
accepted near its target. That is asked of the target's attackers, then of theirs too, and so on. A
narrow group has few rows, so each one borrows a few from the wider group that it lies in.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from learners.aria.data.examples import Mask
from learners.aria.data.weights import Weights
from reasoner.core.batch import distinct_rows

DEPTH = 3  # of the arguments that count, in attacks from a target
_BORROWED = 8  # rows

Floats = NDArray[np.float64]


class Ways(NamedTuple):
    """How some rows were decided: their `classes`; and for each depth from 1, which of the
    arguments at that depth are accepted, with a line for each row.
    """

    classes: NDArray[np.intp]
    accepted: list[Mask]

    def groups(self) -> Iterator[tuple[NDArray[np.intp], list[bytes]]]:
        """From the widest to the narrowest: each row's group, and a key for each group."""
        flags = np.empty((len(self.classes), 0), np.bool_)
        for more in (np.unpackbits(self.classes[:, None].astype(np.uint8), axis=1), *self.accepted):
            flags = np.hstack([flags, more])
            groups, firsts = distinct_rows(flags.T, len(flags), bits=1)
            yield groups, [one.tobytes() for one in np.packbits(flags[firsts], axis=1)]


class Chances:
    """Keeps a count of each of so many `classes` for each way, and none of the rows."""

    def __init__(
        self, ways: Ways, labels: NDArray[np.intp], weights: Weights, classes: int
    ) -> None:
        self._classes, self._counts = classes, list[dict[bytes, Floats]]()
        for groups, keys in ways.groups():
            counts = np.zeros((len(keys), classes))
            np.add.at(counts, (groups, labels), weights.each / weights.unit)
            self._counts.append(dict(zip(keys, counts, strict=True)))

    def of(self, ways: Ways) -> Floats:
        """For each row, the chance of each class. The class that was decided has the highest."""
        is_decided = np.eye(self._classes, dtype=np.bool_)[ways.classes]
        chances, borrowed = np.full(is_decided.shape, 1 / self._classes), 1
        for known, (groups, keys) in zip(self._counts, ways.groups(), strict=True):
            counts = np.array([known.get(key, np.zeros(self._classes)) for key in keys])[groups]
            counts += borrowed * chances
            chances, borrowed = counts / counts.sum(axis=1, keepdims=True), _BORROWED
        rival = np.where(is_decided, 0, chances).max(axis=1)
        chances[is_decided] = np.maximum(chances[is_decided], 1.001 * rival)
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))
