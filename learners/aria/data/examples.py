"""Training rows as the search sees them: which nodes each has, with like rows merged."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from reasoner.core.batch import distinct_rows

Mask = NDArray[np.bool_]
Counts = NDArray[np.int64]


@dataclass(frozen=True)
class Examples:
    """`presence[node, r]` holds for `positive[r]` and `negative[r]` rows of the table."""

    presence: Mask
    positive: Counts
    negative: Counts

    @classmethod
    def of(cls, conditions: Iterable[Mask], wanted: Mask, weights: Counts) -> Self:
        """An example for each row. The first condition is node 2, after τ and λ."""
        always = np.ones_like(wanted)
        presence = np.array([always, always, *conditions])
        return cls(presence, weights * wanted, weights * ~wanted)

    def merged(self, nodes: Sequence[int]) -> tuple["Examples", NDArray[np.intp]]:
        """Only these nodes, in this order, with like rows as one; and where each row went."""
        presence = self.presence[nodes]
        groups, firsts = distinct_rows(presence, presence.shape[1])
        positive, negative = (
            np.bincount(groups, counts).astype(np.int64)
            for counts in (self.positive, self.negative)
        )
        return Examples(presence[:, firsts], positive, negative), groups

    def distinct(self) -> "Examples":
        """All the nodes, with like rows as one."""
        return self.merged(range(len(self.presence)))[0]

    def to_asp(self, nodes: Sequence[int]) -> str:
        """`rows/3` and `present/2`, where `nodes` names the lines of `presence`."""
        counts = zip(self.positive.tolist(), self.negative.tolist(), strict=True)
        facts = [f"rows({row},{p},{n})." for row, (p, n) in enumerate(counts)]
        for node, present in zip(nodes, self.presence, strict=True):
            facts += (f"present({node},{row})." for row in np.flatnonzero(present).tolist())
        return "".join(facts)
