"""Judges an event log in two passes.

The first pass reads the table, and learns each case's last row and the log's latest time. It keeps
the rows as *parts*: chunks whose cells have been read. The second judges them in *rounds* of one or
more parts. If each case's rows are in order, a round is small. Otherwise one round has them all.

A case is *live* if it has rows in a later round. An *outcome* is what became of one norm's duties
in a round. A log runs *backwards* if its newest rows come first. A large log is split into
*shards*, each of which is an `EventLog` of its own. Times are in microseconds.

A *duty* is one instance of a norm with a deadline, and its *late act* is the step that would have
met it, had that come in time. The rules *go across* cases if a step can depend on the steps of
other cases, and a norm `is_global` if its duties, or those of a norm linked to it by repairs, can.
The `plan` is the rules compiled to operators, and a `History` runs it on one round after another.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from norms_dsl.caching import cached_property
from norms_dsl.collector import collector_paused
from norms_dsl.times import MICROSECONDS, show_time
from reasoner.core.batch import Batch, Readings, Recall
from reasoner.core.engine import Engine
from reasoner.core.inputs.readings import as_readings, exact_columns
from reasoner.core.inputs.time_formats import TimeFormats
from reasoner.errors import FactError, RowError, TableError
from reasoner.history.clock import LONGEST_CASE, YEAR, clock_input, clock_is_no_duration, ticks
from reasoner.history.duties.ledger import Duty
from reasoner.history.log.arrays import Array, Flags, Ints, Selection, stable_order
from reasoner.history.log.cases import Cases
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
    """The result for one part of a log.

    Attributes:
        chunk: Its rows, with the columns that were kept.
        batch: Their verdicts.
        case: The number of each row's case.
        clock: Each row's time.
        duties: By norm, the duties that got their last status in this round. Only a round's last
            part has them.
    """

    chunk: Chunk
    batch: Batch
    case: Ints
    clock: Ints
    duties: dict[str, Settled]


class EventLog:
    """An event log under one set of rules.

    Give it each chunk of a table by `add`, call `settling.settle` on it, and then iterate over it
    for the verdicts.

    Args:
        engine: The engine of the rules.
        cells: Reads the table's cells as the rules' inputs.
        settings: The present time, whether the cases are closed, and so on.
        source: The table. If it is a `Table`, `now` is read with its formats of dates and times.
        least_rows: How many rows a round should have at least.
        scratch: Where rows wait between the passes. With None, they stay in memory.
        whole: If this is a shard, what it must know of the whole log.

    Attributes:
        rows: The number of rows that were added.
        size: How many of them are judged. The others are later than `now`.
        now: The time as of which the log is judged, if the settings give one.
        cases: Its cases.
        parts: Its rows.
        own_latest: Its latest row, if it has any.
        is_backwards: Whether its newest rows come first.
        unclear_cases: The cases with a local time that could mean two instants.
        ambiguous_inputs: The index of each input whose times could be read in another way, with the
            cause: `"offset"` or `"bare date"`.
        lists_duties: Set this to have each duty listed, and not only counted. A missed one is
            listed once its late act has come, or never can.
        missed_by_one_row: How many duties of other cases only the log's latest row makes late.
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
        self._scratch = scratch
        self.whole = whole
        self._files: RowFiles | None = None
        self._least_rows = least_rows  # that are judged together
        self.engine, self.cells, self.settings = engine, cells, settings
        self.plan = Plan(engine, settings.groups)
        self.lists_duties = False
        self._labels = LabelCheck(engine.program, settings.groups)
        self.rows = 0
        self.is_backwards = False
        self.missed_by_one_row = 0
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
        """Forget the parts, and all that the first pass has learned from them."""
        self.cases = Cases()
        self.parts = Parts(self._scratch)
        self.size = 0
        self.own_latest: Latest | None = None
        self.unclear_cases: set[int] = set()
        self.ambiguous_inputs: set[tuple[int, str]] = set()

    def add(self, chunk: Chunk, keep: Sequence[str]) -> None:
        """Read the table's next chunk and add its rows, with the columns named in `keep`."""
        columns = exact_columns(self.cells.read(chunk))  # with fractions where a float would round
        kept = replace(chunk, columns={name: chunk.columns[name] for name in keep})
        self.add_readings(kept, columns, self.cells.shifts, self.cells.other_readings)

    def add_readings(
        self, chunk: Chunk, columns: list[Array], shifts: Shifts, others: OtherReadings
    ) -> None:
        """Add a chunk whose cells have been read already.

        Args:
            chunk: The rows, with just the columns that are to be kept.
            columns: A column of readings for each input.
            shifts: By input, the seconds to add for the second meaning of each unclear local time.
            others: The same for the other ways of reading a time, by input and cause.

        Raises:
            TableError: If a case's name is unclear, or a duration clock is over 30 years.
        """
        self._files = chunk.files
        bare = Chunk(chunk.size, chunk.columns, own_numbers=chunk.own_numbers, files=chunk.files)
        part = self._enter(bare, columns, shifts, others)
        labels = self._label_columns(part.columns)
        self._labels.check(labels, part.case, self.cells.texts, chunk.place)
        if self.engine.program.timeline.clock_kind == "duration":
            too_long = np.abs(part.clock) > LONGEST_CASE
            if too_long.any():
                error = clock_is_no_duration(self.engine.program)
                raise TableError(
                    f"{chunk.place(int(too_long.argmax()))}: {error.message}", error.help
                )
        self.rows += chunk.size

    def rewrite(self, change: Callable[[Part], Part]) -> None:
        """Make the first pass again, with each part replaced by `change(part)`."""
        parts = self.parts
        self._clear()
        for part in map(change, parts):
            self._enter(part.chunk, part.columns, part.shifts, part.other_readings)

    def shifted(self, part: Part, shifts: Mapping[int, NDArray[np.float64]]) -> Part:
        """Return a part with seconds added to some time inputs, and its clock computed again.

        `shifts` has, by the index of an input, the seconds to add in each row.
        """
        columns = list(part.columns)
        for place, seconds in shifts.items():
            columns[place] = np.rint((columns[place] + seconds) * MICROSECONDS) / MICROSECONDS
        return part._replace(columns=columns, clock=self._opened(columns, part.chunk.size).clock)

    def rows_of(self, cases: Collection[int]) -> Part:
        """Return all the rows of some cases, as one part with no kept columns."""
        is_wanted = np.zeros(len(self.cases), bool)
        is_wanted[list(cases)] = True
        bare = (part._replace(chunk=replace(part.chunk, columns={})) for part in self.parts)
        return joined([part.taken(np.flatnonzero(is_wanted[part.case])) for part in bare])

    def place(self, row: int) -> str:
        """Name a row, which counts from 1, as a message gives it."""
        return show_row(row, self._files)

    @contextmanager
    def _naming_rows(self) -> Iterator[None]:
        """Turn a `RowError` in the block into a `TableError` that names the row and its file."""
        try:
            yield
        except RowError as error:
            raise TableError(f"{self.place(error.row)}: {error.message}", error.help) from None

    def verdicts_on(self, cases: Part, backwards: bool) -> Batch:
        """Judge a part with all the rows of some cases, as if the log ran in this direction."""
        history = History(self.plan, len(self.cases), self.ending)
        columns, order = self._in_step_order([cases], backwards, is_in_order=False)
        with self._naming_rows():
            outcomes = history.follow(columns, np.zeros(len(self.cases), bool))
        for outcome in outcomes.values():
            outcome.unlist(columns)
        (batch,) = self._batches([cases], columns, order, outcomes)
        return batch

    def with_related_cases(self, cases: Collection[int]) -> Collection[int]:
        """Return these cases; or all cases, if the rules go across cases and so may read any."""
        return range(len(self.cases)) if self.plan.goes_across else cases

    def columns_of(self, cases: Collection[int]) -> tuple[Ints, Columns]:
        """Compute every variable at each step of these cases, and of any that they depend on.

        Returns:
            The log's number of each case, and the columns. Those number a case by its index in that
            array.
        """
        rows = self.rows_of(self.with_related_cases(cases))
        numbers, case = np.unique(rows.case, return_inverse=True)
        rows = rows._replace(case=case)
        columns, _ = self._in_step_order([rows], self.is_backwards, is_in_order=False)
        history = History(self.plan, len(numbers), Ending(until=None, closed=False))
        with self._naming_rows():
            history.follow(columns, np.ones(len(numbers), bool))
        return numbers, columns

    def _enter(
        self, chunk: Chunk, columns: list[Array], shifts: Shifts, others: OtherReadings
    ) -> Part:
        """Find each row's case and clock, update what is known of the log, and store the part.

        The arguments are as for `add_readings`.
        """
        opened = self._opened(columns, chunk.size)
        keys = [opened[slot] for slot in self.plan.case]
        clock = np.array(opened.clock)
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

    def _opened(self, readings: list[Array], size: int) -> Columns:
        """Make columns from some rows' readings, and compute their clock and case keys."""
        return opened_columns(self.plan, self.cells.texts, readings, size)

    def _label_columns(self, columns: list[Array]) -> list[Array]:
        """Pick, from a column for each input, those of the inputs that name a case."""
        program = self.engine.program
        return [columns[list(program.inputs).index(name)] for name in program.timeline.case]

    @property
    def latest(self) -> Latest | None:
        """The latest row of the whole log, if it has any."""
        return self.whole.latest if self.whole else self.own_latest

    @property
    def _is_in_order(self) -> bool:
        """Whether time never falls within a case; or within the file, if the rules go across."""
        turns = self.cases.overall if self.plan.goes_across else self.cases.within
        return not self.is_backwards and not turns.falls

    @property
    def can_stream(self) -> bool:
        """Whether its rows so far can be judged a few at a time, and need not all be in memory."""
        # Another case may yet end a duty that a case's last row would be charged with.
        return self._is_in_order and not any(rule.is_global for rule in self.plan.rules.values())

    @property
    def ending(self) -> Ending:
        """What follows each case's last row: it is closed, or time passes until the log's end.

        That end is `now`, or by default the latest row. No time passes unless the clock is a time
        or a date.
        """
        closed, latest = self.settings.closed, self.latest
        is_dated = self.engine.program.timeline.clock_kind in ("time", "date")
        if closed or not is_dated or latest is None:
            return Ending(None, closed)
        return Ending(latest.clock if self.now is None else self.now, closed)

    def __iter__(self) -> Iterator[Judged]:
        """Make the second pass, and yield the verdicts on each part in the file's order."""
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
                    listed = []
                    if self.lists_duties:
                        listed = _with_late_acts(outcome, late_acts[name], columns, is_live)
                    outcome.unlist(columns)
                    self._count_misses_by_one_row(name, outcome, columns)
                    duties[name] = outcome.settled(listed)
            batches = self._batches(parts, columns, order, outcomes)
            for part, batch in zip(parts, batches, strict=True):
                settled = duties if part is parts[-1] else {}
                yield Judged(part.chunk, batch, part.case, part.clock, settled)

    def _rounds(self, history: History, is_in_order: bool) -> Iterator[list[Part]]:
        """Yield the parts of each round. Unless `is_in_order`, there is one round with them all."""
        waiting: list[Part] = []
        size = 0
        for part in self.parts:
            waiting.append(part)
            size += part.chunk.size
            if is_in_order and size >= self._enough_rows(history):
                yield waiting
                waiting, size = [], 0
        if waiting:
            yield waiting

    def _enough_rows(self, history: History) -> int:
        """Return how many rows the next round needs, for its fixed costs to be worth paying.

        A round has work for each case, and for each row and duty that is carried over from the
        last. A carried duty is followed by itself, and costs as much as 100 rows.
        """
        for_duties = min(100 * history.carried_duties, 4 * self._least_rows)
        carried = history.carried_rows, history.carried_duties, len(self.cases) // 16
        return max(self._least_rows, for_duties, *carried)

    def _count_misses_by_one_row(self, norm: str, outcome: Outcome, columns: Columns) -> None:
        """Add to `missed_by_one_row` the duties of other cases that only the latest row makes late.

        With no `now`, the latest row says how much time has passed for all cases, so a wrong time
        there could miss all their duties.

        For example, if all other cases end by 3 May and one row is dated 20 May, it counts their
        missed duties that were due on 10 May, but not those that were due on 1 May.

        Raises:
            TableError: If there are such duties, and that row is over a year after all other cases.
        """
        until = self.ending.until
        is_on_clock = self.plan.rules[norm].deadline.is_on_clock
        if not is_on_clock or until is None or self.now is not None:
            return
        if (runner_up := self._runner_up) is None:
            return
        places, dues = outcome.misses()
        is_another_case = self.cases.highest[columns.case[places]] <= runner_up
        self.missed_by_one_row += int(np.sum((dues >= runner_up) & is_another_case))
        if self.missed_by_one_row and self.latest and until - runner_up > YEAR:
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
        """Put the rows of some parts in the order in which a monitor would take them.

        That is by time; and first by case, unless the rules go across cases.

        Args:
            parts: The rows.
            backwards: Whether rows with equal times are to be read from the bottom up.
            is_in_order: Whether the rows are known to be in order of time, so that they need no
                sorting.

        Returns:
            The steps as columns, and for each step the index of its row among the parts.
        """
        check_time()
        by_part = [(part.case, part.clock, part.chunk.numbers, *part.columns) for part in parts]
        case, clock, rows, *readings = (
            np.concatenate(pieces) if len(pieces) > 1 else pieces[0]
            for pieces in zip(*by_part, strict=True)
        )
        order: Selection = slice(None) if is_in_order else in_time_order(clock, backwards)
        if not self.plan.goes_across:
            by_case = stable_order(case[order])
            order = by_case if isinstance(order, slice) else order[by_case]
        columns = Columns(
            self.plan, self.cells.texts, [column[order] for column in readings], len(case)
        )
        columns.case = case[order]
        columns[self.plan.slots.row] = rows[order] - 1
        for operator in self.plan.opening:
            operator.on_columns(columns)
        return columns, order

    def _batches(
        self, parts: list[Part], columns: Columns, order: Selection, outcomes: dict[str, Outcome]
    ) -> Iterator[Batch]:
        """Yield the verdicts on each part, with the steps put back in the order of its rows.

        `columns` and `order` are from `_in_step_order`, after the history has set every variable.

        Each batch gets a `Recall`, with what the engine cannot work out from one row: its atoms,
        and by norm the number of duties missed there, whether the norm is in doubt (*marked*), and
        whether its degree is.
        """
        plan = self.plan
        places = np.empty(0 if isinstance(order, slice) else columns.size, np.intp)
        places[order] = np.arange(len(places))
        missed, marked = {}, {}
        for name, outcome in outcomes.items():
            misses = np.bincount(outcome.misses().place, minlength=columns.size)
            missed[name] = misses.astype(np.min_scalar_type(misses.max(initial=0)))
            if outcome.marked:
                marked[name] = np.zeros(columns.size, bool)
                marked[name][outcome.marked] = True
        first = 0
        for part in parts:
            rows = slice(first, first + part.chunk.size)
            first += part.chunk.size
            chosen = rows if isinstance(order, slice) else places[rows]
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
    """List the duties that are ready to be shown after a round.

    A missed duty is held back until its late act has been found, or its case has no more rows.
    """
    others = [duty for duty in outcome.ended if duty.status != "violated"]
    return others + acts.follow(columns, outcome.missed) + acts.give_up(is_live)


def in_time_order(clock: Ints, backwards: bool) -> NDArray[np.intp]:
    """Return the order that sorts rows by time, with ties from the bottom up if `backwards`."""
    if backwards:
        return len(clock) - 1 - np.argsort(clock[::-1], kind="stable")
    return np.argsort(clock, kind="stable")
