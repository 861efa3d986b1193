"""Describes how a duty's deadline was counted, for an explanation.

A deadline's *span* is its way of counting, such as in months or in working days, and a duty's
*amount* is its length in that unit.

A *duty* is one instance of a norm with a deadline. Its `clock` is when it opened, and its `due` is
its deadline. Its `pauses` come from `paused while`: `since` is when the present one began, if any,
and `total` is how far the finished ones have put the deadline off. All are in microseconds.
"""

from norms_dsl.times import MICROSECONDS
from reasoner.core.calendar.spans import Span
from reasoner.core.past import Count
from reasoner.errors import FactError
from reasoner.history.duties.ledger import NO_PAUSES, Duty
from reasoner.history.duties.rule import Rule


def count_of(rule: Rule, duty: Duty) -> Count | None:
    """Describe how a duty's deadline came about, with times in seconds.

    Returns None if there is nothing to explain. There is something only if the deadline is in
    months or working time, is rounded, has been paused, or had passed when the duty opened.
    """
    span, pauses = rule.deadline.span, duty.pauses
    if pauses == NO_PAUSES and rule.deadline.is_on_clock and not _gives_its_due(span, duty):
        return None
    is_plain = span.measure not in ("months", "working days", "working time") and not span.rounding
    passed = span.passed_at(duty.clock, duty.amount)
    if is_plain and pauses == NO_PAUSES and passed is None:
        return None
    end = span.unrounded_end(duty.clock, duty.amount, pauses.total)
    is_running = pauses.since is None
    holidays = span.holidays_skipped(duty.clock, duty.amount, pauses.total) if is_running else ()
    return Count(
        ends=end / MICROSECONDS if is_running else None,
        holidays=tuple(holidays),
        passed=None if passed is None else passed / MICROSECONDS,
        pauses=pauses.number,
        latest_pauses=tuple(
            (start / MICROSECONDS, stop / MICROSECONDS) for start, stop in pauses.latest
        ),
        paused_for=pauses.total / MICROSECONDS,
        paused_since=None if pauses.since is None else pauses.since / MICROSECONDS,
    )


def _gives_its_due(span: Span, duty: Duty) -> bool:
    """Whether counting `span` from the duty's opening gives the deadline that it has.

    It may not after the rules were edited, since a duty keeps the deadline that it was given.
    """
    try:
        return bool(span.deadline(duty.clock, duty.amount) == duty.due)
    except FactError:
        return False
