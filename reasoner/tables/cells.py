"""A chunk's cells, to a column of readings for each input."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from norms_dsl.syntax.statements import Input
from reasoner.core.inputs.facts import as_facts
from reasoner.core.inputs.kinds import NumberInput, TypedInput, typed
from reasoner.core.inputs.numerals import Numerals
from reasoner.core.inputs.spelling import loose
from reasoner.errors import TableError
from reasoner.tables.chunk import Chunk
from reasoner.tables.reading import read_chunks
from reasoner.tables.table import TableLike, opened

_TOTAL = re.compile(r"(grand |sub)?(total|sum|average|mean)s?:?")
_ROWS_ABOVE_A_TOTAL = 128  # a label that is among these too is an ordinary value


class CellReader:
    """Reads the columns of `inputs` from the chunks of one table, which must come in order."""

    def __init__(self, inputs: Sequence[TypedInput]) -> None:
        self._inputs, self._numerals = inputs, Numerals()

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
        if chunk.is_last and chunk.labels:
            *above, last = chunk.labels[-_ROWS_ABOVE_A_TOTAL:].to_list()
            choices = (loose(one) for input in self._inputs for one in input.declaration.choices)
            if (
                _TOTAL.fullmatch(label := loose(str(last)))
                and last not in above
                and label not in choices
            ):
                help = "remove it; if it is a case like the others, move it up"
                raise TableError(f"{chunk.place(chunk.size - 1)} looks like a row of totals", help)
        return [
            i.from_column(chunk.columns[i.name], self._numerals, chunk.place) for i in self._inputs
        ]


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
                part = chunk if row is None else chunk.part(row - chunk.start - 1, 1)
                columns = [column.tolist() for column in cells.read(part)]
                yield from (as_facts((c[n] for c in columns), readers) for n in range(part.size))
                if row is not None:
                    return
        if row is not None:
            raise TableError(f"there is no row {row}: the table has {rows}")
