"""A program as one graph of dependencies, with numbered vertices.

Atoms are computed from the facts, outside the solver. Gates combine truth values. Nodes are the
norms and arguments. The check for cycles, the ASP facts and the explanations all read this graph.

A term that looks back is a reading of its own, which an atom uses as it would an input. The term's
conditions are vertices too, and the atom depends on them.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from norms_dsl.graphs import reachable
from norms_dsl.source import Span
from norms_dsl.syntax.expressions import Ages, Expr, Match, Recalled, names_in
from norms_dsl.syntax.statements import Input, Modality


class Atom(NamedTuple):
    """A flag, a comparison, a test of a choice or a text, or `unknown` of a value.

    `recalls` are the conditions on whose history it depends.
    """

    expr: Expr
    recalls: Sequence[int] = ()


Part = int | Expr  # a vertex for a condition, and an expression for a value


class Matching(NamedTuple):
    """A match, as the circuit has it: the `earlier` and the `present` side of each part of its key.

    `written` is the match as a file would write it. With no parts and not `is_across`, it takes
    every step of the case.
    """

    earlier: tuple[Part, ...] = ()
    present: tuple[Part, ...] = ()
    is_across: bool = False
    written: Match | None = None

    @property
    def sides(self) -> list[Part]:
        """Each side of its key, once."""
        return list(dict.fromkeys([*self.earlier, *self.present]))

    @property
    def key_values(self) -> list[Expr]:
        """Those of its `sides` that are values, and not conditions."""
        return [side for side in self.sides if not isinstance(side, int)]


class Term(NamedTuple):
    """A term that looks back, as one stakeholder or the top level sees it.

    `recalls` are the conditions that it reads, itself or through the terms in its values.
    """

    reading: Recalled
    function: str
    ages: Ages | None
    operand: Part
    when: int | None
    since: int | None
    match: Matching
    recalls: list[int]

    @property
    def parts(self) -> list[Part]:
        """All that it reads at each step."""
        own = (part for part in (self.operand, self.when, self.since) if part is not None)
        return [*own, *self.match.sides]


class Duties(NamedTuple):
    """The conditions that drive a norm with a deadline.

    A step has one debate, so the history names the duty that decides the norm's status, and the
    atoms here describe that duty.

    Attributes:
        trigger: The condition of its `when` or `after`, if it has one.
        opens: The trigger, if that opens a duty which its own step hears.
        opens_after: The trigger, if that opens a duty at the end of its step.
        act: The condition that meets a duty.
        owed: Whether there is a duty to hear, other than one that `opens` here.
        overdue: Whether one was missed before this step.
        last_chance: Whether the duty is missed unless it ends now.
        matches: The norm's own match, and then each distinct one of its attacks. It is empty if
            neither the norm nor an attack has one.
        reached: For each of those, whether the attacks that go by it reach the duty.
        matched: Whether the duty matches this step by the norm's own match.
        pause: The condition of its `paused while`, if it has one.
        pause_match: The match by which that reaches a duty, unless it reaches all of its case's.
    """

    trigger: int | None
    opens: int | None
    opens_after: int | None
    act: int
    owed: int
    overdue: int
    last_chance: int
    matches: Sequence[Matching] = ()
    reached: Sequence[int] = ()
    matched: int | None = None
    pause: int | None = None
    pause_match: Matching | None = None

    @property
    def all_matches(self) -> list[Matching]:
        """Its `matches`, and then that of its pause."""
        return [*self.matches, *([self.pause_match] if self.pause_match else [])]

    @property
    def key_values(self) -> list[Expr]:
        """The values that the keys of `all_matches` read."""
        return [value for match in self.all_matches for value in match.key_values]

    @property
    def timing(self) -> list[int]:
        """What the norm's node reads, beside what any node does."""
        after = [] if self.opens_after is None else [self.opens_after]
        return [self.overdue, self.last_chance, *after, *self.reached[:1]]

    @property
    def matching(self) -> list[int]:
        """The atoms that say how the duty matches this step."""
        return [] if self.matched is None else [self.matched, *self.reached]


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
    def goes_across(self) -> bool:
        """Whether a verdict depends on the steps of other cases."""
        matches = [term.match for term in self.terms.values()]
        matches += (match for duties in self.deadlines.values() for match in duties.all_matches)
        return any(match.is_across for match in matches)

    @property
    def moving(self) -> set[str]:
        """The recalled readings that depend on the present step too, and not only on the past."""
        terms = self.terms.items()
        names = {x for x, term in terms if term.function != "previous" or term.match.present}
        for norm, duties in self.deadlines.items():
            if duties.matches:
                names.update(reading.text for reading in self.states_of(norm).values())
        return names

    def act_of(self, norm: str) -> int:
        """The condition that a norm forbids, obliges or permits, with no regard to any match."""
        duties = self.deadlines.get(norm)
        return duties.act if duties else self.node(self.nodes[norm]).conduct[0]

    def states_of(self, norm: str) -> dict[int, Recalled]:
        """The atoms that the history of a norm's duties sets, with their readings."""
        duties = self.deadlines[norm]
        own = (duties.owed, duties.overdue, duties.last_chance, *duties.matching)
        return {
            vertex: atom.expr
            for vertex in own
            if isinstance(atom := self.vertices[vertex], Atom)
            and isinstance(atom.expr, Recalled)
            and atom.expr.term is None
        }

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
                timing = node.duties.timing if node.duties else []
                return [*node.triggers, *node.conduct, *sources, *node.guards.values(), *timing]
            case atom:
                return atom.recalls

    def behind(self, parts: Iterable[Part]) -> list[Part]:
        """Some conditions and values, with all that they read, at this step or an earlier one."""

        def read_by(part: Part) -> Iterable[Part]:
            if not isinstance(part, int):
                terms = (self.terms[name] for name in names_in(part) if name in self.terms)
                return [own for term in terms for own in term.parts]
            vertex = self.vertices[part]
            return [*self.operands(part), *([vertex.expr] if isinstance(vertex, Atom) else [])]

        return list(reachable(parts, read_by))

    def terms_behind(self, parts: Iterable[Part]) -> set[str]:
        """The names of the terms on which some conditions and values depend."""
        values = (part for part in self.behind(parts) if not isinstance(part, int))
        return self.terms.keys() & names_in(*values).keys()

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
