"""How a duty's deadline was counted, for an explanation."""

from norms_dsl.times import MICROSECONDS
from reasoner.core.calendar.spans import Span
from reasoner.core.past import Count
from reasoner.errors import FactError
from reasoner.history.duties.ledger import NO_PAUSES, Duty
from reasoner.history.duties.rule import Rule


def count_of(rule: Rule, duty: Duty) -> Count | None:
    """None unless the deadline is in months or working time, is rounded, paused or had passed."""
    span, (since, total, number, latest) = rule.deadline.span, duty.pauses
    if duty.pauses == NO_PAUSES and rule.deadline.is_on_clock and not _gives_its_due(span, duty):
        return None
    is_plain = span.measure not in ("months", "working days", "working time") and not span.rounding
    passed = span.passed_at(duty.clock, duty.amount)
    if is_plain and duty.pauses == NO_PAUSES and passed is None:
        return None
    end = span.unrounded_end(duty.clock, duty.amount, total)
    return Count(
        ends=end / MICROSECONDS if since is None else None,
        holidays=tuple(
            span.holidays_skipped(duty.clock, duty.amount, total) if since is None else ()
        ),
        passed=None if passed is None else passed / MICROSECONDS,
        pauses=number,
        latest_pauses=tuple((start / MICROSECONDS, end / MICROSECONDS) for start, end in latest),
        paused_for=total / MICROSECONDS,
        paused_since=None if since is None else since / MICROSECONDS,
    )


def _gives_its_due(span: Span, duty: Duty) -> bool:
    """Whether the span does. A duty that earlier rules opened keeps the deadline that they gave."""
    try:
        return bool(span.deadline(duty.clock, duty.amount) == duty.due)
    except FactError:
        return False
