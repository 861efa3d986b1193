"""The graphs that the search walks through. Nodes are numbers, and a graph is its edges."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from norms_dsl.graphs import reachable, strong_components

TARGET, DEFAULT = 0, 1  # the thesis's τ and λ, present on every row; the rest stand for conditions
FIRST_CONDITION = 2


class Edge(NamedTuple):
    source: int
    verb: str  # "attacks" or "supports"
    target: int


Graph = frozenset[Edge]

ALWAYS: Graph = frozenset()
NEVER: Graph = frozenset({Edge(DEFAULT, "attacks", TARGET)})


class Argument(NamedTuple):
    """A tree of attacks, in which a node may stand many times.

    It is raised where the condition of its `node` holds, and accepted if no attacker is.
    """

    node: int
    attackers: tuple["Argument", ...] = ()

    def nodes(self) -> Iterator[int]:
        """Those of its attackers, of theirs, and so on: one for each edge."""
        for attacker in self.attackers:
            yield attacker.node
            yield from attacker.nodes()

    @property
    def edges(self) -> int:
        return sum(1 for _ in self.nodes())


def argument(node: int, attackers: Sequence[Argument] = ()) -> Argument:
    """With its attackers in order, so that equal trees compare equal."""
    return Argument(node, tuple(sorted(set(attackers))))


def sources_of(edges: Iterable[Edge]) -> defaultdict[int, list[int]]:
    sources = defaultdict(list)
    for edge in sorted(edges):
        sources[edge.target].append(edge.source)
    return sources


def nodes_of(edges: Iterable[Edge]) -> list[int]:
    """The target and the nodes with a path to it, nearest first."""
    return list(reachable([TARGET], sources_of(edges).__getitem__))


def layers_of(graph: Graph) -> dict[int, int] | None:
    """For each node, the length of the longest path that leads to it; or None if there is a
    cycle.
    """
    sources, layers = sources_of(graph), dict[int, int]()
    for node, *others in strong_components([TARGET], sources.__getitem__):
        if others:
            return None
        layers[node] = max((layers[source] + 1 for source in sources[node]), default=0)
    return layers


def new_edges(graph: Graph, verbs: Iterable[str]) -> tuple[list[Edge], list[Edge]]:
    """The edges that could join two of its nodes: those that close no cycle, and those that do.

    As in the thesis, no two nodes have two edges between them, and τ and λ get no new ones out.
    """
    sources, nodes = sources_of(graph), nodes_of(graph)
    plain: list[Edge] = []
    closing: list[Edge] = []
    for source in (node for node in nodes if node > DEFAULT):
        upstream = reachable([source], sources.__getitem__)
        for target in nodes:
            if target not in (source, *sources[source]) and source not in sources[target]:
                edges = closing if target in upstream else plain
                edges += (Edge(source, verb, target) for verb in verbs)
    return plain, closing
