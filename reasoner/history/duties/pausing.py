"""Stops and restarts the count towards a duty's deadline, for `paused while P`.

The count stands still from a step where P is true until one where it is not. While a duty is
paused, it has no deadline. When it goes on, it gets one that is later by the length of the pause.

A *book* holds one case's duties, and a *hearing* is what a step's conditions mean for them. P may
have a *match*, such as `per ticket`, and then concerns only the duties with the step's key.

For example, a duty opens at 09:00 with 4 hours to run, and is paused from 10:00 to 12:00. It is
then due at 15:00.

A *span* is the deadline's way of counting, such as in working time, and a duty's `amount` is its
length in that unit. The ledger's `by_pause(True, ...)` lists paused duties, and
`by_pause(False, ...)` running ones. A key is `doubted` if a missing reading could change it.
"""

from collections.abc import Collection

from reasoner.history.duties.hearing import Hearing
from reasoner.history.duties.ledger import Book, Duty, Ledger, Pauses
from reasoner.history.duties.rule import Keys, Rule

_MOST_KEPT = 10  # of a duty's pauses, for explanations


class Pausing:
    """Pauses the duties of one norm, and lets them go on."""

    def __init__(self, rule: Rule, ledger: Ledger) -> None:
        self._span = rule.deadline.span
        self._ledger = ledger
        self._match = rule.pause_match
        self._number = len(rule.matches)  # of the pause's match, among a step's keys

    def step(
        self, book: Book, clock: int, hearing: Hearing, keys: Keys | None, new: Collection[Duty]
    ) -> list[Duty]:
        """Pause or resume the open duties that a step is about.

        Args:
            book: The duties of the step's case.
            clock: The step's time.
            hearing: Its conditions.
            keys: Its keys, if the norm has any.
            new: The duties that it has opened, which it pauses whatever their keys are.

        Returns:
            The duties whose deadlines a missing reading or key could have moved here.
        """
        ledger = self._ledger
        opened_here = [duty for duty in new if duty in duty.book.open]
        key = (keys.present[self._number],) if self._match and keys else ()
        in_doubt: list[Duty] = []
        if self._match and keys and keys.doubted >> self._number & 1:  # it may be about any key
            in_doubt = ledger.by_pause(True, book)
            if hearing.pauses or hearing.doubts_pause:
                in_doubt += ledger.by_pause(False, book)
        elif hearing.doubts_pause:
            in_doubt = ledger.by_pause(True, book, key) + ledger.by_pause(False, book, key)

        if hearing.pauses:
            for duty in dict.fromkeys([*ledger.by_pause(False, book, key), *opened_here]):
                self.pause(duty, clock)
        else:
            for duty in ledger.by_pause(True, book, key):
                self._resume(duty, clock)
        return in_doubt + opened_here if hearing.doubts_pause else in_doubt

    def matches(self, duty: Duty, keys: Keys | None) -> bool:
        """Whether a step of a duty's own case, with these keys, is one that can pause it."""
        if not (self._match and keys and duty.keys):
            return True
        key = duty.keys.earlier[self._match.place]
        return key is not None and key == keys.present[self._number]

    def pause(self, duty: Duty, clock: int) -> None:
        """Stop a running duty's count at this time, which takes its deadline away."""
        self._ledger.reschedule(duty, None, duty.pauses._replace(since=clock))

    def _resume(self, duty: Duty, clock: int) -> None:
        """End a duty's pause at `clock`, and give it a new deadline, which is no earlier."""
        since, total, number, latest = duty.pauses
        assert since is not None
        total += self._span.time_between(since, clock)
        pauses = Pauses(None, total, number + 1, (*latest, (since, clock))[-_MOST_KEPT:])
        due = self._span.deadline(duty.clock, duty.amount, total)
        self._ledger.reschedule(duty, max(due, clock), pauses)


def time_left(rule: Rule, duty: Duty, now: int) -> int:
    """Return the microseconds that a duty has left at `now`, before any rounding.

    For a paused duty, that is what it had left when the pause began.
    """
    span, pauses = rule.deadline.span, duty.pauses
    start = now if pauses.since is None else pauses.since
    end = span.unrounded_end(duty.clock, duty.amount, pauses.total)
    return span.time_between(start, end)
