"""Turns what a monitor recorded of a step into a verdict, and into a trace for explanations.

The record is the step's list of variables, which are indexed by the slots of the plan. A *lapse* is
what happened to a norm's duties after a case's last step, as time passed or the case was closed.
Duties that are missed then are charged to that last step. A *story* describes one duty in a trace,
and a *moment* is a step's number, time and row as users see them.

A *term* is an expression that looks back, and `plan.shown` has the window that explains each. That
window's *evidence* is either an `Entry`, the one step that decided it, called its *witness*; or
`Contents`, the number of its steps and the latest few. A norm is *marked* if a missing reading
leaves it in doubt. The *switches* are the step's overrides, and a *book* holds one case's duties.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from heapq import nsmallest

from norms_dsl.caching import cached_property
from norms_dsl.times import MICROSECONDS
from reasoner.core.inputs.kinds import UNKNOWN, typed
from reasoner.core.inputs.readings import as_readings
from reasoner.core.overrides import SETTINGS
from reasoner.core.past import DutyStory, Moment, Past, StepsBehind
from reasoner.core.trace import Trace
from reasoner.core.verdict import UNKNOWN_BIT, VALUE_BITS, Verdict
from reasoner.history.duties.counting import count_of
from reasoner.history.duties.ledger import Duty
from reasoner.history.duties.rule import Rule
from reasoner.history.duties.shown_keys import shown_key
from reasoner.history.expressions import Value
from reasoner.history.monitor.network import Case, Lapse, Network
from reasoner.history.operators.sliding import Contents
from reasoner.history.operators.window import Entry
from reasoner.history.plan import Plan

_MOST_OPEN = 100  # of one norm's duties, in a trace
_BY_A_STEP = "complied", "defeated", "undecided"  # the endings that only a step can bring


@dataclass
class LastStep:
    """The record of one step.

    Attributes:
        network: The monitor's state.
        values: The step's variables.
        own_verdict: The verdict that it got when it was taken.
        case: Its case.
        lapses: What has become of that case's duties since.
        has_rows: Whether the steps are the rows of a log, so that moments give their row numbers.
    """

    network: Network
    values: list[Value]
    own_verdict: Verdict
    case: Case
    lapses: list[Lapse] = field(default_factory=list)
    has_rows: bool = False
    _held: dict[str, dict[Duty, DutyStory]] = field(default_factory=dict)

    @property
    def row(self) -> int:
        """Its number among the steps of all cases, from 0."""
        return int(self.values[self.network.plan.slots.row])

    def missed(self, norm: str) -> list[Duty]:
        """List a norm's missed duties that are charged to this step, with those of its lapses."""
        lapsed = (duty for lapse in self.lapses if lapse.rule.norm == norm for duty in lapse.missed)
        return [*(duty for duty in self.ended(norm) if duty.status == "violated"), *lapsed]

    def hold_open_duties(self, are_none: bool = False) -> None:
        """Freeze the duties that its trace lists as open, so that later steps do not change them.

        Duties that an earlier call froze stay listed, if a step of another case has since ended
        them.

        Args:
            are_none: Whether to list no duty as open now, because the case is closed.
        """
        for name, rule in self.network.plan.rules.items():
            held = self._held.get(name, {}).items()
            ended = {
                duty: story for duty, story in held if getattr(duty, "status", None) in _BY_A_STEP
            }
            self._held[name] = ended | ({} if are_none else self._open_duties(rule))

    @property
    def verdict(self) -> Verdict:
        """Its verdict, charged with the duties that have been missed since."""
        verdict, weights = self.own_verdict, self.network.plan.engine.weights
        for rule, missed, is_marked, _ in self.lapses:
            if missed:
                verdict = verdict.with_missed({rule.norm: len(missed)}, weights)
            if is_marked:
                verdict = verdict.with_marks([rule.norm])
        return verdict

    def ended(self, norm: str) -> Sequence[Duty]:
        """Return the duties of a norm that the step itself ended, or showed to be missed."""
        duties: Sequence[Duty] = self.values[self.network.plan.rules[norm].ended]
        return duties

    def trace(self) -> Trace:
        """Build the step's trace: the engine's decision, with the history behind it."""
        plan, values = self.network.plan, self.values
        engine, switches = plan.engine, values[plan.slots.switches]
        state = bytearray(engine.decide([values[atom] for atom in plan.atoms], switches).state)
        verdict = self.verdict
        for name in verdict.unknown:
            state[engine.layout.norms[name]] |= UNKNOWN_BIT
        readings = [
            min(values[slot] & VALUE_BITS, UNKNOWN)
            if input.declaration.kind == "flag"
            else values[slot]
            for slot, input in zip(plan.readings, engine.inputs, strict=True)
        ]
        settings = map(SETTINGS.__getitem__, switches)
        overrides = dict(zip(engine.program.norms, settings, strict=True))
        trace = engine.trace_of(as_readings(readings), overrides, bytes(state), verdict)
        return replace(trace, past=self._past())

    def _past(self) -> Past:
        """Collect what explanations say of history: the steps behind each term, and the duties."""
        plan, values = self.network.plan, self.values
        witnesses, behind = {}, {}
        for name, window in plan.shown.items():
            evidence = values[window.evidence]
            is_own_case = not window.is_across
            if isinstance(evidence, Entry):
                witnesses[name] = self._moment_of(evidence, is_own_case)
            elif isinstance(evidence, Contents) and evidence.latest:
                latest = tuple(self._moment_of(entry, is_own_case) for entry in evidence.latest)
                behind[name] = StepsBehind(evidence.steps, latest)
        untils = [lapse.until for lapse in self.lapses if lapse.until is not None]
        return Past(
            now=self._now,
            duties={name: list(self._stories(rule)) for name, rule in plan.rules.items()},
            witnesses=witnesses,
            doubted=frozenset(name for name, slot in plan.doubted.items() if values[slot]),
            moved_to=untils[-1] / MICROSECONDS if untils else None,
            behind=behind,
        )

    @cached_property
    def _now(self) -> Moment:
        """The moment of this step."""
        slots, values = self.network.plan.slots, self.values
        return self._moment(values[slots.step], values[slots.clock], values[slots.row])

    def _moment_of(self, entry: Entry, is_own_case: bool) -> Moment:
        """Return the moment of a step that a window holds.

        Unless `is_own_case`, it may be of another case, so its number within its case is left out.
        """
        if not is_own_case and entry.row == self.values[self.network.plan.slots.row]:
            return self._now
        return self._moment(entry.step if is_own_case else None, entry.clock, entry.row)

    def _moment(self, step: int | None, clock: int | None, row: int | None) -> Moment:
        """Convert a step and a row to count from 1, and a clock to seconds.

        The row is given only for a log, or where the rules mix the steps of several cases.
        """
        has_rows = self.has_rows or self.network.plan.goes_across
        return Moment(
            None if step is None else step + 1,
            clock / MICROSECONDS if clock is not None and self.network.wiring.has_clock else None,
            row + 1 if row is not None and has_rows else None,
        )

    def _stories(self, rule: Rule) -> Iterator[DutyStory]:
        """Yield a norm's duties: those that ended here, those missed since, and the open ones."""
        ended = sorted(self.ended(rule.norm), key=lambda duty: duty.status != "violated")
        yield from (self._story(rule, duty, duty.status) for duty in ended)
        for lapse in (lapse for lapse in self.lapses if lapse.rule is rule):
            cause = "closed" if lapse.until is None else "clock"
            yield from (self._story(rule, duty, "violated", cause) for duty in lapse.missed)
        yield from (self._held[rule.norm] if self._held else self._open_duties(rule)).values()

    def _open_duties(self, rule: Rule) -> dict[Duty, DutyStory]:
        """Describe the case's open duties of a norm, soonest first, and at most `_MOST_OPEN`."""
        book = self.network.duties[rule.norm].life.ledger.books.get(self.case.key)
        soonest = nsmallest(
            _MOST_OPEN, book.open if book else (), lambda duty: (duty.due or 0, duty.serial)
        )
        return {duty: self._story(rule, duty, "pending") for duty in soonest}

    def _story(self, rule: Rule, duty: Duty, status: Value, cause: str = "deadline") -> DutyStory:
        """Describe one duty with this status. `cause` says what made it late, if it was missed."""
        plan = self.network.plan
        is_own_case = duty.book.case == self.case.key
        due = None
        if duty.due is not None:
            is_on_clock = rule.deadline.is_on_clock
            due = self._moment(None, duty.due, None) if is_on_clock else Moment(duty.due + 1)
        other = None if is_own_case else self.network.cases.get(duty.book.case)
        origin, done = duty.origin, duty.done
        return DutyStory(
            opened=self._moment(duty.step, duty.clock, duty.row),
            due=due,
            status=status,
            cause=cause,
            done=done and self._moment(done.step, done.clock, done.row),
            key=shown_key(plan.engine.program, rule, duty),
            case=label_of(plan, other) if other else None,
            origin=self._moment(origin.step, origin.clock, origin.row) if origin else None,
            in_doubt=duty.in_doubt,
            counted=count_of(rule, duty),
        )


def last_step_of(network: Network, case: Case) -> LastStep:
    """Rebuild the record of a case's last step, from the variables that the case has kept.

    The case must still have its `verdict`.
    """
    assert case.verdict is not None
    values = list(network.plan.blank)
    for slot, value in zip(network.wiring.explaining, case.explaining, strict=True):
        values[slot] = value
    return LastStep(network, values, case.verdict, case, list(case.lapses))


def label_of(plan: Plan, case: Case) -> tuple[Value, ...]:
    """Return the Python value of each input that names a case."""
    program = plan.engine.program
    inputs = (typed(program.inputs[name]) for name in program.timeline.case)
    return tuple(
        input.to_python(reading) for input, reading in zip(inputs, case.label, strict=True)
    )
