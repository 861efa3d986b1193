"""Compiles each norm with a deadline into a `Rule`, which says where its duties read a step.

A *repair* is a norm that is triggered by a missed duty of another norm, its *primary*. A norm that
is no repair is the *root* of a *family*, which also has its repairs, and theirs. A duty's *origin*
is the step at which the root's trigger was true. The duty remembers that step's keys, so that later
steps can be matched with it.

A norm's *debate* is the attacks and supports that give it its label: in, out or undecided. A
*reach* is a set of the matches by which attacks can reach a duty, as a bit for each.

The *circuit* is the rules as a graph of numbered *vertices*, and `circuit.deadlines` has those of
each such norm: its `trigger`, the `act` that meets a duty, and so on. A `Part` is a vertex or an
expression for a value, and a *slot* is the number of a step's variable. A *match*, such as
`per (vendor = payee)`, compares its `earlier` side at the origin with its `present` side at a later
step. A value is `doubted` if a missing reading could change it, and a condition `may` hold if it is
true or doubted.
"""

import operator
from collections import defaultdict
from collections.abc import Sequence

from norms_dsl.circuit import Gate, Matching, Part
from norms_dsl.graphs import reachable
from norms_dsl.syntax import expressions as e
from reasoner.core.calendar.spans import Span
from reasoner.history.duties.operator import DutyPlan
from reasoner.history.duties.rule import Deadline, DutyMatch, Origins, Rule, ShownKey
from reasoner.history.expressions import (
    NEVER,
    Compare,
    Constant,
    Expression,
    KnownDeadline,
    Slot,
    Ticks,
    Variable,
    all_of,
    any_of,
    unless,
    where,
    with_doubt,
)
from reasoner.history.plan.builder import Builder, Condition
from reasoner.history.plan.spans import amount_of, span_of_deadline

_FIRST_STEP, _NO_TIME = Constant(0), Constant(0.0)


class DeadlineWriter:
    """Adds the operator of each norm with a deadline to a builder.

    A norm must be written before its repairs, since the root reads the keys for its whole family.

    Attributes:
        rules: The rule of each norm that has been written.
    """

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._program = builder.engine.program
        self._circuit = circuit = builder.engine.circuit
        self.rules: dict[str, Rule] = {}
        self._repairs = defaultdict[str | None, list[str]](list)
        for name in circuit.deadlines:
            self._repairs[self._program.repaired_by(name)].append(name)
        gates = (vertex for vertex in circuit.vertices if isinstance(vertex, Gate))
        self._asked = {gate.operands[0] for gate in gates if gate.connective in e.STATUS_TESTS}
        # By norm, the index in `Origins.keys` of the earlier key of each of its matches.
        self._places: dict[str, list[int]] = {}
        self._shown: dict[str, tuple[ShownKey, ...]] = {}

    def _family(self, root: str) -> list[str]:
        """List a norm, its repairs, their repairs, and so on."""
        return list(reachable([root], self._repairs.__getitem__))

    def parts_read(self, name: str) -> list[Part]:
        """List the conditions and values that a norm's duties read at a step, except its debate."""
        duties = self._circuit.deadlines[name]
        deadline = self._program.norms[name].deadline
        assert deadline is not None
        parts: list[Part | None] = [duties.act, duties.trigger]
        if deadline.word == "before":
            parts.append(duties.last_chance)
        elif deadline.is_on_clock:
            parts.append(deadline.operand)
        parts.append(duties.pause)
        parts += (side for match in duties.all_matches for side in match.present)
        if not self._program.repaired_by(name):
            family = map(self._circuit.deadlines.__getitem__, self._family(name))
            matches = (match for member in family for match in member.all_matches)
            parts += (side for match in matches for side in match.earlier)
        return [part for part in parts if part is not None]

    def write(self, name: str, labels: Sequence[Slot]) -> None:
        """Build a norm's rule, and add the operator that runs it.

        Args:
            name: The norm.
            labels: For each reach, the variable with the label that the debate gives the norm.
        """
        builder = self._builder
        norm = self._program.norms[name]
        duties = self._circuit.deadlines[name]
        primary = self._program.repaired_by(name)
        assert norm.deadline is not None
        if duties.trigger is None:
            trigger = builder.store(Compare(operator.eq, Variable(builder.slots.step), _FIRST_STEP))
            opens = Condition.certain(Variable(trigger))
        else:
            trigger = builder.conditions[duties.trigger]
            opens = builder.condition(duties.trigger)
        deadline, is_doubted = self._deadline(name, opens)
        trigger = builder.store(with_doubt(Variable(trigger), all_of(opens.may, is_doubted)))
        pause = builder.store(NEVER) if duties.pause is None else builder.conditions[duties.pause]
        before = builder.store(NEVER)
        if norm.deadline.word == "before":
            before = builder.conditions[duties.last_chance]
        if primary:
            origins = self.rules[primary].origins
            is_global = self.rules[primary].is_global
        else:
            family = self._family(name)
            origins = self._origins(family)
            is_global = any(
                match.is_across
                for member in family
                for match in self._circuit.deadlines[member].all_matches
            )
        matches = tuple(
            self._match(matching, place, origins)
            for matching, place in zip(duties.all_matches, self._places[name], strict=True)
        )

        rule = self.rules[name] = Rule(
            norm=name,
            deadline=deadline,
            opens_after=duties.opens_after is not None,
            opens_first=duties.trigger is None,
            primary=primary,
            opens_between=primary is not None and self.rules[primary].deadline.is_on_clock,
            has_repairs=bool(self._repairs[name]),
            matches=matches[: len(duties.matches)],
            can_pause=duties.pause is not None,
            all_matches=matches,
            origins=origins,
            shown_key=self._shown[name],
            is_global=is_global,
            can_doubt=name in builder.engine.doubtful_norms,
            is_asked=self._circuit.nodes[name] in self._asked,
            hearing_slots=(trigger, builder.conditions[duties.act], before, pause, *labels),
            atoms=builder.new_slots(3 + len(duties.matching)),
            ended=builder.new_slot(()),
            breaches=builder.new_slot(()),
        )
        states = self._circuit.states_of(name)
        atoms = duties.owed, duties.overdue, duties.last_chance, *duties.matching
        for vertex, slot in zip(atoms, rule.atoms, strict=True):
            if vertex in states:
                builder.readings[states[vertex].text] = builder.conditions[vertex] = slot
        primary_breaches = self.rules[primary].breaches if primary else None
        builder.operators.append(DutyPlan(rule, builder.slots, primary_breaches))

    def _match(self, matching: Matching, place: int, origins: Origins) -> DutyMatch:
        """Compile the present side of a match whose earlier side is `origins.keys[place]`."""
        present = origins.keys[place]
        if matching.present != matching.earlier:
            present, _ = self._builder.side(matching.present, matching.earlier)
        return DutyMatch(present, place, matching.is_across)

    def _origins(self, family: list[str]) -> Origins:
        """Compile the keys that a family's duties must remember from the step that opens them.

        It also records, for each norm, where its keys are in the result and which are shown to
        users.
        """
        builder = self._builder
        origins = Origins(keys=[], spellings=[])
        for name in family:
            matches = self._circuit.deadlines[name].matches
            self._places[name] = []
            shown = []
            for matching in self._circuit.deadlines[name].all_matches:
                side, _ = builder.side(matching.earlier, matching.present)
                if side not in origins.keys:
                    origins.keys.append(side)
                self._places[name].append(origins.keys.index(side))
            if matches and (written := matches[0].written):
                for part, compiled in zip(written.key, matches[0].earlier, strict=True):
                    shown.append(ShownKey(part.earlier, len(origins.spellings)))
                    origins.spellings.append(builder.store(builder.part(compiled).value))
            self._shown[name] = tuple(shown)
        return origins

    def _deadline(self, name: str, opens: Condition) -> tuple[Deadline, Expression]:
        """Compile a norm's deadline.

        Args:
            name: The norm.
            opens: Its trigger. A computed deadline is read only at steps that can open a duty.

        Returns:
            The deadline, and a flag for whether a missing reading could change it at a step.
        """
        builder = self._builder
        norm = self._program.norms[name]
        written = norm.deadline
        assert written is not None
        span = Span("elapsed", self._program.timeline.clock_calendar)
        length = 0
        amount: Expression = NEVER
        doubted: Expression = NEVER
        if written.is_on_clock and written.operand:
            span = span_of_deadline(written, self._program)
            literal = e.without_lets(written.operand)
            if isinstance(literal, e.Duration):
                length = amount_of(literal)
                amount = Constant(length)
            else:
                known = builder.value(written.operand)
                is_read = all_of(opens.may, any_of(opens.true, unless(known.unknown)))
                seconds = where(is_read, known.value, _NO_TIME)
                amount = Ticks(KnownDeadline(seconds, name, builder.slots.row))
                doubted, _ = builder.doubts_of(written.operand)
                if opens.doubted is not NEVER:  # a duty that may have opened needs no deadline
                    doubted = any_of(doubted, all_of(known.unknown, opens.doubted))
        deadline = Deadline(
            word=written.word,
            steps=written.steps,
            is_on_clock=written.is_on_clock,
            span=span,
            amount=builder.store(amount),
            length=length,
            is_loose=norm.pause is not None or doubted is not NEVER,
        )
        return deadline, doubted
