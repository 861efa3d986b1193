"""Type checking of sums and products, and the conversions that dates and months need.

A *kind* is the type of a value. Times, dates and durations are all numbers of seconds, so most
arithmetic on them stays a plain `Chain`. A *period*, such as `6 months`, has no fixed length, and a
date has no time zone. Where that matters, a `Calendar` call is put into the expression.

A `Chain` is operands with an operator between each two, as in `a + b - c`. `RESULTS` gives the kind
of each allowed operation: a time minus a time is a duration, for example. A `span` is a place in
the file's text.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from norms_dsl.diagnostics import Report
from norms_dsl.source import Span
from norms_dsl.syntax import expressions as e
from norms_dsl.syntax.kinds import RESULTS, show_kind
from norms_dsl.times import LocalCalendar

_ADD_IT = "add it to a time or a date, and compare those, as in `at > start + 1 month`"


class Typed(NamedTuple):
    """A resolved expression and its kind, which is None once an error in it has been reported."""

    expr: e.Expr
    kind: e.Kind | None


def as_date(time: e.Expr, calendar: LocalCalendar) -> e.Calendar:
    """Wrap a time in the call that gives its local day."""
    return e.Calendar(time.span, "as date", time, calendar, "date")


@dataclass(frozen=True)
class Arithmetic:
    """Checks arithmetic under one file's `calendar`, and adds errors to the `report`."""

    calendar: LocalCalendar
    report: Report

    def chain(self, expr: e.Chain, operands: list[Typed]) -> Typed:
        """Check a sum or a product from left to right, given its checked `operands`.

        Two things need the calendar: adding months, and adding to a date anything but whole days,
        which gives a time. There, all that is to the left is wrapped in a `Calendar` call, which
        becomes the first operand of the rest of the chain.
        """
        # What has been checked so far is `head`, followed by each of `operators` with its operand
        # in `tail`. Its kind is `kind`.
        head, kind = operands[0]
        operators: list[str] = []
        tail: list[e.Expr] = []

        def so_far(span: Span) -> e.Expr:
            return e.Chain(span, tuple(operators), (head, *tail)) if operators else head

        for operator, right in zip(expr.operators, operands[1:], strict=True):
            span = expr.span.to(right.expr.span)
            left_span = expr.span.to(tail[-1].span) if tail else head.span
            if "period" in (kind, right.kind):
                left = Typed(so_far(left_span), kind)
                head, kind = self._with_months(span, left, operator, right)
                if kind is None:
                    return Typed(expr, None)
                operators, tail = [], []
                continue

            if kind == "date":
                right = self.literal_as_date(right)
            elif right.kind == "date" and not operators:
                head, kind = self.literal_as_date(Typed(head, kind))
            result = RESULTS.get((str(kind), operator, str(right.kind)))
            if result is None:
                self._report_mismatch(span, str(kind), operator, str(right.kind))
                return Typed(expr, None)

            becomes_a_time = False
            if result == "date":
                duration = right.expr if kind == "date" else so_far(left_span)
                becomes_a_time = not _is_whole_days(duration)
            operators.append(operator)
            tail.append(right.expr)
            kind = result
            if becomes_a_time:
                head = e.Calendar(span, "as time", so_far(span), self.calendar, "time")
                kind = "time"
                operators, tail = [], []
        return Typed(so_far(expr.span), kind)

    def _with_months(self, span: Span, left: Typed, operator: str, right: Typed) -> Typed:
        """Check `left operator right`, where one side is a period.

        Months or years may be added to a time or a date, or subtracted from one. Anything else is
        reported, and gives a result with no kind.
        """
        start, added = (right, left) if left.kind == "period" and operator == "+" else (left, right)
        period = e.without_lets(added.expr)
        if not isinstance(period, e.Period) or period.is_working or operator not in "+-":
            self.refuse_periods([left, right])
            return Typed(left.expr, None)
        if start.kind != "time" and start.kind != "date":
            self.refuse_periods([added])
            return Typed(left.expr, None)
        calendar = self.calendar if start.kind == "time" else self.calendar.for_dates()
        months = period.months if operator == "+" else -period.months
        call = e.Calendar(span, "add months", start.expr, calendar, start.kind, months)
        return Typed(call, start.kind)

    def _report_mismatch(self, span: Span, left: str, operator: str, right: str) -> None:
        """Report that the operator does not apply to the kinds `left` and `right`."""
        help = None
        if "number" in (left, right) and operator in "+-":
            help = "give it a unit, as in `30 minutes` or `x * 1 minute`"
        elif {left, right} == {"time", "date"} and operator == "-":
            help = "a deadline on a date is `by due`; the days between are `day(a) - day(b)`"
        message = f"{show_kind(left)} `{operator}` {show_kind(right)} has no meaning"
        self.report.error(span, message, help)

    def refuse_periods(self, operands: list[Typed]) -> bool:
        """Report an error for the first operand that is a period. Returns whether one was."""
        for expr, kind in operands:
            if kind == "period" and isinstance(period := e.without_lets(expr), e.Period):
                if period.is_working:
                    help = "to look back, write `once(a within 5 working days)`"
                    self.report.error(expr.span, "working units stand only in `within`", help)
                else:
                    message = f"a {period.unit} has no fixed length, so it is no duration"
                    self.report.error(expr.span, message, _ADD_IT)
                return True
        return False

    def literal_as_date(self, value: Typed) -> Typed:
        """Convert a literal with no time of day to a date. Other values are left as they are."""
        literal = e.without_lets(value.expr)
        if isinstance(literal, e.Instant) and literal.is_bare_date:
            return Typed(as_date(value.expr, self.calendar), "date")
        return value

    def with_times_as_dates(self, sides: list[Typed]) -> list[Typed]:
        """If any side of a comparison is a date, convert each side that is a time to its day.

        Two times that are compared with each other would lose their hours, so that is an error.
        """
        kinds = [side.kind for side in sides]
        if "date" not in kinds:
            return sides
        if ("time", "time") in pairwise(kinds):
            help = "join two comparisons with `and`"
            message = "this compares a time both with a date and with another time"
            self.report.error(sides[0].expr.span.to(sides[-1].expr.span), message, help)
        return [
            Typed(as_date(side.expr, self.calendar), "date") if side.kind == "time" else side
            for side in sides
        ]


def _is_whole_days(duration: e.Expr) -> bool:
    """Whether a duration is a literal whole number of days, written in days or weeks."""
    literal = e.without_lets(duration)
    return isinstance(literal, e.Duration) and literal.is_whole_days
