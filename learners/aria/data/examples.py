"""The training rows as the search sees them: which nodes are present on each.

A node is an argument that a graph may use. Nodes 0 and 1, the target and the default argument, are
present on every row. Each other node is present where its condition holds.
"""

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
    """Training examples, each of which may stand for several identical rows.

    Attributes:
        presence: Whether each node is present, by node and example.
        positive: The weight of each example's rows that are of the class being learned.
        negative: The weight of its other rows.
    """

    presence: Mask
    positive: Counts
    negative: Counts

    @classmethod
    def of(cls, conditions: Iterable[Mask], wanted: Mask, weights: Counts) -> Self:
        """Make one example for each row, from each condition's mask and the positive rows."""
        always = np.ones_like(wanted)
        presence = np.array([always, always, *conditions])
        return cls(presence, weights * wanted, weights * ~wanted)

    def merged(self, nodes: Sequence[int]) -> tuple["Examples", NDArray[np.intp]]:
        """Keep only these nodes, in this order, and merge the examples that they cannot tell apart.

        Returns the merged examples, and for each old example the index of its new one.
        """
        presence = self.presence[nodes]
        groups, firsts = distinct_rows(presence, presence.shape[1])
        positive, negative = (
            np.bincount(groups, counts).astype(np.int64)
            for counts in (self.positive, self.negative)
        )
        return Examples(presence[:, firsts], positive, negative), groups

    def distinct(self) -> "Examples":
        """Merge the examples that agree on every node."""
        return self.merged(range(len(self.presence)))[0]

    def to_asp(self, nodes: Sequence[int]) -> str:
        """Write the facts `rows(Example,Positive,Negative)` and `present(Node,Example)`.

        `nodes` gives the node number to use for each row of `presence`.
        """
        counts = zip(self.positive.tolist(), self.negative.tolist(), strict=True)
        facts = [f"rows({row},{p},{n})." for row, (p, n) in enumerate(counts)]
        for node, present in zip(nodes, self.presence, strict=True):
            facts += (f"present({node},{row})." for row in np.flatnonzero(present).tolist())
        return "".join(facts)
