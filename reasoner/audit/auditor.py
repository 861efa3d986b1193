"""Chooses how a table is audited: whole, in one process; or split into shards.

Both give the same result. A whole log is read once and judged as it streams by, which is quickest
while it is in order. One that would have to be held in memory is split instead, as is any that
several workers are to share.
"""

from collections.abc import Callable, Collection, Iterator
from typing import TYPE_CHECKING

from reasoner.audit.rounds import Rounds
from reasoner.audit.run import audit_chunks, survey
from reasoner.audit.tally import Tally, Wanted, tallied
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

_MOST_HELD = 2**20  # rows that are out of order, or cases, in a log that is judged whole


class _TooLargeError(Exception):
    """The log is better split."""


class Auditor:
    """Audits one `source` under an `engine`'s rules.

    Attributes:
        rounds: Runs tasks on its workers.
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
        self._engine, self._source, self._settings = engine, source, settings
        self._scratch, self._workers, self._progress = scratch, workers, progress
        self.rounds, self.warnings = Rounds(workers, progress), list[str]()
        self._can_split = True  # as far as is known
        self._split: SplitLog | None = None
        self._log: EventLog | None = None

    def tally(self, wanted: Wanted, write: Callable[[Iterator[Columns]], None] | None) -> Tally:
        """All that is wanted. `write` is given the rows of `-o`, unless they are left in runs."""
        if not self._workers.are_many:
            try:
                return self._tally_whole(wanted, write)
            except _TooLargeError:
                pass
        if split := self._split_log(wanted):
            return split.tally()
        return self._tally_whole(wanted, write)

    def log_of(self, rows: Collection[int]) -> "EventLog":
        """An event log that has these rows, from 1, with the whole of their cases."""
        key = self._key(says_why=False)
        self._can_split &= bool(key and key.keeps_cases)
        if not (self._log or (self._split and self._can_split)):
            try:
                self._survey()
            except _TooLargeError:
                if not self._split_log(Wanted()):
                    self._survey()
        if self._log is None:
            assert self._split is not None
            return self._split.log_of(rows)
        return self._log

    def _survey(self) -> None:
        engines, settings = [self._engine], self._settings
        (self._log,) = survey(engines, self._source, (), None, settings, self._scratch, self._watch)

    def _tally_whole(
        self, wanted: Wanted, write: Callable[[Iterator[Columns]], None] | None
    ) -> Tally:
        engine, settings, scratch = self._engine, self._settings, self._scratch
        arguments = wanted.keep, self._progress, settings, wanted.lists_duties, scratch, self._watch
        findings = (own for (own,) in audit_chunks([engine], self._source, *arguments))
        return tallied(engine, findings, wanted, settings, lambda: scratch.path, write)

    def _watch(self, log: "EventLog") -> None:
        """It is called as a whole log is read, and gives that up if it is better split."""
        self._log = log
        is_large = len(log.cases) > _MOST_HELD or (log.size > _MOST_HELD and not log.can_stream)
        if is_large and self._can_split and isinstance(self._source, Table) and self._key():
            self._log = None
            raise _TooLargeError

    def _key(self, says_why: bool = True) -> "SplitKey | None":
        from reasoner.audit.split_key import split_key

        source, key, why = self._source, split_key(self._engine.program), ""
        if not isinstance(source, Table):
            why = "only files can be split, and this is a DataFrame"
        elif source.is_piped:
            why = "a pipe can be read only once"
        elif key is None:
            why = "the rules' terms and deadlines share no key to split the log by"
        if why and says_why:
            self._give_up(why)
        return None if why else key

    def _split_log(self, wanted: Wanted) -> "SplitLog | None":
        from reasoner.audit.split.split_log import CasesAreSplitError, SplitLog

        if not (key := self._key()) or not isinstance(self._source, Table):
            return None
        folder = self._scratch.path
        try:
            self._split = SplitLog(
                self._engine, self._source, self._settings, wanted, key, folder, self.rounds
            )
        except CasesAreSplitError as error:
            self._give_up(f"{error}, so the log cannot be split by that")
        return self._split

    def _give_up(self, why: str) -> None:
        self._can_split = False
        self.warnings.append(f"{why}; it is judged whole, in one process")
