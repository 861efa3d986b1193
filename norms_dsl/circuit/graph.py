"""A program as one graph of dependencies, with numbered vertices.

Atoms are computed from the facts, outside the solver. Gates combine truth values. Nodes are the
norms and arguments. The check for cycles, the ASP facts and the explanations all read this graph.

A term that looks back is a reading of its own, which an atom uses as it would an input. The term's
conditions are vertices too, and the atom depends on them.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from norms_dsl.graphs import reachable
from norms_dsl.source import Span
from norms_dsl.syntax.expressions import Ages, Expr, Recalled
from norms_dsl.syntax.statements import Input, Modality


class Atom(NamedTuple):
    """A flag, a comparison, a test of a choice or a text, or `unknown` of a value.

    `recalls` are the conditions on whose history it depends.
    """

    expr: Expr
    recalls: Sequence[int] = ()


class Term(NamedTuple):
    """A term that looks back, as one stakeholder or the top level sees it.

    `operand`, `when`, `since` and `per` are its parts: a vertex for a condition, and an expression
    for a value. `recalls` are the conditions that it reads, itself or through the terms in those
    values.
    """

    reading: Recalled
    function: str
    ages: Ages | None
    operand: int | Expr
    when: int | None
    since: int | None
    per: int | Expr | None
    recalls: list[int]


class Duties(NamedTuple):
    """The conditions that drive a norm with a deadline.

    `opens` is its `when`, unless its duties open at a case's first step or between steps. `owed`
    says that a duty is open without that, `overdue` that one was missed before this step, and
    `last_chance` that one is missed unless it ends now.
    """

    opens: int | None
    owed: int
    overdue: int
    last_chance: int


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
    true. A norm with a deadline has `duties`.
    """

    name: str
    modality: Modality | None
    triggers: list[int]
    conduct: list[int]  # one vertex for a norm, none for an argument
    attackers: list[int]
    supporters: list[int]
    guards: dict[int, int]
    duties: Duties | None = None


Vertex = Atom | Gate | Node


@dataclass(frozen=True, eq=False)
class Circuit:
    """`facts` holds the flags and the derived facts as the top level sees them.

    `terms` go by the names of their readings, each after the terms in its values.

    `preferences` has the condition of each `prefer` line, if any has a `when`. Where one of the
    `preference_cycles` is true, the lines that hold would put a stakeholder above itself.
    """

    vertices: list[Vertex] = field(default_factory=list)
    nodes: dict[str, int] = field(default_factory=dict)
    facts: dict[str, int] = field(default_factory=dict)
    assumptions: list[int] = field(default_factory=list)
    terms: dict[str, Term] = field(default_factory=dict)
    deadlines: dict[str, Duties] = field(default_factory=dict)
    preferences: list[int] = field(default_factory=list)
    preference_cycles: list[int] = field(default_factory=list)

    @property
    def has_history(self) -> bool:
        """Whether a verdict depends on earlier steps."""
        return bool(self.terms or self.deadlines)

    @property
    def recalled(self) -> list[Input]:
        """The readings that come from a case's history, declared as if they were inputs."""
        exprs = [term.reading for term in self.terms.values()]
        atoms = (one.expr for one in self.vertices if isinstance(one, Atom))
        exprs += (one for one in atoms if isinstance(one, Recalled) and one.term is None)
        return [Input(one.span, one.text, one.kind, one.optional, one.listed) for one in exprs]

    def operands(self, vertex: int) -> Sequence[int]:
        """The vertices that this one depends on directly."""
        match self.vertices[vertex]:
            case Gate() as gate:
                return gate.operands
            case Node() as node:
                sources = node.attackers + node.supporters
                timing = [node.duties.overdue, node.duties.last_chance] if node.duties else []
                return [*node.triggers, *node.conduct, *sources, *node.guards.values(), *timing]
            case atom:
                return atom.recalls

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


def readers_of(circuit: Circuit) -> dict[int, list[int]]:
    """For each vertex, those that depend on it directly."""
    readers = defaultdict(list)
    for vertex in range(len(circuit.vertices)):
        for operand in circuit.operands(vertex):
            readers[operand].append(vertex)
    return readers
