"""Any table, in any of the formats, to chunks of cells."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from norms_dsl.diagnostics import reason
from reasoner.core.inputs.column import Column
from reasoner.errors import TableError
from reasoner.tables import delimited, json_lines, workbook
from reasoner.tables.chunk import Chunk
from reasoner.tables.headers import match_columns
from reasoner.tables.table import Table, refusing_damage

MOST_ROWS = 2**16


def read_chunks(table: Any, wanted: Sequence[str], most_rows: int = MOST_ROWS) -> Iterator[Chunk]:
    """The wanted columns of a `Table`, at most `most_rows` at a time; of a DataFrame, all at once.

    A table with no rows gives one empty chunk.
    """
    wanted = list(dict.fromkeys(wanted))
    if not isinstance(table, Table):
        yield _of_frame(table, wanted)
        return
    suffix = Path(table.path).suffix.lower()
    if suffix in (".xls", ".ods", ".numbers", ".gz", ".zip"):
        help = "save it as CSV, TSV, JSON Lines, Parquet or xlsx"
        raise TableError(f"`{suffix}` files are not supported", help)
    read = _READERS.get(suffix, delimited.read)
    if table.sheet is not None and read is not workbook.read:
        raise TableError("only an xlsx workbook has sheets", "leave out `--sheet`")
    try:
        chunks, start = read(table, wanted), 0
        following: Chunk | None = next(chunks)
        while following:
            chunk, following = following, next((one for one in chunks if one.size), None)
            chunk = replace(chunk, start=start, decimal=table.decimal, is_last=not following)
            yield from (
                chunk.part(n, most_rows) for n in range(0, chunk.size or chunk.is_last, most_rows)
            )
            start += chunk.size
    except OSError as error:
        raise TableError(f"cannot read the file: {reason(error)}") from None


def read_whole(table: Any, known: Sequence[str]) -> Chunk:
    """Every column that has a title. The `known` ones must be there, and go by those names."""
    header = [chunk.header for chunk in read_chunks(table, known)][-1]
    titles = ["" if cell is None else str(cell).strip() for cell in header]
    for name, place in match_columns(header, known).items():
        titles[place] = name
    chunks = list(read_chunks(table, list(filter(None, titles))))
    last = chunks[-1]

    def line_of(row: int) -> int:
        chunk: Any = next(one for one in chunks if row < one.start + one.size)
        return int(chunk.line_of(row - chunk.start))

    columns = {name: Column.joined([one.columns[name] for one in chunks]) for name in last.columns}
    size = last.start + last.size
    return replace(last, start=0, size=size, columns=columns, line_of=last.line_of and line_of)


def _of_frame(frame: Any, wanted: Sequence[str]) -> Chunk:
    if not hasattr(frame, "iloc") or frame.ndim != 2:
        raise TableError(f"a table is a pandas DataFrame or a path, not `{type(frame).__name__}`")
    places = match_columns(header := list(frame.columns), wanted)
    columns = {name: Column.of(frame.iloc[:, place]) for name, place in places.items()}
    return Chunk(len(frame), columns, header, progress=1)


def _read_parquet(table: Table, wanted: Sequence[str]) -> Iterator[Chunk]:
    from pyarrow import parquet

    with refusing_damage("a Parquet file"), open(table.path, "rb") as stream:
        file = parquet.ParquetFile(stream)
        header, total, done = file.schema_arrow.names, file.metadata.num_rows, 0
        titles = {name: header[place] for name, place in match_columns(header, wanted).items()}
        batches = file.iter_batches(MOST_ROWS, columns=list(titles.values()) or header[:1])
        for batch in batches if total else [file.schema_arrow.empty_table()]:
            done += len(batch)
            columns = {name: Column.of(batch[title]) for name, title in titles.items()}
            yield Chunk(len(batch), columns, header, progress=done / max(total, 1))


_READERS = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), json_lines.read),
    **dict.fromkeys((".xlsx", ".xlsm"), workbook.read),
    **dict.fromkeys((".parquet", ".pq"), _read_parquet),
}
