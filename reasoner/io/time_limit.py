"""A time limit on a block of code, which the judge's long loops check as they go."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from norms_dsl import NormError
from reasoner.errors import TimeLimitError

_LIMIT = ContextVar("time_limit", default=(math.inf, math.inf))  # its end, and its length


@contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """Make a verdict or an audit in the block raise `TimeLimitError` once these seconds are
    over.
    """
    seconds = checked_seconds(seconds)
    token = _LIMIT.set(min(_LIMIT.get(), (time.monotonic() + seconds, seconds)))
    try:
        yield
    finally:
        _LIMIT.reset(token)


def check_time() -> None:
    """Raise if the time of an enclosing `time_limit` is over."""
    end, seconds = _LIMIT.get()
    if time.monotonic() > end:
        raise out_of_time(seconds)


def checked_seconds(seconds: float | None) -> float:
    """A user's time limit, where None is no limit."""
    if seconds is not None and not seconds > 0:
        raise NormError(f"a time limit must be a positive number of seconds, not {seconds}")
    return math.inf if seconds is None else seconds


def out_of_time(seconds: float) -> TimeLimitError:
    return TimeLimitError(f"no answer within the time limit of {seconds:g} s")
