"""Auditing a table in shards, in three rounds of tasks: reading, surveying and judging.

Reading converts each *piece* of the table's files to *runs*: temporary files that are sorted by
*bucket*, a hash of each row's key. A *shard* is a range of buckets. Surveying finds the few facts
about the whole log that every shard needs. Judging makes a *tally* of each shard, to be merged.

The pieces and the shards depend only on the table and the rules, and results are taken in their
order. So it makes no difference how many workers there are, or which of them dies.
"""

from bisect import bisect_left
from collections.abc import Collection, Iterator
from functools import partial
from itertools import pairwise
from operator import attrgetter

import numpy as np

from norms_dsl import stored
from norms_dsl.diagnostics import listing
from reasoner.audit.rounds import Rounds
from reasoner.audit.run import has_steps, rows_at_once
from reasoner.audit.split.buckets import BUCKETS
from reasoner.audit.split.job import Job
from reasoner.audit.split.scatter import Scattered, pieces_of, scatter
from reasoner.audit.split.shard import Shard, StoredTable, Survey
from reasoner.audit.split_key import SplitKey
from reasoner.audit.tally import Tally, Wanted
from reasoner.core.engine import Engine
from reasoner.errors import TableError
from reasoner.history.clock import no_clock
from reasoner.history.log.event_log import NOTHING_TO_JUDGE, EventLog
from reasoner.history.log.order import Turns, direction_of
from reasoner.history.log.whole_log import WholeLog
from reasoner.history.settings import LogSettings
from reasoner.tables import Table
from reasoner.tables.cells import Conventions
from reasoner.tables.folders import RowFiles, sections_of
from reasoner.tables.runs import read_run

_CHUNKS_A_SHARD = 8


class CasesAreSplitError(Exception):
    """A case has several values of the key, so splitting by that key would part its rows."""


class SplitLog:
    """A table that has been split into shards. Making one reads and surveys the table.

    Args:
        engine: The engine for the rules.
        table: The table to split.
        settings: The settings for an event log.
        wanted: What `tally` is to gather.
        key: The inputs to split by.
        folder: Where to put the runs.
        rounds: Runs the tasks.

    Raises:
        CasesAreSplitError: If the key would part the rows of a case.
    """

    def __init__(
        self,
        engine: Engine,
        table: Table,
        settings: LogSettings,
        wanted: Wanted,
        key: SplitKey,
        folder: str,
        rounds: Rounds,
    ) -> None:
        self._rounds = rounds
        program = engine.program
        if settings.now is not None and not has_steps(program):
            raise no_clock("now")
        sources = tuple(stored.stored_sources(program))
        self._job = Job(sources, program.semantics, table, settings, wanted, key, folder)
        pieces = self._scatter()
        self._stored, self._last_rows = _join_pieces(pieces)
        self.rows = sum(piece.rows for piece in pieces)
        sizes = np.sum([piece.sizes for piece in pieces], axis=0)
        spans = _spans_of_shards(sizes.tolist(), _CHUNKS_A_SHARD * rows_at_once([engine]))
        self._shards = [Shard(self._job, self._stored, [span]) for span in spans]
        self._whole = self._survey(pieces) if has_steps(program) else None

    def _scatter(self) -> list[Scattered]:
        """Read every piece of the table into runs, or raise the error of the first faulty one.

        Each piece is first read alone, and infers for itself the table's conventions, such as its
        decimal mark. A piece that failed, or that disagrees with earlier pieces, is then read again
        under the conventions of the whole table.
        """
        job = self._job
        pieces = pieces_of(sections_of(job.table.paths))
        results: list[Scattered] = []
        conventions = Conventions()

        def read_again_or_raise(index: int) -> Scattered:
            """Read a piece here, so that an error gives the row's number in the whole table."""
            start = sum(result.rows for result in results[:index])
            return _raise_if_failed(scatter(job, pieces[index], conventions, start))

        tasks = [partial(scatter, job, piece, Conventions()) for piece in pieces]
        for index, result in enumerate(self._rounds.run(tasks, "reading", attrgetter("rows"))):
            results.append(result)
            conventions = conventions.followed_by(result.conventions)
            # A later piece can cure an error only by showing the order of dates.
            is_incurable = result.error and not conventions.lacks_order_of_dates
            if is_incurable and not any(earlier.error for earlier in results[:index]):
                results[index] = read_again_or_raise(index)

        doubtful = [
            index
            for index, result in enumerate(results)
            if result.error or not result.conventions.agree_with(conventions)
        ]
        tasks = [partial(scatter, job, pieces[index], conventions) for index in doubtful]
        for index, result in zip(doubtful, self._rounds.run(tasks), strict=True):
            results[index] = result
            if result.error:
                read_again_or_raise(index)
        for result in results:
            result.conventions = conventions
        return [_raise_if_failed(result) for result in results]

    def _survey(self, pieces: list[Scattered]) -> WholeLog:
        """Survey the shards, and return the whole log's direction and its latest times."""
        surveys = self._survey_shards(None)
        self._check_cases_are_whole(surveys)
        keeps_cases = self._job.key.keeps_cases
        overall = _turns_of_whole_file(pieces)
        within = sum((survey.within for survey in surveys), Turns()) if keeps_cases else overall
        has_times = any(piece.has_times for piece in pieces)
        whole = WholeLog(direction_of(within, overall), overall, has_times)
        if any(survey.is_unclear for survey in surveys):  # the direction settles unclear times
            surveys = self._survey_shards(whole)
        latest_rows = (survey.latest for survey in surveys if survey.latest)
        case_ends = sorted(clock for survey in surveys for clock in survey.highest)
        return whole._replace(
            latest=max(latest_rows, key=lambda latest: (latest.clock, -latest.row), default=None),
            runner_up=case_ends[-2] if len(case_ends) > 1 and keeps_cases else None,
        )

    def _check_cases_are_whole(self, surveys: list[Survey]) -> None:
        """Raise `CasesAreSplitError` if a case has rows in two shards."""
        cases = np.concatenate([survey.cases for survey in surveys])
        if len(np.unique(cases)) < len(cases):
            program = self._job.engine.program
            raise CasesAreSplitError(
                f"some {listing(program.timeline.case)} has more than one "
                f"{listing(self._job.key.inputs)}"
            )

    def _survey_shards(self, whole: WholeLog | None) -> list[Survey]:
        tasks = [partial(shard.survey, whole) for shard in self._shards]
        return list(self._rounds.run(tasks, "" if whole else "surveying"))

    def tally(self) -> Tally:
        """Judge each shard, and return their tallies merged into one."""
        tasks = [partial(shard.judge, self._whole) for shard in self._shards]
        tallies = self._rounds.run(tasks, "judging")
        merged = next(tallies)
        for tally in tallies:
            merged.merge(tally, has_other_cases=self._job.key.keeps_cases)
        if merged.summary.later_rows and not merged.summary.rows:
            raise TableError(NOTHING_TO_JUDGE)
        return merged

    def log_of(self, rows: Collection[int]) -> EventLog:
        """Return a log that has these rows, from 1, and all that their verdicts depend on."""
        assert self._whole is not None
        buckets = {self._bucket_of(row) for row in rows if 1 <= row <= self.rows} or {0}
        spans = [range(bucket, bucket + 1) for bucket in sorted(buckets)]
        log = Shard(self._job, self._stored, spans).log(self._whole)
        log.rows = self.rows
        return log

    def _bucket_of(self, row: int) -> int:
        """Look up the bucket of the row with this number, in the run that holds it."""
        offset, run = self._stored.runs[bisect_left(self._last_rows, row)]
        buckets, columns = read_run(run)
        rows_in_piece = columns["row"].numbers(mark=None)  # a run has each row's number too
        return int(buckets[rows_in_piece == row - offset][0])


def _raise_if_failed(piece: Scattered) -> Scattered:
    if piece.error:
        raise piece.error
    return piece


def _turns_of_whole_file(pieces: list[Scattered]) -> Turns:
    """Count how often the time rises and falls from row to row, within and between pieces."""
    turns = sum((piece.turns for piece in pieces), Turns())
    timed = [piece for piece in pieces if piece.first_time is not None]
    for earlier, later in pairwise(timed):
        turns.add(np.array([earlier.last_time]), np.array([later.first_time]))
    return turns


def _join_pieces(pieces: list[Scattered]) -> tuple[StoredTable, list[int]]:
    """Return the pieces as one table, and the number of the last row in each of its runs."""
    runs = []
    last_rows: list[int] = []
    files = RowFiles()
    offset = 0
    for piece in pieces:
        runs += [(offset, run) for run in piece.runs]
        last_rows += (offset + row for row in piece.last_rows)
        if piece.files:
            for name, start in zip(piece.files.names, piece.files.starts, strict=True):
                files.add(name, offset + start)
        offset += piece.rows
    return StoredTable(runs, files if files.names else None, pieces[0].conventions), last_rows


def _spans_of_shards(sizes: list[int], most_rows: int) -> Iterator[range]:
    """Cut the buckets, which have these numbers of rows, into ranges of at most `most_rows` rows.

    A single bucket that is larger than that is a range of its own.
    """
    first = rows = 0
    for bucket, size in enumerate(sizes):
        if rows and size and rows + size > most_rows:
            yield range(first, bucket)
            first = bucket
            rows = 0
        rows += size
    yield range(first, BUCKETS)
