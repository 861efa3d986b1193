"""Preferred semantics in the judge.

A sceptical label does not follow from the labels of the attackers: two rivals, both undecided, may
each defeat a third. So nodes that a cycle reaches are labelled together, in a forum: one for each
stratum of each connected group. A forum gives each of its nodes a single stand-in attacker, whose
value brings about that label. The rest of the judge then runs as under grounded semantics.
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

PROXY = "stand-in"

_OUT, _IN, _UNDECIDED = range(3)
_ON, _OFF = 1, 2


class PreferredBlock(NamedTuple):
    """`scope` lists a node for each stand-in, and then all else that reaches those."""

    proxies: list[int]
    scope: list[int]
    solver: "PreferredSolver"


@dataclass(frozen=True)
class PreferredSolver:
    """Reads each node's triggers, and a norm's switch after them. Gives each stand-in's value."""

    graph: Shape
    triggers: tuple[int, ...]
    switched: tuple[bool, ...]
    outputs: int

    @property
    def inputs(self) -> int:
        return sum(self.triggers) + sum(self.switched)

    def answer(self, values: bytes) -> bytes:
        given, graph, heard = iter(values), list(self.graph), []
        for node, (count, switched) in enumerate(zip(self.triggers, self.switched, strict=True)):
            raised = 1 in bytes(islice(given, count))
            switch = next(given) if switched else 0
            if switch == _ON:
                graph[node] = ()
            if switch == _ON or (raised and switch != _OFF):
                heard.append(node)

        present = restrict(graph, heard)
        accepted, defeated = propagate(present)
        for members in components(present, sorted({*range(len(heard))} - accepted - defeated)):
            held, attacked = _sceptical(restrict(present, members))
            accepted.update(members[x] for x in held)
            defeated.update(members[x] for x in attacked)
        opposition = {heard[x]: _OUT for x in accepted} | {heard[x]: _IN for x in defeated}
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
    """The circuit with its stand-ins, and the forum of each stand-in."""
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
        heard = [circuit.node(node) for node in scope]
        solver = PreferredSolver(
            restrict(graph, scope),
            tuple(len(node.triggers) for node in heard),
            tuple(node.modality is not None for node in heard),
            len(members),
        )
        proxies = list(range(len(vertices), len(vertices) + len(members)))
        blocks.update(dict.fromkeys(proxies, PreferredBlock(proxies, scope, solver)))
        # A ring of stand-ins is one strong component, so it stays together.
        ring = [[proxies[place - 1]] for place in range(len(members))]
        ring[0] += (trigger for node in heard for trigger in node.triggers)
        vertices += (Gate(PROXY, operands, NOWHERE) for operands in ring)
        for node, proxy in zip(members, proxies, strict=True):
            vertices[node] = circuit.node(node)._replace(attackers=[proxy])
    return replace(circuit, vertices=vertices), blocks
