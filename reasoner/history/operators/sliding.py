"""A window that sums up all its flagged steps, as they enter it and leave."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from reasoner.history.expressions import Value, Values
from reasoner.history.operators.queues import (
    ENTERS,
    LEAVES,
    Queue,
    inserted,
    queue_of,
    without_first,
)
from reasoner.history.operators.window import Entry, Saved, Window, WindowOperator

MOST_SHOWN = 10  # of the steps behind a figure, in an explanation


class Contents(NamedTuple):
    """The number of flagged `steps` in a window, and the `latest` few of them."""

    steps: int
    latest: tuple[Entry, ...]


_NOTHING = Contents(0, ())


class Sliding(WindowOperator):
    """Flagged steps are `waiting` until they are old enough, and then `inside` until too old.

    Each queue is in the order in which it is left, which on a calendar is not always that of the
    steps. If no step is ever too old, neither is kept. A subclass says how steps are summed up.
    """

    __slots__ = ("_contents", "inside", "waiting")

    def __init__(self, window: Window) -> None:
        self.window, self._contents = window, _NOTHING
        self.waiting: Queue = ()
        self.inside: Queue = ()
        self.update(True, (), (), True)

    @abstractmethod
    def update(
        self, restarts: bool, leaving: Sequence[Entry], entering: Sequence[Entry], keep: bool
    ) -> Value:
        """The result, if the window `restarts` or some steps are `leaving`, and some `entering`."""

    def present(self, values: Values) -> Entry | None:
        """The present step, which is flagged, as an entry; or None if it makes no difference."""
        return self.window.entry(values, values[self.window.source])

    def step(self, values: Values, keep: bool) -> None:
        window, contents = self.window, self._contents
        now, restarts = values[window.now], values[window.since]
        leaving, entering, done_waiting = [], [], 0
        if restarts:
            contents = _NOTHING
        else:
            for entry in self.inside:
                if entry.leaves >= now:
                    break
                leaving.append(entry)
            for entry in self.waiting:
                if entry.enters > now:
                    break
                done_waiting += 1
                if entry.leaves >= now:
                    entering.append(entry)
        present = self.present(values) if values[window.flag] else None
        present = present and window.holds(present)
        if present and not window.least:
            entering.append(present)

        if leaving or entering:
            steps = contents.steps - len(leaving) + len(entering)
            latest = contents.latest
            if leaving and window.ages:
                latest = tuple(entry for entry in latest if entry.leaves >= now)
            latest = (*latest, *entering)[-min(steps, MOST_SHOWN) :]
            contents = Contents(steps, latest) if steps else _NOTHING
        values[window.target] = self.update(restarts, leaving, entering, keep)
        values[window.evidence] = contents
        if not keep:
            return
        self._contents = contents
        if restarts:
            self.inside = self.waiting = ()
        if leaving:
            self.inside = without_first(self.inside, len(leaving))
        if done_waiting:
            self.waiting = without_first(self.waiting, done_waiting)
        for entry in entering if window.is_bounded else ():
            self.inside = inserted(self.inside, entry, LEAVES)
        if present and window.least:
            self.waiting = inserted(self.waiting, present, ENTERS)

    @property
    def is_empty(self) -> bool:
        return not self._contents.steps and not self.waiting

    @abstractmethod
    def summary(self) -> Sequence[Entry]:
        """The fewest entries that sum up as all that have entered do."""

    def aged(self, now: int) -> tuple[list[Entry], list[Entry]]:
        """The steps that will be inside at `now`, and those still waiting, each with its age."""
        entries = (*self.inside, *self.waiting)
        young = [entry._replace(now=now - entry.now) for entry in entries if entry.leaves >= now]
        inside = sorted((entry for entry in young if entry.enters <= now), key=LEAVES)
        return inside, [entry for entry in young if entry.enters > now]

    def save(self) -> Saved:
        inside = self.inside if self.window.is_bounded else self.summary()
        lists = inside, self.waiting, self._contents.latest
        return self._contents.steps, *(list(map(Entry.saved, entries)) for entries in lists)

    def load(self, saved: Saved) -> None:
        steps, *lists = saved
        inside, waiting, latest = ([self.window.holds(Entry(*x)) for x in some] for some in lists)
        inside.sort(key=LEAVES)
        waiting.sort(key=ENTERS)
        self.update(True, (), inside, True)
        self.inside = queue_of(inside if self.window.is_bounded else ())
        self.waiting, self._contents = queue_of(waiting), Contents(steps, tuple(latest))
