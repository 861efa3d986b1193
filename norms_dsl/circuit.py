"""A program as one graph of dependencies, with numbered vertices.

Atoms are computed from the facts, outside the solver. Gates combine truth values. Nodes are the
norms and arguments. The check for cycles, the ASP facts and the explanations all read this graph.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakKeyDictionary

from norms_dsl.graphs import reachable
from norms_dsl.program import Program
from norms_dsl.source import Span
from norms_dsl.syntax.expressions import Expr, Name, Operation, StatusTest, Truth, fold, walk
from norms_dsl.syntax.printer import show
from norms_dsl.syntax.statements import Modality


class Atom(NamedTuple):
    """A flag, a comparison, a test of a choice, or `unknown` of a number or a choice."""

    expr: Expr


class Gate(NamedTuple):
    """`and`, `or`, `not`, `~` or `unknown` of conditions, or a status test of a node.

    A derived fact is an `or` with a name, as its stakeholder (None for the top level) sees it.
    """

    connective: str
    operands: list[int]
    span: Span
    written: str = ""
    name: str | None = None
    stakeholder: str | None = None


class Node(NamedTuple):
    """A norm or an argument. It has a trigger for each declaration; any one makes it present.

    `guards` has a condition for each of its `attackers` whose attack counts only where that is
    true.
    """

    name: str
    modality: Modality | None
    triggers: list[int]
    conduct: list[int]  # one vertex for a norm, none for an argument
    attackers: list[int]
    supporters: list[int]
    guards: dict[int, int]


Vertex = Atom | Gate | Node


@dataclass(frozen=True, eq=False)
class Circuit:
    """`facts` holds the flags and the derived facts as the top level sees them."""

    vertices: list[Vertex] = field(default_factory=list)
    nodes: dict[str, int] = field(default_factory=dict)
    facts: dict[str, int] = field(default_factory=dict)
    assumptions: list[int] = field(default_factory=list)

    def operands(self, vertex: int) -> Sequence[int]:
        """The vertices that this one depends on directly."""
        match self.vertices[vertex]:
            case Gate() as gate:
                return gate.operands
            case Node() as node:
                sources = node.attackers + node.supporters
                return [*node.triggers, *node.conduct, *sources, *node.guards.values()]
        return ()

    def debate_of(self, name: str) -> list[str]:
        """This node, and each one from which attacks and supports lead to it."""
        members = reachable(
            [self.nodes[name]], lambda one: self.node(one).attackers + self.node(one).supporters
        )
        return [self.node(one).name for one in members]

    def node(self, vertex: int) -> Node:
        node = self.vertices[vertex]
        assert isinstance(node, Node)
        return node


_circuits: WeakKeyDictionary[Program, Circuit] = WeakKeyDictionary()


def circuit_of(program: Program) -> Circuit:
    """The program's circuit, built once."""
    if program not in _circuits:
        _circuits[program] = _Wiring(program).finish()
    return _circuits[program]


def readers_of(circuit: Circuit) -> dict[int, list[int]]:
    """For each vertex, those that depend on it directly."""
    readers = defaultdict(list)
    for vertex in range(len(circuit.vertices)):
        for operand in circuit.operands(vertex):
            readers[operand].append(vertex)
    return readers


class _Wiring:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.circuit = Circuit()
        self.atoms: dict[str, int] = {}
        self.derived: dict[tuple[str | None, str], int] = {}
        self.unwired: list[Gate] = []

        # A stakeholder needs its own copy of just those facts that its rules can change.
        readers = defaultdict(list)
        for name, rules in program.rules[None].items():
            for part in (p for rule in rules for one in rule.conditions for p in walk(one)):
                if isinstance(part, Name):
                    readers[part.text].append(name)
        self.changed = {
            owner: reachable(rules, readers.__getitem__) for owner, rules in program.rules.items()
        }

    def finish(self) -> Circuit:
        program, circuit = self.program, self.circuit
        for name in (*program.norms, *program.arguments):
            modality = program.norms[name].modality if name in program.norms else None
            circuit.nodes[name] = self._add(Node(name, modality, [], [], [], [], {}))
        for name, norm in program.norms.items():
            node = circuit.node(circuit.nodes[name])
            node.triggers.append(self._condition(norm.when or Truth(norm.span, True), None))
            node.conduct.append(self._condition(norm.conduct, None))
        for name, declarations in program.arguments.items():
            circuit.node(circuit.nodes[name]).triggers.extend(
                self._condition(one.when or Truth(one.span, True), one.stakeholder)
                for one in declarations
            )
        for edge in program.edges:
            node = circuit.node(circuit.nodes[edge.target])
            sources = node.attackers if edge.verb == "attacks" else node.supporters
            sources.append(circuit.nodes[edge.source])
            if edge.guard:
                node.guards[sources[-1]] = self._condition(edge.guard, None)
        circuit.assumptions.extend(
            self._condition(one.condition, None) for one in program.assumptions
        )

        for name, input in program.inputs.items():
            if input.kind == "flag":
                circuit.facts[name] = self._fact(Name(input.span, name), None)
        for owner, rules in program.rules.items():
            for name, alike in rules.items():
                vertex = self._fact(Name(alike[0].span, name), owner)
                if owner is None:
                    circuit.facts[name] = vertex
        while self.unwired:
            self._wire(self.unwired.pop())
        return circuit

    def _add(self, vertex: Vertex) -> int:
        self.circuit.vertices.append(vertex)
        return len(self.circuit.vertices) - 1

    def _atom(self, expr: Expr) -> int:
        text = show(expr)
        if text not in self.atoms:
            self.atoms[text] = self._add(Atom(expr))
        return self.atoms[text]

    def _fact(self, name: Name, stakeholder: str | None) -> int:
        owner = stakeholder if name.text in self.changed[stakeholder] else None
        if not self.program.derives(name.text, owner):
            return self._atom(name)
        if (owner, name.text) not in self.derived:
            self.unwired.append(Gate("or", [], name.span, name=name.text, stakeholder=owner))
            self.derived[owner, name.text] = self._add(self.unwired[-1])
        return self.derived[owner, name.text]

    def _wire(self, fact: Gate) -> None:
        """A derived fact is the highest of its rules, and of the flag of that name."""
        assert fact.name is not None
        if fact.name in self.program.inputs:
            fact.operands.append(self._atom(Name(fact.span, fact.name)))
        for owner in dict.fromkeys([None, fact.stakeholder]):
            for rule in self.program.rules[owner].get(fact.name, ()):
                body = Operation(rule.span, "and", rule.conditions) if rule.when else rule.condition
                fact.operands.append(self._condition(body, fact.stakeholder))

    def _condition(self, expr: Expr, stakeholder: str | None) -> int:
        return fold(expr, lambda one, below: self._part(stakeholder, one, below), _subconditions)

    def _part(self, stakeholder: str | None, expr: Expr, operands: list[int]) -> int:
        match expr:
            case Name():
                return self._fact(expr, stakeholder)
            case Truth():
                return self._add(Gate("and" if expr.value else "or", [], expr.span))
            case StatusTest():
                node = self.circuit.nodes[expr.name.text]
                return self._add(Gate(expr.test, [node], expr.span, expr.test))
            case Operation(operator="implies"):
                premises = [
                    self._add(Gate("~", [operand], part.span, "implies"))
                    for operand, part in zip(operands[:-1], expr.operands, strict=False)
                ]
                return self._add(Gate("or", [*premises, operands[-1]], expr.span))
            case Operation():
                connective = expr.operator.removesuffix("()")
                return self._add(Gate(connective, operands, expr.span, connective))
        return self._atom(expr)


def _subconditions(expr: Expr) -> Sequence[Expr]:
    return expr.operands if isinstance(expr, Operation) else ()
