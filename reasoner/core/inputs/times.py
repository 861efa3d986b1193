"""Inputs that are times or durations. Their readings are seconds, to the microsecond."""

import math
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import TYPE_CHECKING, Any

from norms_dsl.times import MICROSECONDS, SECONDS_IN, show_duration, to_datetime, to_seconds
from reasoner.core.inputs.base import Place, Reading, TypedInput, described, python_value
from reasoner.core.inputs.dates import days_since_1970, match_time, read_duration, read_time
from reasoner.core.inputs.numerals import Numerals, is_number, is_numeral
from reasoner.core.inputs.spelling import UNKNOWN_WORDS
from reasoner.core.inputs.zones import offset_of_local
from reasoner.errors import FactError

if TYPE_CHECKING:
    from reasoner.core.inputs.column import Column

_UNKNOWN_WORDS = UNKNOWN_WORDS | {"nat"}
_LONGEST = timedelta.max.days * SECONDS_IN["day"]


class _SecondsInput(TypedInput):
    unknown, dtype = math.nan, "float64"

    def from_cell(self, cell: Any, numerals: Numerals) -> Reading | None:
        if (cell := python_value(cell)) is None or (
            isinstance(cell, str) and cell.strip().lower() in _UNKNOWN_WORDS
        ):
            return None
        return self.from_python(cell)

    def is_unknown(self, readings: Any) -> Any:
        return readings != readings


class TimeInput(_SecondsInput):
    """An input that is an instant.

    `day_first` says how to read a date such as `01/02/2024`; None refuses it. `unclear` gains the
    row of a column's first local time that a change of the clocks repeats or skips.
    """

    day_first: bool | None = None
    unclear: str | None = None

    def from_python(self, value: Any) -> Reading:
        if type(value) is not datetime:
            if isinstance(value, str):
                return self._from_written(value)
            if not isinstance(value, date):
                unit = "; declare a count of seconds as a `number`" * is_number(value)
                raise self._misfit(
                    described(value), f"give a date and time, as in 2026-10-12{unit}"
                )
            if hasattr(value, "to_pydatetime"):
                value = value.to_pydatetime(warn=False)
            elif not isinstance(value, datetime):
                value = datetime.combine(value, time())
        return to_seconds(value, self.declaration.zone)

    def _from_written(self, text: str) -> float:
        if text[4:5] == text[7:8] == "-" and text[10:11] in "T ":
            with suppress(ValueError):
                return to_seconds(datetime.fromisoformat(text), self.declaration.zone)
        if not (match := match_time(text)):
            unit = "; declare a count of seconds as a `number`" * is_numeral(text)
            raise FactError(
                f"`{text[:60]}` is not a time", f"write it as in 2026-10-12 08:30{unit}"
            )
        written = read_time(match, lambda name: int(match[name]))
        if written.unordered:
            if self.day_first is None and written.day != written.month and max(written[1:3]) <= 12:
                raise FactError(
                    f"`{text}` is ambiguous: nothing tells its day from its month",
                    "give `--dates day-first` or `--dates month-first`, or write the year first",
                )
            if not (written.month <= 12 if self.day_first is None else self.day_first):
                written = written.swapped()
        days = days_since_1970(*written[:3])
        if days is None or not written.has_sound_clock:
            help = None
            if written.unordered and days_since_1970(*written.swapped()[:3]) is not None:
                help = f"this column has the {'day' if self.day_first else 'month'} first"
            raise FactError(f"there is no such time as `{text}`", help)
        local, offset = (
            days * SECONDS_IN["day"] * MICROSECONDS + written.since_midnight,
            written.offset,
        )
        if offset is None:
            offset = offset_of_local(local // MICROSECONDS, self.declaration.zone)
        return float((local - offset * MICROSECONDS) / MICROSECONDS)

    def from_column(self, column: "Column", numerals: Numerals, place: Place) -> Any:
        import numpy as np

        from reasoner.core.inputs.time_columns import read_times

        seconds, is_local = read_times(column, self.day_first)
        if (zone := self.declaration.zone) != "UTC" and is_local.any():
            one, other = (offset_of_local(seconds, zone, fold) * is_local for fold in (0, 1))
            if (one != other).any() and not self.unclear:
                self.unclear = place(int(np.argmax(one != other)))
            seconds = np.rint((seconds - one) * MICROSECONDS) / MICROSECONDS
        return self._with_the_rest(seconds, column, numerals, place)

    def show(self, value: Any) -> str:
        if value is None:
            return "unknown"
        return str(value.isoformat()).replace("+00:00", "Z")

    def _value(self, reading: Reading) -> datetime:
        return to_datetime(reading, self.declaration.zone)


class DurationInput(_SecondsInput):
    """An input that is a length of time."""

    def from_python(self, value: Any) -> Reading:
        if isinstance(value, time):  # as a spreadsheet stores `1:30:00`
            value = datetime.combine(date.min, value, None) - datetime.min
        if isinstance(value, timedelta):
            return value // timedelta(microseconds=1) / MICROSECONDS
        help = "give it with its units, as in `90 minutes`, `1:30:00` or `PT90M`"
        if not isinstance(value, str):
            raise self._misfit(described(value), help)
        if (seconds := read_duration(value)) is None or abs(seconds) > _LONGEST:
            raise FactError(f"`{value[:60]}` is not a duration", help)
        return round(seconds * MICROSECONDS) / MICROSECONDS

    def from_column(self, column: "Column", numerals: Numerals, place: Place) -> Any:
        import pyarrow as pa

        if not pa.types.is_duration(column.type):
            return super().from_column(column, numerals, place)
        return self._with_the_rest(column.seconds(), column, numerals, place)

    def show(self, value: Any) -> str:
        if value is None:
            return "unknown"
        return show_duration(value.total_seconds())

    def _value(self, reading: Reading) -> timedelta:
        return timedelta(seconds=float(min(max(reading, -_LONGEST), _LONGEST)))
