"""A value at the case's previous step, for `previous(X)` with no match.

A *memory* is an operator's state as an agent observes it. Here it is a tuple of that one value.

`values` holds a step's variables. `window.source` is the index of X among them, and `window.target`
that of the result. `window.domain_size` is the number of values that X can have, if they are whole
numbers from 0. `digits` encode a memory exactly, and `features` summarise it for a neural network.
"""

from collections.abc import Iterable, Sequence

from reasoner.history.expressions import Values
from reasoner.history.operators.latest import Latest
from reasoner.history.operators.window import (
    MemoryPart,
    Saved,
    Window,
    WindowOperator,
    as_numbers,
    plain,
)


class Previous(WindowOperator):
    """Delays a variable by one step. At a case's first step it gives the window's default.

    `Latest` would give the same for the ages 1 to 1, but this has only one value to remember.
    """

    __slots__ = ("_value",)

    on_frame = staticmethod(Latest.on_frame)

    def __init__(self, window: Window) -> None:
        self.window, self._value = window, window.default.value

    def step(self, values: Values, keep: bool) -> None:
        """Set the result to the remembered value, and remember this step's if `keep`."""
        window = self.window
        values[window.target] = self._value
        if keep:
            self._value = values[window.source]

    @property
    def is_empty(self) -> bool:
        """Always false, since it always holds a value."""
        return False

    def save(self) -> Saved:
        """Return the remembered value."""
        return self._value

    def load(self, saved: Saved) -> None:
        """Restore the value that `save` returned."""
        self._value = saved

    def memory(self, now: int) -> MemoryPart:
        """Return a tuple of the remembered value, normalised."""
        return (plain(self._value),)

    @property
    def sizes(self) -> Sequence[int] | None:
        """How many values the one digit can have, or None if there is no finite number of them."""
        return [self.window.domain_size] if self.window.domain_size else None

    def digits(self, memory: MemoryPart) -> Iterable[int]:
        """Return the remembered value as the only digit."""
        return tuple(memory)

    def features(self, memory: MemoryPart) -> Sequence[float]:
        """Return whether the remembered value is a finite number, and that number or 0."""
        return as_numbers(memory[0])
