"""A shard: some buckets of a split log, which are surveyed and judged as a log of their own.

A row's *bucket* is a hash of its key, and the rows lie in *runs*, temporary files that are sorted
by bucket. A few facts about the *whole* log bear on every shard, such as whether it runs from
oldest to newest, and its latest time. A *survey* of each shard is made first, to find those.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reasoner.audit.run import (
    Findings,
    case_and_clock_inputs,
    findings_of,
    has_steps,
    judge_situations,
    rows_at_once,
)
from reasoner.audit.split.job import Job
from reasoner.audit.tally import Tally, tally_findings
from reasoner.core.inputs.column import Column
from reasoner.core.inputs.readings import as_readings
from reasoner.core.inputs.texts import TextInput, folded
from reasoner.history.log.event_log import EventLog
from reasoner.history.log.order import Turns
from reasoner.history.log.parts import Part, joined, part_from
from reasoner.history.log.settling import cases_at_clear_times, settle, settle_times
from reasoner.history.log.whole_log import Latest, WholeLog
from reasoner.tables.cells import CellReader, Conventions
from reasoner.tables.folders import RowFiles
from reasoner.tables.runs import Run, read_run


class StoredTable(NamedTuple):
    """A table whose rows have all been written to runs.

    Attributes:
        runs: Pairs of an offset and a run. Adding the offset to the run's row numbers gives their
            numbers in the table.
        files: Which file each row was in, if there were several.
        conventions: How the table was written, such as its decimal mark.
    """

    runs: list[tuple[int, Run]]
    files: RowFiles | None
    conventions: Conventions


class Survey(NamedTuple):
    """What a shard contributes to the facts about the whole log.

    Attributes:
        within: How often the time rises and falls from one row of a case to its next, leaving out
            local times that could mean two instants.
        is_unclear: Whether it has such times.
        latest: Its latest row, if it has a row that is not later than `now`.
        highest: The last times of the two cases that end latest.
        cases: A hash of each case's name, if it must be checked that no case is in two shards.
    """

    within: Turns
    is_unclear: bool
    latest: Latest | None
    highest: list[int]
    cases: NDArray[np.uint64]


class Shard(NamedTuple):
    """The rows of a `stored` table that are in some spans of `buckets`."""

    job: Job
    stored: StoredTable
    buckets: Sequence[range]

    def survey(self, whole: WholeLog | None) -> Survey:
        """Read this shard's cases and times, and report on them.

        If `whole` is given, its direction first settles the local times that could mean two
        instants.
        """
        log = self._read_log(whole, case_and_clock_inputs(self.job.engine.program))
        within = cases_at_clear_times(log).within
        is_unclear = bool(log.unclear_cases)
        if whole:
            settle_times(log)
        highest = np.sort(log.cases.highest)[-2:].tolist()
        cases = _hashes_of_cases(log) if self.job.key.is_unproved else np.zeros(0, np.uint64)
        return Survey(within, is_unclear, log.own_latest, highest, cases)

    def log(self, whole: WholeLog) -> EventLog:
        """Return this shard's rows as an event log that is ready to be judged."""
        log = self._read_log(whole)
        settle(log)
        return log

    def judge(self, whole: WholeLog | None) -> Tally:
        """Judge this shard, and return its tally. `whole` is None if the table is no event log."""
        job = self.job
        if whole is None:
            findings = self._judge_situations()
        else:
            log = self.log(whole)
            log.lists_duties = job.wanted.lists_duties
            findings = findings_of(log)
        return tally_findings(job.engine, findings, job.wanted, job.settings, lambda: job.folder)

    def _judge_situations(self) -> Iterator[Findings]:
        """Judge each row by itself, for a table that is no event log."""
        assert not has_steps(self.job.engine.program)
        reader = self._new_reader()
        for part in self._read_parts(reader):
            readings = as_readings(part.columns)
            yield judge_situations(self.job.engine, reader, part.chunk, readings, part.shifts)

    def _read_log(self, whole: WholeLog | None, inputs: Collection[str] | None = None) -> EventLog:
        """Read this shard's rows into an event log. `inputs` is as for `_read_parts`."""
        job = self.job
        reader = self._new_reader()
        least_rows = rows_at_once([job.engine])
        log = EventLog(job.engine, reader, job.settings, job.table, least_rows, None, whole)
        for part in self._read_parts(reader, inputs):
            log.add_readings(part.chunk, part.columns, part.shifts, part.other_readings)
        return log

    def _new_reader(self) -> CellReader:
        reader = CellReader(self.job.engine.program.inputs.values(), remembers=True)
        reader.adopt(self.stored.conventions)
        return reader

    def _read_parts(
        self, reader: CellReader, inputs: Collection[str] | None = None
    ) -> Iterator[Part]:
        """Yield this shard's rows in the table's order, with texts as the reader's codes.

        If only some `inputs` are needed, the other texts and the kept columns are left out.
        """
        slices = [self._read_from_run(offset, run, inputs) for offset, run in self.stored.runs]
        rows = joined([part for part in slices if part.chunk.size] or slices[:1])
        for index, input in enumerate(reader.inputs):
            texts = rows.columns[index]
            if isinstance(input, TextInput) and isinstance(texts, Column):
                codes, spellings = texts.distinct()
                rows.columns[index] = np.array(reader.texts.readings(spellings), np.int32)[codes]
        order = np.argsort(rows.chunk.numbers)
        size = rows_at_once([self.job.engine])
        for start in range(0, max(1, len(order)), size):
            yield rows.taken(order[start : start + size])

    def _read_from_run(self, offset: int, run: Run, inputs: Collection[str] | None) -> Part:
        """Read this shard's rows from one run, and give them their numbers in the whole table."""
        _, columns = read_run(run, self.buckets)
        part = part_from(columns)
        numbers = part.chunk.numbers + offset
        chunk = replace(part.chunk, own_numbers=numbers, files=self.stored.files)
        if inputs is not None:
            chunk.columns.clear()
            for index, name in enumerate(self.job.engine.program.inputs):
                if name not in inputs and isinstance(part.columns[index], Column):
                    part.columns[index] = np.zeros(chunk.size, np.int32)
        return part._replace(chunk=chunk)


def _hashes_of_cases(log: EventLog) -> NDArray[np.uint64]:
    """Return the distinct hashes of a log's case names, ignoring letter case and outer spaces."""
    inputs = {input.name: input for input in log.cells.inputs}
    columns: list[list[object]] = []  # for each input that identifies a case, its value in each
    for name, labels in zip(log.engine.program.timeline.case, log.cases.labels, strict=False):
        if isinstance(inputs[name], TextInput):
            columns.append([folded(log.cells.texts.spellings[code]) for code in labels.tolist()])
        else:
            columns.append([float(label) + 0.0 for label in labels.tolist()])  # -0.0 becomes 0.0
    digests = (
        blake2b(ascii(case).encode(), digest_size=8).digest() for case in zip(*columns, strict=True)
    )
    return np.unique(np.frombuffer(b"".join(digests), np.uint64))
