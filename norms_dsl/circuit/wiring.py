"""Building the circuit of a checked program. `graph` describes the circuit and its vertices.

Each stakeholder has its own view of the derived facts: the top level's rules plus its own. So most
methods take the `stakeholder` in whose view an expression is read, or None for the top level.

A *term* is an expression that looks back. The checks have replaced each by a `Recalled` reading.
Lists named `recalls` gather the vertices of the conditions whose history something depends on.

An `Atom` is a flag or a comparison, a `Gate` combines conditions, and a `Node` is a norm or an
argument. A `Part` is a condition's vertex or a value's expression. A *match* is a `per key` or an
`across cases`, and a `Matching` is one whose conditions have become vertices. An attack counts only
where its *guard* is true, and has a `rivalry` if `prefer` lines with a `when` can drop it.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from weakref import WeakKeyDictionary

from norms_dsl.circuit.graph import Atom, Circuit, Duties, Gate, Matching, Node, Part, Term, Vertex
from norms_dsl.circuit.preferences import PreferenceGates
from norms_dsl.graphs import reachable
from norms_dsl.program import Edge, Program
from norms_dsl.source import Span
from norms_dsl.syntax.expressions import (
    Expr,
    Let,
    Lookback,
    Match,
    Name,
    Operation,
    Recalled,
    StatusTest,
    Truth,
    all_operands_of,
    fold,
    names_in,
    walk,
    with_operands,
)
from norms_dsl.syntax.kinds import kind_of, may_be_unknown
from norms_dsl.syntax.printer import identity, show, show_match, show_name
from norms_dsl.syntax.statements import Deadline, Norm

_circuits: WeakKeyDictionary[Program, Circuit] = WeakKeyDictionary()


def circuit_of(program: Program) -> Circuit:
    """Return the program's circuit, which is built on the first call and then kept."""
    if program not in _circuits:
        _circuits[program] = _Wiring(program).build()
    return _circuits[program]


class _Wiring:
    """Builds one circuit. The methods that return an `int` return the number of a vertex.

    Attributes:
        atoms: The atoms so far, by their text and the names that they read, so that equal ones
            share a vertex.
        derived: The gate of each derived fact so far, by stakeholder and name.
        unwired: Those of these gates whose rules are still to be added as operands.
        attack_matches: For each norm, the distinct matches of the attacks on it.
        changed: For each stakeholder, the facts that its rules can change, directly or not.
    """

    def __init__(self, program: Program) -> None:
        self.program = program
        self.circuit = Circuit()
        self.atoms: dict[tuple[str, ...], int] = {}
        self.derived: dict[tuple[str | None, str], int] = {}
        self.unwired: list[Gate] = []
        self.attack_matches = program.attack_matches()

        # A stakeholder needs its own copy of just those facts that its rules can change.
        readers = defaultdict(list)
        for fact, rules in program.rules[None].items():
            conditions = (condition for rule in rules for condition in rule.conditions)
            for condition in conditions:
                for premise in _names_read_by(condition):
                    readers[premise].append(fact)
        self.changed = {
            owner: reachable(rules, readers.__getitem__) for owner, rules in program.rules.items()
        }

    def build(self) -> Circuit:
        """Add every vertex, and return the circuit."""
        program, circuit = self.program, self.circuit
        # The nodes come first and start empty, since any condition may test a node's status.
        for name in (*program.norms, *program.arguments):
            modality = program.norms[name].modality if name in program.norms else None
            node = Node(
                name, modality, triggers=[], conduct=[], attackers=[], supporters=[], guards={}
            )
            circuit.nodes[name] = self._add(node)
        for norm in program.norms.values():
            self._wire_norm(norm)
        for name in circuit.deadlines:
            self._remember_for_repair(name)
        for name, declarations in program.arguments.items():
            for argument in declarations:
                when = argument.when or Truth(argument.span, True)
                self._node(name).triggers.append(self._condition(when, argument.stakeholder))
        preferences = self._preferences()
        for edge in program.edges:
            self._wire_edge(edge, preferences)
        for assumption in program.assumptions:
            circuit.assumptions.append(self._condition(assumption.condition, None))
        self._add_all_facts()
        while self.unwired:
            self._wire_derived_fact(self.unwired.pop())
        return circuit

    def _node(self, name: str) -> Node:
        return self.circuit.node(self.circuit.nodes[name])

    def _wire_norm(self, norm: Norm) -> None:
        """Give a norm's node its triggers, its conduct and, with a deadline, its `Duties`."""
        node = self._node(norm.name)
        if norm.deadline:
            duties = self._duties(norm, norm.deadline)
            self.circuit.deadlines[norm.name] = duties
            self.circuit.vertices[self.circuit.nodes[norm.name]] = node._replace(duties=duties)
            if duties.opens is not None:
                node.triggers.append(duties.opens)
            node.triggers.append(duties.owed)
            node.conduct.append(self._joined("and", [duties.act, duties.matched], norm.span))
        else:
            node.triggers.append(self._condition(norm.when or Truth(norm.span, True), None))
            node.conduct.append(self._condition(norm.conduct, None))
        if norm.by:
            self._add_terms(norm.by, None)

    def _wire_edge(self, edge: Edge, preferences: PreferenceGates) -> None:
        """Add an attack or a support to its target, with any condition under which it counts."""
        target = self._node(edge.target)
        source = self.circuit.nodes[edge.source]
        if edge.verb == "supports":
            target.supporters.append(source)
            return
        target.attackers.append(source)
        if edge.guard:
            target.guards[source] = self._condition(edge.guard, None)
        elif edge.rivalry:
            target.guards[source] = preferences.guard(edge.rivalry)
        if target.duties and target.duties.reached:
            guards = [target.guards.get(source), self._reach(edge, target.duties)]
            target.guards[source] = self._joined("and", guards, edge.span)

    def _add_all_facts(self) -> None:
        """Give each flag and each derived fact a vertex, even if nothing reads it."""
        for name, input in self.program.inputs.items():
            if input.kind == "flag":
                self.circuit.facts[name] = self._fact(Name(input.span, name), None)
        for owner, rules_by_fact in self.program.rules.items():
            for name, rules in rules_by_fact.items():
                vertex = self._fact(Name(rules[0].span, name), owner)
                if owner is None:
                    self.circuit.facts[name] = vertex

    def _preferences(self) -> PreferenceGates:
        """Add the conditions of the `prefer` lines, and return the builder of their gates.

        If no line has a `when`, the checks have applied them all already, and nothing is added.
        """
        lines, circuit = self.program.preferences, self.circuit
        lines = lines if any(line.when for line in lines) else []
        circuit.preferences.extend(
            self._condition(line.when or Truth(line.span, True), None) for line in lines
        )
        gates = PreferenceGates(lines, circuit.preferences, self._add)
        circuit.preference_cycles.extend(gates.cycles())
        return gates

    def _add(self, vertex: Vertex) -> int:
        self.circuit.vertices.append(vertex)
        return len(self.circuit.vertices) - 1

    def _atom(self, expr: Expr, stakeholder: str | None = None) -> int:
        """Return the atom for an expression, which is added unless an equal one exists."""
        expr = self._as_seen_by(stakeholder, expr)
        key = (show(expr), *names_in(expr))
        if key not in self.atoms:
            recalls = self._add_terms(expr, stakeholder)
            self.atoms[key] = self._add(Atom(expr, recalls))
        return self.atoms[key]

    def _as_seen_by(self, stakeholder: str | None, expr: Expr) -> Expr:
        """Rename each term in an expression whose value the stakeholder's rules could change.

        The stakeholder's name is added after a line break, so the term gets a reading of its own.
        """

        def rename(part: Expr, operands: list[Expr]) -> Expr:
            changed = self.changed[stakeholder]
            if isinstance(part, Recalled) and any(name in changed for name in _names_read_by(part)):
                return replace(part, text=f"{part.text}\n{stakeholder}")
            return part if isinstance(part, Let) else with_operands(part, operands)

        return expr if stakeholder is None else fold(expr, rename)

    def _add_terms(self, expr: Expr, stakeholder: str | None) -> list[int]:
        """Add the terms in an expression to the circuit. Returns the conditions that they read."""
        recalls: list[int] = []
        for name, reading in names_in(expr).items():
            if isinstance(reading, Recalled) and reading.term:
                if name not in self.circuit.terms:
                    # Only a term that `_as_seen_by` renamed is the stakeholder's own.
                    viewer = stakeholder if name.endswith(f"\n{stakeholder}") else None
                    self.circuit.terms[name] = self._term(reading, reading.term, viewer)
                recalls += self.circuit.terms[name].recalls
        return list(dict.fromkeys(recalls))

    def _term(self, reading: Recalled, written: Lookback, stakeholder: str | None) -> Term:
        """Build the `Term` for a reading, with a vertex for each of its conditions."""
        recalls: list[int] = []
        operand = self._remembered(written.operand, stakeholder, recalls)
        when = self._condition(written.when, stakeholder) if written.when else None
        since = self._condition(written.since, stakeholder) if written.since else None
        recalls += (vertex for vertex in (when, since) if vertex is not None)
        match = self._matching(written.match, stakeholder, recalls)
        return Term(reading, written.function, written.ages, operand, when, since, match, recalls)

    def _remembered(self, expr: Expr, stakeholder: str | None, recalls: list[int]) -> Part:
        """Wire an expression whose past values are kept, and add what it reads to `recalls`.

        Returns:
            A vertex if it is a condition. If it is a value, the stakeholder's view of it.
        """
        if kind_of(expr, self.program.inputs) == "flag":
            vertex = self._condition(expr, stakeholder)
            recalls.append(vertex)
            return vertex
        value = self._as_seen_by(stakeholder, expr)
        recalls += self._add_terms(value, stakeholder)
        return value

    def _matching(
        self, match: Match | None, stakeholder: str | None, recalls: list[int]
    ) -> Matching:
        """Wire the sides of a match's key, and add the conditions that they read to `recalls`."""
        if match is None:
            return Matching()
        sides = {side: self._remembered(side, stakeholder, recalls) for side in match.sides}
        earlier = tuple(sides[part.earlier] for part in match.key)
        present = tuple(sides[part.sides[-1]] for part in match.key)
        return Matching(earlier, present, match.is_across, match)

    def _duties(self, norm: Norm, deadline: Deadline) -> Duties:
        """Add the vertices that drive a norm with a deadline. `Duties` describes each."""
        trigger = None if norm.when is None else self._condition(norm.when, None)
        recalls = self._add_terms(deadline.operand, None) if deadline.operand else []
        opens = opens_after = None
        if trigger is not None and self._repairs_a_clock_deadline(norm):
            recalls = [trigger]  # the duty opens between two steps, when the other one is missed
        elif norm.opens_after:
            opens_after = trigger
        else:
            opens = trigger
        last_chance = self._last_chance(norm, deadline)

        attack_matches = self.attack_matches.get(norm.name, {})
        matches = []
        if norm.match or attack_matches:
            for match in (norm.match, *attack_matches.values()):
                matches.append(self._matching(match, None, recalls))
        pause = pause_match = None
        if norm.pause:
            pause = self._condition(norm.pause.condition, None)
            recalls.append(pause)
            if stated := norm.pause.match or norm.match:
                pause_match = self._matching(stated, None, recalls)

        owed = self._duty_state(norm, "open", recalls, self._may_be_in_doubt(norm, deadline))
        overdue = self._duty_state(norm, "overdue")
        act = self._condition(norm.conduct, None)
        duties = Duties(trigger, opens, opens_after, act, owed, overdue, last_chance)
        duties = duties._replace(pause=pause, pause_match=pause_match)
        if not matches:
            return duties
        reached = [self._duty_state(norm, "reached")]
        reached += (self._duty_state(norm, f"reached {text}") for text in attack_matches)
        own_match = show_match(norm.match, identity) if norm.match else "in its case"
        matched = self._duty_state(norm, f"matched {own_match}")
        return duties._replace(matches=matches, reached=reached, matched=matched)

    def _duty_state(
        self, norm: Norm, state: str, recalls: Sequence[int] = (), optional: bool = False
    ) -> int:
        """Add an atom that the monitor sets, for "a duty of this norm is in this `state`".

        It can be unknown if it is `optional`.
        """
        assert norm.deadline is not None
        text = f"\na duty of {show_name(norm.name)} is {state}"
        return self._add(Atom(Recalled(norm.deadline.span, text, optional=optional), recalls))

    def _repairs_a_clock_deadline(self, norm: Norm) -> bool:
        """Whether the norm is triggered by missing another norm's deadline on the clock."""
        repaired = self.program.repaired_by(norm.name)
        deadline = self.program.norms[repaired].deadline if repaired else None
        return deadline is not None and deadline.is_on_clock

    def _last_chance(self, norm: Norm, deadline: Deadline) -> int:
        """Add the condition that a duty is missed unless it ends at this step.

        That is always so under `within 0 steps`, and never under `eventually` or on the clock.
        """
        if deadline.steps:
            return self._duty_state(norm, "due")
        if deadline.word == "before" and deadline.operand:
            return self._condition(deadline.operand, None)
        return self._condition(Truth(deadline.span, deadline.steps == 0), None)

    def _may_be_in_doubt(self, norm: Norm, deadline: Deadline) -> bool:
        """Whether a key of the norm's duties, or a term in its clock deadline, can be unknown."""
        matches = [*norm.matches, *self.attack_matches.get(norm.name, {}).values()]
        sides = (side for match in matches for side in match.sides)
        if any(may_be_unknown(side, self.program.inputs) for side in sides):
            return True
        if not (deadline.is_on_clock and deadline.operand):
            return False
        readings = names_in(deadline.operand).values()
        return any(isinstance(reading, Recalled) and reading.optional for reading in readings)

    def _remember_for_repair(self, name: str) -> None:
        """Make the norms that `name` repairs depend on the conditions in its keys.

        A repair is a norm whose duty opens when a duty of another, its primary, is missed. It takes
        its key from the step that opened the missed duty. So that earlier duty has to read the key,
        and keep it; and so does its own primary, if it has one.
        """
        recalls: list[int] = []
        matches = self.circuit.deadlines[name].all_matches
        for side in (side for match in matches for side in match.earlier):
            recalls += [side] if isinstance(side, int) else self._add_terms(side, None)
        if not recalls:
            return
        _itself, *primaries = self.program.repair_chain(name)
        for primary in primaries:
            owed = self.circuit.deadlines[primary].owed
            atom = self.circuit.vertices[owed]
            assert isinstance(atom, Atom)
            self.circuit.vertices[owed] = atom._replace(recalls=[*atom.recalls, *recalls])

    def _reach(self, edge: Edge, duties: Duties) -> int:
        """Return the condition that an attack applies to the duty that is being judged.

        It does if the match of any line that states the attack holds. A line with no match uses
        the norm's own, which comes first in `duties.reached`.
        """
        texts = [None, *self.attack_matches.get(edge.target, {})]
        lines = dict.fromkeys(
            show_match(match, identity) if match else None for match in edge.matches
        )
        return self._joined("or", [duties.reached[texts.index(text)] for text in lines], edge.span)

    def _joined(self, connective: str, parts: Sequence[int | None], span: Span) -> int:
        """Add a gate over those `parts` that are not None. If only one is left, return that."""
        operands = [part for part in parts if part is not None]
        return self._add(Gate(connective, operands, span)) if len(operands) > 1 else operands[0]

    def _fact(self, name: Name, stakeholder: str | None) -> int:
        """Return the vertex of a flag or a derived fact, in the stakeholder's view.

        The gate of a derived fact starts with no operands, and waits in `unwired`. So rules may
        refer to one another in a cycle, and a long chain of them needs no recursion.
        """
        owner = stakeholder if name.text in self.changed[stakeholder] else None
        if not self.program.derives(name.text, owner):
            return self._atom(name)
        if (owner, name.text) not in self.derived:
            self.unwired.append(Gate("or", [], name.span, name=name.text, stakeholder=owner))
            self.derived[owner, name.text] = self._add(self.unwired[-1])
        return self.derived[owner, name.text]

    def _wire_derived_fact(self, fact: Gate) -> None:
        """Give a derived fact's gate its operands: each rule for it, and any flag of its name."""
        assert fact.name is not None
        if fact.name in self.program.inputs:
            fact.operands.append(self._atom(Name(fact.span, fact.name)))
        for owner in dict.fromkeys([None, fact.stakeholder]):
            for rule in self.program.rules[owner].get(fact.name, ()):
                body = Operation(rule.span, "and", rule.conditions) if rule.when else rule.condition
                fact.operands.append(self._condition(body, fact.stakeholder))

    def _condition(self, expr: Expr, stakeholder: str | None) -> int:
        """Add the gates and atoms of a condition, and return the vertex of the whole."""
        vertex: int = fold(expr, partial(self._part, stakeholder), _subconditions)
        return vertex

    def _part(self, stakeholder: str | None, expr: Expr, operands: list[int]) -> int:
        """Return the vertex for one part of a condition, given the vertices of its `operands`."""
        match expr:
            case Name() if not isinstance(expr, Recalled):
                return self._fact(expr, stakeholder)
            case Truth():
                return self._add(Gate("and" if expr.value else "or", [], expr.span))
            case StatusTest():
                node = self.circuit.nodes[expr.name.text]
                return self._add(Gate(expr.test, [node], expr.span, expr.test))
            case Operation(operator="implies"):  # `a implies b` is `~a or b`
                premises = [
                    self._add(Gate("~", [operand], part.span, "implies"))
                    for operand, part in zip(operands[:-1], expr.operands, strict=False)
                ]
                return self._add(Gate("or", [*premises, operands[-1]], expr.span))
            case Operation():
                connective = expr.operator.removesuffix("()")
                return self._add(Gate(connective, operands, expr.span, connective))
        return self._atom(expr, stakeholder)


def _names_read_by(expr: Expr) -> Iterator[str]:
    """Yield each name in an expression, including those within its terms."""
    return (part.text for part in walk(expr, all_operands_of) if isinstance(part, Name))


def _subconditions(expr: Expr) -> Sequence[Expr]:
    """Return the operands of a logical connective. Anything else is a leaf of a condition."""
    return expr.operands if isinstance(expr, Operation) else ()
