"""The highest or the lowest value among a window's flagged steps.

A step is *flagged* if it counts for the window, and is held as an `Entry`. This is the usual
monotonic queue. It holds only the *leaders*: the steps whose value beats that of every step which
leaves the window later. No other step can ever be the extreme, and the first leader is it now.

A *memory* is the window's state as an agent observes it: pairs of an age and a value.

For example, of the values 5, 9, 4, 7 in that order, the leaders for the highest are 9 and 7.

An entry's `leaves` is the last time, or step, at which it is in the window. A window is *bounded*
if its steps can grow too old. In `update`, `restarts` says to forget all earlier steps first.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import ClassVar

from reasoner.history.expressions import Value
from reasoner.history.operators.queues import Queue, appended, without_first, without_last
from reasoner.history.operators.sliding import Sliding
from reasoner.history.operators.window import Entry, MemoryPart, as_numbers, plain


class Extreme(Sliding):
    """Tracks a window's extreme value. A subclass says by `beats` which of two values wins."""

    __slots__ = ("_leaders",)
    _leaders: Queue
    beats: ClassVar[Callable[[Value, Value], bool]]

    def update(
        self, restarts: bool, leaving: Sequence[Entry], entering: Sequence[Entry], keep: bool
    ) -> Value:
        """Return the extreme after this change, or NaN if the window is empty.

        The leaders are updated only if `keep` is true.
        """
        leaders = () if restarts else self._leaders
        gone = leaving[-1].leaves if leaving else -math.inf
        best = next((leader for leader in leaders if leader.leaves > gone), None)
        for entry in entering:
            if best is None or type(self).beats(entry.value, best.value):
                best = entry
        if keep:
            while leaders and leaders[0].leaves <= gone:
                leaders = without_first(leaders, 1)
            leaders = self._with_entering(leaders, entering)
            self._leaders = leaders if self.window.is_bounded else tuple(leaders)[:1]
        return math.nan if best is None else best.value

    def _with_entering(self, leaders: Queue, entering: Sequence[Entry]) -> Queue:
        """Insert the `entering` steps among the leaders, and drop those that no longer lead."""
        beats = type(self).beats
        for entry in entering:
            staying = []  # those that leave later, of which there are some only on a calendar
            while leaders and leaders[-1].leaves > entry.leaves:
                staying.append(leaders[-1])
                leaders = without_last(leaders)
            if not staying or beats(entry.value, staying[-1].value):
                while leaders and not beats(leaders[-1].value, entry.value):
                    leaders = without_last(leaders)
                staying.append(entry)
            for leader in reversed(staying):
                leaders = appended(leaders, leader)
        return leaders

    def summary(self) -> Sequence[Entry]:
        """Return the leaders."""
        return self._leaders

    def memory(self, now: int) -> MemoryPart:
        """Return the age and the value of each leader, and of each step that is still too young.

        Under `within 2 to 5 steps`, a step is too young until it is 2 steps old. Such steps come
        last. `aged` has replaced each entry's `now` by its age. In an unbounded window, the age is
        0.
        """
        if not self.window.is_bounded:
            return tuple((0, plain(leader.value)) for leader in self._leaders)
        inside, waiting = self.aged(now)
        return tuple(
            (entry.now, plain(entry.value))
            for entry in (*self._with_entering((), inside), *waiting)
        )

    def features(self, memory: MemoryPart) -> Sequence[float]:
        """Return the first leader's age, whether its value is finite, that value, and the size.

        The size is the number of steps in the memory.

        If there is no leader, the first step that is still too young stands in for it.
        """
        age, value = memory[0] if memory else (0, None)
        return [age, *as_numbers(value), len(memory)]


class Highest(Extreme):
    """The highest value in a window."""

    __slots__ = ()
    beats = operator.gt


class Lowest(Extreme):
    """The lowest value in a window."""

    __slots__ = ()
    beats = operator.lt
