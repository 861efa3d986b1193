"""Writing a table a part at a time, in the format that its name asks for. Text stays text."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from norms_dsl.diagnostics import NormError, printable
from norms_dsl.numbers import show_number
from reasoner.core.inputs.column import Column
from reasoner.errors import import_extra
from reasoner.io.arrow import from_numpy, from_texts
from reasoner.io.files import StrPath, check_file, format_of, whole_file
from reasoner.io.json_text import to_json

# What a spreadsheet would run as a formula. A signed number is harmless.
_FORMULA = re.compile(r"(?![+-][\d.,]+(?:[eE][+-]?\d+)?\Z)(?:\s*[=+\-@]|[\t\r])")
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LENGTH = 2**20, 2**14, 2**15 - 1

_ROWS_A_GROUP, _CELLS_A_GROUP = 2**17, 2**21  # in a Parquet file
_SEPARATORS = {".csv": ",", ".tsv": "\t"}

TEXT_FORMATS = (*_SEPARATORS, ".jsonl")

_Parts = Iterator[dict[str, Column]]


def write_table(path: StrPath, parts: Iterable[Any]) -> None:
    """Write one or more parts as one table. Each is a DataFrame, or a dict of the same columns."""
    writer = _WRITERS[format_of(path, _WRITERS)]
    with whole_file(path) as draft:
        writer(draft, ({name: Column.of(cells) for name, cells in p.items()} for p in parts))


def check_table_file(path: StrPath) -> None:
    """Raise if no table could be written at this path. Call it before long work."""
    format_of(path, _WRITERS)
    check_file(path)


def _lines(columns: Iterable[Column], show: Callable[[Any], str], joints: Sequence[str]) -> bytes:
    """For each row, its cells as `show` spells them, with `joints` before, between and after."""
    *between, ending, nothing = from_texts([*joints, ""])
    pieces: list[Any] = []
    for joint, column in zip(between, columns, strict=True):
        if pa.types.is_integer(column.type) and not column.to_arrow().null_count:
            pieces += joint, column.to_arrow().cast(pa.large_string())
        else:
            codes, cells = column.distinct()
            pieces += joint, from_texts(map(show, cells)).take(from_numpy(codes))
    lines = pc.binary_join_element_wise(*pieces, ending, nothing)
    return bytes(lines.buffers()[2] or b"")[: pc.sum(pc.binary_length(lines), min_count=0).as_py()]


def header_line(suffix: str, names: Sequence[str]) -> bytes:
    """What comes before the rows of a table in one of the `TEXT_FORMATS`."""
    return text_lines(suffix, {x: Column([x]) for x in names}) if suffix in _SEPARATORS else b""


def text_lines(suffix: str, part: dict[str, Column]) -> bytes:
    """Some rows of a table in one of the `TEXT_FORMATS`."""
    if suffix in _SEPARATORS:
        return _delimited_lines(part, _SEPARATORS[suffix])
    show = partial(to_json, indent=None)
    keys = (f"{', ' if n else '{'}{show(name)}: " for n, name in enumerate(part))
    return _lines(part.values(), show, [*keys, "}\n"])


def _delimited_lines(part: dict[str, Column], separator: str) -> bytes:
    """pyarrow's own CSV writer would quote every word, and drop the point from `1.0`."""

    def show(cell: Any) -> str:
        text = "" if cell is None else show_number(cell) if type(cell) is Fraction else str(cell)
        text = f"'{text}" if isinstance(cell, str) and _FORMULA.match(text) else text
        return '"' + text.replace('"', '""') + '"' if needs_quotes(text) else text

    needs_quotes = re.compile(f'["\r\n{separator}]').search
    return _lines(part.values(), show, ["", *[separator] * (len(part) - 1), "\r\n"])


def _write_text(suffix: str, path: Path, parts: _Parts) -> None:
    first = next(parts)
    with path.open("wb") as file:
        file.write(header_line(suffix, list(first)))
        for part in chain([first], parts):
            file.write(text_lines(suffix, part))


def _write_parquet(path: Path, parts: _Parts) -> None:
    _write_arrow_tables(path, (pa.table({n: c.to_arrow() for n, c in p.items()}) for p in parts))


def _write_arrow_tables(path: Path, tables: Iterator[pa.Table]) -> None:
    """If a column's type changes on the way, what is written so far is rewritten in a wider one.

    Row groups have a fixed size, so that the file is the same however its rows came.
    """
    from pyarrow import parquet

    first = next(tables)
    size = min(_ROWS_A_GROUP, _CELLS_A_GROUP // first.num_columns + 1)
    with parquet.ParquetWriter(path, schema := first.schema) as writer:
        waiting = first[:0]
        for table in chain([first], tables):
            if (wider := pa.schema(map(_wider, schema, table.schema))) != schema:
                break
            waiting = pa.concat_tables([waiting, table.cast(schema)])
            while len(waiting) >= size:
                writer.write_table(waiting[:size].combine_chunks())
                waiting = waiting[size:]
        if len(waiting):
            writer.write_table(waiting.combine_chunks())
    if wider == schema:
        return
    with whole_file(path) as draft, parquet.ParquetFile(path) as file:
        written = (pa.table(batch).cast(wider) for batch in file.iter_batches())
        _write_arrow_tables(draft, chain(written, [table.cast(wider)], tables))


def _wider(one: pa.Field, other: pa.Field) -> pa.Field:
    try:
        return pa.unify_schemas(
            [pa.schema([one]), pa.schema([other])], promote_options="permissive"
        )[0]
    except pa.ArrowTypeError:
        return one.with_type(pa.large_string())


def _write_workbook(path: Path, parts: _Parts) -> None:
    openpyxl = import_extra("openpyxl", "tables", "writing xlsx")
    whole, rows = [], 1
    for part in parts:  # all are judged before any is written, which takes fifty times as long
        whole.append(part)
        if (rows := rows + max(map(len, part.values()))) > _SHEET_ROWS or len(
            part
        ) > _SHEET_COLUMNS:
            raise NormError("the result is too large for a worksheet", "write CSV or Parquet")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("audit")

    def cell(value: Any) -> Any:
        if value is None or (isinstance(value, int | float) and abs(value) < 2**53):
            return value
        text = printable(str(value))
        if len(text) > _CELL_LENGTH:
            raise NormError("a cell is too long for a worksheet", "write CSV or Parquet")
        written = openpyxl.cell.WriteOnlyCell(sheet, text)
        written.data_type = "s"  # or `=1+1` would be a formula
        return written

    try:
        sheet.append(list(map(cell, whole[0])))
        for part in whole:
            for row in zip(*(column.to_list() for column in part.values()), strict=True):
                sheet.append(list(map(cell, row)))
    except BaseException:
        sheet.close()
        raise
    book.save(path)


_WRITERS: dict[str, Callable[[Path, _Parts], None]] = {
    **{suffix: partial(_write_text, suffix) for suffix in TEXT_FORMATS},
    ".parquet": _write_parquet,
    ".xlsx": _write_workbook,
}
