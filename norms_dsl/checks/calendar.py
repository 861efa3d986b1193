"""Checks that the clock and the calendar can measure the program's deadlines and windows.

The clock may be a time, a date, or a duration such as the time since a case began. A *term* looks
back over a window of earlier steps, and a *period* is a length in months, years or working time.

A term's `ages` are the bounds of its `within`, and a `rounding` is a `rounded up to a ...`. A
deadline's `operand` is what follows its `within`, `by` or `before`. A length `is_working_time` if
it is in working hours or minutes.
"""

from collections.abc import Sequence

from norms_dsl.diagnostics import Report
from norms_dsl.program import Program
from norms_dsl.syntax import expressions as e
from norms_dsl.syntax.printer import show
from norms_dsl.syntax.statements import Norm, Pause
from norms_dsl.times import SECONDS_IN

_NO_DAYS = "a clock that is a duration has no days to round to"
_GIVE_A_TIME = "give the rules a clock that is a time or a date"


def check_calendar(program: Program, terms: Sequence[e.Lookback], report: Report) -> None:
    """Report the lengths, roundings and pauses that the clock cannot measure.

    Args:
        program: A program whose expressions are resolved.
        terms: All its terms that look back.
        report: Takes the errors.
    """
    for duration in dict.fromkeys(spans_of(program, terms)):
        _check_length(duration, program, report)
    lengths: list[e.Expr] = [term.ages.most for term in terms if term.ages]
    for norm in program.norms.values():
        if norm.deadline and norm.deadline.operand:
            lengths.append(e.without_lets(norm.deadline.operand))
        if norm.deadline and norm.deadline.rounding and program.timeline.clock_kind == "duration":
            report.error(norm.deadline.span, _NO_DAYS, _GIVE_A_TIME)
        if norm.pause:
            _check_pause(norm, norm.pause, report)
    for term in terms:
        if term.rounding and program.timeline.clock_kind == "duration":
            report.error(term.span, _NO_DAYS, _GIVE_A_TIME)
    for length in lengths:
        if isinstance(length, e.Period) and length.is_working and not length.value:
            help = "for the same day, write `within 0 days rounded up to a working day`"
            report.error(length.span, "a span of working time must be longer than 0", help)


def spans_of(program: Program, terms: Sequence[e.Lookback]) -> list[e.Duration]:
    """List the literal lengths of time, such as `5 days`, in deadlines and terms' windows."""
    lengths = []
    for norm in program.norms.values():
        if norm.deadline and norm.deadline.word == "within" and norm.deadline.operand:
            lengths.append(e.without_lets(norm.deadline.operand))
    for term in terms:
        if term.ages:
            lengths += filter(None, term.ages)
    return [
        length for length in lengths if isinstance(length, e.Duration) and length.unit != "step"
    ]


def _check_length(length: e.Duration, program: Program, report: Report) -> None:
    """Report a length of time that this kind of clock, or this calendar, cannot count."""
    timeline = program.timeline
    if timeline.clock_kind == "duration" and isinstance(length, e.Period):
        message = f"a clock that is a duration has no calendar, and `{show(length)}` needs one"
        report.error(length.span, message, _GIVE_A_TIME)
    elif timeline.clock_kind == "date" and (
        length.is_working_time or 0 < length.value < SECONDS_IN["day"]
    ):
        message = f"the clock is a date, so it cannot count `{show(length)}`"
        report.error(
            length.span, message, "count in days, or give the rules a clock that is a time"
        )
    elif length.is_working_time and timeline.calendar.working_hours is None:
        message = f"`{show(length)}` needs the hours of a working day"
        report.error(length.span, message, "add a line such as `working hours 09:00 to 17:00`")


def _is_in_working_days(length: e.Expr) -> bool:
    literal = e.without_lets(length)
    return isinstance(literal, e.Period) and literal.unit == "working day"


def _check_pause(norm: Norm, pause: Pause, report: Report) -> None:
    """Report a pause unless the norm has a deadline on the clock that is not in working days."""
    deadline = norm.deadline
    if deadline is None:
        if norm.by is None:  # or else that may be a deadline with an error of its own
            help = "to suspend a ban or a standing duty, attack it with an argument"
            report.error(pause.span, "only a norm with a deadline can be paused", help)
    elif not deadline.is_on_clock:
        help = "give it a deadline such as `within 4 hours` or `by due`"
        report.error(pause.span, "only a deadline on the clock can be paused", help)
    elif deadline.operand and _is_in_working_days(deadline.operand):
        message = "a deadline in working days cannot be paused, since it counts only whole days"
        help = (
            "`working hours` can be paused, but they count from the trigger, not from its day's end"
        )
        report.error(pause.span, message, help)
