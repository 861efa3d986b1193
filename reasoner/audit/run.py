"""Judging a table a chunk of rows at a time, so that memory does not grow with its length.

An *engine* judges under one set of rules. Under the simplest rules, each row is a *situation* that
is judged alone. If the rules look back, have deadlines, or name a case or a clock, the table is an
*event log*, whose rows are the *steps* of *cases*. That takes two passes: a *survey* reads all the
rows, and the second pass judges them.

Throughout, `keep` names the table's columns that are to be copied to the output.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from norms_dsl.circuit import circuit_of
from norms_dsl.collector import collector_paused
from norms_dsl.program import LABELS, STATUSES, Program
from norms_dsl.syntax.expressions import names_in
from reasoner.core.batch import Batch, Readings, first_difference
from reasoner.core.engine import Engine
from reasoner.core.inputs.column import Column
from reasoner.core.inputs.times import unclear_time
from reasoner.errors import TableError
from reasoner.history.clock import no_clock
from reasoner.history.settings import LogSettings
from reasoner.io.arrow import from_numpy, from_texts, to_numpy
from reasoner.io.time_limit import check_time
from reasoner.tables import RowProgress, Table, TableLike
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

_VERTICES_A_CHUNK = 2**24  # the limit on a chunk's rows times the vertices of the rules' circuits
_CELLS_WRITTEN_AT_ONCE = 2**21
_SURVEY_SHARE = 0.7  # the share of the work on an event log that its first pass takes
_STATUSES = from_texts(STATUSES)
_LABELS = from_texts(LABELS)
_NO_ROWS = np.zeros(0, np.int64)


class Findings(NamedTuple):
    """A chunk of a table's rows, with the verdicts on them.

    Attributes:
        chunk: The rows.
        batch: Their verdicts.
        case: In an event log, the number of each row's case. Otherwise it is empty.
        clock: In an event log, each row's time in microseconds. Otherwise it is empty.
        duties: By norm, the duties whose final status became known with these rows.
        log: The event log that the rows are from, or None if they are plain situations.
    """

    chunk: Chunk
    batch: Batch
    case: NDArray[np.int64] = _NO_ROWS
    clock: NDArray[np.int64] = _NO_ROWS
    duties: "Mapping[str, Settled]" = MappingProxyType({})
    log: "EventLog | None" = None

    def tables(self, arguments: bool, keep: Sequence[str]) -> Iterator[dict[str, Column]]:
        """Yield the output `columns` in slices of rows, so that many norms take little memory."""
        program = self.batch.program
        width = 3 * len(program.norms) + len(keep) + 2
        if arguments:
            width += len(program.arguments)
        rows = _CELLS_WRITTEN_AT_ONCE // width + 1
        for start in range(0, max(1, self.chunk.size), rows):
            yield self.columns(arguments, keep, slice(start, start + rows))

    def columns(
        self, arguments: bool, keep: Sequence[str], rows: slice = slice(None)
    ) -> dict[str, Column]:
        """Return the columns that `norm audit -o` writes, by their titles.

        Args:
            arguments: Whether to add a column with each argument's label.
            keep: The table's columns to copy.
            rows: Which of the chunk's rows to give.

        Raises:
            TableError: If a column to keep has the title of one of the audit's own.
        """
        locations = _location_columns(self.chunk, rows)
        verdicts = _verdict_columns(self.batch, arguments, rows)
        for name in keep:
            if name in locations or name in verdicts:
                help = "rename that column in the table"
                raise TableError(f"cannot keep `{name}`: the audit has a column of that name", help)
        kept = {name: self.chunk.columns[name][rows] for name in keep}
        return {name: Column.of(cells) for name, cells in (locations | kept | verdicts).items()}


def _location_columns(chunk: Chunk, rows: slice) -> dict[str, object]:
    """Return each row's number; and for a table of several files, its file and number there."""
    numbers = chunk.numbers[rows]
    if not chunk.files:
        return {"row": numbers}
    file_indices = np.searchsorted(chunk.files.starts, numbers - 1, "right") - 1
    return {
        "row": numbers,
        "file": from_texts(chunk.files.names).take(from_numpy(file_indices)),
        "file_row": numbers - np.array(chunk.files.starts)[file_indices],
    }


def _verdict_columns(batch: Batch, arguments: bool, rows: slice) -> dict[str, object]:
    """Return the columns for each norm, the total cost, and if wanted each argument's label."""
    # A batch has one status for each distinct situation, and these say which each row is.
    situations = batch.situations[rows]
    columns: dict[str, object] = {}
    for name, costs in batch.costs.items():
        statuses = batch.statuses(name).take(situations)
        columns[f"status.{name}"] = pc.take(_STATUSES, from_numpy(statuses), boundscheck=False)
        is_kept_or_broken = (~batch.is_moot(name)).take(situations)
        is_kept = batch.is_kept(name).take(situations)
        columns[f"kept.{name}"] = from_numpy(is_kept, is_kept_or_broken)
        columns[f"cost.{name}"] = costs[rows]
        if name in batch.doubtful_norms:
            columns[f"unknown.{name}"] = batch.unknown_rows(name)[rows]
    columns["total_cost"] = batch.total_cost[rows]
    if arguments:
        for name in batch.program.arguments:
            labels = batch.labels(batch.circuit.nodes[name])[situations]
            columns[f"label.{name}"] = _LABELS.take(from_numpy(labels))
    return columns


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
    """Read a table once, and yield for each chunk a list of every engine's findings on it.

    Args:
        engines: One for each set of rules.
        table: The table to audit.
        keep: The columns to keep beside the inputs.
        progress: Called after each chunk.
        settings: The settings for an event log.
        lists_duties: Whether the findings list each duty, and do not only count them.
        scratch: Where an event log's rows wait between its two passes. By default, a new folder.
        watch: Called with each event log as it grows. It may raise, to give the audit up.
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
                    rows_done = findings[0].chunk.start + findings[0].chunk.size
                    judging = (1 - _SURVEY_SHARE) * rows_done / max(1, logs[0].size)
                    progress(_SURVEY_SHARE + judging, rows_done)
            return
        if settings.now is not None:
            raise no_clock("now")
        readers = [CellReader(engine.program.inputs.values()) for engine in engines]
        for chunk in chunks_for(engines, readers, source, keep):
            yield [
                judge_situations(engine, reader, chunk, reader.read(chunk), reader.shifts)
                for engine, reader in zip(engines, readers, strict=True)
            ]
            if progress:
                progress(chunk.progress, chunk.start + chunk.size)


def findings_of(log: "EventLog") -> Iterator[Findings]:
    """Judge an event log that has been surveyed, and yield the findings on each chunk."""
    for chunk, batch, case, clock, duties in log:
        yield Findings(chunk, batch, case, clock, duties, log)


def judge_situations(
    engine: Engine,
    reader: CellReader,
    chunk: Chunk,
    columns: list[Any],
    shifts: Mapping[int, NDArray[np.float64]],
) -> Findings:
    """Judge each row of a chunk as a situation of its own.

    Around a change of the clocks, a local time can mean two instants. Such rows are judged both
    ways, and refused if the verdicts differ.

    Args:
        engine: The engine that judges.
        reader: The reader that read the chunk.
        chunk: The rows.
        columns: An array of readings for each input.
        shifts: By an input's index, the seconds from each row's instant to the other that it
            could mean.
    """
    readings = Readings(columns, chunk.size, reader.inputs, reader.texts)
    batch = Batch(engine, readings, chunk.place)
    for index, seconds in shifts.items():
        shifted = copy(readings.columns)
        shifted[index] = shifted[index] + seconds
        try:
            other = Batch(engine, readings._replace(columns=shifted), chunk.place)
        except TableError:
            continue  # the rules refuse the other instant, so it is not the one that was meant
        row = first_difference(batch, other)
        if row is not None:
            raise unclear_time(reader.inputs[index], chunk.place(row))
    return Findings(chunk, batch)


def has_steps(program: Program) -> bool:
    """Return whether these rules take a table as an event log, and not as separate situations."""
    return bool(circuit_of(program).has_history or program.timeline.case or program.timeline.clock)


def case_and_clock_inputs(program: Program) -> set[str]:
    """Return the names of the inputs that say which case a step is of, and when it happened."""
    timeline = program.timeline
    clock_inputs = names_in(timeline.clock) if timeline.clock else ()
    return {*timeline.case, *clock_inputs}


def survey(
    engines: Sequence[Engine],
    source: "Table | DataFrame",
    keep: Sequence[str],
    progress: RowProgress | None,
    settings: LogSettings,
    scratch: Scratch | None,
    watch: "Callable[[EventLog], None] | None",
) -> "list[EventLog]":
    """Make the first pass over an event log, and return an `EventLog` for each engine.

    The parameters are those of `audit_chunks`, but with no `scratch` the rows stay in memory.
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
            progress(chunk.progress and chunk.progress * _SURVEY_SHARE, chunk.start + chunk.size)
    for log in logs:
        settle(log)
    return logs


def rows_at_once(engines: Sequence[Engine]) -> int:
    """Return how many rows to judge together: the larger the rules, the fewer."""
    vertices = sum(len(engine.circuit.vertices) for engine in engines)
    return min(MOST_ROWS, _VERTICES_A_CHUNK // (vertices + 1) + 1)


def chunks_for(
    engines: Sequence[Engine],
    readers: Sequence[CellReader],
    source: "Table | DataFrame",
    keep: Sequence[str],
    sections: Sequence[Section] | None = None,
    start: int = 0,
) -> Iterator[Chunk]:
    """Yield a table's chunks, with the columns that these engines need and those to keep.

    Args:
        engines: One for each set of rules.
        readers: One for each engine. A chunk is held back until they know the order of its dates.
        source: The table.
        keep: The columns to read beside the inputs.
        sections: The files, or parts of files, to read. By default, the whole table.
        start: The number of the table's rows before those sections.
    """
    wanted = [*(name for engine in engines for name in engine.program.inputs), *keep]
    # These flags are false, and not unknown, where a record of JSON or XES leaves them out.
    flags = plain_flags(input for engine in engines for input in engine.program.inputs.values())
    if sections is None:
        chunks = read_chunks(source, wanted, rows_at_once(engines), flags)
    else:
        assert isinstance(source, Table)
        chunks = read_sections(source, sections, wanted, rows_at_once(engines), flags, start)
    for reader in readers:
        chunks = reader.with_dates_settled(chunks)
    for chunk in chunks:
        check_time()  # against the caller's time limit
        yield chunk


def to_frame(
    findings: Iterator[Findings], table: TableLike, arguments: bool, keep: Sequence[str]
) -> "DataFrame":
    """Collect the output columns of all the findings in one DataFrame.

    If the audited `table` is a DataFrame, the result gets its index, and the kept columns keep
    their types.
    """
    import pandas as pd

    frames = []
    for part in findings:
        with collector_paused():  # large rules have thousands of columns
            frames.append(_frame_of(part.columns(arguments, keep), keep))
    with collector_paused():
        result: DataFrame = pd.concat(frames, ignore_index=True) if len(frames) > 1 else frames[0]
    unknown_marks = [
        name for name in result if str(name).startswith("unknown.") and name not in keep
    ]
    if unknown_marks:
        result = result.astype(dict.fromkeys(unknown_marks, bool))
    if isinstance(table, pd.DataFrame):
        if len(result) < len(table):  # the other rows are later than `now`
            table = table.iloc[result["row"].to_numpy() - 1]
        for name, position in match_columns(list(table.columns), keep).items():
            result[name] = table.iloc[:, position].reset_index(drop=True)
        result.index = table.index
    return result


def _frame_of(columns: dict[str, Column], keep: Sequence[str]) -> "DataFrame":
    """Convert one chunk's output columns to a DataFrame."""
    import pandas as pd

    arrays = {name: column.to_arrow() for name, column in columns.items()}
    frame = pd.DataFrame({name: _to_pandas(array) for name, array in arrays.items()}, copy=False)
    for name in keep:  # with a gap, pandas would round whole numbers to floats
        if pa.types.is_integer(arrays[name].type) and arrays[name].null_count:
            frame[name] = pd.array(arrays[name].to_pylist())
    return frame


def _to_pandas(array: pa.Array) -> object:
    """Convert an Arrow array to a writable column for pandas.

    Booleans get pandas' nullable type directly, which is several times as fast as converting them.
    """
    import pandas as pd

    if array.type == pa.bool_():
        return pd.arrays.BooleanArray(to_numpy(array).copy(), to_numpy(array.is_null()).copy())
    series = array.to_pandas()
    return series.copy() if pa.types.is_primitive(array.type) else series  # Arrow's is read-only
