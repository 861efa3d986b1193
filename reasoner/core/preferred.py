"""Preferred semantics in the judge.

A sceptical label does not follow from the labels of the attackers: two rivals, both undecided, may
each defeat a third. So the nodes that a cycle of attacks reaches are labelled together, in a
`PreferredBlock`. There is one for each connected group of such nodes and each depth of status tests
in it.

Each of those nodes then has its attackers replaced by one *proxy attacker*, whose value the block
sets so as to give the node that label. The rest of the judge runs as under grounded semantics.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from norms_dsl.circuit import Circuit, Gate
from norms_dsl.graphs import reachable, strong_components
from norms_dsl.source import NOWHERE
from norms_dsl.syntax.expressions import STATUS_TESTS
from reasoner.argumentation.graph import Shape, components, propagate, restrict
from reasoner.argumentation.semantics import Preferred

PROXY = "proxy"

_OUT, _IN, _UNDECIDED = range(3)
_ON, _OFF = 1, 2


class PreferredBlock(NamedTuple):
    """Nodes that are labelled together, and the `proxies` that attack them.

    `scope`: the nodes that this block labels, followed by every node with a path of attacks to one
    of them.
    """

    proxies: list[int]
    scope: list[int]
    solver: "PreferredSolver"


@dataclass(frozen=True)
class PreferredSolver:
    """Labels the first `outputs` nodes of a `graph` of attacks, by sceptical preferred semantics.

    `triggers` counts each node's conditions for being present, and `switched` says which nodes are
    norms, and so have an override.
    """

    graph: Shape
    triggers: tuple[int, ...]
    switched: tuple[bool, ...]
    outputs: int

    @property
    def inputs(self) -> int:
        return sum(self.triggers) + sum(self.switched)

    def answer(self, values: bytes) -> bytes:
        """The value of each proxy attacker, given each node's triggers and then its override."""
        given, graph, included = iter(values), list(self.graph), []
        for node, (count, switched) in enumerate(zip(self.triggers, self.switched, strict=True)):
            raised = 1 in bytes(islice(given, count))
            switch = next(given) if switched else 0
            if switch == _ON:
                graph[node] = ()
            if switch == _ON or (raised and switch != _OFF):
                included.append(node)

        present = restrict(graph, included)
        accepted, defeated = propagate(present)
        for members in components(present, sorted({*range(len(included))} - accepted - defeated)):
            held, attacked = _sceptical(restrict(present, members))
            accepted.update(members[x] for x in held)
            defeated.update(members[x] for x in attacked)
        opposition = {included[x]: _OUT for x in accepted} | {included[x]: _IN for x in defeated}
        return bytes(opposition.get(node, _UNDECIDED) for node in range(self.outputs))


def _sceptical(shape: Shape) -> tuple[set[int], set[int]]:
    return _remembered(shape) if sum(map(len, shape)) <= 200 else Preferred(shape).sceptical()


@lru_cache(2048)
def _remembered(shape: Shape) -> tuple[set[int], set[int]]:
    return Preferred(shape).sceptical()


def strata_of(circuit: Circuit) -> dict[int, int]:
    """For each vertex, the most status tests on any path down from it."""
    strata: dict[int, int] = {}
    for component in strong_components(range(len(circuit.vertices)), circuit.operands):
        below = (strata.get(one, 0) for number in component for one in circuit.operands(number))
        gate = circuit.vertices[component[0]]
        asks = isinstance(gate, Gate) and gate.connective in STATUS_TESTS
        strata.update(dict.fromkeys(component, max(below, default=0) + asks))
    return strata


def split_preferred(circuit: Circuit) -> tuple[Circuit, dict[int, PreferredBlock]]:
    """The circuit with proxy attackers in it, and for each proxy the block that sets it."""
    nodes = range(len(circuit.nodes))  # they are the first vertices
    graph = [circuit.node(node).attackers for node in nodes]
    contested = set[int]()
    for component in strong_components(nodes, graph.__getitem__):
        attackers = {attacker for node in component for attacker in graph[node]}
        if not (attackers.isdisjoint(component) and attackers.isdisjoint(contested)):
            contested.update(component)

    strata, groups = strata_of(circuit), defaultdict[tuple[int, int], list[int]](list)
    for place, members in enumerate(components(graph, sorted(contested))):
        for node in members:
            groups[place, strata[node]].append(node)

    vertices, blocks = list(circuit.vertices), {}
    for members in groups.values():
        scope = list(reachable(members, graph.__getitem__))
        included = [circuit.node(node) for node in scope]
        solver = PreferredSolver(
            restrict(graph, scope),
            tuple(len(node.triggers) for node in included),
            tuple(node.modality is not None for node in included),
            len(members),
        )
        proxies = list(range(len(vertices), len(vertices) + len(members)))
        blocks.update(dict.fromkeys(proxies, PreferredBlock(proxies, scope, solver)))
        # Linked in a ring, the proxies are one strong component, so they stay in one block.
        ring = [[proxies[place - 1]] for place in range(len(members))]
        ring[0] += (trigger for node in included for trigger in node.triggers)
        vertices += (Gate(PROXY, operands, NOWHERE) for operands in ring)
        for node, proxy in zip(members, proxies, strict=True):
            vertices[node] = circuit.node(node)._replace(attackers=[proxy])
    return replace(circuit, vertices=vertices), blocks
