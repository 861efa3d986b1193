"""Counts by case, for the audit of an event log.

A *case* is one order, patient or episode, whose steps are rows of the log. Cases are numbered from
0, and arrays here are indexed by that number.
"""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from norms_dsl.times import MICROSECONDS
from reasoner.audit.run import Findings
from reasoner.audit.split_key import split_key
from reasoner.audit.summary import MOST_CASES, CostlyCase, Summary
from reasoner.core.inputs.texts import TextInput
from reasoner.history.clock import clock_input
from reasoner.history.log.arrays import numbered, run_starts
from reasoner.history.log.event_log import EventLog


class CaseTally:
    """Adds up the findings on an event log by case, and its duties by norm."""

    def __init__(self, log: EventLog) -> None:
        self.log = log
        self._costs = np.zeros(len(log.cases))
        self._first_violations = np.full(len(log.cases), np.iinfo(np.int64).max)  # row numbers
        self._violated: dict[str, NDArray[np.bool_]] = {}  # by norm, if some case violates it
        self._duties = {name: Counter[str]() for name in log.engine.circuit.deadlines}  # by status
        self._duties_in_doubt = Counter[str]()

    def add(self, findings: Findings) -> None:
        """Count the findings on the next chunk."""
        batch = findings.batch
        violating_rows = np.flatnonzero(batch.total_cost)
        cases = findings.case[violating_rows]
        np.add.at(self._costs, cases, batch.total_cost[violating_rows])
        np.minimum.at(self._first_violations, cases, findings.chunk.numbers[violating_rows])
        for name, costs in batch.costs.items():
            violators = cases[costs[violating_rows] > 0]
            if len(violators):
                if name not in self._violated:
                    self._violated[name] = np.zeros(len(self._costs), bool)
                self._violated[name][violators] = True
        for name, settled in findings.duties.items():
            self._duties[name] += settled.statuses
            if name in batch.doubtful_norms:
                self._duties_in_doubt[name] += settled.in_doubt

    def fill_in(self, summary: Summary) -> None:
        """Set the summary's fields about the cases, the duties and the log as a whole."""
        log = self.log
        until, summary.closed = log.ending
        summary.newest_first = log.is_backwards
        summary.later_rows = log.rows - log.size
        if until is not None and log.latest and log.engine.circuit.deadlines:
            summary.now = clock_input(log.engine.program, "now").to_python(until / MICROSECONDS)
            summary.now_row = log.latest.row if log.now is None else None
        violating = np.flatnonzero(self._costs)
        summary.cases = len(self._costs)
        summary.cases_with_violations = len(violating)
        for name, is_violator in self._violated.items():
            summary.violating_cases[name] += int(is_violator.sum())
        summary.duties = self._duties
        summary.duties_in_doubt = self._duties_in_doubt
        costliest_first = np.lexsort([self._first_violations[violating], -self._costs[violating]])
        costliest = violating[costliest_first[:MOST_CASES]].tolist()
        summary.costliest = [self._describe(case) for case in costliest]

    def _describe(self, case: int) -> CostlyCase:
        inputs = {input.name: input for input in self.log.cells.inputs}
        values = case_values(self.log, case)
        norms = self.log.engine.program.norms
        return CostlyCase(
            name=", ".join(inputs[name].show(value) for name, value in values.items()),
            norms=[norm for norm in norms if norm in self._violated and self._violated[norm][case]],
            cost=float(self._costs[case]),
            first_row=int(self._first_violations[case]),
        )


def count_tied_rows(log: EventLog) -> int:
    """Count the rows that have the same time as a row of another case.

    The order of such rows matters only to rules that look `across cases`, so without those this is
    0. If all the rules match rows by one key, only ties between rows with the same key count.
    """
    program = log.engine.program
    if not (log.plan.goes_across and program.timeline.clock and log.size):
        return 0
    key = split_key(program)
    key_indices = [list(program.inputs).index(name) for name in key.inputs] if key else []
    pieces = (
        (part.case, part.clock, *(part.columns[index] for index in key_indices))
        for part in log.parts
    )
    case, clock, *key_columns = map(np.concatenate, zip(*pieces, strict=True))
    for position, index in enumerate(key_indices):
        if isinstance(log.cells.inputs[index], TextInput):  # keys match in any letter case
            key_columns[position] = log.cells.texts.fold(key_columns[position])
    key_numbers = numbered(key_columns, log.size)
    # Sort the rows into groups with one key and one time. A group is tied if its cases differ.
    order = np.lexsort([clock, key_numbers])
    starts = np.flatnonzero(run_starts(key_numbers[order], clock[order]))
    is_tied = np.minimum.reduceat(case[order], starts) < np.maximum.reduceat(case[order], starts)
    sizes = np.diff(starts, append=len(case))
    return int(sizes[is_tied].sum())


def case_values(log: EventLog, case: int) -> dict[str, object]:
    """Return the value of each input that identifies the case with this number."""
    inputs = {input.name: input for input in log.cells.inputs}
    names = log.engine.program.timeline.case
    return {
        name: inputs[name].to_python(readings.item(case))
        for name, readings in zip(names, log.cases.labels, strict=True)
    }
