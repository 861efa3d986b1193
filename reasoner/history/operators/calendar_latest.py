"""The latest flagged step of a window whose limits a calendar counts, as in `within 1 month`.

A step is *flagged* if the window's condition was true at it, and is held as an `Entry`. It is
*waiting* until its `enters` time, and then *inside* the window until its `leaves` time. Those
two times are its *stay*.

An entry's `now` is the time of its step. `values` holds the present step's variables, and the
`Window` has their indices: `since` says to forget all earlier steps, `source` is the value to take,
and the results go to `found`, `target` (the value) and `evidence` (the entry). `window.least` is
the age at which a step enters, or 0 for at once. A *memory* is the window's state as an agent
observes it.
"""

from collections.abc import Sequence
from itertools import takewhile

from reasoner.history.expressions import Values
from reasoner.history.operators.latest import Latest, features_of_latest
from reasoner.history.operators.queues import ENTERS, Queue, inserted, queue_of, without_first
from reasoner.history.operators.window import (
    Entry,
    MemoryPart,
    Saved,
    Window,
    WindowOperator,
    plain,
)


class CalendarLatest(WindowOperator):
    """Finds the latest flagged step, where a later step may leave before an earlier one.

    For example, a month from 31 January at 09:00 is up before a month from 30 January at 15:00 is.
    So it holds every step that no later one outlasts, and those are few.
    """

    __slots__ = ("_inside", "_waiting")

    on_frame = staticmethod(Latest.on_frame)

    def __init__(self, window: Window) -> None:
        self.window = window
        self._inside: list[Entry] = []
        self._waiting: Queue = ()

    def step(self, values: Values, keep: bool) -> None:
        """Set the window's results from its latest step, and keep the new state if `keep`."""
        window, now = self.window, values[self.window.now]
        inside, waiting = self._inside, self._waiting
        if values[window.since]:
            inside, waiting = [], ()
        old_enough = list(takewhile(lambda entry: entry.enters <= now, waiting))
        present = None
        if values[window.flag]:
            present = window.with_stay(window.entry(values, values[window.source]))
        entering = [*old_enough, present] if present and not window.least else old_enough
        inside = _still_inside(inside, entering, now)
        if inside:
            values[window.found], values[window.evidence] = True, inside[-1]
            values[window.target] = inside[-1].value
        if keep:
            waiting = without_first(waiting, len(old_enough))
            if present and window.least:
                waiting = inserted(waiting, present, ENTERS)
            self._inside, self._waiting = inside, waiting

    @property
    def is_empty(self) -> bool:
        """Whether it holds no step."""
        return not self._inside and not self._waiting

    def save(self) -> Saved:
        """Return the steps inside and the steps waiting, as two lists of plain tuples."""
        return list(map(Entry.saved, self._inside)), list(map(Entry.saved, self._waiting))

    def load(self, saved: Saved) -> None:
        """Restore the state that `save` returned."""
        inside, waiting = saved
        self._inside = self.window.load_entries(inside)
        self._waiting = queue_of(sorted(self.window.load_entries(waiting), key=ENTERS))

    def memory(self, now: int) -> MemoryPart:
        """Return the age and the value of each step that has not left by `now`."""
        entries = (*self._inside, *self._waiting)
        return tuple(
            (now - entry.now, plain(entry.value)) for entry in entries if entry.leaves >= now
        )

    def features(self, memory: MemoryPart) -> Sequence[float]:
        """Summarise a memory in the same numbers as `Latest` does."""
        return features_of_latest(memory)


def _still_inside(inside: list[Entry], entering: list[Entry], now: int) -> list[Entry]:
    """Merge the `entering` steps into those `inside`, in order of time.

    It drops each step that is too old at `now`, and each that a later entering one outlasts.
    """
    for entry in entering:
        later = [other for other in inside if other.now > entry.now]
        earlier = (other for other in inside if other.now <= entry.now)
        inside = [*(other for other in earlier if other.leaves > entry.leaves), entry, *later]
    return [entry for entry in inside if entry.leaves >= now]
