"""A chunk's cells, to a column of readings for each input."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from norms_dsl.syntax.statements import Input
from reasoner.core.inputs.facts import as_facts
from reasoner.core.inputs.kinds import NumberInput, TypedInput, typed
from reasoner.core.inputs.numerals import Numerals
from reasoner.core.inputs.readings import ExactCells, PreciseReadings
from reasoner.errors import TableError
from reasoner.tables.chunk import Chunk
from reasoner.tables.headers import find_columns
from reasoner.tables.reading import read_chunks
from reasoner.tables.table import TableLike, opened
from reasoner.tables.totals import TotalsCheck


class CellReader:
    """Reads the columns of `inputs` from the chunks of one table, which must come in order."""

    def __init__(self, inputs: Sequence[TypedInput]) -> None:
        self._inputs, self._numerals = inputs, Numerals()
        self._totals = TotalsCheck([one for input in inputs for one in input.declaration.choices])

    def learn_decimal_mark(self, chunk: Chunk) -> None:
        """Take the table's decimal mark from this chunk, unless it is known."""
        self._numerals.mark = chunk.decimal or self._numerals.mark
        if self._numerals.mark is None:
            numbers = (chunk.columns[i.name] for i in self._inputs if isinstance(i, NumberInput))
            cells = [cell for column in numbers for cell in column.texts_with_marks()]
            self._numerals.learn_mark(cells, chunk.separator)

    def read(self, chunk: Chunk) -> list[Any]:
        """A NumPy array of readings for each input. A `TableError` names the cell at fault."""
        self.learn_decimal_mark(chunk)
        suspects = self._totals.check_labels(chunk, self._places(chunk))
        readings, precise = [], dict[int, ExactCells]()
        for place, input in enumerate(self._inputs):
            column = chunk.columns[input.name]
            readings.append(input.from_column(column, self._numerals, chunk.place))
            if isinstance(input, NumberInput) and column.may_be_long:
                precise[place] = partial(input.exact_cells, column, self._numerals)
        numbers = [
            r for i, r in zip(self._inputs, readings, strict=True) if isinstance(i, NumberInput)
        ]
        self._totals.check_numbers(chunk, suspects, numbers)
        return PreciseReadings(readings, precise) if precise else readings

    def _places(self, chunk: Chunk) -> set[int]:
        return set(find_columns(chunk.header, [i.name for i in self._inputs]).values())

    def finish(self) -> None:
        """Say that the table has ended. It raises if the last row is one of totals."""
        self._totals.finish()


def read_facts(
    table: TableLike, inputs: Iterable[Input], row: int | None = None
) -> Iterator[dict[str, Any]]:
    """The facts of each row, read just as an audit reads them; or only those of `row`, from 1."""
    readers, rows = list(map(typed, inputs)), 0
    cells = CellReader(readers)
    with opened(table) as source:
        for chunk in read_chunks(source, [input.name for input in readers]):
            cells.learn_decimal_mark(chunk)
            rows = chunk.start + chunk.size
            if row is None or row <= rows:
                part = (
                    chunk
                    if row is None
                    else replace(chunk.part(row - chunk.start - 1, 1), cells=())
                )
                columns = cells.read(part)
                yield from (as_facts(columns, readers, n) for n in range(part.size))
                if row is not None:
                    return
        cells.finish()
        if row is not None:
            raise TableError(f"there is no row {row}: the table has {rows}")
