"""The time limit of an analysis, and the errors for a question that stays open."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from reasoner.errors import LimitError, TimeLimitError
from reasoner.io.time_limit import checked_seconds, time_limit


class NotDecidedError(LimitError):
    """There is neither a witness nor a proof. The message says why."""


class OutOfTimeError(NotDecidedError):
    """The time limit came first."""


class Deadline:
    """A limit of this many seconds from now, or none, which several questions may share."""

    def __init__(self, seconds: float | None) -> None:
        self._seconds = checked_seconds(seconds)
        self.restart()

    def restart(self) -> None:
        self._end = self._last = time.monotonic() + self._seconds

    def share(self, part: float) -> None:
        """Give the next question this part of what is left, so that a hard one cannot take all."""
        now = time.monotonic()
        self._end = now + part * (self._last - now)

    @property
    def is_over(self) -> bool:
        """Whether the whole limit has passed, and not only one question's share of it."""
        return time.monotonic() >= self._last

    def left(self) -> float:
        """The seconds left for this question. Raises `OutOfTimeError` if there are none."""
        if (left := self._end - time.monotonic()) <= 0:
            raise self.passed()
        return left

    @contextmanager
    def holding(self) -> Iterator[None]:
        """Hold the judge to the deadline too: under preferred semantics, a verdict can take
        long.
        """
        try:
            with time_limit(self.left()):
                yield
        except TimeLimitError:
            raise self.passed() from None

    def passed(self) -> OutOfTimeError:
        return OutOfTimeError(f"the time limit of {self._seconds:g} s ran out")
