"""A table, judged a chunk at a time, so that memory does not grow with it."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from norms_dsl.program import LABELS, STATUSES
from reasoner.core.batch import Batch
from reasoner.core.engine import Engine
from reasoner.core.inputs.column import Column
from reasoner.errors import TableError
from reasoner.io.arrow import from_numpy, from_texts
from reasoner.io.time_limit import check_time
from reasoner.tables import RowProgress, TableLike
from reasoner.tables.cells import CellReader
from reasoner.tables.chunk import Chunk
from reasoner.tables.headers import match_columns
from reasoner.tables.reading import MOST_ROWS, read_chunks
from reasoner.tables.table import opened

if TYPE_CHECKING:
    from pandas import DataFrame

_VERTICES_A_CHUNK = 2**24  # rows times the size of the circuits
_STATUSES, _LABELS = from_texts(STATUSES), from_texts(LABELS)


class Findings(NamedTuple):
    """Some rows of a table, and the verdicts on them."""

    chunk: Chunk
    batch: Batch

    def columns(self, arguments: bool, keep: Sequence[str]) -> dict[str, Column]:
        """The columns of `norm audit -o` for these rows."""
        chunk, batch = self
        results: dict[str, Any] = {}
        for name, costs in batch.costs.items():
            statuses = batch.statuses(name)[batch.situations]
            results[f"status.{name}"] = _STATUSES.take(from_numpy(statuses))
            binds = statuses != STATUSES.index("inactive")
            binds &= batch.program.norms[name].modality != "permit"
            results[f"kept.{name}"] = from_numpy(batch.is_kept(name)[batch.situations], binds)
            results[f"cost.{name}"] = costs
            if name in batch.doubtful_norms:
                results[f"unknown.{name}"] = batch.unknown_rows(name)
        results["total_cost"] = batch.total_cost
        for name in batch.program.arguments if arguments else ():
            labels = batch.labels(batch.circuit.nodes[name])[batch.situations]
            results[f"label.{name}"] = _LABELS.take(from_numpy(labels))
        for name in keep:
            if name == "row" or name in results:
                help = "rename that column in the table"
                raise TableError(f"cannot keep `{name}`: the audit has a column of that name", help)
        rows = np.arange(chunk.start + 1, chunk.start + chunk.size + 1)
        columns = {"row": rows, **{name: chunk.columns[name] for name in keep}, **results}
        return {name: Column.of(cells) for name, cells in columns.items()}


def audit_chunks(
    engines: Sequence[Engine], table: TableLike, keep: Sequence[str], progress: RowProgress | None
) -> Iterator[list[Findings]]:
    """Each chunk of the table, read once, with each engine's findings on it."""
    vertices = sum(len(engine.circuit.vertices) for engine in engines)
    wanted = [*(name for engine in engines for name in engine.program.inputs), *keep]
    readers = {engine: CellReader(engine.reader.inputs) for engine in engines}
    most_rows = min(MOST_ROWS, _VERTICES_A_CHUNK // (vertices + 1) + 1)
    with opened(table) as source:
        for chunk in read_chunks(source, wanted, most_rows):
            check_time()
            batches = (Batch(e, readers[e].read(chunk), chunk.size, chunk.place) for e in engines)
            yield [Findings(chunk, batch) for batch in batches]
            if progress:
                progress(chunk.progress, chunk.start + chunk.size)
        for reader in readers.values():
            reader.finish()


def to_frame(
    findings: Iterator[Findings], table: Any, arguments: bool, keep: Sequence[str]
) -> "DataFrame":
    """The findings as one DataFrame. A `table` that is one gives its index and kept columns."""
    import pandas as pd

    frames = []
    for part in (one.columns(arguments, keep) for one in findings):
        arrays = {name: one.to_arrow() for name, one in part.items()}
        frame = pa.table(arrays).to_pandas(types_mapper={pa.bool_(): pd.BooleanDtype()}.get)
        for name in keep:  # with a gap, pandas would round whole numbers to floats
            if pa.types.is_integer(arrays[name].type) and arrays[name].null_count:
                frame[name] = pd.array(arrays[name].to_pylist())
        frames.append(frame)
    result: DataFrame = pd.concat(frames, ignore_index=True)
    marks = [name for name in result if str(name).startswith("unknown.") and name not in keep]
    result = result.astype(dict.fromkeys(marks, bool)) if marks else result
    if isinstance(table, pd.DataFrame):
        for name, place in match_columns(list(table.columns), keep).items():
            result[name] = table.iloc[:, place].reset_index(drop=True)
        result.index = table.index
    return result
