"""The best realisations, and the fronts behind them. Memory grows only as the table does.

Sorted lexicographically, with the highest rules first, a realisation comes after all that beat it.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping
from functools import reduce
from itertools import pairwise
from operator import iand, ior
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reasoner.core.priorities.order import Priorities
from reasoner.rulebook.scores import Scores, levels

Levels = NDArray[np.int32]  # a line for each rule, and a column for each realisation
Beats = Callable[[Levels, Levels], NDArray[np.bool_]]
Progress = Callable[[float], None]

_BLOCK, _SLICE = 2048, 2048  # realisations
_PEELING = 1 / 400  # of all pairs: so many comparisons take a little less time than all fronts


def number_fronts(
    priorities: Priorities,
    scores: Mapping[str, Scores],
    limit: int | None = None,
    progress: Progress = lambda share: None,
) -> NDArray[np.intp]:
    """Each realisation's front, from 0. All those behind the first `limit` fronts get `limit`."""
    columns = {rule: levels(scores[rule]) for rule in priorities.places}
    rules = [rule for rule, column in columns.items() if column.any()] or list(columns)[:1]
    table = np.array([columns[rule] for rule in rules])
    order = np.lexsort(table[::-1])
    table = table.take(order, axis=1)
    is_new = np.concatenate([[True], np.any(table[:, 1:] != table[:, :-1], axis=0)])
    table = table.compress(is_new, axis=1)

    over = np.array([[priorities.outranks(high, low) for high in rules] for low in rules], "f4")

    def beats(winners: Levels, losers: Levels) -> NDArray[np.bool_]:
        """Of distinct realisations, one wins if each of its losses is under one of its wins."""
        excused = over @ (winners < losers).astype(np.float32) > 0
        return np.asarray(~((winners > losers) & ~excused).any(axis=0))

    fronts = None if limit is None else _peel(table, beats, limit, progress)
    if fronts is None:
        fronts = _all_fronts(table, over > 0, progress)
        fronts = fronts if limit is None else np.minimum(fronts, limit)
    numbers = np.empty(len(order), np.intp)
    numbers[order] = fronts[np.cumsum(is_new) - 1]
    return numbers


def _peel(table: Levels, beats: Beats, limit: int, progress: Progress) -> NDArray[np.intp] | None:
    """The first that is left is unbeaten; strike out all that it beats. That is quick while the
    fronts are few and small. It gives up once all fronts at once would have been quicker.
    """
    fronts = np.full(table.shape[1], limit)
    budget = _PEELING * len(fronts) ** 2
    for front in range(limit):
        places = np.flatnonzero(fronts == limit)
        left = table.take(places, axis=1)
        if not len(places):
            break
        while len(places):
            if (budget := budget - len(places) - _BLOCK) < 0:
                return None
            fronts[places[0]] = front
            winner, left, places = left[:, :1], left[:, 1:], places[1:]
            if (beaten := beats(winner, left)).any():
                left, places = left.compress(~beaten, axis=1), places[~beaten]
            progress((front + 1 - len(places) / len(fronts)) / limit)
    return fronts


def _all_fronts(table: Levels, over: NDArray[np.bool_], progress: Progress) -> NDArray[np.intp]:
    """A realisation's front is one more than the last front of those that beat it.

    `over[low, high]` says that one rule outranks another. Where the first rules outrank all after
    them, each realisation beats all later ones that differ on those, so the table falls into parts.
    """
    rules, size = table.shape
    leading = next((n for n in range(rules) if not over[n + 1 :, n].all()), rules)
    if leading == rules:
        return np.arange(size)
    if rules == 2:
        return _of_two_rules(table[1])
    breaks = 1 + np.flatnonzero((table[:leading, 1:] != table[:leading, :-1]).any(axis=0))
    breaks = breaks[np.unique(breaks // _BLOCK, return_index=True)[1]]
    fronts, levels = np.zeros(size, np.intp), int(table.max()) + 1
    for first, last in pairwise([0, *breaks.tolist(), size]):
        fronts[first:last] = fronts[:first].max(initial=-1) + 1
        for start in range(first, last, _BLOCK):
            end = min(start + _BLOCK, last)
            _settle(table[:, start:end], fronts[start:end], over)
            order = start + np.argsort(-fronts[start:end], kind="stable")
            winners = _Winners(table[:, order], over, levels)
            for later in (slice(n, min(n + _SLICE, last)) for n in range(end, last, _SLICE)):
                is_beaten, place = _first_bits(winners.against(table[:, later], first_rule=1))
                behind = (fronts[order[place]] + 1) * is_beaten
                np.maximum(fronts[later], behind, out=fronts[later])
            progress(1 - (1 - end / size) ** 2)
    return fronts


def _of_two_rules(seconds: Levels) -> NDArray[np.intp]:
    """Patience sorting: a front beats a newcomer unless that is lower on the second rule than all
    its members.
    """
    lowest, fronts = list[int](), []
    for level in seconds.tolist():
        fronts.append(front := bisect_right(lowest, level))
        lowest[front : front + 1] = [level]
    return np.array(fronts, np.intp)


def _settle(block: Levels, fronts: NDArray[np.intp], over: NDArray[np.bool_]) -> None:
    """Raise each of the `fronts` past those of the block's members that beat its realisation.

    Each front before a realisation's own has a member that beats it, so a binary search finds it.
    """
    words = _Winners(block, over, int(block.max()) + 1).against(block)
    lines = words.view(f"V{words.strides[0]}").ravel().tolist()
    found = (fronts - (lowest := fronts.min())).tolist()
    members = [0] * (max(found) + len(found))  # of each front so far, as bits
    for place, (line, front) in enumerate(zip(lines, found, strict=True)):
        if (winners := int.from_bytes(line, "little")) & members[front]:
            front = bisect_left(members, True, front, key=lambda some: not some & winners)
        members[front] |= 1 << place
        found[place] = front
    fronts[:] = lowest + found


class _Winners:
    """Some realisations, to be compared with many others at once: a bit for each, 64 to a word."""

    def __init__(self, table: Levels, over: NDArray[np.bool_], levels: int) -> None:
        self._over, self._below, self._lowest = over, [], []
        for line, order in zip(table, np.argsort(table, axis=1), strict=True):
            gaps = np.diff(line[order], prepend=-1, append=levels)
            # For each level, how many are below it; and for each such number, their bits.
            self._below.append(np.repeat(np.arange(len(gaps), dtype=np.int16), gaps))
            bits = np.zeros((len(gaps), -(-len(order) // 64)), "<u8")
            bits[1 + np.arange(len(order)), order // 64] = 1 << (order % 64).astype("<u8")
            self._lowest.append(bits.cumsum(axis=0, dtype="<u8"))

    def against(self, others: Levels, first_rule: int = 0) -> NDArray[np.uint64]:
        """For each other, those that are at least as good: each loss is under a win.

        They are known not to lose on the rules before the `first_rule`.
        """

        def lower(rule: Any, than: Levels) -> NDArray[np.uint64]:
            return np.asarray(self._lowest[rule].take(self._below[rule].take(than), axis=0))

        wins = {rule: lower(rule, others[rule]) for rule in np.flatnonzero(self._over.any(axis=0))}
        excused = (
            reduce(ior, map(wins.__getitem__, np.flatnonzero(above)), lower(rule, others[rule] + 1))
            for rule, above in enumerate(self._over[first_rule:], first_rule)
        )
        return reduce(iand, excused)


def _first_bits(words: NDArray[np.uint64]) -> tuple[NDArray[np.bool_], NDArray[np.intp]]:
    """For each line, whether it has a bit; and the place of its first, or else 0."""
    places = (words != 0).argmax(axis=1)
    firsts = words[np.arange(len(words)), places]
    return firsts != 0, 64 * places + np.bitwise_count(~firsts & (firsts - 1)) % 64
