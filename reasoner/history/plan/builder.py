"""Allocates variables, and collects the operators that set them, while a plan is compiled.

Nothing is evaluated here. The methods return `Expression`s, which are evaluated at each step, and
*slots*, which are the numbers of variables.

A *vertex* is a condition in the program's circuit, by its number, and its value at a step is a
*byte*: 0 for false, 1 for true, 2 or 3 for unknown, and higher bits for doubt. A `Part` is either a
vertex or an expression for a value. A *term* is an expression that looks back.

A value is *doubted* if filling in a missing reading could change it. It is *vacant* if it is
unknown and no reading could change that, as `previous(amount)` is at a case's first step.

A term's value is read like an input, through a name that is an `e.Recalled`. The engine's
`unsure_vertices` are the conditions that can be unknown or doubted, so any other's byte is just 0
or 1. A *match*, such as `per (vendor = payee)`, compares an earlier step's key with the present
step's. A `Matching` is one as the circuit has it, and a `Match` is its compiled form. A *choice* is
an input with a list of values, whose reading is an index into that list.
"""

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

PlanOperator = Stateless | Window | DutyPlan

BYTES = range(16)  # the values of a condition's byte, as in `core/encodings/block.lp`
NAN = Constant(math.nan)
VACANT = Constant(3)  # the byte of a condition that is unknown for certain

_MISSING = 2  # the byte of an atom that lacks a reading


class Condition(NamedTuple):
    """Flags that describe a condition at a step.

    Attributes:
        true: It is true.
        unknown: It is neither true nor false.
        doubted: A missing reading could change it.
        sure: It is true, and not doubted.
        may: It is true, or doubted.
    """

    true: Expression
    unknown: Expression
    doubted: Expression
    sure: Expression
    may: Expression

    @classmethod
    def certain(cls, true: Expression) -> "Condition":
        """Describe a condition that is never unknown or doubted, from the flag of its truth."""
        return cls(true, NEVER, NEVER, true, true)


class Known(NamedTuple):
    """Expressions that describe a value at a step.

    Attributes:
        value: The value itself.
        unknown: Whether it is unknown.
        doubted: Whether a missing reading could change it.
        vacant: Whether it is unknown and not doubted, because there is no step to take it from.
        domain_size: How many values it can have, if it is a whole number from 0. Otherwise None.
    """

    value: Expression
    unknown: Expression = NEVER
    doubted: Expression = NEVER
    vacant: Expression = NEVER
    domain_size: int | None = None


class Builder:
    """Allocates variables, and collects the operators that set them.

    Args:
        engine: The engine of the program that is being compiled.
        exact_groups: Whether cases and keys tell apart texts that differ only in letter case.

    Attributes:
        operators: The operators so far, in the order in which they must run.
        slots: The variables that every step has.
        blank: Each variable's value before any operator sets it.
        readings: By name, the variable of each of the engine's inputs, terms included.
        conditions: By vertex, the variable with its byte, for those that are compiled so far.
        recalled: By name, the description of each compiled term that is a value and not a flag.
        bounds: By the name of a `count` that can be in doubt, the least and the most that it could
            be.
        unseen: By the name of a term that was added to a running monitor, whether steps that it
            never saw could change it.
        constants: The variable of each constant.
        texts: For each variable that holds text, whether its letter case is folded.
    """

    def __init__(self, engine: Engine, exact_groups: bool) -> None:
        self.engine = engine
        self._exact_groups = exact_groups
        self.operators: list[PlanOperator] = []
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
        self.blank[self.slots.clock] = 0
        self.blank[self.slots.amendments] = ()
        self.blank[self.slots.switches] = engine.override_codes.neutral
        self._stored: dict[Expression, Slot] = {}

    def new_slot(self, blank: Value = False) -> Slot:
        """Allocate a variable, which holds `blank` until an operator sets it."""
        self.blank.append(blank)
        return len(self.blank) - 1

    def new_slots(self, count: int) -> range:
        """Allocate `count` consecutive variables, which start as False."""
        self.blank += [False] * count
        return range(len(self.blank) - count, len(self.blank))

    def store(self, expression: Expression) -> Slot:
        """Return a variable that holds an expression's value, and add an operator for it if needed.

        Equal expressions share one variable, and a constant needs no operator.
        """
        if isinstance(expression, Variable):
            return expression.slot
        if expression not in self._stored:
            if isinstance(expression, Constant):
                slot = self.constants[expression] = self.new_slot(expression.value)
                if expression.value is None or isinstance(expression.value, str):
                    self.texts[slot] = False
            else:
                slot = self.new_slot()
                self.operators.append(Assign(slot, expression))
                if isinstance(expression, Folded):
                    self.texts[slot] = True
            self._stored[expression] = slot
        return self._stored[expression]

    def stored(self, expression: Expression) -> Expression:
        """Return an equivalent expression that is cheap to repeat: a variable, or a constant."""
        return expression if isinstance(expression, Constant) else Variable(self.store(expression))

    def condition(self, vertex: int | None, negated: bool = False) -> Condition:
        """Describe the condition at a vertex that is compiled already.

        Args:
            vertex: The vertex, or None for a condition that is always true.
            negated: Whether to describe the vertex's negation.
        """
        if vertex is None:
            return Condition.certain(ALWAYS)
        slot = self.conditions[vertex]
        if vertex not in self.engine.unsure_vertices:
            return Condition.certain(unless(Variable(slot)) if negated else Variable(slot))
        wanted = int(not negated)
        true = tuple(byte & VALUE_BITS == wanted for byte in BYTES)
        doubted = tuple(byte == _MISSING or byte > VALUE_BITS for byte in BYTES)
        return Condition(
            true=Lookup(true, slot),
            unknown=Lookup(tuple(byte & VALUE_BITS > 1 for byte in BYTES), slot),
            doubted=Lookup(doubted, slot),
            sure=Lookup(tuple(byte == wanted for byte in BYTES), slot),
            may=Lookup(tuple(true[byte] or doubted[byte] for byte in BYTES), slot),
        )

    def part(self, part: Part) -> Known:
        """Describe a value; or a condition, in which case the value is its byte."""
        if not isinstance(part, int):
            choices = len(self.choices(part))
            return self.value(part)._replace(domain_size=choices + 1 if choices else None)
        condition = self.condition(part)
        return Known(
            value=Variable(self.conditions[part]),
            unknown=condition.unknown,
            doubted=condition.doubted,
            vacant=all_of(condition.unknown, unless(condition.doubted)),
            domain_size=2 if condition.unknown is NEVER else len(BYTES),
        )

    def value(self, expr: e.Expr) -> Known:
        """Describe an expression that is not a condition, and add an operator for it if needed."""
        bare = e.without_lets(expr)
        if isinstance(bare, e.Recalled) and bare.term:
            return self.recalled[bare.text]
        if isinstance(bare, e.Text):
            return Known(Constant(bare.text))
        if input := declaration_of(bare, self.engine.program.inputs):
            reading = Variable(self.readings[input.name])
            unknown = self.is_unknown(reading, expr) if input.optional else NEVER
            return Known(reading, unknown=unknown, doubted=unknown)

        exact = ExactValue(expr)
        variable = Variable(self.new_slot())
        sources = [self.readings[name] for name in exact.names]
        self.operators.append(Compute(variable.slot, exact, sources))
        doubted, vacant = self.doubts_of(expr)
        if self._is_always_known(expr):
            return Known(variable, unknown=NEVER, doubted=doubted, vacant=vacant)
        unknown = self.is_unknown(variable, expr)
        doubted = all_of(any_of(unknown, doubted), unless(vacant))
        return Known(variable, unknown, doubted, vacant)

    def _is_always_known(self, expr: e.Expr) -> bool:
        """Whether a computed value can never be NaN.

        A number may be infinite, so any arithmetic on it may be undefined. So may any product or
        quotient.
        """
        if self.kind(expr) == "number" and not isinstance(e.without_lets(expr), e.Calendar):
            return False
        for part in e.walk(expr):
            if isinstance(part, e.Chain) and not {"*", "/"}.isdisjoint(part.operators):
                return False
        return all(self.value(name).unknown is NEVER for name in e.names_in(expr).values())

    def doubts_of(self, expr: e.Expr) -> tuple[Expression, Expression]:
        """Return two flags: whether any term in `expr` is doubted, and whether any is vacant."""
        terms = [self.recalled[name] for name in e.names_in(expr) if name in self.recalled]
        return any_of(*(term.doubted for term in terms)), any_of(*(term.vacant for term in terms))

    def unknown_value(self, expr: e.Expr) -> Constant:
        """Return the reading that stands for unknown in an expression of this kind.

        That is the number after the last choice, None for a text, and otherwise NaN.
        """
        if (kind := self.kind(expr)) == "choice":
            return Constant(len(self.choices(expr)))
        return Constant(None) if kind in e.TEXT_KINDS else NAN

    def is_unknown(self, value: Expression, expr: e.Expr) -> Expression:
        """Build the test of whether `value`, which has the kind of `expr`, is unknown."""
        if (unknown := self.unknown_value(expr)) is NAN:
            return Compare(operator.ne, value, value)
        return Compare(operator.eq, value, unknown)

    def kind(self, part: Part) -> e.Kind:
        """Return the kind of a value, or `"flag"` for a condition."""
        return "flag" if isinstance(part, int) else kind_of(part, self.engine.program.inputs)

    def choices(self, part: Part) -> list[str]:
        """Return the values that a part lists if it is a choice, and otherwise an empty list."""
        input = None if isinstance(part, int) else declaration_of(part, self.engine.program.inputs)
        return list(input.choices) if input else []

    def comparable(self, part: Part, value: Expression, is_exact: bool = False) -> Expression:
        """Normalise a part's value, so that values which the rules take to be equal are equal.

        A condition's byte loses its bits of doubt. A text has its letter case folded, unless
        `is_exact`.
        """
        if isinstance(part, int) and part in self.engine.unsure_vertices:
            return Lookup(tuple(byte & VALUE_BITS for byte in BYTES), self.store(value))
        return Folded(self.store(value)) if self.kind(part) == "text" and not is_exact else value

    def case_key(self, name: e.Name) -> Slot:
        """Return the variable with the normalised value of an input on the `case` line."""
        reading = Variable(self.readings[name.text])
        return self.store(self.comparable(name, reading, self._exact_groups))

    def side(self, own: Sequence[Part], others: Sequence[Part]) -> tuple[KeySide, Known]:
        """Compile one side of a match, such as `vendor` in `per (vendor = payee)`.

        Args:
            own: The parts of this side.
            others: The parts of the other side, with which they will be compared.

        Returns:
            The side's variables; and whether its key is unknown, doubted or vacant, as a `Known`
            whose `value` is not used.
        """
        parts = [self._key_part(part, other) for part, other in zip(own, others, strict=True)]
        unknown = self.stored(any_of(*(part.unknown for part in parts)))
        vacant = any_of(*(part.vacant for part in parts))
        doubted = any_of(*(part.doubted for part in parts))
        if len(parts) > 1:  # one vacant part leaves the key unknown, whatever the others are
            doubted = all_of(doubted, unless(vacant))
        doubted = self.stored(doubted)
        sizes = tuple(part.domain_size for part in parts if part.domain_size)
        side = KeySide(
            parts=tuple(self.store(part.value) for part in parts),
            unknown=self.store(unknown),
            doubted=self.store(doubted),
            sizes=sizes if len(sizes) == len(parts) else None,
        )
        return side, Known(NEVER, unknown, doubted, vacant)

    def _key_part(self, own: Part, other: Part) -> Known:
        """Describe one part of a key, in a form that can be compared with the `other` side's."""
        known = self.part(own)
        own_choices, other_choices = self.choices(own), self.choices(other)
        if own_choices == other_choices:
            is_exact = self._exact_groups or "id" in (self.kind(own), self.kind(other))
            return known._replace(value=self.comparable(own, known.value, is_exact))
        # Two choices with different lists are compared by their texts, so both are numbered anew.
        spelling = str if tells_case_apart(own_choices, other_choices) else folded
        texts = sorted({str(spelling(choice)) for choice in (*own_choices, *other_choices)})
        numbers = (*(texts.index(str(spelling(choice))) for choice in own_choices), len(texts))
        renumbered = Lookup(numbers, self.store(known.value))
        return known._replace(value=renumbered, domain_size=len(texts) + 1)

    def match(self, matching: Matching) -> tuple[Match, Known, Known]:
        """Compile a match. Returns it, with the descriptions of its earlier and present keys."""
        earlier, earlier_key = self.side(matching.earlier, matching.present)
        present, present_key = earlier, earlier_key
        if matching.present != matching.earlier:
            present, present_key = self.side(matching.present, matching.earlier)
        return Match(earlier, present, matching.is_across), earlier_key, present_key
