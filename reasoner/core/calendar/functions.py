"""The calendar functions of the language, such as `hour(t)` and `t + 1 month`.

Their operands and results are the engine's readings, in which a time or a date is in seconds.
"""

import math
from typing import TYPE_CHECKING, overload

from norms_dsl.syntax.expressions import Calendar
from norms_dsl.times import DAY, EARLIEST, LATEST, MICROSECONDS, SECONDS_IN
from reasoner.core.calendar.days import add_months, first_time_showing, month_of, wall_time
from reasoner.core.calendar.zones import Integers

if TYPE_CHECKING:
    import numpy as np


@overload
def calendar_value(call: Calendar, reading: float) -> float: ...
@overload
def calendar_value(call: Calendar, reading: "np.ndarray") -> "np.ndarray": ...
def calendar_value(call: Calendar, reading: "float | np.ndarray") -> "float | np.ndarray":
    """Apply a calendar function to a time in seconds, or to each of an array of times.

    The result is NaN where the time is not finite. That of `hour` is in seconds since midnight,
    and that of `working` is 0 or 1.
    """
    if isinstance(reading, (float, int)) or not reading.ndim:
        if not math.isfinite(reading):
            return math.nan
        time = math.floor(min(max(float(reading), EARLIEST), LATEST) * MICROSECONDS + 0.5)
        return float(_value(call, time))

    import numpy as np

    values = np.full(len(reading), np.nan)
    is_known = np.isfinite(reading)
    times = np.floor(reading[is_known].clip(EARLIEST, LATEST) * MICROSECONDS + 0.5)
    values[is_known] = _value(call, times.astype(np.int64))
    return values


def _value(call: Calendar, time: Integers) -> "float | np.ndarray":
    """Apply a calendar function to a time in microseconds, or to each of an array of times."""
    zone = call.calendar.zone
    match call.function:
        case "add months":
            return add_months(time, call.months, zone) / MICROSECONDS
        case "as time":  # the operand is a date, and the result is when that day starts locally
            return first_time_showing(time, zone) / MICROSECONDS
        case "working":
            from reasoner.core.calendar.working import working_time

            return working_time(call.calendar).is_working(time)
    day, since_midnight = divmod(wall_time(time, zone), DAY)
    match call.function:
        case "hour":
            return since_midnight / MICROSECONDS
        case "weekday":
            return (day + 3) % 7 + 1  # 1970 began on a Thursday
        case "week":
            return (day + 3) // 7
        case "month":
            return month_of(day)
        case "as date":
            return day * SECONDS_IN["day"]
    return day
