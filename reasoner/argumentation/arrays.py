"""A large framework as NumPy arrays."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from norms_dsl.caching import cached_property
from reasoner.argumentation.graph import (
    ACCEPTED,
    DEFEATED,
    OPEN,
    Extension,
    LargeGraph,
    Part,
    Shape,
    spread,
)

Ints = NDArray[np.int64]

_NARROW = 64  # a frontier of fewer arguments is quicker one at a time


class _Lists(Sequence[Sequence[int]]):
    """A list for each of `size` owners. Those of x run from `firsts[x]` to the next in `values`."""

    def __init__(self, size: int, owners: Ints, values: Ints) -> None:
        keys = np.sort(owners << 32 | values)
        keys = keys[np.append(True, keys[1:] != keys[:-1])] if len(keys) else keys
        self.owners, self.values = keys >> 32, keys & (2**32 - 1)
        self.firsts = np.append(0, np.bincount(self.owners, minlength=size).cumsum())
        self._firsts, self._values = self.firsts.data, self.values.data  # quick for single items

    def __len__(self) -> int:
        return len(self.firsts) - 1

    def __getitem__(self, owner: Any) -> Any:
        return self._values[self._firsts[owner] : self._firsts[owner + 1]].tolist()

    def of(self, owners: Ints) -> Ints:
        """The lists of these owners, joined."""
        firsts, ends = self.firsts[owners], self.firsts[owners + 1]
        places = np.repeat(ends - (ends - firsts).cumsum(), ends - firsts)
        return np.asarray(self.values.take(places + np.arange(len(places))))


class ArrayGraph(LargeGraph):
    """`size` arguments, and an attack from each of the `attackers` on its one of the `targets`."""

    def __init__(self, size: int, attackers: Ints, targets: Ints) -> None:
        self._attackers = _Lists(size, targets, attackers)

    def __len__(self) -> int:
        return len(self._attackers)

    def __getitem__(self, target: Any) -> Any:
        return self._attackers[target]

    def __reduce__(self) -> tuple[Any, ...]:
        return ArrayGraph, (len(self), self._attackers.values, self._attackers.owners)

    @cached_property
    def _targets(self) -> _Lists:
        return _Lists(len(self), self._attackers.values, self._attackers.owners)

    def reduced(self, admissible: Collection[int]) -> tuple[Extension, list[int]]:
        """A frontier of newly accepted arguments at a time."""
        standing: Any = np.diff(self._attackers.firsts)
        labels: Any = (self._flags(admissible) | (standing == 0)) * np.uint8(ACCEPTED)
        frontier = np.flatnonzero(labels)
        while len(frontier):
            if len(frontier) < _NARROW:
                left = spread(
                    frontier.tolist(), self._targets, standing.data, labels.data, 2 * _NARROW
                )
                frontier = np.array(left, np.int64)
                continue
            defeated = _still_open(self._targets.of(frontier), labels)
            labels[defeated] = DEFEATED
            np.subtract.at(standing, relieved := self._targets.of(defeated), 1)
            frontier = _still_open(relieved[standing[relieved] == 0], labels)
            labels[frontier] = ACCEPTED
        accepted, left_open = (np.flatnonzero(labels == one).tolist() for one in (ACCEPTED, OPEN))
        return frozenset(accepted), left_open

    def attacked_by(self, members: Collection[int]) -> set[int]:
        return set(np.flatnonzero(self._hit_by(self._flags(members))).tolist())

    def defended_where(self, attacked: Collection[int]) -> set[int]:
        return set(np.flatnonzero(~self._hit_by(~self._flags(attacked))).tolist())

    def parts_of(self, members: Sequence[int]) -> list[Part]:
        is_member, attackers, targets = (
            self._flags(members),
            self._attackers.values,
            self._attackers.owners,
        )
        are_inside = is_member[attackers] & is_member[targets]
        attackers, targets = attackers[are_inside], targets[are_inside]
        roots, order = _roots(len(self), attackers, targets), np.flatnonzero(is_member)
        order = order[np.argsort(roots[order], kind="stable")]
        starts = np.flatnonzero(np.diff(roots[order], prepend=-1))
        ranks = np.zeros(len(self), np.int64)  # each member's place in `order`
        ranks[order] = np.arange(len(order))
        lists = _Lists(len(order), ranks[targets], ranks[attackers] - ranks[roots[attackers]])

        counts, values = np.diff(lists.firsts).data, lists.values.data
        ends, listed = np.append(starts, len(order)), order.tolist()
        shapes, parts = dict[tuple[bytes, bytes], Shape](), list[Part]()
        for (start, end), (first, last) in zip(
            pairwise(ends.tolist()), pairwise(lists.firsts[ends].tolist()), strict=True
        ):
            if (key := (counts[start:end].tobytes(), values[first:last].tobytes())) not in shapes:
                shapes[key] = tuple(tuple(lists[place]) for place in range(start, end))
            parts.append((listed[start:end], shapes[key]))
        return sorted(parts, key=lambda part: len(part[0]))

    def _flags(self, members: Collection[int]) -> NDArray[np.bool_]:
        flags = np.zeros(len(self), np.bool_)
        flags[np.fromiter(members, np.int64, len(members))] = True
        return flags

    def _hit_by(self, flags: NDArray[np.bool_]) -> NDArray[np.bool_]:
        is_hit = np.zeros(len(self), np.bool_)
        is_hit[self._attackers.owners[flags[self._attackers.values]]] = True
        return is_hit


def _still_open(arguments: Ints, labels: Any) -> Ints:
    """Those that have no label yet, each once."""
    some = np.sort(arguments[labels[arguments] == OPEN])
    return some[np.diff(some, prepend=-1) > 0]


def _roots(size: int, ones: Ints, others: Ints) -> Ints:
    """For each argument, the least that these edges connect it to.

    In each round, every root hooks on to its least neighbour, and pointers are doubled until they
    reach a root again.
    """
    roots = np.arange(size)
    while len(ones):
        np.minimum.at(roots, np.maximum(ones, others), np.minimum(ones, others))
        while not np.array_equal(higher := roots[roots], roots):
            roots = higher
        are_apart = (ones := roots[ones]) != (others := roots[others])
        ones, others = ones[are_apart], others[are_apart]
    return roots
