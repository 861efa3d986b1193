"""A time zone's offsets from UTC.

Here a time is in seconds since 1970 began in UTC, and an offset is the seconds by which the zone's
clocks are ahead of UTC. A *local* time is what those clocks show, counted as if it were in UTC.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar, overload

from norms_dsl.times import EARLIEST, LATEST, SECONDS_IN, to_datetime, zone_named

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

IntegerArray: TypeAlias = "NDArray[np.int64]"
# One whole number, or an array of them. A function's result is of the same kind as its argument.
Integers = TypeVar("Integers", int, IntegerArray)
Numbers = Any  # the same, unchecked, for callers that mix whole numbers with infinite floats

_DAY = SECONDS_IN["day"]


class Season(NamedTuple):
    """A period, from `start` up to `end`, in which a zone has one `offset`."""

    start: int
    end: int
    offset: int


@overload
def offset_at(time: float, zone: str) -> int: ...
@overload
def offset_at(time: "np.ndarray", zone: str) -> "IntegerArray | int": ...
def offset_at(time: "float | np.ndarray", zone: str) -> "np.ndarray | int":
    """Return the zone's offset at a time, or at each of an array of times. For UTC it is just 0."""
    return 0 if zone == "UTC" else _by_day(partial(_offset_at, zone), time)


@overload
def offset_of_local(local: float, zone: str, fold: int = 0) -> int: ...
@overload
def offset_of_local(local: "np.ndarray", zone: str, fold: int = 0) -> "IntegerArray | int": ...
def offset_of_local(local: "float | np.ndarray", zone: str, fold: int = 0) -> "np.ndarray | int":
    """Return the zone's offset at a local time, or at each of an array of them.

    A change of the clocks repeats or skips some local times. For those, `fold` is as in `datetime`:
    0 gives the offset from before the change, and 1 the offset from after it.
    """
    return 0 if zone == "UTC" else _by_day(partial(_offset_of_local, zone, fold), local)


def seasons(start: int, end: int, zone: str) -> Iterator[Season]:
    """Cut the time between two midnights of UTC into periods that each have one offset.

    The offset is taken to change at most once a day. Each change is found by binary search.
    """
    offset = _offset_at(zone, start)
    midnights = range(start, end, _DAY) if zone != "UTC" else ()
    for midnight in midnights:
        next_offset = _offset_at(zone, midnight + _DAY)
        if next_offset != offset:
            change = _first_second_with(next_offset, zone, midnight)
            yield Season(start, change, offset)
            start = change
            offset = next_offset
    yield Season(start, end, offset)


def _first_second_with(offset: int, zone: str, midnight: int) -> int:
    """Find when a zone changes to this offset, in the day that starts at `midnight`."""
    seconds = range(midnight, midnight + _DAY + 1)
    return seconds[bisect_left(seconds, True, key=lambda time: _offset_at(zone, time) == offset)]


@overload
def for_each_day(function: Callable[[int], int], days: int) -> int: ...
@overload
def for_each_day(function: Callable[[int], int], days: "np.ndarray") -> IntegerArray: ...
def for_each_day(function: Callable[[int], int], days: "int | np.ndarray") -> "int | np.ndarray":
    """Apply a function to a day, or to each of an array of days, calling it once per distinct day.

    Days are counted from 1 January 1970. One outside the years 1 to 9999 counts as the nearest day
    inside them.
    """
    earliest, latest = int(EARLIEST // _DAY), int(LATEST // _DAY)
    if isinstance(days, (int, float)) or not days.ndim:
        return function(min(max(int(days), earliest), latest))

    import numpy as np

    clipped = days.clip(earliest, latest).astype(np.int64)
    first = int(clipped.min(initial=latest))
    # The table has an entry for each day from the first: its count, and then its result.
    table = np.bincount(clipped - first)
    occurring = np.flatnonzero(table)
    table[occurring] = list(map(function, (occurring + first).tolist()))
    return table[clipped - first]


@lru_cache(2**14)
def _offset_at(zone: str, time: float) -> int:
    return _seconds(to_datetime(time, zone).utcoffset())


@lru_cache(2**14)
def _offset_of_local(zone: str, fold: int, local: float) -> int:
    moment = datetime(1970, 1, 1) + timedelta(seconds=min(max(local, EARLIEST), LATEST))
    return _seconds(zone_named(zone).utcoffset(moment.replace(fold=fold)))


def _seconds(offset: timedelta | None) -> int:
    return int((offset or timedelta()).total_seconds())


def _by_day(offset: Callable[[float], int], times: "float | np.ndarray") -> "int | np.ndarray":
    """Apply the function `offset` to a time, or to each of an array of times, with few calls.

    It is called for the start and the end of each day. Only if those differ is it called for the
    time's own minute. A time that is not finite gets an offset that means nothing.
    """
    if isinstance(times, (int, float)) or not times.ndim:
        if not math.isfinite(times):
            return 0
        day_start = float(times // _DAY * _DAY)
        at_start = offset(day_start)
        if at_start == offset(day_start + _DAY):
            return at_start
        return offset(float(times // 60 * 60))

    import numpy as np

    finite = np.where(np.isfinite(times), times, 0)
    days: np.ndarray = np.floor(finite / _DAY)
    offsets = for_each_day(lambda day: offset(day * _DAY), days)
    changing = np.flatnonzero(offsets != for_each_day(lambda day: offset((day + 1) * _DAY), days))
    minutes, places = np.unique(finite[changing] // 60 * 60, return_inverse=True)
    offsets[changing] = np.array(list(map(offset, minutes.tolist())), np.int64)[places]
    return offsets
