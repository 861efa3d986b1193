"""Reading one piece of a table, and writing its rows to disk, sorted by their buckets."""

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
from reasoner.tables.cells import CellReader, Habits
from reasoner.tables.chunk import Chunk
from reasoner.tables.folders import RowFiles, Section
from reasoner.tables.reading import is_parquet
from reasoner.tables.runs import Run, write_run

_BYTES_A_PIECE = 2**24  # of small files, which one task reads together
_ROWS_A_PIECE = 2**20  # of a Parquet file, which several tasks can share
_CELLS_A_RUN = 2**23


@dataclass
class Scattered:
    """What a piece of a table held. Its rows are numbered from the piece's own start.

    Attributes:
        habits: What it showed of how the table is written.
        error: Why it could not be read to its end, if it could not.
        rows: The number of its rows.
        runs: Those rows, with their buckets as their keys.
        last_rows: The number of the last row in each run.
        sizes: The number of rows in each bucket.
        files: Where its files start.
        turns: How time turns from each row to the next, without the unclear local times.
        ends: The first and the last of those times.
        has_times: Whether some clock has a time of day.
    """

    habits: Habits
    error: NormError | None = None
    rows: int = 0
    runs: list[Run] = field(default_factory=list)
    last_rows: list[int] = field(default_factory=list)
    sizes: Ints = field(default_factory=lambda: np.zeros(BUCKETS, np.int64))
    files: RowFiles | None = None
    turns: Turns = field(default_factory=Turns)
    ends: list[int] = field(default_factory=list)
    has_times: bool = False


def pieces_of(sections: Sequence[Section]) -> list[list[Section]]:
    """The work of reading some files, as tasks: small files share one, and a long one has many."""
    pieces, room = list[list[Section]](), 0
    for section in sections:
        if len(parts := list(_by_row_groups(section))) > 1:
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


def _by_row_groups(section: Section) -> Iterator[Section]:
    from pyarrow import parquet

    sizes = []
    if is_parquet(section.path):
        with suppress(Exception):  # its reader will say what is wrong
            metadata = parquet.read_metadata(section.path)
            sizes = [metadata.row_group(x).num_rows for x in range(metadata.num_row_groups)]
    first = before = rows = 0
    for end, size in enumerate(sizes, 1):
        rows += size
        if rows - before >= _ROWS_A_PIECE or end == len(sizes):
            yield section._replace(row_groups=range(first, end), rows_before=before)
            first, before = end, rows


def scatter(job: Job, piece: Sequence[Section], habits: Habits, start: int = 0) -> Scattered:
    """Read a piece of a job's table.

    Args:
        job: That job.
        piece: Its sections.
        habits: What is known of how the table is written.
        start: The number of rows before the piece, as far as a message needs it.
    """
    engine, found = job.engine, Scattered(habits)
    plan, reader = Plan(engine, job.settings.groups), CellReader(engine.program.inputs.values())
    reader.adopt(habits)
    rows_a_run = _CELLS_A_RUN // (len(reader.inputs) + len(job.wanted.keep) + 4)
    waiting: list[Part] = []
    try:
        for chunk in chunks_for([engine], [reader], job.table, job.wanted.keep, piece, start):
            waiting.append(part := _read(chunk, reader, plan, job.wanted.keep, found.rows))
            _note_times(found, part, engine.program.timeline.clock_calendar.zone)
            found.rows += chunk.size
            if chunk.files:
                found.files = RowFiles(chunk.files.names, [x - start for x in chunk.files.starts])
            if sum(part.chunk.size for part in waiting) >= rows_a_run:
                _write(job, joined(waiting), found)
                waiting.clear()
        if waiting:
            _write(job, joined(waiting), found)
    except NormError as error:
        found.error = error
    found.habits = reader.habits
    return found


def _read(chunk: Chunk, reader: CellReader, plan: Plan, keep: Sequence[str], start: int) -> Part:
    """A chunk's readings. Texts stay texts, and there are no cases yet."""
    columns = exact_columns(reader.read(chunk, as_texts=True))
    unread = np.zeros(chunk.size, np.int32)  # a clock reads no text
    numbers = [unread if isinstance(column, Column) else column for column in columns]
    clock = np.array(opened_columns(plan, Vocabulary(), numbers, chunk.size).clock)
    kept = Chunk(chunk.size, {name: chunk.columns[name] for name in keep}, start=start)
    no_cases = np.zeros(chunk.size, bool)
    return Part(kept, columns, no_cases, clock, reader.shifts, reader.other_readings)


def _note_times(found: Scattered, part: Part, zone: str) -> None:
    found.has_times = found.has_times or bool((wall_time(part.clock, zone) % DAY).any())
    if len(clock := part.clock[part.is_clear]):
        times = np.concatenate([np.array(found.ends[1:], np.int64), clock])
        found.turns.add(times[:-1], times[1:])
        found.ends = [found.ends[0] if found.ends else int(clock[0]), int(clock[-1])]


def _write(job: Job, part: Part, found: Scattered) -> None:
    readings = dict(zip(job.engine.program.inputs, part.columns, strict=True))
    buckets = buckets_of([readings[name] for name in job.key.inputs] or [part.chunk.numbers])
    found.runs.append(write_run(job.folder, buckets, part.to_columns()))
    found.last_rows.append(found.rows)
    found.sizes += np.bincount(buckets, minlength=BUCKETS)
