"""The variables of many steps of a log, each as a NumPy column.

A *slot* is a variable's number in the plan. A step's *place* is its index in the columns, and its
*row* is its index in the file. A column of texts holds codes, which a vocabulary spells out.

The *plan* is the rules compiled to operators. Its `slots` name the variables that every step has,
its `opening` operators compute a step's clock and case key, and its `texts` say which variables
hold text, and whether that is *folded* to ignore letter case and outer spaces.
"""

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
        """Set a variable's column. A scalar is broadcast to every step."""
        is_whole = getattr(column, "shape", None) == (self.size,)
        self._columns[slot] = column if is_whole else np.broadcast_to(column, self.size)

    def evaluate(self, expression: Expression) -> Value:
        """Return the value of an expression at each step, with NumPy's warnings off."""
        with np.errstate(all="ignore"):
            return expression.on_columns(self)

    def flags(self, slot: Slot) -> NDArray[np.bool_]:
        """Return a variable's column as booleans."""
        return np.asarray(self[slot], bool)

    @property
    def step(self) -> Ints:
        """Each step's number within its case, from 0."""
        return self._integers(self.plan.slots.step)

    @property
    def clock(self) -> Ints:
        """Each step's time, in microseconds."""
        return self._integers(self.plan.slots.clock)

    @property
    def row(self) -> Ints:
        """The row of the file that each step is, from 0."""
        return self._integers(self.plan.slots.row)

    def _integers(self, slot: Slot) -> Ints:
        """Return the column of a variable that is known to hold whole numbers."""
        column: Ints = self._columns[slot]
        return column

    @cached_property
    def by_case(self) -> Selection:
        """An order that sorts the steps by case, and keeps each case's own order."""
        return stable_order(self.case)

    @cached_property
    def times_by_case(self) -> NDArray[np.complex128]:
        """In the order `by_case`, a sorted key of case and time, for `searchsorted`."""
        return in_order_of(self.case[self.by_case], self.clock[self.by_case])

    def places_of(self, rows: Sequence[int]) -> Ints:
        """Return the place among these steps of each of some rows of the file."""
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
        """Return the steps from place `start` up to but not including `end`, as a view."""
        part = type(self)(self.plan, self.texts, (), end - start)
        part._columns = {slot: column[start:end] for slot, column in self._columns.items()}
        part.case = self.case[start:end]
        return part

    def scalars(self, slot: Slot, places: Ints) -> list[Value]:
        """List a variable's values at some places as Python values, with texts as strings."""
        column = self[slot][places]
        if (is_folded := self.plan.texts.get(slot)) is None:
            return column.tolist()  # type: ignore[no-any-return]
        codes, numbers = np.unique(column, return_inverse=True)
        texts = [self.texts.spellings[code] for code in codes.tolist()]
        return np.array(list(map(folded, texts)) if is_folded else texts, object)[numbers].tolist()  # type: ignore[no-any-return]

    def values(self, slots: Sequence[Slot], places: Ints) -> Iterator[dict[Slot, Value]]:
        """Yield, for the step at each place, a dict of these variables as a monitor holds them."""
        for start in range(0, len(places), _ROWS_CONVERTED_AT_ONCE):
            block = places[start : start + _ROWS_CONVERTED_AT_ONCE]
            for row in zip(block, *(self.scalars(slot, block) for slot in slots), strict=True):
                yield dict(zip(slots, row[1:], strict=True))


def opened_columns(plan: Plan, texts: Vocabulary, readings: Sequence[Value], size: int) -> Columns:
    """Make the columns of some rows from their readings, and compute their clock and case keys."""
    columns = Columns(plan, texts, readings, size)
    for operator in plan.opening:
        operator.on_columns(columns)
    return columns
