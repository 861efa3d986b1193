"""Compiles each term that looks back, such as `count(late within 5 steps)`, into windows.

A *window* is an operator that remembers the steps in some scope at which a flag was true, and gives
their latest value, their total, or the like. Nothing is evaluated here: the methods add windows to
the plan, and return expressions over their results.

Beside its value, a term gets its *doubt*: whether filling in the missing readings could change it.
That is worked out value by value, so it may report doubt where there is none. A condition is `sure`
where it is true and not in doubt, and `may` hold where it is true or in doubt. A value is *vacant*
where it is unknown only because there is no step to take it from.

A term *began late* if it was added to the rules of a running monitor. It is then also in doubt
while its window reaches back to steps that it never saw.

A term's `since` condition restarts its window. Its *match*, such as `per (vendor = payee)`, keeps
the steps whose *earlier* key, `vendor`, equals this step's *present* key, `payee`. A `Known`
describes a value, and a `Condition` a condition, by expressions such as `unknown` and `doubted`. An
operand that is an `int` is the number of a condition. Of a window's results, `found` says that it
has a step, and `target` is its value. `NEVER` is the constant false, so `x is NEVER` means that no
facts can make `x` true.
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


class _Scope(NamedTuple):
    """Which steps a window sees. The fields are those of `Window`."""

    match: Match | None = None
    since: Expression = NEVER
    least: int = 0
    most: float = math.inf
    in_steps: bool = True
    ages: CalendarAges | None = None

    def widened(self) -> "_Scope":
        """Return a scope with every step from the present one back to this scope's oldest.

        On a calendar, a step can leave the window before an earlier one does, so that needs a
        margin.
        """
        return self._replace(least=0, ages=self.ages and self.ages.widened())


class _Result(NamedTuple):
    """The expressions that a term compiles to.

    Attributes:
        value: The term's value.
        doubted: Whether a missing reading could change it.
        matters: Whether the present step could affect the term, now or later.
    """

    value: Expression
    doubted: Expression
    matters: Expression


class TermWriter:
    """Adds the operators for one term to a builder.

    Args:
        builder: The plan so far, which has all that the term reads.
        term: The term to compile.
        cap: For a count, a number from which all values have the same effect, if there is one.

    Attributes:
        shown: After `write`, the window whose steps an explanation lists, if there is one.
        gap: After `write`, for a term that began late, the window that holds the last step which it
            never saw.
    """

    def __init__(self, builder: Builder, term: Term, cap: int | None) -> None:
        self._builder, self._term, self._cap = builder, term, cap
        self.shown: Window | None = None
        self.gap: Window | None = None
        self._scope = _scope_of(term, builder.engine.program)
        self._earlier = self._present = Known(NEVER)  # the two keys of its match
        if term.match.written:
            match, self._earlier, self._present = builder.match(term.match)
            self._scope = self._scope._replace(match=match)
        self._since = Condition.certain(NEVER)
        if term.since is not None:
            self._since = builder.condition(term.since)

    def write(self) -> None:
        """Add the operators that set the term's reading, and record its doubt in the builder."""
        term, builder = self._term, self._builder
        name = term.reading.text
        writers = {
            "previous": self._previous,
            "once": self._once,
            "always": self._once,
            "count": self._count,
            "sum": self._sum,
            "last": self._last,
            "highest": self._extreme,
            "lowest": self._extreme,
            "distinct": self._distinct,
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
        builder.operators.append(Assign(reading.slot, value))
        unknown = builder.is_unknown(reading, term.reading) if term.reading.optional else NEVER
        vacant = builder.stored(all_of(unknown, unless(doubted)))
        builder.recalled[name] = Known(reading, unknown, doubted, vacant)

    def _previous(self) -> _Result:
        """Compile `previous(X)`, by delaying both X and its doubt by one step."""

        def delayed(source: Expression, default: Constant, domain_size: int | None) -> Expression:
            if source is NEVER:
                return NEVER
            scope = self._scope._replace(least=1, most=1)
            kind = Latest if scope.match else Previous
            window = self._add_window(kind, ALWAYS, scope, source, default, domain_size)
            return Variable(window.target)

        operand = self._builder.part(self._term.operand)
        if isinstance(self._term.operand, int):  # a condition, whose byte holds its doubt
            return _Result(delayed(operand.value, _ZERO, operand.domain_size), NEVER, ALWAYS)
        doubted = delayed(operand.doubted, NEVER, domain_size=2)
        value = delayed(operand.value, self._unknown(), operand.domain_size)
        return _Result(value, doubted, ALWAYS)

    def _once(self) -> _Result:
        """Compile `once(C)`, or `always(C)`, which is `not once(not C)`.

        A step in doubt makes no difference if the window has another that surely decides the term.
        """
        assert isinstance(self._term.operand, int)
        since = self._since
        is_swapped = self._term.function == "always"
        deciding = self._builder.condition(self._term.operand, is_swapped)
        scope = self._scope_since(since.true)
        widest = self._scope_since(since.sure)
        self.shown = self._add_window(Latest, deciding.true, scope)
        found = Variable(self.shown.found)
        value = unless(found) if is_swapped else found
        is_unknown = all_of(self._found(deciding.unknown, scope), unless(found))

        matters = any_of(deciding.may, deciding.unknown)
        doubted = self._found(deciding.doubted, widest)
        if since.doubted is not NEVER:
            doubted = any_of(doubted, all_of(self._doubted_start(), self._found(matters, widest)))
        if doubted is not NEVER:
            is_settled = self._found(deciding.sure, self._scope_since(since.may))
            doubted = all_of(doubted, unless(is_settled))
        return _Result(where(is_unknown, VACANT, value), doubted, matters)

    def _count(self) -> _Result:
        """Compile `count(C)`, which is in doubt where its lower and upper bounds differ.

        For example, with two steps at which C surely held and one at which it is in doubt, the
        bounds are 2 and 3.
        """

        def count(flag: Expression, since: Expression) -> Window:
            return self._add_window(Count, flag, self._scope_since(since), flag, _NONE_COUNTED)

        assert isinstance(self._term.operand, int)
        since = self._since
        counted = self._builder.condition(self._term.operand)
        self.shown = count(counted.true, since.true)
        value = Variable(self.shown.target)
        if counted.doubted is NEVER and since.doubted is NEVER:
            return _Result(value, NEVER, counted.may)
        least = Variable(count(counted.sure, since.may).target)
        most = Variable(count(counted.may, since.sure).target)
        self._builder.bounds[self._term.reading.text] = least, most
        return _Result(value, Compare(operator.lt, least, most), counted.may)

    def _sum(self) -> _Result:
        """Compile `sum(X when C)`. Finite values are added up, and infinities are tracked apart."""
        operand, when = self._operand_and_when()
        number = operand.value
        scope = self._scope_since(self._since.true)
        bottom, top = _INFINITIES
        # An unknown number counts as both infinities, whose sum is unknown too.
        is_low = all_of(when.true, unless(Compare(operator.gt, number, bottom)))
        is_high = all_of(when.true, unless(Compare(operator.lt, number, top)))
        is_finite = all_of(
            when.true, Compare(operator.gt, number, bottom), Compare(operator.lt, number, top)
        )
        self.shown = self._add_window(Total, is_finite, scope, number, _NONE_COUNTED)
        has_low, has_high = self._found(is_low, scope), self._found(is_high, scope)
        total = Variable(self.shown.target)
        value = where(has_low, where(has_high, NAN, bottom), where(has_high, top, total))

        is_vacant = self._found(all_of(when.true, operand.vacant), scope)
        doubted = any_of(
            self._doubted_steps(operand, when), all_of(has_low, has_high, unless(is_vacant))
        )
        return _Result(value, doubted, when.may)

    def _extreme(self) -> _Result:
        """Compile `highest(X when C)` or `lowest(X when C)`, which is unknown if any X is."""
        operand, when = self._operand_and_when()
        scope = self._scope_since(self._since.true)
        kind = Highest if self._term.function == "highest" else Lowest
        self.shown = self._add_window(
            kind, all_of(when.true, unless(operand.unknown)), scope, operand.value, NAN
        )
        has_unknown = self._found(all_of(when.true, operand.unknown), scope)
        value = where(has_unknown, NAN, Variable(self.shown.target))
        return _Result(value, self._doubted_steps(operand, when), when.may)

    def _distinct(self) -> _Result:
        """Compile `distinct(X when C)`, the number of different known values."""
        operand, when = self._operand_and_when()
        source = self._builder.comparable(self._term.operand, operand.value)
        is_counted = all_of(when.true, unless(operand.unknown))
        scope = self._scope_since(self._since.true)
        self.shown = self._add_window(
            Distinct, is_counted, scope, source, _NONE_COUNTED, operand.domain_size
        )
        return _Result(Variable(self.shown.target), self._doubted_steps(operand, when), when.may)

    def _last(self) -> _Result:
        """Compile `last(X when C)`, the latest known value."""
        operand, when = self._operand_and_when()
        is_chosen = self._builder.stored(all_of(when.true, unless(operand.unknown)))
        unknown = self._unknown()
        domain_size = operand.domain_size
        if domain_size and isinstance(unknown.value, int):
            domain_size = max(domain_size, unknown.value + 1)
        scope = self._scope_since(self._since.true)
        self.shown = self._add_window(Latest, is_chosen, scope, operand.value, unknown, domain_size)

        doubted = self._doubted_start()
        is_unsure = all_of(when.may, unless(operand.vacant), any_of(when.doubted, operand.doubted))
        is_unsure = self._builder.stored(is_unsure)
        if is_unsure is not NEVER:
            # A later step that is sure ends the doubt.
            widest = self._scope_since(self._since.sure)
            latest = self._add_window(
                Latest, any_of(is_chosen, is_unsure), widest, is_unsure, NEVER, 2
            )
            doubted = any_of(doubted, Variable(latest.target))
        return _Result(Variable(self.shown.target), doubted, when.may)

    def _operand_and_when(self) -> tuple[Known, Condition]:
        """Describe the X and the C of a term such as `sum(X when C)`."""
        return self._builder.part(self._term.operand), self._builder.condition(self._term.when)

    def _doubted_steps(self, operand: Known, when: Condition) -> Expression:
        """Build a flag: there is doubt about the window's start, or a step's `when` or value."""
        is_unsure = all_of(when.may, any_of(when.doubted, operand.doubted))
        return any_of(
            self._found(is_unsure, self._scope_since(self._since.sure)), self._doubted_start()
        )

    def _doubted_start(self) -> Expression:
        """Build a flag: the window has a step at which its `since` condition was in doubt."""
        return self._found(self._since.doubted, self._scope_since(self._since.sure).widened())

    def _doubted_keys(self, matters: Expression) -> Expression:
        """Build a flag: the present key is in doubt, or that of an earlier step which `matters`.

        Where ages are counted in steps, every step matters, since it makes the others of its key
        older.
        """
        match, in_steps = self._scope.match, self._scope.in_steps
        ages_others = in_steps and (self._scope.least or self._scope.most < math.inf)
        matters = ALWAYS if ages_others else any_of(matters, self._since.may)
        scope = _Scope() if in_steps else self._scope.widened()._replace(match=None)
        if match and match.is_across:
            scope = scope._replace(match=self._builder.match(Matching(is_across=True))[0])
        earlier = self._found(all_of(self._earlier.doubted, matters), scope)
        return any_of(self._present.doubted, all_of(earlier, unless(self._present.vacant)))

    def _with_unseen_steps(self, value: Expression, doubted: Expression) -> Expression:
        """Return the doubt of a term that began late: its own, or that of steps it never saw.

        It also records the latter in the builder, and lifts a count's upper bound to infinity
        there.
        """
        builder, term = self._builder, self._term
        name = term.reading.text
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
        """Add the `gap` window, and build a flag: the term's scope still has an unseen step."""
        builder = self._builder
        scope = self._scope.widened()
        if self._term.function == "previous":
            scope = scope._replace(most=1)
        # No operator sets this flag. An upgraded monitor does, once, for the last unseen step.
        never_set = Variable(builder.new_slot())
        if scope.match is None:
            self.gap = self._add_window(Latest, never_set, scope._replace(since=self._since.sure))
            return Variable(self.gap.found)

        # The unseen steps may have had any key, and each key has its own ages in steps.
        any_key = builder.match(Matching(is_across=True))[0] if scope.match.is_across else None
        outer = _Scope() if scope.in_steps else scope
        self.gap = self._add_window(Latest, never_set, outer._replace(match=any_key))
        has_gap = Variable(self.gap.found)
        own_key = _Scope(scope.match)
        is_full = self._found(all_of(has_gap, self._since.sure), own_key)
        if scope.in_steps and scope.most < math.inf:
            seen = Variable(
                self._add_window(Count, has_gap, own_key, has_gap, _NONE_COUNTED).target
            )
            is_full = any_of(is_full, Compare(operator.gt, seen, Constant(scope.most)))
        return all_of(has_gap, unless(is_full))

    def _unknown(self) -> Constant:
        """Return the reading that this term has when it is unknown."""
        reading = self._term.reading
        return VACANT if reading.kind == "flag" else self._builder.unknown_value(reading)

    def _scope_since(self, since: Expression) -> _Scope:
        """Return the term's scope, restarted at each step where `since` is true."""
        return self._scope._replace(since=since)

    def _found(self, flag: Expression, scope: _Scope) -> Expression:
        """Add a window, and return a flag for whether `flag` was true at any step in `scope`."""
        return NEVER if flag is NEVER else Variable(self._add_window(Latest, flag, scope).found)

    def _add_window(
        self,
        kind: type[WindowOperator],
        flag: Expression,
        scope: _Scope,
        source: Expression = _ZERO,
        default: Constant = _ZERO,
        domain_size: int | None = 1,
    ) -> Window:
        """Add a window to the plan, and return it.

        Args:
            kind: The operator that runs it.
            flag: Whether a step counts.
            scope: Which steps it sees.
            source: The value that it takes from each step that counts.
            default: Its result when the operator gives none.
            domain_size: How many values `source` can have, if it is a whole number from 0.
        """
        builder, slots = self._builder, self._builder.slots
        if not scope.in_steps:
            now = slots.clock
        elif scope.match:  # each key counts its own steps
            now = builder.new_slot()
        else:
            now = slots.step
        window = Window(
            operator=CalendarLatest if kind is Latest and scope.ages else kind,
            term=self._term.reading.text,
            title=show(self._term.reading),
            match=scope.match,
            since=builder.store(scope.since),
            least=scope.least,
            most=scope.most,
            in_steps=scope.in_steps,
            ages=scope.ages,
            now=now,
            moment=(slots.step, slots.clock, slots.row),
            flag=builder.store(flag),
            source=builder.store(source),
            target=builder.new_slot(default.value),
            default=default,
            found=builder.new_slot(),
            evidence=builder.new_slot(None),
            domain_size=domain_size,
            cap=self._cap if kind is Count else None,
        )
        if kind is not Distinct and window.source in builder.texts:
            builder.texts[window.target] = False
        builder.operators.append(window)
        return window


def _scope_of(term: Term, program: Program) -> _Scope:
    """Return the scope that a term's `within` gives, before its `since` and its match."""
    if (ages := term.ages) is None:
        return _Scope()
    if ages.in_steps:
        return _Scope(least=int(ages.least.value) if ages.least else 0, most=int(ages.most.value))
    least = math.ceil(microseconds(ages.least)) if ages.least else 0
    most = math.floor(microseconds(ages.most))
    rounding = term.reading.term.rounding if term.reading.term else None
    counted = calendar_ages(ages, rounding, program)
    return _Scope(least=least, most=most, in_steps=False, ages=counted)
