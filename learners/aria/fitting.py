"""Running the inductions for all classes, within a time limit."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from learners.aria.classes import order_classes
from learners.aria.data.columns import Columns
from learners.aria.data.weights import Weights
from learners.aria.induction import Induction, Settings
from learners.aria.search.graph import ALWAYS, FIRST_CONDITION, nodes_of
from learners.aria.theory import Case
from reasoner.errors import LimitError

# Takes the share that is done, and the errors and edges of the best graph so far.
Progress = Callable[[float, int, int], None]

INTERRUPTED = "it was interrupted"


class Fitting:
    """Learns the rows' `labels` from their `columns`, within `seconds` if that is not None.

    `stopped` says why a search ended early, if one did.
    """

    def __init__(
        self,
        columns: Columns,
        labels: NDArray[np.intp],
        weights: Weights,
        settings: Settings,
        seconds: float | None,
        progress: Progress | None,
    ) -> None:
        self._columns, self._labels, self._weights = columns, labels, weights
        self._settings, self._seconds, self._progress = settings, seconds, progress
        self._end = time.monotonic() + (math.inf if seconds is None else seconds)
        self.stopped: str | None = None

    def cases(self, classes: Sequence[str]) -> dict[int, Case]:
        """The case of each class, in the order in which they may claim a row.

        Of two classes, only the second gets one. Of more, the last takes every row that is left.
        """
        if len(classes) <= 2:
            label = len(classes) - 1
            return {label: _case(classes[label], self._learn(label, slice(None), 0, 1))}
        learn = self._each_against_the_rest if self._settings.moves else self._one_after_another
        inductions, last = learn(len(classes))
        cases = {label: _case(classes[label], one) for label, one in inductions.items()}
        return {**cases, last: Case(classes[last], ALWAYS, {})}

    def _each_against_the_rest(self, classes: int) -> tuple[dict[int, Induction], int]:
        inductions = [self._learn(label, slice(None), label, classes) for label in range(classes)]
        claims = [one.claims() for one in inductions]
        *order, last = order_classes(claims, self._labels, self._weights.each)
        return {label: inductions[label] for label in order}, last

    def _one_after_another(self, classes: int) -> tuple[dict[int, Induction], int]:
        """From the rarest class on, each among the rows that can still be decided rightly."""
        totals = np.bincount(self._labels, self._weights.each, classes)
        *order, last = np.argsort(totals, kind="stable").tolist()
        rows, inductions = np.arange(len(self._labels)), {}
        for done, label in enumerate(order):
            inductions[label] = one = self._learn(label, rows, done, len(order))
            left = rows[~one.claims() & ~one.wanted]
            rows = left if len(left) else rows
        return inductions, last

    def _learn(self, label: int, rows: Any, done: int, total: int) -> Induction:
        """One class against the others in these `rows`. It is after `done` of a `total`."""
        columns = {name: (input, cells[rows]) for name, (input, cells) in self._columns.items()}
        weights = Weights(self._weights.each[rows], self._weights.unit)
        induction = Induction(columns, self._labels[rows] == label, weights, self._settings)
        now = time.monotonic()
        end, mean_weight = now + (self._end - now) / (total - done), weights.each.mean()
        try:
            for share in () if self.stopped == INTERRUPTED else induction.run():
                if self._progress:
                    errors = round(induction.errors / mean_weight)
                    self._progress((done + share) / total, errors, len(induction.graph))
                if time.monotonic() > end:
                    raise LimitError(f"it reached the time limit of {self._seconds:g} s")
        except LimitError as error:
            self.stopped = error.message
        except KeyboardInterrupt:
            self.stopped = INTERRUPTED
        return induction


def _case(label: str, induction: Induction) -> Case:
    nodes = [node for node in nodes_of(induction.graph) if node >= FIRST_CONDITION]
    conditions = {}
    for node in nodes:
        condition = induction.conditions[node - FIRST_CONDITION]
        input, _ = induction.columns[condition.column]
        conditions[node] = replace(condition, zone=input.zone if input.kind == "time" else None)
    return Case(label, induction.graph, conditions)
