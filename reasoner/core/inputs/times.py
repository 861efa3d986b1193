"""Inputs that are times or durations. Their readings are seconds, to the microsecond."""

import math
import re
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from norms_dsl.caching import cached_property
from norms_dsl.diagnostics import listing
from norms_dsl.syntax.printer import show_name
from norms_dsl.times import (
    MICROSECONDS,
    SECONDS_IN,
    show_duration,
    show_epoch,
    to_datetime,
    to_seconds,
)
from reasoner.core.calendar.zones import offset_at, offset_of_local
from reasoner.core.inputs.base import Place, Reading, TypedInput, described, python_value
from reasoner.core.inputs.dates import (
    days_since_1970,
    is_bare_date,
    match_time,
    read_duration,
    read_time,
)
from reasoner.core.inputs.numerals import Numerals, is_number, is_numeral
from reasoner.core.inputs.spelling import UNKNOWN_WORDS
from reasoner.core.inputs.time_formats import TimeFormats
from reasoner.errors import FactError, TableError

if TYPE_CHECKING:
    from reasoner.core.inputs.column import Column
    from reasoner.core.inputs.other_readings import OtherReadings
    from reasoner.core.inputs.time_columns import Times

_UNKNOWN_WORDS = UNKNOWN_WORDS | {"nat"}
_GIVE_AN_OFFSET = "write it with its offset from UTC, as in 2026-11-01 01:30-05:00"
_LONGEST = timedelta.max.days * SECONDS_IN["day"]

# The commonest form. `fromisoformat` reads it quickly, and alike in every version of Python.
_PLAIN_ISO = re.compile(
    r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?(?:Z|[-+]\d\d:[0-5]\d)?)?", re.ASCII
)


class _SecondsInput(TypedInput):
    unknown, dtype = math.nan, "float64"
    formats = TimeFormats()

    def expect(self, dates: str | None, formats: TimeFormats) -> None:
        self.formats = formats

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

    `day_first` says how to read a date such as `01/02/2024`; None refuses it.

    A local time that a change of the clocks repeats or skips could mean two instants. It is read
    with the offset from before the change, or from after it if `fold` is 1. If the last column had
    such times, `shifts` has the seconds from each row's first reading to its second.

    `other_readings` has the same by cause, where the rules give the column a second meaning.
    """

    _WHAT = "a date and time"

    day_first: bool | None = None
    showing_order = 0  # how many of a table's cells have shown that, as far as they were counted
    has_unordered = False  # whether any cell of the table could be read either way
    fold = 0
    shifts: Any = None
    other_readings: Mapping[str, Any] = MappingProxyType({})

    def expect(self, dates: str | None, formats: TimeFormats) -> None:
        super().expect(dates, formats)
        if dates:
            self.day_first = dates == "day-first"

    def from_python(self, value: Any) -> Reading:
        if type(value) is datetime:
            return self._from_datetime(value)
        if type(value) is str:
            return self._from_written(value)
        return self._from_other_type(value)

    def from_cell(self, cell: Any, numerals: Numerals) -> Reading | None:
        reading = super().from_cell(cell, numerals)
        self.check_time_of_day(cell)
        return reading

    def is_bare(self, value: object) -> bool:
        """Whether a value has no time of day. Text in a form that the user gave is as it says."""
        return is_bare_date(value) and not (
            isinstance(value, str) and self.formats.read_time(value)
        )

    def check_time_of_day(self, value: object) -> None:
        """Raise if a value from a log has only a date, and the rules could go wrong on that."""
        uses, zone = self.declaration.uses, self.declaration.zone
        if not (uses.needs_time_of_day or uses.is_added_to) or not self.is_bare(value):
            return
        if uses.needs_time_of_day:
            raise FactError(
                f"`{value}` has no time of day, but `{uses.needs_time_of_day}` needs one",
                "give its time, even if that is 00:00",
            )
        midnight = self.from_python(value)
        if offset_at(midnight - 1, zone) != offset_at(midnight + SECONDS_IN["day"], zone):
            raise FactError(
                f"`{value}` has no time of day, and the clocks of {zone} change on that day, so "
                "a time of day that is added to it would be off",
                f"declare `input {show_name(self.name)}: date`",
            )

    def _from_other_type(self, value: Any) -> float:
        if isinstance(value, str):
            return self._from_written(value)
        if self.formats.of_times and is_number(value):  # such as 20260113150500
            return self._from_written(str(value).removesuffix(".0"))
        if not isinstance(value, date):
            help = self._help_for(value) if is_number(value) else f"give {self._WHAT}"
            raise self._misfit(described(value), help)
        if hasattr(value, "to_pydatetime"):
            value = value.to_pydatetime(warn=False)
        elif not isinstance(value, datetime):
            value = datetime.combine(value, time())
        return self._from_datetime(value)

    def both_readings(self, text: str) -> tuple[float, float]:
        """A written time with the offsets from before and from after any change of the clocks."""
        try:
            first, self.fold = self._from_written(text), 1
            return first, self._from_written(text)
        finally:
            self.fold = 0

    def from_value(self, value: Any) -> Reading:
        """A time that stands alone, such as `now`. Nothing could settle one with two readings."""
        reading = super().from_value(value)
        if isinstance(value, str) and len(set(self.both_readings(value))) > 1:
            raise FactError(
                f"`{value}` could mean two instants, as the clocks of {self.declaration.zone} "
                "changed then",
                _GIVE_AN_OFFSET,
            )
        return reading

    def _from_datetime(self, moment: datetime) -> float:
        if self.fold and moment.tzinfo is None:
            moment = moment.replace(fold=1)
        return to_seconds(moment, self.declaration.zone)

    def _help_for(self, cell: object) -> str:
        help = "write it as in 2026-10-12 08:30, or give its form with `--time-format`"
        if not is_numeral(str(cell)):
            return f"{help}, as in '%d/%b/%Y:%H:%M:%S %z'"
        start = show_epoch(self.declaration.zone)
        return (
            f"{help}; for seconds since 1970, declare a `number`, and write "
            f"`clock {start} + {show_name(self.name)} * 1 second`"
        )

    def _from_written(self, text: str) -> float:
        if formats := self.formats.of_times:
            if moment := self.formats.read_time(text):
                return self._from_datetime(moment)
        elif _PLAIN_ISO.fullmatch(text):
            try:
                return self._from_datetime(datetime.fromisoformat(text))
            except ValueError:  # such as 24:00, or 30 February
                pass
        match = match_time(text)
        if formats and (not match or ("first" in match.groupdict() and self.day_first is None)):
            raise FactError(
                f"`{text[:60]}` is not a time in the form {listing(formats, 'or')}",
                "mend it, or give its form with one more `--time-format`",
            )
        if not match:
            raise FactError(f"`{text[:60]}` is not a {self.declaration.kind}", self._help_for(text))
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
            offset = offset_of_local(local // MICROSECONDS, self.declaration.zone, self.fold)
        return float((local - offset * MICROSECONDS) / MICROSECONDS)

    def from_column(self, column: "Column", numerals: Numerals, place: Place) -> Any:
        import numpy as np

        def read(fold: int) -> Any:
            known, self.fold = seconds, fold
            if zone != "UTC" and is_local.any():
                ahead = offset_of_local(seconds, zone, fold) * is_local
                known = np.rint((seconds - ahead) * MICROSECONDS) / MICROSECONDS
            return self._with_the_rest(known, column, numerals, place)

        seconds, is_local, offsets, is_bare = self._usual_times(column)
        uses, zone = self.declaration.uses, self.declaration.zone
        if zone == "UTC":
            first = read(0)
        else:
            second, first = read(1), read(0)
            shifts = np.nan_to_num(second - first).round()
            self.shifts = shifts if shifts.any() else None
        if uses.needs_time_of_day or uses.is_added_to:  # so that `from_cell` checks them
            rows = np.flatnonzero(is_bare)
            TypedInput.from_column(self, column[rows], numerals, lambda n: place(rows[n]))
        if uses.is_deadline or uses.is_clock:
            codes, cells = column[rest := np.flatnonzero(np.isnan(seconds))].distinct()
            is_bare[rest] = np.array(list(map(self.is_bare, cells)), bool)[codes]
            self.other_readings = self.finder.of(is_bare, offsets)  # type: ignore[assignment]
        return first

    @cached_property
    def finder(self) -> "OtherReadings":
        from reasoner.core.inputs.other_readings import OtherReadings

        return OtherReadings(self.declaration.uses)

    def _usual_times(self, column: "Column") -> "Times":
        from reasoner.core.inputs.time_columns import Times, read_times

        if self.formats.of_times and column.is_text:
            return Times.unread(len(column))
        return read_times(column, self.day_first)

    def show(self, value: Any) -> str:
        if value is None:
            return "unknown"
        return str(value.isoformat()).replace("+00:00", "Z")

    def to_series(self, readings: Any) -> Any:
        import pandas as pd

        microseconds = pd.Series(readings * MICROSECONDS).round()
        return microseconds.astype("datetime64[us]").dt.tz_localize("UTC")

    def _value(self, reading: Reading) -> datetime:
        return to_datetime(reading, self.declaration.zone)


def unclear_time(input: TypedInput, row: str | None = None) -> TableError:
    """The error for a local time, in this `row`, that has two readings where that matters."""
    place = f"{row}, column `{input.name}`" if row else f"`{input.name}`"
    return TableError(
        f"{place}: the clocks of {input.declaration.zone} changed at this "
        "time, so it could mean two instants, and a verdict depends on which",
        _GIVE_AN_OFFSET,
    )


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
        if (seconds := self.formats.read_duration(value)) is None:
            seconds = read_duration(value)
        if seconds is None or abs(seconds) > _LONGEST:
            help += "; or give its form with `--time-format`, as in '%H:%M' or '%M:%S'"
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
