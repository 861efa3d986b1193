"""What a tree costs, by minimum description length: the bits for its edges, and for its errors.

Conditions are ranked by what each tells of the target on its own, and an edge takes the bits that
name its condition's rank. So a column that plainly matters is cheap, and a far-fetched one must
save more errors. An error takes the bits that name its row, which are the more the rarer errors
are.
"""

import math

import numpy as np

from learners.aria.data.cuts import bits
from learners.aria.search.graph import DEFAULT, FIRST_CONDITION, Argument
from learners.aria.trees.candidates import Candidates, Floats

_FEW_ROWS = 100  # fewer are more a specification than a sample, and XOR's four must pay for edges
_MANY_ERRORS = 900  # beyond, an edge's price grows as their root, as their sampling error does


class Prices:
    """Errors are sums of weights, in which one row counts as `unit`.

    `edge_cost` multiplies the bits of every edge. `counted` has those of the counted conditions.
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
        """Elias's gamma code for the rank, and one bit to tell a condition from its opposite."""
        ranks = 1 + (len(self._gains) - np.searchsorted(self._gains, gains, "right")) / 2
        return np.asarray(2 * np.log2(ranks) + 2)

    def bits(self, node: int) -> float:
        """Those of an edge from this node."""
        if node not in self._bits:
            candidates = self._candidates
            present = candidates.presence(node)
            counts = np.bincount(candidates.wanted[present], candidates.weights[present], 2)
            self._bits[node] = self._bits_for(candidates.information(*counts[:, None])).item()
        return float(self._bits[node])

    def bits_of(self, attacker: Argument | None) -> float:
        """Those of an edge from this argument, and of all edges that lead to it."""
        return math.fsum(map(self.bits, (attacker.node, *attacker.nodes()))) if attacker else 0

    def cost(self, errors: float, bits: float) -> float:
        """That of a tree with these errors, whose edges take so many bits."""
        wrong = min(max(0, errors / self.unit), self._rows)
        of_errors = wrong and wrong * math.log2(math.e * self._rows / wrong)
        return of_errors + bits * self._strictness(wrong)

    def rate(self, errors: float) -> float:
        """Near so many errors, how many one bit of an edge must save."""
        wrong = min(max(1, errors / self.unit), self._rows / 4)
        return self.unit * self._strictness(wrong) / math.log2(self._rows / wrong)

    def _strictness(self, wrong: float) -> float:
        return self._scale * math.sqrt(max(1, wrong / _MANY_ERRORS))
