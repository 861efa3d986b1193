"""The attack graph of a large framework as NumPy arrays, with vectorised operations on it.

Arguments are numbered from 0. A *part* is a connected group of arguments, and its *shape* lists the
attackers of each member, with the members renumbered from 0.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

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
    propagate,
)

Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]  # whether each argument is in some set

_NARROW = 64  # a frontier of fewer arguments is quicker to take one at a time than with NumPy


class _Lists:
    """Adjacency lists in compressed sparse row form. Each list is sorted, and has no repeats.

    It is built from two parallel arrays: `values[i]` belongs in the list of `owners[i]`.

    Attributes:
        values: All the lists, one after another.
        owners: For each of the `values`, the number of the list that it is in.
        starts: Where each of the `size` lists starts in `values`, and then where the last ends.
    """

    def __init__(self, size: int, owners: Ints, values: Ints) -> None:
        # Packing each pair into one integer lets a single sort order the pairs.
        pairs = np.sort(owners << 32 | values)
        if len(pairs):
            pairs = pairs[np.append(True, pairs[1:] != pairs[:-1])]
        self.owners = pairs >> 32
        self.values = pairs & (2**32 - 1)
        self.starts = np.append(0, np.bincount(self.owners, minlength=size).cumsum())
        # A memoryview is quicker than an array to index one item at a time.
        self._starts = self.starts.data
        self._values = self.values.data

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, owner: int) -> list[int]:
        return self._values[self._starts[owner] : self._starts[owner + 1]].tolist()

    def __iter__(self) -> Iterator[list[int]]:
        return map(self.__getitem__, range(len(self)))

    def joined(self, owners: Ints) -> Ints:
        """Return the lists of these owners, concatenated."""
        ends = self.starts[owners + 1]
        lengths = ends - self.starts[owners]
        # How far each item's index in `values` is from its index in the result.
        shifts = np.repeat(ends - lengths.cumsum(), lengths)
        return np.asarray(self.values.take(shifts + np.arange(len(shifts))))


class ArrayGraph(LargeGraph):
    """A graph of `size` arguments, in which `attackers[i]` attacks `targets[i]`."""

    def __init__(self, size: int, attackers: Ints, targets: Ints) -> None:
        self._attackers = _Lists(size, targets, attackers)

    def __len__(self) -> int:
        return len(self._attackers)

    def __getitem__(self, target: int) -> list[int]:
        return self._attackers[target]

    def __reduce__(self) -> tuple[type["ArrayGraph"], tuple[int, Ints, Ints]]:
        return ArrayGraph, (len(self), self._attackers.values, self._attackers.owners)

    @cached_property
    def _targets(self) -> _Lists:
        """For each argument, the arguments that it attacks."""
        return _Lists(len(self), self._attackers.values, self._attackers.owners)

    def reduced(self, admissible: Collection[int]) -> tuple[Extension, list[int]]:
        """Return the least complete extension above `admissible`, and the undecided arguments.

        Each round takes the frontier of newly accepted arguments and defeats their targets. The
        arguments whose attackers are then all defeated are the next frontier.
        """
        live_attackers = np.diff(self._attackers.starts)
        frontier = np.flatnonzero(self._mask(admissible) | (live_attackers == 0))
        labels = np.full(len(self), OPEN, np.uint8)
        labels[frontier] = ACCEPTED
        while len(frontier):
            if len(frontier) < _NARROW:
                waiting = propagate(
                    frontier.tolist(),
                    self._targets,
                    live_attackers.data,
                    labels.data,
                    max_waiting=2 * _NARROW,
                )
                frontier = np.array(waiting, np.int64)
                continue
            defeated = _still_open(self._targets.joined(frontier), labels)
            labels[defeated] = DEFEATED
            relieved = self._targets.joined(defeated)  # once for each attacker that is now defeated
            np.subtract.at(live_attackers, relieved, 1)
            frontier = _still_open(relieved[live_attackers[relieved] == 0], labels)
            labels[frontier] = ACCEPTED
        accepted = np.flatnonzero(labels == ACCEPTED).tolist()
        undecided = np.flatnonzero(labels == OPEN).tolist()
        return frozenset(accepted), undecided

    def attacked_by(self, members: Collection[int]) -> set[int]:
        """Return the arguments that at least one of the `members` attacks."""
        return set(np.flatnonzero(self._has_attacker_in(self._mask(members))).tolist())

    def defended_where(self, attacked: Collection[int]) -> set[int]:
        """Return the arguments all of whose attackers are in `attacked`."""
        return set(np.flatnonzero(~self._has_attacker_in(~self._mask(attacked))).tolist())

    def parts_of(self, members: Sequence[int]) -> list[Part]:
        """Split `members` into the parts that attacks among them connect, the smallest first."""
        is_member = self._mask(members)
        is_inside = is_member[self._attackers.values] & is_member[self._attackers.owners]
        attackers = self._attackers.values[is_inside]
        targets = self._attackers.owners[is_inside]
        roots = _roots(len(self), attackers, targets)

        # Line the members up part by part. Each part then starts with its root.
        lined_up = np.flatnonzero(is_member)
        lined_up = lined_up[np.argsort(roots[lined_up], kind="stable")]
        part_starts = np.flatnonzero(np.diff(roots[lined_up], prepend=-1))
        positions = np.zeros(len(self), np.int64)
        positions[lined_up] = np.arange(len(lined_up))
        numbers_in_part = positions[attackers] - positions[roots[attackers]]
        attacker_lists = _Lists(len(lined_up), positions[targets], numbers_in_part)

        parts = _cut_into_parts(lined_up, np.append(part_starts, len(lined_up)), attacker_lists)
        return sorted(parts, key=lambda part: len(part[0]))

    def _mask(self, members: Collection[int]) -> Mask:
        """Return whether each argument is one of the `members`."""
        mask = np.zeros(len(self), np.bool_)
        mask[np.fromiter(members, np.int64, len(members))] = True
        return mask

    def _has_attacker_in(self, mask: Mask) -> Mask:
        """Return whether each argument is attacked by one for which `mask` is true."""
        is_attacked = np.zeros(len(self), np.bool_)
        is_attacked[self._attackers.owners[mask[self._attackers.values]]] = True
        return is_attacked


def _cut_into_parts(lined_up: Ints, bounds: Ints, attacker_lists: _Lists) -> list[Part]:
    """Return the members and the shape of each part, building each distinct shape only once.

    Args:
        lined_up: The members of all the parts, one part after another.
        bounds: Where each part starts in `lined_up`, and then where the last ends.
        attacker_lists: For each position in `lined_up`, the attackers as numbered in its part.
    """
    members = lined_up.tolist()
    counts = np.diff(attacker_lists.starts).data
    attackers = attacker_lists.values.data
    member_spans = pairwise(bounds.tolist())
    attack_spans = pairwise(attacker_lists.starts[bounds].tolist())
    shapes: dict[tuple[bytes, bytes], Shape] = {}
    parts = []
    for (start, end), (attacks_start, attacks_end) in zip(member_spans, attack_spans, strict=True):
        key = (counts[start:end].tobytes(), attackers[attacks_start:attacks_end].tobytes())
        if key not in shapes:
            shapes[key] = tuple(tuple(attacker_lists[position]) for position in range(start, end))
        parts.append((members[start:end], shapes[key]))
    return parts


def _still_open(arguments: Ints, labels: NDArray[np.uint8]) -> Ints:
    """Return those of the `arguments` whose label is `OPEN`, sorted and each once."""
    unlabelled = np.sort(arguments[labels[arguments] == OPEN])
    return unlabelled[np.diff(unlabelled, prepend=-1) > 0]


def _roots(size: int, sources: Ints, targets: Ints) -> Ints:
    """Return each argument's root: the lowest-numbered argument of its connected component.

    There is an undirected edge between `sources[i]` and `targets[i]`. In each round, every root
    points to its lowest neighbour, pointers are doubled until they reach a root again, and the
    edges between different roots are kept for the next round.
    """
    roots = np.arange(size)
    while len(sources):
        np.minimum.at(roots, np.maximum(sources, targets), np.minimum(sources, targets))
        while not np.array_equal(doubled := roots[roots], roots):
            roots = doubled
        sources, targets = roots[sources], roots[targets]
        are_apart = sources != targets
        sources, targets = sources[are_apart], targets[are_apart]
    return roots
