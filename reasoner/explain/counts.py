"""Saying how a calendar counted a deadline, and why a time is or is not a working one.

A duty's *count* runs from when it opens to its deadline. It may skip holidays and hours off work,
be paused, and be rounded up, as to the end of a day. Times are in seconds.
"""

from collections.abc import Iterator, Sequence
from datetime import date

from norms_dsl.diagnostics import joined
from norms_dsl.numbers import Exact
from norms_dsl.program import Program
from norms_dsl.syntax.expressions import Period, without_lets
from norms_dsl.syntax.printer import show
from norms_dsl.times import WEEKDAYS, LocalCalendar, show_duration, show_time, to_datetime
from reasoner.core.past import Count, DutyStory

END_OF_DAY = "23:59:59.999999"

_MOST_HOLIDAYS = 12


def count_in_words(program: Program, norm: str, story: DutyStory) -> Iterator[str]:
    """Yield sentences on when a duty's count started, what it skipped, and when it ended.

    There are none for a plain deadline, such as `within 2 hours`.
    """
    count = story.counted
    deadline = program.norms[norm].deadline
    start = story.opened.time
    if count is None or start is None or deadline is None or deadline.operand is None:
        return
    length = without_lets(deadline.operand)
    period = length if isinstance(length, Period) else None
    if deadline.word == "by":
        opening = f"It is due by {show(deadline.operand)}"
    elif period and period.unit == "working day":
        opening = f"It counts {show(period)} after {_show_day(program, start)}"
    else:
        opening = f"It counts {show(period or deadline.operand)} from {_show_time(program, start)}"
    if count.pauses:
        is_working_time = period is not None and period.is_working_time
        opening += f", and {_describe_pauses(program, count, is_working_time)}"
    yield f"{opening}."
    if count.passed is not None:
        passed = _show_time(program, count.passed)
        yield f"That was {passed}, before it opened, so it had no time left."
        return
    if count.ends is None:  # it is paused
        return

    # Holidays put off a count in working time itself. Other counts meet them only in rounding.
    holidays = f"the {_describe_holidays(count.holidays)}" if count.holidays else ""
    count_skips_them = period is not None and period.is_working
    ending = f"Skipping {holidays}, that" if holidays and count_skips_them else "That"
    ending += f" runs to {_show_time(program, count.ends)}"
    if deadline.rounding and story.due and story.due.time and story.due.time != count.ends:
        past = f", past {holidays}," if holidays and not count_skips_them else ""
        ending += f", and is rounded up{past} to {_show_time(program, story.due.time)}"
    yield f"{ending}."


def why_working(calendar: LocalCalendar, time: Exact, is_working: bool, is_date: bool) -> str:
    """Say why `working` is true or false of a time or a date, as in `a holiday`."""
    day = to_datetime(time, calendar.zone).date()
    if day in calendar.holidays:
        return "a holiday"
    weekday = f"a {WEEKDAYS[day.weekday()].title()}"
    if not calendar.working_days[day.weekday()]:
        return f"{weekday}, which is no working day"
    if is_date or calendar.working_hours is None:
        return f"{weekday}, which is a working day"
    return f"{'within' if is_working else 'outside'} the working hours of {weekday}"


def _describe_pauses(program: Program, count: Count, is_working_time: bool) -> str:
    """Say when a count was paused, and for how long in all."""
    pauses = [
        f"from {_show_time(program, start)} to {_show_time(program, end)}"
        for start, end in count.latest_pauses
    ]
    listed = joined(pauses)
    if count.pauses > len(pauses):
        listed = f"{count.pauses:,} times, of late {listed}"
    show_length = _show_working_time if is_working_time else show_duration
    return f"was paused {listed}, for {show_length(count.paused_for)}"


def _show_working_time(seconds: float) -> str:
    """Format a length of working time in hours at most, since 24 working hours are not a day."""
    hours, rest = divmod(seconds, 3600)
    parts = []
    if hours:
        parts.append("1 hour" if hours == 1 else f"{hours:.0f} hours")
    if rest or not hours:
        parts.append(show_duration(round(rest, 6)))
    return f"{' '.join(parts)} of working time"


def _describe_holidays(days: Sequence[date]) -> str:
    if len(days) > _MOST_HOLIDAYS:
        return f"{len(days):,} holidays from {days[0]} to {days[-1]}"
    noun = "holidays" if len(days) > 1 else "holiday"
    return f"{noun} {joined(list(map(str, days)))}"


def _show_day(program: Program, time: float) -> str:
    """Format the local date of a time with its weekday, as in `Monday 2026-01-05`."""
    day = to_datetime(time, program.timeline.clock_calendar.zone).date()
    return f"{WEEKDAYS[day.weekday()].title()} {day}"


def _show_time(program: Program, time: float) -> str:
    """Format a time as the rules' clock has it: a duration, a day, or a day and a time of day."""
    timeline = program.timeline
    if timeline.clock_kind == "duration":
        return show_duration(time)
    if timeline.clock_kind == "date":
        return _show_day(program, time)
    time_of_day = show_time(time, timeline.zone).partition(" ")[2]
    if time_of_day == END_OF_DAY:
        return f"the end of {_show_day(program, time)}"
    return f"{_show_day(program, time)} {time_of_day or '00:00'}"
