"""A table that is split into shards: how it is read, surveyed and judged, a round of tasks each.

The pieces and the shards depend only on the table and the rules, and results are taken in their
order. So it makes no difference how many workers there are, or which of them dies.
"""

from bisect import bisect_left
from collections.abc import Collection, Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from norms_dsl import stored
from norms_dsl.diagnostics import listing
from reasoner.audit.rounds import Rounds
from reasoner.audit.run import has_steps, rows_at_once
from reasoner.audit.split.buckets import BUCKETS
from reasoner.audit.split.job import Job
from reasoner.audit.split.scatter import Scattered, pieces_of, scatter
from reasoner.audit.split.shard import Shard, Stored, Survey
from reasoner.audit.split_key import SplitKey
from reasoner.audit.tally import Tally, Wanted
from reasoner.core.engine import Engine
from reasoner.errors import FactError, TableError
from reasoner.history.log.event_log import NOTHING_TO_JUDGE, EventLog
from reasoner.history.log.order import Turns, direction_of
from reasoner.history.log.whole_log import WholeLog
from reasoner.history.settings import LogSettings
from reasoner.tables import Table
from reasoner.tables.cells import Habits
from reasoner.tables.folders import RowFiles, sections_of
from reasoner.tables.runs import read_run

_CHUNKS_A_SHARD = 8


class CasesAreSplitError(Exception):
    """The log has a case with several values of an unproved key, so it cannot be split by that."""


class SplitLog:
    """Reads a table into shards by a `key`, in a `folder`, and surveys them.

    Raises:
        CasesAreSplitError: If that key would part the rows of a case.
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
        program, self._rounds = engine.program, rounds
        if settings.now is not None and not has_steps(program):
            raise FactError("`now` is a time, but the rules have no `clock`")
        sources = tuple(stored.stored_sources(program))
        self._job = Job(sources, program.semantics, table, settings, wanted, key, folder)
        pieces = self._scatter()
        self._stored, self._last_rows = _stored(pieces)
        self.rows = sum(piece.rows for piece in pieces)
        sizes = np.sum([piece.sizes for piece in pieces], axis=0)
        spans = _spans(sizes.tolist(), _CHUNKS_A_SHARD * rows_at_once([engine]))
        self._shards = [Shard(self._job, self._stored, [span]) for span in spans]
        self._whole = self._survey(pieces) if has_steps(program) else None

    def _scatter(self) -> list[Scattered]:
        """Read each piece. One is read again if it failed, or took the table to be written in
        another way than the earlier ones show.
        """
        job, pieces = self._job, pieces_of(sections_of(self._job.table.paths))
        found, habits = list[Scattered](), Habits()
        tasks = [partial(scatter, job, piece, Habits()) for piece in pieces]
        for result in self._rounds.run(tasks, "reading", lambda result: result.rows):
            found.append(result)
            habits = habits.with_those_of(result.habits)
            if result.error and not habits.lacks_order_of_dates:
                # A later piece cannot cure this, so it need not be waited for.
                start = sum(piece.rows for piece in found[:-1])
                if all(not piece.error for piece in found[:-1]):
                    found[-1] = _sound(scatter(job, pieces[len(found) - 1], habits, start))

        again = [n for n, x in enumerate(found) if x.error or not x.habits.agree_with(habits)]
        tasks = [partial(scatter, job, pieces[place], habits) for place in again]
        for place, result in zip(again, self._rounds.run(tasks), strict=True):
            found[place] = result
            if result.error:  # now its rows can be given their numbers in the whole table
                _sound(scatter(job, pieces[place], habits, sum(x.rows for x in found[:place])))
        for piece in found:
            piece.habits = habits
        return list(map(_sound, found))

    def _survey(self, pieces: list[Scattered]) -> WholeLog:
        overall = sum((piece.turns for piece in pieces), Turns())
        for (_, last), (first, _) in pairwise(piece.ends for piece in pieces if piece.ends):
            overall.add(np.array([last]), np.array([first]))
        surveys = self._surveys(None)
        cases = np.concatenate([survey.cases for survey in surveys])
        if len(np.unique(cases)) < len(cases):
            program = self._job.engine.program
            raise CasesAreSplitError(
                f"some {listing(program.timeline.case)} has more than one "
                f"{listing(self._job.key.inputs)}"
            )
        within = sum((survey.within for survey in surveys), Turns())
        if not self._job.key.keeps_cases:
            within = overall
        has_times = any(piece.has_times for piece in pieces)
        whole = WholeLog(direction_of(within, overall), overall, has_times)
        if any(survey.is_unclear for survey in surveys):
            surveys = self._surveys(whole)
        latests = (survey.latest for survey in surveys if survey.latest)
        highest = sorted(clock for survey in surveys for clock in survey.highest)
        return whole._replace(
            latest=max(latests, key=lambda latest: (latest.clock, -latest.row), default=None),
            runner_up=highest[-2] if highest[1:] and self._job.key.keeps_cases else None,
        )

    def _surveys(self, whole: WholeLog | None) -> list[Survey]:
        tasks = [partial(shard.survey, whole) for shard in self._shards]
        return list(self._rounds.run(tasks, "" if whole else "surveying"))

    def tally(self) -> Tally:
        """Judge each shard, and merge what they find."""
        tasks = [partial(shard.judge, self._whole) for shard in self._shards]
        tallies = self._rounds.run(tasks, "judging")
        whole = next(tallies)
        for tally in tallies:
            whole.merge(tally, self._job.key.keeps_cases)
        if whole.summary.later_rows and not whole.summary.rows:
            raise TableError(NOTHING_TO_JUDGE)
        return whole

    def log_of(self, rows: Collection[int]) -> EventLog:
        """A log that has these rows, from 1, and all on which their verdicts depend."""
        assert self._whole is not None
        buckets = {self._bucket_of(row) for row in rows if 1 <= row <= self.rows} or {0}
        spans = [range(bucket, bucket + 1) for bucket in sorted(buckets)]
        log = Shard(self._job, self._stored, spans).log(self._whole)
        log.rows = self.rows
        return log

    def _bucket_of(self, row: int) -> int:
        start, run = self._stored.runs[bisect_left(self._last_rows, row)]
        buckets, columns = read_run(run)
        return int(buckets[columns["row"].numbers(None) == row - start][0])


def _sound(piece: Scattered) -> Scattered:
    if piece.error:
        raise piece.error
    return piece


def _stored(pieces: list[Scattered]) -> tuple[Stored, list[int]]:
    """The pieces as one table, and the number of the last row in each of its runs."""
    runs, last_rows, files, start = [], list[int](), RowFiles(), 0
    for piece in pieces:
        runs += [(start, run) for run in piece.runs]
        last_rows += (start + row for row in piece.last_rows)
        if piece.files:
            for name, first in zip(piece.files.names, piece.files.starts, strict=True):
                files.add(name, start + first)
        start += piece.rows
    return Stored(runs, files if files.names else None, pieces[0].habits), last_rows


def _spans(sizes: list[int], most_rows: int) -> Iterator[range]:
    """Consecutive buckets for each shard, which has about so many rows."""
    first = rows = 0
    for bucket, size in enumerate(sizes):
        if rows and size and rows + size > most_rows:
            yield range(first, bucket)
            first, rows = bucket, 0
        rows += size
    yield range(first, BUCKETS)
