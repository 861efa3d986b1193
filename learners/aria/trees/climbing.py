"""Hill climbing through trees of attacks, from several starts. It may miss the optimum.

At each step, heuristics propose a few moves, clingo counts the errors of the resulting trees, and
the cheapest goes on. A tree's cost is the bits that describe its edges and its errors. A move flips
a row if it changes the tree's decision on that row.

A tree is an `Argument`: a node with its attackers. A rule is a subtree that is accepted where some
conditions all hold. A `Move` puts the subtree `new` in place of `old` at a `path`, and flips its
`rows`. A `Place` is one argument of a tree, with the rows where it is `accepted` and those where
that is `wanted`. `rate` is the price of one bit of an edge, in errors.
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

_SHORTLIST = 3  # the moves of a step that are scored on their own


class Scored(NamedTuple):
    """A tree with its cost, size and errors. These sort from best to worst."""

    cost: float
    edges: int
    errors: int
    tree: Argument


class Climber:
    """Searches for the cheapest tree of up to `max_edges`, in climbs of up to `steps` moves."""

    def __init__(self, candidates: Candidates, prices: Prices, steps: int, max_edges: int) -> None:
        self._candidates, self._prices = candidates, prices
        self._steps, self._max_edges = steps, max_edges
        self._proposer = Proposer(candidates, prices)
        self._seen: set[Argument] = set()

    def search(self) -> Iterator[tuple[float, Scored]]:
        """Climb from four starts, often yielding the share of the work done and the best tree.

        The starts are: accept every row; accept none; accept by rules that cover the positive rows;
        and reject by rules that cover the negative rows.
        """
        best = self._best_of([rejecting([]), accepting([])])
        wanted = self._candidates.wanted
        starts = [(rejecting, None), (accepting, None), (accepting, wanted), (rejecting, ~wanted)]
        for done, (make_tree, to_cover) in enumerate(starts):
            rules: list[Argument] = []
            if to_cover is not None:
                room = self._max_edges - make_tree([]).edges
                for rule in self._proposer.covering(to_cover, room):
                    rules.append(rule)
                    yield done / len(starts), best
            for step, found in enumerate(self.climb(make_tree(rules)), 1):
                best = min(best, found)
                yield (done + 1 - 0.9**step) / len(starts), best

    def climb(self, start: Argument) -> Iterator[Scored]:
        """Yield `start` and then ever better trees, growing one only when no pruning helps.

        It stops early at a tree that an earlier climb reached.
        """
        current: Scored | None = self._best_of([start])
        for _ in range(self._steps + 1):
            if current is None or current.tree in self._seen:
                return
            self._seen.add(current.tree)
            yield current
            places = self._proposer.places(current.tree)
            rate = self._prices.rate(current.errors)
            room = self._max_edges - current.edges
            growths = self._proposer.growths(places, rate, room)
            pruned = self._improve(current, places[0], self._proposer.prunings(places))
            current = pruned or self._improve(current, places[0], growths)

    def _improve(self, current: Scored, target: Place, moves: Iterable[Move]) -> Scored | None:
        """Return the best tree that these moves lead to, or None if none beats `current`.

        Moves are ranked by an estimate of the cost. The top few are scored alone, and as many as do
        not interfere are scored together. `target` is the root of the current tree.
        """
        prices, weights = self._prices, self._candidates.weights
        # Flipping a row adds its weight to the errors if it is right now, and else takes it off.
        stakes = np.where(target.accepted == target.wanted, weights, -weights)
        bits = sum(map(prices.bits, current.tree.nodes()))
        promising: list[tuple[float, int, Move]] = []
        for move in moves:
            more_bits = prices.bits_of(move.new) - prices.bits_of(move.old)
            more_errors = stakes[np.flatnonzero(move.rows)].sum()
            estimate = round(prices.cost(current.errors + more_errors, bits + more_bits), 6)
            if estimate < current.cost or (estimate == current.cost and _added_edges(move) < 0):
                promising.append((estimate, len(promising), move))
        ranked = [move for *_, move in sorted(promising)]
        if not ranked:
            return None
        together = _independent(ranked, self._max_edges - current.edges)
        edits = [together, *({move.path: move.new} for move in ranked[:_SHORTLIST])]
        best = self._best_of((edited(current.tree, edit) for edit in edits), current)
        return best if (best.cost, best.edges) < (current.cost, current.edges) else None

    def _best_of(self, trees: Iterable[Argument], near: Scored | None = None) -> Scored:
        """Score the trees with clingo, and return the best.

        `near` is a similar tree that is already scored. With it, clingo need count only the rows on
        which the trees disagree.
        """
        distinct = list(dict.fromkeys(trees))
        scored = []
        if near is None:
            counts = errors_of(distinct, self._candidates)
        else:
            rows = self._proposer.contested([near.tree, *distinct])
            before, *after = errors_of([near.tree, *distinct], self._candidates, rows)
            counts = [near.errors - before + count for count in after]
        for tree, errors in zip(distinct, counts, strict=True):
            cost = self._prices.cost(errors, sum(map(self._prices.bits, tree.nodes())))
            scored.append(Scored(round(cost, 6), tree.edges, errors, tree))
        return min(scored)


def _added_edges(move: Move) -> int:
    """Return the number of edges that a move adds, which is negative if it removes some."""
    old, new = (1 + subtree.edges if subtree else 0 for subtree in (move.old, move.new))
    return new - old


def _independent(moves: list[Move], room: int) -> dict[Path, Argument | None]:
    """Pick moves greedily, in order, that can all be made together, and return their edits.

    No two may edit nested subtrees or flip the same row, and together they add at most `room`
    edges.
    """
    edits: dict[Path, Argument | None] = {}
    flipped = np.zeros_like(moves[0].rows)
    for move in moves:
        is_nested = any(move.path[: len(path)] == path[: len(move.path)] for path in edits)
        if not is_nested and _added_edges(move) <= room and not (flipped & move.rows).any():
            edits[move.path] = move.new
            flipped |= move.rows
            room -= _added_edges(move)
    return edits
