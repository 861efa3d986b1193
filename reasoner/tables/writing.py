"""Writing a table a frame at a time, in the format that its name asks for. Text stays text."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from norms_dsl.diagnostics import NormError, printable
from reasoner.errors import import_extra
from reasoner.io.files import StrPath, format_of, whole_file
from reasoner.io.json_text import to_json

# What a spreadsheet would run as a formula. A signed number is harmless.
_FORMULA = re.compile(r"(?![+-][\d.,]+(?:[eE][+-]?\d+)?\Z)(?:\s*[=+\-@]|[\t\r])")
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LENGTH = 2**20, 2**14, 2**15 - 1

_Frames = Iterator[pd.DataFrame]


def write_table(path: StrPath, frames: Iterable[pd.DataFrame]) -> None:
    """Write frames with the same columns, of which there is at least one, as one table."""
    writer = _WRITERS[format_of(path, _WRITERS)]
    with whole_file(path) as draft:
        writer(draft, iter(frames))


def _cells(column: pd.Series) -> list[Any]:
    """Python values, with None for what is missing."""
    if column.hasnans:
        column = column.astype(object).where(column.notna(), None)
    return column.tolist()


def _inert(cells: list[Any]) -> list[Any]:
    """The cells, with a `'` before any that a spreadsheet would run."""
    live = {cell for cell in _texts(cells) if _FORMULA.match(cell)}
    if not live:
        return cells
    return [f"'{cell}" if isinstance(cell, str) and cell in live else cell for cell in cells]


def _texts(cells: list[Any]) -> Iterable[str]:
    try:
        distinct: Iterable[Any] = set(cells)
    except TypeError:  # a list in a cell
        distinct = cells
    return (cell for cell in distinct if isinstance(cell, str))


def _write_delimited(path: Path, frames: _Frames, separator: str = ",") -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        for number, frame in enumerate(frames):
            if not number:
                writer.writerow(_inert(list(frame.columns)))
            columns = (
                _cells(column) if column.dtype.kind in "biuf" else _inert(_cells(column))
                for _, column in frame.items()
            )
            writer.writerows(zip(*columns, strict=True))


def _write_json_lines(path: Path, frames: _Frames) -> None:
    with path.open("w", encoding="utf-8") as file:
        for frame in frames:
            names = list(frame.columns)
            for row in zip(*(_cells(column) for _, column in frame.items()), strict=True):
                print(to_json(dict(zip(names, row, strict=True)), indent=None), file=file)


def _write_parquet(path: Path, frames: _Frames) -> None:
    arrow = import_extra("pyarrow", "tables", "writing Parquet")
    parquet = import_extra("pyarrow.parquet", "tables", "writing Parquet")
    # A column of Python objects could change its type from one frame to the next.
    as_text = (
        frame.astype({name: "string" for name, kind in frame.dtypes.items() if kind == "O"})
        for frame in frames
    )
    tables = (arrow.Table.from_pandas(frame, preserve_index=False) for frame in as_text)
    first = next(tables)
    with parquet.ParquetWriter(path, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))


def _write_workbook(path: Path, frames: _Frames) -> None:
    openpyxl = import_extra("openpyxl", "tables", "writing xlsx")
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

    rows = 1
    try:
        for number, frame in enumerate(frames):
            rows += len(frame)
            if rows > _SHEET_ROWS or frame.shape[1] > _SHEET_COLUMNS:
                raise NormError("the result is too large for a worksheet", "write CSV or Parquet")
            if not number:
                sheet.append(list(map(cell, frame.columns)))
            for row in zip(*(_cells(column) for _, column in frame.items()), strict=True):
                sheet.append(list(map(cell, row)))
    except BaseException:
        sheet.close()
        raise
    book.save(path)


_WRITERS = {
    ".csv": _write_delimited,
    ".tsv": lambda path, frames: _write_delimited(path, frames, "\t"),
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
    ".xlsx": _write_workbook,
}
