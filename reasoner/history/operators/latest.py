"""The latest flagged step of a window, from which `once`, `always` and `last` are made.

A step is *flagged* if the window's condition was true at it, and is held as an `Entry`. It is in
the window while its age, in steps or in microseconds, is from `window.least` to `window.most`. A
step at which `window.since` is true makes the window forget all earlier ones.

A *memory* is the window's state as an agent observes it: pairs of an age and a value, oldest first.

A younger step is *too young*, and *waits* in a queue. An entry's `now` is the position of its step,
as a time or a count of steps, so its age is the present position less that. `values` holds the
present step's variables, and the `Window` has their indices: `source` is the value to take, and the
results go to `found`, `target` (the value) and `evidence` (the entry). `window.domain_size` is the
number of possible values, if they are whole numbers from 0.
"""

from collections.abc import Iterable, Sequence

from reasoner.history.expressions import Value, Values
from reasoner.history.operators.queues import Queue, appended, queue_of, without_first
from reasoner.history.operators.window import (
    MAX_DIGITS,
    Entry,
    Frame,
    MemoryPart,
    Saved,
    Window,
    WindowOperator,
    as_numbers,
    plain,
)


class Latest(WindowOperator):
    """Holds the latest flagged step that is old enough, and a queue of those still too young."""

    __slots__ = ("_latest", "_waiting")

    def __init__(self, window: Window) -> None:
        self.window = window
        self._latest: Entry | None = None
        self._waiting: Queue = ()

    def step(self, values: Values, keep: bool) -> None:
        """Set the window's results from its latest flagged step, and keep the state if `keep`.

        If the window has no such step, the results are left at their defaults.
        """
        window = self.window
        if window.least:
            latest = self._latest_old_enough(values, keep)
        elif values[window.flag]:
            latest = window.entry(values, values[window.source])
        else:
            latest = None if values[window.since] else self._latest
        if latest is not None:
            if values[window.now] - latest.now > window.most:
                latest = None
            else:
                values[window.found], values[window.evidence] = True, latest
                values[window.target] = latest.value
        if keep:
            self._latest = latest

    def _latest_old_enough(self, values: Values, keep: bool) -> Entry | None:
        """Return the latest flagged step whose age is at least `window.least`, if there is one.

        If `keep` is true, the steps that are now old enough leave the queue, and the present one
        joins it if it is flagged.
        """
        window, latest, waiting = self.window, self._latest, self._waiting
        done_waiting = 0
        if values[window.since]:
            latest, done_waiting = None, len(waiting)
        else:
            youngest = values[window.now] - window.least
            for entry in waiting:
                if entry.now > youngest:
                    break
                latest, done_waiting = entry, done_waiting + 1
        if keep:
            if done_waiting:
                self._waiting = without_first(waiting, done_waiting)
            if values[window.flag]:
                self._waiting = appended(self._waiting, window.entry(values, values[window.source]))
        return latest

    @staticmethod
    def on_frame(frame: Frame) -> tuple[Value, Value]:
        """Compute the window for many rows at once.

        Returns:
            A column for whether each row's window has a flagged row; and one with the latest such
            row's value, which is None if the window takes no value.
        """
        places, values = frame.latest_flagged(), frame.values
        return places >= frame.first, None if values is None else values[places]

    @property
    def is_empty(self) -> bool:
        """Whether it holds no step."""
        return self._latest is None and not self._waiting

    def save(self) -> Saved:
        """Return the latest step or None, and the list of waiting steps, as plain tuples."""
        return self._latest and self._latest.saved(), list(map(Entry.saved, self._waiting))

    def load(self, saved: Saved) -> None:
        """Restore the state that `save` returned."""
        latest, waiting = saved
        self._latest = latest and Entry(*latest)
        self._waiting = queue_of([Entry(*entry) for entry in waiting])

    def memory(self, now: int) -> MemoryPart:
        """Return the age and value of the latest step in the window, and of each younger one."""
        window = self.window
        entries = filter(None, [self._latest, *self._waiting])
        aged = [
            (now - entry.now if window.is_bounded else 0, plain(entry.value)) for entry in entries
        ]
        old_enough = [step for step in aged if step[0] >= window.least][-1:]
        too_young = (step for step in aged if step[0] < window.least)
        return *(step for step in old_enough if step[0] <= window.most), *too_young

    @property
    def sizes(self) -> Sequence[int] | None:
        """How many values each of the `digits` can have, or None if there is no finite encoding."""
        window = self.window
        if not window.domain_size or not window.in_steps or window.least >= MAX_DIGITS:
            return None
        sizes = [int(window.most) + 2 if window.is_bounded else 2]
        if window.domain_size > 1:
            sizes.append(window.domain_size)
        return sizes + [window.domain_size + 1] * (window.least - 1)

    def digits(self, memory: MemoryPart) -> Iterable[int]:
        """Encode a memory as whole numbers, in this order.

        1. The age of the step in the window plus 1, or 0 if there is none.
        2. That step's value, unless only one value is possible.
        3. For each age that is too young, the value of its flagged step plus 1, or 0 if it has
        none.
        """
        least = self.window.least
        age, value = next(((age + 1, value) for age, value in memory if age >= least), (0, 0))
        by_age = {age: value + 1 for age, value in memory}
        younger = (by_age.get(age, 0) for age in range(1, least))
        return [age, *younger] if self.window.domain_size == 1 else [age, value, *younger]

    def features(self, memory: MemoryPart) -> Sequence[float]:
        """Summarise a memory in five numbers. See `features_of_latest`."""
        return features_of_latest(memory)


def features_of_latest(memory: MemoryPart) -> Sequence[float]:
    """Summarise a memory in five numbers, for a neural network.

    They are the oldest step's age, whether its value is a finite number, that number, the count of
    steps, and the youngest step's age.
    """
    age, value = memory[0] if memory else (0, None)
    return [age, *as_numbers(value), len(memory), memory[-1][0] if memory else 0]
