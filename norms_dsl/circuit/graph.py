"""The circuit: a program as one graph of dependencies, whose vertices are referred to by number.

There are three kinds of vertex. *Atoms* are computed from the facts, outside the solver. *Gates*
combine truth values. *Nodes* are the norms and arguments. The check for cycles, the ASP facts and
the explanations all read this graph.

A *reading* is the value of an input at one step. A *term* is an expression that looks back, such as
`count(a within 5 steps)`. Its value is a *recalled* reading, which an atom uses as it would an
input. The term's conditions are vertices too, and the atom depends on them.

A *match*, such as `per bill`, says which earlier steps belong with the present one: those with the
same *key*. A norm with a deadline opens a *duty* each time that its trigger is true.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from norms_dsl.graphs import reachable
from norms_dsl.source import Span
from norms_dsl.syntax.expressions import Ages, Expr, Match, Recalled, names_in
from norms_dsl.syntax.kinds import as_input
from norms_dsl.syntax.statements import Input, Modality


class Atom(NamedTuple):
    """A condition that is computed outside the solver.

    Attributes:
        expr: A flag, a comparison, a test of a choice or a text, or `unknown` of a value.
        recalls: The vertices of the conditions on whose history it depends.
    """

    expr: Expr
    recalls: Sequence[int] = ()


Part = int | Expr  # a vertex for a condition, and an expression for a value


class Matching(NamedTuple):
    """A match, with its conditions replaced by their vertices.

    With an empty key and `is_across` false, it takes every step of the case.

    Attributes:
        earlier: For each part of the key, what is read at the earlier step.
        present: For each part, what is read at the present step and must equal that.
        is_across: Whether the steps of other cases count too.
        written: The match as the file has it, if there is one.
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
    """An expression that looks back, as one stakeholder or the top level sees it.

    Attributes:
        reading: The recalled reading that holds its value.
        function: Its name, such as `once` or `sum`.
        ages: The bounds of its `within`, if it has one.
        operand: The condition or value that it looks back at.
        when: The vertex of its `when`, which picks the steps that count.
        since: The vertex of its `since`, which starts the window anew.
        match: Which earlier steps belong with the present one.
        recalls: The vertices of all conditions that it reads, itself or through inner terms.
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
        """The conditions and values that the term reads at each step."""
        own = (part for part in (self.operand, self.when, self.since) if part is not None)
        return [*own, *self.match.sides]


class Duties(NamedTuple):
    """The vertices that drive a norm with a deadline.

    Many duties of a norm may be open, but the norm has one status at each step. So the monitor
    picks the duty that decides that status, and the atoms here describe that duty to the solver.

    Attributes:
        trigger: The condition of its `when` or `after`, if it has one.
        opens: The trigger, if the duty that it opens is judged at that same step.
        opens_after: The trigger, if the duty opens only at the end of that step.
        act: The condition that meets a duty.
        owed: Whether there is a duty to judge, other than one that `opens` at this step.
        overdue: Whether a duty was missed before this step.
        last_chance: Whether the duty is missed unless it ends now.
        matches: The norm's own match, and then each distinct match of the attacks on it. It is
            empty if neither the norm nor an attack has one.
        reached: For each of those matches, whether the attacks that use it apply to the duty.
        matched: Whether this step belongs with the duty, by the norm's own match.
        pause: The condition of its `paused while`, if it has one.
        pause_match: Which duties a pause applies to. None means all those of the case.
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
        """The `matches`, followed by the `pause_match` if there is one."""
        return [*self.matches, *([self.pause_match] if self.pause_match else [])]

    @property
    def key_values(self) -> list[Expr]:
        """The values that the keys of `all_matches` read."""
        return [value for match in self.all_matches for value in match.key_values]

    @property
    def timing(self) -> list[int]:
        """The vertices that the norm's node depends on only because it has a deadline."""
        after = [] if self.opens_after is None else [self.opens_after]
        return [self.overdue, self.last_chance, *after, *self.reached[:1]]

    @property
    def matching(self) -> list[int]:
        """The atoms that say how the duty matches this step."""
        return [] if self.matched is None else [self.matched, *self.reached]


class Gate(NamedTuple):
    """A logical connective over other vertices, or a test of a node's status.

    Attributes:
        connective: `and`, `or`, `not`, `~` or `unknown`; or a status test, such as `violated`.
        operands: The vertices that it reads. With none, `and` is true and `or` is false.
        span: Where it is written.
        written: The word in the file that it comes from, for messages about cycles.
        name: For a derived fact, its name. Such a gate is the `or` of the fact's rules.
        stakeholder: Whose view of that fact this is, or None for the top level's.
    """

    connective: str
    operands: list[int]
    span: Span
    written: str = ""
    name: str | None = None
    stakeholder: str | None = None


class Node(NamedTuple):
    """A norm or an argument.

    Attributes:
        name: Its name.
        modality: `forbid`, `oblige` or `permit`; or None for an argument.
        triggers: The conditions under which it is present. One of them is enough.
        conduct: The one vertex that a norm forbids, obliges or permits. An argument has none.
        attackers: The nodes that attack it.
        supporters: The nodes that support it.
        guards: For each attacker whose attack counts only under a condition, that condition.
        duties: The extra vertices of a norm with a deadline.
    """

    name: str
    modality: Modality | None
    triggers: list[int]
    conduct: list[int]
    attackers: list[int]
    supporters: list[int]
    guards: dict[int, int]
    duties: Duties | None = None


Vertex = Atom | Gate | Node


@dataclass(frozen=True, eq=False)
class Circuit:
    """The graph of a program. Each `int` here is an index into `vertices`.

    Attributes:
        vertices: All atoms, gates and nodes.
        nodes: The vertex of each norm and argument, by name.
        facts: The vertex of each flag and derived fact, as the top level sees it.
        assumptions: The condition of each `assume` line.
        terms: Each term, by the name of its reading. A term comes after those within its values.
        deadlines: The `Duties` of each norm with a deadline, by name.
        preferences: The condition of each `prefer` line. It is empty unless some line has a `when`.
        preference_cycles: Conditions that are true where those lines rank a stakeholder above
            itself.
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
        """The names of the recalled readings that can depend on the present step.

        The others depend on the past alone, as `previous(a)` with no key does, so a search for a
        fix can treat them as constants. The state of a duty with a match is not among those, since
        the present step's key says which duty is meant.
        """
        names = {
            name
            for name, term in self.terms.items()
            if term.function != "previous" or term.match.present
        }
        for norm, duties in self.deadlines.items():
            if duties.matches:
                names.update(reading.text for reading in self.states_of(norm).values())
        return names

    def act_of(self, norm: str) -> int:
        """The condition that a norm forbids, obliges or permits, with no regard to any match."""
        duties = self.deadlines.get(norm)
        return duties.act if duties else self.node(self.nodes[norm]).conduct[0]

    def states_of(self, norm: str) -> dict[int, Recalled]:
        """Return the atoms that the monitor sets from a norm's duties, each with its reading.

        Those say, for example, whether a duty is open or overdue.
        """
        duties = self.deadlines[norm]
        states = {}
        for number in (duties.owed, duties.overdue, duties.last_chance, *duties.matching):
            atom = self.vertices[number]
            if isinstance(atom, Atom) and isinstance(atom.expr, Recalled) and not atom.expr.term:
                states[number] = atom.expr
        return states

    @property
    def recalled(self) -> list[Input]:
        """The readings that come from a case's history, declared as if they were inputs."""
        readings = [term.reading for term in self.terms.values()]
        atoms = (vertex.expr for vertex in self.vertices if isinstance(vertex, Atom))
        readings += (expr for expr in atoms if isinstance(expr, Recalled) and expr.term is None)
        return [as_input(reading) for reading in readings]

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
        """Return `parts` and all that they depend on, at this step or at earlier ones."""

        def read_by(part: Part) -> Iterable[Part]:
            if not isinstance(part, int):
                terms = (self.terms[name] for name in names_in(part) if name in self.terms)
                return [inner for term in terms for inner in term.parts]
            vertex = self.vertices[part]
            if isinstance(vertex, Atom):
                return [*vertex.recalls, vertex.expr]
            return self.operands(part)

        return list(reachable(parts, read_by))

    def terms_behind(self, parts: Iterable[Part]) -> set[str]:
        """The names of the terms on which some conditions and values depend."""
        values = (part for part in self.behind(parts) if not isinstance(part, int))
        return self.terms.keys() & names_in(*values).keys()

    def debate_of(self, name: str) -> list[str]:
        """Return `name`, and the name of each node with a path of attacks and supports to it."""

        def sources_of(vertex: int) -> list[int]:
            node = self.node(vertex)
            return node.attackers + node.supporters

        return [self.node(vertex).name for vertex in reachable([self.nodes[name]], sources_of)]

    def node(self, vertex: int) -> Node:
        """Return the vertex with this number, which must be a norm or an argument."""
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
