"""A table's file, and what the readers of all formats share."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count, islice
from typing import Any, TextIO

import numpy as np
import pandas as pd

from norms_dsl.diagnostics import reason
from reasoner.errors import TableError
from reasoner.io.files import StrPath
from reasoner.tables.chunk import Chunk, Column
from reasoner.tables.headers import match_columns

_CELLS_A_CHUNK = 2**17
_BATCH = 128
_PLAIN = frozenset({str, int, float, type(None)})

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
    size = min(most_rows, max(1024, _CELLS_A_CHUNK // (len(places) + 1)))
    builders = {name: _ColumnBuilder() for name in places}
    start, batch = 0, list(islice(rows, _BATCH))
    while True:
        # A few rows at a time stay in the processor's cache, which doubles the speed.
        lines: list[int] = []
        closing = None
        while batch and len(lines) < size:
            numbers, cells = zip(*batch, strict=True)
            by_place = list(zip(*cells, strict=True))
            lines += numbers
            for name, place in places.items():
                builders[name].extend(by_place[place])
            batch = list(islice(rows, _BATCH))
            if not batch and by_place[0].count(by_place[0][-1]) == 1:
                closing = str(by_place[0][-1])
        columns = {name: builder.take() for name, builder in builders.items()}
        yield Chunk(start, len(lines), columns, lines, progress(), None, closing, header)
        start += len(lines)
        if not batch:
            return


class _ColumnBuilder:
    """Gathers a column's cells as codes, until it finds that they seldom repeat."""

    def __init__(self) -> None:
        self._codebook: defaultdict[Any, int] | None = defaultdict(count().__next__)
        self._rows: list[Any] = []

    def extend(self, cells: Iterable[Any]) -> None:
        self._rows += cells if self._codebook is None else map(self._codebook.__getitem__, cells)

    def take(self) -> Column:
        """The column so far. The next one starts empty."""
        rows, codebook, self._rows = self._rows, self._codebook, []
        if codebook is None:
            return Column(_series(rows))
        self._codebook = defaultdict(count().__next__) if len(codebook) < len(rows) / 2 else None
        return Column(_series(codebook), np.fromiter(rows, np.intp, len(rows)))


def _series(cells: Collection[Any]) -> pd.Series:
    return pd.Series(np.fromiter(cells, object, len(cells)), dtype=object, copy=False)


def plain_cells(cells: Iterable[Any]) -> list[Any]:
    """Text for all but numbers, since `True == 1` and a list cannot be looked up."""
    return [cell if type(cell) in _PLAIN else str(cell) for cell in cells]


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
