"""A value at the case's previous step."""

from collections.abc import Iterable, Sequence

from reasoner.history.expressions import Values
from reasoner.history.operators.latest import Latest
from reasoner.history.operators.window import (
    Memory,
    Saved,
    Window,
    WindowOperator,
    as_numbers,
    plain,
)


class Previous(WindowOperator):
    """It gives what `Latest` would for the ages 1 to 1, but has only one value to remember."""

    __slots__ = ("_value",)

    on_frame = staticmethod(Latest.on_frame)

    def __init__(self, window: Window) -> None:
        self.window, self._value = window, window.default.value

    def step(self, values: Values, keep: bool) -> None:
        window = self.window
        values[window.target] = self._value
        if keep:
            self._value = values[window.source]

    @property
    def is_empty(self) -> bool:
        return False

    def save(self) -> Saved:
        return self._value

    def load(self, saved: Saved) -> None:
        self._value = saved

    def memory(self, now: int) -> Memory:
        return (plain(self._value),)

    @property
    def sizes(self) -> Sequence[int] | None:
        return [self.window.values] if self.window.values else None

    def digits(self, memory: Memory) -> Iterable[int]:
        return tuple(memory)

    def features(self, memory: Memory) -> Sequence[float]:
        return as_numbers(memory[0])
