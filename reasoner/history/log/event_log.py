"""An event log, in two passes.

The first reads the table, and learns each case's last row and the log's latest time. The second
judges the rows. If each case's rows are in order, it holds only a few at a time.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reasoner.core.batch import Batch, Readings, Recall
from reasoner.core.engine import Engine
from reasoner.core.inputs.readings import as_readings, exact_columns
from reasoner.errors import FactError
from reasoner.history.instructions import Assign, Compute
from reasoner.history.log.cases import Cases, order_by_case
from reasoner.history.log.columns import History, Variables
from reasoner.history.log.duties import Ending
from reasoner.history.log.frames import Rows
from reasoner.history.log.spool import Spool
from reasoner.history.monitor.monitor import clock_input
from reasoner.history.monitor.stepping import ticks
from reasoner.history.recipe import Recipe
from reasoner.history.settings import LogSettings
from reasoner.io.time_limit import check_time
from reasoner.tables.cells import CellReader
from reasoner.tables.chunk import Chunk

_LEAST_ROWS = 2**16  # that are judged together


class Part(NamedTuple):
    """Consecutive rows: a `chunk` with the kept columns, and their readings, cases and clocks."""

    chunk: Chunk
    columns: list[Any]
    case: NDArray[Any]
    clock: NDArray[Any]


class Judged(NamedTuple):
    """The verdicts on a part, its rows' cases, and by norm the duties that have been settled."""

    chunk: Chunk
    batch: Batch
    case: NDArray[Any]
    duties: dict[str, Rows]


class EventLog:
    """Give it each chunk of a table by `add`. Then iterate over it for the verdicts."""

    def __init__(self, engine: Engine, cells: CellReader, settings: LogSettings) -> None:
        self.engine, self.cells, self.settings = engine, cells, settings
        self.recipe, self.cases = Recipe(engine, settings.exact_groups), Cases()
        self.parts = Spool[Part]()
        self.rows, self._now = 0, None
        if settings.now is not None:
            if engine.program.timeline.clock_kind == "duration":
                raise FactError("`now` is a time, but each case's clock is a duration of its own")
            self._now = ticks(clock_input(engine.program, "now").from_value(settings.now))

    def add(self, chunk: Chunk, keep: Sequence[str]) -> None:
        columns, program = exact_columns(self.cells.read(chunk)), self.engine.program
        variables = Variables(self.recipe, self.cells.texts, columns, chunk.size)
        variables["clock"] = np.zeros(chunk.size, np.int64)
        for instruction in self.recipe.opening:
            assert isinstance(instruction, Assign | Compute)
            variables.follow(instruction)
        labels = [columns[list(program.inputs).index(name)] for name in program.timeline.case]
        keys = list(map(variables.column, self.recipe.case))
        case = self.cases.add(keys, labels, variables["clock"], chunk.start)
        kept = {name: chunk.columns[name] for name in keep}
        self.parts.add(
            Part(Chunk(chunk.size, kept, start=chunk.start), columns, case, variables["clock"])
        )
        self.rows += chunk.size

    @property
    def ending(self) -> Ending:
        if self.engine.program.timeline.clock_kind != "time" or self.cases.latest is None:
            return Ending(None, self.settings.closed)
        return Ending(
            self.cases.latest[0] if self._now is None else self._now, self.settings.closed
        )

    def in_time_order(self, clock: NDArray[Any]) -> NDArray[np.intp]:
        """An order for rows of the log, in which each case's are its steps."""
        if self.cases.is_backwards:
            return len(clock) - 1 - np.argsort(clock[::-1], kind="stable")
        return np.argsort(clock, kind="stable")

    def __iter__(self) -> Iterator[Judged]:
        history, waiting, size = (
            History(self.engine, self.recipe, len(self.cases), self.ending),
            [],
            0,
        )
        for part in self.parts:
            waiting.append(part)
            size += part.chunk.size
            # Each round has some work for every case and carried row, so it waits for enough rows.
            enough = max(_LEAST_ROWS, history.carried, len(self.cases) // 16)
            if size >= enough and self.cases.is_in_order:
                yield from self._judge(waiting, history)
                waiting, size = [], 0
        yield from self._judge(waiting, history) if waiting else ()

    def _judge(self, parts: list[Part], history: History) -> Iterator[Judged]:
        check_time()
        case, clock, *columns = (
            np.concatenate(pieces) if pieces[1:] else pieces[0]
            for pieces in zip(*((x.case, x.clock, *x.columns) for x in parts), strict=True)
        )
        start, recipe, texts = parts[0].chunk.start, self.recipe, self.cells.texts
        if not self.cases.is_in_order:
            order = self.in_time_order(clock)
            order = order[order_by_case(case[order])]
        else:
            order = order_by_case(case)
        variables = Variables(recipe, texts, [column[order] for column in columns], len(case))
        variables["clock"], rows = clock[order], np.arange(start, start + len(case))[order]
        is_live = self.cases.last_rows >= start + len(case)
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
