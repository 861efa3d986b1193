"""Each term that looks back, made of windows.

Beside its value, a term gets its doubt: whether filling in the missing readings could change it.
As elsewhere, that is worked out value by value, and may be needless.
"""

import math
import operator
from typing import NamedTuple

from norms_dsl.circuit import Matching, Term
from norms_dsl.program import Program
from norms_dsl.syntax.printer import show
from reasoner.history.expressions import (
    ALWAYS,
    NEVER,
    Compare,
    Constant,
    Expression,
    Variable,
    all_of,
    any_of,
    unless,
    where,
    with_doubt,
)
from reasoner.history.keys import Match
from reasoner.history.operators.ages import CalendarAges
from reasoner.history.operators.calendar_latest import CalendarLatest
from reasoner.history.operators.distinct import Distinct
from reasoner.history.operators.extreme import Highest, Lowest
from reasoner.history.operators.latest import Latest
from reasoner.history.operators.previous import Previous
from reasoner.history.operators.stateless import Assign
from reasoner.history.operators.total import Count, Total
from reasoner.history.operators.window import Window, WindowOperator
from reasoner.history.plan.builder import NAN, VACANT, Builder, Condition, Known
from reasoner.history.plan.spans import calendar_ages, microseconds

_ZERO, _NONE_COUNTED = Constant(0), Constant(0.0)
_INFINITIES = Constant(-math.inf), Constant(math.inf)


class _Span(NamedTuple):
    """Which steps a window sees. The fields are those of `Window`."""

    match: Match | None = None
    since: Expression = NEVER
    least: int = 0
    most: float = math.inf
    in_steps: bool = True
    ages: CalendarAges | None = None

    def widened(self) -> "_Span":
        """From the present step back to the oldest, with every step in between.

        On a calendar, a step can leave the window before an earlier one does.
        """
        return self._replace(least=0, ages=self.ages and self.ages.widened())


class _Result(NamedTuple):
    """A term's `value`, whether that is `doubted`, and whether a step `matters` to it."""

    value: Expression
    doubted: Expression
    matters: Expression


class TermWriter:
    """Adds the operators for one `term` to a `builder`. A count need not pass its `cap`.

    `shown` is then the window whose steps an explanation gives, if there is one. If the term began
    after some cases did, its `gap` is a window that holds the last step which it never saw.
    """

    def __init__(self, builder: Builder, term: Term, cap: int | None) -> None:
        self._builder, self._term, self._cap = builder, term, cap
        self.shown: Window | None = None
        self.gap: Window | None = None
        self._span = _span_of(term, builder.engine.program)
        self._earlier, self._present = Known(NEVER), Known(NEVER)
        if term.match.written:
            match, self._earlier, self._present = builder.match(term.match)
            self._span = self._span._replace(match=match)
        self._since = Condition.certain(NEVER)
        if term.since is not None:
            self._since = builder.condition(term.since)

    def write(self) -> None:
        term, builder, name = self._term, self._builder, self._term.reading.text
        writers = {
            **{"previous": self._previous, "once": self._once, "always": self._once},
            **{"count": self._count, "sum": self._sum, "last": self._last},
            **{"highest": self._extreme, "lowest": self._extreme, "distinct": self._distinct},
        }
        value, doubted, matters = writers[term.function]()
        if term.match.earlier:
            lacks_key = self._present.unknown
            doubted = any_of(all_of(doubted, unless(lacks_key)), self._doubted_keys(matters))
            value = where(lacks_key, self._unknown(), value)
            if any_of(self._earlier.doubted, self._present.doubted) is not NEVER:
                builder.bounds.pop(name, None)
        if name in builder.engine.doubted:
            doubted = self._with_unseen_steps(value, doubted)

        doubted = builder.stored(doubted)
        if term.reading.kind == "flag":
            builder.readings[name] = builder.store(with_doubt(value, doubted))
            return
        reading = Variable(builder.readings[name])
        builder.steps.append(Assign(reading.slot, value))
        unknown = builder.is_unknown(reading, term.reading) if term.reading.optional else NEVER
        vacant = builder.stored(all_of(unknown, unless(doubted)))
        builder.recalled[name] = Known(reading, unknown, doubted, vacant)

    def _previous(self) -> _Result:
        def before(source: Expression, default: Constant, values: int | None) -> Expression:
            if source is NEVER:
                return NEVER
            span = self._span._replace(least=1, most=1)
            kind = Latest if span.match else Previous
            return Variable(self._add(kind, ALWAYS, span, source, default, values).target)

        operand = self._builder.part(self._term.operand)
        if isinstance(self._term.operand, int):  # its byte holds its doubt
            return _Result(before(operand.value, _ZERO, operand.values), NEVER, ALWAYS)
        doubted = before(operand.doubted, NEVER, 2)
        return _Result(before(operand.value, self._unknown(), operand.values), doubted, ALWAYS)

    def _once(self) -> _Result:
        """`always` is `once` with true and false swapped."""
        assert isinstance(self._term.operand, int)
        is_swapped, since = self._term.function == "always", self._since
        deciding = self._builder.condition(self._term.operand, is_swapped)
        span, widest = self._from(since.true), self._from(since.sure)
        self.shown = self._add(Latest, deciding.true, span)
        found = Variable(self.shown.found)
        value = unless(found) if is_swapped else found
        is_unknown = all_of(self._found(deciding.unknown, span), unless(found))

        matters, doubted = (
            any_of(deciding.may, deciding.unknown),
            self._found(deciding.doubted, widest),
        )
        if since.doubted is not NEVER:
            doubted = any_of(doubted, all_of(self._doubted_start(), self._found(matters, widest)))
        if doubted is not NEVER:
            is_settled = self._found(deciding.sure, self._from(since.may))
            doubted = all_of(doubted, unless(is_settled))
        return _Result(where(is_unknown, VACANT, value), doubted, matters)

    def _count(self) -> _Result:
        def count(flag: Expression, since: Expression) -> Window:
            return self._add(Count, flag, self._from(since), flag, _NONE_COUNTED)

        assert isinstance(self._term.operand, int)
        counted, since = self._builder.condition(self._term.operand), self._since
        self.shown = count(counted.true, since.true)
        value = Variable(self.shown.target)
        if counted.doubted is NEVER and since.doubted is NEVER:
            return _Result(value, NEVER, counted.may)
        least = Variable(count(counted.sure, since.may).target)
        most = Variable(count(counted.may, since.sure).target)
        self._builder.bounds[self._term.reading.text] = least, most
        return _Result(value, Compare(operator.lt, least, most), counted.may)

    def _sum(self) -> _Result:
        operand, when = self._operand_and_when()
        x, span, (bottom, top) = operand.value, self._from(self._since.true), _INFINITIES
        # An unknown number counts as both infinities, whose sum is unknown too.
        is_low = all_of(when.true, unless(Compare(operator.gt, x, bottom)))
        is_high = all_of(when.true, unless(Compare(operator.lt, x, top)))
        is_finite = all_of(when.true, Compare(operator.gt, x, bottom), Compare(operator.lt, x, top))
        self.shown = self._add(Total, is_finite, span, x, _NONE_COUNTED)
        low, high = self._found(is_low, span), self._found(is_high, span)
        total = Variable(self.shown.target)
        value = where(low, where(high, NAN, bottom), where(high, top, total))

        is_vacant = self._found(all_of(when.true, operand.vacant), span)
        doubted = any_of(self._doubted_steps(operand, when), all_of(low, high, unless(is_vacant)))
        return _Result(value, doubted, when.may)

    def _extreme(self) -> _Result:
        operand, when = self._operand_and_when()
        span, kind = (
            self._from(self._since.true),
            Highest if self._term.function == "highest" else Lowest,
        )
        self.shown = self._add(
            kind, all_of(when.true, unless(operand.unknown)), span, operand.value, NAN
        )
        has_unknown = self._found(all_of(when.true, operand.unknown), span)
        value = where(has_unknown, NAN, Variable(self.shown.target))
        return _Result(value, self._doubted_steps(operand, when), when.may)

    def _distinct(self) -> _Result:
        operand, when = self._operand_and_when()
        source = self._builder.comparable(self._term.operand, operand.value)
        is_counted, span = all_of(when.true, unless(operand.unknown)), self._from(self._since.true)
        self.shown = self._add(Distinct, is_counted, span, source, _NONE_COUNTED, operand.values)
        return _Result(Variable(self.shown.target), self._doubted_steps(operand, when), when.may)

    def _last(self) -> _Result:
        operand, when = self._operand_and_when()
        is_chosen = self._builder.stored(all_of(when.true, unless(operand.unknown)))
        unknown, values = self._unknown(), operand.values
        if values and isinstance(unknown.value, int):
            values = max(values, unknown.value + 1)
        span = self._from(self._since.true)
        self.shown = self._add(Latest, is_chosen, span, operand.value, unknown, values)

        doubted = self._doubted_start()
        is_unsure = all_of(when.may, unless(operand.vacant), any_of(when.doubted, operand.doubted))
        if (is_unsure := self._builder.stored(is_unsure)) is not NEVER:
            # A later step that is sure ends the doubt.
            widest = self._from(self._since.sure)
            latest = self._add(Latest, any_of(is_chosen, is_unsure), widest, is_unsure, NEVER, 2)
            doubted = any_of(doubted, Variable(latest.target))
        return _Result(Variable(self.shown.target), doubted, when.may)

    def _operand_and_when(self) -> tuple[Known, Condition]:
        return self._builder.part(self._term.operand), self._builder.condition(self._term.when)

    def _doubted_steps(self, operand: Known, when: Condition) -> Expression:
        """Whether the window has a step that may count, or whose value may be another."""
        is_unsure = all_of(when.may, any_of(when.doubted, operand.doubted))
        return any_of(self._found(is_unsure, self._from(self._since.sure)), self._doubted_start())

    def _doubted_start(self) -> Expression:
        return self._found(self._since.doubted, self._from(self._since.sure).widened())

    def _doubted_keys(self, matters: Expression) -> Expression:
        """Whether the present key is in doubt, or that of an earlier step which could matter."""
        match, _, least, most, in_steps, _ = self._span
        ages_others = in_steps and (least or most < math.inf)
        matters = ALWAYS if ages_others else any_of(matters, self._since.may)
        span = _Span() if in_steps else self._span.widened()._replace(match=None)
        if match and match.is_across:
            span = span._replace(match=self._builder.match(Matching(is_across=True))[0])
        earlier = self._found(all_of(self._earlier.doubted, matters), span)
        return any_of(self._present.doubted, all_of(earlier, unless(self._present.vacant)))

    def _with_unseen_steps(self, value: Expression, doubted: Expression) -> Expression:
        """The doubt of a term that began late: its own, and that of the steps before it began."""
        builder, term, name = self._builder, self._term, self._term.reading.text
        unseen = all_of(self._reaches_unseen_steps(), unless(self._present.vacant))
        if self.shown and term.function in ("once", "always", "last"):  # a later step decides
            unseen = all_of(unseen, unless(Variable(self.shown.found)))
        unseen = builder.stored(unseen)
        if term.function == "count" and (name in builder.bounds or doubted is NEVER):
            least, most = builder.bounds.get(name, (value, value))
            builder.bounds[name] = least, where(unseen, Constant(math.inf), most)
        reads_late_term = not builder.unseen.keys().isdisjoint(
            builder.engine.circuit.terms_behind(term.parts)
        )
        builder.unseen[name] = any_of(unseen, doubted) if reads_late_term else unseen
        return any_of(doubted, unseen)

    def _reaches_unseen_steps(self) -> Expression:
        """Whether the window is not yet full of steps that it has seen."""
        builder, span = self._builder, self._span.widened()
        if self._term.function == "previous":
            span = span._replace(most=1)
        never_set = Variable(builder.new_slot())  # but for the one step that a monitor puts in
        if span.match is None:
            self.gap = self._add(Latest, never_set, span._replace(since=self._since.sure))
            return Variable(self.gap.found)

        # The unseen steps may have had any key, and each key has its own ages in steps.
        any_key = builder.match(Matching(is_across=True))[0] if span.match.is_across else None
        outer = _Span() if span.in_steps else span
        self.gap = self._add(Latest, never_set, outer._replace(match=any_key))
        has_gap, own_key = Variable(self.gap.found), _Span(span.match)
        is_full = self._found(all_of(has_gap, self._since.sure), own_key)
        if span.in_steps and span.most < math.inf:
            seen = Variable(self._add(Count, has_gap, own_key, has_gap, _NONE_COUNTED).target)
            is_full = any_of(is_full, Compare(operator.gt, seen, Constant(span.most)))
        return all_of(has_gap, unless(is_full))

    def _unknown(self) -> Constant:
        reading = self._term.reading
        return VACANT if reading.kind == "flag" else self._builder.unknown_value(reading)

    def _from(self, since: Expression) -> _Span:
        return self._span._replace(since=since)

    def _found(self, flag: Expression, span: _Span) -> Expression:
        return NEVER if flag is NEVER else Variable(self._add(Latest, flag, span).found)

    def _add(
        self,
        kind: type[WindowOperator],
        flag: Expression,
        span: _Span,
        source: Expression = _ZERO,
        default: Constant = _ZERO,
        values: int | None = 1,
    ) -> Window:
        builder, slots = self._builder, self._builder.slots
        now = slots.clock if not span.in_steps else builder.new_slot() if span.match else slots.step
        window = Window(
            operator=CalendarLatest if kind is Latest and span.ages else kind,
            term=self._term.reading.text,
            title=show(self._term.reading),
            match=span.match,
            since=builder.store(span.since),
            least=span.least,
            most=span.most,
            in_steps=span.in_steps,
            ages=span.ages,
            now=now,
            moment=(slots.step, slots.clock, slots.row),
            flag=builder.store(flag),
            source=builder.store(source),
            target=builder.new_slot(default.value),
            default=default,
            found=builder.new_slot(),
            evidence=builder.new_slot(None),
            values=values,
            cap=self._cap if kind is Count else None,
        )
        if kind is not Distinct and window.source in builder.texts:
            builder.texts[window.target] = False
        builder.steps.append(window)
        return window


def _span_of(term: Term, program: Program) -> _Span:
    if (ages := term.ages) is None:
        return _Span()
    if ages.in_steps:
        return _Span(least=int(ages.least.value) if ages.least else 0, most=int(ages.most.value))
    least = math.ceil(microseconds(ages.least)) if ages.least else 0
    most = math.floor(microseconds(ages.most))
    counted = calendar_ages(
        ages, term.reading.term.rounding if term.reading.term else None, program
    )
    return _Span(least=least, most=most, in_steps=False, ages=counted)
