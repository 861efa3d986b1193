"""CSV and TSV, with whichever separator gives the header its columns.

pyarrow parses the file, a block of lines at a time. It knows no line numbers, takes a quote that
never closes, and refuses ragged rows that are harmless. So the standard library's reader takes any
block that is not regular, and finds a row's line when a message needs it.
"""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from reasoner.core.inputs.column import Column
from reasoner.core.inputs.spelling import loose
from reasoner.errors import TableError
from reasoner.io.arrow import from_texts, to_numpy
from reasoner.tables.chunk import Chunk, Row
from reasoner.tables.headers import SEARCHED_ROWS, likeness, match_columns, numbered
from reasoner.tables.table import Text, whole_lines

# A tab comes first so that a table of one column is split at neither of the decimal marks.
_SEPARATORS = "\t,;|"


def read(pieces: Iterable[Text], wanted: Sequence[str], has_header: bool = True) -> Iterator[Chunk]:
    """A chunk of the wanted columns for each block of the file."""
    blocks = whole_lines(pieces)
    text, progress = next(blocks, ("", None))
    head = list(islice(io.StringIO(text, newline=""), SEARCHED_ROWS))
    if "\0" in text[:4]:
        raise TableError(
            "the file is not UTF-8 text", "if it is UTF-16, give `--encoding utf-16-le`"
        )
    if not (headers := list(_headers(head, wanted if has_header else []))):
        raise TableError("the file is empty")
    _, separator, skipped, header = max(headers, key=lambda one: one[0])
    if not has_header:
        skipped, header = 0, numbered(len(header))
    places, body = match_columns(header, wanted), text[sum(map(len, head[:skipped])) :]
    unfinished = ""
    for text, share in chain([(body, progress)], blocks, [("", 1.0)]):
        text, unfinished = _whole_rows(unfinished + text, separator) if text else (unfinished, "")
        rows = partial(_rows, text, separator, skipped, header)
        fault = None
        if (arrays := _parse(text, separator, header)) is None:
            found: list[Row] = []
            try:
                found.extend(rows())
            except TableError as error:  # the rows before it come first, with any fault of theirs
                fault = error
            arrays = [from_texts(row[n] for _, row in found) for n in range(len(header))]
        cells = list(map(Column, arrays))
        columns = {name: cells[place] for name, place in places.items()}
        line_of = partial(lambda rows, row: next(islice(rows(), row, None))[0], rows)
        yield Chunk(len(cells[0]), columns, header, line_of, share, separator, cells)
        if fault:
            raise fault
        skipped += _count_lines(text)


def _headers(head: list[str], wanted: Sequence[str]) -> Iterator[tuple[Any, str, int, list[str]]]:
    """Each row and separator that could make the header: its merit, the separator, the number of
    lines up to its end, and its cells.
    """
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


def _count_lines(text: str) -> int:
    """With NumPy, since `str.count` would take a third as long as the parsing."""
    letters = np.frombuffer(text.encode() + b" ", np.uint8)
    lone_returns = letters[np.flatnonzero(letters == ord("\r")) + 1] != ord("\n")
    return int(np.count_nonzero(letters == ord("\n")) + np.count_nonzero(lone_returns))


def _whole_rows(text: str, separator: str) -> tuple[str, str]:
    """The text up to a row whose quoted cell goes on in the next block, and the rest."""
    if '"' not in text or _quotes_are_regular(text.encode(), separator):
        return text, ""
    lines, done = list(io.StringIO(text, newline="")), 0
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    with suppress(csv.Error):
        for _ in reader:
            done = reader.line_num
    if reader.line_num < len(lines):  # the error was not the end of the block
        return text, ""
    return "".join(lines[:done]), "".join(lines[done:])


def _quotes_are_regular(data: bytes, separator: str) -> bool:
    """Whether each quoted cell is closed, with no space after its start and nothing around it."""
    letters = np.frombuffer(b"\n%b\n" % data, np.uint8)
    quotes = np.flatnonzero(letters == ord('"'))
    around = np.concatenate([letters[quotes[::2] - 1], letters[quotes[1::2] + 1]])
    is_bounded = np.isin(around, list(f'\n\r"{separator}'.encode())).all()
    return bool(is_bounded and len(quotes) % 2 == 0 and ord(" ") not in letters[quotes[::2] + 1])


def _parse(text: str, separator: str, header: list[str]) -> list[pa.Array] | None:
    """The block's cells by column, or None unless each row is regular and has some text."""
    data, width = text.encode(), len(header)
    if '"' in text and not _quotes_are_regular(data, separator):
        return None
    as_text = {f"f{place}": pa.large_string() for place in range(width)}
    try:
        columns = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(data) + 1, autogenerate_column_names=True
            ),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=as_text, null_values=[""]),
        ).columns
    except pa.ArrowInvalid:
        return None
    if len(columns) < width or any(extra.type != pa.null() for extra in columns[width:]):
        return None
    cells, is_blank = [column.combine_chunks() for column in columns[:width]], np.True_
    if max(to_numpy(pc.binary_length(one)).max() for one in cells) > csv.field_size_limit():
        return None
    for column in cells:
        is_blank &= to_numpy(pc.binary_length(pc.utf8_trim_whitespace(column))) == 0
        if not is_blank.any():
            return [pc.ascii_ltrim(one, " ") for one in cells] if " " in text else cells
    return None


def _rows(text: str, separator: str, skipped: int, header: list[str]) -> Iterator[Row]:
    """The rows that have some text, each as wide as the header. `skipped` lines came before."""
    width = len(header)
    lines: Iterable[str] = io.StringIO(text, newline="")
    if width == 1:  # only here does `""`, an empty cell, differ from a blank line
        lines = (line if line.strip() else "\n" for line in lines)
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
