"""A table's file, and what the readers of all formats share."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, TextIO

import numpy as np
import pandas as pd

from norms_dsl.diagnostics import reason
from reasoner.errors import TableError
from reasoner.files import StrPath
from reasoner.tables.chunk import Chunk
from reasoner.tables.headers import match_columns

CELLS_A_CHUNK = 2**18
_TOTAL = re.compile(r"\s*(grand )?(total|sum)s?:?\s*", re.IGNORECASE)

# A row's line in the file, and its cells.
Row = tuple[int, Sequence[Any]]


@dataclass(frozen=True)
class Table:
    """A table's file, and the settings for what a file cannot say of itself."""

    path: StrPath
    encoding: str = "utf-8"
    decimal: str | None = None
    sheet: str | None = None

    def open_text(self) -> TextIO:
        encoding = "utf-8-sig" if self.encoding.lower() in ("utf-8", "utf8") else self.encoding
        try:
            return open(self.path, encoding=encoding, newline="")
        except LookupError:
            raise TableError(f"`{self.encoding}` is not a text encoding") from None


def chunks_of_rows(
    header: Sequence[Any],
    rows: Iterator[Row],
    wanted: Sequence[str],
    most_rows: int,
    progress: Callable[[], float | None],
) -> Iterator[Chunk]:
    """Chunks from rows that are as wide as their header."""
    places = match_columns(header, wanted)
    size = max(1, min(most_rows, max(1024, CELLS_A_CHUNK // len(header))))
    start, batch = 0, list(islice(rows, size))
    while True:
        following = list(islice(rows, 1))
        if not following and _ends_in_totals(batch):
            help = "remove it; if it is a case like the others, move it up"
            raise TableError(f"line {batch[-1][0]} looks like a row of totals", help)
        cells = np.empty((len(batch), len(header)), object)
        if batch:
            cells[:] = [row for _, row in batch]
        columns = {name: pd.Series(cells[:, place], dtype=object) for name, place in places.items()}
        yield Chunk(start, len(batch), columns, [line for line, _ in batch], progress())
        if not following:
            return
        start, batch = start + len(batch), following + list(islice(rows, size - 1))


def _ends_in_totals(rows: list[Row]) -> bool:
    labels = [str(cells[0]) for _, cells in rows]
    return len(labels) > 1 and bool(_TOTAL.fullmatch(labels[-1])) and labels[-1] not in labels[:-1]


@contextmanager
def refusing_damage(kind: str) -> Iterator[None]:
    """These libraries raise errors of every class on a damaged file."""
    try:
        yield
    except (TableError, FileNotFoundError, PermissionError, IsADirectoryError):
        raise
    except Exception as error:
        raise TableError(f"the file is damaged, or is not {kind}: {reason(error)}") from error


def progress_through(file: TextIO) -> Callable[[], float | None]:
    size = os.fstat(file.fileno()).st_size
    return lambda: file.buffer.tell() / size if size and file.seekable() else None
