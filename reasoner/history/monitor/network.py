"""A plan's operators, with their state for each case. This is what a monitor runs."""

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
from reasoner.history.duties import report as r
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

    Some were `missed` as its clock moved on `until` then, or else as it was closed.
    """

    rule: Rule
    missed: Sequence[Duty]
    is_marked: bool
    until: int | None


class Network:
    """Takes the steps of any number of cases.

    Attributes:
        cases: Those that it remembers, by their keys.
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
        self.touched: dict[CaseKey, None] = {}  # the cases with a deadline that has no alarm yet
        self.duties = {x.rule.norm: DutyOperator(x, self.touched) for x in self.plan.duties}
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
        """Each of the plan's operators. A window is given by its place among a case's own."""
        places = iter(range(len(self.plan.windows)))
        for step in self.plan.steps:
            if isinstance(step, Window):
                yield next(places)
            elif isinstance(step, DutyPlan):
                yield self.duties[step.rule.norm].step
            else:
                yield step.step

    @property
    def open_duties(self) -> int:
        """The number of duties that are open, or missed and not yet reported."""
        return sum(ledger.owed for ledger in self._ledgers)

    def new_case(self, key: CaseKey, label: tuple[Value, ...]) -> Case:
        """A case that has had no step, and is not remembered yet."""
        if not self.plan.windows:
            return Case(key, label, ())
        windows = [self.shared.get(n) or start(x) for n, x in enumerate(self.plan.windows)]
        return Case(key, label, tuple(windows))

    def as_dict(self, facts: Facts) -> dict[str, Value]:
        """A step's facts in any form, a DataFrame's row included, by the names of their inputs."""
        engine = self.plan.engine
        return engine.reader.as_dict(row_as_facts(engine.program, facts))

    def step(self, facts: Facts, overrides: Overrides | None, keep: bool) -> Verdict:
        """Judge a step. One that is not to be kept must be taken within a `trial`."""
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
                self.cases[key], case.is_closed = case, False
            case.steps += 1
            case.clock = self.clock = clock
            case.verdict, case.explaining, case.lapses = verdict, wiring.pick_explaining(values), ()
            self.rows += 1
            if latest is None or clock > latest:
                self.latest = clock
        self.last = values, verdict, case
        return verdict

    def clock_of(self, facts: dict[str, Value]) -> int:
        """The time of a step. Raises `FactError` if its facts do not fit the inputs."""
        values = exact_scalars(self.wiring.read(facts)) + self.wiring.blank
        for operator in self.wiring.opening:
            operator(values, False)
        return int(values[self._slots.clock])

    @contextmanager
    def trial(self) -> Iterator[None]:
        """Undo, at the end of the block, all that its steps have done. They must not be kept."""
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
        """Raise if a step's `label` spells its case's name in other letter case than before."""
        for place, first in enumerate(case.label):
            if first != (other := label[place]) and differ_in_letter_case(first, other):
                name = self.plan.engine.program.timeline.case[place]
                raise FactError(*two_spellings(name, first, other))

    def _check_clock(self, case: Case, clock: int) -> None:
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
        """Take it that this time has come, so that a step there is no leap."""
        self.latest = time if self.latest is None else max(self.latest, time)

    def check_leap(self, clock: int, latest: int | None) -> None:
        """Raise if a time is over a year after both the real time and the `latest` one, if any.

        Such a step would miss its case's duties, and every right one after it would be too early.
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
        """A time with only a date is that day's start, so an act later that day would be late."""
        for name in self.wiring.due_inputs:
            zone = self.plan.engine.program.timeline.zone
            if is_bare_date(facts.get(name)) and wall_time(clock, zone) % DAY:
                raise FactError(
                    f"`{name}` gives a deadline, but `{facts[name]}` has no time of day",
                    help_for_a_due_date(name),
                )

    def _too_early(self, clock: int, last: int, which: str, help: str) -> FactError:
        now, then = self._shown(clock), self._shown(last)
        return OrderError(
            f"this step, at {now}, is earlier than {which}, at {then}",
            f"{help}; `--lateness` holds a stream's events back to put them in order, and an "
            "audit takes them in any order",
        )

    def _shown(self, clock: int) -> str:
        return self.wiring.clock_input.show(self.wiring.time_of(clock))

    def advance(self, until: int) -> Iterator[tuple[Case, list[Lapse]]]:
        """Let time pass in every case. Gives each one that has a deadline before then."""
        for key in self.touched:
            self._set_alarm(key)
        self.touched.clear()
        if self.wiring.counts_work:
            self.try_lapses(map(self.cases.__getitem__, self.alarms.due(until)), until, ())
        self.note_time(until)
        for key, _ in self.alarms.ring(until):
            yield (case := self.cases[key]), self.lapse(case, until, ())
            self._set_alarm(key)
            if case.is_closed and not any(key in ledger.books for ledger in self._ledgers):
                del self.cases[key]

    def try_lapses(
        self, cases: Iterable[Case], until: int | None, closing: Collection[str]
    ) -> None:
        """Raise now, before anything changes, if a repair's deadline could not be counted."""
        with self.trial():
            for case in cases:
                self.lapse(case, until, closing)

    def _set_alarm(self, key: CaseKey) -> None:
        dues = []
        for operator in self.duties.values():
            book, rule = operator.life.ledger.books.get(key), operator.plan.rule
            if book and rule.deadline.is_on_clock:
                if rule.is_global:  # its agenda is that of all cases
                    possible = () if rule.deadline.is_loose else book.possible
                    dues += [duty.due for duty in (*book.open, *book.missed, *possible)]
                elif book.agenda:
                    dues.append(book.agenda[0][0])
        if (due := min((due for due in dues if due is not None), default=None)) is not None:
            self.alarms.set(key, due)

    def close(self, case: Case, closing: Collection[str], keeps_across: bool) -> list[Lapse]:
        """End a case, which misses the duties whose deadlines have one of the `closing` words.

        With `keeps_across`, the duties that other cases can still meet stay open.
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
            rest = self.cases[case.key] = self.new_case(case.key, case.label)
            rest.steps, rest.clock, rest.is_closed = case.steps, case.clock, True
            self.touched[case.key] = None
        return lapses

    def note_unseen_steps(self, terms: Collection[str]) -> None:
        """Tell some terms, which begin now, of the last step that each case has had."""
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
        """Start the windows that go across cases anew. No case may be left."""
        self.shared = {n: start(x) for n, x in enumerate(self.plan.windows) if x.is_across}
        self.clock = None

    def lapse(
        self,
        case: Case,
        until: int | None,
        closing: Collection[str],
        spared: Collection[str] = (),
        row: int = -1,
    ) -> list[Lapse]:
        """Go on from a case's last step. See `Life.lapse`; `spared` norms are not closed."""
        lapses: list[Lapse] = []
        breaches: dict[str | None, list[Duty]] = {}
        for name, operator in self.duties.items():
            life, words = operator.life, () if name in spared else closing
            missed = breaches.get(life.rule.primary, ())
            report = life.lapse(case.key, case.steps, case.clock, row, until, words, missed)
            if life.ended or report & r.MARKED:
                lapses.append(Lapse(life.rule, life.ended, bool(report & r.MARKED), until))
            breaches[name], life.breaches, life.ended = life.breaches, [], []
        return lapses
