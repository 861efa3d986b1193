"""Computing a deadline from a start and a span, such as 6 months or 3 working days.

Duties and windows that look back both count this way. Times are in microseconds since 1970 began
in UTC. Where a method takes `Integers`, the start may be one time or a NumPy array of them.
"""

from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Literal

from norms_dsl.caching import cached_property
from norms_dsl.syntax.expressions import Rounding
from norms_dsl.times import DAY, LocalCalendar
from reasoner.core.calendar.days import (
    add_months,
    day_of,
    end_of_day,
    higher,
    last_time_showing,
    wall_time,
)
from reasoner.core.calendar.zones import Integers

if TYPE_CHECKING:
    from reasoner.core.calendar.working import WorkingTime

# How the amount of a span is counted, and what it is.
Measure = Literal[
    "elapsed",  # microseconds, whatever the clocks show
    "local",  # microseconds on local clocks, as for a span that is written in days
    # Microseconds from an input, which has no unit. A whole number of days is counted both as
    # "elapsed" and as "local", and ends at the later of the two.
    "read",
    "months",
    "working days",
    "working time",  # in microseconds
    "by time",  # the deadline itself
    "by date",  # a date's reading, in microseconds; the deadline is the end of that day
]


@dataclass(frozen=True)
class Span:
    """A way of counting from a start to a deadline. The amount to count is given to each method.

    Attributes:
        measure: How the amount is counted, and in what unit.
        calendar: The time zone, working days, working hours and holidays.
        rounding: Whether the deadline is put off to the end of its day, or of a working day.
    """

    measure: Measure
    calendar: LocalCalendar
    rounding: Rounding | None = None

    def deadline(self, start: Integers, amount: Integers | int, paused: int = 0) -> Integers:
        """Return the last time at which a duty is not late.

        Args:
            start: When the duty opened.
            amount: The length of the span, in its `measure`. With an array of starts it may be
                an array too, except for months and working days.
            paused: For how long the count has stood still, as `time_between` gives it.

        Raises:
            FactError: If the count reaches a year whose holidays are not listed.
        """
        end = self.unrounded_end(start, amount, paused)
        if self.rounding:
            day = day_of(end, self.calendar.zone)
            if self.rounding != "day":
                day = self._working.first_day_from(day)
            end = end_of_day(day, self.calendar.zone)
        if self.measure in ("by time", "by date"):  # one that has passed gives way to the start
            return higher(start + paused, end)
        return end

    def passed_at(self, start: int, amount: int) -> int | None:
        """Return the deadline that `by` states, if it had passed at the `start`; otherwise None."""
        if self.measure not in ("by time", "by date"):
            return None
        stated = self.deadline(self._end(start, amount), amount)
        return stated if stated < start else None

    def _end(self, start: Integers, amount: Integers | int) -> Integers:
        """Return when the span is up, with no pause or rounding. It is not for working time."""
        zone = self.calendar.zone
        match self.measure:
            case "elapsed":
                return start + amount
            case "months":
                return add_months(start, int(amount), zone)
            case "working days":
                return end_of_day(self._working.day_after(day_of(start, zone), int(amount)), zone)
            case "by time" | "by date":
                stated = amount + 0 * start  # with a value for each start
                return stated if self.measure == "by time" else end_of_day(stated // DAY, zone)
        local_end = last_time_showing(wall_time(start, zone) + amount, zone)
        if self.measure == "local":
            return local_end
        elapsed_end = start + amount
        # This is used as a factor, since it may differ from row to row.
        is_whole_days: Integers | bool = amount % DAY == 0
        return elapsed_end + higher(local_end - elapsed_end, 0) * is_whole_days

    def time_between(self, start: int, end: int) -> int:
        """Return how much of a span passes between two times: working time, if it counts that."""
        is_working = self.measure == "working time"
        return self._working.time_between(start, end) if is_working else end - start

    def unrounded_end(self, start: Integers, amount: Integers | int, paused: int) -> Integers:
        """Return when the span is up, before any rounding. For `by`, it may precede the start.

        The arguments are as for `deadline`.
        """
        if self.measure == "working time":
            return self._working.time_after(start, amount + paused)
        return self._end(start, amount) + paused

    @property
    def counts_work(self) -> bool:
        """Whether it needs the calendar's working days."""
        return self.measure in ("working days", "working time") or self.rounding == "working day"

    @property
    def disorder(self) -> int:
        """A bound, in microseconds, on how much earlier the span of a later start can be up.

        A month from 30 January at 15:00 ends on the last day of February at 15:00. A month from
        31 January at 09:00 ends earlier, on that day at 09:00. The same happens to spans of days
        when the clocks change.
        """
        return {"months": 2 * DAY, "local": DAY}.get(self.measure, 0)

    def holidays_skipped(self, start: int, amount: int, paused: int) -> list[date]:
        """Return the holidays that put off a deadline, in its count or in its rounding.

        The arguments are as for `deadline`.
        """
        zone = self.calendar.zone
        if self.measure == "working time":
            first = day_of(start, zone)
        elif self.measure == "working days":
            first = day_of(start, zone) + 1
        elif self.rounding == "working day":
            first = day_of(self.unrounded_end(start, amount, paused), zone)
        else:
            return []
        last = day_of(self.deadline(start, amount, paused) - 1, zone)
        return self._working.holidays_between(first, last)

    @cached_property
    def _working(self) -> "WorkingTime":
        from reasoner.core.calendar.working import working_time

        return working_time(self.calendar)
