"""A chunk: some consecutive rows of a table, which are read and judged together.

A row has an *index* within its chunk, counted from 0, and a *number* within the whole table,
counted from 1. Messages give numbers.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from reasoner.core.inputs.column import Column
from reasoner.core.inputs.time_formats import TimeFormats
from reasoner.tables.folders import RowFiles, show_row


@dataclass(frozen=True)
class Chunk:
    """Some rows of a table, with what is needed to read their cells and to name them in messages.

    Attributes:
        size: The number of rows.
        columns: The columns that were asked for, by the names under which they were asked for.
        header: The titles of all the table's columns that are known so far.
        line_of: Maps a row's index to its line number in the file, if the format has lines.
        progress: The fraction of the table that has been read, if that is known.
        separator: The separator between cells, in a CSV or TSV file.
        cells: Every column of a CSV file or a sheet, wanted or not. A row of totals may have its
            label in any of them.
        start: The number of the table's rows that come before this chunk.
        decimal: The decimal mark that the user gave, if any.
        dates: The order of day and month that the user gave, if any.
        index: The titles of the columns in which pandas stored its index.
        time_formats: The formats of times and durations that the user gave.
        own_numbers: The number of each row, if the rows are not consecutive in the table.
        files: Says which file a row is in, if the table has several.
    """

    size: int
    columns: dict[str, Column]
    header: Sequence[object] = ()
    line_of: Callable[[int], int] | None = None
    progress: float | None = None
    separator: str | None = None
    cells: Sequence[Column] = ()
    start: int = 0
    decimal: str | None = None
    dates: str | None = None
    index: Sequence[str] = ()
    time_formats: TimeFormats = field(default_factory=TimeFormats)
    own_numbers: NDArray[np.int64] | None = None
    files: RowFiles | None = None

    @property
    def numbers(self) -> NDArray[np.int64]:
        """Each row's number in the table, from 1."""
        if self.own_numbers is not None:
            return self.own_numbers
        return np.arange(self.start + 1, self.start + self.size + 1)

    def number(self, row: int | np.integer) -> int:
        """Return the number in the table, from 1, of the row with this index."""
        return int(self.start + row + 1 if self.own_numbers is None else self.own_numbers[row])

    def part(self, first: int, size: int) -> "Chunk":
        """Return a chunk of at most `size` of these rows, starting at the index `first`."""
        if not first and size >= self.size:
            return self
        rows = slice(first, first + size)
        line_of = self.line_of
        return replace(
            self,
            size=min(size, self.size - first),
            columns={name: column[rows] for name, column in self.columns.items()},
            line_of=(lambda row: line_of(first + row)) if line_of else None,
            cells=[column[rows] for column in self.cells],
            start=self.start + first,
        )

    def place(self, row: int) -> str:
        """Describe the row with this index for a message, as in `row 3 (line 4)`."""
        line = self.line_of(row) if self.line_of else None
        return show_row(self.number(row), self.files, line)

    @property
    def rows_before_in_file(self) -> int:
        """The number of rows that come before this chunk in its own file."""
        if not self.files:
            return self.start
        _, number_in_file = self.files.find(self.start + 1)
        return number_in_file - 1
