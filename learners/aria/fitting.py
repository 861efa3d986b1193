"""Learning the graphs of all classes within one time limit.

An `Induction` is the search for one class's graph. A class claims a row if its graph accepts the
row, and the first class that claims a row gets it. A label is the index of a class.

An induction's `wanted` marks the rows of its class. A `Case` is one class's name, graph and
conditions, and the graph `ALWAYS` accepts every row. Nodes from `FIRST_CONDITION` on stand for
conditions on columns. `settings.moves` is set for the thesis's search, and is None for the default
one.
"""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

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
    """One run of `fit`, which shares the time limit out among the classes.

    Args:
        columns: The columns to learn from.
        labels: Each row's class.
        weights: The weights of the rows.
        settings: The settings of each search.
        seconds: The time limit, or None.
        progress: Called after each step of a search.

    Attributes:
        stopped: Why a search ended early, or None if none did.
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
        self._deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        self.stopped: str | None = None

    def learn_graphs(self, classes: Sequence[str]) -> dict[int, Case]:
        """Learn a graph for each label, and return them in the order in which they claim rows.

        Of two classes, only the second gets one. Of more, the last takes every row that is left.
        """
        if len(classes) <= 2:
            label = len(classes) - 1
            induction = self._learn(label, slice(None), done=0, total=1)
            return {label: _class_graph(classes[label], induction)}
        learn = self._each_against_the_rest if self._settings.moves else self._one_after_another
        inductions, last = learn(len(classes))
        graphs = {
            label: _class_graph(classes[label], induction)
            for label, induction in inductions.items()
        }
        return {**graphs, last: Case(classes[last], ALWAYS, {})}

    def _each_against_the_rest(self, classes: int) -> tuple[dict[int, Induction], int]:
        """Learn each class on all rows, and then order the classes.

        Returns the searches by label, in that order, and the label that takes the remaining rows.
        """
        inductions = [self._learn(label, slice(None), label, classes) for label in range(classes)]
        claims = [induction.claims() for induction in inductions]
        *order, last = order_classes(claims, self._labels, self._weights.each)
        return {label: inductions[label] for label in order}, last

    def _one_after_another(self, classes: int) -> tuple[dict[int, Induction], int]:
        """Learn the classes from the rarest on, like a decision list.

        Each is learned on the rows that no earlier class has claimed or owns. Returns the searches
        by label, and the commonest label, which takes the remaining rows.
        """
        totals = np.bincount(self._labels, self._weights.each, classes)
        *order, last = np.argsort(totals, kind="stable").tolist()
        rows = np.arange(len(self._labels))
        inductions = {}
        for done, label in enumerate(order):
            induction = self._learn(label, rows, done=done, total=len(order))
            inductions[label] = induction
            remaining = rows[~induction.claims() & ~induction.wanted]
            if len(remaining):
                rows = remaining
        return inductions, last

    def _learn(
        self, label: int, rows: NDArray[np.intp] | slice, done: int, total: int
    ) -> Induction:
        """Search for the graph of one class against the others, on these rows.

        Of `total` searches, `done` came before. This one gets an equal share of the time that is
        left. If that runs out, or on Ctrl-C, it sets `stopped` and keeps its best graph.
        """
        columns = {name: (input, cells[rows]) for name, (input, cells) in self._columns.items()}
        weights = Weights(self._weights.each[rows], self._weights.unit)
        induction = Induction(columns, self._labels[rows] == label, weights, self._settings)
        if self.stopped == INTERRUPTED:
            return induction
        now = time.monotonic()
        end = now + (self._deadline - now) / (total - done)
        mean_weight = weights.each.mean()
        try:
            for share in induction.run():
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


def _class_graph(label: str, induction: Induction) -> Case:
    """Return a search's best graph, with the condition of each node that it uses."""
    nodes = [node for node in nodes_of(induction.graph) if node >= FIRST_CONDITION]
    conditions = {}
    for node in nodes:
        condition = induction.conditions[node - FIRST_CONDITION]
        input, _ = induction.columns[condition.column]
        conditions[node] = replace(condition, zone=input.zone if input.kind == "time" else None)
    return Case(label, induction.graph, conditions)
