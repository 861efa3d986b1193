"""Writing a table a part at a time, in the format that its file's suffix names.

A *part* is some rows, as a column for each title. Text stays text: a cell that a spreadsheet would
run as a formula is escaped.

A `Column` holds cells as an Arrow array or a list. Its `distinct()` gives a code for each row, and
the cell for each code.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from norms_dsl.diagnostics import NormError, printable
from norms_dsl.numbers import show_number
from reasoner.core.inputs.column import Column
from reasoner.errors import import_extra
from reasoner.io.arrow import from_numpy, from_texts
from reasoner.io.files import StrPath, check_file, format_of, whole_file
from reasoner.io.json_text import to_json

if TYPE_CHECKING:
    from pandas import DataFrame

# What a spreadsheet would run as a formula. A signed number is harmless.
_FORMULA = re.compile(r"(?![+-][\d.,]+(?:[eE][+-]?\d+)?\Z)(?:\s*[=+\-@]|[\t\r])")

# Excel's limits.
_SHEET_ROWS = 2**20
_SHEET_COLUMNS = 2**14
_CELL_LENGTH = 2**15 - 1

# The most that a row group of a Parquet file holds.
_ROWS_A_GROUP = 2**17
_CELLS_A_GROUP = 2**21
_SEPARATORS = {".csv": ",", ".tsv": "\t"}

TEXT_FORMATS = (*_SEPARATORS, ".jsonl")

_Parts = Iterator[dict[str, Column]]


# A part as callers give it: a DataFrame, or a dict from titles to anything that `Column.of` takes.
TablePart: TypeAlias = "DataFrame | Mapping[Any, object]"


def write_table(path: StrPath, parts: Iterable[TablePart]) -> None:
    """Write one or more parts with the same titles as one table. It appears whole or not at all."""
    writer = _WRITERS[format_of(path, _WRITERS)]
    with whole_file(path) as draft:
        writer(draft, map(_as_columns, parts))


def _as_columns(part: TablePart) -> dict[str, Column]:
    return {str(title): Column.of(cells) for title, cells in part.items()}


def check_table_file(path: StrPath) -> None:
    """Raise if no table could be written at this path. Call it before long work."""
    format_of(path, _WRITERS)
    check_file(path)


def _format_lines(
    columns: Iterable[Column], show: Callable[[object], str], separators: Sequence[str]
) -> bytes:
    """Format each row as a line of text, and return all the lines as UTF-8.

    Args:
        columns: The rows' cells.
        show: Formats one cell. It is called once for each distinct cell of a column.
        separators: The text before each column, and then the text that ends a line.
    """
    *prefixes, line_end, empty = from_texts([*separators, ""])
    pieces = []
    for prefix, column in zip(prefixes, columns, strict=True):
        if pa.types.is_integer(column.type) and not column.to_arrow().null_count:
            texts = column.to_arrow().cast(pa.large_string())
        else:
            codes, cells = column.distinct()
            texts = from_texts(map(show, cells)).take(from_numpy(codes))
        pieces += [prefix, texts]
    lines = pc.binary_join_element_wise(*pieces, line_end, empty)
    # Arrow stores an array's texts end to end in its third buffer, which may have spare room.
    length = pc.sum(pc.binary_length(lines), min_count=0).as_py()
    return bytes(lines.buffers()[2] or b"")[:length]


def header_line(suffix: str, titles: Sequence[str]) -> bytes:
    """Return the header in one of the `TEXT_FORMATS`. It is empty for JSON Lines."""
    if suffix not in _SEPARATORS:
        return b""
    return text_lines(suffix, {title: Column([title]) for title in titles})


def text_lines(suffix: str, part: dict[str, Column]) -> bytes:
    """Format a part's rows in one of the `TEXT_FORMATS`."""
    if suffix in _SEPARATORS:
        return _delimited_lines(part, _SEPARATORS[suffix])
    show = partial(to_json, indent=None)
    prefixes = []
    for index, title in enumerate(part):
        punctuation = ", " if index else "{"
        prefixes.append(f"{punctuation}{show(title)}: ")
    return _format_lines(part.values(), show, [*prefixes, "}\n"])


def _delimited_lines(part: dict[str, Column], separator: str) -> bytes:
    """Format a part's rows as CSV or TSV.

    pyarrow's own CSV writer would quote every word, and drop the point from `1.0`.
    """
    needs_quotes = re.compile(f'["\r\n{separator}]').search

    def show(cell: object) -> str:
        if cell is None:
            return ""
        text = show_number(cell) if type(cell) is Fraction else str(cell)
        if isinstance(cell, str) and _FORMULA.match(text):
            text = f"'{text}"
        if needs_quotes(text):
            return '"' + text.replace('"', '""') + '"'
        return text

    between_cells = [separator] * (len(part) - 1)
    return _format_lines(part.values(), show, ["", *between_cells, "\r\n"])


def _write_text(suffix: str, path: Path, parts: _Parts) -> None:
    first = next(parts)
    with path.open("wb") as file:
        file.write(header_line(suffix, list(first)))
        for part in chain([first], parts):
            file.write(text_lines(suffix, part))


def _write_parquet(path: Path, parts: _Parts) -> None:
    tables = (
        pa.table({title: column.to_arrow() for title, column in part.items()}) for part in parts
    )
    _write_arrow_tables(path, tables)


def _write_arrow_tables(path: Path, tables: Iterator[pa.Table]) -> None:
    """Write some Arrow tables as one Parquet file.

    If a later table needs a wider type for a column, what has been written is rewritten in that
    type. Row groups have a fixed size, so the file is the same however its rows were divided.
    """
    from pyarrow import parquet

    first = next(tables)
    schema = first.schema
    group_size = min(_ROWS_A_GROUP, _CELLS_A_GROUP // first.num_columns + 1)
    with parquet.ParquetWriter(path, schema) as writer:
        waiting = first[:0]
        for table in chain([first], tables):
            needed_schema = pa.schema(map(_common_field, schema, table.schema))
            if needed_schema != schema:
                break
            waiting = pa.concat_tables([waiting, table.cast(schema)])
            while len(waiting) >= group_size:
                writer.write_table(waiting[:group_size].combine_chunks())
                waiting = waiting[group_size:]
        if len(waiting):
            writer.write_table(waiting.combine_chunks())
    if needed_schema == schema:
        return
    with whole_file(path) as draft, parquet.ParquetFile(path) as file:
        written = (pa.table(batch).cast(needed_schema) for batch in file.iter_batches())
        _write_arrow_tables(draft, chain(written, [table.cast(needed_schema)], tables))


def _common_field(first: pa.Field, second: pa.Field) -> pa.Field:
    """Return a field whose type can hold the values of both. If no other can, that is text."""
    schemas = [pa.schema([first]), pa.schema([second])]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive")[0]
    except pa.ArrowTypeError:
        return first.with_type(pa.large_string())


def _write_workbook(path: Path, parts: _Parts) -> None:
    """Write an xlsx workbook with one sheet, or raise if the table exceeds Excel's limits."""
    openpyxl = import_extra("openpyxl", "tables", "writing xlsx")
    # Writing takes fifty times as long as judging, so the size is checked before any is written.
    all_parts = []
    rows = 1  # the header
    for part in parts:
        all_parts.append(part)
        rows += max(map(len, part.values()))
        if rows > _SHEET_ROWS or len(part) > _SHEET_COLUMNS:
            raise NormError("the result is too large for a worksheet", "write CSV or Parquet")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("audit")

    def to_cell(value: object) -> object:
        """Keep a number that a spreadsheet can hold exactly, and make anything else text."""
        if value is None or (isinstance(value, int | float) and abs(value) < 2**53):
            return value
        text = printable(str(value))
        if len(text) > _CELL_LENGTH:
            raise NormError("a cell is too long for a worksheet", "write CSV or Parquet")
        cell = openpyxl.cell.WriteOnlyCell(sheet, text)
        cell.data_type = "s"  # or `=1+1` would be a formula
        return cell

    try:
        sheet.append([to_cell(title) for title in all_parts[0]])
        for part in all_parts:
            for row in zip(*(column.to_list() for column in part.values()), strict=True):
                sheet.append(list(map(to_cell, row)))
    except BaseException:
        sheet.close()
        raise
    book.save(path)


_WRITERS: dict[str, Callable[[Path, _Parts], None]] = {
    **{suffix: partial(_write_text, suffix) for suffix in TEXT_FORMATS},
    ".parquet": _write_parquet,
    ".xlsx": _write_workbook,
}
