"""What an audit of an event log finds by case."""

from collections import Counter
from typing import Any

import numpy as np

from norms_dsl.times import MICROSECONDS
from reasoner.audit.run import Findings
from reasoner.audit.split_key import split_key
from reasoner.audit.summary import MOST_CASES, CostlyCase, Summary
from reasoner.core.inputs.texts import TextInput
from reasoner.history.clock import clock_input
from reasoner.history.log.arrays import numbered, run_starts
from reasoner.history.log.event_log import EventLog


class CaseTally:
    """By case: the `costs`, the `first_rows` with a violation, and for each norm whether it is
    `violated`. By norm with a deadline: how many `duties` had each outcome, and how many of
    all those are `duties_in_doubt`.
    """

    def __init__(self, log: EventLog) -> None:
        self.log, self.costs = log, np.zeros(len(log.cases))
        self.first_rows = np.full(len(log.cases), np.iinfo(np.int64).max)
        self.violated: dict[str, Any] = {}
        self.duties = {name: Counter[str]() for name in log.engine.circuit.deadlines}
        self.duties_in_doubt = Counter[str]()

    def add(self, findings: Findings) -> None:
        chunk, batch, case, _, duties, _ = findings
        rows = np.flatnonzero(batch.total_cost)
        np.add.at(self.costs, case[rows], batch.total_cost[rows])
        np.minimum.at(self.first_rows, case[rows], chunk.numbers[rows])
        for name, costs in batch.costs.items():
            if len(cases := case[rows[costs[rows] > 0]]):
                if name not in self.violated:
                    self.violated[name] = np.zeros(len(self.costs), bool)
                self.violated[name][cases] = True
        for name, settled in duties.items():
            self.duties[name] += settled.statuses
            if name in batch.doubtful_norms:
                self.duties_in_doubt[name] += settled.in_doubt

    def sum_up(self, summary: Summary) -> None:
        """Enter in a summary what is known of the cases, and of the log as a whole."""
        log, violating = self.log, np.flatnonzero(self.costs)
        until, summary.closed = log.ending
        summary.newest_first, summary.later_rows = log.is_backwards, log.rows - log.size
        if until is not None and log.latest and log.engine.circuit.deadlines:
            summary.now = clock_input(log.engine.program, "now").to_python(until / MICROSECONDS)
            summary.now_row = log.latest.row if log.now is None else None
        summary.cases, summary.cases_with_violations = len(self.costs), len(violating)
        summary.violating_cases.update({x: int(own.sum()) for x, own in self.violated.items()})
        summary.duties, summary.duties_in_doubt = self.duties, self.duties_in_doubt
        order = np.lexsort([self.first_rows[violating], -self.costs[violating]])
        summary.costliest = list(map(self._costly, violating[order[:MOST_CASES]].tolist()))

    def _costly(self, case: int) -> CostlyCase:
        inputs, norms = {x.name: x for x in self.log.cells.inputs}, self.log.engine.program.norms
        values = case_values(self.log, case).items()
        return CostlyCase(
            name=", ".join(inputs[name].show(value) for name, value in values),
            norms=[x for x in norms if x in self.violated and self.violated[x][case]],
            cost=float(self.costs[case]),
            first_row=int(self.first_rows[case]),
        )


def tied_rows(log: EventLog) -> int:
    """Under `across cases`, the number of rows whose time is also that of another case's.

    Where all the rules go by one key, a tie matters only between rows that have the same.
    """
    program = log.engine.program
    if not (log.plan.goes_across and program.timeline.clock and log.size):
        return 0
    key = split_key(program)
    places = [list(program.inputs).index(name) for name in (key.inputs if key else ())]
    pieces = ((x.case, x.clock, *(x.columns[place] for place in places)) for x in log.parts)
    case, clock, *keys = map(np.concatenate, zip(*pieces, strict=True))
    for number, place in enumerate(places):
        if isinstance(log.cells.inputs[place], TextInput):
            keys[number] = log.cells.texts.fold(keys[number])
    groups = numbered(keys, log.size)
    order = np.lexsort([clock, groups])
    starts = np.flatnonzero(run_starts(groups[order], clock[order]))
    lowest, highest = (x.reduceat(case[order], starts) for x in (np.minimum, np.maximum))
    return int(np.diff(starts, append=len(case))[lowest < highest].sum())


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
