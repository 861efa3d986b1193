"""Reading CSV and TSV. The separator is whichever one splits a header row into the wanted names.

pyarrow parses the file, a block of lines at a time. It is fast, but it knows no line numbers,
accepts a quote that never closes, and refuses ragged rows that are harmless. So the standard
library's reader takes any block that is not regular, and finds a row's line when a message needs
it.

The *wanted* names are those of the columns to read. A `TextBlock` is some of the file's text, with
the fraction of the file read so far. A `Chunk` is the rows of one block, as columns.
"""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from reasoner.core.inputs.column import Column
from reasoner.core.inputs.spelling import loose
from reasoner.errors import TableError
from reasoner.io.arrow import from_texts, to_numpy
from reasoner.tables.chunk import Chunk
from reasoner.tables.headers import SEARCHED_ROWS, default_titles, header_score, match_columns
from reasoner.tables.table import TextBlock, whole_lines

# A tab comes first so that a table of one column is split at neither of the decimal marks.
_SEPARATORS = "\t,;|"

_Row = tuple[int, list[str]]  # a row's line number in the file, and its cells


class _Header(NamedTuple):
    """A row that could be the header, if the file has this separator.

    Attributes:
        titles: Its cells.
        separator: The separator that gives those cells.
        last_line: The number of the line on which it ends.
        matches: How many of the wanted names it has.
    """

    titles: list[str]
    separator: str
    last_line: int
    matches: int


def read(
    blocks: Iterable[TextBlock], wanted: Sequence[str], has_header: bool = True
) -> Iterator[Chunk]:
    """Yield a chunk of the wanted columns for each block of a file's text."""
    blocks = whole_lines(blocks)
    text, progress = next(blocks, ("", None))
    if "\0" in text[:4]:
        raise TableError(
            "the file is not UTF-8 text", "if it is UTF-16, give `--encoding utf-16-le`"
        )
    top_lines = list(islice(io.StringIO(text, newline=""), SEARCHED_ROWS))
    header, separator, lines_before, _ = _find_header(top_lines, wanted if has_header else [])
    if not has_header:
        header = default_titles(len(header))
        lines_before = 0
    positions = match_columns(header, wanted)
    below_header = text[sum(map(len, top_lines[:lines_before])) :]
    unfinished = ""  # a row whose quoted cell goes on in the next block
    for block, fraction_read in chain([(below_header, progress)], blocks, [("", 1.0)]):
        if block:
            text, unfinished = _split_off_unfinished_row(unfinished + block, separator)
        else:
            text, unfinished = unfinished, ""
        parse_slowly = partial(_parse_with_csv, text, separator, lines_before, header)
        arrays = _parse_with_arrow(text, separator, header)
        fault = None
        if arrays is None:
            rows: list[_Row] = []
            try:
                rows.extend(parse_slowly())
            except TableError as error:
                fault = error  # raised after the rows before it, which may have an earlier fault
            arrays = [from_texts(row[index] for _, row in rows) for index in range(len(header))]
        cells = [Column(array) for array in arrays]
        yield Chunk(
            size=len(cells[0]),
            columns={name: cells[position] for name, position in positions.items()},
            header=header,
            line_of=partial(_line_of_row, parse_slowly),
            progress=fraction_read,
            separator=separator,
            cells=cells,
        )
        if fault:
            raise fault
        lines_before += _count_lines(text)


def _line_of_row(parse: Callable[[], Iterator[_Row]], index: int) -> int:
    """Return the line number of a block's row, by parsing the block again up to that row."""
    line, _ = next(islice(parse(), index, None))
    return line


def _find_header(top_lines: list[str], wanted: Sequence[str]) -> _Header:
    """Choose the separator and the header row.

    The row with most of the wanted names wins; then the earliest; then the one with most cells.
    """
    names = set(map(loose, wanted))
    candidates = []
    for separator in _SEPARATORS:
        reader = csv.reader(top_lines, delimiter=separator, skipinitialspace=True)
        with suppress(csv.Error):
            for row in reader:
                score = header_score(row, names)
                if score.has_text:
                    candidates.append(_Header(row, separator, reader.line_num, score.matches))
                    if score.matches == len(names):
                        break
    if not candidates:
        raise TableError("the file is empty")
    return max(candidates, key=lambda row: (row.matches, -row.last_line, len(row.titles)))


def _count_lines(text: str) -> int:
    """Count the line breaks in a text: line feeds, and carriage returns that no line feed follows.

    This uses NumPy, since `str.count` would take a third as long as the parsing.
    """
    letters = np.frombuffer(text.encode() + b" ", np.uint8)
    lone_returns = letters[np.flatnonzero(letters == ord("\r")) + 1] != ord("\n")
    return int(np.count_nonzero(letters == ord("\n")) + np.count_nonzero(lone_returns))


def _split_off_unfinished_row(text: str, separator: str) -> tuple[str, str]:
    """Split a block into its whole rows, and a last row whose quoted cell is still open."""
    if '"' not in text or _quotes_are_regular(text.encode(), separator):
        return text, ""
    lines = list(io.StringIO(text, newline=""))
    finished = 0  # the number of lines in whole rows
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    with suppress(csv.Error):
        for _ in reader:
            finished = reader.line_num
    if reader.line_num < len(lines):  # a real fault, and not just the end of the block
        return text, ""
    return "".join(lines[:finished]), "".join(lines[finished:])


def _quotes_are_regular(data: bytes, separator: str) -> bool:
    """Return whether all quotes are closed, enclose whole cells, and open with no space."""
    letters = np.frombuffer(b"\n%b\n" % data, np.uint8)
    quotes = np.flatnonzero(letters == ord('"'))
    opening, closing = quotes[::2], quotes[1::2]
    outside = np.concatenate([letters[opening - 1], letters[closing + 1]])
    enclose_cells = np.isin(outside, list(f'\n\r"{separator}'.encode())).all()
    return bool(enclose_cells and len(quotes) % 2 == 0 and ord(" ") not in letters[opening + 1])


def _parse_with_arrow(text: str, separator: str, header: list[str]) -> list[pa.Array] | None:
    """Parse a block into an array of texts for each column, if it is regular.

    Returns None if `_parse_with_csv` might read it differently: if it has irregular quotes, a
    ragged or blank row, or a very long cell.
    """
    data = text.encode()
    width = len(header)
    if '"' in text and not _quotes_are_regular(data, separator):
        return None
    as_text = {f"f{position}": pa.large_string() for position in range(width)}
    try:
        parsed = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(data) + 1, autogenerate_column_names=True
            ),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=as_text, null_values=[""]),
        ).columns
    except pa.ArrowInvalid:
        return None
    if len(parsed) < width or any(extra.type != pa.null() for extra in parsed[width:]):
        return None
    columns = [column.combine_chunks() for column in parsed[:width]]
    longest_cell = max(to_numpy(pc.binary_length(column)).max() for column in columns)
    if longest_cell > csv.field_size_limit() or _has_blank_row(columns):
        return None
    return [pc.ascii_ltrim(column, " ") for column in columns] if " " in text else columns


def _has_blank_row(columns: list[pa.Array]) -> bool:
    is_blank = np.True_
    for column in columns:
        is_blank &= to_numpy(pc.binary_length(pc.utf8_trim_whitespace(column))) == 0
        if not is_blank.any():
            return False
    return True


def _parse_with_csv(
    text: str, separator: str, lines_before: int, header: list[str]
) -> Iterator[_Row]:
    """Yield each row of a block that is not blank, with its line number, as wide as the header.

    A row may lack cells under untitled columns at the end, and may have extra cells that are
    empty. Every other ragged row is a `TableError`.
    """
    width = len(header)
    lines: Iterable[str] = io.StringIO(text, newline="")
    if width == 1:  # only here does `""`, an empty cell, differ from a blank line
        lines = (line if line.strip() else "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    titled_width = max(number for number, title in enumerate(header, 1) if title.strip())
    line = lines_before + 1
    try:
        for row in reader:
            has_text = (row and row[0].strip()) or "".join(row).strip()
            if has_text:
                if len(row) != width:
                    if len(row) < titled_width or "".join(row[width:]).strip():
                        raise _ragged_row_error(line, len(row), width, separator)
                    row = (row + [""] * width)[:width]
                yield line, row
            elif width == 1 and row == [""]:
                yield line, row
            line = lines_before + reader.line_num + 1
    except csv.Error as error:
        help = "check the quotes in this row: each one must be closed, or doubled inside a cell"
        raise TableError(f"line {line} cannot be read: {error}", help) from None


def _ragged_row_error(line: int, cells: int, width: int, separator: str) -> TableError:
    if cells > width:
        help = f"a cell with `{separator}` in it, a number too, needs double quotes"
    else:
        help = "give every row a cell for each column, even an empty one"
    return TableError(f"line {line} has {cells} cells, but the header has {width}", help)
