"""Inputs that are dates.

A date's *reading*, which the engine computes with, is the seconds from 1 January 1970 to that date:
always a whole number of days.

`uses.lacks_zone` says that the rules have no `timezone` line, so that their days are those of UTC.
Of a column's `times`, `is_local` marks the cells that are written with no offset from UTC, and
`offsets` has the offsets of the others, in seconds.
"""

from datetime import date
from typing import TYPE_CHECKING

from norms_dsl.times import SECONDS_IN, to_date
from reasoner.core.calendar.zones import offset_at
from reasoner.core.inputs.base import Place, TypedInput
from reasoner.core.inputs.dates import written_offset
from reasoner.core.inputs.numerals import Numerals
from reasoner.core.inputs.times import TimeInput
from reasoner.errors import FactError

if TYPE_CHECKING:
    import numpy as np

    from reasoner.core.inputs.column import Column

_DAY = SECONDS_IN["day"]


class DateInput(TimeInput):
    """An input that is a day. It takes all the forms of a time, and keeps only the local day."""

    _WHAT = "a date"

    def from_python(self, value: object) -> float:
        """Return the reading of the local day on which a time or a date falls.

        Raises:
            FactError: If it is not a time; or if its offset puts it on another day than in UTC,
                and the rules count days but name no time zone.
        """
        time = super().from_python(value)
        day = (time + offset_at(time, self.declaration.zone)) // _DAY
        if self.declaration.uses.lacks_zone and (time + written_offset(value)) // _DAY != day:
            raise FactError(
                f"`{value}` is on {to_date(int(day))} in UTC, and the rules name no time zone",
                'add a line such as `timezone "Europe/Rome"`',
            )
        return day * _DAY

    def from_value(self, value: object) -> float:
        """Read a date that stands alone. Unlike a time, it may be in an hour that is repeated."""
        reading: float = TypedInput.from_value(self, value)
        return reading

    def from_column(self, column: "Column", numerals: Numerals, place: Place) -> "np.ndarray":
        """Return the reading of each row's local day.

        Raises:
            TableError: If a cell is not a date; or if every cell is midnight in UTC, and so is
                likely meant as a date, but falls on the day before in the rules' zone.
        """
        times = self._usual_times(column)
        seconds = times.seconds
        days = (seconds + offset_at(seconds, self.declaration.zone) * ~times.is_local) // _DAY
        is_known = seconds == seconds
        is_utc_midnight = ~times.is_local & (times.offsets == 0) & (seconds % _DAY == 0)
        is_moved = is_known & (days * _DAY != seconds)
        if is_moved.any() and is_utc_midnight[is_known].all():
            error = FactError(
                "the times here are all midnight in UTC, which is the day before in "
                f"{self.declaration.zone}",
                "if they stand for dates, write them with no offset; if not, with the local one",
            )
            raise self._at_fault(error, place(int(is_moved.argmax())))
        if self.declaration.uses.lacks_zone:
            written_days = (seconds + times.offsets) // _DAY
            days[written_days != days] = self.unknown  # so that `from_python` refuses these
        return self._fill_gaps(days * _DAY, column, numerals, place)

    def _help_for(self, cell: object) -> str:
        return "write it as in 2026-10-12, or give its form with `--time-format`, as in '%b-%Y'"

    def _value(self, reading: float) -> date:
        return to_date(int(reading // _DAY))
