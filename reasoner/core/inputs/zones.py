"""Local time and the calendar. Each function takes one time, or a NumPy array of them."""

import math
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import lru_cache, partial
from typing import Any

from norms_dsl.times import EARLIEST, LATEST, MICROSECONDS, SECONDS_IN, to_datetime, zone_named

_DAY = SECONDS_IN["day"]


def calendar(function: str, zone: str, time: Any) -> Any:
    """One of the language's calendar functions; NaN where the time is. `hour` is in seconds."""
    local = (time * MICROSECONDS + 0.5) // 1 + offset_at(time, zone) * MICROSECONDS
    days = local // (_DAY * MICROSECONDS)
    match function:
        case "hour":
            return (local - days * _DAY * MICROSECONDS) / MICROSECONDS
        case "weekday":
            return (days + 3) % 7 + 1  # 1970 began on a Thursday
        case "week":
            return (days + 3) // 7
        case "month":
            return _months(days)
    return days


def _months(days: Any) -> Any:
    """The months since January 1970, by way of years that start in March and repeat every 400."""
    eras, day = divmod(days + 719_468, 146_097)
    year = (day - day // 1460 + day // 36_524 - day // 146_096) // 365
    day_of_year = day - (365 * year + year // 4 - year // 100)
    return (eras * 400 + year - 1970) * 12 + (5 * day_of_year + 2) // 153 + 2


def offset_at(time: Any, zone: str) -> Any:
    """The seconds by which the zone's clocks are ahead of UTC at this time."""
    return 0 if zone == "UTC" else _by_day(partial(_offset_at, zone), time)


def offset_of_local(local: Any, zone: str, fold: int = 0) -> Any:
    """The same for a local time. Around a change of the clocks, `fold` is as in `datetime`."""
    return 0 if zone == "UTC" else _by_day(partial(_offset_of_local, zone, fold), local)


def due_after(start: Any, length: Any, zone: str | None, is_in_days: bool) -> Any:
    """When a deadline of this `length` ends, in microseconds. It has no `zone` if no clocks change.

    One that `is_in_days` goes by local clocks. The others come from data, which has no unit: whole
    days may be meant either way, and end at the later time.
    """
    if zone is None:
        return start + length
    later = _same_time_of_day(start, length, zone) - (start + length)
    return (
        start + length + later * (is_in_days | (length % (_DAY * MICROSECONDS) == 0) & (later > 0))
    )


def _same_time_of_day(start: Any, length: Any, zone: str) -> Any:
    """The time at which local clocks have moved on from `start` by `length`, all in microseconds.

    Where they change, it is the later of the two that could be meant.
    """
    local = start + offset_at(start // MICROSECONDS, zone) * MICROSECONDS + length
    one, other = (offset_of_local(local // MICROSECONDS, zone, fold) for fold in (0, 1))
    return local - (one + (other - one) * (other < one)) * MICROSECONDS


@lru_cache(2**14)
def _offset_at(zone: str, time: float) -> int:
    return _seconds(to_datetime(time, zone).utcoffset())


@lru_cache(2**14)
def _offset_of_local(zone: str, fold: int, local: float) -> int:
    moment = datetime(1970, 1, 1) + timedelta(seconds=min(max(local, EARLIEST), LATEST))
    return _seconds(zone_named(zone).utcoffset(moment.replace(fold=fold)))


def _seconds(offset: timedelta | None) -> int:
    return int((offset or timedelta()).total_seconds())


def _by_day(offset: Callable[[float], int], times: Any) -> Any:
    """Each time's offset, looked up once for a whole day unless it changes in that day."""
    if not getattr(times, "ndim", 0):
        if not math.isfinite(times):
            return 0
        at_start = offset(start := float(times // _DAY * _DAY))
        return at_start if at_start == offset(start + _DAY) else offset(float(times // 60 * 60))

    import numpy as np

    times = np.where(np.isfinite(times), times, 0.0)
    days, places = np.unique(np.floor(times / _DAY) * _DAY, return_inverse=True)
    first, last = (np.array(list(map(offset, (days + n).tolist())), np.int64) for n in (0, _DAY))
    offsets, changing = first[places], np.flatnonzero((first != last)[places])
    minutes, places = np.unique(times[changing] // 60 * 60, return_inverse=True)
    offsets[changing] = np.array(list(map(offset, minutes.tolist())), np.int64)[places]
    return offsets
