"""Frameworks with arguments numbered from 0, and what takes linear time on them."""

from collections.abc import Collection, Iterable, Sequence

from norms_dsl.graphs import reachable

# The attackers of each argument, with none twice. A `Shape` can also be a key.
Graph = Sequence[Sequence[int]]
Shape = tuple[tuple[int, ...], ...]
Extension = frozenset[int]


def targets_of(graph: Graph) -> list[list[int]]:
    targets: list[list[int]] = [[] for _ in graph]
    for target, attackers in enumerate(graph):
        for attacker in attackers:
            targets[attacker].append(target)
    return targets


def propagate(graph: Graph, admissible: Collection[int] = ()) -> tuple[set[int], set[int]]:
    """The least complete extension that holds an admissible set, and all that it attacks.

    From the empty set, this is the grounded extension.
    """
    targets, standing = targets_of(graph), list(map(len, graph))
    accepted, defeated = {*admissible, *(x for x, count in enumerate(standing) if not count)}, set()
    queue = list(accepted)
    for argument in queue:
        for target in targets[argument]:
            if target not in defeated:
                defeated.add(target)
                for defended in targets[target]:
                    standing[defended] -= 1
                    if not standing[defended] and defended not in accepted:
                        accepted.add(defended)
                        queue.append(defended)
    return accepted, defeated


def attacked_by(extension: Extension, graph: Graph) -> set[int]:
    return {target for target, attackers in enumerate(graph) if not extension.isdisjoint(attackers)}


def restrict(graph: Graph, members: Sequence[int]) -> Shape:
    """The attacks among `members`, which are numbered anew by their place."""
    place = {member: number for number, member in enumerate(members)}
    return tuple(tuple(place[one] for one in graph[member] if one in place) for member in members)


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
