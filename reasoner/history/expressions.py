"""Typed expressions over the numbered variables of a step.

A *step* is one event. All that is known about it is held in *variables*, and a variable's number is
its *slot*. An expression can be evaluated for one step, from plain Python values, or for many steps
at once, from a NumPy column for each variable. A text is a string in the first form, and its code
in a vocabulary in the second.

A condition's value is a *byte*. Its low two bits are 0 for false, 1 for true, and 2 or 3 for
unknown. Its `DOUBT_BITS` say that filling in a missing reading could change that value.

The functions at the end build expressions and fold constants as they do so. So rules with no
optional input pay nothing for doubt.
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
# What a variable holds: a user's reading, a flag, a condition's byte, or a NumPy column of those.
# Its type depends on the rules, and so is known only at run time.
Value = Any
Values = list[Value] | dict[Slot, Value]  # of all the variables of a step, or of those needed

DOUBT_BITS = DOUBT_BIT | OUT_DOUBT_BIT


class Columns(Protocol):
    """The variables of `size` steps, each as a NumPy column. `texts` is their vocabulary."""

    size: int
    texts: Vocabulary

    def __getitem__(self, slot: Slot) -> Value: ...

    def __setitem__(self, slot: Slot, column: Value) -> None: ...

    def evaluate(self, expression: "Expression") -> Value:
        """Return the value of an expression at each step, with NumPy's warnings off."""


class Expression(ABC):
    """A node of an expression tree."""

    __slots__ = ()

    @abstractmethod
    def on_step(self, values: Values) -> Value:
        """Return its value at one step, whose variables are `values`."""

    @abstractmethod
    def on_columns(self, columns: Columns) -> Value:
        """Return a column of its values at many steps, or a scalar if it is the same at all."""


@dataclass(frozen=True, slots=True)
class Variable(Expression):
    """The value of the variable in `slot`."""

    slot: Slot

    def on_step(self, values: Values) -> Value:
        """Return the variable's value."""
        return values[self.slot]

    def on_columns(self, columns: Columns) -> Value:
        """Return the variable's column."""
        return columns[self.slot]


@dataclass(frozen=True, slots=True, eq=False)
class Constant(Expression):
    """A fixed flag, number or text. None is the unknown text.

    Constants compare by identity, so that `Constant(0)` and `Constant(False)` stay apart.
    """

    value: bool | int | float | str | None

    def on_step(self, values: Values) -> Value:
        """Return the value."""
        return self.value

    def on_columns(self, columns: Columns) -> Value:
        """Return the value as a scalar, with a text as its code in the vocabulary."""
        if self.value is None or isinstance(self.value, str):
            return columns.texts.reading(self.value)
        return self.value


NEVER, ALWAYS = Constant(False), Constant(True)


@dataclass(frozen=True, slots=True)
class Not(Expression):
    """The negation of a flag."""

    operand: Expression

    def on_step(self, values: Values) -> Value:
        """Return whether the operand is false."""
        return not self.operand.on_step(values)

    def on_columns(self, columns: Columns) -> Value:
        """Return whether the operand is false at each step."""
        return self.operand.on_columns(columns) == 0


@dataclass(frozen=True, slots=True)
class Junction(Expression):
    """An `or` or an `and` of flags.

    Attributes:
        deciding: The value with which one operand decides the whole: true for `or`, and false for
            `and`.
        operands: The flags.
    """

    deciding: bool
    operands: tuple[Expression, ...]

    def on_step(self, values: Values) -> Value:
        """Evaluate the operands in order, and stop at the first that decides the result."""
        for operand in self.operands:
            if operand.on_step(values) == self.deciding:
                return self.deciding
        return not self.deciding

    def on_columns(self, columns: Columns) -> Value:
        """Evaluate every operand, and combine their columns."""
        import numpy as np

        flags = (operand.on_columns(columns) for operand in self.operands)
        return reduce(np.logical_or if self.deciding else np.logical_and, flags)


@dataclass(frozen=True, slots=True)
class Where(Expression):
    """A conditional: `then` where `condition` is true, and `otherwise` elsewhere."""

    condition: Expression
    then: Expression
    otherwise: Expression

    def on_step(self, values: Values) -> Value:
        """Evaluate the condition, and then only the branch that it chooses."""
        return (self.then if self.condition.on_step(values) else self.otherwise).on_step(values)

    def on_columns(self, columns: Columns) -> Value:
        """Evaluate both branches, and choose between them at each step."""
        import numpy as np

        parts = self.condition, self.then, self.otherwise
        return np.where(*(part.on_columns(columns) for part in parts))


@dataclass(frozen=True, slots=True)
class Compare(Expression):
    """A comparison of two values. `test` is a function such as `operator.lt`."""

    test: Callable[[Value, Value], Value]
    left: Expression
    right: Expression

    def on_step(self, values: Values) -> Value:
        """Return whether the comparison holds."""
        return self.test(self.left.on_step(values), self.right.on_step(values))

    def on_columns(self, columns: Columns) -> Value:
        """Return whether the comparison holds at each step."""
        return self.test(self.left.on_columns(columns), self.right.on_columns(columns))


@dataclass(frozen=True, slots=True)
class Lookup(Expression):
    """The entry of `table` at the index in `slot`: a condition's byte, or a choice's number."""

    table: tuple[int, ...]
    slot: Slot

    def on_step(self, values: Values) -> Value:
        """Return the table's entry for the variable's value."""
        return self.table[values[self.slot]]

    def on_columns(self, columns: Columns) -> Value:
        """Return the table's entry at each step."""
        import numpy as np

        return np.array(self.table).take(columns[self.slot])


@dataclass(frozen=True, slots=True)
class WithDoubt(Expression):
    """A condition's `byte`, with its `DOUBT_BITS` set where the flag `doubted` is true."""

    byte: Expression
    doubted: Expression

    def on_step(self, values: Values) -> Value:
        """Return the byte, marked as in doubt if `doubted` is true."""
        byte = self.byte.on_step(values)
        return byte | DOUBT_BITS if self.doubted.on_step(values) else byte

    def on_columns(self, columns: Columns) -> Value:
        """Return a column of bytes, marked as in doubt where `doubted` is true."""
        import numpy as np

        byte = np.uint8(self.byte.on_columns(columns))
        doubted = np.uint8(self.doubted.on_columns(columns))
        return byte | doubted * np.uint8(DOUBT_BITS)


@dataclass(frozen=True, slots=True)
class Folded(Expression):
    """The text in `slot` as `==` compares it, which ignores letter case and outer spaces."""

    slot: Slot

    def on_step(self, values: Values) -> Value:
        """Return the folded text."""
        return Texts.fold(values[self.slot])

    def on_columns(self, columns: Columns) -> Value:
        """Return a column of codes that are equal where the folded texts are."""
        return columns.texts.fold(columns[self.slot])


@dataclass(frozen=True, slots=True)
class Ticks(Expression):
    """A number of seconds, converted to whole microseconds."""

    seconds: Expression

    def on_step(self, values: Values) -> Value:
        """Return the microseconds. Raises `FactError` if the seconds are NaN."""
        return ticks(self.seconds.on_step(values))

    def on_columns(self, columns: Columns) -> Value:
        """Return a column of microseconds. Raises `TableError` if any seconds are NaN."""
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
    """A check that the value from which a deadline is computed is known, and so is not NaN.

    Attributes:
        seconds: The time or the duration that gives the deadline.
        norm: The name of the norm, for the message.
        row: The variable with the step's row number, for the message.
    """

    seconds: Expression
    norm: str
    row: Slot

    def on_step(self, values: Values) -> Value:
        """Return the seconds. Raises `FactError` if they are unknown."""
        if (seconds := self.seconds.on_step(values)) != seconds:
            raise FactError(self._message)
        return seconds

    def on_columns(self, columns: Columns) -> Value:
        """Return the column of seconds. Raises `RowError` for the first row that lacks them."""
        import numpy as np

        seconds = np.broadcast_to(self.seconds.on_columns(columns), columns.size)
        if len(rows := columns[self.row][seconds != seconds]):
            raise RowError(self._message, int(rows.min()) + 1)
        return seconds

    @property
    def _message(self) -> str:
        return f"this step can open a duty of `{self.norm}`, but its deadline is unknown"


def any_of(*flags: Expression) -> Expression:
    """Build the `or` of some flags, which is `NEVER` if there are none."""
    return _junction(flags, deciding=ALWAYS, neutral=NEVER)


def all_of(*flags: Expression) -> Expression:
    """Build the `and` of some flags, which is `ALWAYS` if there are none."""
    return _junction(flags, deciding=NEVER, neutral=ALWAYS)


def _junction(flags: Sequence[Expression], deciding: Constant, neutral: Constant) -> Expression:
    """Build an `or` or an `and`, without repeated operands or the `neutral` constant.

    If the `deciding` constant is among the flags, it is the result.
    """
    if deciding in flags:
        return deciding
    operands = tuple(flag for flag in dict.fromkeys(flags) if flag is not neutral)
    if not operands:
        return neutral
    if len(operands) == 1:
        return operands[0]
    return Junction(deciding is ALWAYS, operands)


def unless(flag: Expression) -> Expression:
    """Build the negation of a flag. So `all_of(a, unless(b))` means `a and not b`."""
    if flag is NEVER:
        return ALWAYS
    if flag is ALWAYS:
        return NEVER
    return Not(flag)


def where(condition: Expression, then: Expression, otherwise: Expression) -> Expression:
    """Build a `Where`, or return just `otherwise` if the condition is `NEVER`."""
    return otherwise if condition is NEVER else Where(condition, then, otherwise)


def with_doubt(byte: Expression, doubted: Expression) -> Expression:
    """Build a `WithDoubt`, or return just the byte if `doubted` is `NEVER`."""
    return byte if doubted is NEVER else WithDoubt(byte, doubted)
