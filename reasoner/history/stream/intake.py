"""Gives a monitor the events of a stream in the order of their times, and collects its findings.

A *finding* is a record of a violation or of a norm in doubt. A line is an event, or a *command*:
`@advance` or `@close`. It is parsed into a *record* of its values, and a *layout* that says what
its keys stand for. With a *lateness*, a line is held back until one that much later has come. An
event that is refused is *lost*: it might have met or cancelled a duty, so that is put in doubt.

What the intake does depends only on the lines that it is given, and on the time that its monitor
takes to be the real one. So a journal of those is enough to do it all again.

The monitor's `network` is its state, in which `rows` counts the steps so far and `latest` is the
latest time. A *leap* is a time that is over a year after both that and the real time, and is
refused.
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
    """A line that is held back. These sort by `time`, and then by `arrival`.

    Attributes:
        time: When it is to be taken, in microseconds.
        arrival: Its number among all the lines that have been held back.
        number: Its line number, for messages.
        line: Its text.
        is_lost: Whether it was refused, and waits only to put in doubt what earlier events will
            open.
        parsed: Its record and layout. It is None after a restart, or if it could not be parsed.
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
        findings: The findings so far. The caller empties this list and the next two.
        refusals: An error for each line that could not be taken, which names the line.
        warnings: The warnings so far.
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
        """Take some lines, numbered from `first`, and return the indices of the repeated ones.

        A line that cannot be taken is added to `refusals`, and a blank one is skipped.
        """
        parse, ids = self._reader.parse, self.ids
        repeats = []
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
        """Give the monitor a step or a command, and add its findings.

        If that raises `NormError`, the monitor is as it was.
        """
        if layout.command is None:
            facts = self._reader.facts(record, layout)
            verdict = self._network.step(facts, None, True)
            if verdict.cost or verdict.in_doubt:
                self._report(number, findings.of_step(self.monitor, facts, verdict), line)
        elif layout.command == ADVANCE:
            self._report_missed(number, self.monitor.advance_to(self._reader.time(record[ADVANCE])))
        else:
            case = record[layout.command]
            if isinstance(case, tuple):  # a JSON object is parsed as a tuple of pairs
                case = dict(case)
            if case is None or self.monitor.key_of(case) in self._network.cases:
                self._report_missed(number, self.monitor.close(case))
            else:
                self.warnings.append(f"line {number}: {nothing_to_close(case)}")

    def _report_missed(self, number: int, missed: list[Duty]) -> None:
        """Add a finding for each duty that the command on line `number` has missed."""
        self._report(number, map(findings.of_missed, missed), "")

    def _report(self, number: int, found: Iterable[findings.Finding], event: str) -> None:
        """Add the findings of line `number`, with ids that depend on the text of its `event`."""
        self.findings += findings.with_ids(found, number, self._network.rows, event)

    # Lines that cannot be taken

    def _refuse(self, place: str, error: NormError, parsed: tuple[Record, Layout] | None) -> None:
        """Record the error for the line that `place` names, forget its id, and treat it as lost.

        A refused command puts nothing in doubt.
        """
        help = error.help
        if isinstance(error, OrderError) and self.options.lateness is not None:
            help = f"it is more than the lateness behind line {self._newest_line}; check both times"
        self.refusals.append(FactError(f"{place}: {error.message}", help))
        if parsed and self.ids:  # so that it can be sent again, mended
            self.ids.remove(*parsed)
        if parsed is None or parsed[1].command is None:
            self._doubt(parsed)

    def _doubt_later(self, line: str, parsed: tuple[Record, Layout] | None) -> None:
        """Have a lost event put duties in doubt again, after the lines that are now held back.

        It might have met a duty that one of those will open.
        """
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
        """Treat as lost a line that an earlier input ended in the middle of."""
        self._doubt(None)
        self._doubt_later(line, None)

    # Holding lines back

    def _hold(self, number: int, line: str, record: Record, layout: Layout) -> None:
        """Hold a line back, and take each line that is at least the lateness behind the newest.

        An `@advance` also moves time on as far as is sure. A `@close` waits for the lines before
        it, unless it closes all cases, which takes every line at once.
        """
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
        sure = newest - self.options.lateness
        self._release(sure)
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
        """Put a line on the heap of those that are held back, until `time`."""
        self._arrivals += 1
        heapq.heappush(self._waiting, _Waiting(time, self._arrivals, number, line, is_lost, parsed))

    def flush(self) -> None:
        """Take all the lines that are held back."""
        if self._waiting:
            self._release(max(waiting.time for waiting in self._waiting))

    def _release(self, until: int) -> None:
        """Take the held lines whose times are up to `until`, in order."""
        while self._waiting and self._waiting[0].time <= until:
            time, _, number, line, is_lost, parsed = heapq.heappop(self._waiting)
            whose = "" if parsed else " of an earlier input"  # it was loaded from a snapshot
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
        """Return its own state, without the monitor's, as plain data."""
        return {
            "waiting": [waiting[:-1] for waiting in self._waiting],
            "newest": self._newest,
            "arrivals": self._arrivals,
            "newest line": self._newest_line,
        }

    def load(self, saved: Saved) -> None:
        """Restore the state that `save` returned. Held lines are parsed again when they are taken.

        If there is now no lateness, they are all taken at once.
        """
        self._waiting = [_Waiting._make((*fields, None)) for fields in saved["waiting"]]
        self._newest, self._arrivals = saved["newest"], saved["arrivals"]
        self._newest_line = saved["newest line"]
        if self.options.lateness is None:
            self.flush()
            self._newest = None
