"""Beam search for conjunctions of conditions that pick out some rows from among others.

A node is a condition's number, and a conjunction is a tuple of nodes. It is right on the rows to
pick that it holds on, and wrong on the other rows that it holds on. Its gain is the right rows less
the wrong ones, less the price of its conditions. Row counts are sums of weights.

`candidates.counted` are the nodes whose rows can be counted in bulk, in pairs of opposites, and
`prices.counted` has the bits that each costs. `presence(node)` marks the rows on which a condition
holds. `prices.unit` is the weight of one row.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from learners.aria.data.examples import Mask
from learners.aria.search.graph import Argument, argument
from learners.aria.trees.candidates import Candidates, Floats, Rows
from learners.aria.trees.prices import Prices

LONGEST = 10  # conditions; the search can lengthen a conjunction later
_WIDTH = 5  # of the beam
_MOST_ROWS = 2000  # of those to pick, and of the others; more are sampled
_CAUTION = 4  # imaginary rows that count against a conjunction's precision


Conjunction = tuple[int, ...]


class Conjunctions(NamedTuple):
    """Many conjunctions, as arrays with an entry for each. Each is a stem and one more node.

    Attributes:
        stems: The shorter conjunctions that these extend.
        stem: The index of each one's stem.
        nodes: Its last node.
        right: The rows to pick that it holds on.
        wrong: The other rows that it holds on.
        price: The errors that it must save to pay for its conditions.
    """

    stems: list[Conjunction]
    stem: Rows
    nodes: Rows
    right: Floats
    wrong: Floats
    price: Floats

    def at(self, place: int | np.intp) -> Conjunction:
        """Return the conjunction at this index."""
        return (*self.stems[self.stem[place]], int(self.nodes[place]))


class Best(NamedTuple):
    """The conjunction with the most gain in all, and the one with the most for each of its rows."""

    by_gain: Conjunction
    by_precision: Conjunction


class _Sample:
    """A sample of the rows `among`, with a limit on those to pick and on the others.

    Attributes:
        rows: The indices of the sampled rows.
        weights: Their weights, scaled up so that they stand for all the rows `among`.
        is_right: Whether each is a row to pick.
    """

    def __init__(self, candidates: Candidates, among: Mask, to_pick: Mask) -> None:
        parts, weights = [], []
        for mask in (among & to_pick, among & ~to_pick):
            rows = np.flatnonzero(mask)
            scale = max(1.0, len(rows) / _MOST_ROWS)
            if len(rows) > _MOST_ROWS:
                # A stride could fall in with a pattern, as in a table of all combinations.
                rows = np.random.default_rng(0).choice(rows, _MOST_ROWS, replace=False)
            parts.append(rows)
            weights.append(candidates.weights[rows] * scale)
        self.rows: Rows = np.concatenate(parts)
        self.weights: Floats = np.concatenate(weights)
        self.is_right: Mask = to_pick[self.rows]
        self._candidates = candidates
        self._masks: dict[Conjunction, Mask] = {(): np.ones_like(self.is_right)}

    def holds(self, nodes: Conjunction) -> Mask:
        """Return whether a conjunction holds on each sampled row. It reuses its stem's result."""
        if nodes not in self._masks:
            last = self._candidates.presence(nodes[-1]).take(self.rows)
            self._masks[nodes] = self.holds(nodes[:-1]) & last
        return self._masks[nodes]


class Grower:
    """Grows conjunctions of the candidate conditions, one condition at a time.

    The `seeds` are conjunctions that it also tries whole, since no part of them may pay alone.
    """

    def __init__(
        self, candidates: Candidates, prices: Prices, seeds: Sequence[Conjunction]
    ) -> None:
        self._candidates, self._prices = candidates, prices
        self._seeds: dict[int, list[Conjunction]] = {}  # by length
        for seed in seeds:
            self._seeds.setdefault(len(seed), []).append(seed)
        self._seed_masks = {  # by length, then by row and seed
            length: np.array([self.holds(seed) for seed in group]).T.copy()
            for length, group in self._seeds.items()
        }
        self._head_rank = cache(self._rank_as_head)
        # A node's kind is its column and its side. Thresholds of one kind are much alike, so only
        # the best of them enters the beam.
        self._kinds = np.append([0, 0], 2 * candidates.column_of + candidates.counted % 2)
        self._kind_count = self._kinds.max() + 1

    def holds(self, nodes: Sequence[int]) -> Mask:
        """Return whether a conjunction holds on each row of the whole table."""
        return np.asarray(np.logical_and.reduce(list(map(self._candidates.presence, nodes))))

    def as_argument(self, nodes: Sequence[int]) -> Argument:
        """Return an argument that is accepted exactly where a conjunction holds.

        One condition is its head, and the opposite of each other condition attacks it.
        """
        head = min(nodes, key=self._head_rank)
        opposite = self._candidates.opposite
        return argument(head, [Argument(opposite(node)) for node in nodes if node != head])

    def _rank_as_head(self, node: int) -> tuple[bool, int]:
        """Return a sort key for the head that reads best: the rarest that is not a negation."""
        candidates = self._candidates
        return candidates.condition_of(node).negated, candidates.weight_of(
            candidates.presence(node)
        )

    def best(self, among: Mask, to_pick: Mask, rate: float, longest: int) -> Best | None:
        """Search for the best conjunctions. Returns None if none has any gain.

        Args:
            among: The rows that count.
            to_pick: The rows on which a conjunction should hold.
            rate: The price of one bit of a condition, in errors.
            longest: The most conditions in a conjunction.
        """
        sample = _Sample(self._candidates, among, to_pick)
        if not sample.is_right.any():
            return None
        share = sample.weights @ sample.is_right / sample.weights.sum()
        caution = _CAUTION * self._prices.unit
        least_price = rate * self._prices.counted.min()
        longest = min(longest, LONGEST)
        beam: list[Conjunction] = [()]
        by_gain = by_precision = beam[0]
        top_gain = top_precision = 0.0
        for length in range(1, longest + 1):
            if not beam and length > max(self._seeds, default=0):
                break
            found = self._extend(beam, self._seeds.get(length, []), sample, rate)
            right, wrong, price = found.right, found.wrong, found.price
            if not len(right):
                continue
            gains = right - wrong - price
            precisions = gains / (right + wrong + caution)
            place = gains.argmax()
            if gains[place] > top_gain:
                top_gain, by_gain = gains[place], found.at(place)
            place = precisions.argmax()
            if precisions[place] > top_precision:
                top_precision, by_precision = precisions[place], found.at(place)
            if length == longest:
                break

            # A conjunction stays open if one more condition could make it best by either measure.
            bound = right - price - least_price
            could_win = (bound > top_gain) | (bound > top_precision * (right + caution))
            beam = self._next_beam(found, np.flatnonzero((wrong > 0) & could_win), share)
        return Best(by_gain, by_precision) if by_gain else None

    def _extend(
        self, beam: list[Conjunction], seeds: list[Conjunction], sample: _Sample, rate: float
    ) -> Conjunctions:
        """Score each of the beam with each condition that narrows it, and the best few seeds."""
        candidates, prices = self._candidates, self._prices
        masks = np.array([sample.holds(nodes) for nodes in beam], np.bool_)
        masks = masks.reshape(len(beam), len(sample.rows))
        members, places = _true_cells(masks)
        groups = members + len(beam) * sample.is_right[places]
        counts = candidates.counts(
            sample.rows[places], groups, sample.weights[places], 2 * len(beam)
        )
        wrong, right = counts[: len(beam)], counts[len(beam) :]
        narrows = (right > 0) & (right + wrong < (masks @ sample.weights)[:, None])
        stem, added = _true_cells(narrows)
        nodes = candidates.counted[added]
        right, wrong = right[narrows], wrong[narrows]
        stems = beam
        if seeds:
            seeds, seed_wrong, seed_right = self._best_seeds(seeds, sample)
            stems = beam + [seed[:-1] for seed in seeds]
            stem = np.append(stem, np.arange(len(beam), len(stems)))
            nodes = np.append(nodes, [seed[-1] for seed in seeds])
            wrong = np.append(wrong, seed_wrong)
            right = np.append(right, seed_right)
        bits = np.array([sum(map(prices.bits, shorter)) for shorter in stems], float)[stem]
        bits += prices.counted[nodes - candidates.counted[0]]
        return Conjunctions(stems, stem, nodes, right, wrong, rate * bits)

    def _best_seeds(
        self, seeds: list[Conjunction], sample: _Sample
    ) -> tuple[list[Conjunction], Floats, Floats]:
        """Return the best few of the seeds of one length, with their wrong and their right rows."""
        sides = np.array([~sample.is_right, sample.is_right], np.float32)
        holds = self._seed_masks[len(seeds[0])].take(sample.rows, axis=0)
        weights = sides * sample.weights.astype(np.float32)
        wrong, right = weights @ holds.view(np.uint8).astype(np.float32)
        best = np.argsort(-(right**2) / (wrong + right + 1), kind="stable")[:_WIDTH]
        return [seeds[place] for place in best], wrong[best], right[best]

    def _next_beam(self, found: Conjunctions, places: Rows, share: float) -> list[Conjunction]:
        """Choose the conjunctions to extend, from those at `places`, by FOIL gain less price.

        Of those with one stem, only one ends in each kind of node. `share` is the share of the rows
        that are to be picked.
        """
        if not len(places):
            return []
        scores = _foil_gain(found.right[places], found.wrong[places], share) - found.price[places]
        kinds = found.stem[places] * self._kind_count + self._kinds[found.nodes[places]]
        beam: dict[frozenset[int], Conjunction] = {}  # the same nodes may come in another order
        for _ in range(2 * _WIDTH):
            best = scores.argmax()
            if scores[best] == -np.inf:
                break
            nodes = found.at(places[best])
            beam[frozenset(nodes)] = nodes
            scores[kinds == kinds[best]] = -np.inf
        return list(beam.values())[:_WIDTH]


def _true_cells(matrix: Mask) -> tuple[Rows, Rows]:
    """Return the row and the column of each true cell, like `np.nonzero` but much faster."""
    cells = np.flatnonzero(matrix)
    rows = cells // matrix.shape[1]
    return rows, cells - rows * matrix.shape[1]


def _foil_gain(right: Floats, wrong: Floats, share: float) -> Floats:
    """Return FOIL's gain: the right rows, times the bits by which precision exceeds `share`."""
    return right * np.log2(np.maximum(right, 1e-9) / (share * np.maximum(right + wrong, 1e-9)))
