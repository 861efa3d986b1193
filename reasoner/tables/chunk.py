"""Some consecutive rows of a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import pandas as pd

Column: TypeAlias = "pd.Series"


@dataclass(frozen=True)
class Chunk:
    """`size` rows, after `start` earlier ones. Rows count from 1, and only rows of data count.

    `columns` go by the names that were asked for. `lines` gives each row's line in the file,
    `progress` the share of the file that is read, and `separator` that of a text file.
    """

    start: int
    size: int
    columns: dict[str, Column]
    lines: Sequence[int] | None = None
    progress: float | None = None
    separator: str | None = None

    def only(self, row: int) -> "Chunk":
        """This chunk's `row`, from 0, alone."""
        columns = {name: column.iloc[row : row + 1] for name, column in self.columns.items()}
        lines = self.lines and self.lines[row : row + 1]
        return replace(self, start=self.start + row, size=1, columns=columns, lines=lines)

    def place(self, row: int, column: str | None = None) -> str:
        """Where this chunk's `row`, from 0, stands in the table."""
        line = "" if self.lines is None else f" (line {self.lines[row]})"
        return f"row {self.start + row + 1}{line}" + (f", column `{column}`" if column else "")
