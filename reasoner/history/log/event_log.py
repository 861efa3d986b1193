"""An event log, in two passes.

The first reads the table, and learns each case's last row and the log's latest time. The second
judges the rows. If each case's rows are in order, it holds only a few at a time.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from norms_dsl.times import MICROSECONDS, SECONDS_IN, show_time
from reasoner.core.batch import Batch, Readings, Recall
from reasoner.core.engine import Engine
from reasoner.core.inputs.readings import as_readings, exact_columns
from reasoner.core.inputs.time_formats import TimeFormats
from reasoner.errors import FactError, TableError
from reasoner.history.instructions import Assign, Compute
from reasoner.history.log.cases import Cases, order_by_case
from reasoner.history.log.columns import History, Variables
from reasoner.history.log.duties import VIOLATED, Ending
from reasoner.history.log.frames import Rows
from reasoner.history.log.labels import LabelCheck
from reasoner.history.log.spool import Spool
from reasoner.history.monitor.monitor import clock_input
from reasoner.history.monitor.stepping import LONGEST_CASE, clock_is_no_duration, ticks
from reasoner.history.recipe import Recipe
from reasoner.history.settings import LogSettings
from reasoner.io.time_limit import check_time
from reasoner.tables.cells import CellReader
from reasoner.tables.chunk import Chunk
from reasoner.tables.table import Table

_YEAR = 366 * SECONDS_IN["day"] * MICROSECONDS


class Part(NamedTuple):
    """Some rows: a `chunk` with the kept columns, and their readings, cases and clocks.

    `shifts` are those of `CellReader`, for local times that could mean two instants.
    """

    chunk: Chunk
    columns: list[Any]
    case: NDArray[Any]
    clock: NDArray[Any]
    shifts: dict[int, NDArray[np.float64]]

    def taken(self, rows: NDArray[np.intp]) -> "Part":
        """Just these of its rows, which keep their numbers."""
        kept = {name: column[rows] for name, column in self.chunk.columns.items()}
        return Part(
            Chunk(len(rows), kept, own_numbers=self.chunk.numbers[rows]),
            [column[rows] for column in self.columns],
            self.case[rows],
            self.clock[rows],
            {place: shifts[rows] for place, shifts in self.shifts.items()},
        )


class Judged(NamedTuple):
    """The verdicts on a part, its rows' cases, and by norm the duties that have been settled."""

    chunk: Chunk
    batch: Batch
    case: NDArray[Any]
    duties: dict[str, Rows]


class EventLog:
    """Give it each chunk of a table by `add`, and `settle` it. Then iterate for the verdicts.

    The table has `rows` rows, of which it judges `size`: the others are later than `now`, which is
    in microseconds. `unclear_cases` have a local time that could mean two instants.
    `missed_by_one_row` counts the duties of other cases that only the log's latest row makes late.
    """

    def __init__(
        self,
        engine: Engine,
        cells: CellReader,
        settings: LogSettings,
        source: object,
        least_rows: int,
    ) -> None:
        self._least_rows = least_rows  # that are judged together
        self.engine, self.cells, self.settings = engine, cells, settings
        self.recipe = Recipe(engine, settings.exact_groups)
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
        self.cases, self.parts, self.size = Cases(), Spool[Part](), 0
        self.unclear_cases: set[int] = set()

    def add(self, chunk: Chunk, keep: Sequence[str]) -> None:
        columns = exact_columns(self.cells.read(chunk))
        kept = Chunk(chunk.size, {name: chunk.columns[name] for name in keep})
        part = self._enter(kept, columns, self.cells.shifts)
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
            self._enter(part.chunk, part.columns, part.shifts)

    def shifted(self, part: Part, shifts: Mapping[int, NDArray[np.float64]]) -> Part:
        """The part with some seconds added to the times of the inputs at these places."""
        columns = list(part.columns)
        for place, seconds in shifts.items():
            columns[place] = np.rint((columns[place] + seconds) * MICROSECONDS) / MICROSECONDS
        return part._replace(columns=columns, clock=self._opened(columns, part.chunk.size)["clock"])

    def rows_of(self, cases: Collection[int]) -> Part:
        """All the rows of some cases, as one part with no kept columns."""
        is_wanted = np.zeros(len(self.cases), bool)
        is_wanted[list(cases)] = True
        parts = [part.taken(np.flatnonzero(is_wanted[part.case])) for part in self.parts]
        numbers, case, clock, *columns = map(
            np.concatenate,
            zip(*((x.chunk.numbers, x.case, x.clock, *x.columns) for x in parts), strict=True),
        )
        shifts = {
            place: np.concatenate([x.shifts.get(place, np.zeros(x.chunk.size)) for x in parts])
            for place in {place for part in parts for place in part.shifts}
        }
        return Part(Chunk(len(case), {}, own_numbers=numbers), columns, case, clock, shifts)

    def verdicts_on(self, cases: Part, backwards: bool) -> Batch:
        """The verdicts on all the rows of some cases, if the log runs this way."""
        history = History(self.engine, self.recipe, len(self.cases), self.ending)
        (judged,) = self._judge([cases], history, backwards, is_in_order=False)
        return judged.batch

    def _enter(self, chunk: Chunk, columns: list[Any], shifts: dict[int, Any]) -> Part:
        variables = self._opened(columns, chunk.size)
        keys, clock = list(map(variables.column, self.recipe.case)), variables["clock"]
        case = self.cases.add(keys, self._label_columns(columns), clock, self.size)
        self.parts.add(part := Part(replace(chunk, start=self.size), columns, case, clock, shifts))
        self.size += chunk.size
        for seconds in shifts.values():
            self.unclear_cases.update(case[seconds != 0].tolist())
        return part

    def _opened(self, columns: list[Any], size: int) -> Variables:
        """The variables of some rows, with their `clock`."""
        variables = Variables(self.recipe, self.cells.texts, columns, size)
        variables["clock"] = np.zeros(size, np.int64)
        for instruction in self.recipe.opening:
            assert isinstance(instruction, Assign | Compute)
            variables.follow(instruction)
        return variables

    def _label_columns(self, columns: list[Any]) -> list[Any]:
        program = self.engine.program
        return [columns[list(program.inputs).index(name)] for name in program.timeline.case]

    @property
    def ending(self) -> Ending:
        if self.engine.program.timeline.clock_kind != "time" or self.cases.latest is None:
            return Ending(None, self.settings.closed)
        return Ending(self.cases.latest[0] if self.now is None else self.now, self.settings.closed)

    def __iter__(self) -> Iterator[Judged]:
        history = History(self.engine, self.recipe, len(self.cases), self.ending)
        is_in_order = not self.is_backwards and not self.cases.within.falls
        for parts in self._rounds(history, is_in_order):
            for judged in self._judge(parts, history, self.is_backwards, is_in_order):
                self._count_misses_by_one_row(judged.duties)
                yield judged

    def _rounds(self, history: History, is_in_order: bool) -> Iterator[list[Part]]:
        """The parts that are judged together: all of them, unless the log is in order."""
        waiting, size = list[Part](), 0
        for part in self.parts:
            waiting.append(part)
            size += part.chunk.size
            # Each round has some work for every case and carried row, so it waits for enough rows.
            if is_in_order and size >= max(
                self._least_rows, history.carried, len(self.cases) // 16
            ):
                yield waiting
                waiting, size = [], 0
        if waiting:
            yield waiting

    def _count_misses_by_one_row(self, duties: Mapping[str, Rows]) -> None:
        """With no `now`, the latest row says how much time has passed for all cases, so a wrong
        time there could miss all their duties. One that stands over a year apart is refused.
        """
        until, closed = self.ending
        if not duties or until is None or closed or self.now is not None or len(self.cases) < 2:
            return
        last_case, others = self.cases.highest.argmax(), np.partition(self.cases.highest, -2)[-2]
        for name, settled in duties.items():
            if self.recipe.duties[name].deadline.is_on_clock:
                is_late = (settled["outcome"] == VIOLATED) & (settled["due"] >= others)
                self.missed_by_one_row += int(np.sum(is_late & (settled["case"] != last_case)))
        if self.missed_by_one_row and self.cases.latest and until - others > _YEAR:
            when = show_time(until / MICROSECONDS, self.engine.program.timeline.zone)
            raise TableError(
                f"row {self.cases.latest[1] + 1}, at {when}, is over a year after the rows of all "
                "other cases, and it alone would make their duties late",
                "mend its time; or say up to when deadlines are to be checked, with `--now`",
            )

    def _judge(
        self, parts: list[Part], history: History, backwards: bool, is_in_order: bool
    ) -> Iterator[Judged]:
        check_time()
        case, clock, *columns = (
            np.concatenate(pieces) if pieces[1:] else pieces[0]
            for pieces in zip(*((x.case, x.clock, *x.columns) for x in parts), strict=True)
        )
        start, recipe, texts = parts[0].chunk.start, self.recipe, self.cells.texts
        if not is_in_order:
            order = in_time_order(clock, backwards)
            order = order[order_by_case(case[order])]
        else:
            order = order_by_case(case)
        variables = Variables(recipe, texts, [column[order] for column in columns], len(case))
        variables["clock"] = clock[order]
        rows = np.concatenate([part.chunk.numbers for part in parts])[order] - 1
        is_live = (self.cases.last_rows >= start + len(case)) & is_in_order
        outcomes = history.follow(variables, case[order], rows, is_live)

        duties = {}
        for name, outcome in outcomes.items():
            places = outcome.settled["place"]
            duties[name] = outcome.settled | {
                "row": rows[places],
                "clock": variables["clock"][places],
            }
        places = np.empty(0 if isinstance(order, slice) else len(case), np.intp)
        places[order] = np.arange(len(places))
        for part in parts:
            chunk, own = (
                part.chunk,
                slice(first := part.chunk.start - start, first + part.chunk.size),
            )
            chosen: Any = own if isinstance(order, slice) else places[own]
            recalled = (variables.column(name)[chosen] for name in recipe.readings[len(columns) :])
            readings = Readings(
                as_readings([*part.columns, *recalled]), chunk.size, self.cells.inputs, texts
            )
            recall = Recall(
                [variables.column(name)[chosen] for name in recipe.atoms],
                {name: outcome.missed[chosen] for name, outcome in outcomes.items()},
                {name: variables.column(x, bool)[chosen] for name, x in recipe.doubts.items()},
            )
            batch = Batch(self.engine, readings, chunk.place, recall)
            yield Judged(chunk, batch, part.case, duties if part is parts[-1] else {})


def in_time_order(clock: NDArray[Any], backwards: bool) -> NDArray[np.intp]:
    """An order for rows of a log that runs this way, in which each case's are its steps."""
    if backwards:
        return len(clock) - 1 - np.argsort(clock[::-1], kind="stable")
    return np.argsort(clock, kind="stable")
