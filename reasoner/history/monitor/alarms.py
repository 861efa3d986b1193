"""A priority queue of a monitor's cases, by their earliest deadlines on the clock.

When time is advanced, only the cases whose *alarm* is earlier need to be looked at.
"""

import heapq
from collections.abc import Iterator
from itertools import count

from reasoner.history.duties.rule import CaseKey


class Alarms:
    """Holds at most one alarm time for each case. Its length includes stale heap entries."""

    def __init__(self) -> None:
        self._times: dict[CaseKey, int] = {}
        # When, a serial number, and the case. An entry lingers if its alarm is moved or cancelled.
        self._heap: list[tuple[int, int, CaseKey]] = []
        self._serials = count()

    def __len__(self) -> int:
        return len(self._heap)

    def set(self, case: CaseKey, time: int) -> None:
        """Set a case's alarm for this time, unless it is set for an earlier one."""
        if time < self._times.get(case, time + 1):
            self._times[case] = time
            heapq.heappush(self._heap, (time, next(self._serials), case))
            self._tidy()

    def cancel(self, case: CaseKey) -> None:
        """Remove a case's alarm, if it has one."""
        if self._times.pop(case, None) is not None:
            self._tidy()

    def _tidy(self) -> None:
        """Drop the entries of moved or cancelled alarms, once they are over half of the heap."""
        if len(self._heap) > 2 * len(self._times):
            self._heap = [entry for entry in self._heap if self._times.get(entry[2]) == entry[0]]
            heapq.heapify(self._heap)

    def ring(self, before: int) -> Iterator[tuple[CaseKey, int]]:
        """Remove the alarms earlier than `before`, and yield their cases and times in order."""
        while self._heap and self._heap[0][0] < before:
            time, _, case = heapq.heappop(self._heap)
            if self._times.get(case) == time:
                del self._times[case]
                yield case, time

    def due(self, before: int) -> list[CaseKey]:
        """List the cases whose alarms are earlier than `before`, and leave those alarms set."""
        ringing = list(self.ring(before))
        for case, time in ringing:
            self.set(case, time)
        return [case for case, _ in ringing]
