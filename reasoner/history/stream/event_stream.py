"""A monitor that can be deployed: it outlasts restarts, and takes repeated and late events.

A *finding* is a record of a violation, or of a norm in doubt. The *intake* parses lines, gives them
to the monitor, and collects the findings. The *state* is an SQLite file with a *snapshot* of the
monitor, a *journal* of the lines since, and an *outbox* of the findings that are not yet known to
have reached the caller.
"""

import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from types import TracebackType
from typing import Self, cast

from norms_dsl import NormError, Program
from norms_dsl.circuit import circuit_of
from norms_dsl.diagnostics import count, wrong_type
from reasoner.core.engine import CACHE_SIZE, Engine
from reasoner.core.inputs.base import python_value
from reasoner.core.inputs.dates import read_duration
from reasoner.errors import FactError
from reasoner.history.clock import ticks
from reasoner.history.monitor.monitor import Monitor
from reasoner.history.monitor.wiring import Wiring
from reasoner.history.plan import Plan
from reasoner.history.settings import groups_for
from reasoner.history.stream.events import pairs_of
from reasoner.history.stream.findings import Finding
from reasoner.history.stream.intake import Intake, Options
from reasoner.history.stream.recovery import recover, write_snapshot
from reasoner.history.stream.repeats import SeenIds, SeenLines
from reasoner.history.stream.store import Store
from reasoner.io.files import StrPath, refuse_to_overwrite, require_path
from reasoner.io.json_text import to_json
from reasoner.tables.table import check_date_order

Event = Mapping[str, object] | str | bytes

# A new snapshot is due when the journal would take this long to take again, and so many times as
# long as a snapshot takes to write. So snapshots of any size take a small share of the time.
_LEAST_JOURNAL_SECONDS, _JOURNAL_OVER_SNAPSHOT = 1.0, 10


class EventStream:
    """Judges events as `norm monitor` does. `Judge.stream` makes one.

    Use it in a `with` block, or call `close`. It belongs to the thread that made it.

    Args:
        program: The checked rules.
        state: A file in which it keeps all that it knows, and from which it goes on after a
            restart. With None, nothing outlasts the stream.
        id: The field that identifies an event. An event whose id came before is ignored.
        lateness: How long to hold events back, to put them in order; as in `"5m"`.
        drop: The norms whose open duties in the state are to be given up, after an edit of the
            rules.
        exact_groups: Whether `case` and `per` keep apart texts that differ in letter case or outer
            spaces.
        loose_groups: Whether `case` takes texts that differ in letter case to be one. With neither,
            they are an error.
        dates: `"day-first"` or `"month-first"`, for dates such as `01/02/2024`.
        time_format: Formats of times or durations, in the codes of `strptime`.
        warn: Called with the text of each warning. By default, it becomes a Python warning.
        refuse: Called with the error for each event that cannot be taken. By default, that becomes
            a warning too.

    Attributes:
        refused: How many of the events since it was opened could not be taken.
        repeated: How many were ignored, since they had been taken before.
    """

    def __init__(
        self,
        program: Program,
        state: StrPath | None = None,
        *,
        id: str | None = None,
        lateness: timedelta | str | None = None,
        drop: Sequence[str] = (),
        exact_groups: bool = False,
        loose_groups: bool = False,
        dates: str | None = None,
        time_format: Sequence[str] = (),
        warn: Callable[[str], None] | None = None,
        refuse: Callable[[FactError], None] | None = None,
    ) -> None:
        if not isinstance(program, Program):
            raise wrong_type("program", "a `Program`", program, "call `judge.stream()`")
        if state is not None:
            require_path("state", state)
        if id is not None and not isinstance(id, str):
            raise wrong_type("id", "the name of a field", id, 'write `id="event_id"`')
        for name, callback in ("warn", warn), ("refuse", refuse):
            if callback and not callable(callback):
                raise wrong_type(name, "a function", callback, f"write `{name}=print`")
        check_date_order(dates)
        if drop and state is None:
            raise NormError("`--drop` goes only with `--state`")
        refuse_to_overwrite(state, *program.paths)
        options = Options(id, _microseconds(lateness, program), dates, tuple(time_format))
        groups = groups_for(exact_groups, loose_groups)
        self._state = state
        self._warn = warn or _warn
        self._refuse = refuse or (lambda error: _warn(str(error)))
        self.refused = self.repeated = self._lines = 0
        self._unfinished = ""  # the start of a line, with which an earlier input ended
        self._journal_seconds = self._snapshot_seconds = 0.0
        self._undelivered: list[Finding] = []
        self._has_outbox = self._is_closed = False
        self._seen_lines: SeenLines | None = None

        # A refused event can put any duty in doubt, so every norm with a deadline must allow that.
        lossy = Engine(program, CACHE_SIZE, frozenset(circuit_of(program).deadlines))
        self._intake = Intake(Monitor(Wiring(Plan(lossy, groups))), options)
        self._store = Store(state) if state is not None or id else None
        with self._transaction():
            if self._store and id:
                self._intake.ids = SeenIds(self._store.database, id)
            if self._store and state is not None:
                self._recover(self._store, state, drop)

    def _recover(self, store: Store, path: StrPath, drop: Sequence[str]) -> None:
        """Go on from what the state holds, and get ready to skip an input that is fed again."""
        recovered = recover(store, path, self._intake, drop)
        self._intake = recovered.intake
        self._unfinished = recovered.unfinished
        self._undelivered = recovered.undelivered
        if recovered.needs_snapshot:
            self._save()
        has_ids = self._intake.ids is not None
        # With neither a clock nor ids, two events can be written alike.
        if has_ids or self.monitor.program.timeline.clock:
            self._seen_lines = SeenLines(store.database)
            if has_ids and self.monitor.upgrade:  # the new rules may take what the old refused
                self._seen_lines.forget()

    @property
    def monitor(self) -> Monitor:
        """Its monitor, to ask for `duties`, `explain` or `upgrade`. Give that no step yourself."""
        return self._intake.monitor

    @property
    def held(self) -> int:
        """The number of events that are held back for their `lateness`."""
        return self._intake.held

    def take(self, events: Event | Iterable[Event] = ()) -> list[Finding]:
        """Take an event or a batch of them, and return what is found.

        With a state, the batch is on the disk when this returns. Its findings count as delivered
        at the next call, at `confirm`, or at `close`. If the process dies before then, the next
        stream's first call gives them again, with the same ids.

        Args:
            events: Each is a mapping, or a line of JSON: a step's facts, `{"@advance": TIME}` or
                `{"@close": CASE}`. One that cannot be taken is reported to `refuse`.

        Returns:
            A dict for each violation and each norm in doubt, as `norm monitor` prints it.

        Raises:
            NormError: If the state cannot be written. The stream is then closed, and the state is
                as it was before this call.
        """
        is_one = isinstance(events, str | bytes | Mapping) or not isinstance(events, Iterable)
        batch = cast(Iterable[object], [events] if is_one else events)
        lines = [event if type(event) is str else _line_of(event) for event in batch]
        first = self._lines + 1
        self._lines += len(lines)
        with self._transaction():
            started = time.perf_counter()
            if self._seen_lines:
                blanks = lines.count("")
                lines = self._seen_lines.without_old(lines)
                self.repeated += lines.count("") - blanks
            if any(lines):
                self._take_lines(lines, first)
            if any(lines):  # not all were repeats, which `_take_lines` blanks out
                self._journal_seconds += time.perf_counter() - started
            due = max(_LEAST_JOURNAL_SECONDS, _JOURNAL_OVER_SNAPSHOT * self._snapshot_seconds)
            if self._journal_seconds > due:
                self._save()
        return self._deliver()

    def _take_lines(self, lines: list[str], first: int) -> None:
        """Give the intake some lines, numbered from `first`, and add them to the journal.

        Each repeated event is blanked out in `lines`. If an earlier input ended in the middle of a
        line, and this one does not bring it whole, that line counts as lost.
        """
        if self._unfinished:
            if not next(filter(None, lines)).startswith(self._unfinished):
                self._intake.lose_unfinished(self._unfinished)
            self._unfinished = ""
            self._save()
        now = time.time()
        self.monitor.network.machine_clock = lambda: now
        for place in self._intake.take(lines, first):
            self.repeated += 1
            lines[place] = ""
        if self._store and self._state is not None:
            self._store.append("journal", (first, now, lines))
            if self._intake.ids:
                self._intake.ids.save()

    def take_last(self, line: str) -> list[Finding]:
        """Take an input's last line, which has no line end and so may have been cut off.

        If it is not a whole JSON object, it is refused. With a state, it puts no duty in doubt
        unless the next input goes on without it.

        Args:
            line: The text after the input's last line end, which may be empty.

        Returns:
            The findings, as for `take`.
        """
        if not isinstance(line, str):
            raise wrong_type("line", "a text", line, "for other events, call `stream.take`")
        try:
            pairs_of(line)
        except FactError as error:
            if self._state is not None and line.strip():
                with self._transaction():
                    self._unfinished = self._unfinished or line
                    self._save()
                message = f"line {self._lines + 1}: the input ends in the middle of it"
                self._intake.refusals.append(FactError(f"{message}; {error.message}"))
                return self._deliver()
        return self.take([line] if line else [])

    def flush(self) -> list[Finding]:
        """Take all the events that are held back, since no earlier one is to come.

        Returns:
            Their findings, as for `take`.
        """
        with self._transaction():
            self._intake.flush()
            self._save()
        return self._deliver()

    def confirm(self) -> None:
        """Say that the findings so far have arrived, so that no restart gives them again."""
        if self._has_outbox:
            with self._transaction():  # which starts by clearing the outbox
                pass

    def close(self) -> None:
        """Write a snapshot, and release the state's file. Events that are held back stay in it.

        With no state, it warns of such events, since `flush` should have come first.
        """
        if not self._is_closed:
            if self._state is None and self.held:
                held = count(self.held, "line")
                self._warn(f"{held} held back will never be judged; call `flush` before closing")
            with self._transaction():
                if self._journal_seconds:
                    self._save()
            self._abandon()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        """Close the stream. After an error, the latest findings stay in the state."""
        if error is not None:
            self._has_outbox = False
        if error is None or isinstance(error, KeyboardInterrupt):
            self.close()
        self._abandon()

    def _abandon(self) -> None:
        """Mark the stream as closed and release its file, without writing anything more."""
        self._is_closed = True
        if self._store:
            self._store.close()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        """Run the block as one transaction on the state, which also stores its findings.

        The findings that were delivered before are first cleared from the outbox. An error closes
        the stream, since the monitor may then be ahead of the state.
        """
        if self._is_closed:
            raise NormError("the stream is closed", "open it again")
        try:
            if self._store is None:
                yield
                return
            with self._store.transaction():
                if self._has_outbox:
                    self._store.clear("outbox")
                    self._has_outbox = False
                yield
                if self._intake.findings and self._state is not None:
                    self._store.append("outbox", self._intake.findings)
            self._undelivered += self._intake.findings
            self._intake.findings.clear()
        except BaseException:
            self._abandon()
            raise

    def _deliver(self) -> list[Finding]:
        """Pass on the pending warnings and refusals, and return the pending findings."""
        intake = self._intake
        findings = [*self._undelivered, *intake.findings]
        self._undelivered = []
        messages, refusals = intake.warnings.copy(), intake.refusals.copy()
        for pending in intake.findings, intake.warnings, intake.refusals:
            pending.clear()
        self.refused += len(refusals)
        try:
            for message in messages:
                self._warn(message)
            for refusal in refusals:
                self._refuse(refusal)
        except BaseException:  # the next call gives them
            self._undelivered = findings
            raise
        self._has_outbox = bool(findings) and self._state is not None
        return findings

    def _save(self) -> None:
        """Replace the state's snapshot and journal with a new snapshot, and time that."""
        if self._store is None or self._state is None:
            return
        started = time.perf_counter()
        write_snapshot(self._store, self._intake, self._unfinished)
        self._snapshot_seconds = time.perf_counter() - started
        self._journal_seconds = 0.0


def _warn(message: str) -> None:
    """Issue a Python warning that points at the code which called the stream."""
    warnings.warn(message, stacklevel=4)


def _line_of(event: object) -> str:
    """Convert an event that is bytes or a mapping to a line of JSON."""
    if isinstance(event, bytes):
        return event.decode("utf-8", "surrogateescape")
    if not isinstance(event, Mapping):
        raise FactError(f"an event is a mapping or a line of JSON, not `{type(event).__name__}`")
    return to_json({key: python_value(value) for key, value in event.items()}, indent=None)


def _microseconds(lateness: timedelta | str | None, program: Program) -> int | None:
    """Convert a lateness to microseconds. Raises `NormError` if it, or the clock, does not fit."""
    if lateness is None:
        return None
    if program.timeline.clock_kind not in ("time", "date"):
        raise NormError("`--lateness` needs a `clock` of times or dates, which all cases share")
    seconds = (
        lateness.total_seconds()
        if isinstance(lateness, timedelta)
        else read_duration(str(lateness))
    )
    if seconds is None or seconds < 0:
        raise NormError(
            f"`{lateness}` is not a lateness", "give a duration, as in `5m` or `2 days`"
        )
    return ticks(seconds)
