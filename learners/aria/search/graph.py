"""Graphs and trees of arguments, as the searches represent them.

A node is a number, and a graph is a set of edges. The target is the node whose acceptance is the
graph's decision. The target and the default node are present on every row, and each other node is
present where its condition holds.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from norms_dsl.graphs import reachable, strong_components

TARGET = 0  # the thesis's τ
DEFAULT = 1  # the thesis's λ
FIRST_CONDITION = 2


class Edge(NamedTuple):
    """An attack or a support from one node on another."""

    source: int
    verb: str  # "attacks" or "supports"
    target: int


Graph = frozenset[Edge]

ALWAYS: Graph = frozenset()  # accepts the target on every row
NEVER: Graph = frozenset({Edge(DEFAULT, "attacks", TARGET)})  # accepts it on none


class Argument(NamedTuple):
    """A tree of attacks: a node and its attackers. A node may appear many times in a tree.

    The argument is accepted on a row if its node is present and no attacker is accepted.
    """

    node: int
    attackers: tuple["Argument", ...] = ()

    def nodes(self) -> Iterator[int]:
        """Yield the node of every argument below this one, so one node for each edge."""
        for attacker in self.attackers:
            yield attacker.node
            yield from attacker.nodes()

    @property
    def edges(self) -> int:
        """The number of edges in the tree."""
        return sum(1 for _ in self.nodes())


def argument(node: int, attackers: Sequence[Argument] = ()) -> Argument:
    """Make an `Argument` with distinct, sorted attackers, so that equal trees compare equal."""
    return Argument(node, tuple(sorted(set(attackers))))


def sources_of(edges: Iterable[Edge]) -> defaultdict[int, list[int]]:
    """Map each node to the sources of the edges that point at it."""
    sources = defaultdict(list)
    for edge in sorted(edges):
        sources[edge.target].append(edge.source)
    return sources


def nodes_of(edges: Iterable[Edge]) -> list[int]:
    """Return the target and the nodes with a path to it, nearest first."""
    return list(reachable([TARGET], sources_of(edges).__getitem__))


def layers_of(graph: Graph) -> dict[int, int] | None:
    """Map each node to the length of the longest path into it. Returns None if there is a cycle."""
    sources = sources_of(graph)
    layers: dict[int, int] = {}
    for node, *others in strong_components([TARGET], sources.__getitem__):
        if others:
            return None
        layers[node] = max((layers[source] + 1 for source in sources[node]), default=0)
    return layers


def new_edges(graph: Graph, verbs: Iterable[str]) -> tuple[list[Edge], list[Edge]]:
    """List the edges that could join two of its nodes: those that close no cycle, and the rest.

    As in the thesis, two nodes have at most one edge between them, and no new edge starts at the
    target or the default node.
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
