"""Typed expressions over the numbered variables of a step.

Each can be worked out for one step, whose `Values` are Python's own; or for many steps at once,
from a NumPy column for each variable. A text is a string in the first, and a code in the second.
The functions at the end fold constants, so that rules with no optional input pay nothing for doubt.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Protocol

from norms_dsl.times import MICROSECONDS
from reasoner.core.inputs.readings import as_readings
from reasoner.core.inputs.texts import Texts, Vocabulary
from reasoner.core.verdict import DOUBT_BIT, OUT_DOUBT_BIT
from reasoner.errors import FactError, RowError, TableError
from reasoner.history.clock import ticks

Slot = int  # the number of a variable
Value = Any  # of a variable: a flag, a condition's byte, a reading, or a column of those
Values = list[Value] | dict[Slot, Value]  # of all the variables of a step, or of those needed

DOUBT_BITS = DOUBT_BIT | OUT_DOUBT_BIT


class Columns(Protocol):
    """The variables of `size` steps, each as a NumPy column. `texts` is their vocabulary."""

    size: int
    texts: Vocabulary

    def __getitem__(self, slot: Slot) -> Value: ...

    def __setitem__(self, slot: Slot, column: Value) -> None: ...

    def evaluate(self, expression: "Expression") -> Value: ...


class Expression(ABC):
    """A node of an expression."""

    __slots__ = ()

    @abstractmethod
    def on_step(self, values: Values) -> Value:
        """Its value at one step."""

    @abstractmethod
    def on_columns(self, columns: Columns) -> Value:
        """Its value at each of many steps; or just one, if that is the same for all."""


@dataclass(frozen=True, slots=True)
class Variable(Expression):
    slot: Slot

    def on_step(self, values: Values) -> Value:
        return values[self.slot]

    def on_columns(self, columns: Columns) -> Value:
        return columns[self.slot]


@dataclass(frozen=True, slots=True, eq=False)
class Constant(Expression):
    """A flag, a number, a text, or None for the unknown text."""

    value: bool | int | float | str | None

    def on_step(self, values: Values) -> Value:
        return self.value

    def on_columns(self, columns: Columns) -> Value:
        if self.value is None or isinstance(self.value, str):
            return columns.texts.reading(self.value)
        return self.value


NEVER, ALWAYS = Constant(False), Constant(True)


@dataclass(frozen=True, slots=True)
class Not(Expression):
    operand: Expression

    def on_step(self, values: Values) -> Value:
        return not self.operand.on_step(values)

    def on_columns(self, columns: Columns) -> Value:
        return self.operand.on_columns(columns) == 0


@dataclass(frozen=True, slots=True)
class Junction(Expression):
    """`or` of its operands if `deciding` is true, and otherwise `and`."""

    deciding: bool
    operands: tuple[Expression, ...]

    def on_step(self, values: Values) -> Value:
        for operand in self.operands:
            if operand.on_step(values) == self.deciding:
                return self.deciding
        return not self.deciding

    def on_columns(self, columns: Columns) -> Value:
        import numpy as np

        flags = (operand.on_columns(columns) for operand in self.operands)
        return reduce(np.logical_or if self.deciding else np.logical_and, flags)


@dataclass(frozen=True, slots=True)
class Where(Expression):
    condition: Expression
    then: Expression
    otherwise: Expression

    def on_step(self, values: Values) -> Value:
        return (self.then if self.condition.on_step(values) else self.otherwise).on_step(values)

    def on_columns(self, columns: Columns) -> Value:
        import numpy as np

        parts = self.condition, self.then, self.otherwise
        return np.where(*(part.on_columns(columns) for part in parts))


@dataclass(frozen=True, slots=True)
class Compare(Expression):
    """`test` is one of the comparisons in Python's `operator`."""

    test: Callable[[Value, Value], Value]
    left: Expression
    right: Expression

    def on_step(self, values: Values) -> Value:
        return self.test(self.left.on_step(values), self.right.on_step(values))

    def on_columns(self, columns: Columns) -> Value:
        return self.test(self.left.on_columns(columns), self.right.on_columns(columns))


@dataclass(frozen=True, slots=True)
class Lookup(Expression):
    """The entry of a `table` for a variable that is a condition's byte, or a choice."""

    table: tuple[int, ...]
    slot: Slot

    def on_step(self, values: Values) -> Value:
        return self.table[values[self.slot]]

    def on_columns(self, columns: Columns) -> Value:
        import numpy as np

        return np.array(self.table).take(columns[self.slot])


@dataclass(frozen=True, slots=True)
class WithDoubt(Expression):
    """A condition's `byte`, with its bits of doubt set where it is `doubted`."""

    byte: Expression
    doubted: Expression

    def on_step(self, values: Values) -> Value:
        byte = self.byte.on_step(values)
        return byte | DOUBT_BITS if self.doubted.on_step(values) else byte

    def on_columns(self, columns: Columns) -> Value:
        import numpy as np

        byte, doubted = (np.uint8(x.on_columns(columns)) for x in (self.byte, self.doubted))
        return byte | doubted * np.uint8(DOUBT_BITS)


@dataclass(frozen=True, slots=True)
class Folded(Expression):
    """A text as `==` compares it."""

    slot: Slot

    def on_step(self, values: Values) -> Value:
        return Texts.fold(values[self.slot])

    def on_columns(self, columns: Columns) -> Value:
        return columns.texts.fold(columns[self.slot])


@dataclass(frozen=True, slots=True)
class Ticks(Expression):
    """Some seconds, as whole microseconds."""

    seconds: Expression

    def on_step(self, values: Values) -> Value:
        return ticks(self.seconds.on_step(values))

    def on_columns(self, columns: Columns) -> Value:
        import numpy as np

        (seconds,) = as_readings([np.atleast_1d(self.seconds.on_columns(columns))])
        if not seconds.size or -1e12 < seconds.min() <= seconds.max() < 1e12:
            return np.rint(seconds * MICROSECONDS).astype(np.int64)
        try:
            return np.array(list(map(ticks, seconds.tolist())), np.int64)
        except FactError as error:
            raise TableError(error.message.replace("here", "in some row")) from None


@dataclass(frozen=True, slots=True)
class KnownDeadline(Expression):
    """The `seconds` that give a `norm` its deadline. A step that lacks them is refused."""

    seconds: Expression
    norm: str
    row: Slot

    def on_step(self, values: Values) -> Value:
        if (seconds := self.seconds.on_step(values)) != seconds:
            raise FactError(self._message)
        return seconds

    def on_columns(self, columns: Columns) -> Value:
        import numpy as np

        seconds = np.broadcast_to(self.seconds.on_columns(columns), columns.size)
        if len(rows := columns[self.row][seconds != seconds]):
            raise RowError(self._message, int(rows.min()) + 1)
        return seconds

    @property
    def _message(self) -> str:
        return f"this step can open a duty of `{self.norm}`, but its deadline is unknown"


def any_of(*flags: Expression) -> Expression:
    return _junction(flags, deciding=ALWAYS, neutral=NEVER)


def all_of(*flags: Expression) -> Expression:
    return _junction(flags, deciding=NEVER, neutral=ALWAYS)


def _junction(flags: Sequence[Expression], deciding: Constant, neutral: Constant) -> Expression:
    if deciding in flags:
        return deciding
    first, *others = [flag for flag in dict.fromkeys(flags) if flag is not neutral] or [neutral]
    return Junction(deciding is ALWAYS, (first, *others)) if others else first


def unless(flag: Expression) -> Expression:
    return ALWAYS if flag is NEVER else NEVER if flag is ALWAYS else Not(flag)


def where(condition: Expression, then: Expression, otherwise: Expression) -> Expression:
    return otherwise if condition is NEVER else Where(condition, then, otherwise)


def with_doubt(byte: Expression, doubted: Expression) -> Expression:
    return byte if doubted is NEVER else WithDoubt(byte, doubted)
