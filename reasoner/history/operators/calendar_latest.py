"""The latest flagged step of a window whose ages a calendar counts."""

from collections.abc import Sequence
from itertools import takewhile

from reasoner.history.expressions import Values
from reasoner.history.operators.latest import Latest, features_of_latest
from reasoner.history.operators.queues import ENTERS, Queue, inserted, queue_of, without_first
from reasoner.history.operators.window import Entry, Memory, Saved, Window, WindowOperator, plain


class CalendarLatest(WindowOperator):
    """It holds each step that no later one outlasts, which are few.

    The latest alone would not do: a month from 31 January at 09:00 is up before a month from
    30 January at 15:00 is.
    """

    __slots__ = ("_inside", "_waiting")

    on_frame = staticmethod(Latest.on_frame)

    def __init__(self, window: Window) -> None:
        self.window, self._inside = window, list[Entry]()
        self._waiting: Queue = ()

    def step(self, values: Values, keep: bool) -> None:
        window, now = self.window, values[self.window.now]
        inside, waiting = self._inside, self._waiting
        if values[window.since]:
            inside, waiting = [], ()
        old_enough = list(takewhile(lambda entry: entry.enters <= now, waiting))
        present = None
        if values[window.flag]:
            present = window.holds(window.entry(values, values[window.source]))
        entering = [*old_enough, present] if present and not window.least else old_enough
        if inside := _with(inside, entering, now):
            values[window.found], values[window.evidence] = True, inside[-1]
            values[window.target] = inside[-1].value
        if keep:
            waiting = without_first(waiting, len(old_enough))
            if present and window.least:
                waiting = inserted(waiting, present, ENTERS)
            self._inside, self._waiting = inside, waiting

    @property
    def is_empty(self) -> bool:
        return not self._inside and not self._waiting

    def save(self) -> Saved:
        return list(map(Entry.saved, self._inside)), list(map(Entry.saved, self._waiting))

    def load(self, saved: Saved) -> None:
        inside, waiting = ([self.window.holds(Entry(*x)) for x in some] for some in saved)
        self._inside, self._waiting = inside, queue_of(sorted(waiting, key=ENTERS))

    def memory(self, now: int) -> Memory:
        """The age and the value of each step that it holds."""
        entries = (*self._inside, *self._waiting)
        return tuple((now - x.now, plain(x.value)) for x in entries if x.leaves >= now)

    def features(self, memory: Memory) -> Sequence[float]:
        return features_of_latest(memory)


def _with(inside: list[Entry], entering: list[Entry], now: int) -> list[Entry]:
    """The steps that are not too old and that no later one outlasts, in the order of time."""
    for entry in entering:
        later = [other for other in inside if other.now > entry.now]
        earlier = (other for other in inside if other.now <= entry.now)
        inside = [*(other for other in earlier if other.leaves > entry.leaves), entry, *later]
    return [entry for entry in inside if entry.leaves >= now]
