"""Reading a whole column of times at once, with NumPy.

Cells that differ only in their digits have the same *shape*. One cell of each shape is matched, and
that says where the digits of all the others stand.

A `Written` has the parts of the times of one shape, as arrays. It is `unordered` for a form such as
`01/02/2024`, whose first number it takes as the day. It `has_sound_clock` where the time of day is
within its range.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from re import Match
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from norms_dsl import NormError
from norms_dsl.times import MICROSECONDS, SECONDS_IN
from reasoner.core.calendar.zones import offset_at
from reasoner.core.inputs.column import Column
from reasoner.core.inputs.dates import Written, days_since_1970, match_time, read_time, swapped
from reasoner.io.arrow import encode, from_numpy

Selection = slice | NDArray[np.intp]  # some rows of a column

_WITHOUT_DIGITS = bytes.maketrans(b"0123456789", b"0" * 10)


class Times(NamedTuple):
    """What was read from a column of times. Each array has an entry for each row.

    Attributes:
        seconds: The time, in seconds since 1970. It is NaN if the cell is missing, is at fault or
            is in no usual form.
        is_local: Whether the cell has no offset from UTC. Its `seconds` are then a local time,
            counted as if in UTC, which the caller has still to convert.
        offsets: The offset that the cell was written with, in seconds; or 0.
        is_bare: Whether the cell has no time of day.
    """

    seconds: NDArray[np.float64]
    is_local: NDArray[np.bool_]
    offsets: NDArray[np.int32]
    is_bare: NDArray[np.bool_]

    @classmethod
    def unread(cls, size: int) -> "Times":
        """Return the result for a column of which no cell has been read, to be filled in."""
        is_local, is_bare = np.zeros((2, size), bool)
        return cls(np.full(size, np.nan), is_local, np.zeros(size, np.int32), is_bare)


def read_times(column: Column, day_first: bool | None) -> Times:
    """Read the cells that are Arrow's timestamps or dates, or are texts in one of the usual forms.

    `day_first` says how to read a date such as `01/02/2024`. With None, it is left unread.
    """
    times = Times.unread(len(column))
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        zone = getattr(column.type, "tz", None)
        times.seconds[:] = column.seconds()
        times.is_local[:] = zone is None
        times.is_bare[:] = pa.types.is_date(column.type)
        with suppress(NormError):  # a zone that has no name has one offset
            times.offsets[:] = offset_at(times.seconds, zone or "UTC")
    for rows, written in _shapes(column):
        if written.unordered and day_first is None:
            continue
        if written.unordered and not day_first:
            written = swapped(written)
        offset = 0 if written.offset is None else written.offset
        midnight = _days_since_1970(written) * SECONDS_IN["day"]
        midnight -= offset
        instants = (midnight * MICROSECONDS + written.since_midnight) / MICROSECONDS
        times.seconds[rows] = np.where(written.has_sound_clock, instants, np.nan)
        times.is_local[rows] = written.offset is None
        times.is_bare[rows] = not written.has_clock
        times.offsets[rows] = offset
    return times


def _days_since_1970(written: Written[NDArray[np.int64]]) -> NDArray[np.float64]:
    """Return each time's day, or NaN for no such date. Each distinct date is computed once."""
    packed = (written.year * 100 + written.month) * 100 + written.day  # as in 20261012
    codes, dates = encode(from_numpy(packed))
    days = [
        days_since_1970(date // 10_000, date // 100 % 100, date % 100) for date in dates.to_pylist()
    ]
    return np.array(days, np.float64)[codes]


class DateOrder(NamedTuple):
    """What a column shows of the order of day and month, in dates such as `01/02/2024`.

    Attributes:
        day_first: Whether the day comes first in the first cell that shows the order, by having a
            number over 12. It is None if no cell does.
        showing: The number of cells that show an order.
        is_needed: Whether some cell is a different date in each order.
    """

    day_first: bool | None
    showing: int
    is_needed: bool


def order_of_dates(column: Column) -> DateOrder:
    """Find what a column shows of the order of day and month, in dates such as `01/02/2024`."""
    evidence = []  # pairs of a row, and whether its day must come first
    showing = 0
    differing = 0
    for rows, written in _shapes(Column(column.to_arrow()), only_unordered=True):
        first, second = np.asarray(written.day), np.asarray(written.month)
        for day_first, is_day in ((True, first > 12), (False, second > 12)):
            if is_day.any():
                evidence.append((np.arange(len(column))[rows][is_day.argmax()], day_first))
        higher = np.maximum(first, second)[first != second]
        showing += int(np.count_nonzero(higher > 12))
        differing += len(higher)
    return DateOrder(
        day_first=min(evidence)[1] if evidence else None,
        showing=showing,
        is_needed=showing < differing,
    )


def _shapes(
    column: Column, only_unordered: bool = False
) -> Iterator[tuple[Selection, Written[NDArray[np.int64]]]]:
    """Group text cells by shape. For each shape of a time, yield its rows and their parts.

    With `only_unordered`, only the shapes like `01/02/2024` are yielded.
    """
    if not column.is_text or not len(column):
        return
    cells = column.to_arrow().cast(pa.large_string())
    validity, offsets, data = cells.buffers()
    starts = np.frombuffer(offsets, np.int64)[cells.offset : cells.offset + len(cells)]
    text = bytes(data or b"")
    # A cell's shape is the cell with each digit replaced by 0.
    blanked = [validity, offsets, pa.py_buffer(text.translate(_WITHOUT_DIGITS))]
    codes, shapes = encode(
        pa.Array.from_buffers(cells.type, len(cells), blanked, offset=cells.offset)
    )
    groups: Sequence[Selection] = [slice(None)]
    if len(shapes) > 1:
        groups = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
    letters = np.frombuffer(text, np.uint8)
    for rows, shape in zip(groups, shapes.to_pylist(), strict=True):
        match = match_time(shape or "")
        if match and ("first" in match.groupdict() or not only_unordered):
            yield rows, read_time(match, partial(_digits, letters, starts[rows], match))


def _digits(
    letters: NDArray[np.uint8], starts: NDArray[np.int64], match: Match[str], group: str
) -> NDArray[np.int64]:
    """Return the number that each cell of one shape has in a group of the shape's match.

    Args:
        letters: The bytes of all cells, end to end.
        starts: Where each cell of this shape starts among those.
        match: The match of the shape.
        group: The name of the group.
    """
    first = len(match.string[: match.start(group)].encode())
    number = np.zeros(len(starts), np.int64)
    for place in range(first, first + len(match[group])):
        number = number * 10 + (letters[place:][starts] - ord("0"))
    return number
