"""The latest flagged step of a window, from which `once`, `always` and `last` are made."""

from collections.abc import Iterable, Sequence

from reasoner.history.expressions import Value, Values
from reasoner.history.operators.queues import Queue, appended, queue_of, without_first
from reasoner.history.operators.window import (
    MAX_DIGITS,
    Entry,
    Frame,
    Memory,
    Saved,
    Window,
    WindowOperator,
    as_numbers,
    plain,
)


class Latest(WindowOperator):
    """It holds the latest flagged step that is old enough, and those that are still too young."""

    __slots__ = ("_latest", "_waiting")

    def __init__(self, window: Window) -> None:
        self.window = window
        self._latest: Entry | None = None
        self._waiting: Queue = ()

    def step(self, values: Values, keep: bool) -> None:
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
        window, latest, waiting, done_waiting = self.window, self._latest, self._waiting, 0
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
        """For each row of a frame: whether its window has a flagged row, and the latest's value."""
        places, values = frame.latest_flagged(), frame.values
        return places >= frame.first, None if values is None else values[places]

    @property
    def is_empty(self) -> bool:
        return self._latest is None and not self._waiting

    def save(self) -> Saved:
        return self._latest and self._latest.saved(), list(map(Entry.saved, self._waiting))

    def load(self, saved: Saved) -> None:
        latest, waiting = saved
        self._latest = latest and Entry(*latest)
        self._waiting = queue_of([Entry(*entry) for entry in waiting])

    def memory(self, now: int) -> Memory:
        """The age and the value of the latest step that is old enough, and of each younger one."""
        window, entries = self.window, filter(None, [self._latest, *self._waiting])
        aged = [(now - x.now if window.is_bounded else 0, plain(x.value)) for x in entries]
        old_enough = [step for step in aged if step[0] >= window.least][-1:]
        too_young = (step for step in aged if step[0] < window.least)
        return *(step for step in old_enough if step[0] <= window.most), *too_young

    @property
    def sizes(self) -> Sequence[int] | None:
        window = self.window
        if not window.values or not window.in_steps or window.least >= MAX_DIGITS:
            return None
        sizes = [int(window.most) + 2 if window.is_bounded else 2]
        if window.values > 1:
            sizes.append(window.values)
        return sizes + [window.values + 1] * (window.least - 1)

    def digits(self, memory: Memory) -> Iterable[int]:
        """The age of the step that is old enough, counted from 1, and its value. Then, for each
        lower age, 1 more than the value of the step of that age. 0 stands for no step.
        """
        least, values = self.window.least, self.window.values
        age, value = next(((age + 1, value) for age, value in memory if age >= least), (0, 0))
        by_age = {age: value + 1 for age, value in memory}
        younger = (by_age.get(age, 0) for age in range(1, least))
        return [age, *younger] if values == 1 else [age, value, *younger]

    def features(self, memory: Memory) -> Sequence[float]:
        return features_of_latest(memory)


def features_of_latest(memory: Memory) -> Sequence[float]:
    """The oldest step's age and value, the number of steps, and the youngest one's age."""
    age, value = memory[0] if memory else (0, None)
    return [age, *as_numbers(value), len(memory), memory[-1][0] if memory else 0]
