"""Frameworks with arguments numbered from 0, and what takes linear time on them.

A graph is a list with the attackers of each argument. Loading NumPy takes longer than solving a
small framework, so only a large file becomes a `LargeGraph`, which does the same on arrays.
"""

from abc import abstractmethod
from collections.abc import Collection, Iterable, MutableSequence, Sequence

from norms_dsl.graphs import reachable

# The attackers of each argument, with none twice. A `Shape` can also be a key.
Graph = Sequence[Sequence[int]]
Shape = tuple[tuple[int, ...], ...]
Extension = frozenset[int]
Part = tuple[list[int], Shape]  # some arguments, and the attacks among them by their places

OPEN, ACCEPTED, DEFEATED = range(3)


class LargeGraph(Sequence[Sequence[int]]):
    """Has a method for each function of this module that must visit the whole graph."""

    @abstractmethod
    def reduced(self, admissible: Collection[int]) -> tuple[Extension, list[int]]: ...

    @abstractmethod
    def attacked_by(self, members: Collection[int]) -> set[int]: ...

    @abstractmethod
    def defended_where(self, attacked: Collection[int]) -> set[int]: ...

    @abstractmethod
    def parts_of(self, members: Sequence[int]) -> list[Part]: ...


def graph_of(size: int, attacks: Iterable[tuple[int, int]]) -> Graph:
    """From pairs of an attacker and its target."""
    attackers: list[list[int]] = [[] for _ in range(size)]
    for attacker, target in attacks:
        attackers[target].append(attacker)
    return [some if len(some) < 2 else [*dict.fromkeys(some)] for some in attackers]


def targets_of(graph: Graph) -> list[list[int]]:
    targets: list[list[int]] = [[] for _ in graph]
    for target, attackers in enumerate(graph):
        for attacker in attackers:
            targets[attacker].append(target)
    return targets


def reduced(graph: Graph, admissible: Collection[int] = ()) -> tuple[Extension, list[int]]:
    """The least complete extension that holds an admissible set, and the arguments that it neither
    holds nor attacks. From the empty set, this is the grounded extension.
    """
    if isinstance(graph, LargeGraph):
        return graph.reduced(admissible)
    standing, labels = list(map(len, graph)), bytearray(len(graph))
    accepted = list({*admissible, *(x for x, count in enumerate(standing) if not count)})
    for argument in accepted:
        labels[argument] = ACCEPTED
    spread(accepted, targets_of(graph) if accepted else (), standing, labels, len(graph))
    return frozenset(accepted), [x for x, label in enumerate(labels) if label == OPEN]


def spread(
    queue: list[int],
    targets: Graph,
    standing: MutableSequence[int],
    labels: MutableSequence[int],
    widest: int,
) -> list[int]:
    """Defeat what the accepted arguments of the `queue` attack, and add to it what that defends.

    `standing` counts each argument's attackers that are not defeated. If more than `widest` are
    waiting in the queue, it stops, and returns those.
    """
    for done, argument in enumerate(queue):
        if len(queue) - done > widest:
            return queue[done:]
        for target in targets[argument]:
            if labels[target] == OPEN:
                labels[target] = DEFEATED
                for defended in targets[target]:
                    standing[defended] -= 1
                    if not standing[defended] and labels[defended] == OPEN:
                        labels[defended] = ACCEPTED
                        queue.append(defended)
    return []


def attacked_by(members: Extension, graph: Graph) -> set[int]:
    if isinstance(graph, LargeGraph):
        return graph.attacked_by(members)
    return {target for target, attackers in enumerate(graph) if not members.isdisjoint(attackers)}


def defended_where(attacked: set[int], graph: Graph) -> set[int]:
    """The arguments all of whose attackers are `attacked`."""
    if isinstance(graph, LargeGraph):
        return graph.defended_where(attacked)
    return {target for target, attackers in enumerate(graph) if attacked.issuperset(attackers)}


def parts_of(graph: Graph, members: Sequence[int]) -> list[Part]:
    """The groups of `members` that attacks among them connect, from the smallest."""
    if isinstance(graph, LargeGraph):
        return graph.parts_of(members)
    return [(one, restrict(graph, one)) for one in sorted(components(graph, members), key=len)]


def restrict(graph: Graph, members: Sequence[int]) -> Shape:
    """The attacks among `members`, which are numbered anew by their place."""
    place = {member: number for number, member in enumerate(members)}
    return tuple(tuple([place[one] for one in graph[member] if one in place]) for member in members)


def components(graph: Graph, members: Iterable[int]) -> list[list[int]]:
    """The groups of `members` that attacks among them connect, each in ascending order."""
    neighbours: dict[int, list[int]] = {member: [] for member in members}
    for member, beside in neighbours.items():
        for attacker in graph[member]:
            if attacker in neighbours:
                beside.append(attacker)
                neighbours[attacker].append(member)
    groups, placed = [], set[int]()
    for member in neighbours:
        if member not in placed:
            groups.append(sorted(reachable([member], neighbours.__getitem__)))
            placed.update(groups[-1])
    return groups
