"""An event log, in two passes.

The first reads the table, and learns each case's last row and the log's latest time. The second
judges the rows. If each case's rows are in order, it holds only a few at a time.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from norms_dsl.caching import cached_property
from norms_dsl.times import MICROSECONDS, show_time
from reasoner.core.batch import Batch, Readings, Recall
from reasoner.core.engine import Engine
from reasoner.core.inputs.readings import as_readings, exact_columns
from reasoner.core.inputs.time_formats import TimeFormats
from reasoner.errors import FactError, RowError, TableError
from reasoner.history.clock import LONGEST_CASE, YEAR, clock_input, clock_is_no_duration, ticks
from reasoner.history.duties.ledger import Duty
from reasoner.history.log.arrays import Flags, Ints, Selection, stable_order
from reasoner.history.log.cases import Cases
from reasoner.history.log.collector import collector_paused
from reasoner.history.log.columns import Columns, opened_columns
from reasoner.history.log.history import History
from reasoner.history.log.labels import LabelCheck
from reasoner.history.log.late_acts import LateActs
from reasoner.history.log.outcome import Ending, Outcome, Settled
from reasoner.history.log.parts import OtherReadings, Part, Parts, Shifts, joined
from reasoner.history.log.whole_log import Latest, WholeLog
from reasoner.history.plan import Plan
from reasoner.history.settings import LogSettings
from reasoner.io.time_limit import check_time
from reasoner.tables.cells import CellReader
from reasoner.tables.chunk import Chunk
from reasoner.tables.folders import RowFiles, show_row
from reasoner.tables.runs import Scratch
from reasoner.tables.table import Table

NOTHING_TO_JUDGE = "every row is later than `now`, so there is nothing to judge"


class Judged(NamedTuple):
    """The verdicts on a part, its rows' cases and clocks, and by norm the duties now settled."""

    chunk: Chunk
    batch: Batch
    case: NDArray[Any]
    clock: NDArray[np.int64]
    duties: dict[str, Settled]


class EventLog:
    """Give it each chunk of a table by `add`, and `settle` it. Then iterate for the verdicts.

    The table has `rows` rows, of which it judges `size`: the others are later than `now`, which is
    in microseconds. `unclear_cases` have a local time that could mean two instants, and
    the `ambiguous_inputs` have other readings.
    `missed_by_one_row` counts the duties of other cases that only the log's latest row makes late.

    If it `lists_duties`, a missed one is listed only once its late act has come, or never can.

    Its rows wait in `scratch`, or with none in memory. It may be just a shard of a `whole` log.
    """

    def __init__(
        self,
        engine: Engine,
        cells: CellReader,
        settings: LogSettings,
        source: object,
        least_rows: int,
        scratch: Scratch | None,
        whole: WholeLog | None = None,
    ) -> None:
        self._scratch, self.whole = scratch, whole
        self._files: RowFiles | None = None
        self._least_rows = least_rows  # that are judged together
        self.engine, self.cells, self.settings = engine, cells, settings
        self.plan, self.lists_duties = Plan(engine, settings.groups), False
        self._labels = LabelCheck(engine.program, settings.groups)
        self.rows, self.is_backwards, self.missed_by_one_row = 0, False, 0
        self.now: int | None = None
        if settings.now is not None:
            if engine.program.timeline.clock_kind == "duration":
                raise FactError("`now` is a time, but each case's clock is a duration of its own")
            reader = clock_input(engine.program, "now")
            if isinstance(source, Table):
                reader.expect(source.dates, TimeFormats(source.time_format))
            self.now = ticks(reader.from_value(settings.now))
        self._clear()

    def _clear(self) -> None:
        self.cases, self.parts, self.size = Cases(), Parts(self._scratch), 0
        self.own_latest: Latest | None = None
        self.unclear_cases: set[int] = set()
        self.ambiguous_inputs: set[tuple[int, str]] = set()

    def add(self, chunk: Chunk, keep: Sequence[str]) -> None:
        columns = exact_columns(self.cells.read(chunk))
        kept = replace(chunk, columns={name: chunk.columns[name] for name in keep})
        self.add_readings(kept, columns, self.cells.shifts, self.cells.other_readings)

    def add_readings(
        self, chunk: Chunk, columns: list[Any], shifts: Shifts, others: OtherReadings
    ) -> None:
        """Add a chunk that has been read already, and has just the kept columns."""
        self._files = chunk.files
        bare = Chunk(chunk.size, chunk.columns, own_numbers=chunk.own_numbers, files=chunk.files)
        part = self._enter(bare, columns, shifts, others)
        self._labels.check(self._label_columns(columns), part.case, self.cells.texts, chunk.place)
        if self.engine.program.timeline.clock_kind == "duration":
            too_long = np.abs(part.clock) > LONGEST_CASE
            if too_long.any():
                error = clock_is_no_duration(self.engine.program)
                raise TableError(
                    f"{chunk.place(int(too_long.argmax()))}: {error.message}", error.help
                )
        self.rows += chunk.size

    def rewrite(self, change: Callable[[Part], Part]) -> None:
        """Survey the log again, with each part changed."""
        parts = self.parts
        self._clear()
        for part in map(change, parts):
            self._enter(part.chunk, part.columns, part.shifts, part.other_readings)

    def shifted(self, part: Part, shifts: Mapping[int, NDArray[np.float64]]) -> Part:
        """The part with some seconds added to the times of the inputs at these places."""
        columns = list(part.columns)
        for place, seconds in shifts.items():
            columns[place] = np.rint((columns[place] + seconds) * MICROSECONDS) / MICROSECONDS
        return part._replace(columns=columns, clock=self._opened(columns, part.chunk.size).clock)

    def rows_of(self, cases: Collection[int]) -> Part:
        """All the rows of some cases, as one part with no kept columns."""
        is_wanted = np.zeros(len(self.cases), bool)
        is_wanted[list(cases)] = True
        bare = (part._replace(chunk=replace(part.chunk, columns={})) for part in self.parts)
        return joined([part.taken(np.flatnonzero(is_wanted[part.case])) for part in bare])

    def place(self, row: int) -> str:
        """A row, from 1, as a message gives it."""
        return show_row(row, self._files)

    @contextmanager
    def _naming_rows(self) -> Iterator[None]:
        try:
            yield
        except RowError as error:
            raise TableError(f"{self.place(error.row)}: {error.message}", error.help) from None

    def verdicts_on(self, cases: Part, backwards: bool) -> Batch:
        """The verdicts on all the rows of some cases, if the log runs this way."""
        history = History(self.plan, len(self.cases), self.ending)
        columns, order = self._in_step_order([cases], backwards, is_in_order=False)
        with self._naming_rows():
            outcomes = history.follow(columns, np.zeros(len(self.cases), bool))
        for outcome in outcomes.values():
            outcome.unlist(columns)
        (batch,) = self._batches([cases], columns, order, outcomes)
        return batch

    def with_their_company(self, cases: Collection[int]) -> Collection[int]:
        """Some cases, with all the others on which their verdicts can depend."""
        return range(len(self.cases)) if self.plan.goes_across else cases

    def columns_of(self, cases: Collection[int]) -> tuple[Ints, Columns]:
        """The steps of some cases and their company, with all their variables.

        The columns number those cases from 0, in the order of the array that is given with them.
        """
        rows = self.rows_of(self.with_their_company(cases))
        numbers, case = np.unique(rows.case, return_inverse=True)
        columns, _ = self._in_step_order([rows._replace(case=case)], self.is_backwards, False)
        history = History(self.plan, len(numbers), Ending(None, False))
        with self._naming_rows():
            history.follow(columns, np.ones(len(numbers), bool))
        return numbers, columns

    def _enter(
        self, chunk: Chunk, columns: list[Any], shifts: Shifts, others: OtherReadings
    ) -> Part:
        opened = self._opened(columns, chunk.size)
        keys, clock = [opened[slot] for slot in self.plan.case], np.array(opened.clock)
        case = self.cases.add(keys, self._label_columns(columns), clock, self.size)
        part = Part(replace(chunk, start=self.size), columns, case, clock, shifts, others)
        self.parts.add(part)
        if chunk.size and (self.own_latest is None or clock.max() > self.own_latest.clock):
            self.own_latest = Latest(int(clock.max()), part.chunk.number(clock.argmax()))
        self.ambiguous_inputs.update(others)
        self.size += chunk.size
        for seconds in shifts.values():
            self.unclear_cases.update(case[seconds != 0].tolist())
        return part

    def _opened(self, readings: list[Any], size: int) -> Columns:
        return opened_columns(self.plan, self.cells.texts, readings, size)

    def _label_columns(self, columns: list[Any]) -> list[Any]:
        program = self.engine.program
        return [columns[list(program.inputs).index(name)] for name in program.timeline.case]

    @property
    def latest(self) -> Latest | None:
        """The latest row of the whole log, if it has any."""
        return self.whole.latest if self.whole else self.own_latest

    @property
    def _is_in_order(self) -> bool:
        turns = self.cases.overall if self.plan.goes_across else self.cases.within
        return not self.is_backwards and not turns.falls

    @property
    def can_stream(self) -> bool:
        """Whether its rows so far can be judged a few at a time, and need not all be in memory."""
        # Another case may yet end a duty that a case's last row would be charged with.
        return self._is_in_order and not any(rule.is_global for rule in self.plan.rules.values())

    @property
    def ending(self) -> Ending:
        closed, latest = self.settings.closed, self.latest
        is_dated = self.engine.program.timeline.clock_kind in ("time", "date")
        if closed or not is_dated or latest is None:
            return Ending(None, closed)
        return Ending(latest.clock if self.now is None else self.now, closed)

    def __iter__(self) -> Iterator[Judged]:
        plan = self.plan
        history = History(plan, len(self.cases), self.ending, self.lists_duties)
        late_acts = {name: LateActs(rule) for name, rule in plan.rules.items()}
        for parts in self._rounds(history, self.can_stream):
            columns, order = self._in_step_order(parts, self.is_backwards, self._is_in_order)
            is_live = self.cases.last_rows >= parts[0].chunk.start + columns.size
            duties = {}
            with collector_paused(), self._naming_rows():
                outcomes = history.follow(columns, is_live)
                for name, outcome in outcomes.items():
                    acts = late_acts[name] if self.lists_duties else None
                    listed = _with_late_acts(outcome, acts, columns, is_live) if acts else []
                    outcome.unlist(columns)
                    self._count_misses_by_one_row(name, outcome, columns)
                    duties[name] = outcome.settled(listed)
            for part, batch in zip(
                parts, self._batches(parts, columns, order, outcomes), strict=True
            ):
                settled = duties if part is parts[-1] else {}
                yield Judged(part.chunk, batch, part.case, part.clock, settled)

    def _rounds(self, history: History, is_in_order: bool) -> Iterator[list[Part]]:
        """The parts that are judged together: all of them, unless the log is in order."""
        waiting, size = list[Part](), 0
        for part in self.parts:
            waiting.append(part)
            size += part.chunk.size
            if is_in_order and size >= self._enough_rows(history):
                yield waiting
                waiting, size = [], 0
        if waiting:
            yield waiting

    def _enough_rows(self, history: History) -> int:
        """A round has work for each case and for all that is carried, so it waits for rows.

        A duty that is carried cannot share its life with others, and costs as much as 100 rows.
        """
        for_duties = min(100 * history.carried_duties, 4 * self._least_rows)
        carried = history.carried_rows, history.carried_duties, len(self.cases) // 16
        return max(self._least_rows, for_duties, *carried)

    def _count_misses_by_one_row(self, norm: str, outcome: Outcome, columns: Columns) -> None:
        """With no `now`, the latest row says how much time has passed for all cases, so a wrong
        time there could miss all their duties. One that stands over a year apart is refused.
        """
        until, is_on_clock = self.ending.until, self.plan.rules[norm].deadline.is_on_clock
        if not is_on_clock or until is None or self.now is not None:
            return
        if (others := self._runner_up) is None:
            return
        places, dues = outcome.misses()
        is_another_case = self.cases.highest[columns.case[places]] <= others
        self.missed_by_one_row += int(np.sum((dues >= others) & is_another_case))
        if self.missed_by_one_row and self.latest and until - others > YEAR:
            when = show_time(until / MICROSECONDS, self.engine.program.timeline.clock_calendar.zone)
            raise TableError(
                f"{self.place(self.latest.row)}, at {when}, is over a year after the rows of all "
                "other cases, and it alone would make their duties late",
                "mend its time; or say up to when deadlines are to be checked, with `--now`",
            )

    @cached_property
    def _runner_up(self) -> int | None:
        """The highest clock in all cases but the latest, if there are others."""
        if self.whole:
            return self.whole.runner_up
        return int(np.partition(self.cases.highest, -2)[-2]) if len(self.cases) > 1 else None

    def _in_step_order(
        self, parts: list[Part], backwards: bool, is_in_order: bool
    ) -> tuple[Columns, Selection]:
        """The rows of some parts as steps, and the order in which those take them."""
        check_time()
        case, clock, rows, *readings = (
            np.concatenate(pieces) if pieces[1:] else pieces[0]
            for pieces in zip(
                *((x.case, x.clock, x.chunk.numbers, *x.columns) for x in parts), strict=True
            )
        )
        order: Selection = slice(None) if is_in_order else in_time_order(clock, backwards)
        if not self.plan.goes_across:
            by_case = stable_order(case[order])
            order = by_case if isinstance(order, slice) else order[by_case]
        columns = Columns(self.plan, self.cells.texts, [x[order] for x in readings], len(case))
        columns.case, columns[self.plan.slots.row] = case[order], rows[order] - 1
        for operator in self.plan.opening:
            operator.follow(columns)
        return columns, order

    def _batches(
        self, parts: list[Part], columns: Columns, order: Selection, outcomes: dict[str, Outcome]
    ) -> Iterator[Batch]:
        """The verdicts on each part, in the order of its rows."""
        plan, first = self.plan, 0
        places = np.empty(0 if isinstance(order, slice) else columns.size, np.intp)
        places[order] = np.arange(len(places))
        missed, marked = {}, {}
        for name, outcome in outcomes.items():
            misses = np.bincount(outcome.misses().place, minlength=columns.size)
            missed[name] = misses.astype(np.min_scalar_type(misses.max(initial=0)))
            if outcome.marked:
                marked[name] = np.zeros(columns.size, bool)
                marked[name][outcome.marked] = True
        for part in parts:
            own, first = slice(first, first + part.chunk.size), first + part.chunk.size
            chosen = own if isinstance(order, slice) else places[own]
            recalled = (columns[slot][chosen] for slot in plan.readings[len(part.columns) :])
            readings = as_readings([*part.columns, *recalled])
            recall = Recall(
                [columns[slot][chosen] for slot in plan.atoms],
                {name: column[chosen] for name, column in missed.items()},
                {name: column[chosen] for name, column in marked.items()},
                {name: columns.flags(slot)[chosen] for name, slot in plan.doubts.items()},
            )
            inputs, texts = self.cells.inputs, self.cells.texts
            yield Batch(
                self.engine,
                Readings(readings, part.chunk.size, inputs, texts),
                part.chunk.place,
                recall,
            )


def _with_late_acts(
    outcome: Outcome, acts: LateActs, columns: Columns, is_live: Flags
) -> list[Duty]:
    """The duties that have ended, but for the missed ones whose act may yet come."""
    others = [duty for duty in outcome.ended if duty.status != "violated"]
    return others + acts.follow(columns, outcome.missed) + acts.give_up(is_live)


def in_time_order(clock: NDArray[Any], backwards: bool) -> NDArray[np.intp]:
    """An order for rows of a log that runs this way, in which each case's are its steps."""
    if backwards:
        return len(clock) - 1 - np.argsort(clock[::-1], kind="stable")
    return np.argsort(clock, kind="stable")
