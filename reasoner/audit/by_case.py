"""What an audit of an event log finds by case and by duty."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from norms_dsl.times import EARLIEST, LATEST, MICROSECONDS
from reasoner.audit.run import Findings
from reasoner.core.inputs.column import Column
from reasoner.history.log.duties import OUTCOMES, PENDING, VIOLATED
from reasoner.history.log.event_log import EventLog
from reasoner.history.log.frames import Rows
from reasoner.io.arrow import from_numpy, from_texts

_OWN_COLUMNS = ("norm", "status", "opened_row", "ended_row", "opened", "due", "ended", "cost")


class CaseTally:
    """By case: the `costs`, the `first_rows` with a violation, and for each norm whether it is
    `violated`. By norm with a deadline: how many `duties` had each outcome.
    """

    def __init__(self, log: EventLog) -> None:
        self.log, self.costs = log, np.zeros(len(log.cases))
        self.first_rows = np.full(len(log.cases), log.rows + 1)
        self.violated: dict[str, Any] = {}
        self.duties = {name: Counter[str]() for name in log.engine.circuit.deadlines}

    def add(self, findings: Findings) -> None:
        chunk, batch, case, duties, _ = findings
        rows = np.flatnonzero(batch.total_cost)
        np.add.at(self.costs, case[rows], batch.total_cost[rows])
        np.minimum.at(self.first_rows, case[rows], chunk.numbers[rows])
        for name, costs in batch.costs.items():
            if len(cases := case[rows[costs[rows] > 0]]):
                if name not in self.violated:
                    self.violated[name] = np.zeros(len(self.costs), bool)
                self.violated[name][cases] = True
        for name, settled in duties.items():
            counts = np.bincount(settled["outcome"]).tolist()
            self.duties[name].update({x: n for x, n in zip(OUTCOMES, counts, strict=False) if n})


def case_values(log: EventLog, case: int) -> dict[str, Any]:
    """The value of each input that identifies this case."""
    inputs, names = (
        {input.name: input for input in log.cells.inputs},
        log.engine.program.timeline.case,
    )
    return {
        x: inputs[x].to_python(one.item(case))
        for x, one in zip(names, log.cases.labels, strict=True)
    }


def duty_columns(findings: Findings) -> Iterator[dict[str, Column]]:
    """The rows of `norm audit --duties` for the duties that are settled with these findings."""
    for name, duties in findings.duties.items():
        assert findings.log is not None
        yield _columns(findings.log, name, duties)


def _columns(log: EventLog, norm: str, duties: Rows) -> dict[str, Column]:
    program, size = log.engine.program, len(duties["case"])
    deadline = log.recipe.duties[norm].deadline
    cases, places = np.unique(duties["case"], return_inverse=True)
    values = [case_values(log, case) for case in cases.tolist()]
    is_missed, everywhere = duties["outcome"] == VIOLATED, np.ones(size, bool)
    columns: dict[str, Any] = {"norm": from_texts([norm]).take(from_numpy(np.zeros(size, int)))}
    for name in program.timeline.case:
        cells = Column.of([one[name] for one in values])
        columns[f"case.{name}" if name in _OWN_COLUMNS else name] = (
            cells[places] if size else from_texts([])
        )
    columns["status"] = from_texts(OUTCOMES).take(from_numpy(duties["outcome"]))
    columns["opened_row"] = from_numpy(duties["opened_row"] + 1, duties["opened_row"] >= 0)
    columns["ended_row"] = from_numpy(duties["row"] + 1, duties["outcome"] != PENDING)
    if program.timeline.clock:
        columns["opened"] = _times(log, duties["opened"], everywhere)
        columns["due"] = _times(log, duties["due"], everywhere & deadline.is_on_clock)
        columns["ended"] = _times(log, duties["clock"], (duties["outcome"] != PENDING) & ~is_missed)
    columns["cost"] = is_missed * log.engine.weights[norm]
    return {name: Column.of(cells) for name, cells in columns.items()}


def _times(log: EventLog, clocks: Any, are_known: Any) -> Any:
    timeline = log.engine.program.timeline
    kind = pa.timestamp("us", timeline.zone) if timeline.clock_kind == "time" else pa.duration("us")
    has_date = (clocks >= EARLIEST * MICROSECONDS) & (clocks < LATEST * MICROSECONDS)
    return from_numpy(clocks.astype(np.int64), are_known & has_date).view(kind)
