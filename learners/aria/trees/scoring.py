"""Counting the errors of several trees in one call to clingo, with errors.lp.

Python merges the rows that the trees cannot tell apart, and packs each set of rows into the bits of
integers, called words. Subtrees that the trees share are stated once, so a move costs little more
than the arguments that it changes.

A tree is an `Argument`: a numbered node with its attackers. It should be accepted on just the rows
that `candidates.wanted` marks. `presence(node)` marks the rows on which a node's condition holds.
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
    """Return, for each tree, the weight of those `rows` that it decides wrongly."""
    wanted, weights = candidates.wanted[rows], candidates.weights[rows]
    if not len(wanted):
        return [0] * len(trees)
    nodes = sorted({node for tree in trees for node in (tree.node, *tree.nodes())})
    masks = [candidates.presence(node)[rows] for node in nodes]
    groups, firsts = distinct_rows(masks, len(wanted), bits=1)
    positive, negative = (
        np.bincount(groups, weights * side).astype(np.int64) for side in (wanted, ~wanted)
    )
    # Every tree gets the minority class of a merged row wrong. Only the excess is at stake.
    unavoidable = int(np.minimum(positive, negative).sum())
    stakes = abs(positive - negative)
    order = np.argsort(stakes, kind="stable")
    facts = list(_word_facts("wanted({},{}).", (positive > negative)[order]))
    for node, mask in zip(nodes, masks, strict=True):
        facts += _word_facts(f"present({node},{{}},{{}}).", mask[firsts[order]])
    # Each stake is stated in binary: for each power of two, the rows whose stake includes it.
    for power in range(int(stakes.max()).bit_length()):
        words = _word_facts(f"weight({{}},{2**power},{{}}).", stakes[order] & 2**power > 0)
        facts += (fact for fact in words if not fact.endswith(",0)."))

    numbering = _Numbering()
    targets = list(map(numbering.of_argument, trees))
    facts += [*numbering.facts, *(f"tree({target})." for target in targets)]
    control = ground("".join(facts), read_encodings(Path(__file__).parent, "errors"))
    with control.solve(yield_=True) as answers:
        shown = next(iter(answers)).symbols(shown=True)
    errors = {tree.number: count.number for tree, count in (pair.arguments for pair in shown)}
    return [errors[target] + unavoidable for target in targets]


def _word_facts(template: str, rows: Mask) -> Iterator[str]:
    """Pack the flags into words, and fill in the template with each word's index and value."""
    padded = np.append(rows, np.zeros(-len(rows) % _WORD, np.bool_)).reshape(-1, _WORD)
    words = (padded @ 2 ** np.arange(_WORD)).tolist()
    return map(template.format, range(len(words)), words)


class _Numbering:
    """Numbers arguments and sets of arguments, giving equal ones the same number.

    `facts` collects the `argument/3` and `union/3` facts that define the numbers.
    """

    def __init__(self) -> None:
        self.facts: list[str] = []
        self._numbers: dict[tuple[str, int, int], int] = {}

    def of_argument(self, tree: Argument) -> int:
        """Return the number of an argument, after numbering all that is below it."""
        attackers = sorted(map(self.of_argument, tree.attackers))
        return self._number("argument", tree.node, self._of_set(attackers))

    def _of_set(self, members: list[int]) -> int:
        """Return the number of a set of arguments, given their sorted numbers.

        The empty set is 0, and a set of one is its member. A larger set is the union of two halves.
        It splits at the highest bit in which its members differ, so similar sets share halves.
        """
        if len(members) < 2:
            return sum(members)
        bit = (members[0] ^ members[-1]).bit_length() - 1
        middle = bisect_left(members, members[-1] >> bit << bit)
        return self._number("union", self._of_set(members[:middle]), self._of_set(members[middle:]))

    def _number(self, kind: str, first: int, second: int) -> int:
        """Return the number of an argument or a union, adding a fact if it is new."""
        if (kind, first, second) not in self._numbers:
            self._numbers[kind, first, second] = len(self._numbers) + 1
            self.facts.append(f"{kind}({len(self._numbers)},{first},{second}).")
        return self._numbers[kind, first, second]
