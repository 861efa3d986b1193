"""CSV and TSV, with whichever separator gives the header its columns."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from reasoner.errors import TableError
from reasoner.tables.chunk import Chunk
from reasoner.tables.headers import SEARCHED_ROWS, likeness, loose
from reasoner.tables.table import Row, Table, chunks_of_rows, progress_through

# A tab comes first so that a table of one column is split at neither of the decimal marks.
_SEPARATORS = "\t,;|"


def read(table: Table, wanted: Sequence[str], most_rows: int) -> Iterator[Chunk]:
    with table.open_text() as file:
        head = list(islice(file, SEARCHED_ROWS))
        try:
            _, separator, skipped, header = max(_headers(head, wanted), key=lambda one: one[0])
        except ValueError:
            raise TableError("the file is empty") from None
        rows = _text_rows(chain(head[skipped:], file), separator, skipped, header)
        for chunk in chunks_of_rows(header, rows, wanted, most_rows, progress_through(file)):
            yield replace(chunk, separator=separator)


def _headers(head: list[str], wanted: Sequence[str]) -> Iterator[tuple[Any, str, int, list[str]]]:
    """Each way to read a header from the first lines, with its merit and the lines it ends at."""
    names = set(map(loose, wanted))
    for separator in _SEPARATORS:
        reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
        with suppress(csv.Error):
            for row in reader:
                matches, filled = likeness(row, names)
                if filled:
                    merit = (matches, -reader.line_num, len(row))
                    yield merit, separator, reader.line_num, row
                if filled and matches == len(names):
                    break


def _text_rows(
    lines: Iterable[str], separator: str, skipped: int, header: list[str]
) -> Iterator[Row]:
    width = len(header)
    if width == 1:  # only here does `""`, an empty cell, differ from a blank line
        lines = (line if line.strip() else "\n" for line in lines)
    # Python's reader, unlike pandas', shows a row that is too short or a quote that never closes.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    titled = max(place for place, title in enumerate(header, 1) if title.strip())
    line = skipped + 1
    try:
        for row in reader:
            if (row and row[0].strip()) or "".join(row).strip():
                if len(row) != width:
                    if len(row) < titled or "".join(row[width:]).strip():
                        raise TableError(
                            f"line {line} has {len(row)} cells, but the header has {width}",
                            f"a cell with `{separator}` in it, a number too, needs double quotes"
                            if len(row) > width
                            else "give every row a cell for each column, even an empty one",
                        )
                    row = (row + [""] * width)[:width]
                yield line, row
            elif width == 1 and row == [""]:
                yield line, row
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        help = "check the quotes in this row: each one must be closed, or doubled inside a cell"
        raise TableError(f"line {line} cannot be read: {error}", help) from None
