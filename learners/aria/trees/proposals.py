"""Guesses for clingo to score: trees to start from, and moves that look likely to improve one."""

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
    """Put `new` at `path`, in place of `old`. That should turn the result on the `rows`."""

    path: Path
    old: Argument | None
    new: Argument | None
    rows: Mask


class Place(NamedTuple):
    """An argument of a tree; the rows on which it is `accepted`, and those on which it is
    `pivotal`: where the target's label turns with its own. `wanted` are the rows on which it should
    be accepted.
    """

    path: Path
    argument: Argument
    accepted: Mask
    pivotal: Mask
    wanted: Mask


class Proposer:
    def __init__(self, candidates: Candidates, prices: Prices) -> None:
        self._candidates, self._prices = candidates, prices
        self._grower = Grower(candidates, prices, interactions(candidates))
        self._grown: dict[tuple[bytes, int, int], Best | None] = {}

    def covering(self, to_pick: Mask, max_edges: int) -> Iterator[Argument]:
        """Rules for these rows, the surest first, each grown on the rows that are left."""
        left, weights = np.ones_like(to_pick), self._candidates.weights
        while max_edges > 0:
            rate = self._prices.rate(weights[left & to_pick].sum() / 4)  # most will be covered
            if not (found := self._grower.best(left, to_pick, rate, max_edges)):
                return
            nodes = found.surest
            left, max_edges = left & ~self._grower.holds(nodes), max_edges - len(nodes)
            yield self._grower.as_argument(nodes)

    def places(self, tree: Argument) -> list[Place]:
        """Each argument, from the target on."""
        accepted, wanted = dict[Argument, Mask](), self._candidates.wanted
        places = [Place((), tree, self._accepted(tree, accepted), np.ones_like(wanted), wanted)]
        for path, one, _, pivotal, wanted in places:
            labels = [accepted[attacker] for attacker in one.attackers]
            voices, pivotal = sum(labels), pivotal & self._candidates.presence(one.node)
            for place, (attacker, label) in enumerate(zip(one.attackers, labels, strict=True)):
                is_alone = voices == label
                places.append(Place((*path, place), attacker, label, pivotal & is_alone, ~wanted))
        return places

    def contested(self, trees: Sequence[Argument]) -> Rows:
        """The rows on which some of these trees accept the target, and some do not."""
        known = dict[Argument, Mask]()
        labels = np.array([self._accepted(tree, known) for tree in trees])
        return np.flatnonzero((labels != labels[0]).any(axis=0))

    def _accepted(self, tree: Argument, known: dict[Argument, Mask]) -> Mask:
        if tree not in known:
            labels = (~self._accepted(one, known) for one in tree.attackers)
            known[tree] = reduce(np.logical_and, labels, self._candidates.presence(tree.node))
        return known[tree]

    def _replacing(self, place: Place, new: Argument | None) -> Move:
        label = new is not None and self._accepted(new, {})
        return Move(place.path, place.argument, new, place.pivotal & (place.accepted != label))

    def prunings(self, places: list[Place]) -> Iterator[Move]:
        """Remove an argument, or only its own condition."""
        for place in places[1:]:
            yield self._replacing(place, None)
            node, attackers = place.argument
            for heir in (one for one in attackers if not one.attackers and node != DEFAULT):
                others = [one for one in attackers if one != heir]
                yield self._replacing(place, argument(self._candidates.opposite(heir.node), others))

    def growths(self, places: list[Place], rate: float, room: int) -> Iterator[Move]:
        """Attack an argument with a conjunction, put one in its place, or change its condition.

        `rate` is the price of a bit, and `room` the most edges to add.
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
        """The best of all the counted ones; and for a threshold, the very best on its column."""
        candidates, old = self._candidates, place.argument
        among = place.pivotal & self._accepted(old._replace(node=DEFAULT), {})
        yield from (
            old._replace(node=new.node) for new in self._rules(among, place.wanted, rate, 1)
        )
        condition = candidates.condition_of(old.node)
        if (condition.low is None) != (condition.high is None) and not candidates.bins:
            is_upper = condition.low is None
            gains = np.where(place.wanted == (is_upper != condition.negated), 1, -1)
            numbers = candidates.columns[condition.column][1][among]
            if (cut := best_cut(numbers, (gains * candidates.weights)[among])) is not None:
                new = replace(condition, high=cut) if is_upper else replace(condition, low=cut)
                yield old._replace(node=candidates.node_of(new))

    def _rules(self, among: Mask, to_pick: Mask, rate: float, longest: int) -> list[Argument]:
        """Most of a tree's rows stay as they are from one move to the next, so this remembers."""
        if self._candidates.weight_of(among & to_pick) <= rate * self._prices.counted.min():
            return []
        rows = sha256(np.packbits([among, among & to_pick]).tobytes()).digest()
        key = rows, min(longest, LONGEST), round(2 * np.log2(rate + 1e-9))
        if key not in self._grown:
            self._grown[key] = self._grower.best(among, to_pick, rate, longest)
        return list(dict.fromkeys(map(self._grower.as_argument, self._grown[key] or ())))
