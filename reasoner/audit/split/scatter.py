"""The first round of a split audit: reading one piece of a table into temporary files.

A *piece* is the work of one task: a few small files, or part of a large Parquet file, as a list of
*sections*. Its rows are written as *runs*, which are files sorted by each row's *bucket*, a hash of
its key. A later task can then read just the buckets of its shard.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from norms_dsl import NormError
from norms_dsl.times import DAY
from reasoner.audit.run import chunks_for
from reasoner.audit.split.buckets import BUCKETS, buckets_of
from reasoner.audit.split.job import Job
from reasoner.core.calendar.days import wall_time
from reasoner.core.inputs.column import Column
from reasoner.core.inputs.readings import exact_columns
from reasoner.core.inputs.texts import Vocabulary
from reasoner.history.log.arrays import Ints
from reasoner.history.log.columns import opened_columns
from reasoner.history.log.order import Turns
from reasoner.history.log.parts import Part, joined
from reasoner.history.plan import Plan
from reasoner.tables.cells import CellReader, Conventions
from reasoner.tables.chunk import Chunk
from reasoner.tables.folders import RowFiles, Section
from reasoner.tables.reading import is_parquet
from reasoner.tables.runs import Run, write_run

_BYTES_A_PIECE = 2**24  # of small files, which one task reads together
_ROWS_A_PIECE = 2**20  # of a Parquet file, which several tasks can share
_CELLS_A_RUN = 2**23


@dataclass
class Scattered:
    """The result of reading a piece of a table. Its rows are numbered from the piece's own start.

    The times here leave out local times that could mean two instants.

    Attributes:
        conventions: What the piece showed of how the table is written, such as its decimal mark.
        error: Why it could not be read to its end, if it could not.
        rows: The number of its rows.
        runs: Those rows, with their buckets as their keys.
        last_rows: The number of the last row in each run.
        sizes: The number of rows in each bucket.
        files: Where its files start.
        turns: How often the time rises, falls and stays the same from one row to the next.
        first_time: The time of its first row, if it has one.
        last_time: The time of its last row.
        has_times: Whether some row has a time of day, and not just a date.
    """

    conventions: Conventions
    error: NormError | None = None
    rows: int = 0
    runs: list[Run] = field(default_factory=list)
    last_rows: list[int] = field(default_factory=list)
    sizes: Ints = field(default_factory=lambda: np.zeros(BUCKETS, np.int64))
    files: RowFiles | None = None
    turns: Turns = field(default_factory=Turns)
    first_time: int | None = None
    last_time: int | None = None
    has_times: bool = False


def pieces_of(sections: Sequence[Section]) -> list[list[Section]]:
    """Divide some files into pieces. Small files share one, and a long Parquet file has many."""
    pieces: list[list[Section]] = []
    room = 0  # the bytes that the last piece can still take
    for section in sections:
        parts = list(_split_by_row_groups(section))
        if len(parts) > 1:
            pieces += ([part] for part in parts)
            room = 0
            continue
        if room <= 0:
            pieces.append([])
            room = _BYTES_A_PIECE
        pieces[-1].append(section)
        with suppress(OSError):  # its reader will say what is wrong
            room -= os.path.getsize(section.path)
    return pieces


def _split_by_row_groups(section: Section) -> Iterator[Section]:
    """Cut a Parquet file into sections of about `_ROWS_A_PIECE` rows. Other files yield nothing."""
    from pyarrow import parquet

    sizes = []
    if is_parquet(section.path):
        with suppress(Exception):  # its reader will say what is wrong
            metadata = parquet.read_metadata(section.path)
            sizes = [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]
    first_group = rows_before = rows = 0
    for end, size in enumerate(sizes, 1):
        rows += size
        if rows - rows_before >= _ROWS_A_PIECE or end == len(sizes):
            yield section._replace(row_groups=range(first_group, end), rows_before=rows_before)
            first_group = end
            rows_before = rows


def scatter(
    job: Job, piece: Sequence[Section], conventions: Conventions, start: int = 0
) -> Scattered:
    """Read a piece of a table, and write its rows as runs. A `NormError` is returned, not raised.

    Args:
        job: The audit that the table is of.
        piece: The sections to read.
        conventions: What is already known of how the table is written.
        start: The number of rows before the piece. Only the row numbers in messages need it.
    """
    engine = job.engine
    keep = job.wanted.keep
    plan = Plan(engine, job.settings.groups)
    reader = CellReader(engine.program.inputs.values())
    reader.adopt(conventions)
    rows_a_run = _CELLS_A_RUN // (len(reader.inputs) + len(keep) + 4)
    scattered = Scattered(conventions)
    waiting: list[Part] = []
    try:
        for chunk in chunks_for([engine], [reader], job.table, keep, piece, start):
            part = _read_part(chunk, reader, plan, keep, scattered.rows)
            waiting.append(part)
            _note_times(scattered, part, engine.program.timeline.clock_calendar.zone)
            scattered.rows += chunk.size
            if chunk.files:
                starts = [file_start - start for file_start in chunk.files.starts]
                scattered.files = RowFiles(chunk.files.names, starts)
            if sum(part.chunk.size for part in waiting) >= rows_a_run:
                _write_part(job, joined(waiting), scattered)
                waiting.clear()
        if waiting:
            _write_part(job, joined(waiting), scattered)
    except NormError as error:
        scattered.error = error
    scattered.conventions = reader.conventions
    return scattered


def _read_part(
    chunk: Chunk, reader: CellReader, plan: Plan, keep: Sequence[str], start: int
) -> Part:
    """Read a chunk's inputs and clock, as a part whose rows come after `start` others.

    Texts stay texts, and cases get no numbers yet, since each shard has its own codes for both.
    """
    columns = exact_columns(reader.read(chunk, as_texts=True))
    placeholder = np.zeros(chunk.size, np.int32)  # for each text, which a clock never reads
    numbers = [placeholder if isinstance(column, Column) else column for column in columns]
    clock = np.array(opened_columns(plan, Vocabulary(), numbers, chunk.size).clock)
    kept = Chunk(chunk.size, {name: chunk.columns[name] for name in keep}, start=start)
    no_cases = np.zeros(chunk.size, bool)
    return Part(kept, columns, no_cases, clock, reader.shifts, reader.other_readings)


def _note_times(scattered: Scattered, part: Part, zone: str) -> None:
    """Update what a piece says of its times, with its next rows."""
    if not scattered.has_times:
        scattered.has_times = bool((wall_time(part.clock, zone) % DAY).any())
    times = part.clock[part.is_clear]
    if not len(times):
        return
    if scattered.last_time is None:
        scattered.first_time = int(times[0])
    else:
        times = np.concatenate([np.array([scattered.last_time], np.int64), times])
    scattered.turns.add(times[:-1], times[1:])
    scattered.last_time = int(times[-1])


def _write_part(job: Job, part: Part, scattered: Scattered) -> None:
    """Write some rows as a run sorted by bucket, and record it. With no key, rows go by number."""
    readings = dict(zip(job.engine.program.inputs, part.columns, strict=True))
    buckets = buckets_of([readings[name] for name in job.key.inputs] or [part.chunk.numbers])
    scattered.runs.append(write_run(job.folder, buckets, part.to_columns()))
    scattered.last_rows.append(scattered.rows)
    scattered.sizes += np.bincount(buckets, minlength=BUCKETS)
