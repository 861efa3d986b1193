"""Hill climbing through trees, from several starts. It promises no optimum.

Heuristics propose a few trees at each step, clingo counts their errors, and the cheapest goes on.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from learners.aria.search.graph import Argument
from learners.aria.trees.candidates import Candidates
from learners.aria.trees.prices import Prices
from learners.aria.trees.proposals import Move, Place, Proposer
from learners.aria.trees.scoring import errors_of
from learners.aria.trees.tree import Path, accepting, edited, rejecting

_SHORTLIST = 3


class Scored(NamedTuple):
    """Ordered from best to worst."""

    cost: float
    edges: int
    errors: int
    tree: Argument


class Climber:
    """Each climb has up to `steps` moves, among trees of up to `max_edges`."""

    def __init__(self, candidates: Candidates, prices: Prices, steps: int, max_edges: int) -> None:
        self._candidates, self._prices = candidates, prices
        self._steps, self._max_edges = steps, max_edges
        self._proposer, self._seen = Proposer(candidates, prices), set[Argument]()

    def search(self) -> Iterator[tuple[float, Scored]]:
        """Often: the share of the work that is done, and the best tree so far.

        It starts from accepting every row and from accepting none; and then from a covering of the
        positive rows and from one of the negative rows.
        """
        best, wanted = self._best_of([rejecting([]), accepting([])]), self._candidates.wanted
        starts = [(rejecting, None), (accepting, None), (accepting, wanted), (rejecting, ~wanted)]
        for done, (make, rows) in enumerate(starts):
            rules = list[Argument]()
            room = self._max_edges - make([]).edges
            for rule in () if rows is None else self._proposer.covering(rows, room):
                rules.append(rule)
                yield done / len(starts), best
            for step, found in enumerate(self.climb(make(rules)), 1):
                best = min(best, found)
                yield (done + 1 - 0.9**step) / len(starts), best

    def climb(self, start: Argument) -> Iterator[Scored]:
        """Ever cheaper trees. It grows one only when no pruning helps."""
        current: Scored | None = self._best_of([start])
        for _ in range(self._steps + 1):
            if current is None or current.tree in self._seen:
                return
            self._seen.add(current.tree)
            yield current
            places = self._proposer.places(current.tree)
            rate, room = self._prices.rate(current.errors), self._max_edges - current.edges
            growths = self._proposer.growths(places, rate, room)
            pruned = self._better(current, places[0], self._proposer.prunings(places))
            current = pruned or self._better(current, places[0], growths)

    def _better(self, current: Scored, target: Place, moves: Iterable[Move]) -> Scored | None:
        """Try the most promising moves one by one, and all that do not interfere together."""
        prices, weights = self._prices, self._candidates.weights
        stakes = np.where(target.accepted == target.wanted, weights, -weights)
        bits = sum(map(prices.bits, current.tree.nodes()))
        promising: list[tuple[float, int, Move]] = []
        for move in moves:
            more_bits = prices.bits_of(move.new) - prices.bits_of(move.old)
            guess = prices.cost(
                current.errors + stakes[np.flatnonzero(move.rows)].sum(), bits + more_bits
            )
            if (round(guess, 6), _growth(move)) < (current.cost, 0):
                promising.append((round(guess, 6), len(promising), move))
        ranked = [move for *_, move in sorted(promising)]
        if not ranked:
            return None
        together = _independent(ranked, self._max_edges - current.edges)
        edits = [together, *({move.path: move.new} for move in ranked[:_SHORTLIST])]
        best = self._best_of((edited(current.tree, some) for some in edits), current)
        return best if best[:2] < current[:2] else None

    def _best_of(self, trees: Iterable[Argument], near: Scored | None = None) -> Scored:
        """Given a tree that they are `near`, clingo counts only the rows that some edit turns."""
        distinct, scored = list(dict.fromkeys(trees)), []
        if near is None:
            counts = errors_of(distinct, self._candidates)
        else:
            rows = self._proposer.contested([near.tree, *distinct])
            before, *after = errors_of([near.tree, *distinct], self._candidates, rows)
            counts = [near.errors - before + one for one in after]
        for tree, errors in zip(distinct, counts, strict=True):
            cost = self._prices.cost(errors, sum(map(self._prices.bits, tree.nodes())))
            scored.append(Scored(round(cost, 6), tree.edges, errors, tree))
        return min(scored)


def _growth(move: Move) -> int:
    """The edges that a move adds."""
    old, new = (1 + one.edges if one else 0 for one in (move.old, move.new))
    return new - old


def _independent(moves: list[Move], room: int) -> dict[Path, Argument | None]:
    """As many moves as touch no common argument and turn no common row, from the first on."""
    edits: dict[Path, Argument | None] = {}
    turned = np.zeros_like(moves[0].rows)
    for move in moves:
        is_nested = any(move.path[: len(path)] == path[: len(move.path)] for path in edits)
        if not is_nested and _growth(move) <= room and not (turned & move.rows).any():
            edits[move.path], turned, room = move.new, turned | move.rows, room - _growth(move)
    return edits
