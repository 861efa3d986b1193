"""The state of a monitor: runs a plan's operators on each step, and holds them for each case.

A *plan* is a program compiled to operators, which read and write a step's list of variables,
indexed by *slots*. A *window* is the operator of a term that looks back. Each norm with a deadline
has an operator whose *ledger* holds a *book* of duties for each case. Times are in microseconds.

A *trial* is a step that is judged and then undone. A *lapse* is what becomes of a case's duties
after its last step, as time passes or the case is closed. A case's *alarm* is its earliest
deadline. A term or a norm that goes *across cases* is shared by all of them.

The `Wiring` has what all monitors of these rules share, such as how to read facts and which checks
a step needs. A norm's *life* opens and ends its duties. A *repair* is a norm whose duties open at
the *breaches*, or newly missed duties, of its `primary`. A book's *agenda* is a heap of its
deadlines, and its `possible` duties might be open, had no reading been missing. A step's
`amendments` are what its verdict still lacks: doubt about duties, and the cost of further missed
ones.
"""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from norms_dsl.times import DAY, MICROSECONDS
from reasoner.core.calendar.days import wall_time
from reasoner.core.inputs.dates import is_bare_date
from reasoner.core.inputs.facts import Facts
from reasoner.core.inputs.readings import exact_scalars
from reasoner.core.inputs.texts import differ_in_letter_case, two_spellings
from reasoner.core.overrides import Overrides
from reasoner.core.verdict import Verdict
from reasoner.errors import FactError, OrderError
from reasoner.history.clock import LONGEST_CASE, YEAR, clock_is_no_duration, help_for_a_due_date
from reasoner.history.duties import report as report_bits
from reasoner.history.duties.ledger import Duty
from reasoner.history.duties.operator import DutyOperator, DutyPlan
from reasoner.history.duties.rule import CaseKey, Rule
from reasoner.history.expressions import Value
from reasoner.history.monitor.alarms import Alarms
from reasoner.history.monitor.wiring import Operator, Wiring
from reasoner.history.operators.matched import Matched, start
from reasoner.history.operators.window import Window, WindowOperator
from reasoner.tables.rows import row_as_facts


@dataclass(slots=True, eq=False)
class Case:
    """What is remembered of one case, other than its duties.

    Attributes:
        key: What tells it from the others.
        label: The reading of each input that names it, as its first step gave them.
        windows: The state of each of the plan's windows. Those across cases are shared.
        steps: How many steps it has had.
        clock: The time of the last one.
        is_closed: Whether it is kept only for its duties that go across cases.
        verdict: That of its last step, if the step can still be explained.
        explaining: The variables that explain that step. See `Wiring.explaining`.
        lapses: What has become of its duties since.
    """

    key: CaseKey
    label: tuple[Value, ...]
    windows: Sequence[WindowOperator | Matched]
    steps: int = 0
    clock: int = 0
    is_closed: bool = False
    verdict: Verdict | None = None
    explaining: tuple[Value, ...] = ()
    lapses: "tuple[Lapse, ...]" = ()


class Lapse(NamedTuple):
    """What became of a norm's duties after a case's last step.

    Attributes:
        rule: The norm.
        missed: The duties that were missed.
        is_marked: Whether the norm is in doubt as a result.
        until: The time to which the clock moved on, or None if the case was closed.
    """

    rule: Rule
    missed: Sequence[Duty]
    is_marked: bool
    until: int | None


class Network:
    """Takes the steps of any number of cases.

    Attributes:
        cases: Those that it remembers, by their keys.
        touched: The cases that may have a deadline for which no alarm is set yet.
        alarms: The alarm of each other case that has a deadline on the clock.
        duties: The operator of each norm with a deadline.
        shared: By its place among the plan's windows, the state of each that goes across cases.
        rows: The number of steps so far.
        clock: The time of the last step, where all cases have one order.
        latest: The latest time that a step has had, or to which time has been advanced.
        machine_clock: It gives the real time in seconds. It is None where time is simulated.
        last: The variables, the verdict and the case of the last step.
    """

    def __init__(self, wiring: Wiring) -> None:
        self.wiring, self.plan, self._slots = wiring, wiring.plan, wiring.plan.slots
        self.cases: dict[CaseKey, Case] = {}
        self.touched: dict[CaseKey, None] = {}
        self.duties = {
            duty_plan.rule.norm: DutyOperator(duty_plan, self.touched)
            for duty_plan in self.plan.duties
        }
        self.shared: dict[int, WindowOperator | Matched]
        self.clock: int | None
        self.forget_shared()
        self.rows = 0
        self.last: tuple[list[Value], Verdict, Case] | None = None
        self.latest: int | None = None
        self.machine_clock: Callable[[], float] | None = time.time
        self.alarms = Alarms()
        self._ledgers = [operator.life.ledger for operator in self.duties.values()]
        self._operators = list(self._list_operators())

    def _list_operators(self) -> Iterator[Operator | int]:
        """Yield the `step` method of each operator, or for a window its index in `Case.windows`."""
        places = iter(range(len(self.plan.windows)))
        for operator in self.plan.operators:
            if isinstance(operator, Window):
                yield next(places)
            elif isinstance(operator, DutyPlan):
                yield self.duties[operator.rule.norm].step
            else:
                yield operator.step

    @property
    def open_duties(self) -> int:
        """The number of duties that are open, or missed and not yet reported."""
        return sum(ledger.owed for ledger in self._ledgers)

    def new_case(self, key: CaseKey, label: tuple[Value, ...]) -> Case:
        """Make a case with empty windows, without adding it to `cases`."""
        if not self.plan.windows:
            return Case(key, label, ())
        windows = [
            self.shared.get(place) or start(window)
            for place, window in enumerate(self.plan.windows)
        ]
        return Case(key, label, tuple(windows))

    def as_dict(self, facts: Facts) -> dict[str, Value]:
        """Convert a step's facts in any form, a DataFrame's row included, to a dict by input."""
        engine = self.plan.engine
        return engine.reader.as_dict(row_as_facts(engine.program, facts))

    def step(self, facts: Facts, overrides: Overrides | None, keep: bool) -> Verdict:
        """Check a step's facts and time, run every operator on it, and return its verdict.

        If `keep` is false, the case and its windows stay as they were. Duties still change, so the
        call must be inside a `trial`.

        Raises:
            FactError: If the step is refused, in which case nothing has changed.
        """
        wiring, slots = self.wiring, self._slots
        values = wiring.read(facts if type(facts) is dict else self.as_dict(facts))
        if type(values) is list:
            values += wiring.blank
        else:
            values = exact_scalars(values) + wiring.blank
            values[slots.is_precise] = True
        if overrides:
            values[slots.switches] = self.plan.engine.override_codes.switches(overrides)
        for operator in wiring.opening:
            operator(values, keep)
        # A step that could be refused after its operators have run is tried first.
        if keep and (
            wiring.can_refuse
            or (wiring.counts_work and wiring.horizon.is_near[values[slots.clock] // DAY])
        ):
            with self.trial():
                self.step(facts, overrides, False)

        key = values[slots.case] = wiring.case_key(values) if wiring.case_key else None
        if (case := self.cases.get(key)) is None:
            case = self.new_case(key, wiring.label(values))
        elif wiring.checks_spelling and wiring.label(values) != case.label:
            self.check_spelling(case, wiring.label(values))
        clock, latest = values[slots.clock], self.latest
        if wiring.has_clock and (clock < case.clock or wiring.checks_every_clock):
            self._check_clock(case, clock)
        if latest is not None and clock - latest > YEAR:
            self.check_leap(clock, latest)
        if wiring.due_inputs:
            self._check_due_dates(self.as_dict(facts), clock)
        values[slots.step], values[slots.row] = case.steps, self.rows
        for step in self._operators:
            if type(step) is int:
                case.windows[step].step(values, keep)
            else:
                step(values, keep)  # type: ignore[operator]

        decision = wiring.decisions[wiring.atoms(values)]
        if (verdict := decision.verdict) is None:
            verdict = wiring.graded(decision, values)
        if values[slots.amendments]:
            verdict = wiring.amended(verdict, values)
        if keep:
            if not case.steps or case.is_closed:
                self.cases[key] = case
                case.is_closed = False
            case.steps += 1
            case.clock = self.clock = clock
            case.verdict = verdict
            case.explaining = wiring.pick_explaining(values)
            case.lapses = ()
            self.rows += 1
            if latest is None or clock > latest:
                self.latest = clock
        self.last = values, verdict, case
        return verdict

    def clock_of(self, facts: dict[str, Value]) -> int:
        """Return a step's time without taking it. Raises `FactError` if the facts do not fit."""
        values = exact_scalars(self.wiring.read(facts)) + self.wiring.blank
        for operator in self.wiring.opening:
            operator(values, False)
        return int(values[self._slots.clock])

    @contextmanager
    def trial(self) -> Iterator[None]:
        """At the end of the block, undo all changes to duties and to `last`.

        Steps in the block must be taken with `keep` false.
        """
        last = self.last
        for ledger in self._ledgers:
            ledger.begin_trial()
        try:
            yield
        finally:
            self.last = last
            for operator in self.duties.values():
                operator.life.ledger.end_trial()
                operator.life.ended, operator.life.breaches = [], []

    def check_spelling(self, case: Case, label: Sequence[Value]) -> None:
        """Raise `FactError` if `label` differs from the case's first one in letter case."""
        for place, first in enumerate(case.label):
            other = label[place]
            if first != other and differ_in_letter_case(first, other):
                name = self.plan.engine.program.timeline.case[place]
                raise FactError(*two_spellings(name, first, other))

    def _check_clock(self, case: Case, clock: int) -> None:
        """Raise `FactError` if a step is out of order, or a duration clock is over 30 years."""
        if self.wiring.has_duration_clock and abs(clock) > LONGEST_CASE:
            raise clock_is_no_duration(self.plan.engine.program)
        if self.plan.goes_across:
            if self.clock is not None and clock < self.clock:
                help = "under `across cases`, a monitor takes the steps of all cases in one order"
                raise self._too_early(clock, self.clock, "the last one", help)
        elif clock < case.clock and case.steps:
            help = "a monitor takes each case's steps in order"
            raise self._too_early(clock, case.clock, "its case's last one", help)

    def note_time(self, time: int) -> None:
        """Move `latest` forward to this time, so that `check_leap` allows steps near it."""
        self.latest = time if self.latest is None else max(self.latest, time)

    def check_leap(self, clock: int, latest: int | None) -> None:
        """Raise `FactError` if `clock` is over a year after both the real time and `latest`.

        Such a step would miss its case's duties, and every right one after it would be too early. A
        simulated clock, and one that is a duration, is not checked.
        """
        if self.machine_clock is None or not self.wiring.has_dates:
            return
        if clock - max(latest or 0, self.machine_clock() * MICROSECONDS) > YEAR:
            both = "" if latest is None else f"both the latest one, at {self._shown(latest)}, and "
            raise FactError(
                f"this step, at {self._shown(clock)}, is over a year after {both}the real time",
                "mend its time; or if it is right, first advance the monitor to it",
            )

    def _check_due_dates(self, facts: dict[str, Value], clock: int) -> None:
        """Raise `FactError` if a deadline is a bare date while the step has a time of day.

        As a time, a bare date is the start of its day, so an act later that day would count as
        late.
        """
        for name in self.wiring.due_inputs:
            zone = self.plan.engine.program.timeline.zone
            if is_bare_date(facts.get(name)) and wall_time(clock, zone) % DAY:
                raise FactError(
                    f"`{name}` gives a deadline, but `{facts[name]}` has no time of day",
                    help_for_a_due_date(name),
                )

    def _too_early(self, clock: int, last: int, which: str, help: str) -> FactError:
        """Return the error for a step at `clock`, before the step `which` at the time `last`."""
        now, then = self._shown(clock), self._shown(last)
        return OrderError(
            f"this step, at {now}, is earlier than {which}, at {then}",
            f"{help}; `--lateness` holds a stream's events back to put them in order, and an "
            "audit takes them in any order",
        )

    def _shown(self, clock: int) -> str:
        """Format a time for a message."""
        return self.wiring.clock_input.show(self.wiring.time_of(clock))

    def advance(self, until: int) -> Iterator[tuple[Case, list[Lapse]]]:
        """Let time pass up to `until`, and yield each case whose alarm rings, with its lapses.

        A closed case is forgotten once it has no duties left.
        """
        for key in self.touched:
            self._set_alarm(key)
        self.touched.clear()
        if self.wiring.counts_work:
            self.try_lapses(map(self.cases.__getitem__, self.alarms.due(until)), until, ())
        self.note_time(until)
        for key, _ in self.alarms.ring(until):
            case = self.cases[key]
            yield case, self.lapse(case, until, ())
            self._set_alarm(key)
            if case.is_closed and not any(key in ledger.books for ledger in self._ledgers):
                del self.cases[key]

    def try_lapses(
        self, cases: Iterable[Case], until: int | None, closing: Collection[str]
    ) -> None:
        """Run `lapse` on these cases as a trial, so that any error comes before a change.

        The error would be for a repair whose deadline the calendar cannot count.
        """
        with self.trial():
            for case in cases:
                self.lapse(case, until, closing)

    def _set_alarm(self, key: CaseKey) -> None:
        """Set a case's alarm for the earliest of its deadlines on the clock, if it has any."""
        dues = []
        for operator in self.duties.values():
            book, rule = operator.life.ledger.books.get(key), operator.plan.rule
            if book and rule.deadline.is_on_clock:
                if rule.is_global:  # its agenda is that of all cases
                    possible = () if rule.deadline.is_loose else book.possible
                    dues += [duty.due for duty in (*book.open, *book.missed, *possible)]
                elif book.agenda:
                    dues.append(book.agenda[0][0])
        earliest = min((due for due in dues if due is not None), default=None)
        if earliest is not None:
            self.alarms.set(key, earliest)

    def close(self, case: Case, closing: Collection[str], keeps_across: bool) -> list[Lapse]:
        """End a case and forget it, and return its lapses.

        Args:
            case: The case.
            closing: The kinds of deadline, such as `"within"`, whose open duties are missed.
            keeps_across: Whether the duties that other cases can still meet stay open. If there are
                any, an empty case that `is_closed` is kept for them.
        """
        kept = {
            name
            for name, rule in self.plan.rules.items()
            if keeps_across and rule.matches and rule.matches[0].is_across
        }
        lapses = self.lapse(case, None, closing, kept)
        for name, operator in self.duties.items():
            if name not in kept:
                operator.life.forget(case.key, "closed")
                operator.life.ended.clear()
        del self.cases[case.key]
        self.touched.pop(case.key, None)
        self.alarms.cancel(case.key)
        if any(case.key in ledger.books for ledger in self._ledgers):
            stub = self.cases[case.key] = self.new_case(case.key, case.label)
            stub.steps, stub.clock, stub.is_closed = case.steps, case.clock, True
            self.touched[case.key] = None
        return lapses

    def note_unseen_steps(self, terms: Collection[str]) -> None:
        """Tell terms that were just added to the rules of the last step that each case has had.

        That step is put into each term's *gap* window, which keeps the term in doubt while it
        reaches back so far.
        """
        for gap in (gap for name, gap in self.plan.gaps.items() if name in terms):
            place = self.plan.windows.index(gap)
            if not gap.is_across:
                cases = (case for case in self.cases.values() if not case.is_closed)
                lasts = [(case.windows[place], case.steps - 1, case.clock) for case in cases]
            else:
                lasts = [] if self.clock is None else [(self.shared[place], 0, self.clock)]
            for window, step, clock in lasts:
                values = list(self.plan.blank)
                values[self._slots.step], values[self._slots.clock] = step, clock
                values[gap.flag] = True
                window.step(values, True)

    def forget_shared(self) -> None:
        """Empty the windows that go across cases, and reset `clock`. No case may be left."""
        self.shared = {
            place: start(window)
            for place, window in enumerate(self.plan.windows)
            if window.is_across
        }
        self.clock = None

    def lapse(
        self,
        case: Case,
        until: int | None,
        closing: Collection[str],
        spared: Collection[str] = (),
        row: int = -1,
    ) -> list[Lapse]:
        """Miss the duties that fall due after a case's last step, and return each norm's lapse.

        Args:
            case: The case.
            until: The time to which its clock moves on, if any.
            closing: The kinds of deadline, such as `"within"`, whose open duties are all missed.
            spared: The norms to which `closing` does not apply.
            row: The row to which the misses are charged, if the steps are those of a log.
        """
        lapses: list[Lapse] = []
        breaches: dict[str | None, list[Duty]] = {}
        for name, operator in self.duties.items():
            life = operator.life
            words = () if name in spared else closing
            missed = breaches.get(life.rule.primary, ())
            report = life.lapse(case.key, case.steps, case.clock, row, until, words, missed)
            if life.ended or report & report_bits.MARKED:
                lapses.append(
                    Lapse(life.rule, life.ended, bool(report & report_bits.MARKED), until)
                )
            breaches[name] = life.breaches
            life.breaches, life.ended = [], []
        return lapses
