"""What all the monitors of one plan share: how they read a step, and reach its verdict.

A *plan* is a program compiled to operators, which read and write a step's list of variables,
indexed by *slots*. They end by setting the *atoms*, from which the engine makes a *decision*.

An atom is a flag or a comparison, and the decision has every norm's status. It lacks a verdict
where a cost depends on a norm's *degree*, the amount after its `by`. The `switches` are a step's
overrides. Its `amendments` pair some norms with a *report*, whose bits say what the step did to
their duties, and `MARKED` there means that a missing reading leaves the norm in doubt.
"""

from collections.abc import Callable, Iterator
from operator import itemgetter

from norms_dsl.caching import Memo, cached_property
from norms_dsl.syntax.printer import identity
from norms_dsl.times import MICROSECONDS
from reasoner.core.engine import Decision
from reasoner.core.inputs.base import TypedInput
from reasoner.core.inputs.readings import as_readings
from reasoner.core.picking import picker
from reasoner.core.verdict import Verdict
from reasoner.history.clock import clock_input
from reasoner.history.duties import report as report_bits
from reasoner.history.expressions import Slot, Value
from reasoner.history.monitor.horizon import Horizon
from reasoner.history.plan import Plan

Operator = Callable[[list[Value], bool], None]


class Wiring:
    """The lookups, flags and caches that a monitor needs at each step, computed once for a plan.

    Attributes:
        plan: The compiled rules.
        read: Converts a step's facts to the readings that its variables start with.
        blank: The initial values of the variables after those.
        opening: The operators that give a step its clock and its case.
        case_key: Picks the key of a step's case from its variables. It is None with no `case` line.
        label: Picks the readings that name its case.
        atoms: Picks its overrides, and then its atoms.
        decisions: The engine's decision for each result of `atoms`, cached.
        has_clock: Whether the rules have a clock.
        has_duration_clock: Whether that is a duration since the case began.
        has_dates: Whether it is a time or a date.
        checks_every_clock: Whether a step's time needs checking even if it is in order in its case.
        checks_spelling: Whether a case's name in other letter case is an error.
        can_refuse: Whether a step can be refused after the operators have seen it.
        horizon: Says on which days the calendar might refuse a step.
        counts_work: Whether it ever might.
        due_inputs: The time inputs that give a deadline.
        named_slots: The variables that a snapshot keeps of a last step, each with a stable name.
        explaining: The variables that each case keeps of its last step, to explain it.
        pick_explaining: Picks those.
    """

    def __init__(self, plan: Plan) -> None:
        engine, program = plan.engine, plan.engine.program
        self.plan = plan
        self.read = engine.reader.read
        self.blank = plan.blank[len(program.inputs) :]
        self.opening: list[Operator] = [operator.step for operator in plan.opening]
        self.case_key = itemgetter(*plan.case) if plan.case else None
        self.has_clock = program.timeline.clock is not None
        self.has_duration_clock = program.timeline.clock_kind == "duration"
        self.checks_every_clock = self.has_duration_clock or plan.goes_across
        self.label = picker(plan.label)
        kinds = [program.inputs[name].kind for name in program.timeline.case]
        self.checks_spelling = plan.groups == "strict" and "text" in kinds
        # With no atoms, the overrides are read twice, so that the getter still returns a tuple.
        self.atoms = itemgetter(plan.slots.switches, *plan.atoms or [plan.slots.switches])
        self.decisions = Memo(self._decide, engine.cache_size)
        # These can refuse a step once the operators have seen it, so it must be tried first.
        has_degrees = any(norm.by for norm in program.norms.values())
        computes_deadlines = any(
            rule.deadline.amount not in plan.constants.values() for rule in plan.rules.values()
        )
        self.can_refuse = bool(program.assumptions) or has_degrees or computes_deadlines
        self.horizon = Horizon(plan)
        self.counts_work = self.horizon.counts_work
        self.due_inputs = [name for name, input in program.inputs.items() if input.uses.is_deadline]
        self.has_dates = program.timeline.clock_kind in ("time", "date")
        # Of each case's last step, only the variables that explain it are kept.
        self.named_slots = list(_named_slots(plan))
        self.explaining = [slot for _, slot in self.named_slots]
        self.explaining += (window.evidence for window in plan.shown.values())
        self.explaining += (rule.ended for rule in plan.rules.values())
        self.pick_explaining = picker(self.explaining)

    @cached_property
    def clock_input(self) -> TypedInput:
        """An input of the clock's kind. Raises `FactError` if the rules have no clock."""
        return clock_input(self.plan.engine.program, "now")

    def time_of(self, clock: int) -> Value:
        """Convert a clock in microseconds to a `datetime`, a `date` or a `timedelta`."""
        return self.clock_input.to_python(clock / MICROSECONDS)

    def _decide(self, given: tuple[Value, ...]) -> Decision:
        """Ask the engine to decide. `given` has the overrides, and then each atom's value."""
        return self.plan.engine.decide(given[1 : 1 + len(self.plan.atoms)], given[0])

    def graded(self, decision: Decision, values: list[Value]) -> Verdict:
        """Return the verdict on a step whose cost depends on the degree of a violation."""
        readings = as_readings([values[slot] for slot in self.plan.readings])
        doubts = {name: values[slot] for name, slot in self.plan.doubts.items()}
        return self.plan.engine.verdict(decision, readings, doubts)

    def amended(self, verdict: Verdict, values: list[Value]) -> Verdict:
        """Add to a verdict what the engine cannot know about the norms with deadlines.

        That is the cost of each missed duty after a norm's first, and the marks of norms in doubt.
        """
        for rule, report in values[self.plan.slots.amendments]:
            missed = sum(duty.status == "violated" for duty in values[rule.ended])
            if missed > 1:
                verdict = verdict.with_missed({rule.norm: missed - 1}, self.plan.engine.weights)
            if report & report_bits.MARKED:
                verdict = verdict.with_marks([rule.norm])
        return verdict


def _named_slots(plan: Plan) -> Iterator[tuple[tuple[str, str], Slot]]:
    """Yield the variables that explain a step, each with a name that depends only on the rules."""
    engine, slots = plan.engine, plan.slots
    for name in ("step", "clock", "row", "switches"):
        yield ("step", name), getattr(slots, name)
    for input, slot in zip(engine.inputs, plan.readings, strict=True):
        yield ("reading", input.name), slot
    for expr, slot in zip(engine.partition.atoms.values(), plan.atoms, strict=True):
        yield ("atom", identity(expr)), slot
    for name, slot in plan.doubted.items():
        yield ("doubted", name), slot
