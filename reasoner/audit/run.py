"""A table, judged a chunk at a time, so that memory does not grow with it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from norms_dsl.circuit import circuit_of
from norms_dsl.program import LABELS, STATUSES, Program
from reasoner.core.batch import Batch, Readings, first_difference
from reasoner.core.engine import Engine
from reasoner.core.inputs.column import Column
from reasoner.core.inputs.times import unclear_time
from reasoner.errors import FactError, TableError
from reasoner.history.settings import LogSettings
from reasoner.io.arrow import from_numpy, from_texts, to_numpy
from reasoner.io.time_limit import check_time
from reasoner.tables import RowProgress, TableLike
from reasoner.tables.cells import CellReader, plain_flags
from reasoner.tables.chunk import Chunk
from reasoner.tables.folders import Section
from reasoner.tables.headers import match_columns
from reasoner.tables.reading import MOST_ROWS, read_chunks, read_sections
from reasoner.tables.runs import Scratch
from reasoner.tables.table import opened

if TYPE_CHECKING:
    from pandas import DataFrame

    from reasoner.history.log.event_log import EventLog
    from reasoner.history.log.outcome import Settled

_VERTICES_A_CHUNK = 2**24  # rows times the size of the circuits
_CELLS_WRITTEN_AT_ONCE = 2**21
_SURVEY = 0.7  # the share of the work on an event log that its first pass takes
_STATUSES, _LABELS = from_texts(STATUSES), from_texts(LABELS)


class Findings(NamedTuple):
    """Some rows of a table, and the verdicts on them.

    If they are of an event `log`, each has its `case` and its `clock`, and some `duties` are
    settled with them.
    """

    chunk: Chunk
    batch: Batch
    case: Any = None
    clock: Any = None
    duties: "Mapping[str, Settled]" = MappingProxyType({})
    log: "EventLog | None" = None

    def tables(self, arguments: bool, keep: Sequence[str]) -> Iterator[dict[str, Column]]:
        """The `columns`, for so few rows at a time that a file of many norms takes little room."""
        program = self.batch.program
        width = 3 * len(program.norms) + arguments * len(program.arguments) + len(keep) + 2
        rows = _CELLS_WRITTEN_AT_ONCE // width + 1
        for start in range(0, max(1, self.chunk.size), rows):
            yield self.columns(arguments, keep, slice(start, start + rows))

    def columns(
        self, arguments: bool, keep: Sequence[str], rows: slice = slice(None)
    ) -> dict[str, Column]:
        """The columns of `norm audit -o` for these rows."""
        chunk, batch, *_ = self
        situations = batch.situations[rows]
        results: dict[str, Any] = {}
        for name, costs in batch.costs.items():
            statuses = batch.statuses(name).take(situations)
            results[f"status.{name}"] = pc.take(_STATUSES, from_numpy(statuses), boundscheck=False)
            binds = (~batch.is_moot(name)).take(situations)
            results[f"kept.{name}"] = from_numpy(batch.is_kept(name).take(situations), binds)
            results[f"cost.{name}"] = costs[rows]
            if name in batch.doubtful_norms:
                results[f"unknown.{name}"] = batch.unknown_rows(name)[rows]
        results["total_cost"] = batch.total_cost[rows]
        for name in batch.program.arguments if arguments else ():
            labels = batch.labels(batch.circuit.nodes[name])[situations]
            results[f"label.{name}"] = _LABELS.take(from_numpy(labels))
        rows_are = {"row": chunk.numbers[rows]}
        if chunk.files:
            files = np.searchsorted(chunk.files.starts, rows_are["row"] - 1, "right") - 1
            rows_are["file"] = from_texts(chunk.files.names).take(from_numpy(files))
            rows_are["file_row"] = rows_are["row"] - np.array(chunk.files.starts)[files]
        for name in keep:
            if name in rows_are or name in results:
                help = "rename that column in the table"
                raise TableError(f"cannot keep `{name}`: the audit has a column of that name", help)
        kept = {name: chunk.columns[name][rows] for name in keep}
        columns = rows_are | kept | results
        return {name: Column.of(cells) for name, cells in columns.items()}


def audit_chunks(
    engines: Sequence[Engine],
    table: TableLike,
    keep: Sequence[str],
    progress: RowProgress | None,
    settings: LogSettings,
    lists_duties: bool = False,
    scratch: Scratch | None = None,
    watch: "Callable[[EventLog], None] | None" = None,
) -> Iterator[list[Findings]]:
    """Each chunk of the table, read once, with each engine's findings on it.

    `lists_duties` is as in `EventLog`, and `scratch` and `watch` are as for `survey`.
    """
    settings.check()
    with opened(table) as source:
        if any(has_steps(engine.program) for engine in engines):
            logs = survey(engines, source, keep, progress, settings, scratch or Scratch(), watch)
            for log in logs:
                log.lists_duties = lists_duties
            for findings in zip(*map(findings_of, logs), strict=True):
                yield list(findings)
                if progress:
                    done = findings[0].chunk.start + findings[0].chunk.size
                    progress(_SURVEY + (1 - _SURVEY) * done / max(1, logs[0].size), done)
            return
        if settings.now is not None:
            raise FactError("`now` is a time, but the rules have no `clock`")
        readers = [CellReader(engine.program.inputs.values()) for engine in engines]
        for chunk in chunks_for(engines, readers, source, keep):
            yield [
                Findings(chunk, judged(engine, reader, chunk, reader.read(chunk), reader.shifts))
                for engine, reader in zip(engines, readers, strict=True)
            ]
            if progress:
                progress(chunk.progress, chunk.start + chunk.size)


def findings_of(log: "EventLog") -> Iterator[Findings]:
    """The findings on each part of an event log that has been settled."""
    return (Findings(*judged, log) for judged in log)


def judged(
    engine: Engine, reader: CellReader, chunk: Chunk, cells: list[Any], shifts: Mapping[int, Any]
) -> Batch:
    """The verdicts on some situations, from the `cells` and the `shifts` that a reader gave.

    No local time with two readings may decide one.
    """
    readings = Readings(cells, chunk.size, reader.inputs, reader.texts)
    batch = Batch(engine, readings, chunk.place)
    for place, seconds in shifts.items():
        columns = copy(readings.columns)
        columns[place] = columns[place] + seconds
        try:
            other = Batch(engine, readings._replace(columns=columns), chunk.place)
        except (
            TableError
        ):  # the rules refuse the other reading, so it is not the one that was meant
            continue
        if (row := first_difference(batch, other)) is not None:
            raise unclear_time(reader.inputs[place], chunk.place(row))
    return batch


def has_steps(program: Program) -> bool:
    """Whether a table's rows are the steps of cases, and not just situations."""
    return bool(circuit_of(program).has_history or program.timeline.case or program.timeline.clock)


def survey(
    engines: Sequence[Engine],
    source: Any,
    keep: Sequence[str],
    progress: RowProgress | None,
    settings: LogSettings,
    scratch: Scratch | None,
    watch: "Callable[[EventLog], None] | None",
) -> "list[EventLog]":
    """The first pass over an event log, for each engine.

    Its rows wait in `scratch`, or with none in memory, and `watch` is shown each log as it grows.
    """
    from reasoner.history.log.event_log import EventLog
    from reasoner.history.log.settling import settle

    settings.check()
    readers = [CellReader(engine.program.inputs.values(), remembers=True) for engine in engines]
    logs = [
        EventLog(engine, reader, settings, source, rows_at_once(engines), scratch)
        for engine, reader in zip(engines, readers, strict=True)
    ]
    for chunk in chunks_for(engines, readers, source, keep):
        for log in logs:
            log.add(chunk, keep)
            if watch:
                watch(log)
        if progress:
            progress(chunk.progress and chunk.progress * _SURVEY, chunk.start + chunk.size)
    for log in logs:
        settle(log)
    return logs


def rows_at_once(engines: Sequence[Engine]) -> int:
    """How many rows are judged together: the larger the rules, the fewer."""
    vertices = sum(len(engine.circuit.vertices) for engine in engines)
    return min(MOST_ROWS, _VERTICES_A_CHUNK // (vertices + 1) + 1)


def chunks_for(
    engines: Sequence[Engine],
    readers: Sequence[CellReader],
    source: Any,
    keep: Sequence[str],
    sections: Sequence[Section] | None = None,
    start: int = 0,
) -> Iterator[Chunk]:
    """The chunks that some engines' readers need. The last two are as for `read_sections`."""
    wanted = [*(name for engine in engines for name in engine.program.inputs), *keep]
    flags = plain_flags(input for engine in engines for input in engine.program.inputs.values())
    if sections is None:
        chunks = read_chunks(source, wanted, rows_at_once(engines), flags)
    else:
        chunks = read_sections(source, sections, wanted, rows_at_once(engines), flags, start)
    for reader in readers:
        chunks = reader.with_dates_settled(chunks)
    for chunk in chunks:
        check_time()
        yield chunk


def to_frame(
    findings: Iterator[Findings], table: Any, arguments: bool, keep: Sequence[str]
) -> "DataFrame":
    """The findings as one DataFrame. A `table` that is one gives its index and kept columns."""
    import pandas as pd

    frames = []
    for part in (one.columns(arguments, keep) for one in findings):
        arrays = {name: one.to_arrow() for name, one in part.items()}
        frame = pd.DataFrame(
            {name: _to_pandas(array) for name, array in arrays.items()}, copy=False
        )
        for name in keep:  # with a gap, pandas would round whole numbers to floats
            if pa.types.is_integer(arrays[name].type) and arrays[name].null_count:
                frame[name] = pd.array(arrays[name].to_pylist())
        frames.append(frame)
    result: DataFrame = pd.concat(frames, ignore_index=True) if frames[1:] else frames[0]
    marks = [name for name in result if str(name).startswith("unknown.") and name not in keep]
    result = result.astype(dict.fromkeys(marks, bool)) if marks else result
    if isinstance(table, pd.DataFrame):
        if len(result) < len(table):  # the others are later than `now`
            table = table.iloc[result["row"].to_numpy() - 1]
        for name, place in match_columns(list(table.columns), keep).items():
            result[name] = table.iloc[:, place].reset_index(drop=True)
        result.index = table.index
    return result


def _to_pandas(array: pa.Array) -> Any:
    """Booleans get pandas' nullable type, several times as fast as by its own conversion."""
    import pandas as pd

    if array.type == pa.bool_():
        return pd.arrays.BooleanArray(to_numpy(array).copy(), to_numpy(array.is_null()).copy())
    series = array.to_pandas()
    return series.copy() if pa.types.is_primitive(array.type) else series  # Arrow's is read-only
