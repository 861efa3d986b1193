"""Any table, in any of the formats, to chunks of cells."""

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
from reasoner.errors import FileError, TableError
from reasoner.io.arrow import from_texts
from reasoner.tables import delimited, json_records, workbook, xes
from reasoner.tables.chunk import Chunk
from reasoner.tables.folders import RowFiles, Section, sections_of
from reasoner.tables.headers import find_columns, match_columns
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
    yield from read_sections(table, sections_of(table.paths), wanted, most_rows, flags)


def read_sections(
    table: Table,
    sections: Sequence[Section],
    wanted: Sequence[str],
    most_rows: int,
    flags: Collection[str],
    start: int = 0,
) -> Iterator[Chunk]:
    """`read_chunks`, for some `sections` of a table, which come after `start` of its rows."""
    wanted, formats, first = list(dict.fromkeys(wanted)), TimeFormats(table.time_format), start
    files = RowFiles() if table.is_several else None
    for place, section in enumerate(sections):
        if files:
            files.add(section.name, start - section.rows_before)
        for chunk in _read_section(table, section, wanted, flags):
            share = 0 if files and chunk.progress is None else chunk.progress
            chunk = replace(
                chunk,
                start=start,
                progress=None if share is None else (place + share) / len(sections),
                decimal=table.decimal,
                dates=table.dates,
                time_formats=formats,
                files=files,
            )
            yield from (chunk.part(n, most_rows) for n in range(0, chunk.size, most_rows))
            start += chunk.size
    if start == first:
        yield chunk


def _read_section(
    table: Table, section: Section, wanted: Sequence[str], flags: Collection[str]
) -> Iterator[Chunk]:
    """A file's chunks. Its folders give the columns that it does not have itself."""
    file = table if isinstance(table, _Buffered) else replace(table, path=section.path)
    try:
        partitions = {} if file.is_piped else section.partitions
        keys, values = list(partitions), list(partitions.values())
        given = {name: values[place] for name, place in find_columns(keys, wanted).items()}
        if given:
            others = [name for name in wanted if name not in given]
            header = next(_read(file, others, flags, section.row_groups)).header
            given = {x: given[x] for x in given if not find_columns(header, [x])}
        own = [name for name in wanted if name not in given]
        for chunk in _read(file, own, flags, section.row_groups):
            constants = {name: _constant(value, chunk.size) for name, value in given.items()}
            titles = [key for key in keys if not find_columns(chunk.header, [key])]
            header = [*chunk.header, *titles] if table.is_several else chunk.header
            yield replace(chunk, columns=chunk.columns | constants, header=header)
    except (OSError, TableError) as error:
        if isinstance(error, OSError):
            error = TableError(f"cannot read the file: {reason(error)}")
        if table.is_several:
            raise FileError(f"{section.name}: {error.message}", error.help) from None
        raise error from error.__cause__


def _constant(text: str | None, size: int) -> Column:
    import pyarrow as pa

    cells = (
        pa.nulls(size, pa.large_string())
        if text is None
        else pa.repeat(from_texts([text])[0], size)
    )
    return Column(cells)


def is_parquet(path: str) -> bool:
    return path.lower().endswith(_PARQUET)


def _read(
    table: Table, wanted: Sequence[str], flags: Collection[str], row_groups: range | None
) -> Iterator[Chunk]:
    """One chunk or more, of any size, from the reader of the table's format."""
    name = Path(table.file).name.lower()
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
        return _read_parquet(table, wanted, row_groups)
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
    if isinstance(table, Table) and table.is_piped and not table.is_several:
        table = _Buffered(**vars(table))
    *_, end = read_chunks(table, known)
    titles = ["" if one is None or one in end.index else str(one).strip() for one in end.header]
    for name, place in match_columns(end.header, known).items():
        titles[place] = name
    chunks = list(read_chunks(table, list(filter(None, titles))))
    last = chunks[-1]
    if len({chunk.separator == ";" for chunk in chunks}) > 1 and last.decimal is None:
        message = "only some of the files have semicolons, so their decimal marks may differ"
        raise TableError(message, "save them alike; or if they have one mark, give `--decimal`")

    def line_of(row: int) -> int:
        chunk: Any = next(one for one in chunks if row < one.start + one.size)
        return int(chunk.line_of(row - chunk.start))

    columns = {name: Column.joined([one.columns[name] for one in chunks]) for name in last.columns}
    size = last.start + last.size
    cells = []
    if not last.files:  # or else their columns may differ
        cells = [Column.joined(list(x)) for x in zip(*(one.cells for one in chunks), strict=True)]
    lines = line_of if all(chunk.line_of for chunk in chunks) else None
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


def _read_parquet(table: Table, wanted: Sequence[str], row_groups: range | None) -> Iterator[Chunk]:
    from pyarrow import parquet

    with refusing_damage("a Parquet file"), open(table.file, "rb") as stream:
        file = parquet.ParquetFile(stream, coerce_int96_timestamp_unit="us")  # "ns" ends in 2262
        header, total, done = file.schema_arrow.names, file.metadata.num_rows, 0
        titles = {name: header[place] for name, place in match_columns(header, wanted).items()}
        stored = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        index = [one for one in stored if isinstance(one, str)]  # a range has no column
        groups = None if row_groups is None else list(row_groups)
        batches = file.iter_batches(MOST_ROWS, groups, list(titles.values()) or header[:1])
        for batch in batches if total else [file.schema_arrow.empty_table()]:
            done += len(batch)
            columns = {name: Column.of(batch[title]) for name, title in titles.items()}
            yield Chunk(len(batch), columns, header, progress=done / max(total, 1), index=index)
