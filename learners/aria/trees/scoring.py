"""The errors of some trees, counted by clingo.

Python merges the rows that the trees cannot tell apart, and packs them into words. What the trees
have in common is stated once, so a move costs little more than the arguments that it changes.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from learners.aria.data.examples import Mask
from learners.aria.search.graph import Argument
from learners.aria.trees.candidates import Candidates, Rows
from reasoner.core.batch import distinct_rows
from reasoner.io.asp import ground, read_encodings

_WORD = 30  # rows; clingo's integers have 32 bits and a sign
_ALL = slice(None)


def errors_of(
    trees: Sequence[Argument], candidates: Candidates, rows: Rows | slice = _ALL
) -> list[int]:
    """For each tree, the weight of those of the `rows` that it decides wrongly."""
    wanted, weights = candidates.wanted[rows], candidates.weights[rows]
    if not len(wanted):
        return [0] * len(trees)
    nodes = sorted({node for tree in trees for node in (tree.node, *tree.nodes())})
    masks = [candidates.presence(node)[rows] for node in nodes]
    groups, firsts = distinct_rows(masks, len(wanted), bits=1)
    positive, negative = (
        np.bincount(groups, weights * some).astype(np.int64) for some in (wanted, ~wanted)
    )
    # Like rows of both classes make some errors in any case. Only their excess is at stake.
    stakes = abs(positive - negative)
    order = np.argsort(stakes, kind="stable")
    facts = list(_words("wanted({},{}).", (positive > negative)[order]))
    for node, mask in zip(nodes, masks, strict=True):
        facts += _words(f"present({node},{{}},{{}}).", mask[firsts[order]])
    for power in range(int(stakes.max()).bit_length()):
        words = _words(f"weight({{}},{2**power},{{}}).", stakes[order] & 2**power > 0)
        facts += (one for one in words if not one.endswith(",0)."))

    numbering = _Numbering()
    targets = list(map(numbering.of_argument, trees))
    facts += [*numbering.facts, *(f"tree({one})." for one in targets)]
    control = ground("".join(facts), read_encodings(Path(__file__).parent, "errors"))
    with control.solve(yield_=True) as answers:
        shown = next(iter(answers)).symbols(shown=True)
    errors = {tree.number: count.number for tree, count in (one.arguments for one in shown)}
    return [errors[one] + int(np.minimum(positive, negative).sum()) for one in targets]


def _words(template: str, rows: Mask) -> Iterator[str]:
    padded = np.append(rows, np.zeros(-len(rows) % _WORD, np.bool_)).reshape(-1, _WORD)
    words = (padded @ 2 ** np.arange(_WORD)).tolist()
    return map(template.format, range(len(words)), words)


class _Numbering:
    """One number for each distinct argument and set of arguments, and the `facts` that say so."""

    def __init__(self) -> None:
        self.facts: list[str] = []
        self._numbers: dict[tuple[str, int, int], int] = {}

    def of_argument(self, tree: Argument) -> int:
        attackers = sorted(map(self.of_argument, tree.attackers))
        return self._of("argument", tree.node, self._of_set(attackers))

    def _of_set(self, members: list[int]) -> int:
        """It splits at the highest bit in which its members differ, so like sets share parts."""
        if len(members) < 2:
            return sum(members)
        bit = (members[0] ^ members[-1]).bit_length() - 1
        middle = bisect_left(members, members[-1] >> bit << bit)
        return self._of("union", self._of_set(members[:middle]), self._of_set(members[middle:]))

    def _of(self, kind: str, one: int, other: int) -> int:
        if (kind, one, other) not in self._numbers:
            self._numbers[kind, one, other] = len(self._numbers) + 1
            self.facts.append(f"{kind}({len(self._numbers)},{one},{other}).")
        return self._numbers[kind, one, other]
