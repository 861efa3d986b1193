"""Preferred semantics in the judge.

A sceptical label does not follow from the labels of the attackers: two rivals, both undecided, may
each defeat a third. So the nodes that a cycle of attacks reaches are labelled together, in a
`PreferredBlock`. There is one for each connected group of such nodes and each depth of status tests
in it.

Each of those nodes then has its attackers replaced by one *proxy attacker*, whose value the block
sets so as to give the node that label. The rest of the judge runs as under grounded semantics.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, islice, product
from typing import NamedTuple

from norms_dsl.circuit import Circuit, Gate, Node
from norms_dsl.graphs import reachable, strong_components
from norms_dsl.source import NOWHERE
from norms_dsl.syntax.expressions import STATUS_TESTS
from reasoner.argumentation.graph import (
    Shape,
    attacked_by,
    components,
    reduced,
    restrict,
    targets_of,
)
from reasoner.argumentation.semantics import Preferred
from reasoner.core.verdict import DOUBT_BIT, OUT_DOUBT_BIT, VALUE_BITS, is_doubted

PROXY = "proxy"

_OUT, _IN, _UNDECIDED = range(3)
_ON, _OFF = 1, 2


class PreferredBlock(NamedTuple):
    """Nodes that are labelled together, and the `proxies` that attack them.

    `scope`: the nodes that this block labels, followed by every node with a path of attacks to one
    of them.
    """

    proxies: list[int]
    scope: list[Node]
    solver: "PreferredSolver"


@dataclass(frozen=True)
class PreferredSolver:
    """Labels the first `outputs` nodes of a `graph` of attacks, by sceptical preferred semantics.

    `triggers` counts each node's conditions for being present, and `switched` says which nodes are
    norms, and so have an override. `guarded` lists, for each node, the attackers whose attacks have
    a guard.
    """

    graph: Shape
    triggers: tuple[int, ...]
    switched: tuple[bool, ...]
    guarded: Shape
    outputs: int

    @property
    def inputs(self) -> int:
        return sum(self.triggers) + sum(self.switched) + sum(map(len, self.guarded))

    def answer(self, values: bytes) -> bytes:
        """The value of each proxy attacker, given each node's triggers, override and guards."""
        given, presence, attacks = iter(values), [], []
        for node, count in enumerate(self.triggers):
            triggers = [_truth(value) for value in islice(given, count)]
            switch = next(given) if self.switched[node] else 0
            guards = {attacker: _truth(next(given)) for attacker in self.guarded[node]}
            raised = _Truth(*map(any, zip(*triggers, strict=True)))
            presence.append({_ON: _TRUE, _OFF: _FALSE}.get(switch, raised))
            attacks.append({} if switch == _ON else dict.fromkeys(self.graph[node], _TRUE) | guards)

        proxies = _proxies(presence, attacks)
        doubts = sum(one.may != one.sure for one in chain(presence, *map(dict.values, attacks)))
        if doubts > _MAX_TRIED:
            proxies |= _proxies_in_doubt(presence, attacks, proxies)
        elif doubts:
            proxies = _proxies_each_way(presence, attacks, proxies, doubts)
        return bytes(proxies.get(node, _UNDECIDED) for node in range(self.outputs))


class _Truth(NamedTuple):
    """Whether a condition is true `now`; and, were the missing readings filled in, `may` or
    `sure`.
    """

    now: bool
    may: bool
    sure: bool


# Up to this many doubtful nodes and attacks are tried each way. Each one doubles the work.
_MAX_TRIED = 4

_TRUE, _FALSE = _Truth(True, True, True), _Truth(False, False, False)


def _truth(value: int) -> _Truth:
    now, is_doubtful = value & VALUE_BITS == 1, is_doubted(value, DOUBT_BIT)
    return _Truth(now, now or is_doubtful, now and not is_doubtful)


def _proxies(presence: list[_Truth], attacks: list[dict[int, _Truth]]) -> dict[int, int]:
    """The value of the proxy attacker of each present node that is not undecided."""
    nodes = [node for node, present in enumerate(presence) if present.now]
    graph = restrict([[y for y, counts in some.items() if counts.now] for some in attacks], nodes)
    grounded = reduced(graph)[0]
    accepted, defeated = set(grounded), attacked_by(grounded, graph)
    for members in components(graph, sorted({*range(len(nodes))} - accepted - defeated)):
        held, attacked = _sceptical(restrict(graph, members))
        accepted.update(members[x] for x in held)
        defeated.update(members[x] for x in attacked)
    return {nodes[x]: _OUT for x in accepted} | {nodes[x]: _IN for x in defeated}


def _proxies_each_way(
    presence: list[_Truth], attacks: list[dict[int, _Truth]], proxies: dict[int, int], doubts: int
) -> dict[int, int]:
    """The proxies with their doubt, from trying each doubtful node and attack with and without."""
    possible = defaultdict[int, set[int]](set)
    for choice in map(iter, product((_TRUE, _FALSE), repeat=doubts)):
        present = [_settled(one, choice) for one in presence]
        counting = [{y: _settled(one, choice) for y, one in some.items()} for some in attacks]
        found = _proxies(present, counting)
        for x in (x for x, one in enumerate(present) if one.now):
            possible[x].add(found.get(x, _UNDECIDED))
    marked = {}
    for x, values in possible.items():
        marked[x] = proxies.get(x, _UNDECIDED) if presence[x].now else min(values)
        if len(values) > 1:
            marked[x] |= DOUBT_BIT * (_IN in values) | OUT_DOUBT_BIT * (_OUT in values)
    return marked


def _settled(truth: _Truth, choice: Iterator[_Truth]) -> _Truth:
    return truth if truth.may == truth.sure else next(choice)


def _proxies_in_doubt(
    presence: list[_Truth], attacks: list[dict[int, _Truth]], proxies: dict[int, int]
) -> dict[int, int]:
    """Changes to the proxies, where too much is in doubt to try each way.

    What grounded semantics decides however they are filled in, preferred semantics does too. Any
    other label is in doubt if attacks lead to it from a doubtful node or attack, through such
    labels.
    """
    graph = [
        [y for y, counts in some.items() if counts.may and presence[y].may] for some in attacks
    ]
    targets, standing = targets_of(graph), list(map(len, graph))
    accepted = [x for x, present in enumerate(presence) if present.sure and not standing[x]]
    defeated = set[int]()
    for winner in accepted:
        for loser in {x for x in targets[winner] if attacks[x][winner].sure} - defeated:
            defeated.add(loser)
            for defended in targets[loser]:
                standing[defended] -= 1
                if not standing[defended] and presence[defended].sure:
                    accepted.append(defended)
    left = {x for x, present in enumerate(presence) if present.may} - defeated - {*accepted}
    sources = (
        x
        for x in left
        if not presence[x].sure
        or any(y not in defeated and not attacks[x][y].sure for y in graph[x])
    )
    doubtful = reachable(sources, lambda y: left.intersection(targets[y]))
    marked = {x: proxies.get(x, _UNDECIDED) | DOUBT_BIT | OUT_DOUBT_BIT for x in doubtful}
    return marked | dict.fromkeys(defeated, _IN)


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
        places = {node: place for place, node in enumerate(scope)}
        solver = PreferredSolver(
            restrict(graph, scope),
            tuple(len(node.triggers) for node in included),
            tuple(node.modality is not None for node in included),
            tuple(tuple(map(places.__getitem__, node.guards)) for node in included),
            len(members),
        )
        proxies = list(range(len(vertices), len(vertices) + len(members)))
        blocks.update(dict.fromkeys(proxies, PreferredBlock(proxies, included, solver)))
        # Linked in a ring, the proxies are one strong component, so they stay in one block.
        ring = [[proxies[place - 1]] for place in range(len(members))]
        ring[0] += (one for node in included for one in (*node.triggers, *node.guards.values()))
        vertices += (Gate(PROXY, operands, NOWHERE) for operands in ring)
        for node, proxy in zip(members, proxies, strict=True):
            vertices[node] = circuit.node(node)._replace(attackers=[proxy], guards={})
    return replace(circuit, vertices=vertices), blocks
