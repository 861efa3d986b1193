"""Some buckets of a split log, as a log of their own."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from norms_dsl.syntax.expressions import names_in
from reasoner.audit.run import Findings, findings_of, has_steps, judged, rows_at_once
from reasoner.audit.split.job import Job
from reasoner.audit.tally import Tally, tallied
from reasoner.core.inputs.column import Column
from reasoner.core.inputs.readings import as_readings
from reasoner.core.inputs.texts import TextInput, folded
from reasoner.history.log.event_log import EventLog
from reasoner.history.log.order import Turns
from reasoner.history.log.parts import Part, joined, part_from
from reasoner.history.log.settling import cases_at_clear_times, settle, settle_times
from reasoner.history.log.whole_log import Latest, WholeLog
from reasoner.tables.cells import CellReader, Habits
from reasoner.tables.folders import RowFiles
from reasoner.tables.runs import Run, read_run


class Stored(NamedTuple):
    """A table on disk.

    Attributes:
        runs: Each of its runs, after the number that is to be added to its rows' numbers.
        files: Which file each row was in, if there were several.
        habits: How it was written.
    """

    runs: list[tuple[int, Run]]
    files: RowFiles | None
    habits: Habits


class Survey(NamedTuple):
    """What a shard adds to the facts about the whole log.

    Attributes:
        within: How time turns within its cases, without the unclear local times.
        is_unclear: Whether it has such times.
        latest: Its latest row, if it has a row that is not later than `now`.
        highest: The highest clocks of its two latest cases.
        cases: A hash of each case's name, if the split key is unproved.
    """

    within: Turns
    is_unclear: bool
    latest: Latest | None
    highest: list[int]
    cases: NDArray[np.uint64]


class Shard(NamedTuple):
    """The rows of a `stored` table that are in some spans of `buckets`."""

    job: Job
    stored: Stored
    buckets: Sequence[range]

    def survey(self, whole: WholeLog | None) -> Survey:
        """With the `whole` log's direction, its repeated local hours are read first."""
        timeline = self.job.engine.program.timeline
        log = self._log(whole, {*timeline.case, *names_in(*filter(None, [timeline.clock]))})
        within, is_unclear = cases_at_clear_times(log).within, bool(log.unclear_cases)
        if whole:
            settle_times(log)
        highest = np.sort(log.cases.highest)[-2:].tolist()
        cases = _hashes_of_cases(log) if self.job.key.is_unproved else np.zeros(0, np.uint64)
        return Survey(within, is_unclear, log.own_latest, highest, cases)

    def log(self, whole: WholeLog) -> EventLog:
        """Its rows as an event log, ready to be judged."""
        settle(log := self._log(whole))
        return log

    def judge(self, whole: WholeLog | None) -> Tally:
        """Its findings, with its rows for the output files as runs."""
        job = self.job
        if whole is None:
            findings = self._situations()
        else:
            (log := self.log(whole)).lists_duties = job.wanted.lists_duties
            findings = findings_of(log)
        return tallied(job.engine, findings, job.wanted, job.settings, lambda: job.folder)

    def _situations(self) -> Iterator[Findings]:
        assert not has_steps(self.job.engine.program)
        reader = self._reader()
        for part in self._parts(reader):
            readings = as_readings(part.columns)
            batch = judged(self.job.engine, reader, part.chunk, readings, part.shifts)
            yield Findings(part.chunk, batch)

    def _log(self, whole: WholeLog | None, inputs: Collection[str] | None = None) -> EventLog:
        job, reader = self.job, self._reader()
        least_rows = rows_at_once([job.engine])
        log = EventLog(job.engine, reader, job.settings, job.table, least_rows, None, whole)
        for part in self._parts(reader, inputs):
            log.add_readings(part.chunk, part.columns, part.shifts, part.other_readings)
        return log

    def _reader(self) -> CellReader:
        reader = CellReader(self.job.engine.program.inputs.values(), remembers=True)
        reader.adopt(self.stored.habits)
        return reader

    def _parts(self, reader: CellReader, inputs: Collection[str] | None = None) -> Iterator[Part]:
        """Its rows in the table's order, with their texts in the reader's vocabulary.

        If only some `inputs` are needed, it leaves out the other texts and the kept columns.
        """
        slices = [self._slice(start, run, inputs) for start, run in self.stored.runs]
        rows = joined([part for part in slices if part.chunk.size] or slices[:1])
        for place, input in enumerate(reader.inputs):
            if isinstance(input, TextInput) and isinstance(texts := rows.columns[place], Column):
                codes, spellings = texts.distinct()
                rows.columns[place] = np.array(reader.texts.readings(spellings), np.int32)[codes]
        order, size = np.argsort(rows.chunk.numbers), rows_at_once([self.job.engine])
        for start in range(0, max(1, len(order)), size):
            yield rows.taken(order[start : start + size])

    def _slice(self, start: int, run: Run, inputs: Collection[str] | None) -> Part:
        part = part_from(read_run(run, self.buckets)[1])
        chunk = replace(part.chunk, own_numbers=part.chunk.numbers + start, files=self.stored.files)
        if inputs is not None:
            chunk.columns.clear()
            for place, name in enumerate(self.job.engine.program.inputs):
                if name not in inputs and isinstance(part.columns[place], Column):
                    part.columns[place] = np.zeros(chunk.size, np.int32)
        return part._replace(chunk=chunk)


def _hashes_of_cases(log: EventLog) -> NDArray[np.uint64]:
    """Names that might be one case's are hashed alike."""
    inputs, names = {input.name: input for input in log.cells.inputs}, []
    for name, labels in zip(log.engine.program.timeline.case, log.cases.labels, strict=False):
        if isinstance(inputs[name], TextInput):
            names.append([folded(log.cells.texts.spellings[code]) for code in labels.tolist()])
        else:
            names.append([float(label) + 0.0 for label in labels.tolist()])  # type: ignore[misc]
    digests = (blake2b(ascii(name).encode(), digest_size=8) for name in zip(*names, strict=True))
    return np.unique(np.frombuffer(b"".join(digest.digest() for digest in digests), np.uint64))
