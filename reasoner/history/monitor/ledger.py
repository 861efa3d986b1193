"""The open duties of one norm in one case, in the order in which they fall due."""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Any

from reasoner.core.inputs.zones import due_after
from reasoner.history.instructions import Owe

# The clock or the step at which it is due, or None; and the step and the clock at which it opened.
# One that opened between two steps has no step.
Entry = tuple[Any, int | None, Any]
Queue = deque[Entry]


class Ledger:
    """The rules of one deadline. It holds no duties itself: each case has its own queue."""

    def __init__(self, owe: Owe) -> None:
        self.owe, self._steps, self.is_on_clock = owe, owe.deadline.steps, owe.deadline.is_on_clock

    def look(
        self, queue: Queue, step: int, clock: int, breaches: Sequence[Entry]
    ) -> tuple[list[Entry], list[Entry], bool]:
        """What has happened since the last step, in which the primary norm had these `breaches`.

        Returns the duties that were missed, the repairs that opened and are still open, and whether
        any duty is. The queue stays as it is.
        """
        repairs = self._repairs(breaches, step, clock)
        if not self.is_on_clock:
            return [], repairs, bool(queue or repairs)
        missed = list(takewhile(lambda duty: duty[0] < clock, queue))
        still_open = [duty for duty in repairs if duty[0] >= clock]
        is_owed = len(queue) > len(missed) or bool(still_open)
        if late := {duty[0]: duty for duty in reversed(repairs) if duty[0] < clock}:
            missed = sorted((late | {duty[0]: duty for duty in missed}).values(), key=_due)
        return missed, still_open, is_owed

    def catch_up(self, queue: Queue, clock: int, repairs: Iterable[Entry]) -> None:
        """Enter what `look` found."""
        while self.is_on_clock and queue and queue[0][0] < clock:
            queue.popleft()
        for duty in repairs:
            self._add(queue, duty)

    def open(self, queue: Queue, step: int, clock: Any, length: int) -> None:
        self._add(queue, (self._due(step, clock, length), step, clock))

    def lapse(
        self, queue: Queue, step: int, clock: Any, breaches: Sequence[Entry], until: int | None
    ) -> list[Entry]:
        """After a case's last step: open the repairs, and remove the duties due before `until`."""
        for duty in self._repairs(breaches, step, clock):
            self._add(queue, duty)
        missed = []
        while until is not None and self.is_on_clock and queue and queue[0][0] < until:
            missed.append(queue.popleft())
        return missed

    def _repairs(self, breaches: Sequence[Entry], step: int, clock: Any) -> list[Entry]:
        starts = (due if self.owe.opens_between else clock for due, _, _ in breaches)
        return [(self._due(step, start, int(self.owe.length)), None, start) for start in starts]

    def _due(self, step: int, clock: Any, length: int) -> Any:
        if not self.is_on_clock:
            return None if self._steps is None else step + self._steps
        return due_after(clock, length, self.owe.zone, self.owe.is_in_days)

    def _add(self, queue: Queue, duty: Entry) -> None:
        """Duties with the same deadline are one."""
        if not queue or (duty[0] is not None and duty[0] > queue[-1][0]):
            queue.append(duty)
        elif duty[0] != queue[-1][0]:
            place = bisect_left(queue, duty[0], key=_due)
            if queue[place][0] != duty[0]:
                queue.insert(place, duty)


def _due(duty: Entry) -> Any:
    return duty[0]
