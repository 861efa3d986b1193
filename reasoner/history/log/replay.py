"""Single cases of a log, taken through a monitor, so that their rows can be explained."""

from collections.abc import Collection, Iterator, Mapping
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from norms_dsl.times import MICROSECONDS
from reasoner.core.inputs.facts import as_facts
from reasoner.core.overrides import Overrides
from reasoner.core.past import Moment
from reasoner.core.trace import Trace
from reasoner.core.verdict import Verdict
from reasoner.errors import FactError, TableError
from reasoner.explain.explanation import Explanation, explain
from reasoner.history.log.event_log import EventLog, in_time_order
from reasoner.history.monitor.monitor import Monitor, clock_input, monitor_class
from reasoner.io.time_limit import check_time


class Replayed(NamedTuple):
    """One row: its `trace` and `facts`, and the monitor as it was `before` that step."""

    trace: Trace
    facts: dict[str, Any]
    before: Monitor

    @property
    def verdict(self) -> Verdict:
        return self.trace.verdict

    def explain(self, name: str) -> Explanation:
        """Why a norm or an argument stood as it did at this row."""
        return explain(name, self.trace)


class Replay:
    """Rows count from 1 here."""

    def __init__(self, log: EventLog) -> None:
        self._log, self._new_monitor = log, monitor_class(log.engine, log.settings.groups)

    def rows(
        self,
        rows: Collection[int],
        changes: Mapping[str, Any] | None = None,
        overrides: Overrides | None = None,
    ) -> dict[int, Replayed]:
        """These rows, each with its case's history. `changes` and `overrides` amend them."""
        found: dict[int, Replayed] = {}
        for name in (x for x in self._log.engine.program.timeline.case if x in (changes or {})):
            raise FactError(f"`{name}` names the row's case, so it cannot be changed")
        for case, wanted in self._cases_of(rows).items():
            monitor, rows_so_far, watched = self._new_monitor(), list[int](), list[Trace]()
            for row, facts, is_last in self._steps(case):
                rows_so_far.append(row)
                if row in wanted:
                    facts, before = facts | dict(changes or {}), copy(monitor)
                try:
                    self._take(monitor, facts, overrides if row in wanted else None, is_last)
                except FactError as error:
                    if changes and found:  # the later steps no longer follow from the changed one
                        break
                    raise TableError(f"row {row}: {error.message}", error.help) from None
                if row in wanted:
                    found[row] = Replayed(_with_rows(monitor.trace(), rows_so_far), facts, before)
                    watched.append(found[row].trace)
                watched = [one for one in watched if _note_late_acts(one, monitor, rows_so_far)]
                if not watched and found.keys() >= wanted:
                    break
        return found

    def case_of(self, row: int, around: int) -> tuple[list[Trace], int]:
        """The steps of this row's case, up to so many on each side of it; and how many it has."""
        (case,) = self._cases_of([row])
        rows = [one for one, _, _ in self._steps(case, with_facts=False)]
        shown = set(rows[max(0, rows.index(row) - around) : rows.index(row) + around + 1])
        monitor, traces = self._new_monitor(), list[Trace]()
        for own, facts, is_last in self._steps(case):
            self._take(monitor, facts, None, is_last)
            traces += [_with_rows(monitor.trace(), rows)] if own in shown else []
            if len(traces) == len(shown):
                break
        return traces, len(rows)

    def _take(
        self, monitor: Monitor, facts: Any, overrides: Overrides | None, is_last: bool
    ) -> None:
        check_time()
        monitor(facts, overrides)
        until, closed = self._log.ending
        if is_last and closed:
            monitor.close()
        elif is_last and until is not None:
            monitor.advance(
                clock_input(self._log.engine.program, "now").to_python(until / MICROSECONDS)
            )

    def _cases_of(self, rows: Collection[int]) -> dict[int, set[int]]:
        if beyond := [row for row in rows if not 1 <= row <= self._log.rows]:
            raise TableError(f"there is no row {beyond[0]}: the table has {self._log.rows}")
        cases: dict[int, set[int]] = {}
        for chunk, _, case, *_ in self._log.parts:
            for place in np.flatnonzero(np.isin(chunk.numbers, list(rows))):
                cases.setdefault(int(case[place]), set()).add(chunk.number(place))
        if later := set(rows).difference(*cases.values()):
            raise TableError(f"row {min(later)} is later than `now`, and so is left out")
        return cases

    def _steps(self, case: int, with_facts: bool = True) -> Iterator[tuple[int, Any, bool]]:
        """The row and the facts of each step of a case, and whether it is the last."""
        pieces = []
        for part in self._log.parts:
            own = np.flatnonzero(part.case == case)
            pieces.append(
                [part.chunk.numbers[own], part.clock[own], *(x[own] for x in part.columns)]
            )
        rows, clock, *columns = map(np.concatenate, zip(*pieces, strict=True))
        order = in_time_order(clock, self._log.is_backwards).tolist()
        for place in order:
            facts = as_facts(columns, self._log.cells.inputs, place) if with_facts else None
            yield int(rows[place]), facts, place == order[-1]


def _with_rows(trace: Trace, rows: list[int]) -> Trace:
    """The trace with the row of each step that it mentions. `rows` has those of its case."""

    def placed(moment: Moment) -> Moment:
        return moment._replace(row=rows[moment.step - 1]) if moment.step else moment

    past = trace.past
    assert past is not None
    duties = {
        name: [story._replace(opened=placed(story.opened)) for story in stories]
        for name, stories in past.duties.items()
    }
    witnesses = {name: placed(moment) for name, moment in past.witnesses.items()}
    return replace(
        trace, past=replace(past, now=placed(past.now), duties=duties, witnesses=witnesses)
    )


def _note_late_acts(trace: Trace, monitor: Monitor, rows: list[int]) -> bool:
    """If the monitor's last step has the act that a missed duty of `trace` lacked, note it there.

    Returns whether any such duty is still without its act.
    """
    lacking = {
        name: [
            n
            for n, x in enumerate(stories)
            if (x.status, x.cause, x.done) == ("violated", "deadline", None)
        ]
        for name, stories in (trace.past.duties.items() if trace.past else ())
    }
    if not any(lacking.values()):
        return False
    later = monitor.trace()
    assert trace.past is not None
    assert later.past is not None
    for name, places in lacking.items():
        if later.truth(trace.circuit.node(trace.circuit.nodes[name]).conduct[0]):
            stories = trace.past.duties[name]
            for place in places:
                stories[place] = stories[place]._replace(done=later.past.now._replace(row=rows[-1]))
    return True
