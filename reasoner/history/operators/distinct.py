"""The number of different values among a window's flagged steps."""

from collections.abc import Hashable, Iterable, Sequence

from reasoner.history.expressions import Value
from reasoner.history.operators.sliding import Sliding
from reasoner.history.operators.window import MAX_DIGITS, Entry, Memory, plain


class Distinct(Sliding):
    """It counts the steps of each value."""

    __slots__ = ("_steps",)
    _steps: dict[Hashable, int]

    def update(
        self, restarts: bool, leaving: Sequence[Entry], entering: Sequence[Entry], keep: bool
    ) -> Value:
        steps = {} if restarts else self._steps
        changed: dict[Hashable, int] = {}
        for entries, change in ((leaving, -1), (entering, 1)):
            for entry in entries:
                changed[entry.value] = changed.get(entry.value, steps.get(entry.value, 0)) + change
        distinct = len(steps) + sum(bool(n) - (value in steps) for value, n in changed.items())
        if keep:
            self._steps = steps
            for value, number in changed.items():
                steps[value] = number
                if not number:
                    del steps[value]
        return float(distinct)

    def summary(self) -> Sequence[Entry]:
        return [Entry(0, value) for value in self._steps]

    def memory(self, now: int) -> Memory:
        """The age and the value of each value's latest step, and of each that is too young."""
        if not self.window.is_bounded:
            return tuple(sorted((0, plain(value)) for value in self._steps))
        inside, waiting = self.aged(now)
        latest = {entry.value: entry for entry in inside}.values()
        return tuple(sorted((entry.now, plain(entry.value)) for entry in (*latest, *waiting)))

    @property
    def sizes(self) -> Sequence[int] | None:
        window = self.window
        if not window.values:
            return None
        if not window.is_bounded:
            return [2] * window.values
        is_finite = window.in_steps and window.most <= MAX_DIGITS
        return [window.values + 1] * int(window.most) if is_finite else None

    def digits(self, memory: Memory) -> Iterable[int]:
        """Whether each value has come; or for each age, 1 more than the value of that age."""
        window = self.window
        if not window.is_bounded:
            return [(0, value) in memory for value in range(window.values or 0)]
        by_age = dict(memory)
        return [by_age.get(age, -1) + 1 for age in range(1, int(window.most) + 1)]

    def features(self, memory: Memory) -> Sequence[float]:
        """The number of values, and the ages of the youngest and the oldest."""
        if not memory:
            return [0, 0, 0]
        return [len({value for _, value in memory}), memory[0][0], memory[-1][0]]
