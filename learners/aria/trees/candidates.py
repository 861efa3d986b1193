"""The conditions that a tree may use, and how many rows each of them holds of.

Each column is cut into a few bins, and each candidate holds on a run of those, or outside one. So
one histogram of some rows gives the counts for all candidates at once.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from learners.aria.data.columns import Columns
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
    """Node n stands for `conditions[n - 2]`. `wanted` and `weights` are those of the table's rows.

    The nodes of `counted` are those that histograms cover. Others come later, from `node_of`.
    With `bins`, each number is cut into that many equal intervals, and in no other way.
    """

    def __init__(self, columns: Columns, wanted: Mask, weights: Counts, bins: int | None) -> None:
        self.columns, self.wanted, self.weights, self.bins = columns, wanted, weights, bins
        self.conditions: list[Condition] = []
        self._nodes: dict[Condition, int] = {}
        self._opposites: dict[int, int] = {}
        self._masks = Memo(self._mask_of, _MASK_BYTES // len(wanted))
        self._codes = np.empty((len(wanted), len(columns)), np.intp)
        self._size, runs, families = 0, list[tuple[int, int]](), list[int]()
        for place, name in enumerate(columns):
            conditions, codes = self._of_column(name)
            _, firsts, codes = np.unique(codes, return_index=True, return_inverse=True)
            self._codes[:, place] = codes + self._size
            some = list(self._admit(conditions, firsts))
            runs, families = runs + some, families + [place] * len(some)
            self._size += len(firsts)
        self._starts, self._ends = np.array(runs, np.intp).reshape(-1, 2).T
        # Conditions come in pairs: one that holds on a run of bins, and its opposite.
        self.counted = np.arange(2 * len(runs)) + FIRST_CONDITION
        self.families = np.repeat(np.array(families, np.intp), 2)  # the place of each one's column

    def _of_column(self, name: str) -> tuple[list[Condition], NDArray[Any]]:
        """A column's conditions, and for each row a code that decides all of them."""
        input, readings = self.columns[name]
        if input.kind not in NUMERIC_KINDS or self.bins:
            plain = conditions_on(input, readings, self.wanted, self.weights, self.bins, True)
            conditions = list(plain)
            cuts = sorted({one.high for one in conditions if one.high is not None})
        else:
            cuts = entropy_cuts(readings, self.wanted, self.weights)
            cuts = sorted({*cuts, *quantile_cuts(readings, self.wanted, self.weights)})
            conditions = list(sides_of(name, cuts, negations=True))
            for low, high in zip(cuts, cuts[1:] if len(cuts) < _FEW_NUMBERS else (), strict=False):
                conditions.append(Condition(name, low=low, high=high))
        if input.kind in NUMERIC_KINDS:
            return conditions, np.where(np.isnan(readings), -1, np.searchsorted(cuts, readings))
        return conditions, readings

    def _admit(self, conditions: list[Condition], firsts: Rows) -> Iterator[tuple[int, int]]:
        """Number each new way to split the bins, of which `firsts` has a row each. Yields its run.

        Of the conditions that hold of the same rows, the first is the plainest.
        """
        plainest: dict[bytes, Condition] = {}
        for condition in conditions:
            input, readings = self.columns[condition.column]
            plainest.setdefault(condition.holds(input, readings[firsts]).tobytes(), condition)
        while plainest:
            key, condition = next(iter(plainest.items()))
            del plainest[key]
            holds = np.frombuffer(key, np.bool_)
            pair = [condition, plainest.pop((~holds).tobytes(), _negation(condition))]
            if holds.any() and not holds.all():
                one, other = map(self.node_of, pair[:: -1 if condition.negated else 1])
                self._opposites |= {one: other, other: one}
                run = np.flatnonzero(holds != condition.negated) + self._size
                yield run[0], run[-1] + 1

    def node_of(self, condition: Condition) -> int:
        if condition not in self._nodes:
            self._nodes[condition] = FIRST_CONDITION + len(self.conditions)
            self.conditions.append(condition)
        return self._nodes[condition]

    def condition_of(self, node: int) -> Condition:
        return self.conditions[node - FIRST_CONDITION]

    def opposite(self, node: int) -> int:
        """The node that is present on just the other rows."""
        if node not in self._opposites:
            one = self.condition_of(node)
            has_gaps = self.columns[one.column][0].optional
            other = _negation(one) if has_gaps else replace(one, low=one.high, high=one.low)
            self._opposites[node] = self.node_of(other)
        return self._opposites[node]

    def presence(self, node: int) -> Mask:
        """The rows on which a node's condition holds."""
        return self._masks[node]

    def _mask_of(self, node: int) -> Mask:
        if node < FIRST_CONDITION:
            return np.ones_like(self.wanted)
        condition = self.condition_of(node)
        return condition.holds(*self.columns[condition.column])

    def weight_of(self, rows: Mask) -> int:
        return int(self.weights[np.flatnonzero(rows)].sum())  # quicker than a product, for few rows

    def counts(self, rows: Rows, groups: Rows, weights: Floats, size: int) -> Floats:
        """For each of `size` groups of the `rows`, their weight under each counted condition."""
        keys = self._codes.take(rows, axis=0)
        keys += (groups * self._size)[:, None]
        repeated = np.repeat(weights, keys.shape[1])
        histogram = np.bincount(keys.ravel(), repeated, size * self._size)
        totals = np.zeros((size, self._size + 1))
        np.cumsum(histogram.reshape(size, self._size), axis=1, out=totals[:, 1:])
        counts = np.empty((size, len(self.counted)))
        counts[:, ::2] = totals[:, self._ends] - totals[:, self._starts]
        counts[:, 1::2] = np.bincount(groups, weights, size)[:, None] - counts[:, ::2]
        return counts

    def whole_counts(self) -> Floats:
        """The weight of all negative rows, and of all positive ones, under each condition."""
        parts = np.array_split(np.arange(len(self.wanted)), 1 + self._codes.size // 2**22)
        groups, weights = self.wanted.astype(np.intp), self.weights.astype(float)
        return np.asarray(sum(self.counts(rows, groups[rows], weights[rows], 2) for rows in parts))

    def information(self, negative: Floats, positive: Floats) -> Floats:
        """The bits that conditions with these counts tell of the target, over all rows."""
        rows, positives = self.weights.sum(), self.weights[self.wanted].sum()
        return information_gain(positive, negative + positive, positives, rows)


def _negation(condition: Condition) -> Condition:
    return replace(condition, negated=not condition.negated)
