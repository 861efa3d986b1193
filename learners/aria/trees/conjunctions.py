"""The conjunctions that best pick out some rows from among others, by beam search."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from learners.aria.data.examples import Mask
from learners.aria.search.graph import TARGET, Argument, argument
from learners.aria.trees.candidates import Candidates, Floats, Rows
from learners.aria.trees.prices import Prices

LONGEST = 10  # conditions; the search can lengthen a conjunction later
_WIDTH = 5
_MOST_ROWS = 2000  # of those to pick, and of the others; more are sampled
_CAUTION = 4  # imaginary rows that count against a conjunction's precision


class Conjunctions(NamedTuple):
    """Some conjunctions, as arrays. Each is one of the `stems` and one more of the `nodes`.

    It holds of rows to pick that weigh `right`, and of others that weigh `wrong`. Its conditions
    must save `price`.
    """

    stems: list[tuple[int, ...]]
    stem: Rows
    nodes: Rows
    right: Floats
    wrong: Floats
    price: Floats

    def at(self, place: Any) -> tuple[int, ...]:
        return (*self.stems[self.stem[place]], int(self.nodes[place]))


class Best(NamedTuple):
    """The conjunctions that save most beyond their price: in all, and for each of their rows."""

    richest: tuple[int, ...]
    surest: tuple[int, ...]


class Grower:
    """Grows conjunctions of the `candidates`. It tries the `seeds` even if no part pays."""

    def __init__(
        self, candidates: Candidates, prices: Prices, seeds: Sequence[tuple[int, ...]]
    ) -> None:
        self._candidates, self._prices = candidates, prices
        self._seeds = {n: [one for one in seeds if len(one) == n] for n in set(map(len, seeds))}
        self._seed_masks = {
            length: np.array([self.holds(one) for one in some]).T.copy()
            for length, some in self._seeds.items()
        }
        self._awkwardness = cache(
            lambda x: (
                candidates.condition_of(x).negated,
                candidates.weight_of(candidates.presence(x)),
            )
        )
        # Thresholds on one side of one column are much alike, so only the best of those goes on.
        self._kinds = np.append([0, 0], 2 * candidates.families + candidates.counted % 2)

    def holds(self, nodes: Sequence[int]) -> Mask:
        return np.asarray(np.logical_and.reduce(list(map(self._candidates.presence, nodes))))

    def as_argument(self, nodes: Sequence[int]) -> Argument:
        """An argument for one condition, which is attacked by the opposite of each other one.

        It is for the rarest that is no negation, since that reads best.
        """
        head, opposite = min(nodes, key=self._awkwardness), self._candidates.opposite
        return argument(head, [Argument(opposite(x)) for x in nodes if x != head])

    def best(self, among: Mask, to_pick: Mask, rate: float, longest: int) -> Best | None:
        """On the rows `among`, with `rate` as the price of a bit. None if none pays its price."""
        rows, weights = self._sample(among, to_pick)
        is_right, caution = to_pick[rows], _CAUTION * self._prices.unit
        if not is_right.any():
            return None
        share, least = weights @ is_right / weights.sum(), rate * self._prices.counted.min()
        beam: list[tuple[int, ...]] = [()]
        richest = surest = 0.0, beam[0]
        for length in range(1, 1 + min(longest, LONGEST)):
            if not beam and length > max(self._seeds, default=0):
                break
            found = self._extend(beam, self._seeds.get(length, []), rows, weights, is_right, rate)
            *_, right, wrong, price = found
            if not len(right):
                continue
            gains = right - wrong - price
            sureness = gains / (right + wrong + caution)
            if gains.max() > richest[0]:
                richest = gains.max(), found.at(gains.argmax())
            if sureness.max() > surest[0]:
                surest = sureness.max(), found.at(sureness.argmax())

            # A conjunction goes on if one more condition could make it the richest or the surest.
            hope = right - price - least
            is_open = (wrong > 0) & ((hope > richest[0]) | (hope > surest[0] * (right + caution)))
            merits = np.where(is_open, _foil_gain(right, wrong, share) - price, -np.inf)
            beam = list({frozenset(x): x for x in self._diverse(found, merits)}.values())[:_WIDTH]
        return Best(richest[1], surest[1]) if richest[1] else None

    def _extend(
        self,
        beam: list[tuple[int, ...]],
        seeds: list[tuple[int, ...]],
        rows: Rows,
        weights: Floats,
        is_right: Mask,
        rate: float,
    ) -> Conjunctions:
        """Each conjunction of the beam with each condition that narrows it; and the seeds."""
        candidates, prices = self._candidates, self._prices
        masks = np.array([self.holds([TARGET, *one]).take(rows) for one in beam], np.bool_).reshape(
            -1, len(rows)
        )
        members, places = np.nonzero(masks)
        groups = 2 * members + is_right[places]
        counts = candidates.counts(rows[places], groups, weights[places], 2 * len(beam))
        wrong, right = counts[::2], counts[1::2]
        is_new = (right > 0) & (right + wrong < (masks @ weights)[:, None])
        stem, which = np.nonzero(is_new)
        nodes, right, wrong = candidates.counted[which], right[is_new], wrong[is_new]
        stems = beam
        if seeds:
            totals = np.array([~is_right, is_right], np.float32) * weights.astype(np.float32)
            held = self._seed_masks[len(seeds[0])].take(rows, axis=0)
            totals = totals @ held.view(np.uint8).astype(np.float32)
            some = np.argsort(-(totals[1] ** 2) / (totals.sum(axis=0) + 1), kind="stable")[:_WIDTH]
            stems = beam + [seeds[place][:-1] for place in some]
            stem = np.append(stem, np.arange(len(beam), len(stems)))
            nodes = np.append(nodes, [seeds[place][-1] for place in some])
            wrong, right = np.append(wrong, totals[0, some]), np.append(right, totals[1, some])
        bits = np.array([sum(map(prices.bits, one)) for one in stems], float)[stem]
        bits += prices.counted[nodes - candidates.counted[0]]
        return Conjunctions(stems, stem, nodes, right, wrong, rate * bits)

    def _diverse(self, found: Conjunctions, merits: Floats) -> Iterator[tuple[int, ...]]:
        kinds = found.stem * (self._kinds.max() + 1) + self._kinds[found.nodes]
        for _ in range(2 * _WIDTH):
            if merits[best := merits.argmax()] == -np.inf:
                return
            yield found.at(best)
            merits[kinds == kinds[best]] = -np.inf

    def _sample(self, among: Mask, to_pick: Mask) -> tuple[Rows, Floats]:
        """Rows, and the weights with which they stand for all those `among`."""
        rows, weights = [], []
        for some in (np.flatnonzero(among & to_pick), np.flatnonzero(among & ~to_pick)):
            # A stride could fall in with a pattern of the rows, as in a table of all combinations.
            rng, size = np.random.default_rng(0), min(len(some), _MOST_ROWS)
            rows.append(some if size == len(some) else rng.choice(some, size, replace=False))
            weights.append(self._candidates.weights[rows[-1]] * (len(some) / max(size, 1)))
        return np.concatenate(rows), np.concatenate(weights)


def _foil_gain(right: Floats, wrong: Floats, share: float) -> Floats:
    """The rows picked rightly, times the bits by which their share has risen."""
    return right * np.log2(np.maximum(right, 1e-9) / (share * np.maximum(right + wrong, 1e-9)))
