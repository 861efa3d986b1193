"""Tables as people save them, read and written a chunk at a time.

delimited, json_lines, parquet, workbook    each format, to chunks of raw cells
headers                                     which row is the header, which column which input
cells, numerals                             raw cells, to readings
whole, inference                            every column, and the input that each calls for
writing                                     results, to any of the formats
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from norms_dsl.diagnostics import reason
from reasoner.errors import TableError
from reasoner.tables import delimited, json_lines, parquet, workbook
from reasoner.tables.chunk import Chunk, Column
from reasoner.tables.table import Table

__all__ = ["Chunk", "Column", "Table", "read_chunks"]

_READERS = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), json_lines.read),
    **dict.fromkeys((".xlsx", ".xlsm"), workbook.read),
    **dict.fromkeys((".parquet", ".pq"), parquet.read),
}


def read_chunks(table: Table, wanted: Sequence[str], most_rows: int = 2**16) -> Iterator[Chunk]:
    """The wanted columns, at most `most_rows` at a time. No rows make one empty chunk."""
    suffix = Path(table.path).suffix.lower()
    if suffix in (".xls", ".ods", ".numbers", ".gz", ".zip"):
        help = "save it as CSV, TSV, JSON Lines, Parquet or xlsx"
        raise TableError(f"`{suffix}` files are not supported", help)
    read = _READERS.get(suffix, delimited.read)
    if table.sheet is not None and read is not workbook.read:
        raise TableError("only an xlsx workbook has sheets", "leave out `--sheet`")
    try:
        yield from read(table, wanted, most_rows)
    except UnicodeError:
        help = "save it as UTF-8, or name its encoding: `--encoding cp1252`, `--encoding utf-16`"
        raise TableError(f"the file is not {table.encoding.upper()} text", help) from None
    except OSError as error:
        raise TableError(f"cannot read the file: {reason(error)}") from None
