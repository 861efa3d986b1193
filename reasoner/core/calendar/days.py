"""The days and months of local clocks. Each function takes one value, or a NumPy array of them.

A *time* is in microseconds since 1970 began in UTC, and a *day* is counted from 1 January 1970. A
*wall time* is what a zone's clocks show, in microseconds, counted as if they were in UTC.
"""

from calendar import monthrange
from datetime import MAXYEAR, MINYEAR, date
from functools import lru_cache, partial

from norms_dsl.times import DAY, MICROSECONDS, day_of_date, to_date
from reasoner.core.calendar.zones import Integers, for_each_day, offset_at, offset_of_local


def wall_time(time: Integers, zone: str) -> Integers:
    """Return what the zone's clocks show at a time."""
    return time + offset_at(time // MICROSECONDS, zone) * MICROSECONDS


def first_time_showing(wall: Integers, zone: str) -> Integers:
    """Return the time at which the zone's clocks show a wall time.

    If a change of the clocks repeats or skips that wall time, the offset from before it is used.
    """
    return wall - offset_of_local(wall // MICROSECONDS, zone) * MICROSECONDS


def last_time_showing(wall: Integers, zone: str) -> Integers:
    """Return the time at which the zone's clocks show a wall time.

    If a change of the clocks repeats or skips that wall time, it could mean two times. This gives
    the later one.
    """
    seconds = wall // MICROSECONDS
    before = offset_of_local(seconds, zone, fold=0)
    after = offset_of_local(seconds, zone, fold=1)
    lower_offset = before + (after - before) * (after < before)  # `min`, for arrays too
    return wall - lower_offset * MICROSECONDS


def day_of(time: Integers, zone: str) -> Integers:
    """Return the local day on which a time falls."""
    return wall_time(time, zone) // DAY


def end_of_day(day: Integers, zone: str) -> Integers:
    """Return the last microsecond of a local day."""
    return first_time_showing((day + 1) * DAY, zone) - 1


def add_months(time: Integers, months: int, zone: str) -> Integers:
    """Move a time by some months, keeping its local day of the month and its time of day.

    If the new month has no such day, its last day is taken.
    """
    day, since_midnight = divmod(wall_time(time, zone), DAY)
    moved = for_each_day(partial(_day_in_month, months), day)
    return last_time_showing(moved * DAY + since_midnight, zone)


@lru_cache(2**14)
def _day_in_month(months: int, day: int) -> int:
    """Move a day by some months, to at most the month's last day, within the years 1 to 9999."""
    start = to_date(day)
    year, month = divmod(start.year * 12 + start.month - 1 + months, 12)
    if not MINYEAR <= year <= MAXYEAR:
        return day_of_date(date.max if year > MAXYEAR else date.min)
    return day_of_date(date(year, month + 1, min(start.day, monthrange(year, month + 1)[1])))


def month_of(day: Integers) -> Integers:
    """Return the month in which a day falls, counted from January 1970.

    It uses only arithmetic, so it serves arrays too. Years are taken to start in March, which puts
    each leap day last. They repeat in *eras* of 400 years, or 146,097 days.
    """
    era, day_of_era = divmod(day + 719_468, 146_097)  # from 1 March of the year 0
    leap_days = day_of_era // 1460 - day_of_era // 36_524 + day_of_era // 146_096
    year = (day_of_era - leap_days) // 365
    day_of_year = day_of_era - (365 * year + year // 4 - year // 100)
    months_since_march = (5 * day_of_year + 2) // 153
    month: Integers = (era * 400 + year - 1970) * 12 + months_since_march + 2
    return month


def higher(first: Integers, second: Integers | int) -> Integers:
    """Return the greater of two whole numbers, or the greater in each row of arrays of them."""
    return first + (second - first) * (second > first)
