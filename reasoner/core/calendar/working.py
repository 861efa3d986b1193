"""Counting in working days and working hours, as a file's calendar states them.

A *time* is in microseconds since 1970 began in UTC, and a *day* is a local day, counted from
1 January 1970. A *shift* is an unbroken period of working time. Where a method takes `Integers`,
that is one value or a NumPy array of them.
"""

from datetime import date
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from norms_dsl.times import DAY, MICROSECONDS, SECONDS_IN, LocalCalendar, day_of_date, to_date
from reasoner.core.calendar.days import day_of, wall_time
from reasoner.core.calendar.zones import IntegerArray, Integers, for_each_day, seasons
from reasoner.errors import FactError

FIRST_YEAR, LAST_YEAR = 1900, 2199  # in which working hours are counted


class _Shifts(NamedTuple):
    """Every shift in some years, in order.

    Attributes:
        years: The years, in UTC.
        opens: When each shift starts.
        closes: When it ends.
        worked: The working time from the start of the years up to that end.
    """

    years: range
    opens: NDArray[np.int64]
    closes: NDArray[np.int64]
    worked: NDArray[np.int64]


class WorkingTime:
    """Counts in the working days and hours of one calendar. `working_time` gives a shared one.

    Each method raises `FactError` if it needs a year for which no holidays are listed, while other
    years have some.
    """

    def __init__(self, calendar: LocalCalendar) -> None:
        self._calendar = calendar
        self._zone = calendar.zone
        holidays = np.array(calendar.holidays, "datetime64[D]")
        self._days = np.busdaycalendar(calendar.working_days, holidays)
        self._years_with_holidays = {holiday.year for holiday in calendar.holidays}
        self._shifts: _Shifts | None = None
        self._day_after = lru_cache(2**14)(self._day_after_uncached)
        self._is_working_day = lru_cache(2**14)(self._is_working_day_uncached)

    def is_working_day(self, day: Integers) -> bool | NDArray[np.bool_]:
        """Whether a day is one of the week's working days, and no holiday."""
        return for_each_day(self._is_working_day, day) > 0

    def is_working(self, time: Integers) -> bool | NDArray[np.bool_]:
        """Whether a time is in a working day, and in its hours if there are any."""
        day, since_midnight = divmod(wall_time(time, self._zone), DAY)
        opens, closes = self._calendar.working_hours or (0, DAY)
        return self.is_working_day(day) & (since_midnight >= opens) & (since_midnight < closes)

    def day_after(self, day: Integers, working_days: int) -> Integers:
        """Return the day that is so many working days after a day, which itself is not counted."""
        return for_each_day(partial(self._day_after, working_days), day)

    def first_day_from(self, day: Integers) -> Integers:
        """Return this day if it is a working day, and otherwise the next that is."""
        return self.day_after(day - 1, 1)

    def time_after(self, start: Integers, length: Integers | int) -> Integers:
        """Return the first time at which this much working time has passed since the `start`.

        The `length` must be over 0.
        """
        if isinstance(start, np.ndarray):
            if not len(start):
                return start
            ends = self._end_of_work(start, length, int(start.min()), int(start.max()))
            if self._years_with_holidays:
                self._require_holidays_of_each(
                    day_of(start, self._zone), day_of(ends - 1, self._zone)
                )
            return ends
        end = int(self._end_of_work(start, length, start, start))
        if self._years_with_holidays:
            self._require_holidays(day_of(start, self._zone), day_of(end - 1, self._zone))
        return end

    def _end_of_work(
        self, start: int | np.ndarray, length: int | np.ndarray, earliest: int, latest: int
    ) -> IntegerArray:
        """Compute `time_after` for starts from `earliest` to `latest`, without checking holidays.

        For a single start, the result is a NumPy scalar.
        """
        first_year, last_year = _year_of(earliest), _year_of(latest)
        while True:
            shifts = self._shifts_of(first_year, last_year)
            goal = _worked(shifts, start) + length
            shift = shifts.worked.searchsorted(goal)  # the one in which the goal is reached
            if (shift.max() if shift.ndim else shift) < len(shifts.worked):
                return shifts.closes[shift] - (shifts.worked[shift] - goal)
            # The goal lies beyond these years, so try twice as many.
            doubled = min(shifts.years.stop + len(shifts.years), LAST_YEAR)
            last_year = max(shifts.years.stop, doubled)

    def time_between(self, start: int, end: int) -> int:
        """Return the working time that passes between two times."""
        shifts = self._shifts_of(_year_of(min(start, end)), _year_of(max(start, end)))
        return int(_worked(shifts, end) - _worked(shifts, start))

    def holidays_between(self, first: int, last: int) -> list[date]:
        """Return the holidays on the week's working days, from one day to another, inclusive."""
        days = self._days.holidays.astype(np.int64)
        return list(map(to_date, days[(days >= first) & (days <= last)].tolist()))

    def _is_working_day_uncached(self, day: int) -> int:
        self._require_holidays(day, day)
        return int(np.is_busday(np.datetime64(day, "D"), busdaycal=self._days))

    def _day_after_uncached(self, working_days: int, day: int) -> int:
        start = np.datetime64(day, "D")
        last = np.busday_offset(start, working_days, "backward", busdaycal=self._days)
        found = int(last.astype(np.int64))
        self._require_holidays(day + 1, found)
        return found

    def _require_holidays_of_each(self, firsts: np.ndarray, lasts: np.ndarray) -> None:
        """Do `_require_holidays` for many ranges of days, given as their first and last days.

        Of the ranges that start on one day, only the longest needs checking.
        """
        earliest = firsts.min()
        longest = np.zeros(firsts.max() - earliest + 1, np.int64)  # by first day, from the earliest
        np.maximum.at(longest, firsts - earliest, lasts - firsts + 1)
        for index in np.flatnonzero(longest).tolist():
            first = earliest + index
            self._require_holidays(first, first + longest[index] - 1)

    def _require_holidays(self, first: int, last: int) -> None:
        """Raise `FactError` if these days reach a year with no holidays, while others have some."""
        if not self._years_with_holidays:
            return
        for year in range(to_date(first).year, to_date(last).year + 1):
            if year not in self._years_with_holidays:
                raise FactError(
                    f"working time is counted from {to_date(first)} and needs the holidays of "
                    f"{year}, but none are listed",
                    "add a `holidays` line for it; if it has none, list a day that is not worked",
                )

    def _shifts_of(self, first: int, last: int) -> _Shifts:
        """Return shifts that cover at least these years. They are cached until more are needed."""
        if known := self._shifts:
            if first in known.years and last in known.years:
                return known
            first = min(first, known.years.start)
            last = max(last, known.years[-1])
        if first < FIRST_YEAR or last > LAST_YEAR:
            raise FactError(f"working hours are counted only from {FIRST_YEAR} to {LAST_YEAR}")
        self._shifts = shifts = self._list_shifts(range(first, last + 1))
        return shifts

    def _list_shifts(self, years: range) -> _Shifts:
        """Compute every shift in these years, taking one period of the zone's offset at a time."""
        assert self._calendar.working_hours is not None
        first_second = day_of_date(date(years.start, 1, 1)) * SECONDS_IN["day"]
        last_second = day_of_date(date(years.stop, 1, 1)) * SECONDS_IN["day"]
        periods = []
        for season in seasons(first_second, last_second, self._zone):
            start, end, offset = (seconds * MICROSECONDS for seconds in season)
            days = np.arange(start // DAY - 1, end // DAY + 2)
            days = days[np.is_busday(days.astype("datetime64[D]"), busdaycal=self._days)]
            opens_and_closes = np.add.outer(days * DAY - offset, self._calendar.working_hours)
            periods.append(opens_and_closes.clip(start, end))
        # An empty shift at the end gives every time in the years one that is not over.
        opens, closes = np.concatenate([*periods, [[end, end]]]).T.copy()
        return _Shifts(years, opens, closes, worked=np.cumsum(closes - opens))


@lru_cache(64)
def working_time(calendar: LocalCalendar) -> WorkingTime:
    """Return the `WorkingTime` of a calendar, which its users share for the sake of its caches."""
    return WorkingTime(calendar)


def _year_of(time: int) -> int:
    """The year of a time, in UTC."""
    return to_date(time // DAY).year


def _worked(shifts: _Shifts, time: int | np.ndarray) -> IntegerArray:
    """Return the working time from the start of the shifts' years up to a time within them.

    For a single time, the result is a NumPy scalar.
    """
    shift = shifts.closes.searchsorted(time)  # the first that is not over
    left_of_shift = shifts.closes[shift] - np.maximum(time, shifts.opens[shift])
    worked: IntegerArray = shifts.worked[shift] - left_of_shift
    return worked
