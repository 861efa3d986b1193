"""The exact sum of a window's flagged steps, or their number.

A step is *flagged* if it counts for the window, and is held as an `Entry`. A window is *bounded* if
its steps can grow too old. A count's *cap* is a number from which all counts have the same effect
on the rules.

A *memory* is the window's state as an agent observes it. It can be encoded as `digits`, if it has
finitely many values, and summarised as `features` for a neural network.

Under `within 2 to 5 steps`, `window.least` is 2 and `window.most` is 5. A step is *waiting* until
it is 2 steps old, and only then is *inside* the window and part of its result. In `update`,
`restarts` says to forget all earlier steps first. A *frame* is one window over many rows of a log.
"""

from collections.abc import Iterable, Sequence
from fractions import Fraction

from reasoner.core.atoms.exact import rational
from reasoner.core.atoms.values import as_exact
from reasoner.history.expressions import Value, Values
from reasoner.history.operators.sliding import Sliding
from reasoner.history.operators.window import MAX_DIGITS, Entry, Frame, MemoryPart


class Total(Sliding):
    """The exact sum of a variable over a window. The variable must be finite at flagged steps."""

    __slots__ = ("_reading", "_total")
    _total: int | Fraction
    _reading: Value

    def present(self, values: Values) -> Entry | None:
        """Return the present step with its value as a rational, or None if that is 0."""
        weight = rational(values[self.window.source])
        return self.window.entry(values, weight) if weight else None

    def update(
        self, restarts: bool, leaving: Sequence[Entry], entering: Sequence[Entry], keep: bool
    ) -> Value:
        """Return the total after this change, as a reading, and store it if `keep`."""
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
        """Return two columns for many rows: whether each window's total is not 0, and the total."""
        totals = frame.totals()
        return totals != 0, totals

    @property
    def is_empty(self) -> bool:
        """Whether it holds no step, and its total is 0."""
        return super().is_empty and not self._total

    def summary(self) -> Sequence[Entry]:
        """Return a single entry whose value is the total."""
        return [Entry(0, self._total)]

    @property
    def is_endless(self) -> bool:
        """Whether its memory can grow for ever, since it is neither bounded nor capped."""
        return not self.window.is_bounded and self.window.cap is None

    @property
    def sizes(self) -> Sequence[int] | None:
        """The size of the one digit of an unbounded total, which is its cap plus 1; or else None.

        One that `is_endless` is refused before it is encoded. It has size 1 here, which saved
        agents depend on.
        """
        return None if self.window.is_bounded else [(self.window.cap or 0) + 1]

    def memory(self, now: int) -> MemoryPart:
        """Return the capped total if unbounded, and otherwise each step's age and value.

        A capped count keeps only the youngest `cap` of the steps inside its window.

        The steps inside come first, and then those that are waiting, as too young to count yet.
        `aged` has replaced each entry's `now` by its age.
        """
        cap = self.window.cap
        if not self.window.is_bounded:
            return (self._total if cap is None else min(self._total, cap),)
        inside, waiting = self.aged(now)
        kept = *(inside if cap is None else inside[-cap:]), *waiting
        return tuple([(entry.now, entry.value) for entry in kept])

    def features(self, memory: MemoryPart) -> Sequence[float]:
        """Return the total, and for a bounded window the ages of its oldest and youngest step.

        In a bounded window, this total is over the whole memory, so it includes the waiting steps,
        and may differ from the window's result. Under `within 2 to 5 steps`, a 10 aged 4 and a 3
        aged 1 give `[13, 4, 1]`, although only the 10 is inside.
        """
        if not self.window.is_bounded:
            return [float(memory[0])]
        if not memory:
            return [0, 0, 0]
        return [float(sum(weight for _, weight in memory)), memory[0][0], memory[-1][0]]


class Count(Total):
    """The number of flagged steps in a window."""

    __slots__ = ()

    def present(self, values: Values) -> Entry | None:
        """Return the present step with the value 1."""
        return self.window.entry(values, 1)

    @property
    def sizes(self) -> Sequence[int] | None:
        """How many values each of the `digits` can have, or None if there is no finite encoding."""
        window = self.window
        if not window.is_bounded:
            return super().sizes
        is_finite = window.in_steps and self._most_remembered <= MAX_DIGITS
        return [int(window.most) + 1] * self._most_remembered if is_finite else None

    def digits(self, memory: MemoryPart) -> Iterable[int]:
        """Encode a memory as the count; or if bounded, as ages from youngest, padded with 0."""
        if not self.window.is_bounded:
            return tuple(memory)
        ages = [age for age, _ in reversed(memory)]
        return ages + [0] * (self._most_remembered - len(ages))

    @property
    def _most_remembered(self) -> int:
        """The greatest number of steps that a memory of this bounded window can have."""
        most = int(self.window.most)
        return min(most, (self.window.cap or most) + self.window.least)
