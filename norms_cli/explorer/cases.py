"""A table that is held in memory, so that its rows can be shown one at a time.

Rules have a *history* if they have a deadline or look back. They then judge a *case*, a sequence of
steps. `Findings` is a `chunk` of the table's rows, with a `batch` of their verdicts and, in an
event log, each row's `case`. A batch decides each distinct situation once, and its `situations` has
the number of each row's.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from norms_cli.explorer.controls import Facts
from norms_dsl import Program
from norms_dsl.program import STATUSES
from reasoner import Table
from reasoner.audit.run import Findings, audit_chunks, findings_of, has_steps, survey
from reasoner.core.engine import CACHE_SIZE, Engine
from reasoner.errors import TableError
from reasoner.history.log.replay import Replay
from reasoner.history.settings import LogSettings

MOST_ROWS = 1_000_000


class Cases:
    """The audit of a `table`. Unless the rules have a history, each row is a case.

    Attributes:
        replay: If the rules have a history, it judges a row after the earlier steps of its case.
        rows: The number of each row, from 1.

    Raises:
        NormError: If the table cannot be audited, is empty, or is too long.
    """

    def __init__(self, program: Program, table: Table, settings: LogSettings) -> None:
        self.name = table.name
        self._findings = list(_audited(program, table, settings))
        if not sum(findings.chunk.size for findings in self._findings):
            raise TableError(f"`{table.name}` has no rows")
        log = self._findings[0].log if self._findings[0].batch.circuit.has_history else None
        self.replay = Replay(log) if log else None
        self.rows = np.concatenate([findings.chunk.numbers for findings in self._findings])
        self._violating = self.rows[np.concatenate(list(map(_is_violating, self._findings)))]
        cases = np.concatenate([x.case for x in self._findings]) if log else self.rows
        _, firsts, places = np.unique(cases, return_index=True, return_inverse=True)
        self._first_rows = np.sort(self.rows[firsts])
        self._first_row_of = self.rows[firsts][places]  # by row, that of its case

    def __len__(self) -> int:
        return len(self._first_rows)

    def facts(self, row: int) -> Facts:
        """A row's facts, as the audit read them."""
        for findings in self._findings:
            for place in np.flatnonzero(findings.chunk.numbers == row).tolist():
                return findings.batch.facts(place)
        raise TableError(f"there is no row {row} to show: the last is {self.rows.max():,}")

    def number_of_case(self, row: int) -> int:
        """The number of a row's case, from 1, in the order in which cases first come."""
        (first_row,) = self._first_row_of[self.rows == row]
        return int(np.searchsorted(self._first_rows, first_row)) + 1

    def row_of_case(self, number: int) -> int:
        """The first violating row of a case, or else its first. Numbers go round at the ends."""
        own = self.rows[self._first_row_of == self._first_rows[(number - 1) % len(self)]]
        violating = np.intersect1d(own, self._violating)
        return int(violating.min() if len(violating) else own.min())

    def next_violation(self, row: int) -> int | None:
        """The next row that violates a norm, or else the first; or None if none does."""
        later = self._violating[self._violating > row]
        rows = later if len(later) else self._violating
        return int(rows.min()) if len(rows) else None


def _audited(program: Program, table: Table, settings: LogSettings) -> Iterator[Findings]:
    def check_size(share: float | None, rows: int) -> None:
        if rows > MOST_ROWS:
            help = "cut out the cases that you want, or use `norm explain --table`"
            raise TableError(f"the explorer takes at most {MOST_ROWS:,} rows", help)

    engines = [Engine(program, CACHE_SIZE)]
    if not has_steps(program):
        return (findings for (findings,) in audit_chunks(engines, table, (), check_size, settings))
    (log,) = survey(engines, table, (), check_size, settings, scratch=None, watch=None)
    return findings_of(log)


def _is_violating(findings: Findings) -> NDArray[np.bool_]:
    """A violation may cost nothing, so this goes by status."""
    batch, violated = findings.batch, STATUSES.index("violated")
    is_violating = np.zeros(findings.chunk.size, np.bool_)
    for norm in batch.program.norms:
        is_violating |= (batch.statuses(norm) == violated)[batch.situations]
    return is_violating
