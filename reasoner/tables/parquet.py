"""Parquet, through pyarrow."""

from collections.abc import Iterator, Sequence

from reasoner.errors import import_extra
from reasoner.tables.chunk import Chunk, Column
from reasoner.tables.headers import match_columns
from reasoner.tables.table import Table, refusing_damage


def read(table: Table, wanted: Sequence[str], most_rows: int) -> Iterator[Chunk]:
    parquet = import_extra("pyarrow.parquet", "tables", "reading Parquet")
    with refusing_damage("a Parquet file"), open(table.path, "rb") as stream:
        file = parquet.ParquetFile(stream)
        header, total, start = file.schema_arrow.names, file.metadata.num_rows, 0
        titles = {name: header[place] for name, place in match_columns(header, wanted).items()}
        batches = file.iter_batches(most_rows, columns=list(titles.values()) or header[:1])
        for batch in batches if total else [file.schema_arrow.empty_table()]:
            columns = {
                name: Column(batch[title].to_pandas(integer_object_nulls=True))
                for name, title in titles.items()
            }
            progress = (start + len(batch)) / max(total, 1)
            yield Chunk(start, len(batch), columns, progress=progress, header=header)
            start += len(batch)
