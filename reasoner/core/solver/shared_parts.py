"""Finding the parts that two versions of a program have in common.

A solver then encodes those once, and need not prove that they agree. Parts are matched by name:
norms, arguments, derived facts, and *terms*, which are expressions that look back. A *recalled*
reading is one that comes from a case's history: a term's value, or the state of a norm's duties.

The *circuit* is a program as a graph of numbered *vertices*: `Node`s, which are norms and
arguments; `Gate`s, which combine conditions; and atoms, which are flags and comparisons. The
`recalls` of a term or an atom are the conditions whose history it reads. `identity` gives a text
that is equal for two expressions only if they mean the same.
"""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from norms_dsl import Program
from norms_dsl.circuit import Circuit, Gate, Node, circuit_of, readers_of
from norms_dsl.graphs import reachable, strong_components
from norms_dsl.syntax.expressions import Match, Recalled, names_in
from norms_dsl.syntax.printer import identity, show_match
from reasoner.core.solver.symbolic import on_cycles


class _Definition(NamedTuple):
    """A named part of a program.

    Attributes:
        vertex: Its vertex in the circuit; None for a term, which has none.
        body: Its definition in terms of other names, in a form that compares across programs.
    """

    vertex: int | None
    body: Hashable


def shared_parts(old: Program, new: Program) -> tuple[dict[int, int], set[str]]:
    """Find what `new` defines just as `old` does, along with all that it depends on.

    Returns:
        A map from each such named vertex of `new` to that of `old`; and the names of such recalled
        readings.
    """
    numbers: dict[Hashable, int] = {}
    before = _Describer(old, numbers).definitions()
    after = _Describer(new, numbers).definitions()
    changed = {
        name: definition.vertex
        for name, definition in after.items()
        if name not in before or before[name].body != definition.body
    }
    circuit = circuit_of(new)
    sources = [vertex for vertex in changed.values() if vertex is not None]
    if old.semantics != new.semantics:
        sources += on_cycles(circuit)
    affected = dependants(circuit, sources)

    alike = {
        name
        for name, term in circuit.terms.items()
        if name not in changed and affected.keys().isdisjoint(term.recalls)
    }
    for norm in circuit.deadlines:
        if circuit.nodes[norm] not in affected:
            alike.update(reading.text for reading in circuit.states_of(norm).values())
    vertices = {}
    for name, (vertex, _) in after.items():
        if vertex is not None and vertex not in affected:
            old_vertex = before[name].vertex
            assert old_vertex is not None
            vertices[vertex] = old_vertex
    return vertices, alike


def dependants(circuit: Circuit, vertices: Iterable[int]) -> dict[int, int]:
    """Return these vertices and all that depend on them, as the keys of a dict."""
    return reachable(vertices, readers_of(circuit).__getitem__)


def _identity(match: Match | None) -> str | None:
    """Return a text that is equal for matches that mean the same; None if there is no match."""
    return show_match(match, identity) if match else None


class _Describer:
    """Describes the named parts of a program in a form that can be compared with another's.

    Each vertex gets a *code*. That of a named vertex stands for its name, and that of any other for
    its structure, down to the names that it reads.

    Args:
        program: The program.
        numbers: The code for each name and structure. It is added to, and must be the same dict
            for the programs that are to be compared.
    """

    def __init__(self, program: Program, numbers: dict[Hashable, int]) -> None:
        self._program = program
        self._circuit = circuit = circuit_of(program)
        # Whatever looks back also depends on how a log is cut into cases, and how it is timed.
        timeline = program.timeline
        clock = timeline.clock and identity(timeline.clock)
        self._timeline = frozenset(timeline.case), clock, timeline.calendar

        self._names: dict[int, Hashable] = {}
        for number, vertex in enumerate(circuit.vertices):
            if isinstance(vertex, Node):
                self._names[number] = (vertex.name,)
            elif isinstance(vertex, Gate) and vertex.name is not None:
                self._names[number] = vertex.name, vertex.stakeholder
        self._codes = {
            number: numbers.setdefault(name, len(numbers)) for number, name in self._names.items()
        }

        def unnamed(vertices: Iterable[int]) -> list[int]:
            return [vertex for vertex in vertices if vertex not in self._names]

        # Every cycle passes through a name, so each of the others can come after its operands.
        others = unnamed(range(len(circuit.vertices)))
        for (number,) in strong_components(others, lambda other: unnamed(circuit.operands(other))):
            self._codes[number] = numbers.setdefault(self._structure(number), len(numbers))

    def definitions(self) -> dict[Hashable, _Definition]:
        """Return the definition of each norm, argument, derived fact and term, by name."""
        found = {
            name: _Definition(vertex, self._body(vertex)) for vertex, name in self._names.items()
        }
        for name, term in self._circuit.terms.items():
            found[name] = _Definition(None, (self._in_order(term.recalls), self._timeline))
        return found

    def _in_order(self, vertices: Iterable[int]) -> tuple[int, ...]:
        return tuple(self._codes[vertex] for vertex in vertices)

    def _as_set(self, vertices: Iterable[int]) -> frozenset[int]:
        return frozenset(self._codes[vertex] for vertex in vertices)

    def _structure(self, number: int) -> Hashable:
        """Describe an unnamed gate or an atom, whose operands have their codes already."""
        vertex = self._circuit.vertices[number]
        assert not isinstance(vertex, Node)
        if isinstance(vertex, Gate):
            return vertex.connective, self._as_set(vertex.operands)
        looks_back = any(isinstance(name, Recalled) for name in names_in(vertex.expr).values())
        timeline = self._timeline if looks_back else None
        return identity(vertex.expr), self._in_order(vertex.recalls), timeline

    def _body(self, number: int) -> Hashable:
        """Describe a named vertex: a norm, an argument or a derived fact."""
        node = self._circuit.vertices[number]
        if not isinstance(node, Node):
            return self._as_set(self._circuit.operands(number))
        guards = frozenset(map(self._in_order, node.guards.items()))
        parts = node.triggers, node.conduct, node.attackers, node.supporters
        return node.modality, guards, self._timing(node), *map(self._as_set, parts)

    def _timing(self, node: Node) -> Hashable:
        """Describe a norm's deadline and its pauses; None for a node that has no deadline."""
        duties = node.duties
        if duties is None:
            return None
        norm = self._program.norms[node.name]
        deadline = norm.deadline
        if not deadline:
            return None
        length = deadline.operand and identity(deadline.operand)
        pause = norm.pause and (self._codes[duties.pause or 0], _identity(norm.pause.match))
        counting = deadline.word, length, deadline.rounding, pause
        return counting, self._in_order(duties.timing), duties.opens_after is None
