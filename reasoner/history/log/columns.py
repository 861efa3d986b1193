"""The variables of many steps, each as a NumPy column."""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from norms_dsl.caching import cached_property
from reasoner.core.inputs.texts import Vocabulary, folded
from reasoner.history.expressions import Expression, Slot, Value
from reasoner.history.log.arrays import Ints, Selection, in_order_of, stable_order
from reasoner.history.plan import Plan

_ROWS_CONVERTED_AT_ONCE = 2**14


class Columns:
    """Some steps, in an order in which a monitor could take them.

    Args:
        plan: The plan whose variables these are.
        texts: The vocabulary of the columns that hold text.
        readings: A column for each of the program's inputs.
        size: The number of steps.
    """

    case: Ints  # the number of each step's case, once that is known

    def __init__(self, plan: Plan, texts: Vocabulary, readings: Sequence[Value], size: int) -> None:
        self.plan, self.texts, self.size = plan, texts, size
        self._columns: dict[Slot, Value] = dict(enumerate(readings))
        for constant, slot in plan.constants.items():
            self[slot] = constant.on_columns(self)
        self[plan.slots.clock] = np.int64(0)

    def __getitem__(self, slot: Slot) -> Value:
        return self._columns[slot]

    def __setitem__(self, slot: Slot, column: Value) -> None:
        """A single value stands for a column of it."""
        is_whole = getattr(column, "shape", None) == (self.size,)
        self._columns[slot] = column if is_whole else np.broadcast_to(column, self.size)

    def evaluate(self, expression: Expression) -> Value:
        with np.errstate(all="ignore"):
            return expression.on_columns(self)

    def flags(self, slot: Slot) -> NDArray[np.bool_]:
        return np.asarray(self[slot], bool)

    @property
    def step(self) -> Ints:
        return self[self.plan.slots.step]  # type: ignore[no-any-return]

    @property
    def clock(self) -> Ints:
        return self[self.plan.slots.clock]  # type: ignore[no-any-return]

    @property
    def row(self) -> Ints:
        """The row of the file that each step is, from 0."""
        return self[self.plan.slots.row]  # type: ignore[no-any-return]

    @cached_property
    def by_case(self) -> Selection:
        """An order that sorts the steps by case, and keeps each case's own order."""
        return stable_order(self.case)

    @cached_property
    def times_by_case(self) -> NDArray[np.complex128]:
        """In that order, a key by which to search for a time in a case."""
        return in_order_of(self.case[self.by_case], self.clock[self.by_case])

    def places_of(self, rows: Sequence[int]) -> Ints:
        """The places among these steps of some rows of the file."""
        if not len(rows):
            return np.zeros(0, np.int64)
        order, in_order = self._by_row
        return order[np.searchsorted(in_order, np.array(rows, np.int64))]

    @cached_property
    def _by_row(self) -> tuple[Ints, Ints]:
        """An order that sorts the steps by their rows, and the rows in that order."""
        order = np.argsort(self.row)
        return order, self.row[order]

    def between(self, start: int, end: int) -> Self:
        """The steps from one place up to another."""
        part = type(self)(self.plan, self.texts, (), end - start)
        part._columns = {slot: column[start:end] for slot, column in self._columns.items()}
        part.case = self.case[start:end]
        return part

    def scalars(self, slot: Slot, places: Ints) -> list[Value]:
        """A variable at some places, in the form that it has in a monitor."""
        column = self[slot][places]
        if (is_folded := self.plan.texts.get(slot)) is None:
            return column.tolist()  # type: ignore[no-any-return]
        codes, numbers = np.unique(column, return_inverse=True)
        texts = [self.texts.spellings[code] for code in codes.tolist()]
        return np.array(list(map(folded, texts)) if is_folded else texts, object)[numbers].tolist()  # type: ignore[no-any-return]

    def values(self, slots: Sequence[Slot], places: Ints) -> Iterator[dict[Slot, Value]]:
        """Some variables of the step at each of these places, as a monitor would have them."""
        for start in range(0, len(places), _ROWS_CONVERTED_AT_ONCE):
            some = places[start : start + _ROWS_CONVERTED_AT_ONCE]
            for row in zip(some, *(self.scalars(slot, some) for slot in slots), strict=True):
                yield dict(zip(slots, row[1:], strict=True))


def opened_columns(plan: Plan, texts: Vocabulary, readings: Sequence[Value], size: int) -> Columns:
    """The variables of some rows, as far as their clock and their case."""
    columns = Columns(plan, texts, readings, size)
    for operator in plan.opening:
        operator.follow(columns)
    return columns
