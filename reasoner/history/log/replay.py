"""Replays rows of a log as the steps of a monitor, so that they can be explained or changed.

To take every earlier step would be slow. So those are judged as columns, as in an audit, and each
of the monitor's operators is given only the steps that it would still remember.

A *trace* is the full record of a judged step. A *run* is one monitor on its way through some cases.
A step's *place* is its index in the run's columns, and its *row* is its number in the log.

A *window* is the operator of a term that looks back. Its *frame* computes it for many steps at
once, and says which of them are still `needed` by later steps. The monitor's `network` holds its
state, and the `Wiring` is its compiled rules. `Visits` takes one norm's duties through just the
steps that concern them. A *lapse* is what becomes of a case's duties after its last step.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple, SupportsInt

import numpy as np

from norms_dsl.diagnostics import wrong_type
from reasoner.core.inputs.facts import as_facts
from reasoner.core.overrides import Overrides
from reasoner.core.trace import Trace
from reasoner.core.verdict import Verdict
from reasoner.errors import FactError, TableError
from reasoner.explain.explanation import Explanation, explain
from reasoner.history.duties.rule import CaseKey
from reasoner.history.expressions import Value
from reasoner.history.log.calendar_frames import frame_of
from reasoner.history.log.columns import Columns
from reasoner.history.log.duty_steps import DutySteps
from reasoner.history.log.event_log import EventLog
from reasoner.history.log.late_acts import LateActs
from reasoner.history.log.outcome import Outcome
from reasoner.history.log.visits import Visits
from reasoner.history.monitor.last_step import LastStep
from reasoner.history.monitor.monitor import Monitor
from reasoner.history.monitor.network import Case
from reasoner.history.monitor.wiring import Wiring
from reasoner.history.operators.latest import Latest
from reasoner.io.time_limit import check_time


class Replayed(NamedTuple):
    """One row of an event log, judged after the steps before it. `Judge.replay` returns one.

    Attributes:
        trace: The full record of the step.
        facts: The row's facts, with any changes.
        before: A monitor as it was just before the step.
    """

    trace: Trace
    facts: dict[str, Value]
    before: Monitor

    @property
    def verdict(self) -> Verdict:
        """The verdict on the row."""
        return self.trace.verdict

    def explain(self, name: str) -> Explanation:
        """Explain why a norm or an argument stood as it did at this row.

        Args:
            name: That norm or argument.

        Returns:
            The explanation, which prints as text.

        Raises:
            NormError: If the rules have no such name.
        """
        return explain(name, self.trace)


class CaseSteps(NamedTuple):
    """The `traces` of some steps of a case, which has `length` steps in all."""

    traces: list[Trace]
    length: int


class Replay:
    """Replays rows of one log, which count from 1 here."""

    def __init__(self, log: EventLog) -> None:
        self._log, self._wiring = log, Wiring(log.plan)

    def row(
        self, row: int, changes: Mapping[str, Value] | None, overrides: Overrides | None
    ) -> Replayed:
        """Replay one row, with `changes` to its facts and under some `overrides`.

        Raises:
            FactError: If a change is to an input that names the case.
            TableError: If there is no such row, or the changed step is refused.
        """
        if not isinstance(row, SupportsInt):
            raise wrong_type("row", "a row's number", row, "the first row is `1`")
        if changes and not isinstance(changes, Mapping):
            raise wrong_type("changes", "a mapping", changes, 'write `{"speed": 30}`')
        changes = dict(changes or {})
        for name in self._log.engine.program.timeline.case:
            if name in changes:
                raise FactError(f"`{name}` names the row's case, so it cannot be changed")
        run = _Run(self._log, self._wiring, self._cases_of([row]))
        (place,) = run.columns.places_of([row - 1]).tolist()
        run.move_to(place)
        facts = run.facts(place) | changes
        before = run.monitor.fork()
        run.take(facts, overrides)
        return Replayed(run.finish()[row], facts, before)

    def traces(self, rows: Collection[int]) -> dict[int, Trace]:
        """Return the trace of each of these rows, by its number."""
        traces: dict[int, Trace] = {}
        for run, cases in self._runs(rows):
            wanted = run.columns.places_of(
                [row - 1 for case_rows in cases.values() for row in case_rows]
            )
            traces |= run.take_all(sorted(wanted.tolist()))
        return traces

    def cases_of(self, rows: Sequence[int], around: int) -> list[CaseSteps]:
        """For each row, return the traces of its case, up to `around` steps on each side."""
        found: dict[int, CaseSteps] = {}
        for run, cases in self._runs(rows):
            shown: dict[int, list[int]] = {}  # by row, the places of the steps around it
            lengths: dict[int, int] = {}
            for case, case_rows in cases.items():
                places = np.flatnonzero(run.columns.case == run.number_of(case)).tolist()
                for row in case_rows:
                    middle = places.index(run.columns.places_of([row - 1])[0])
                    shown[row] = places[max(0, middle - around) : middle + around + 1]
                    lengths[row] = len(places)
            traces = run.take_all(sorted(set().union(*shown.values())))
            for row, places in shown.items():
                nearby = [traces[number + 1] for number in run.columns.row[places].tolist()]
                found[row] = CaseSteps(nearby, lengths[row])
        return [found[row] for row in rows]

    def _runs(self, rows: Collection[int]) -> Iterator[tuple["_Run", dict[int, set[int]]]]:
        """Yield the runs that are needed for these rows, each with its rows by case.

        Each case has a run of its own, unless the rules go across cases.
        """
        by_case = self._cases_of(rows)
        if self._log.plan.goes_across and by_case:
            yield _Run(self._log, self._wiring, by_case), by_case
            return
        for case, case_rows in by_case.items():
            yield _Run(self._log, self._wiring, [case]), {case: case_rows}

    def _cases_of(self, rows: Collection[int]) -> dict[int, set[int]]:
        """Group rows by case. Raises `TableError` if one is not in the log, or after `now`."""
        if beyond := [row for row in rows if not 1 <= row <= self._log.rows]:
            raise TableError(f"there is no row {beyond[0]}: the table has {self._log.rows}")
        cases = defaultdict[int, set[int]](set)
        for chunk, _, case, *_ in self._log.parts:
            for place in np.flatnonzero(np.isin(chunk.numbers, list(rows))):
                cases[int(case[place])].add(chunk.number(place))
        if later := set(rows).difference(*cases.values()):
            raise TableError(
                f"{self._log.place(min(later))} is later than `now`, and so is left out"
            )
        return cases


class _Run:
    """A monitor on its way through the steps of some cases; or of all, if the rules go across."""

    def __init__(self, log: EventLog, wiring: Wiring, cases: Collection[int]) -> None:
        self._log, self._plan = log, log.plan
        self._cases, self.columns = log.columns_of(cases)
        self.monitor = Monitor(wiring, is_simulated=True)
        self._network = self.monitor.network
        self._place = 0  # of the next step
        _, firsts = np.unique(self.columns.case, return_index=True)
        self._labels = self._tuples_of(log.plan.label, firsts)
        self._keys: list[CaseKey] = [
            key if key[1:] else next(iter(key), None)
            for key in self._tuples_of(log.plan.case, firsts)
        ]
        self._visits = [
            Visits(operator.life, self._keys) for operator in self._network.duties.values()
        ]
        self._taken: dict[int, LastStep] = {}  # by place

    def _tuples_of(self, slots: list[int], places: Value) -> list[tuple[Value, ...]]:
        """Return a tuple of these variables' values for the step at each place."""
        return [tuple(map(values.get, slots)) for values in self.columns.values(slots, places)]

    def number_of(self, case: int) -> int:
        """Convert the log's number of a case to its number in `columns`."""
        return int(np.searchsorted(self._cases, case))

    def facts(self, place: int) -> dict[str, Value]:
        """Return the facts of the step at this place, as Python values."""
        inputs = self._log.cells.inputs
        return as_facts([self.columns[slot] for slot in range(len(inputs))], inputs, place)

    def take_all(self, places: list[int]) -> dict[int, Trace]:
        """Take the steps at these ascending places, and return their traces by row, from 1."""
        for place in places:
            self.move_to(place)
            self.take(self.facts(place), None)
        return self.finish()

    def move_to(self, place: int) -> None:
        """Bring the monitor to just before the step at this place."""
        steps = self.columns.between(self._place, place)
        self._place = place
        if not steps.size:
            return
        check_time()
        numbers, lasts = np.unique(steps.case[::-1], return_index=True)
        for number, last in zip(numbers.tolist(), (steps.size - 1 - lasts).tolist(), strict=True):
            case = self._case(number)
            case.steps, case.clock = int(steps.step[last]) + 1, int(steps.clock[last])
        self._network.clock = int(steps.clock[-1])
        self._fill_windows(steps)
        self._follow_duties(steps)

    def _case(self, number: int) -> Case:
        """Return the monitor's state for the case with this number, and create it if it is new."""
        if (key := self._keys[number]) not in self._network.cases:
            self._network.cases[key] = self._network.new_case(key, self._labels[number])
        return self._network.cases[key]

    def _fill_windows(self, steps: Columns) -> None:
        """Give each of the monitor's windows just those of these steps that it would remember."""
        for number, window in enumerate(self._plan.windows):
            frame = frame_of(window, steps)
            needed = frame.needed()
            if (
                window.operator is Latest
                and not window.least
                and not (window.in_steps and window.is_bounded)
            ):
                needed = frame.last_of_each(needed)
            places = frame.places_of(needed)
            owners = steps.case[places].tolist()
            for owner, values in zip(owners, steps.values(window.reads, places), strict=True):
                values.update(window.blank_results)
                self._case(owner).windows[number].step(values, True)

    def _follow_duties(self, steps: Columns) -> None:
        """Take the monitor's duties through those of these steps that concern them."""
        outcomes: dict[str | None, Outcome] = {}
        for visits, plan in zip(self._visits, self._plan.duties, strict=True):
            outcome = outcomes[plan.rule.norm] = Outcome()
            visits.follow(DutySteps(plan, steps), outcome, outcomes.get(plan.rule.primary))

    def take(self, facts: dict[str, Value], overrides: Overrides | None) -> None:
        """Take the step that the monitor has been brought to, with these facts."""
        self._network.rows = row = int(self.columns.row[self._place])
        try:
            self.monitor(facts, overrides)
        except FactError as error:
            raise TableError(f"{self._log.place(row + 1)}: {error.message}", error.help) from None
        step = self.monitor.last_step()
        step.has_rows = True
        step.hold_open_duties()
        self._taken[self._place] = step
        self._place += 1

    def finish(self) -> dict[int, Trace]:
        """Return the traces of the steps that were taken, by row, in the light of the whole log.

        A case's last step is charged with the duties that are missed after it, and each missed duty
        gets its late act, if one came.
        """
        columns = self.columns
        until, closed = self._log.ending
        lasts = [
            step
            for place, step in self._taken.items()
            if not (columns.case[place + 1 :] == columns.case[place]).any()
        ]
        is_global = any(rule.is_global for rule in self._plan.rules.values())
        if lasts and is_global and self._place < columns.size:
            self._follow_duties(columns.between(self._place, columns.size))
        for step in lasts:
            step.lapses += self._network.lapse(
                step.case, until, self._log.ending.closing, row=step.row
            )
            step.hold_open_duties(are_none=closed)
        for name, rule in self._plan.rules.items():
            if missed := [duty for step in self._taken.values() for duty in step.missed(name)]:
                LateActs(rule, self._keys).follow(columns, missed)
        return {step.row + 1: step.trace() for step in self._taken.values()}
