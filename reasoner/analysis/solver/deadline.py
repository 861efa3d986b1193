"""The time limit of an analysis, and the errors for a question that stays open."""

import math
import time

from norms_dsl import NormError
from reasoner.errors import LimitError


class NotDecidedError(LimitError):
    """There is neither a witness nor a proof. The message says why."""


class OutOfTimeError(NotDecidedError):
    """The time limit came first."""


class Deadline:
    """A limit of this many seconds from now, or none, which several questions may share."""

    def __init__(self, seconds: float | None) -> None:
        if seconds is not None and not seconds > 0:
            raise NormError(f"a time limit must be a positive number of seconds, not {seconds}")
        self._seconds = math.inf if seconds is None else seconds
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

    def passed(self) -> OutOfTimeError:
        return OutOfTimeError(f"the time limit of {self._seconds:g} s ran out")
