"""The base of the windows that aggregate all their flagged steps: sums, extremes and so on.

A step is *flagged* if it counts for the window, and is held as an `Entry`. A step at which
`window.since` is true *restarts* the window, which forgets all earlier steps. A window is *bounded*
if its steps can grow too old.

For example, under `within 2 to 5 steps` a flagged step is *too young*, and waits, at the ages 0 and
1. It is inside from 2, which is `window.least`, to 5. Its entry's `now` is its own position, as a
time or a count of steps, and `enters` and `leaves` are the first and last positions at which it is
inside. The *evidence* is the steps that an explanation lists. `window.ages` is set if a calendar
counts the limits, as for months.
"""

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
    """What an explanation shows: the number of a window's flagged `steps`, and the `latest` few."""

    steps: int
    latest: tuple[Entry, ...]


_NOTHING = Contents(0, ())


class Sliding(WindowOperator):
    """Tracks flagged steps as they enter a window and leave it. A subclass aggregates them.

    Attributes:
        waiting: The steps that are still too young, in the order in which they will enter.
        inside: The steps in the window, in the order in which they will leave. On a calendar, that
            is not always the order in which they came. An unbounded window keeps none.
    """

    __slots__ = ("_contents", "inside", "waiting")

    def __init__(self, window: Window) -> None:
        self.window, self._contents = window, _NOTHING
        self.waiting: Queue = ()
        self.inside: Queue = ()
        self.update(restarts=True, leaving=(), entering=(), keep=True)

    @abstractmethod
    def update(
        self, restarts: bool, leaving: Sequence[Entry], entering: Sequence[Entry], keep: bool
    ) -> Value:
        """Return the aggregate after one change to the window.

        Args:
            restarts: Whether all earlier steps are forgotten first.
            leaving: The steps that have grown too old.
            entering: The steps that have become old enough.
            keep: Whether to store the new aggregate. Otherwise the state stays as it was.
        """

    def present(self, values: Values) -> Entry | None:
        """Return the entry for the present, flagged step; or None if it makes no difference."""
        return self.window.entry(values, values[self.window.source])

    def step(self, values: Values, keep: bool) -> None:
        """Set the window's aggregate and its evidence for a step, and keep the state if `keep`."""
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
        present = present and window.with_stay(present)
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
        if window.is_bounded:
            for entry in entering:
                self.inside = inserted(self.inside, entry, LEAVES)
        if present and window.least:
            self.waiting = inserted(self.waiting, present, ENTERS)

    @property
    def is_empty(self) -> bool:
        """Whether no step is inside the window or waiting to enter it."""
        return not self._contents.steps and not self.waiting

    @abstractmethod
    def summary(self) -> Sequence[Entry]:
        """Return a few entries that have the same aggregate as all the steps in the window.

        An unbounded window saves these in place of its steps.
        """

    def aged(self, now: int) -> tuple[list[Entry], list[Entry]]:
        """Return the steps that will be inside at `now`, and those that will still be waiting.

        In each entry, the field `now` is replaced by the step's age.
        """
        entries = (*self.inside, *self.waiting)
        young = [entry._replace(now=now - entry.now) for entry in entries if entry.leaves >= now]
        inside = sorted((entry for entry in young if entry.enters <= now), key=LEAVES)
        return inside, [entry for entry in young if entry.enters > now]

    def save(self) -> Saved:
        """Return the count of steps, and lists of those inside, waiting and shown as evidence."""
        inside = self.inside if self.window.is_bounded else self.summary()
        return (
            self._contents.steps,
            list(map(Entry.saved, inside)),
            list(map(Entry.saved, self.waiting)),
            list(map(Entry.saved, self._contents.latest)),
        )

    def load(self, saved: Saved) -> None:
        """Restore the state that `save` returned, and compute the aggregate again."""
        steps, *lists = saved
        inside, waiting, latest = map(self.window.load_entries, lists)
        inside.sort(key=LEAVES)
        waiting.sort(key=ENTERS)
        self.update(restarts=True, leaving=(), entering=inside, keep=True)
        self.inside = queue_of(inside if self.window.is_bounded else ())
        self.waiting = queue_of(waiting)
        self._contents = Contents(steps, tuple(latest))
