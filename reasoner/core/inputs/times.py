"""Inputs that are times or durations.

Their *readings*, which the engine computes with, are seconds, to the microsecond; for a time, since
1970 began in UTC. Unknown is NaN. A *local* time is one that is written with no offset from UTC,
and so is taken to be in the rules' time zone. A *bare* date is one with no time of day.

A declaration's `uses` say what the rules do with the input: whether they need its time of day, add
a duration to it (`is_added_to`), take a deadline from it, or use it as the clock. A `Written` has
the parts of a parsed time, and is `unordered` for a form such as `01/02/2024`.
"""

import math
import re
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from types import MappingProxyType
from typing import TYPE_CHECKING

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
    Written,
    days_since_1970,
    is_bare_date,
    match_time,
    read_duration,
    read_time,
    swapped,
)
from reasoner.core.inputs.numerals import Numerals, is_number, is_numeral
from reasoner.core.inputs.spelling import UNKNOWN_WORDS
from reasoner.core.inputs.time_formats import TimeFormats
from reasoner.errors import FactError, TableError

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from reasoner.core.inputs.column import Column
    from reasoner.core.inputs.other_readings import Cause, OtherReadings
    from reasoner.core.inputs.time_columns import Times

_UNKNOWN_WORDS = UNKNOWN_WORDS | {"nat"}
_GIVE_AN_OFFSET = "write it with its offset from UTC, as in 2026-11-01 01:30-05:00"
_LONGEST = timedelta.max.days * SECONDS_IN["day"]

# The commonest form. `fromisoformat` reads it quickly, and alike in every version of Python.
_PLAIN_ISO = re.compile(
    r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?(?:Z|[-+]\d\d:[0-5]\d)?)?", re.ASCII
)


class _SecondsInput(TypedInput):
    """What times and durations share. `formats` are those that the user has stated."""

    unknown = math.nan
    dtype = "float64"
    formats = TimeFormats()

    def expect(self, dates: str | None, formats: TimeFormats) -> None:
        """Take note of the formats that the user has stated."""
        self.formats = formats

    def from_cell(self, cell: object, numerals: Numerals) -> float | None:
        """Read a cell as `from_python` does; or return None if it means unknown."""
        value = python_value(cell)
        if value is None or (isinstance(value, str) and value.strip().lower() in _UNKNOWN_WORDS):
            return None
        seconds: float = self.from_python(value)
        return seconds

    def is_unknown(self, readings: "Reading | np.ndarray") -> "bool | np.ndarray":
        """Whether a reading, or each of an array of readings, is NaN."""
        return readings != readings


class TimeInput(_SecondsInput):
    """An input that is an instant.

    A local time that a change of the clocks repeats or skips could mean two instants. Its first
    reading has the offset from before the change, and its second the offset from after it.

    Attributes:
        day_first: How to read a date such as `01/02/2024`. With None, an ambiguous one is an error.
        showing_order: How many of a table's cells have shown whether the day comes first, as far as
            they were counted.
        has_unordered: Whether any cell of the table could be read with the day or the month first.
        fold: 0 to give a local time its first reading, and 1 for its second.
        shifts: For the last column that was read, the seconds from each row's first reading to its
            second; None if no row has two.
        other_readings: For that column, the seconds to each row's second meaning, by the cause for
            which the way that the rules use the input gives it one.
    """

    _WHAT = "a date and time"

    day_first: bool | None = None
    showing_order = 0
    has_unordered = False
    fold = 0
    shifts: "np.ndarray | None" = None
    other_readings: "Mapping[Cause, np.ndarray]" = MappingProxyType({})

    def expect(self, dates: str | None, formats: TimeFormats) -> None:
        """Note the user's formats, and whether `dates` are `day-first` or `month-first`."""
        super().expect(dates, formats)
        if dates:
            self.day_first = dates == "day-first"

    def from_python(self, value: object) -> float:
        """Return the seconds of a `datetime`, a `date`, a pandas `Timestamp` or a written time."""
        if type(value) is datetime:
            return self._from_datetime(value)
        if type(value) is str:
            return self._from_written(value)
        return self._from_other_type(value)

    def from_cell(self, cell: object, numerals: Numerals) -> float | None:
        """Read a cell, or return None if it means unknown. A bare date may be refused."""
        reading = super().from_cell(cell, numerals)
        self.check_time_of_day(cell)
        return reading

    def is_bare(self, value: object) -> bool:
        """Whether a value has no time of day. Text in a stated format is never bare."""
        return is_bare_date(value) and not (
            isinstance(value, str) and self.formats.read_time(value)
        )

    def check_time_of_day(self, value: object) -> None:
        """Raise `FactError` if a value is a bare date, and the rules could go wrong on that.

        They could if they ask for its time of day, or if they add a duration to it on a day when
        the clocks change.
        """
        uses = self.declaration.uses
        zone = self.declaration.zone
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

    def _from_other_type(self, value: object) -> float:
        """Read a value that is not exactly a `datetime` or a `str`."""
        if isinstance(value, str):
            return self._from_written(value)
        if self.formats.of_times and is_number(value):  # such as 20260113150500
            return self._from_written(str(value).removesuffix(".0"))
        if not isinstance(value, date):
            help = self._help_for(value) if is_number(value) else f"give {self._WHAT}"
            raise self._misfit(described(value), help)
        if hasattr(value, "to_pydatetime"):
            return self._from_datetime(value.to_pydatetime(warn=False))
        if not isinstance(value, datetime):
            return self._from_datetime(datetime.combine(value, time()))
        return self._from_datetime(value)

    def both_readings(self, text: str) -> tuple[float, float]:
        """Return a written time's first and second readings. They are usually the same."""
        try:
            first = self._from_written(text)
            self.fold = 1
            return first, self._from_written(text)
        finally:
            self.fold = 0

    def from_value(self, value: object) -> float:
        """Read a time that stands alone, such as `now`.

        A text that could mean two instants is an error, since no other row can settle which.
        """
        reading: float = super().from_value(value)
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
        """Return the help for a value that is not a time. A number may be meant as Unix time."""
        help = "write it as in 2026-10-12 08:30, or give its form with `--time-format`"
        if not is_numeral(str(cell)):
            return f"{help}, as in '%d/%b/%Y:%H:%M:%S %z'"
        start = show_epoch(self.declaration.zone)
        return (
            f"{help}; for seconds since 1970, declare a `number`, and write "
            f"`clock {start} + {show_name(self.name)} * 1 second`"
        )

    def _from_written(self, text: str) -> float:
        """Read a text in a format that the user has stated, or else in one of the usual forms."""
        formats = self.formats.of_times
        if formats:
            if moment := self.formats.read_time(text):
                return self._from_datetime(moment)
        elif _PLAIN_ISO.fullmatch(text):
            try:
                return self._from_datetime(datetime.fromisoformat(text))
            except ValueError:  # such as 24:00, or 30 February
                pass
        match = match_time(text)
        # Beside stated formats, a date such as 01/02/2024 is taken only if its order is known.
        if formats and (not match or ("first" in match.groupdict() and self.day_first is None)):
            raise FactError(
                f"`{text[:60]}` is not a time in the form {listing(formats, 'or')}",
                "mend it, or give its form with one more `--time-format`",
            )
        if not match:
            raise FactError(f"`{text[:60]}` is not a {self.declaration.kind}", self._help_for(text))
        written = read_time(match, lambda group: int(match[group]))
        if written.unordered:
            written = self._in_order(written, text)
        days = days_since_1970(written.year, written.month, written.day)
        if days is None or not written.has_sound_clock:
            raise self._no_such_time(written, text)
        local = days * SECONDS_IN["day"] * MICROSECONDS + written.since_midnight
        offset = written.offset
        if offset is None:
            offset = offset_of_local(local // MICROSECONDS, self.declaration.zone, self.fold)
        return float((local - offset * MICROSECONDS) / MICROSECONDS)

    def _in_order(self, written: Written[int], text: str) -> Written[int]:
        """Put the day and the month of a date such as `01/02/2024` in their places.

        It comes with its day first. If `day_first` is not set, its own numbers must show the order.
        """
        day_first = self.day_first
        if day_first is None:
            if written.day != written.month and max(written.day, written.month) <= 12:
                raise FactError(
                    f"`{text}` is ambiguous: nothing tells its day from its month",
                    "give `--dates day-first` or `--dates month-first`, or write the year first",
                )
            day_first = written.month <= 12
        return written if day_first else swapped(written)

    def _no_such_time(self, written: Written[int], text: str) -> FactError:
        """Return the error for a time out of range, with a hint if the other order would fit."""
        help = None
        other = swapped(written)
        if written.unordered and days_since_1970(other.year, other.month, other.day) is not None:
            help = f"this column has the {'day' if self.day_first else 'month'} first"
        return FactError(f"there is no such time as `{text}`", help)

    def from_column(self, column: "Column", numerals: Numerals, place: Place) -> "np.ndarray":
        """Return each row's first reading, and set `shifts` and `other_readings` for the column."""
        import numpy as np

        times = self._usual_times(column)
        uses = self.declaration.uses
        zone = self.declaration.zone

        def read(fold: int) -> np.ndarray:
            """Convert the local times with this `fold`, and read the unusual cells one by one."""
            self.fold = fold
            seconds = times.seconds
            if zone != "UTC" and times.is_local.any():
                ahead = offset_of_local(seconds, zone, fold) * times.is_local
                seconds = np.rint((seconds - ahead) * MICROSECONDS) / MICROSECONDS
            return self._fill_gaps(seconds, column, numerals, place)

        if zone == "UTC":
            first = read(fold=0)
        else:
            second = read(fold=1)
            first = read(fold=0)  # last, so that `self.fold` is left at 0
            shifts = np.nan_to_num(second - first).round()
            self.shifts = shifts if shifts.any() else None
        if uses.needs_time_of_day or uses.is_added_to:  # have `from_cell` check the bare dates
            bare = np.flatnonzero(times.is_bare)
            TypedInput.from_column(self, column[bare], numerals, lambda index: place(bare[index]))
        if uses.is_deadline or uses.is_clock:
            unusual = np.flatnonzero(np.isnan(times.seconds))
            codes, cells = column[unusual].distinct()
            times.is_bare[unusual] = np.array(list(map(self.is_bare, cells)), bool)[codes]
            self.other_readings = self.finder.of(times.is_bare, times.offsets)
        return first

    @cached_property
    def finder(self) -> "OtherReadings":
        """Finds the `other_readings` of each chunk of this input's column."""
        from reasoner.core.inputs.other_readings import OtherReadings

        return OtherReadings(self.declaration.uses)

    def _usual_times(self, column: "Column") -> "Times":
        """Read at once the cells in the usual forms; but no texts, if formats are stated."""
        from reasoner.core.inputs.time_columns import Times, read_times

        if self.formats.of_times and column.is_text:
            return Times.unread(len(column))
        return read_times(column, self.day_first)

    def show(self, value: object) -> str:
        """Write a time in ISO 8601, with `Z` for UTC. None is `unknown`."""
        if isinstance(value, date):
            return value.isoformat().replace("+00:00", "Z")
        return super().show(value)

    def to_series(self, readings: "np.ndarray") -> "pd.Series":
        """Return the readings as a Series of times in UTC."""
        import pandas as pd

        microseconds = pd.Series(readings * MICROSECONDS).round()
        return microseconds.astype("datetime64[us]").dt.tz_localize("UTC")

    def _value(self, reading: float) -> date:
        return to_datetime(reading, self.declaration.zone)


def unclear_time(input: TypedInput, row: str | None = None) -> TableError:
    """Return the error for a local time with two readings, where a verdict depends on which.

    `row` names the time's row, if it is in a table.
    """
    place = f"{row}, column `{input.name}`" if row else f"`{input.name}`"
    return TableError(
        f"{place}: the clocks of {input.declaration.zone} changed at this "
        "time, so it could mean two instants, and a verdict depends on which",
        _GIVE_AN_OFFSET,
    )


class DurationInput(_SecondsInput):
    """An input that is a length of time."""

    def from_python(self, value: object) -> float:
        """Return the seconds of a `timedelta`, a time of day, or a text such as `90 minutes`."""
        if isinstance(value, time):  # as a spreadsheet stores `1:30:00`
            value = datetime.combine(date.min, value, None) - datetime.min
        if isinstance(value, timedelta):
            return value // timedelta(microseconds=1) / MICROSECONDS
        help = "give it with its units, as in `90 minutes`, `1:30:00` or `PT90M`"
        if not isinstance(value, str):
            raise self._misfit(described(value), help)
        seconds = self.formats.read_duration(value)
        if seconds is None:
            seconds = read_duration(value)
        if seconds is None or abs(seconds) > _LONGEST:
            help += "; or give its form with `--time-format`, as in '%H:%M' or '%M:%S'"
            raise FactError(f"`{value[:60]}` is not a duration", help)
        return round(seconds * MICROSECONDS) / MICROSECONDS

    def from_column(self, column: "Column", numerals: Numerals, place: Place) -> "np.ndarray":
        """Return each row's seconds. A column of Arrow's durations is converted at once."""
        import pyarrow as pa

        if not pa.types.is_duration(column.type):
            return super().from_column(column, numerals, place)
        return self._fill_gaps(column.seconds(), column, numerals, place)

    def show(self, value: object) -> str:
        """Write a `timedelta` with its units. None is `unknown`."""
        if isinstance(value, timedelta):
            return show_duration(value.total_seconds())
        return super().show(value)

    def _value(self, reading: float) -> timedelta:
        return timedelta(seconds=float(min(max(reading, -_LONGEST), _LONGEST)))
