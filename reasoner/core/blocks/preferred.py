"""Preferred semantics in the judge.

A sceptical label does not follow from the labels of the attackers: two rivals, both undecided, may
each defeat a third. So the nodes that a cycle of attacks reaches are labelled together, in a
`PreferredBlock`. There is one for each connected group of such nodes and each depth of status tests
in it.

Each of those nodes then has its attackers replaced by one *proxy attacker*, whose value the block
sets so as to give the node that label: out for an accepted node, in for a defeated one, and
otherwise undecided. The rest of the judge runs as under grounded semantics.

A *node* is a norm or an argument, and it is *present* if one of its *triggers* is true. An attack
*counts* unless it has a *guard*, or condition, that is not true. Something is in *doubt* if a
missing reading could change it. A `Shape` is a graph, as the attackers of each numbered node.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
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
_NO_OVERRIDE, _ON, _OFF = range(3)

# Up to this many doubtful nodes and attacks are tried each way. Each one doubles the work.
_MAX_TRIED = 4
_MOST_CACHED_ATTACKS = 200  # in a graph whose labels are cached


class PreferredBlock(NamedTuple):
    """Some nodes that are labelled together.

    Attributes:
        proxies: The vertex of each one's proxy attacker.
        scope: Those nodes, followed by every other node with a path of attacks to one of them.
        solver: Computes the value of each proxy.
    """

    proxies: list[int]
    scope: list[Node]
    solver: "PreferredSolver"


@dataclass(frozen=True)
class PreferredSolver:
    """Labels some nodes by sceptical preferred semantics, and gives the values of their proxies.

    Attributes:
        graph: The attackers of each node.
        triggers: The number of each node's triggers.
        switched: Whether each node is a norm, and so has an override.
        guarded: For each node, the attackers whose attacks have a guard.
        outputs: The number of nodes to label. They are the first in the graph.
    """

    graph: Shape
    triggers: tuple[int, ...]
    switched: tuple[bool, ...]
    guarded: Shape
    outputs: int

    @property
    def inputs(self) -> int:
        """The number of bytes that `answer` takes."""
        return sum(self.triggers) + sum(self.switched) + sum(map(len, self.guarded))

    def answer(self, values: bytes) -> bytes:
        """Return each proxy attacker's byte, given each node's triggers, override and guards."""
        presence, attacks = self._read(values)
        proxies = _proxies(presence, attacks)
        truths = chain(presence, *map(dict.values, attacks))
        doubt_count = sum(truth.may != truth.sure for truth in truths)
        if doubt_count > _MAX_TRIED:
            proxies |= _proxies_in_doubt(presence, attacks, proxies)
        elif doubt_count:
            proxies = _proxies_each_way(presence, attacks, proxies, doubt_count)
        return bytes(proxies.get(node, _UNDECIDED) for node in range(self.outputs))

    def _read(self, values: bytes) -> tuple["_Presence", "_Attacks"]:
        """Decode the input bytes. A norm that is switched on is present, and is not attacked."""
        given = iter(values)
        presence: _Presence = []
        attacks: _Attacks = []
        for node, trigger_count in enumerate(self.triggers):
            triggers = [_truth(value) for value in islice(given, trigger_count)]
            switch = next(given) if self.switched[node] else _NO_OVERRIDE
            guards = {attacker: _truth(next(given)) for attacker in self.guarded[node]}
            if switch == _ON:
                presence.append(_TRUE)
                attacks.append({})
            else:
                presence.append(_FALSE if switch == _OFF else _any_of(triggers))
                attacks.append(dict.fromkeys(self.graph[node], _TRUE) | guards)
        return presence, attacks


class _Truth(NamedTuple):
    """Whether a condition is true, with regard to missing readings.

    Attributes:
        now: It is true on the readings that there are.
        may: It is true for some way of filling in the missing ones.
        sure: It is true however they are filled in.
    """

    now: bool
    may: bool
    sure: bool


_TRUE = _Truth(now=True, may=True, sure=True)
_FALSE = _Truth(now=False, may=False, sure=False)

_Presence = list[_Truth]  # for each node, whether it is present
_Attacks = list[dict[int, _Truth]]  # for each node, whether the attack of each attacker counts


def _truth(byte: int) -> _Truth:
    """Decode a condition's byte."""
    now = (byte & VALUE_BITS) == 1
    is_doubtful = is_doubted(byte, DOUBT_BIT)
    return _Truth(now, may=now or is_doubtful, sure=now and not is_doubtful)


def _any_of(truths: list[_Truth]) -> _Truth:
    """Return the disjunction of one or more conditions."""
    now, may, sure = zip(*truths, strict=True)
    return _Truth(any(now), any(may), any(sure))


def _proxies(presence: _Presence, attacks: _Attacks) -> dict[int, int]:
    """Return the proxy's value for each node that is accepted or defeated, with no regard to doubt.

    Grounded semantics decides what it can. Each connected part of the rest is labelled on its own.
    """
    nodes = [node for node, present in enumerate(presence) if present.now]
    counting = [
        [attacker for attacker, counts in on_node.items() if counts.now] for on_node in attacks
    ]
    graph = restrict(counting, nodes)  # its nodes are indices into `nodes`
    grounded = reduced(graph)[0]
    accepted = set(grounded)
    defeated = attacked_by(grounded, graph)
    undecided = sorted(set(range(len(nodes))) - accepted - defeated)
    for members in components(graph, undecided):
        held, attacked = _sceptical(restrict(graph, members))
        accepted.update(members[index] for index in held)
        defeated.update(members[index] for index in attacked)
    return {nodes[index]: _OUT for index in accepted} | {nodes[index]: _IN for index in defeated}


def _proxies_each_way(
    presence: _Presence, attacks: _Attacks, proxies: dict[int, int], doubt_count: int
) -> dict[int, int]:
    """Return the proxies with their bits of doubt, by trying every way of resolving the doubt.

    Args:
        presence: Whether each node is present.
        attacks: Whether each attack counts.
        proxies: The proxies' values on the readings that there are.
        doubt_count: How many of those nodes and attacks are in doubt.
    """
    possible = defaultdict[int, set[int]](set)  # the values that each node's proxy can have
    for choices in map(iter, product((_TRUE, _FALSE), repeat=doubt_count)):
        present = [_resolved(truth, choices) for truth in presence]
        counting = [
            {attacker: _resolved(counts, choices) for attacker, counts in on_node.items()}
            for on_node in attacks
        ]
        found = _proxies(present, counting)
        for node, truth in enumerate(present):
            if truth.now:
                possible[node].add(found.get(node, _UNDECIDED))
    marked = {}
    for node, values in possible.items():
        marked[node] = proxies.get(node, _UNDECIDED) if presence[node].now else min(values)
        if len(values) > 1 and _IN in values:
            marked[node] |= DOUBT_BIT
        if len(values) > 1 and _OUT in values:
            marked[node] |= OUT_DOUBT_BIT
    return marked


def _resolved(truth: _Truth, choices: Iterator[_Truth]) -> _Truth:
    """Return a truth as it is; or, if it is in doubt, the next of the `choices` in its place."""
    return truth if truth.may == truth.sure else next(choices)


def _proxies_in_doubt(
    presence: _Presence, attacks: _Attacks, proxies: dict[int, int]
) -> dict[int, int]:
    """Return changes to the `proxies`, for when too much is in doubt to try each way.

    What grounded semantics decides however the missing readings are filled in, preferred semantics
    does too. Another label is in doubt if attacks lead to it from a doubtful node or attack,
    through such labels. This may see doubt where there is none, but it misses none.
    """
    graph = [
        [attacker for attacker, counts in on_node.items() if counts.may and presence[attacker].may]
        for on_node in attacks
    ]
    targets = targets_of(graph)
    accepted, defeated = _surely_grounded(presence, attacks, graph, targets)
    unsettled = {node for node, present in enumerate(presence) if present.may} - defeated - accepted

    def has_doubtful_attack(node: int) -> bool:
        return any(
            attacker not in defeated and not attacks[node][attacker].sure
            for attacker in graph[node]
        )

    sources = (node for node in unsettled if not presence[node].sure or has_doubtful_attack(node))
    doubtful = reachable(sources, lambda node: unsettled.intersection(targets[node]))
    marked = {node: proxies.get(node, _UNDECIDED) | DOUBT_BIT | OUT_DOUBT_BIT for node in doubtful}
    return marked | dict.fromkeys(defeated, _IN)


def _surely_grounded(
    presence: _Presence,
    attacks: _Attacks,
    graph: Sequence[Sequence[int]],
    targets: Sequence[Sequence[int]],
) -> tuple[set[int], set[int]]:
    """Return the nodes that grounded semantics accepts, and defeats, however doubt is resolved.

    `graph` has each node's possible attackers, and `targets` the nodes that it may attack.
    """
    undefeated = list(map(len, graph))  # for each node, the number of such attackers
    accepted = [
        node for node, present in enumerate(presence) if present.sure and not undefeated[node]
    ]
    defeated = set[int]()
    for winner in accepted:  # the list grows as it is read
        losers = {target for target in targets[winner] if attacks[target][winner].sure}
        for loser in losers - defeated:
            defeated.add(loser)
            for defended in targets[loser]:
                undefeated[defended] -= 1
                if not undefeated[defended] and presence[defended].sure:
                    accepted.append(defended)
    return set(accepted), defeated


def _sceptical(shape: Shape) -> tuple[set[int], set[int]]:
    """Return the nodes that are in every preferred extension, and those that every one attacks."""
    if sum(map(len, shape)) <= _MOST_CACHED_ATTACKS:
        return _cached_sceptical(shape)
    return Preferred(shape).sceptical()


@lru_cache(2048)
def _cached_sceptical(shape: Shape) -> tuple[set[int], set[int]]:
    return Preferred(shape).sceptical()


def strata_of(circuit: Circuit) -> dict[int, int]:
    """Return each vertex's stratum: the most status tests on any path down from it.

    A status test, such as `violated(n)`, can be decided only after the node that it asks about.
    """
    strata: dict[int, int] = {}
    for component in strong_components(range(len(circuit.vertices)), circuit.operands):
        operands = (operand for vertex in component for operand in circuit.operands(vertex))
        stratum = max((strata.get(operand, 0) for operand in operands), default=0)
        first = circuit.vertices[component[0]]
        if isinstance(first, Gate) and first.connective in STATUS_TESTS:
            stratum += 1
        strata.update(dict.fromkeys(component, stratum))
    return strata


def _contested_groups(circuit: Circuit, graph: list[list[int]]) -> list[list[int]]:
    """Return the nodes that a cycle of attacks reaches, grouped by connected part and by stratum.

    `graph` has the attackers of each node.
    """
    contested = set[int]()
    for component in strong_components(range(len(graph)), graph.__getitem__):
        attackers = {attacker for node in component for attacker in graph[node]}
        is_cycle = not attackers.isdisjoint(component)
        if is_cycle or not attackers.isdisjoint(contested):
            contested.update(component)

    strata = strata_of(circuit)
    groups = defaultdict[tuple[int, int], list[int]](list)
    for part, members in enumerate(components(graph, sorted(contested))):
        for node in members:
            groups[part, strata[node]].append(node)
    return list(groups.values())


def split_preferred(circuit: Circuit) -> tuple[Circuit, dict[int, PreferredBlock]]:
    """Return a copy of the circuit with proxy attackers, and the block that sets each proxy."""
    # The nodes are the first vertices.
    graph = [circuit.node(node).attackers for node in range(len(circuit.nodes))]
    vertices = list(circuit.vertices)
    blocks = {}
    for members in _contested_groups(circuit, graph):
        scope = list(reachable(members, graph.__getitem__))
        included = [circuit.node(node) for node in scope]
        places = {node: place for place, node in enumerate(scope)}
        solver = PreferredSolver(
            graph=restrict(graph, scope),
            triggers=tuple(len(node.triggers) for node in included),
            switched=tuple(node.modality is not None for node in included),
            guarded=tuple(tuple(places[attacker] for attacker in node.guards) for node in included),
            outputs=len(members),
        )
        proxies = list(range(len(vertices), len(vertices) + len(members)))
        blocks.update(dict.fromkeys(proxies, PreferredBlock(proxies, included, solver)))
        # Linked in a ring, the proxies are one strong component, so they stay in one block. The
        # first also depends on all that the block reads, so that it is solved after those.
        ring = [[proxies[place - 1]] for place in range(len(members))]
        for included_node in included:
            ring[0] += [*included_node.triggers, *included_node.guards.values()]
        vertices += (Gate(PROXY, operands, NOWHERE) for operands in ring)
        for node, proxy in zip(members, proxies, strict=True):
            vertices[node] = circuit.node(node)._replace(attackers=[proxy], guards={})
    return replace(circuit, vertices=vertices), blocks
