"""Chooses how a table is audited: whole, in one process; or split into shards on disk.

Both give the same result. A whole log is read once and judged as it streams by, which is quickest
while it is in order. One that would have to be held in memory is split instead, as is any that
several workers are to share. A log can be split only by a *split key*: inputs such that no verdict
depends on a row with other values of them.
"""

from collections.abc import Callable, Collection, Iterator
from typing import TYPE_CHECKING

from reasoner.audit.rounds import Rounds
from reasoner.audit.run import audit_chunks, survey
from reasoner.audit.tally import Tally, Wanted, tally_findings
from reasoner.core.engine import Engine
from reasoner.history.settings import LogSettings
from reasoner.io.workers import Workers
from reasoner.tables import RowProgress, Table
from reasoner.tables.runs import Columns, Scratch

if TYPE_CHECKING:
    from pandas import DataFrame

    from reasoner.audit.split.split_log import SplitLog
    from reasoner.audit.split_key import SplitKey
    from reasoner.history.log.event_log import EventLog

# A log is split if it has more cases than this, or more rows than this and they are out of order.
_MOST_HELD = 2**20


class _TooLargeError(Exception):
    """Raised while a log is being read whole, if it turns out that it should be split."""


class Auditor:
    """Audits one table under an engine's rules.

    Attributes:
        rounds: Runs tasks on the workers.
        warnings: Why the table could not be split, if it should have been.
    """

    def __init__(
        self,
        engine: Engine,
        source: "Table | DataFrame",
        settings: LogSettings,
        scratch: Scratch,
        workers: Workers,
        progress: RowProgress | None,
    ) -> None:
        settings.check()
        workers.check()
        self.rounds = Rounds(workers, progress)
        self.warnings: list[str] = []
        self._engine = engine
        self._source = source
        self._settings = settings
        self._scratch = scratch
        self._workers = workers
        self._progress = progress
        self._can_split = True  # as far as is known
        self._split_log: SplitLog | None = None
        self._whole_log: EventLog | None = None

    def tally(self, wanted: Wanted, write: Callable[[Iterator[Columns]], None] | None) -> Tally:
        """Audit the table, and return all that is wanted.

        If the table is judged whole, `write` is given the output rows as they come. If it is
        split, they are left in temporary files, which the tally lists.
        """
        if not self._workers.are_many:
            try:
                return self._tally_whole(wanted, write)
            except _TooLargeError:
                pass
        if split_log := self._try_to_split(wanted):
            return split_log.tally()
        return self._tally_whole(wanted, write)

    def log_of(self, rows: Collection[int]) -> "EventLog":
        """Return an event log that has these rows, counted from 1, and the rest of their cases.

        It reuses what an earlier call has read, where it can.
        """
        key = self._split_key(warn=False)
        if not (key and key.keeps_cases):
            self._can_split = False
        is_read = self._whole_log or (self._split_log and self._can_split)
        if not is_read:
            try:
                self._read_whole_log()
            except _TooLargeError:
                if not self._try_to_split(Wanted()):
                    self._read_whole_log()
        if self._whole_log is None:
            assert self._split_log is not None
            return self._split_log.log_of(rows)
        return self._whole_log

    def _read_whole_log(self) -> None:
        (self._whole_log,) = survey(
            [self._engine],
            self._source,
            keep=(),
            progress=None,
            settings=self._settings,
            scratch=self._scratch,
            watch=self._watch_size,
        )

    def _tally_whole(
        self, wanted: Wanted, write: Callable[[Iterator[Columns]], None] | None
    ) -> Tally:
        """Audit the table in this process, without splitting it."""
        chunks = audit_chunks(
            [self._engine],
            self._source,
            keep=wanted.keep,
            progress=self._progress,
            settings=self._settings,
            lists_duties=wanted.lists_duties,
            scratch=self._scratch,
            watch=self._watch_size,
        )
        findings = (of_engine for (of_engine,) in chunks)
        return tally_findings(
            self._engine, findings, wanted, self._settings, lambda: self._scratch.path, write
        )

    def _watch_size(self, log: "EventLog") -> None:
        """Keep the log that is being read whole; or give it up, if it is large and can be split."""
        self._whole_log = log
        is_large = len(log.cases) > _MOST_HELD or (log.size > _MOST_HELD and not log.can_stream)
        if is_large and self._can_split and isinstance(self._source, Table) and self._split_key():
            self._whole_log = None
            raise _TooLargeError

    def _split_key(self, warn: bool = True) -> "SplitKey | None":
        """Return the key to split the table by. If there is none, `warn` records the reason."""
        from reasoner.audit.split_key import split_key

        if not isinstance(self._source, Table):
            obstacle = "only files can be split, and this is a DataFrame"
        elif self._source.is_piped:
            obstacle = "a pipe can be read only once"
        elif key := split_key(self._engine.program):
            return key
        else:
            obstacle = "the rules' terms and deadlines share no key to split the log by"
        if warn:
            self._give_up_splitting(obstacle)
        return None

    def _try_to_split(self, wanted: Wanted) -> "SplitLog | None":
        """Read the table into shards; or return None, with a warning, if it cannot be split."""
        from reasoner.audit.split.split_log import CasesAreSplitError, SplitLog

        key = self._split_key()
        if not key or not isinstance(self._source, Table):
            return None
        folder = self._scratch.path
        try:
            self._split_log = SplitLog(
                self._engine, self._source, self._settings, wanted, key, folder, self.rounds
            )
        except CasesAreSplitError as error:
            self._give_up_splitting(f"{error}, so the log cannot be split by that")
        return self._split_log

    def _give_up_splitting(self, obstacle: str) -> None:
        self._can_split = False
        self.warnings.append(f"{obstacle}; it is judged whole, in one process")
