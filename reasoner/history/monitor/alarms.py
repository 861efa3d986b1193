"""The cases of a monitor, by their earliest deadlines on the clock."""

import heapq
from collections.abc import Iterator
from itertools import count

from reasoner.history.duties.rule import CaseKey


class Alarms:
    """At most one alarm for each case."""

    def __init__(self) -> None:
        self._times: dict[CaseKey, int] = {}
        # When, a serial number, and the case. An entry lingers if its alarm is moved or cancelled.
        self._heap: list[tuple[int, int, CaseKey]] = []
        self._serials = count()

    def __len__(self) -> int:
        return len(self._heap)

    def set(self, case: CaseKey, time: int) -> None:
        """Have a case's alarm ring at this time, unless it is set for earlier."""
        if time < self._times.get(case, time + 1):
            self._times[case] = time
            heapq.heappush(self._heap, (time, next(self._serials), case))
            self._tidy()

    def cancel(self, case: CaseKey) -> None:
        if self._times.pop(case, None) is not None:
            self._tidy()

    def _tidy(self) -> None:
        """Drop the entries that linger, once they are most of the heap."""
        if len(self._heap) > 2 * len(self._times):
            self._heap = [entry for entry in self._heap if self._times.get(entry[2]) == entry[0]]
            heapq.heapify(self._heap)

    def ring(self, before: int) -> Iterator[tuple[CaseKey, int]]:
        """Take off each alarm that is set for before a time, and give its case and its time."""
        while self._heap and self._heap[0][0] < before:
            time, _, case = heapq.heappop(self._heap)
            if self._times.get(case) == time:
                del self._times[case]
                yield case, time

    def due(self, before: int) -> list[CaseKey]:
        """The cases whose alarms are set for before a time."""
        ringing = list(self.ring(before))
        for case, time in ringing:
            self.set(case, time)
        return [case for case, _ in ringing]
