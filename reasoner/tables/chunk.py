"""Some consecutive rows of a table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reasoner.core.inputs.column import Column
from reasoner.core.inputs.time_formats import TimeFormats
from reasoner.tables.folders import RowFiles, show_row

Row = tuple[int, Sequence[Any]]  # a row's line in the file, and its cells


@dataclass(frozen=True)
class Chunk:
    """`size` rows of data, after `start` earlier ones.

    `columns` go by the names that were asked for, and `header` has the titles of all the table's
    columns that are known so far. `line_of` gives the line in the file of a row of this chunk.
    `progress` is the share of the file that is read, `separator` that of a text file, and
    `decimal`, `dates` and `time_formats` are as the user gave them. `cells` has every column of a
    CSV file or a sheet, among which a row of totals may have its label. `index` has the titles
    under which pandas stored its index. If some of the table's rows have been left out,
    `own_numbers` are those of the rest. `files` says which file a row is in, if there are several.
    """

    size: int
    columns: dict[str, Column]
    header: Sequence[Any] = ()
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

    def number(self, row: int | np.integer[Any]) -> int:
        """The number in the table, from 1, of its `row`, from 0."""
        return int(self.start + row + 1 if self.own_numbers is None else self.own_numbers[row])

    def part(self, first: int, size: int) -> "Chunk":
        """At most `size` of its rows, from the row `first`, counted from 0."""
        if not first and size >= self.size:
            return self
        rows, line_of = slice(first, first + size), self.line_of
        return replace(
            self,
            size=min(size, self.size - first),
            columns={name: column[rows] for name, column in self.columns.items()},
            line_of=(lambda row: line_of(first + row)) if line_of else None,
            cells=[column[rows] for column in self.cells],
            start=self.start + first,
        )

    def place(self, row: int) -> str:
        """Where its `row`, from 0, stands in the table. Messages count rows from 1."""
        return show_row(self.number(row), self.files, self.line_of(row) if self.line_of else None)

    @property
    def rows_before_in_file(self) -> int:
        """The number of rows that come before it in its own file."""
        return self.files.find(self.start + 1)[1] - 1 if self.files else self.start
