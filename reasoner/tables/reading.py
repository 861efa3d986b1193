"""Any table, in any of the formats, to chunks of cells."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from norms_dsl.caching import cached_property
from norms_dsl.diagnostics import reason
from reasoner.core.inputs.column import Column
from reasoner.core.inputs.time_formats import TimeFormats
from reasoner.errors import TableError
from reasoner.tables import delimited, json_records, workbook, xes
from reasoner.tables.chunk import Chunk
from reasoner.tables.headers import match_columns
from reasoner.tables.table import Table, Text, refusing_damage

MOST_ROWS = 2**16

_JSON, _WORKBOOKS, _PARQUET = (
    (".json", ".jsonl", ".ndjson"),
    (".xlsx", ".xlsm"),
    (".parquet", ".pq"),
)
_OCEL = (".jsonocel", ".xmlocel", ".ocel")
_STARTS_AS_OCEL = re.compile(
    r"""\s*\{\s*"(ocel:(global-\w+|events|objects)|(object|event)Types)"\s*:
      | \s*\{\s*"(objects|events)"\s*:\s*\[\s*\{[^\[]{0,1000}"(attributes|relationships)"
      | \s*(<\?xml[^>]*>\s*)?<log[^>]*>\s*<((object|event)-types|global\ scope="(log|object)")
    """,
    re.VERBOSE,
)
_STARTS_AS_JSON = re.compile(r"\s*(\{|\[\s*[{\]])")


def read_chunks(
    table: Any, wanted: Sequence[str], most_rows: int = MOST_ROWS, flags: Collection[str] = ()
) -> Iterator[Chunk]:
    """The wanted columns of a `Table` or a DataFrame, at most `most_rows` at a time.

    A table with no rows gives one empty chunk. The `flags` are false where a record of JSON, or an
    event of XES, leaves them out. A DataFrame is in memory already, so by default it is one chunk.
    """
    wanted = list(dict.fromkeys(wanted))
    if not isinstance(table, Table):
        chunk = _of_frame(table, wanted)
        step = most_rows if most_rows < MOST_ROWS else chunk.size + 1
        yield from (chunk.part(first, step) for first in range(0, max(1, chunk.size), step))
        return
    try:
        start, formats = 0, TimeFormats(table.time_format)
        for chunk in _read(table, wanted, flags):
            chunk = replace(
                chunk, start=start, decimal=table.decimal, dates=table.dates, time_formats=formats
            )
            yield from (chunk.part(n, most_rows) for n in range(0, chunk.size, most_rows))
            start += chunk.size
        if not start:
            yield chunk
    except OSError as error:
        raise TableError(f"cannot read the file: {reason(error)}") from None


def _read(table: Table, wanted: Sequence[str], flags: Collection[str]) -> Iterator[Chunk]:
    """One chunk or more, of any size, from the reader of the table's format."""
    name = Path(table.path).name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    is_binary = suffix in (*_WORKBOOKS, *_PARQUET)
    if suffix in (".xls", ".ods", ".numbers", ".zip") or (is_binary and name.endswith(".gz")):
        help = "save it as CSV, TSV, JSON, JSON Lines, Parquet, xlsx or XES"
        raise TableError(f"`{name[name.rindex(suffix) :]}` files are not supported", help)
    if suffix == ".sqlite":
        help = "export a table as CSV; from an OCEL log, give one row for each object of an event"
        raise TableError("`.sqlite` files are not supported", help)
    if suffix in _OCEL:
        raise _object_centric()
    if suffix in _WORKBOOKS:
        return workbook.read(table, wanted)
    if table.sheet is not None:
        raise TableError("only an xlsx workbook has sheets", "leave out `--sheet`")
    if suffix == ".xes":
        return xes.read(table, wanted, flags)
    if suffix in _PARQUET:
        return _read_parquet(table, wanted)
    first = next(text := table.text(), ("", None))
    if _STARTS_AS_OCEL.match(first[0]):
        raise _object_centric()
    is_json = suffix in _JSON or (not suffix and _STARTS_AS_JSON.match(first[0]))
    if is_json:
        return json_records.read(chain([first], text), wanted, flags)
    return delimited.read(chain([first], text), wanted, table.header)


def _object_centric() -> TableError:
    return TableError(
        "this is an object-centric log (OCEL), in which an event may belong to several cases",
        "give one row for each object of an event, as `pm4py.ocel_flattening` does",
    )


def read_whole(table: Any, known: Sequence[str]) -> Chunk:
    """Every column that has a title, but for pandas' index.

    The `known` ones must be there, and go by those names.
    """
    if isinstance(table, Table) and not os.path.isfile(table.path):  # a pipe can be read only once
        table = _Buffered(**vars(table))
    *_, end = read_chunks(table, known)
    titles = ["" if one is None or one in end.index else str(one).strip() for one in end.header]
    for name, place in match_columns(end.header, known).items():
        titles[place] = name
    chunks = list(read_chunks(table, list(filter(None, titles))))
    last = chunks[-1]

    def line_of(row: int) -> int:
        chunk: Any = next(one for one in chunks if row < one.start + one.size)
        return int(chunk.line_of(row - chunk.start))

    columns = {name: Column.joined([one.columns[name] for one in chunks]) for name in last.columns}
    size = last.start + last.size
    cells = [
        Column.joined(list(parts)) for parts in zip(*(one.cells for one in chunks), strict=True)
    ]
    lines = last.line_of and line_of
    return replace(last, start=0, size=size, columns=columns, line_of=lines, cells=cells)


class _Buffered(Table):
    @cached_property
    def _pieces(self) -> list[Text]:
        return list(super().text())

    def text(self) -> Iterator[Text]:
        return iter(self._pieces)


def _of_frame(frame: Any, wanted: Sequence[str]) -> Chunk:
    if not hasattr(frame, "iloc") or frame.ndim != 2:
        kind, help = type(frame).__name__, None
        if hasattr(frame, "to_pandas"):
            kind, help = f"{type(frame).__module__.partition('.')[0]}.{kind}", "call `.to_pandas()`"
        raise TableError(f"a table is a pandas DataFrame or a path, not `{kind}`", help)
    places = match_columns(header := list(frame.columns), wanted)
    columns = {name: Column.of(frame.iloc[:, place]) for name, place in places.items()}
    return Chunk(len(frame), columns, header, progress=1)


def _read_parquet(table: Table, wanted: Sequence[str]) -> Iterator[Chunk]:
    from pyarrow import parquet

    with refusing_damage("a Parquet file"), open(table.path, "rb") as stream:
        file = parquet.ParquetFile(stream, coerce_int96_timestamp_unit="us")  # "ns" ends in 2262
        header, total, done = file.schema_arrow.names, file.metadata.num_rows, 0
        titles = {name: header[place] for name, place in match_columns(header, wanted).items()}
        stored = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        index = [one for one in stored if isinstance(one, str)]  # a range has no column
        batches = file.iter_batches(MOST_ROWS, columns=list(titles.values()) or header[:1])
        for batch in batches if total else [file.schema_arrow.empty_table()]:
            done += len(batch)
            columns = {name: Column.of(batch[title]) for name, title in titles.items()}
            yield Chunk(len(batch), columns, header, progress=done / max(total, 1), index=index)
