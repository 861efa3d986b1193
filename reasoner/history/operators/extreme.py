"""The highest or the lowest value among a window's flagged steps."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import ClassVar

from reasoner.history.expressions import Value
from reasoner.history.operators.queues import Queue, appended, without_first, without_last
from reasoner.history.operators.sliding import Sliding
from reasoner.history.operators.window import Entry, Memory, as_numbers, plain


class Extreme(Sliding):
    """It keeps the *leaders*: the steps that beat all that leave later, and so may yet be the
    extreme.
    """

    __slots__ = ("_leaders",)
    _leaders: Queue
    beats: ClassVar[Callable[[Value, Value], bool]]

    def update(
        self, restarts: bool, leaving: Sequence[Entry], entering: Sequence[Entry], keep: bool
    ) -> Value:
        leaders = () if restarts else self._leaders
        gone = leaving[-1].leaves if leaving else -math.inf
        best = next((leader for leader in leaders if leader.leaves > gone), None)
        for entry in entering:
            if best is None or type(self).beats(entry.value, best.value):
                best = entry
        if keep:
            while leaders and leaders[0].leaves <= gone:
                leaders = without_first(leaders, 1)
            leaders = self._with(leaders, entering)
            self._leaders = leaders if self.window.is_bounded else tuple(leaders)[:1]
        return math.nan if best is None else best.value

    def _with(self, leaders: Queue, entering: Sequence[Entry]) -> Queue:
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
        return self._leaders

    def memory(self, now: int) -> Memory:
        """The age and the value of each leader, and of each step that is still too young."""
        if not self.window.is_bounded:
            return tuple((0, plain(leader.value)) for leader in self._leaders)
        inside, waiting = self.aged(now)
        return tuple((x.now, plain(x.value)) for x in (*self._with((), inside), *waiting))

    def features(self, memory: Memory) -> Sequence[float]:
        """The age and the value of the first leader, and the number of steps."""
        age, value = memory[0] if memory else (0, None)
        return [age, *as_numbers(value), len(memory)]


class Highest(Extreme):
    __slots__ = ()
    beats = operator.gt


class Lowest(Extreme):
    __slots__ = ()
    beats = operator.lt
