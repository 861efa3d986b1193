"""The conditions that a tree may use, and fast counts of the rows on which each holds.

A node is a condition's number. Each column is cut into a few bins, and each condition holds either
on a run of neighbouring bins or everywhere outside one. So one histogram of some rows gives the
counts for all conditions at once. Counts are sums of row weights.

Conditions are numbered from `FIRST_CONDITION`, since nodes 0 and 1, the target and the default
argument, have none. A `Condition` tests one column: a number passes if it is over `low` and at most
`high`. Readings are a column's cells, as numbers or codes.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from learners.aria.data.columns import Columns, Readings
from learners.aria.data.conditions import Condition, conditions_on, sides_of
from learners.aria.data.cuts import entropy_cuts, information_gain, quantile_cuts
from learners.aria.data.examples import Counts, Mask
from learners.aria.search.graph import FIRST_CONDITION
from norms_dsl.caching import Memo
from norms_dsl.syntax.expressions import NUMERIC_KINDS

Rows = NDArray[np.intp]
Floats = NDArray[np.float64]

_FEW_NUMBERS = 8  # so few may be codes, and each gets a condition of its own
_MASK_BYTES = 2**28


class Candidates:
    """The candidate conditions for learning one class.

    Attributes:
        columns: The columns to learn from.
        wanted: Whether each row is of the class, that is, positive.
        weights: The weight of each row.
        bins: If set, each number is cut into this many equal intervals, and in no other way.
        conditions: Node n stands for `conditions[n - FIRST_CONDITION]`.
        counted: The nodes that histograms cover. They come in pairs: a condition that holds on a
            run of bins, and its opposite. `node_of` can add other nodes later.
        column_of: For each counted node, the index of its column.
    """

    def __init__(self, columns: Columns, wanted: Mask, weights: Counts, bins: int | None) -> None:
        self.columns, self.wanted, self.weights, self.bins = columns, wanted, weights, bins
        self.conditions: list[Condition] = []
        self._nodes: dict[Condition, int] = {}
        self._opposites: dict[int, int] = {}
        self._masks = Memo(self._mask_of, _MASK_BYTES // len(wanted))
        # The bins of all columns are numbered in one sequence.
        self._row_bins = np.empty((len(wanted), len(columns)), np.intp)
        self._bin_count = 0
        runs: list[tuple[int, int]] = []
        run_columns: list[int] = []
        for place, name in enumerate(columns):
            conditions, codes = self._conditions_and_codes(name)
            _, bin_examples, row_bins = np.unique(codes, return_index=True, return_inverse=True)
            self._row_bins[:, place] = row_bins + self._bin_count
            for run in self._register(conditions, bin_examples):
                runs.append(run)
                run_columns.append(place)
            self._bin_count += len(bin_examples)
        self._starts, self._ends = np.array(runs, np.intp).reshape(-1, 2).T
        self.counted = np.arange(2 * len(runs)) + FIRST_CONDITION
        self.column_of = np.repeat(np.array(run_columns, np.intp), 2)

    def _conditions_and_codes(self, name: str) -> tuple[list[Condition], Readings]:
        """Return a column's conditions, and a code for each row.

        Rows with the same code agree on all those conditions, and so can share a bin.
        """
        input, readings = self.columns[name]
        if input.kind not in NUMERIC_KINDS or self.bins:
            plain = conditions_on(
                input, readings, self.wanted, self.weights, self.bins, negations=True
            )
            conditions = list(plain)
            cuts = sorted(
                {condition.high for condition in conditions if condition.high is not None}
            )
        else:
            cuts = entropy_cuts(readings, self.wanted, self.weights)
            cuts = sorted({*cuts, *quantile_cuts(readings, self.wanted, self.weights)})
            conditions = list(sides_of(name, cuts, negations=True))
            if len(cuts) < _FEW_NUMBERS:
                conditions += (Condition(name, low=low, high=high) for low, high in pairwise(cuts))
        if input.kind in NUMERIC_KINDS:
            return conditions, np.where(np.isnan(readings), -1, np.searchsorted(cuts, readings))
        return conditions, readings

    def _register(
        self, conditions: list[Condition], bin_examples: Rows
    ) -> Iterator[tuple[int, int]]:
        """Give a pair of opposite nodes to each way in which the conditions split one column.

        Yields each pair's run of bins, as a start and an end. `bin_examples` has one row of each
        bin. Of conditions that hold on the same rows, only the first is kept, as the simplest.
        """
        simplest: dict[bytes, Condition] = {}
        for condition in conditions:
            input, readings = self.columns[condition.column]
            simplest.setdefault(condition.holds(input, readings[bin_examples]).tobytes(), condition)
        while simplest:
            key, condition = next(iter(simplest.items()))
            del simplest[key]
            holds = np.frombuffer(key, np.bool_)
            opposite = simplest.pop((~holds).tobytes(), _negation(condition))
            if holds.any() and not holds.all():
                pair = (opposite, condition) if condition.negated else (condition, opposite)
                inside, outside = map(self.node_of, pair)
                self._opposites |= {inside: outside, outside: inside}
                run = np.flatnonzero(holds != condition.negated) + self._bin_count
                yield run[0], run[-1] + 1

    def node_of(self, condition: Condition) -> int:
        """Return a condition's node, numbering the condition if it is new."""
        if condition not in self._nodes:
            self._nodes[condition] = FIRST_CONDITION + len(self.conditions)
            self.conditions.append(condition)
        return self._nodes[condition]

    def condition_of(self, node: int) -> Condition:
        """Return the condition that a node stands for."""
        return self.conditions[node - FIRST_CONDITION]

    def opposite(self, node: int) -> int:
        """Return the node that is present on exactly the rows where this one is not."""
        if node not in self._opposites:
            condition = self.condition_of(node)  # a threshold that `node_of` added later
            input, _ = self.columns[condition.column]
            if input.optional:  # a missing value is on neither side of a threshold
                other = _negation(condition)
            else:
                other = replace(condition, low=condition.high, high=condition.low)
            self._opposites[node] = self.node_of(other)
        return self._opposites[node]

    def presence(self, node: int) -> Mask:
        """Return whether a node's condition holds on each row. The result is cached."""
        return self._masks[node]

    def _mask_of(self, node: int) -> Mask:
        """Work out the rows on which a node is present. The first two nodes are on every row."""
        if node < FIRST_CONDITION:
            return np.ones_like(self.wanted)
        condition = self.condition_of(node)
        return condition.holds(*self.columns[condition.column])

    def weight_of(self, rows: Mask) -> int:
        """Return the total weight of the marked rows."""
        return int(self.weights[np.flatnonzero(rows)].sum())  # quicker than a product, for few rows

    def counts(self, rows: Rows, groups: Rows, weights: Floats, size: int) -> Floats:
        """Return the weight of the rows that meet each counted condition, by group and condition.

        Args:
            rows: The indices of some rows. A row may be listed once for each group that it is in.
            groups: The group of each of those, from 0.
            weights: The weight of each of those.
            size: The number of groups.
        """
        keys = self._row_bins.take(rows, axis=0)
        keys += (groups * self._bin_count)[:, None]
        repeated = np.repeat(weights, keys.shape[1])
        histogram = np.bincount(keys.ravel(), repeated, size * self._bin_count)
        totals = np.zeros((size, self._bin_count + 1))
        np.cumsum(histogram.reshape(size, self._bin_count), axis=1, out=totals[:, 1:])
        inside = totals.take(self._ends, axis=1) - totals.take(self._starts, axis=1)
        counts = np.empty((size, len(self.counted)))
        counts[:, ::2] = inside
        counts[:, 1::2] = np.bincount(groups, weights, size)[:, None] - inside
        return counts

    def whole_counts(self) -> Floats:
        """Return `counts` for the whole table, in two groups: negative rows, then positive."""
        parts = np.array_split(np.arange(len(self.wanted)), 1 + self._row_bins.size // 2**22)
        groups, weights = self.wanted.astype(np.intp), self.weights.astype(float)
        return np.asarray(sum(self.counts(rows, groups[rows], weights[rows], 2) for rows in parts))

    def information(self, negative: Floats, positive: Floats) -> Floats:
        """Return the information gain, in bits, of conditions that hold on so many rows."""
        rows, positives = self.weights.sum(), self.weights[self.wanted].sum()
        return information_gain(positive, negative + positive, positives, rows)


def _negation(condition: Condition) -> Condition:
    return replace(condition, negated=not condition.negated)
