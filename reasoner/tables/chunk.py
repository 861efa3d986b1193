"""Some consecutive rows of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray


class Column(NamedTuple):
    """Row r holds `cells[codes[r]]`, so that a cell which repeats is read once.

    Cells stand in order of first use. Without codes, there is a cell for each row.
    """

    cells: pd.Series
    codes: NDArray[np.intp] | None = None

    def by_row(self, by_cell: NDArray[Any]) -> NDArray[Any]:
        return by_cell if self.codes is None else by_cell[self.codes]

    def cell(self, row: int) -> Any:
        return self.cells.iloc[row if self.codes is None else int(self.codes[row])]

    def first_row(self, cell: int) -> int:
        return cell if self.codes is None else int(np.argmax(self.codes == cell))

    def to_series(self) -> pd.Series:
        rows = self.cells if self.codes is None else self.cells.take(self.codes)
        return rows.reset_index(drop=True)


@dataclass(frozen=True)
class Chunk:
    """`size` rows, after `start` earlier ones. Rows count from 1, and only rows of data count.

    `columns` go by the names that were asked for. `lines` gives each row's line in the file,
    `progress` the share of the file that is read, and `separator` that of a text file.
    `closing_label` is the first cell of the table's last row, if it differs from those above it.
    `header` has the titles of all the table's columns, as far as they are known by now.
    """

    start: int
    size: int
    columns: dict[str, Column]
    lines: Sequence[int] | None = None
    progress: float | None = None
    separator: str | None = None
    closing_label: str | None = None
    header: Sequence[Any] = ()

    def only(self, row: int) -> "Chunk":
        """This chunk's `row`, from 0, alone."""
        columns = {
            name: Column(column.to_series().iloc[row : row + 1])
            for name, column in self.columns.items()
        }
        lines = self.lines and self.lines[row : row + 1]
        return Chunk(self.start + row, 1, columns, lines, separator=self.separator)

    def place(self, row: int, column: str | None = None) -> str:
        """Where this chunk's `row`, from 0, stands in the table."""
        line = "" if self.lines is None else f" (line {self.lines[row]})"
        return f"row {self.start + row + 1}{line}" + (f", column `{column}`" if column else "")
