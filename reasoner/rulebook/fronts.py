"""Non-dominated sorting under a rulebook, in memory that grows only as the table does.

One realisation *beats* a different one if, for each rule on which it is worse, it is better on a
rule that outranks that one. Front 0 holds the realisations that none beats, front 1 those that only
members of front 0 beat, and so on.

A *level* is a score's rank among the distinct scores on its rule, and lower is better. A `table` of
levels has a row for each rule, from the highest, and a column for each realisation. Its columns
are distinct and sorted lexicographically, so a realisation comes after all that beat it. The
matrix `outranked[low, high]` says whether rule `high` outranks rule `low`.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping
from itertools import pairwise
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from reasoner.core.priorities.order import Priorities
from reasoner.errors import RulebookError
from reasoner.rulebook.scores import Scores, levels
from reasoner.rulebook.staircase import Staircase

Levels = NDArray[np.int32]
Fronts = NDArray[np.intp]  # the number of each realisation's front
Outranked = NDArray[np.bool_]
Bitsets = NDArray[np.uint64]  # a set in each row, as words of 64 bits
Progress = Callable[[float], None]  # takes the share of the work that is done

_BLOCK = 2048  # realisations that are held in one bitset
_SLICE = 2048  # realisations that are compared with a block at once
# Peeling may compare this share of all pairs, which takes a little less time than the bitsets do.
_PEELING = 1 / 400
# A sweep takes about as long for each realisation as the bitsets do in a table of this size.
_SWEEP_COST = 100_000


def number_fronts(
    priorities: Priorities,
    scores: Mapping[str, Scores],
    limit: int | None = None,
    progress: Progress = lambda share: None,
) -> Fronts:
    """Return the number of each realisation's front, from 0.

    Args:
        priorities: The order among the rules.
        scores: For each rule, the score of each realisation.
        limit: How many fronts to tell apart. All realisations behind those get the number `limit`.
        progress: Called now and then with the share of the work that is done.

    Raises:
        RulebookError: If the limit is not a whole number of 1 or more.
    """
    if limit is not None and not isinstance(limit, Integral):
        raise RulebookError(f"the limit must be a whole number, not `{limit!r}`")
    if limit is not None and limit < 1:
        raise RulebookError(f"the limit must be 1 or more, not {limit}")
    by_rule = {rule: levels(scores[rule]) for rule in priorities.places}
    # A rule on which all tie decides nothing, but the table needs at least one row.
    rules = [rule for rule, row in by_rule.items() if row.any()] or list(by_rule)[:1]
    outranked = np.array([[priorities.outranks(high, low) for high in rules] for low in rules])

    table = np.array([by_rule[rule] for rule in rules])
    order = np.lexsort(table[::-1])
    table = table.take(order, axis=1)
    is_new = np.concatenate([[True], np.any(table[:, 1:] != table[:, :-1], axis=0)])
    table = table.compress(is_new, axis=1)

    fronts = None if limit is None else _peel(table, outranked, limit, progress)
    if fronts is None:
        fronts = _all_fronts(table, outranked, progress)
        if limit is not None:
            fronts = np.minimum(fronts, limit)
    numbers = np.empty(len(order), np.intp)
    numbers[order] = fronts[np.cumsum(is_new) - 1]  # undo the sort and the dropping of repeats
    return numbers


def _peel(table: Levels, outranked: Outranked, limit: int, progress: Progress) -> Fronts | None:
    """Find the first `limit` fronts one by one, and give all other realisations the number `limit`.

    The first candidate is unbeaten, so it joins the front, and all that it beats are struck out.
    That is quick while the fronts are few and small.

    Returns:
        The fronts, or None as soon as `_all_fronts` would have been quicker.
    """
    size = table.shape[1]
    fronts = np.full(size, limit)
    budget = _PEELING * size * (min(size, _SWEEP_COST) if _can_sweep(outranked) else size)
    outranked_as_floats = outranked.astype(np.float32)  # a product of float matrices is quickest
    for front in range(limit):
        indices = np.flatnonzero(fronts == limit)
        if not len(indices):
            break
        candidates = table.take(indices, axis=1)
        while len(indices):
            budget -= len(indices) + _BLOCK  # the second term stands for each round's overhead
            if budget < 0:
                return None
            fronts[indices[0]] = front
            winner = candidates[:, :1]
            candidates, indices = candidates[:, 1:], indices[1:]
            is_excused = outranked_as_floats @ (winner < candidates).astype(np.float32) > 0
            survives = ((winner > candidates) & ~is_excused).any(axis=0)
            if not survives.all():
                candidates, indices = candidates.compress(survives, axis=1), indices[survives]
            progress((front + 1 - len(indices) / size) / limit)
    return fronts


def _can_sweep(outranked: Outranked) -> bool:
    """Return whether there are two or three rules, none of which outranks another."""
    return len(outranked) in (2, 3) and not outranked.any()


def _all_fronts(table: Levels, outranked: Outranked, progress: Progress) -> Fronts:
    """Number every front, by the quickest method that the priorities allow."""
    rule_count, size = table.shape
    leading = 0  # how many of the first rules each outrank all the rules after them
    while leading < rule_count and outranked[leading + 1 :, leading].all():
        leading += 1
    if leading == rule_count:  # a chain of rules, under which each realisation beats the next
        return np.arange(size)
    if not _can_sweep(outranked):
        return _fronts_by_bitsets(table, outranked, leading, progress)
    if rule_count == 2:
        return _sweep_two_rules(table)
    return _sweep_three_rules(table, progress)


def _sweep_two_rules(table: Levels) -> Fronts:
    """Number the fronts for two unrelated rules, by patience sorting.

    No earlier realisation is worse on the first rule. So a front beats a newcomer unless that is
    lower on the second rule than all of the front's members.
    """
    lowest: list[int] = []  # each front's lowest level on the second rule, in ascending order
    fronts = []
    for level in table[1].tolist():
        front = bisect_right(lowest, level)
        if front == len(lowest):
            lowest.append(level)
        else:
            lowest[front] = level
        fronts.append(front)
    return np.array(fronts, np.intp)


def _sweep_three_rules(table: Levels, progress: Progress) -> Fronts:
    """Number the fronts for three unrelated rules, with O(n log² n) comparisons.

    No earlier realisation is worse on the first rule. So a front beats a newcomer if some member
    is no worse on the other two, which a staircase of the front's levels on those two answers.
    Every front before the newcomer's own beats it, so a binary search finds its own.

    Adding to a staircase shifts a list, which shows only if one has over 100,000 points.
    """
    staircases: list[Staircase] = []
    fronts = []
    for index, (second, third) in enumerate(zip(table[1].tolist(), table[2].tolist(), strict=True)):
        low, high = 0, len(staircases)
        while low < high:
            middle = (low + high) // 2
            if staircases[middle].covering(second, third) is None:
                high = middle
            else:
                low = middle + 1
        if low == len(staircases):
            staircases.append(Staircase())
        staircases[low].add(second, third)
        fronts.append(low)
        if index % _BLOCK == 0:
            progress(index / table.shape[1])
    return np.array(fronts, np.intp)


def _fronts_by_bitsets(
    table: Levels, outranked: Outranked, leading: int, progress: Progress
) -> Fronts:
    """Number the fronts under any priorities, by comparing all pairs, 64 at a time.

    A realisation's front is one more than the last front of those that beat it. A block at a time
    gets its final numbers, and then pushes back the later realisations that it beats.

    Each of the first `leading` rules outranks all the rules after it. A realisation therefore
    beats every later one that differs on those, and the table falls into independent sections.
    """
    size = table.shape[1]
    level_count = int(table.max()) + 1
    changes = 1 + np.flatnonzero((table[:leading, 1:] != table[:leading, :-1]).any(axis=0))
    # Tiny sections would be slow, so only the first change in each block starts one.
    _, firsts = np.unique(changes // _BLOCK, return_index=True)
    fronts = np.zeros(size, np.intp)
    for section_start, section_end in pairwise([0, *changes[firsts].tolist(), size]):
        fronts[section_start:section_end] = fronts[:section_start].max(initial=-1) + 1
        for start in range(section_start, section_end, _BLOCK):
            end = min(start + _BLOCK, section_end)
            _settle_block(table[:, start:end], fronts[start:end], outranked)
            # In this order, the first member that beats a realisation has the highest front.
            members = start + np.argsort(-fronts[start:end], kind="stable")
            block = _BlockIndex(table[:, members], outranked, level_count)
            for later_start in range(end, section_end, _SLICE):
                later = slice(later_start, min(later_start + _SLICE, section_end))
                winners = block.at_least_as_good(table[:, later], first_rule=1)
                is_beaten, first_winner = _first_bits(winners)
                pushed_to = np.where(is_beaten, fronts[members[first_winner]] + 1, 0)
                np.maximum(fronts[later], pushed_to, out=fronts[later])
            progress(1 - (1 - end / size) ** 2)
    return fronts


def _settle_block(block: Levels, fronts: Fronts, outranked: Outranked) -> None:
    """Raise each of a block's `fronts`, in place, past those of the block's members that beat it.

    Each front before a realisation's own has a member that beats it, so a binary search finds it.
    """
    bitsets = _BlockIndex(block, outranked, int(block.max()) + 1).at_least_as_good(block)
    rows_as_bytes = bitsets.view(f"V{bitsets.strides[0]}").ravel().tolist()
    lowest = fronts.min()
    relative_fronts = (fronts - lowest).tolist()
    members = [0] * (max(relative_fronts) + len(relative_fronts))  # of each front so far, as bits
    for index, (row, front) in enumerate(zip(rows_as_bytes, relative_fronts, strict=True)):
        winners = int.from_bytes(row, "little")
        if winners & members[front]:  # move it to the first front in which none beats it
            front = bisect_left(members, True, front, key=lambda bits: not bits & winners)
        members[front] |= 1 << index
        relative_fronts[index] = front
    fronts[:] = lowest + relative_fronts


class _BlockIndex:
    """A block of realisations, indexed so as to compare them all with many others at once.

    A set of the block's members is a bitset, in which bit i stands for column i of the `block`.
    Every level that is asked about must be less than `level_count`.
    """

    def __init__(self, block: Levels, outranked: Outranked, level_count: int) -> None:
        self._outranked = outranked
        # By rule and level: how many members have a lower level.
        self._count_below: list[NDArray[np.int16]] = []
        # By rule and number n: the set of the n members with the lowest levels.
        self._lowest: list[Bitsets] = []
        size = block.shape[1]
        for row, order in zip(block, np.argsort(block, axis=1), strict=True):
            gaps = np.diff(row[order], prepend=-1, append=level_count)
            self._count_below.append(np.repeat(np.arange(size + 1, dtype=np.int16), gaps))
            singletons = np.zeros((size + 1, (size + 63) // 64), "<u8")
            singletons[1 + np.arange(size), order // 64] = 1 << (order % 64).astype("<u8")
            self._lowest.append(singletons.cumsum(axis=0, dtype="<u8"))

    def at_least_as_good(self, others: Levels, first_rule: int = 0) -> Bitsets:
        """Return, for each of the `others`, the set of the members that are at least as good.

        On every rule, such a member is no worse, or is better on a rule that outranks that one.

        Args:
            others: A table of levels, with a column for each realisation to compare with.
            first_rule: The rules before this one are skipped, since no member is worse on them.
        """
        high_rules = np.flatnonzero(self._outranked.any(axis=0)).tolist()
        better_on = {rule: self._below(rule, others[rule]) for rule in high_rules}

        def no_worse_or_excused(rule: int) -> Bitsets:
            members = self._below(rule, others[rule] + 1)
            for high_rule in np.flatnonzero(self._outranked[rule]).tolist():
                members |= better_on[high_rule]
            return members

        winners = no_worse_or_excused(first_rule)
        for rule in range(first_rule + 1, len(others)):
            winners &= no_worse_or_excused(rule)
        return winners

    def _below(self, rule: int, bounds: Levels) -> Bitsets:
        """Return, for each of the `bounds`, the set of the members with a lower level on a rule."""
        return np.asarray(self._lowest[rule].take(self._count_below[rule].take(bounds), axis=0))


def _first_bits(bitsets: Bitsets) -> tuple[NDArray[np.bool_], NDArray[np.intp]]:
    """Return whether each bitset has a bit set, and the index of its lowest such bit, or else 0."""
    word_indices = (bitsets != 0).argmax(axis=1)
    words = bitsets[np.arange(len(bitsets)), word_indices]
    trailing_zeros = np.bitwise_count(~words & (words - 1))
    return words != 0, 64 * word_indices + trailing_zeros % 64
