"""A tree's cost by minimum description length: the bits for its edges and for its errors.

Conditions are ranked by their information gain, and an edge takes the bits needed to name its
condition's rank. So a column that plainly matters is cheap, and a far-fetched one must save more
errors. An error takes the bits needed to name its row, which are more when errors are rare. A node
is a condition's number.

`candidates.wanted` marks the rows of the class, and `candidates.counted` lists the first nodes, in
pairs of opposites. The `DEFAULT` node has no condition, and its edge is free.
"""

import math

import numpy as np

from learners.aria.data.cuts import bits
from learners.aria.search.graph import DEFAULT, FIRST_CONDITION, Argument
from learners.aria.trees.candidates import Candidates, Floats

_FEW_ROWS = 100  # fewer are more a specification than a sample, and XOR's four must pay for edges
_MANY_ERRORS = 900  # beyond, an edge's price grows as their root, as their sampling error does


class Prices:
    """The costs of edges and errors, in bits.

    Args:
        candidates: The conditions and the rows.
        unit: The weight of one row. Errors are sums of weights.
        edge_cost: Multiplies the bits of every edge.

    Attributes:
        counted: The bits of an edge from each node of `candidates.counted`.
    """

    def __init__(self, candidates: Candidates, unit: int, edge_cost: float) -> None:
        self._candidates, self.unit = candidates, unit
        total = candidates.weights.sum()
        self._rows = max(total / unit, 4)
        # A rare class has few rows to pay with, so its edges are cheaper: by 40% at 1 row in 50.
        entropy = bits(candidates.weights @ candidates.wanted, total) / total
        self._scale = float(edge_cost * min(1, self._rows / _FEW_ROWS) * entropy**0.25)
        gains = candidates.information(*candidates.whole_counts())
        self._gains = np.sort(gains)
        self.counted = self._bits_for(gains)
        self._bits = {DEFAULT: 0, **dict(enumerate(self.counted.tolist(), FIRST_CONDITION))}

    def _bits_for(self, gains: Floats) -> Floats:
        """Return the bits that name conditions with these information gains.

        That is Elias's gamma code for the rank, and one bit to tell a condition from its opposite.
        """
        ranks = 1 + (len(self._gains) - np.searchsorted(self._gains, gains, "right")) / 2
        return np.asarray(2 * np.log2(ranks) + 2)

    def bits(self, node: int) -> float:
        """Return the bits of an edge from this node."""
        if node not in self._bits:
            candidates = self._candidates
            present = candidates.presence(node)
            counts = np.bincount(candidates.wanted[present], candidates.weights[present], 2)
            self._bits[node] = self._bits_for(candidates.information(*counts[:, None])).item()
        return float(self._bits[node])

    def bits_of(self, attacker: Argument | None) -> float:
        """Return the bits of the edge from this attacker and of all edges below it; 0 for None."""
        return math.fsum(map(self.bits, (attacker.node, *attacker.nodes()))) if attacker else 0

    def cost(self, errors: float, bits: float) -> float:
        """Return the cost of a tree with these errors, whose edges take so many bits."""
        wrong = min(max(0, errors / self.unit), self._rows)
        of_errors = wrong * math.log2(math.e * self._rows / wrong) if wrong else 0
        return of_errors + bits * self._edge_factor(wrong)

    def rate(self, errors: float) -> float:
        """Return the errors that one bit of an edge must save, in a tree with about `errors`."""
        wrong = min(max(1, errors / self.unit), self._rows / 4)
        return self.unit * self._edge_factor(wrong) / math.log2(self._rows / wrong)

    def _edge_factor(self, wrong: float) -> float:
        """Return the multiplier of edges' bits, for a tree with so many wrong rows."""
        return self._scale * math.sqrt(max(1, wrong / _MANY_ERRORS))
