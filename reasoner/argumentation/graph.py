"""Attack graphs, whose arguments are numbered from 0, and the linear-time operations on them.

A graph lists the attackers of each argument. Loading NumPy takes longer than solving a small
framework, so only a large file becomes a `LargeGraph`, which does the same operations on arrays.

A *part* is a connected group of arguments. Its *shape* is the graph of the attacks inside it, with
its members renumbered from 0. Parts of the same shape have the same extensions.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Protocol

from norms_dsl.graphs import reachable


class Graph(Protocol):
    """For each argument, by its number, a list of its attackers with none twice."""

    def __len__(self) -> int: ...

    def __getitem__(self, argument: int, /) -> Sequence[int]: ...

    def __iter__(self) -> Iterator[Sequence[int]]: ...


class MutableInts(Protocol):
    """An integer for each argument: a list, a `bytearray`, or the `memoryview` of an array."""

    def __getitem__(self, argument: int, /) -> int: ...

    def __setitem__(self, argument: int, value: int, /) -> None: ...


Shape = tuple[tuple[int, ...], ...]  # a graph that can be the key of a dict
Extension = frozenset[int]
Part = tuple[list[int], Shape]  # its members, by their numbers in the whole graph, and its shape

# An argument's label: not decided yet, in the extension, or attacked by the extension.
OPEN, ACCEPTED, DEFEATED = range(3)


class LargeGraph(ABC):
    """A graph that has its own, faster versions of the functions that visit every argument."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, argument: int, /) -> Sequence[int]: ...

    def __iter__(self) -> Iterator[Sequence[int]]:
        return map(self.__getitem__, range(len(self)))

    @abstractmethod
    def reduced(self, admissible: Collection[int]) -> tuple[Extension, list[int]]:
        """Do the work of the function `reduced`."""

    @abstractmethod
    def attacked_by(self, members: Collection[int]) -> set[int]:
        """Do the work of the function `attacked_by`."""

    @abstractmethod
    def defended_where(self, attacked: Collection[int]) -> set[int]:
        """Do the work of the function `defended_where`."""

    @abstractmethod
    def parts_of(self, members: Sequence[int]) -> list[Part]:
        """Do the work of the function `parts_of`."""


def graph_of(size: int, attacks: Iterable[tuple[int, int]]) -> Graph:
    """Build a graph of `size` arguments from (attacker, target) pairs, dropping repeated pairs."""
    graph: list[list[int]] = [[] for _ in range(size)]
    for attacker, target in attacks:
        graph[target].append(attacker)
    return [attackers if len(attackers) < 2 else [*dict.fromkeys(attackers)] for attackers in graph]


def targets_of(graph: Graph) -> list[list[int]]:
    """Reverse a graph: for each argument, list the arguments that it attacks."""
    targets: list[list[int]] = [[] for _ in graph]
    for target, attackers in enumerate(graph):
        for attacker in attackers:
            targets[attacker].append(target)
    return targets


def reduced(graph: Graph, admissible: Collection[int] = ()) -> tuple[Extension, list[int]]:
    """Grow an admissible set into the least complete extension that includes it.

    From the empty set, this gives the grounded extension.

    Returns:
        The extension, and the undecided arguments: those that it neither holds nor attacks.
    """
    if isinstance(graph, LargeGraph):
        return graph.reduced(admissible)
    live_attackers = list(map(len, graph))
    unattacked = (argument for argument, count in enumerate(live_attackers) if not count)
    accepted = list({*admissible, *unattacked})
    labels = bytearray(len(graph))
    for argument in accepted:
        labels[argument] = ACCEPTED
    if accepted:
        propagate(accepted, targets_of(graph), live_attackers, labels, max_waiting=len(graph))
    undecided = [argument for argument, label in enumerate(labels) if label == OPEN]
    return frozenset(accepted), undecided


def propagate(
    queue: list[int],
    targets: Graph,
    live_attackers: MutableInts,
    labels: MutableInts,
    max_waiting: int,
) -> list[int]:
    """Defeat the targets of accepted arguments, and accept those left with no live attacker.

    Args:
        queue: Accepted arguments whose targets are still to be defeated. Each argument that
            becomes accepted is appended to it.
        targets: For each argument, the arguments that it attacks.
        live_attackers: For each argument, how many of its attackers are not defeated. Updated.
        labels: For each argument, `OPEN`, `ACCEPTED` or `DEFEATED`. Updated.
        max_waiting: Stop early once more arguments than this are waiting in the queue.

    Returns:
        The arguments that are still waiting: none, unless it stopped early.
    """
    for done, argument in enumerate(queue):
        if len(queue) - done > max_waiting:
            return queue[done:]
        for target in targets[argument]:
            if labels[target] == OPEN:
                labels[target] = DEFEATED
                for defended in targets[target]:
                    live_attackers[defended] -= 1
                    if not live_attackers[defended] and labels[defended] == OPEN:
                        labels[defended] = ACCEPTED
                        queue.append(defended)
    return []


def self_defending(graph: Graph) -> set[int]:
    """Return an admissible set of arguments that each attack all of their own attackers.

    It is chosen greedily. Any attack between two such arguments is mutual, so to avoid a conflict
    it is enough to skip an argument that is attacked by itself or by one already chosen.
    """
    chosen: set[int] = set()
    for argument, (attackers, targets) in enumerate(zip(graph, targets_of(graph), strict=True)):
        has_conflict = argument in attackers or not chosen.isdisjoint(attackers)
        if not has_conflict and set(targets).issuperset(attackers):
            chosen.add(argument)
    return chosen


def attacked_by(members: Extension, graph: Graph) -> set[int]:
    """Return the arguments that at least one of the `members` attacks."""
    if isinstance(graph, LargeGraph):
        return graph.attacked_by(members)
    return {target for target, attackers in enumerate(graph) if not members.isdisjoint(attackers)}


def defended_where(attacked: set[int], graph: Graph) -> set[int]:
    """Return the arguments all of whose attackers are in `attacked`."""
    if isinstance(graph, LargeGraph):
        return graph.defended_where(attacked)
    return {target for target, attackers in enumerate(graph) if attacked.issuperset(attackers)}


def parts_of(graph: Graph, members: Sequence[int]) -> list[Part]:
    """Split `members` into the parts that attacks among them connect, with the smallest first."""
    if isinstance(graph, LargeGraph):
        return graph.parts_of(members)
    groups = sorted(components(graph, members), key=len)
    return [(group, restrict(graph, group)) for group in groups]


def restrict(graph: Graph, members: Sequence[int]) -> Shape:
    """Return the graph of the attacks among `members`, each renumbered by its index there."""
    index = {member: number for number, member in enumerate(members)}
    return tuple(
        tuple([index[attacker] for attacker in graph[member] if attacker in index])
        for member in members
    )


def components(graph: Graph, members: Iterable[int]) -> list[list[int]]:
    """Return the groups of `members` that attacks among them connect, in either direction.

    Each group is in ascending order.
    """
    neighbours: dict[int, list[int]] = {member: [] for member in members}
    for member, adjacent in neighbours.items():
        for attacker in graph[member]:
            if attacker in neighbours:
                adjacent.append(attacker)
                neighbours[attacker].append(member)
    groups = []
    grouped: set[int] = set()
    for member in neighbours:
        if member not in grouped:
            group = sorted(reachable([member], neighbours.__getitem__))
            groups.append(group)
            grouped.update(group)
    return groups
