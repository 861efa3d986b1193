"""Building the calendar's literals and statements from their tokens, for the parser.

A *period* is a length that only a calendar can measure: months, years or working time. A token's
`value` is its span in the source. Each function raises `ProgramError` for words that make no sense.
"""

from collections.abc import Sequence

from lark import Token

from norms_dsl.diagnostics import ProgramError
from norms_dsl.numbers import read_number
from norms_dsl.source import Span
from norms_dsl.syntax import expressions as e, statements as s
from norms_dsl.times import CALENDAR_UNITS, DAY, MICROSECONDS, WEEKDAYS

MOST_UNITS = 10_000  # in one period
WORKING_HELP = "write `working days mon, tue, wed, thu, fri`, or `working hours 09:00 to 17:00`"
ROUNDING_HELP = "write `rounded up to a day`, or `rounded up to a working day`"


def period(span: Span, amount: str, is_working: bool, unit: str) -> e.Period:
    """Build a literal such as `6 months` or `4 working hours`."""
    name = ("working " if is_working else "") + unit.removesuffix("s")
    if name not in CALENDAR_UNITS:
        help = "write `working days`, `working hours` or `working minutes`"
        raise ProgramError.at(span, f"`working {unit}` is not a unit", help)
    literal = e.Period(span, str(amount), name)
    check_amount(literal)
    return literal


def check_amount(literal: e.Period) -> None:
    """Refuse a period that is too long, or is a fractional year, month or working day."""
    amount = read_number(literal.text)
    if amount > MOST_UNITS:
        raise ProgramError.at(literal.span, f"a period has at most {MOST_UNITS:,} {literal.unit}s")
    if amount % 1 and literal.unit in ("year", "month", "working day"):
        smaller = {"year": "months", "month": "days", "working day": "working hours"}[literal.unit]
        message = f"a number of {literal.unit}s must be whole"
        raise ProgramError.at(literal.span, message, f"count in {smaller}")


def rounding(unit: Token, is_working: bool) -> e.Rounding:
    """Read the end of `rounded up to a day` or `rounded up to a working day`."""
    if unit != "day":
        raise ProgramError.at(
            unit.value, f"a deadline cannot be rounded to a `{unit}`", ROUNDING_HELP
        )
    return "working day" if is_working else "day"


def working_days(unit: Token, names: Sequence[e.Name]) -> s.WorkingDays:
    """Build `working days mon, tue`. A day's name may be cut to three letters or more."""
    if unit != "days":
        raise ProgramError.at(unit.value, "only `working days` lists days", WORKING_HELP)
    worked = [False] * len(WEEKDAYS)
    for name in names:
        days = [index for index, day in enumerate(WEEKDAYS) if day.startswith(name.text.lower())]
        if len(name.text) < 3 or not days:
            help = "write `mon`, `tue`, `wed`, `thu`, `fri`, `sat` or `sun`"
            raise ProgramError.at(name.span, f"`{name.text}` is not a day of the week", help)
        worked[days[0]] = True
    return s.WorkingDays(names[0].span.to(names[-1].span), tuple(worked))


def working_hours(unit: Token, start: Token, end: Token) -> s.WorkingHours:
    """Build `working hours 09:00 to 17:00`."""
    if unit != "hours":
        raise ProgramError.at(unit.value, "only `working hours` takes times of day", WORKING_HELP)
    span = start.value.to(end.value)
    opens, closes = _since_midnight(start), _since_midnight(end)
    if opens >= closes:
        help = "use the 24-hour clock, as in `09:00 to 17:00`; the day ends at 24:00"
        raise ProgramError.at(span, "working hours must end later on the day that they start", help)
    return s.WorkingHours(span, (opens, closes))


def holidays(days: Sequence[e.Instant]) -> s.Holidays:
    """Build `holidays 2026-12-25, 2026-12-26`."""
    for day in days:
        if not day.is_bare_date:
            raise ProgramError.at(day.span, "a holiday is a whole day", "leave out the time of day")
    return s.Holidays(days[0].span.to(days[-1].span), tuple(days))


def _since_midnight(time: Token) -> int:
    """Convert a time of day such as `09:30` to microseconds since midnight."""
    hours, minutes = map(int, time.split(":"))
    since_midnight = (hours * 60 + minutes) * 60 * MICROSECONDS
    if minutes >= 60 or since_midnight > DAY:
        raise ProgramError.at(time.value, f"`{time}` is not a time of day", "the day ends at 24:00")
    return since_midnight
