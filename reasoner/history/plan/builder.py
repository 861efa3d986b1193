"""A list of operators in the making, with what is known of each variable."""

import math
import operator
from collections.abc import Sequence
from dataclasses import fields
from typing import NamedTuple

from norms_dsl.circuit import Matching, Part
from norms_dsl.syntax import expressions as e
from norms_dsl.syntax.kinds import declaration_of, kind_of
from reasoner.core.atoms.values import ExactValue
from reasoner.core.engine import Engine
from reasoner.core.inputs.texts import folded, tells_case_apart
from reasoner.core.verdict import VALUE_BITS
from reasoner.history.duties.operator import DutyPlan
from reasoner.history.expressions import (
    ALWAYS,
    NEVER,
    Compare,
    Constant,
    Expression,
    Folded,
    Lookup,
    Slot,
    Value,
    Variable,
    all_of,
    any_of,
    unless,
)
from reasoner.history.keys import KeySide, Match
from reasoner.history.operators.stateless import Assign, Compute, Stateless
from reasoner.history.operators.window import Window
from reasoner.history.step import StepSlots

Step = Stateless | Window | DutyPlan

BYTES = range(16)  # the values of a condition's byte, as in `core/encodings/block.lp`
NAN = Constant(math.nan)
VACANT = Constant(3)  # the byte of a condition that is unknown for certain

_MISSING = 2  # the byte of an atom that lacks a reading


class Condition(NamedTuple):
    """What a condition's byte says. `sure` and `may` are about its being true."""

    true: Expression
    unknown: Expression
    doubted: Expression
    sure: Expression
    may: Expression

    @classmethod
    def certain(cls, true: Expression) -> "Condition":
        """One that no facts can leave unknown or in doubt."""
        return cls(true, NEVER, NEVER, true, true)


class Known(NamedTuple):
    """A `value`, and whether it is `unknown`, and `doubted`.

    One that is unknown and not doubted is `vacant`: there is no such step. If it is a whole number
    from 0, it has so many `values`.
    """

    value: Expression
    unknown: Expression = NEVER
    doubted: Expression = NEVER
    vacant: Expression = NEVER
    values: int | None = None


class Builder:
    """Numbers the variables, and collects the `steps` that set them.

    Attributes:
        blank: Each variable's value before any operator sets it.
        readings: The variable of each input and recalled reading.
        conditions: That of each vertex that is worked out so far.
        recalled: What is known of each term that is a value.
        bounds: The least and the most that a count could be.
        unseen: For each term that began late, whether steps that it never saw could change it.
        constants: The variables that never change.
        texts: Those that hold text; and for each, whether it is folded.
    """

    def __init__(self, engine: Engine, exact_groups: bool) -> None:
        self.engine, self._exact_groups = engine, exact_groups
        self.steps: list[Step] = []
        self.blank: list[Value] = [False] * len(engine.inputs)
        self.readings = {input.name: place for place, input in enumerate(engine.inputs)}
        self.conditions: dict[int, Slot] = {}
        self.recalled: dict[str, Known] = {}
        self.bounds: dict[str, tuple[Expression, Expression]] = {}
        self.unseen: dict[str, Expression] = {}
        self.constants: dict[Constant, Slot] = {}
        kinds = (input.declaration.kind for input in engine.inputs)
        self.texts = {slot: False for slot, kind in enumerate(kinds) if kind in e.TEXT_KINDS}
        self.slots = StepSlots(*self.new_slots(len(fields(StepSlots))))
        self.blank[self.slots.clock], self.blank[self.slots.amendments] = 0, ()
        self.blank[self.slots.switches] = engine.override_codes.neutral
        self._stored: dict[Expression, Slot] = {}

    def new_slot(self, blank: Value = False) -> Slot:
        self.blank.append(blank)
        return len(self.blank) - 1

    def new_slots(self, count: int) -> range:
        self.blank += [False] * count
        return range(len(self.blank) - count, len(self.blank))

    def store(self, expression: Expression) -> Slot:
        """A variable with the value of this expression."""
        if isinstance(expression, Variable):
            return expression.slot
        if expression not in self._stored:
            if isinstance(expression, Constant):
                slot = self.constants[expression] = self.new_slot(expression.value)
                if expression.value is None or isinstance(expression.value, str):
                    self.texts[slot] = False
            else:
                self.steps.append(Assign(slot := self.new_slot(), expression))
                if isinstance(expression, Folded):
                    self.texts[slot] = True
            self._stored[expression] = slot
        return self._stored[expression]

    def stored(self, expression: Expression) -> Expression:
        """The same value, worked out just once. A constant stays one."""
        return expression if isinstance(expression, Constant) else Variable(self.store(expression))

    def condition(self, vertex: int | None, negated: bool = False) -> Condition:
        """What is known of a vertex, or of `true` for None. `negated` swaps true and false."""
        if vertex is None:
            return Condition.certain(ALWAYS)
        byte = self.conditions[vertex]
        if vertex not in self.engine.unsure_vertices:
            return Condition.certain(unless(Variable(byte)) if negated else Variable(byte))
        wanted = int(not negated)
        true = [value & VALUE_BITS == wanted for value in BYTES]
        unknown = [value & VALUE_BITS > 1 for value in BYTES]
        doubted = [value == _MISSING or value > VALUE_BITS for value in BYTES]
        sure, may = [value == wanted for value in BYTES], map(operator.or_, true, doubted)
        return Condition(*(Lookup(tuple(x), byte) for x in (true, unknown, doubted, sure, may)))

    def part(self, part: Part) -> Known:
        """What is known of a value; or of a condition, whose value is its byte."""
        if not isinstance(part, int):
            choices = len(self.choices(part))
            return self.value(part)._replace(values=choices + 1 if choices else None)
        _, unknown, doubted, *_ = self.condition(part)
        vacant, values = all_of(unknown, unless(doubted)), 2 if unknown is NEVER else len(BYTES)
        return Known(Variable(self.conditions[part]), unknown, doubted, vacant, values)

    def value(self, expr: e.Expr) -> Known:
        """What is known of an expression that is not a condition."""
        inputs, bare = self.engine.program.inputs, e.without_lets(expr)
        if isinstance(bare, e.Recalled) and bare.term:
            return self.recalled[bare.text]
        if isinstance(bare, e.Text):
            return Known(Constant(bare.text))
        if input := declaration_of(bare, inputs):
            reading = Variable(self.readings[input.name])
            unknown = self.is_unknown(reading, expr) if input.optional else NEVER
            return Known(reading, unknown, unknown)
        exact, variable = ExactValue(expr), Variable(self.new_slot())
        self.steps.append(Compute(variable.slot, exact, [self.readings[x] for x in exact.names]))
        is_finite = kind_of(expr, inputs) != "number" or isinstance(bare, e.Calendar)
        is_known = is_finite and not any(
            isinstance(part, e.Chain) and {*part.operators} & {*"*/"} for part in e.walk(expr)
        )
        if is_known and all(self.value(x).unknown is NEVER for x in e.names_in(expr).values()):
            return Known(variable, NEVER, *self.doubts_of(expr))
        unknown, (doubted, vacant) = self.is_unknown(variable, expr), self.doubts_of(expr)
        return Known(variable, unknown, all_of(any_of(unknown, doubted), unless(vacant)), vacant)

    def doubts_of(self, expr: e.Expr) -> tuple[Expression, Expression]:
        """Whether a term that this expression reads is doubted; and whether one is vacant."""
        terms = [self.recalled[name] for name in e.names_in(expr) if name in self.recalled]
        return any_of(*(term.doubted for term in terms)), any_of(*(term.vacant for term in terms))

    def unknown_value(self, expr: e.Expr) -> Constant:
        """The reading that an expression of this kind has when it is unknown."""
        if (kind := self.kind(expr)) == "choice":
            return Constant(len(self.choices(expr)))
        return Constant(None) if kind in e.TEXT_KINDS else NAN

    def is_unknown(self, value: Expression, expr: e.Expr) -> Expression:
        if (unknown := self.unknown_value(expr)) is NAN:
            return Compare(operator.ne, value, value)
        return Compare(operator.eq, value, unknown)

    def kind(self, part: Part) -> e.Kind:
        return "flag" if isinstance(part, int) else kind_of(part, self.engine.program.inputs)

    def choices(self, part: Part) -> list[str]:
        """The values that a choice lists; none for any other kind."""
        input = None if isinstance(part, int) else declaration_of(part, self.engine.program.inputs)
        return list(input.choices) if input else []

    def comparable(self, part: Part, value: Expression, is_exact: bool = False) -> Expression:
        """A form of a part's value that is equal for those that `==` takes to be the same."""
        if isinstance(part, int) and part in self.engine.unsure_vertices:
            return Lookup(tuple(byte & VALUE_BITS for byte in BYTES), self.store(value))
        return Folded(self.store(value)) if self.kind(part) == "text" and not is_exact else value

    def case_key(self, name: e.Name) -> Slot:
        """The variable with the key of an input that names a case."""
        reading = Variable(self.readings[name.text])
        return self.store(self.comparable(name, reading, self._exact_groups))

    def side(self, own: Sequence[Part], others: Sequence[Part]) -> tuple[KeySide, Known]:
        """One side of a key, whose parts are compared with `others`; and what is known of it."""
        parts = [self._key_part(*pair) for pair in zip(own, others, strict=True)]
        unknown = self.stored(any_of(*(part.unknown for part in parts)))
        vacant, doubted = any_of(*(x.vacant for x in parts)), any_of(*(x.doubted for x in parts))
        doubted = self.stored(all_of(doubted, unless(vacant)) if parts[1:] else doubted)
        sizes = tuple(filter(None, (part.values for part in parts)))
        side = KeySide(
            tuple(self.store(part.value) for part in parts),
            *(self.store(unknown), self.store(doubted)),
            sizes if len(sizes) == len(parts) else None,
        )
        return side, Known(NEVER, unknown, doubted, vacant)

    def _key_part(self, own: Part, other: Part) -> Known:
        known, lists = self.part(own), (self.choices(own), self.choices(other))
        if lists[0] == lists[1]:
            is_exact = self._exact_groups or "id" in (self.kind(own), self.kind(other))
            return known._replace(value=self.comparable(own, known.value, is_exact))
        # Two choices with different lists are compared by their texts, so both are numbered anew.
        spelling = str if tells_case_apart(*lists) else folded
        texts = sorted({str(spelling(choice)) for choices in lists for choice in choices})
        numbers = (*(texts.index(str(spelling(choice))) for choice in lists[0]), len(texts))
        return known._replace(value=Lookup(numbers, self.store(known.value)), values=len(texts) + 1)

    def match(self, matching: Matching) -> tuple[Match, Known, Known]:
        """A match, with what is known of its earlier side and of its present side."""
        earlier = present = self.side(matching.earlier, matching.present)
        if matching.present != matching.earlier:
            present = self.side(matching.present, matching.earlier)
        return Match(earlier[0], present[0], matching.is_across), earlier[1], present[1]
