"""The time limit of an analysis, and the errors for a question that stays open."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from reasoner.errors import LimitError, TimeLimitError
from reasoner.io.time_limit import checked_seconds, time_limit


class NotDecidedError(LimitError):
    """A search found neither facts that meet its goal, nor a proof that none do."""


class OutOfTimeError(NotDecidedError):
    """The time limit ran out before a search was decided."""


class Deadline:
    """A time limit that starts now, and that several questions may share.

    Args:
        seconds: The length of the limit, or None for no limit.
    """

    def __init__(self, seconds: float | None) -> None:
        self._seconds = checked_seconds(seconds)
        self.restart()

    def restart(self) -> None:
        """Start the whole limit again, from now."""
        self._whole_end = time.monotonic() + self._seconds
        self._question_end = self._whole_end

    def share(self, part: float) -> None:
        """Give the next question this part of what is left, so that a hard one cannot take all."""
        now = time.monotonic()
        self._question_end = now + part * (self._whole_end - now)

    @property
    def is_over(self) -> bool:
        """Whether the whole limit has passed, and not only one question's share of it."""
        return time.monotonic() >= self._whole_end

    def left(self) -> float:
        """Return the seconds left for this question. Raises `OutOfTimeError` if there are none."""
        left = self._question_end - time.monotonic()
        if left <= 0:
            raise self.passed()
        return left

    @contextmanager
    def holding(self) -> Iterator[None]:
        """Apply the deadline to the judge's own work in a `with` block, too.

        Under preferred semantics, one verdict can take long.

        Raises:
            OutOfTimeError: If the time runs out.
        """
        try:
            with time_limit(self.left()):
                yield
        except TimeLimitError:
            raise self.passed() from None

    def passed(self) -> OutOfTimeError:
        """Return the error which says that the limit ran out, for the caller to raise."""
        return OutOfTimeError(f"the time limit of {self._seconds:g} s ran out")
