"""The language's times and durations, which are numbers of seconds.

A time counts from the start of 1970 in UTC, and is rounded to a microsecond. A date is the time at
which that day starts in UTC, whatever the file's zone, so two dates are whole days apart.
"""

import math
from datetime import UTC, date, datetime, timedelta, tzinfo
from fractions import Fraction
from functools import cache
from typing import NamedTuple

from norms_dsl.diagnostics import NormError, suggest
from norms_dsl.numbers import Exact, as_fraction, show_number, simplest

SECONDS_IN = {"week": 604_800, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}
UNITS: dict[str, int | Fraction] = {**SECONDS_IN, "millisecond": Fraction(1, 1000)}
MICROSECONDS = 1_000_000  # in a second
DAY = SECONDS_IN["day"] * MICROSECONDS
WEEKDAYS = "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"

# The units that only a calendar can count, each with about how many seconds it counts for.
CALENDAR_UNITS = {"year": 31_556_952, "month": 2_629_746}
CALENDAR_UNITS |= {f"working {unit}": SECONDS_IN[unit] for unit in ("day", "hour", "minute")}

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LOCAL_EPOCH = datetime(1970, 1, 1)
_FIRST_ORDINAL, _LAST_ORDINAL = EPOCH.toordinal(), date.max.toordinal()

# A day inside the years 1 to 9999, so that any zone's local time is a `datetime` too.
EARLIEST, LATEST = -62_135_510_400.0, 253_402_214_400.0


class LocalCalendar(NamedTuple):
    """What a file says of the calendar.

    Attributes:
        zone: The name of its time zone.
        working_days: For each day of the week from Monday, whether it is worked.
        working_hours: When work starts and ends on such a day, in microseconds since midnight.
        holidays: The days that are not worked, in order.
    """

    zone: str = "UTC"
    working_days: tuple[bool, ...] = (True,) * 5 + (False,) * 2
    working_hours: tuple[int, int] | None = None
    holidays: tuple[date, ...] = ()

    def for_dates(self) -> "LocalCalendar":
        """Return this calendar as it applies to dates: in UTC, with no working hours."""
        return self._replace(zone="UTC", working_hours=None)


@cache
def zone_named(name: str) -> tzinfo:
    """The time zone with this name in the IANA database. Raises `NormError` if there is none."""
    if name == "UTC":
        return UTC
    import zoneinfo

    try:
        return zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        help = suggest(name, sorted(zoneinfo.available_timezones()))
        help = help or 'name a place, as in "Europe/Rome"'
        raise NormError(f"`{name}` is not a time zone", help) from None


def to_seconds(moment: datetime, zone: str) -> float:
    """Convert a `datetime` to seconds since 1970. A naive one is read as local to `zone`."""
    if moment.tzinfo is not None:
        return (moment - EPOCH).total_seconds()
    offset = None if zone == "UTC" else zone_named(zone).utcoffset(moment)
    since_epoch = moment - _LOCAL_EPOCH
    if offset:
        since_epoch -= offset
    return since_epoch.total_seconds()


def to_datetime(seconds: Exact, zone: str) -> datetime:
    """Convert seconds since 1970 to a `datetime` in `zone`, clamped to the years 1 to 9999."""
    since_epoch = timedelta(seconds=float(min(max(seconds, EARLIEST), LATEST)))
    return (EPOCH + since_epoch).astimezone(zone_named(zone))


def to_date(day: int) -> date:
    """The date so many days after 1 January 1970, or the nearest that there is."""
    return date.fromordinal(min(max(int(day) + _FIRST_ORDINAL, 1), _LAST_ORDINAL))


def day_of_date(day: date) -> int:
    """The number of days from 1 January 1970 to a date."""
    return day.toordinal() - _FIRST_ORDINAL


def show_time(seconds: Exact, zone: str) -> str:
    """Write a time as it is in `zone`, with no more digits than it needs.

    >>> show_time(1413970440, "Europe/Rome"), show_time(86_400, "UTC")
    ('2014-10-22 11:34', '1970-01-02')
    """
    text = to_datetime(seconds, zone).replace(tzinfo=None).isoformat(" ")
    return text.rstrip("0") if "." in text else text.removesuffix(":00").removesuffix(" 00:00")


def show_epoch(zone: str) -> str:
    """Write the start of 1970 in UTC as a literal, for a file whose `timezone` is `zone`."""
    return "1970-01-01" if zone == "UTC" else "1970-01-01T00:00Z"


def show_duration(seconds: Exact) -> str:
    """Write a duration in days, hours, minutes and seconds, leaving out those that are 0.

    >>> show_duration(16_200), show_duration(-86_400), show_duration(0.5)
    ('4 hours 30 minutes', '-1 day', '0.5 seconds')
    """
    if abs(seconds) == math.inf:
        return f"{seconds} seconds"
    remainder = abs(as_fraction(seconds))
    words = []
    for unit in ("day", "hour", "minute"):
        amount, remainder = divmod(remainder, SECONDS_IN[unit])
        if amount:
            words.append(with_unit(show_number(simplest(amount)), unit))
    if remainder or not words:
        words.append(with_unit(show_number(simplest(remainder)), "second"))
    sign = "-" if seconds < 0 else ""
    return sign + " ".join(words)


def with_unit(numeral: str, unit: str) -> str:
    """Put a unit after a numeral, in the plural unless the numeral is `1`."""
    return f"{numeral} {unit}" if numeral == "1" else f"{numeral} {unit}s"
