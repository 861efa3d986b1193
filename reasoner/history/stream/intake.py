"""Gives a monitor the events of a stream, in the order of their times, and keeps its findings.

What it does depends only on the lines that it is given, and on the time that its monitor takes to
be the real one. So a journal of those is enough to do it again.
"""

import heapq
from collections.abc import Callable, Iterable
from typing import NamedTuple

from norms_dsl import NormError
from reasoner.errors import FactError, OrderError
from reasoner.history.clock import YEAR
from reasoner.history.duties.rule import CaseKey
from reasoner.history.monitor.monitor import Duty, Monitor, nothing_to_close
from reasoner.history.operators.window import Saved
from reasoner.history.stream import findings
from reasoner.history.stream.events import ADVANCE, EventReader, Layout, Record
from reasoner.history.stream.repeats import SeenIds, has_id


class Options(NamedTuple):
    """How lines are read, as `EventStream` explains. `lateness` is in microseconds."""

    id: str | None
    lateness: int | None
    dates: str | None
    time_format: tuple[str, ...]


class _Waiting(NamedTuple):
    """A line that is held back. They sort by `time`, and then by their `arrival`.

    One that `is_lost` was refused. It waits to put in doubt what the earlier ones will open.
    """

    time: int
    arrival: int
    number: int
    line: str
    is_lost: bool
    parsed: tuple[Record, Layout] | None


class Intake:
    """Takes lines for a `monitor`.

    Attributes:
        findings: Gains each finding.
        refusals: Gains an error for each line that cannot be taken, which names the line.
        warnings: Gains each warning.
        ids: If it is set, an event with one of these ids is ignored, and each other is added.
    """

    def __init__(self, monitor: Monitor, options: Options) -> None:
        self.monitor, self.options, self._network = monitor, options, monitor.network
        self.findings: list[findings.Finding] = []
        self.refusals: list[FactError] = []
        self.warnings: list[str] = []
        self.ids: SeenIds | None = None
        self._reader = EventReader(
            monitor, self.warnings.append, options.id, options.dates, options.time_format
        )
        self._waiting: list[_Waiting] = []  # a heap
        self._newest: int | None = None  # the latest time that a line has had
        self._newest_line = self._arrivals = 0

    @property
    def held(self) -> int:
        """The number of lines that are held back."""
        return sum(not waiting.is_lost for waiting in self._waiting)

    def take(self, lines: list[str], first: int) -> list[int]:
        """Take some lines, numbered from `first`. Returns the places of the repeated events."""
        parse, ids, repeats = self._reader.parse, self.ids, []
        take: Callable[[int, str, Record, Layout], None] = self._apply
        if self.options.lateness is not None:
            take = self._hold
        for number, line in enumerate(lines, first):
            parsed = None
            try:
                parsed = record, layout = parse(line)
                if ids is None or ids.add(line, record, layout):
                    take(number, line, record, layout)
                else:
                    repeats.append(number - first)
            except NormError as error:
                if not line.strip():
                    continue
                is_unnamed = not has_id(parsed) and not (parsed and parsed[1].command)
                if ids and is_unnamed and not ids.add_unnamed(line):
                    repeats.append(number - first)
                    continue
                self._refuse(f"line {number}", error, parsed)
                self._doubt_later(line, parsed)
        return repeats

    def _apply(self, number: int, line: str, record: Record, layout: Layout) -> None:
        """Give the monitor a step or a command. A `NormError` leaves it as it was."""
        if layout.command is None:
            verdict = self._network.step(facts := self._reader.facts(record, layout), None, True)
            if verdict.cost or verdict.in_doubt:
                self._report(number, findings.of_step(self.monitor, facts, verdict), line)
        elif layout.command == ADVANCE:
            self._report_missed(number, self.monitor.advance_to(self._reader.time(record[ADVANCE])))
        else:
            case = record[layout.command]
            case = dict(case) if isinstance(case, tuple) else case
            if case is None or self.monitor.key_of(case) in self._network.cases:
                self._report_missed(number, self.monitor.close(case))
            else:
                self.warnings.append(f"line {number}: {nothing_to_close(case)}")

    def _report_missed(self, number: int, missed: list[Duty]) -> None:
        self._report(number, map(findings.of_missed, missed), "")

    def _report(self, number: int, found: Iterable[findings.Finding], event: str) -> None:
        self.findings += findings.with_ids(found, number, self._network.rows, event)

    # Lines that cannot be taken

    def _refuse(self, place: str, error: NormError, parsed: tuple[Record, Layout] | None) -> None:
        help = error.help
        if isinstance(error, OrderError) and self.options.lateness is not None:
            help = f"it is more than the lateness behind line {self._newest_line}; check both times"
        self.refusals.append(FactError(f"{place}: {error.message}", help))
        if parsed and self.ids:  # so that it can be sent again, mended
            self.ids.remove(*parsed)
        if parsed is None or parsed[1].command is None:
            self._doubt(parsed)

    def _doubt_later(self, line: str, parsed: tuple[Record, Layout] | None) -> None:
        """A refused line may have met a duty that an event which is still held back will open."""
        if self._waiting and self._newest is not None and not (parsed and parsed[1].command):
            self._wait(self._newest, 0, line, parsed, is_lost=True)

    def _doubt(self, parsed: tuple[Record, Layout] | None) -> None:
        """Put in doubt the open duties of a lost event's case; or of all, if it names none."""
        cases: list[CaseKey] | None
        try:
            cases = [self.monitor.key_of(self._reader.case_of(*parsed))] if parsed else None
        except NormError:
            cases = None
        for operator in self._network.duties.values():
            operator.life.lose_step(cases)

    def lose_unfinished(self, line: str) -> None:
        """Give up on a line that an earlier input ended in the middle of."""
        self._doubt(None)
        self._doubt_later(line, None)

    # Holding lines back

    def _hold(self, number: int, line: str, record: Record, layout: Layout) -> None:
        """Hold a line back, and take all that no event within the lateness could come before."""
        assert self.options.lateness is not None
        newest = self._network.latest if self._newest is None else self._newest
        if layout.command is None:
            time = self._network.clock_of(self._reader.facts(record, layout, is_taken=False))
            if newest is None or time - newest > YEAR:  # a wrong first time would hold for all
                self._network.check_leap(time, newest)
        elif layout.command == ADVANCE:
            time = self._reader.time(record[ADVANCE])
        elif newest is None or record[layout.command] is None:
            self.flush()
            self._apply(number, line, record, layout)
            return
        else:
            time = newest
        if newest is None or time > newest:
            newest, self._newest_line = time, number
        self._newest = newest
        self._wait(time, number, line, (record, layout))
        self._release(sure := self._newest - self.options.lateness)
        if layout.command == ADVANCE:
            self._report_missed(number, self.monitor.advance_to(min(time, sure)))

    def _wait(
        self,
        time: int,
        number: int,
        line: str,
        parsed: tuple[Record, Layout] | None,
        is_lost: bool = False,
    ) -> None:
        self._arrivals += 1
        heapq.heappush(self._waiting, _Waiting(time, self._arrivals, number, line, is_lost, parsed))

    def flush(self) -> None:
        """Take all the lines that are held back."""
        if self._waiting:
            self._release(max(waiting.time for waiting in self._waiting))

    def _release(self, until: int) -> None:
        while self._waiting and self._waiting[0].time <= until:
            time, _, number, line, is_lost, parsed = heapq.heappop(self._waiting)
            whose = "" if parsed else " of an earlier input"
            try:
                parsed = parsed or self._reader.parse(line)
                if not is_lost:
                    self._network.note_time(time)  # its leap was checked as it came
                    self._apply(number, line, *parsed)
            except NormError as error:
                if not is_lost:
                    self._refuse(f"line {number}{whose}", error, parsed)
            if is_lost:
                self._doubt(parsed)

    # Saving

    def save(self) -> Saved:
        """Its own state, without the monitor's, as plain data."""
        return {
            "waiting": [waiting[:-1] for waiting in self._waiting],
            "newest": self._newest,
            "arrivals": self._arrivals,
            "newest line": self._newest_line,
        }

    def load(self, saved: Saved) -> None:
        """Take the state that `save` gave. The lines that wait are read anew, under its rules."""
        self._waiting = [_Waiting._make((*fields, None)) for fields in saved["waiting"]]
        self._newest, self._arrivals = saved["newest"], saved["arrivals"]
        self._newest_line = saved["newest line"]
        if self.options.lateness is None:
            self.flush()
            self._newest = None
