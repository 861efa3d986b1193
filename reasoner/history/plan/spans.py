"""Converts the lengths that a file writes, in deadlines and in windows, into spans and amounts.

A `Span` is a way of counting from a start to an end. Its *measure* is the unit, such as elapsed
microseconds, months or working days, and an *amount* is a length in that unit. A deadline under
`by` has no length: its measure is "by time" or "by date", and its amount is the end itself.

In the syntax tree, an `e.Duration` is a literal length, whose `exact` is in seconds. An `e.Period`
is one that only a calendar can count: months, years or working time. A *rounding* comes from
`rounded up to a ...`, which puts off the end of the count.
"""

import math
from fractions import Fraction

from norms_dsl.numbers import as_fraction, read_number
from norms_dsl.program import Program
from norms_dsl.syntax import expressions as e
from norms_dsl.syntax.kinds import kind_of
from norms_dsl.syntax.statements import Deadline
from norms_dsl.times import MICROSECONDS
from reasoner.core.calendar.spans import Measure, Span
from reasoner.history.clock import LONGEST
from reasoner.history.operators.ages import Age, CalendarAges


def span_of_deadline(deadline: Deadline, program: Program) -> Span:
    """Return the way in which a deadline on the clock, `within` or `by`, is counted."""
    assert deadline.operand is not None
    measure: Measure = "by time"
    if deadline.word == "within":
        measure = _measure_of(deadline.operand, program)
    elif kind_of(deadline.operand, program.inputs) == "date":
        measure = "by date"
    return Span(measure, program.timeline.clock_calendar, deadline.rounding)


def calendar_ages(
    ages: e.Ages, rounding: e.Rounding | None, program: Program
) -> CalendarAges | None:
    """Return the limits of a window `within A to B`, if a calendar is needed to count them.

    It returns None if both are plain elapsed time, with no rounding.
    """

    def age(length: e.Duration, rounding: e.Rounding | None = None) -> Age:
        span = Span(_measure_of(length, program), program.timeline.clock_calendar, rounding)
        return Age(span, amount_of(length))

    least = age(ages.least) if ages.least and ages.least.value else None
    most = age(ages.most, rounding)
    if not rounding and all(limit.span.measure == "elapsed" for limit in (least, most) if limit):
        return None
    return CalendarAges(least, most)


def amount_of(length: e.Duration) -> int:
    """Return a literal length as months, as working days, or otherwise as whole microseconds."""
    if isinstance(length, e.Period):
        if not length.is_working:
            return length.months
        if length.unit == "working day":
            return int(read_number(length.text))
        return math.ceil(microseconds(length))
    return math.floor(microseconds(length))


def microseconds(duration: e.Duration) -> Fraction:
    """Return a literal duration in exact microseconds, cut to at most `LONGEST`."""
    return as_fraction(min(duration.exact, Fraction(LONGEST, MICROSECONDS))) * MICROSECONDS


def _measure_of(length: e.Expr, program: Program) -> Measure:
    """Choose the unit in which a length is counted.

    Outside UTC, a day need not be 24 hours. So a length in days or weeks, or one that reads a date,
    goes by `"local"` clocks. One that comes from a duration input has no unit, and is `"read"`.
    """
    if isinstance(period := e.without_lets(length), e.Period):
        if not period.is_working:
            return "months"
        return "working days" if period.unit == "working day" else "working time"
    if program.timeline.clock_calendar.zone == "UTC" or getattr(period, "value", None) == 0:
        return "elapsed"
    leaves = [part for part in e.walk(length) if not e.operands_of(part)]
    if any(getattr(leaf, "unit", None) in ("day", "week") for leaf in leaves):
        return "local"
    kinds = {kind_of(leaf, program.inputs) for leaf in leaves if isinstance(leaf, e.Name)}
    return "local" if "date" in kinds else "read" if "duration" in kinds else "elapsed"
