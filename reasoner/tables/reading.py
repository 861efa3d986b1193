"""Reading a table of any format as chunks of rows, by choosing the reader for its format.

The *wanted* names are those of the columns to read. The *flags* are the wanted names that count as
false where a JSON record or an XES event leaves them out. A *section* is one file of a table, or
some row groups of a Parquet file.

A `Chunk` is some consecutive rows, as columns. Its `start` is the number of rows before it, and its
`cells` are all the columns of a CSV file or a sheet, wanted or not. A section's `partitions` are
the values that its folders' names give, as in `region=eu/`.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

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
from reasoner.tables.table import Table, TextBlock, refusing_damage

if TYPE_CHECKING:
    from pandas import DataFrame

MOST_ROWS = 2**16  # in one chunk of a file

_JSON = (".json", ".jsonl", ".ndjson")
_WORKBOOKS = (".xlsx", ".xlsm")
_PARQUET = (".parquet", ".pq")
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
    table: "Table | DataFrame",
    wanted: Sequence[str],
    most_rows: int = MOST_ROWS,
    flags: Collection[str] = (),
) -> Iterator[Chunk]:
    """Yield the wanted columns of a table, at most `most_rows` rows at a time.

    A table with no rows gives one empty chunk. A DataFrame is in memory already, so it is a single
    chunk unless `most_rows` is below the default.
    """
    wanted = list(dict.fromkeys(wanted))
    if isinstance(table, Table):
        yield from read_sections(table, sections_of(table.paths), wanted, most_rows, flags)
        return
    chunk = _chunk_of_frame(table, wanted)
    step = most_rows if most_rows < MOST_ROWS else chunk.size + 1
    for first in range(0, max(1, chunk.size), step):
        yield chunk.part(first, step)


def read_sections(
    table: Table,
    sections: Sequence[Section],
    wanted: Sequence[str],
    most_rows: int,
    flags: Collection[str],
    start: int = 0,
) -> Iterator[Chunk]:
    """Yield chunks as `read_chunks` does, from only some sections of a table.

    `start` is the number of the table's rows that come before the first of these sections.
    """
    wanted = list(dict.fromkeys(wanted))
    time_formats = TimeFormats(table.time_format)
    files = RowFiles() if table.is_several else None
    rows_so_far = start
    for sections_done, section in enumerate(sections):
        if files:
            files.add(section.name, rows_so_far - section.rows_before)
        for chunk in _read_section(table, section, wanted, flags):
            progress = None
            if files or chunk.progress is not None:
                progress = (sections_done + (chunk.progress or 0)) / len(sections)
            chunk = replace(
                chunk,
                start=rows_so_far,
                progress=progress,
                decimal=table.decimal,
                dates=table.dates,
                time_formats=time_formats,
                files=files,
            )
            for first in range(0, chunk.size, most_rows):
                yield chunk.part(first, most_rows)
            rows_so_far += chunk.size
    if rows_so_far == start:  # there were no rows, so the last empty chunk gives the columns
        yield chunk


def _read_section(
    table: Table, section: Section, wanted: Sequence[str], flags: Collection[str]
) -> Iterator[Chunk]:
    """Yield the chunks of one section.

    A wanted column that the file lacks is filled from a folder name such as `region=eu`, if there
    is one. In a table of several files, an error names the file.
    """
    file = table if isinstance(table, _BufferedTable) else replace(table, path=section.path)
    try:
        partitions = {} if file.is_piped else section.partitions
        keys = list(partitions)
        from_folders = {
            name: partitions[keys[index]] for name, index in find_columns(keys, wanted).items()
        }
        if from_folders:  # a column in the file itself wins over a folder name
            others = [name for name in wanted if name not in from_folders]
            header = next(_read_file(file, others, flags, section.row_groups)).header
            from_folders = {
                name: value
                for name, value in from_folders.items()
                if not find_columns(header, [name])
            }
        from_file = [name for name in wanted if name not in from_folders]
        for chunk in _read_file(file, from_file, flags, section.row_groups):
            constants = {
                name: _constant_column(value, chunk.size) for name, value in from_folders.items()
            }
            folder_titles = [key for key in keys if not find_columns(chunk.header, [key])]
            header = [*chunk.header, *folder_titles] if table.is_several else chunk.header
            yield replace(chunk, columns=chunk.columns | constants, header=header)
    except (OSError, TableError) as error:
        if isinstance(error, OSError):
            error = TableError(f"cannot read the file: {reason(error)}")
        if table.is_several:
            raise FileError(f"{section.name}: {error.message}", error.help) from None
        raise error from error.__cause__


def _constant_column(text: str | None, size: int) -> Column:
    """Return a column of `size` cells that all hold this text, or are all missing."""
    import pyarrow as pa

    if text is None:
        return Column(pa.nulls(size, pa.large_string()))
    return Column(pa.repeat(from_texts([text])[0], size))


def is_parquet(path: str) -> bool:
    """Return whether a path has the suffix of a Parquet file."""
    return path.lower().endswith(_PARQUET)


def _read_file(
    table: Table, wanted: Sequence[str], flags: Collection[str], row_groups: range | None
) -> Iterator[Chunk]:
    """Choose the reader for a single file's format, and return its chunks.

    The suffix decides; a file with none is JSON if it starts like JSON, and otherwise CSV. There is
    at least one chunk, and chunks may have any size.
    """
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
        raise _object_centric_error()
    if suffix in _WORKBOOKS:
        return workbook.read(table, wanted)
    if table.sheet is not None:
        raise TableError("only an xlsx workbook has sheets", "leave out `--sheet`")
    if suffix == ".xes":
        return xes.read(table, wanted, flags)
    if suffix in _PARQUET:
        return _read_parquet(table, wanted, row_groups)
    later_blocks = table.text()
    opening, progress = next(later_blocks, ("", None))
    blocks = chain([(opening, progress)], later_blocks)
    if _STARTS_AS_OCEL.match(opening):
        raise _object_centric_error()
    if suffix in _JSON or (not suffix and _STARTS_AS_JSON.match(opening)):
        return json_records.read(blocks, wanted, flags)
    return delimited.read(blocks, wanted, table.header)


def _object_centric_error() -> TableError:
    return TableError(
        "this is an object-centric log (OCEL), in which an event may belong to several cases",
        "give one row for each object of an event, as `pm4py.ocel_flattening` does",
    )


def read_whole(table: "Table | DataFrame", required: Sequence[str]) -> Chunk:
    """Read a whole table as one chunk, with every titled column except pandas' stored index.

    The `required` columns must be there, and go by those names however the header spells them.
    The table is read twice, since a JSON or XES file shows all its columns only at its end.
    """
    if isinstance(table, Table) and table.is_piped and not table.is_several:
        table = _BufferedTable(**vars(table))
    *_, last = read_chunks(table, required)
    titles = [
        "" if title is None or title in last.index else str(title).strip() for title in last.header
    ]
    for name, position in match_columns(last.header, required).items():
        titles[position] = name
    chunks = list(read_chunks(table, [title for title in titles if title]))
    if len({chunk.separator == ";" for chunk in chunks}) > 1 and last.decimal is None:
        message = "only some of the files have semicolons, so their decimal marks may differ"
        raise TableError(message, "save them alike; or if they have one mark, give `--decimal`")
    return _join_chunks(chunks)


def _join_chunks(chunks: list[Chunk]) -> Chunk:
    """Join all the chunks of a table into one."""

    def line_of(row: int) -> int:
        chunk = next(chunk for chunk in chunks if row < chunk.start + chunk.size)
        assert chunk.line_of is not None
        return int(chunk.line_of(row - chunk.start))

    last = chunks[-1]
    columns = {
        name: Column.joined([chunk.columns[name] for chunk in chunks]) for name in last.columns
    }
    cells = []
    if not last.files:  # several files need not have the same columns
        parts_by_column = zip(*(chunk.cells for chunk in chunks), strict=True)
        cells = [Column.joined(list(parts)) for parts in parts_by_column]
    return replace(
        last,
        start=0,
        size=last.start + last.size,
        columns=columns,
        line_of=line_of if all(chunk.line_of for chunk in chunks) else None,
        cells=cells,
    )


class _BufferedTable(Table):
    """A piped table that keeps its text in memory, so that it can be read twice."""

    @cached_property
    def _pieces(self) -> list[TextBlock]:
        return list(super().text())

    def text(self) -> Iterator[TextBlock]:
        return iter(self._pieces)


def _chunk_of_frame(frame: "DataFrame", wanted: Sequence[str]) -> Chunk:
    """Return the wanted columns of a DataFrame as one chunk, or raise if it is no DataFrame."""
    if not hasattr(frame, "iloc") or frame.ndim != 2:
        kind = type(frame).__name__
        help = None
        if hasattr(frame, "to_pandas"):
            package = type(frame).__module__.partition(".")[0]
            kind = f"{package}.{kind}"
            help = "call `.to_pandas()`"
        raise TableError(f"a table is a pandas DataFrame or a path, not `{kind}`", help)
    header = list(frame.columns)
    positions = match_columns(header, wanted)
    columns = {name: Column.of(frame.iloc[:, position]) for name, position in positions.items()}
    return Chunk(len(frame), columns, header, progress=1)


def _read_parquet(table: Table, wanted: Sequence[str], row_groups: range | None) -> Iterator[Chunk]:
    """Yield chunks of the wanted columns, from some row groups of a Parquet file or from all."""
    from pyarrow import parquet

    with refusing_damage("a Parquet file"), open(table.file, "rb") as stream:
        file = parquet.ParquetFile(stream, coerce_int96_timestamp_unit="us")  # "ns" ends in 2262
        header = file.schema_arrow.names
        total_rows = file.metadata.num_rows
        positions = match_columns(header, wanted)
        titles = {name: header[position] for name, position in positions.items()}
        stored_index = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        index = [entry for entry in stored_index if isinstance(entry, str)]  # a range has no column
        batches = file.iter_batches(
            batch_size=MOST_ROWS,
            row_groups=None if row_groups is None else list(row_groups),
            columns=list(titles.values()) or header[:1],  # one is needed, to count the rows
        )
        if not total_rows:
            batches = [file.schema_arrow.empty_table()]
        rows_read = 0
        for batch in batches:
            rows_read += len(batch)
            columns = {name: Column.of(batch[title]) for name, title in titles.items()}
            progress = rows_read / max(total_rows, 1)
            yield Chunk(len(batch), columns, header, progress=progress, index=index)
