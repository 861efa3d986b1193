"""Parsing times and durations in the forms in which people usually write them.

A time is matched against `_TIMES`, whose named groups hold its parts. In a date such as
`01/02/2024`, which does not show whether the day or the month comes first, the groups are `first`
and `second`; the seconds of the clock are `sec`. `name` is a month's name, `half` is a.m. or p.m.,
and `sign`, `hours` and `minutes` are the offset from UTC.
"""

import re
from collections.abc import Callable
from datetime import date, datetime, timedelta
from fractions import Fraction
from functools import cache
from typing import TYPE_CHECKING, Generic, NamedTuple

from norms_dsl.times import DAY, MICROSECONDS, SECONDS_IN, UNITS
from reasoner.core.calendar.zones import Integers

if TYPE_CHECKING:
    import numpy as np

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_NAME = r"(?P<name>[a-z]{3,9})\.?"
_ISO_DATE = r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)"
_DATES = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
    r"(?P<first>\d\d?)[-/.] ?(?P<second>\d\d?)(?:[-/.] ?(?=\d{4})|[/.])(?P<year>\d{4}|\d\d)",
    rf"{_DAY}[-/ ]?{_NAME},?[-/ ]?(?P<year>\d{{4}}|\d\d)",
    rf"{_NAME} {_DAY},? (?P<year>\d{{4}})",
    rf"(?P<year>\d{{4}})[-/ ]{_NAME}[-/ ](?P<day>\d\d?)",
    r"(?P<year>\d{4})-?w(?P<week>\d\d)-?(?P<weekday>[1-7])",
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_MICRO = r"(?:[.,](?P<micro>\d{1,6})\d*)?"
_OFFSET = r"\s*(?P<utc>z|utc|gmt)?(?:(?P<sign>[-+])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?)?"
_CLOCK = (
    r"(?:t|,?\s+(?:at )?)(?P<hour>\d\d?)(?::|(?<=t\d\d))(?P<minute>\d\d)"
    rf"(?:(?::|(?<=t\d{{4}}))(?P<sec>\d\d){_MICRO})?(?:\s*(?P<half>[ap])\.?m\.?)?"
)
# These follow only a date such as 2026-10-12. After a `T`, ISO 8601 reads `08.5` as half past
# eight; but `T08.30` could as well be meant for 08:30, so it is in none of the forms.
_ISO_CLOCKS = (
    rf"[t ](?P<hour>\d\d)(?:(?P<minute>\d\d)(?:(?P<sec>\d\d){_MICRO})?)?",
    rf" (?P<hour>\d\d?)\.(?P<minute>\d\d)(?:\.(?P<sec>\d\d){_MICRO})?",
    r"t(?P<hour>\d\d)(?:,|\.(?!\d\d(?!\d)))(?P<of_hour>\d{1,6})",
    r"t(?P<hour>\d\d):?(?P<minute>\d\d)[.,](?P<of_minute>\d{1,6})",
)
_FORMS = (
    *(f"{_WEEKDAY}{date}(?:{_CLOCK}{_OFFSET})?" for date in _DATES),
    *(f"{_ISO_DATE}{clock}{_OFFSET}" for clock in _ISO_CLOCKS),
)
_TIMES = [rf"(?i)\s*{form}\s*".replace(r"\d", "[0-9]") for form in _FORMS]
_FRACTIONS = {"micro": 1, "of_minute": 60, "of_hour": 3600}  # each group, with its unit's seconds

_AMOUNT = r"(\d+(?:[.,]\d*)?(?:e[-+]?\d\d?)?|\.\d+)"
_ISO_DURATION = (
    rf"p(?:{_AMOUNT}w)?(?:{_AMOUNT}d)?(?:t(?:{_AMOUNT}h)?(?:{_AMOUNT}m)?(?:{_AMOUNT}s)?)?"
)
_WORDS = (  # for each of the `UNITS`, in their order
    "w|wks?|weeks?",
    "d|days?",
    "h|hrs?|hours?",
    "m|mins?|minutes?",
    "s|secs?|seconds?",
    "ms|milliseconds?",
)
_SPELT_DURATION = "".join(rf"(?:{_AMOUNT}\s*(?:{words}),?\s*)?" for words in _WORDS)
_CLOCK_DURATION = r"(?:(-?\d+) days?,? \+?)?(-)?(\d+):([0-5]\d):([0-5]\d(?:[.,]\d+)?)"


class Written(NamedTuple, Generic[Integers]):
    """The parts of one written time; or, as arrays, those of many times that have the same form.

    Attributes:
        year: The year, with its century.
        month: The month, from 1.
        day: The day of the month.
        unordered: Whether the form leaves open which of `month` and `day` is which.
        since_midnight: The microseconds from the start of that day. A date that is given by its
            week is written as so many days before or after 4 January, which are included here.
        offset: The seconds by which the time says that it is ahead of UTC; None for a local time.
        has_sound_clock: Whether the time of day, the offset and any week are within their ranges.
        has_clock: Whether there is a time of day.
    """

    year: Integers
    month: Integers | int
    day: Integers | int
    unordered: bool
    since_midnight: Integers | int
    offset: Integers | int | None
    has_sound_clock: "bool | np.ndarray"
    has_clock: bool


def swapped(written: Written[Integers]) -> Written[Integers]:
    """Return a written time with its day and its month exchanged."""
    return written._replace(month=written.day, day=written.month)


def match_time(text: str) -> re.Match[str] | None:
    """Match a text against the usual forms of a time; None if it is in none of them."""
    return next(filter(None, (re.fullmatch(form, text) for form in _TIMES)), None)


def is_bare_date(value: object) -> bool:
    """Whether a value is a date, or the text of one, with no time of day."""
    if isinstance(value, str):
        match = None if ":" in value else match_time(value)
        return match is not None and not match["hour"]
    return type(value) is date


def written_offset(value: object) -> int:
    """Return the seconds by which a time, or its text, says that it is ahead of UTC; or else 0."""
    if isinstance(value, datetime):
        return int((value.utcoffset() or timedelta()).total_seconds())
    match = match_time(value) if isinstance(value, str) else None
    if match is None:
        return 0
    return read_time(match, lambda group: int(match[group])).offset or 0


def read_time(match: re.Match[str], digits: Callable[[str], Integers]) -> Written[Integers]:
    """Compute the parts of a time. An unordered date is taken with its day first.

    Since the numbers may be arrays, conditions on them are written as arithmetic.

    Args:
        match: What `match_time` gave for the time, or for one of many that have the same form.
        digits: Gives the number in a group of the match, or an array with that of each time.
    """
    groups = {name: text.lower() for name, text in match.groupdict().items() if text}

    @cache
    def number(group: str) -> Integers | int:
        return digits(group) if group in groups else 0

    year = digits("year")
    if len(groups["year"]) == 2:  # from 1969 to 2068, as in POSIX
        year = year + 1900 + 100 * (year < 69)
    day = number("day") + number("first")  # a form has only one of the two
    month = number("month") + number("second")
    if "name" in groups:
        month = _month_named(groups["name"])

    hour, minute, second = number("hour"), number("minute"), number("sec")
    is_leap_second = (minute == 59) & (second == 60)  # it is read as the next, as in POSIX
    is_sound = (minute < 60) & ((second < 60) | is_leap_second)
    is_sound &= (number("hours") < 24) & (number("minutes") < 60)
    if "half" in groups:
        is_sound &= (hour >= 1) & (hour <= 12)
        hour = hour % 12 + (12 if groups["half"] == "p" else 0)
    seconds: Integers | int = hour * 3600 + minute * 60 + second
    since_midnight = seconds * MICROSECONDS
    for group in groups.keys() & _FRACTIONS:
        last_digit: int = _FRACTIONS[group] * 10 ** (6 - len(groups[group]))  # in microseconds
        since_midnight += number(group) * last_digit
    is_sound &= (hour < 24) | (since_midnight == DAY)  # 24:00 ends the day

    if "week" in groups:  # week 1 is the one with 4 January
        month, day = 1, 4
        has_53_weeks = (_last_weekday(year) == 4) | (_last_weekday(year - 1) == 3)
        is_sound &= (number("week") >= 1) & (number("week") <= 52 + has_53_weeks)
        since_first_monday: Integers | int = 7 * (number("week") - 1) + number("weekday") - 1
        monday_to_4_january = (_last_weekday(year - 1) + 3) % 7
        since_midnight += (since_first_monday - monday_to_4_january) * DAY

    offset = None
    if "sign" in groups or "utc" in groups:
        minutes = number("hours") * 60 + number("minutes")
        offset = minutes * (-60 if groups.get("sign") == "-" else 60)
    return Written(
        year=year,
        month=month,
        day=day,
        unordered="first" in groups,
        since_midnight=since_midnight,
        offset=offset,
        has_sound_clock=is_sound,
        has_clock="hour" in groups,
    )


def _month_named(prefix: str) -> int:
    """Return the number of the month whose name starts with these letters; 0 if there is none."""
    return next((number for number, name in enumerate(_MONTHS, 1) if name.startswith(prefix)), 0)


def _last_weekday(year: Integers) -> Integers:
    """Return the day of the week of a year's 31 December, from 0 for Sunday."""
    return (year + year // 4 - year // 100 + year // 400) % 7


def days_since_1970(year: int, month: int, day: int) -> int | None:
    """Return the days from 1 January 1970 to a date; None if there is no such date."""
    try:
        return (date(year, month, day) - date(1970, 1, 1)).days
    except ValueError:
        return None


def read_duration(text: str) -> Fraction | None:
    """Return the seconds in a duration, or None if the text is not one.

    >>> [int(read_duration(text)) for text in ("1:30:00", "PT90M", "1h 30min", "-1 day, 23:00:00")]
    [5400, 5400, 5400, -3600]
    """
    text = text.strip().lower()
    if len(text) > 100:
        return None
    if match := re.fullmatch(_CLOCK_DURATION, text):
        days, minus, hours, minutes, seconds = match.groups()
        clock = (int(hours) * 60 + int(minutes)) * 60 + Fraction(seconds.replace(",", "."))
        return int(days or 0) * SECONDS_IN["day"] + (-clock if minus else clock)
    if re.search(r"\d,\d{3}(?!\d)", text):  # the comma could be for decimals or thousands
        return None
    for form in (_ISO_DURATION, _SPELT_DURATION):
        if (match := re.fullmatch(form, text.removeprefix("-"))) and any(match.groups()):
            amounts = (Fraction(number.replace(",", ".")) for number in match.groups("0"))
            parts = zip(amounts, UNITS.values(), strict=False)
            total = sum((amount * seconds for amount, seconds in parts), Fraction(0))
            return -total if text.startswith("-") else total
    return None
