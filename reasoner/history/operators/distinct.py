"""The number of different values among a window's flagged steps, for `distinct(X)`.

A step is *flagged* if it counts for the window, and is held as an `Entry`. A *memory* is the
window's state as an agent observes it: here, sorted pairs of an age and a value. A window is
*bounded* if its steps can grow too old.

Under `within 2 to 5 steps`, a step is *too young*, or *waiting*, until it is 2 steps old, and is
then *inside* the window. `aged` returns both lists, with each entry's `now` replaced by its age.
`window.most` is the greatest age, and `window.domain_size` is the number of possible values, if
they are whole numbers from 0. In `update`, `restarts` says to forget all earlier steps first.
"""

from collections.abc import Hashable, Iterable, Sequence

from reasoner.history.expressions import Value
from reasoner.history.operators.sliding import Sliding
from reasoner.history.operators.window import MAX_DIGITS, Entry, MemoryPart, plain


class Distinct(Sliding):
    """Counts different values, by keeping how many steps in the window have each."""

    __slots__ = ("_counts",)
    _counts: dict[Hashable, int]

    def update(
        self, restarts: bool, leaving: Sequence[Entry], entering: Sequence[Entry], keep: bool
    ) -> Value:
        """Return the number of different values after this change, and store it if `keep`."""
        counts = {} if restarts else self._counts
        changed: dict[Hashable, int] = {}
        for entries, change in ((leaving, -1), (entering, 1)):
            for entry in entries:
                changed[entry.value] = changed.get(entry.value, counts.get(entry.value, 0)) + change
        distinct = len(counts)
        for value, number in changed.items():
            if number and value not in counts:
                distinct += 1
            elif not number and value in counts:
                distinct -= 1
        if keep:
            self._counts = counts
            for value, number in changed.items():
                counts[value] = number
                if not number:
                    del counts[value]
        return float(distinct)

    def summary(self) -> Sequence[Entry]:
        """Return one entry for each different value."""
        return [Entry(0, value) for value in self._counts]

    def memory(self, now: int) -> MemoryPart:
        """Return the age and value of each value's latest step, and of each step still too young.

        In an unbounded window, ages make no difference and are all 0.
        """
        if not self.window.is_bounded:
            return tuple(sorted((0, plain(value)) for value in self._counts))
        inside, waiting = self.aged(now)
        latest = {entry.value: entry for entry in inside}.values()
        return tuple(sorted((entry.now, plain(entry.value)) for entry in (*latest, *waiting)))

    @property
    def sizes(self) -> Sequence[int] | None:
        """How many values each of the `digits` can have, or None if there is no finite encoding."""
        window = self.window
        if not window.domain_size:
            return None
        if not window.is_bounded:
            return [2] * window.domain_size
        is_finite = window.in_steps and window.most <= MAX_DIGITS
        return [window.domain_size + 1] * int(window.most) if is_finite else None

    def digits(self, memory: MemoryPart) -> Iterable[int]:
        """Encode a memory as whole numbers.

        An unbounded window has a flag for each possible value. A bounded one has a digit for each
        age: 0 if no step of that age is held, and otherwise its value plus 1.
        """
        window = self.window
        if not window.is_bounded:
            return [(0, value) in memory for value in range(window.domain_size or 0)]
        by_age = dict(memory)
        return [by_age.get(age, -1) + 1 for age in range(1, int(window.most) + 1)]

    def features(self, memory: MemoryPart) -> Sequence[float]:
        """Return the number of different values, and the ages of the youngest and oldest step.

        All three are over the whole memory, so they include the steps that are still too young.
        """
        if not memory:
            return [0, 0, 0]
        return [len({value for _, value in memory}), memory[0][0], memory[-1][0]]
