"""A time limit on a block of code, which the judge's long loops check as they go."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Real

from norms_dsl.diagnostics import NormError, wrong_type
from reasoner.errors import TimeLimitError

# The limit in force: when it ends, by `time.monotonic`, and its length in seconds.
_LIMIT = ContextVar("time_limit", default=(math.inf, math.inf))


@contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """Limit the time that verdicts and audits may take within a `with` block.

    Limits may be nested, and the one that ends first counts.

    Args:
        seconds: The time allowed, from the start of the block. None sets no limit.

    Raises:
        TimeLimitError: From a verdict or an audit in the block, once the time is over.
        NormError: If `seconds` is not a positive number.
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
    """Check that a user's time limit is a positive number. None becomes infinity."""
    if seconds is None:
        return math.inf
    if not isinstance(seconds, int | float | Real):
        raise wrong_type("time_limit", "a number of seconds", seconds)
    if not seconds > 0:
        raise NormError(f"a time limit must be a positive number of seconds, not {seconds}")
    return seconds


def out_of_time(seconds: float) -> TimeLimitError:
    """Make the error for a limit of this many seconds that has run out."""
    return TimeLimitError(f"no answer within the time limit of {seconds:g} s")
