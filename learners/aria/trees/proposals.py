"""Heuristic guesses for clingo to score: trees to start from, and moves to improve one.

A tree's root is the target, whose acceptance is the decision on a row. An argument is accepted
where its node's condition holds and no attacker is accepted. A rule is an argument that stands for
a conjunction of conditions. `rate` is always the price of one bit of an edge, in errors.

A rule's head is its own node, which the opposites of its other conditions attack. The `DEFAULT`
node holds on every row. A path gives each argument's index among its siblings, from the root down.
The `Grower` finds conjunctions that hold on the rows `to_pick`, and on few others.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from hashlib import sha256
from typing import NamedTuple

import numpy as np

from learners.aria.data.cuts import best_cut
from learners.aria.data.examples import Mask
from learners.aria.search.graph import DEFAULT, Argument, argument
from learners.aria.trees.candidates import Candidates, Rows
from learners.aria.trees.conjunctions import LONGEST, Best, Grower
from learners.aria.trees.interactions import interactions
from learners.aria.trees.prices import Prices
from learners.aria.trees.tree import Path


class Move(NamedTuple):
    """An edit that puts `new` at `path` in place of `old`, and so flips the decision on `rows`.

    `old` is None if an attacker is added, and `new` is None if one is removed.
    """

    path: Path
    old: Argument | None
    new: Argument | None
    rows: Mask


class Place(NamedTuple):
    """An argument at one position in a tree, with masks over the rows.

    Attributes:
        path: Its position.
        argument: The subtree there.
        accepted: Where it is accepted.
        pivotal: Where flipping its acceptance would flip the target's.
        wanted: Where it should be accepted for the decision to be right, if it is pivotal.
    """

    path: Path
    argument: Argument
    accepted: Mask
    pivotal: Mask
    wanted: Mask


class Proposer:
    """Proposes rules and moves, using NumPy masks to predict what each would change."""

    def __init__(self, candidates: Candidates, prices: Prices) -> None:
        self._candidates, self._prices = candidates, prices
        self._grower = Grower(candidates, prices, interactions(candidates))
        self._grown: dict[tuple[bytes, int, int], Best | None] = {}

    def covering(self, to_pick: Mask, max_edges: int) -> Iterator[Argument]:
        """Yield rules that together pick these rows, by sequential covering.

        Each is the most precise on the rows that the earlier ones leave. They have at most
        `max_edges` conditions in all.
        """
        left = np.ones_like(to_pick)
        weights = self._candidates.weights
        while max_edges > 0:
            rate = self._prices.rate(weights[left & to_pick].sum() / 4)  # most will be covered
            found = self._grower.best(left, to_pick, rate, max_edges)
            if found is None:
                return
            nodes = found.by_precision
            left &= ~self._grower.holds(nodes)
            max_edges -= len(nodes)
            yield self._grower.as_argument(nodes)

    def places(self, tree: Argument) -> list[Place]:
        """Return a `Place` for each argument of the tree, breadth first from the target."""
        known: dict[Argument, Mask] = {}
        wanted = self._candidates.wanted
        places = [Place((), tree, self._accepted(tree, known), np.ones_like(wanted), wanted)]
        for parent in places:  # the list grows during the loop
            attackers = parent.argument.attackers
            accepted_attackers = sum(known[attacker] for attacker in attackers)  # on each row
            matters = parent.pivotal & self._candidates.presence(parent.argument.node)
            for index, attacker in enumerate(attackers):
                no_other_is_accepted = accepted_attackers == known[attacker]
                pivotal = matters & no_other_is_accepted
                path = (*parent.path, index)
                places.append(Place(path, attacker, known[attacker], pivotal, ~parent.wanted))
        return places

    def contested(self, trees: Sequence[Argument]) -> Rows:
        """Return the indices of the rows on which these trees disagree."""
        known: dict[Argument, Mask] = {}
        labels = np.array([self._accepted(tree, known) for tree in trees])
        return np.flatnonzero((labels != labels[0]).any(axis=0))

    def _accepted(self, tree: Argument, known: dict[Argument, Mask]) -> Mask:
        """Return the rows on which an argument is accepted. `known` caches every subtree's."""
        if tree not in known:
            unopposed = (~self._accepted(attacker, known) for attacker in tree.attackers)
            known[tree] = reduce(np.logical_and, unopposed, self._candidates.presence(tree.node))
        return known[tree]

    def _replacing(self, place: Place, new: Argument | None) -> Move:
        """Return the move that puts `new` at this place, or for None removes what is there."""
        accepted = new is not None and self._accepted(new, {})
        return Move(place.path, place.argument, new, place.pivotal & (place.accepted != accepted))

    def prunings(self, places: list[Place]) -> Iterator[Move]:
        """Yield moves that remove an argument, or only its own condition.

        In the second kind, the opposite of a leaf attacker's condition takes over as the head.
        """
        for place in places[1:]:
            yield self._replacing(place, None)
            node, attackers = place.argument
            if node == DEFAULT:
                continue
            for leaf in attackers:
                if not leaf.attackers:
                    others = [attacker for attacker in attackers if attacker != leaf]
                    head = self._candidates.opposite(leaf.node)
                    yield self._replacing(place, argument(head, others))

    def growths(self, places: list[Place], rate: float, room: int) -> Iterator[Move]:
        """Yield moves that attack an argument with a rule, replace it, or change its condition.

        `room` is the most edges that a move may add.
        """
        for place in places:
            path, old, accepted, pivotal, wanted = place
            for new in self._rules(pivotal & accepted, ~wanted, rate, room):
                rows = pivotal & accepted & self._accepted(new, {})
                yield Move((*path, len(old.attackers)), None, new, rows)
            if path and old.node != DEFAULT:
                changes = list(self._other_conditions(place, rate))
                if old.attackers:
                    changes += self._rules(pivotal, wanted, rate, room + 1 + old.edges)
                yield from (self._replacing(place, new) for new in changes if new != old)

    def _other_conditions(self, place: Place, rate: float) -> Iterator[Argument]:
        """Yield the argument with the same attackers but a better condition of its own.

        That is the best of the counted conditions, and for a threshold also the best cut anywhere
        on its column.
        """
        candidates, old = self._candidates, place.argument
        among = place.pivotal & self._accepted(old._replace(node=DEFAULT), {})
        for rule in self._rules(among, place.wanted, rate, longest=1):
            yield old._replace(node=rule.node)

        condition = candidates.condition_of(old.node)
        is_threshold = (condition.low is None) != (condition.high is None)
        if not is_threshold or candidates.bins:
            return
        is_upper = condition.low is None
        holds_below = is_upper != condition.negated
        rows = np.flatnonzero(among)
        weights = candidates.weights[rows]
        gains = np.where(place.wanted[rows] == holds_below, weights, -weights)
        _, numbers = candidates.columns[condition.column]
        cut = best_cut(numbers[rows], gains)
        if cut is not None:
            new = replace(condition, high=cut) if is_upper else replace(condition, low=cut)
            yield old._replace(node=candidates.node_of(new))

    def _rules(self, among: Mask, to_pick: Mask, rate: float, longest: int) -> list[Argument]:
        """Return up to two rules, of at most `longest` conditions, that pick rows from `among`.

        Results are cached by the rows and the rough rate, since many recur from move to move.
        """
        if self._candidates.weight_of(among & to_pick) <= rate * self._prices.counted.min():
            return []
        digest = sha256(np.packbits([among, among & to_pick]).tobytes()).digest()
        key = digest, min(longest, LONGEST), round(2 * np.log2(rate + 1e-9))
        if key not in self._grown:
            self._grown[key] = self._grower.best(among, to_pick, rate, longest)
        return list(dict.fromkeys(map(self._grower.as_argument, self._grown[key] or ())))
