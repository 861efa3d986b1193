"""The exact sum of a window's flagged steps, or their number."""

from collections.abc import Iterable, Sequence
from fractions import Fraction

from reasoner.core.atoms.exact import rational
from reasoner.core.atoms.values import as_exact
from reasoner.history.expressions import Value, Values
from reasoner.history.operators.sliding import Sliding
from reasoner.history.operators.window import MAX_DIGITS, Entry, Frame, Memory


class Total(Sliding):
    """The sum of a source that is finite wherever it is flagged."""

    __slots__ = ("_reading", "_total")
    _total: int | Fraction
    _reading: Value

    def present(self, values: Values) -> Entry | None:
        weight = rational(values[self.window.source])
        return self.window.entry(values, weight) if weight else None

    def update(
        self, restarts: bool, leaving: Sequence[Entry], entering: Sequence[Entry], keep: bool
    ) -> Value:
        if not (restarts or leaving or entering):
            return self._reading
        total = 0 if restarts else self._total
        for entry in leaving:
            total -= entry.value
        for entry in entering:
            total += entry.value
        reading = as_exact(total)
        if keep:
            self._total, self._reading = total, reading
        return reading

    @staticmethod
    def on_frame(frame: Frame) -> tuple[Value, Value]:
        """For each row of a frame: whether the total of its window is other than 0, and that."""
        totals = frame.totals()
        return totals != 0, totals

    @property
    def is_empty(self) -> bool:
        return super().is_empty and not self._total

    def summary(self) -> Sequence[Entry]:
        return [Entry(0, self._total)]

    @property
    def is_endless(self) -> bool:
        """Whether it can grow for ever, even where the facts take only a few values."""
        return not self.window.is_bounded and self.window.cap is None

    @property
    def sizes(self) -> Sequence[int] | None:
        """One that `is_endless` is refused before it is spelt. Saved agents depend on its size."""
        return None if self.window.is_bounded else [(self.window.cap or 0) + 1]

    def memory(self, now: int) -> Memory:
        """The total; or the ages and weights of the steps. A count needs only the youngest few."""
        cap = self.window.cap
        if not self.window.is_bounded:
            return (self._total if cap is None else min(self._total, cap),)
        inside, waiting = self.aged(now)
        kept = *(inside if cap is None else inside[-cap:]), *waiting
        return tuple([(entry.now, entry.value) for entry in kept])

    def features(self, memory: Memory) -> Sequence[float]:
        """The total, and with a bounded window the ages of its oldest and its youngest step."""
        if not self.window.is_bounded:
            return [float(memory[0])]
        if not memory:
            return [0, 0, 0]
        return [float(sum(weight for _, weight in memory)), memory[0][0], memory[-1][0]]


class Count(Total):
    """The number of flagged steps. Over a window in steps, it has finitely many memories."""

    __slots__ = ()

    def present(self, values: Values) -> Entry | None:
        return self.window.entry(values, 1)

    @property
    def sizes(self) -> Sequence[int] | None:
        window = self.window
        if not window.is_bounded:
            return super().sizes
        is_finite = window.in_steps and self._most_remembered <= MAX_DIGITS
        return [int(window.most) + 1] * self._most_remembered if is_finite else None

    def digits(self, memory: Memory) -> Iterable[int]:
        """The total; or the ages from the youngest, and then 0 for each step that there is not."""
        if not self.window.is_bounded:
            return tuple(memory)
        ages = [age for age, _ in reversed(memory)]
        return ages + [0] * (self._most_remembered - len(ages))

    @property
    def _most_remembered(self) -> int:
        most = int(self.window.most)
        return min(most, (self.window.cap or most) + self.window.least)
