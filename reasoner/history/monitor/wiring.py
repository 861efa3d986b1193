"""What all the monitors of one plan share: how they read a step, and come to its verdict."""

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
from reasoner.history.duties import report as r
from reasoner.history.expressions import Slot, Value
from reasoner.history.monitor.horizon import Horizon
from reasoner.history.plan import Plan

Operator = Callable[[list[Value], bool], None]


class Wiring:
    """What all the networks of one `plan` share."""

    def __init__(self, plan: Plan) -> None:
        engine, program = plan.engine, plan.engine.program
        self.plan, self.read = plan, engine.reader.read
        self.blank = plan.blank[len(program.inputs) :]
        self.opening: list[Operator] = [step.step for step in plan.opening]
        self.case_key = itemgetter(*plan.case) if plan.case else None
        self.has_clock = program.timeline.clock is not None
        self.has_duration_clock = program.timeline.clock_kind == "duration"
        self.checks_every_clock = self.has_duration_clock or plan.goes_across
        self.label = picker(plan.label)
        kinds = [program.inputs[name].kind for name in program.timeline.case]
        self.checks_spelling = plan.groups == "strict" and "text" in kinds
        self.atoms = itemgetter(plan.slots.switches, *plan.atoms or [plan.slots.switches])
        self.decisions = Memo(self._decide, engine.cache_size)
        # These can refuse a step once the operators have seen it, so it must be tried first.
        has_degrees = any(norm.by for norm in program.norms.values())
        computes = any(
            x.deadline.amount not in plan.constants.values() for x in plan.rules.values()
        )
        self.can_refuse = bool(program.assumptions) or has_degrees or computes
        self.horizon = Horizon(plan)
        self.counts_work = self.horizon.counts_work
        self.due_inputs = [name for name, x in program.inputs.items() if x.uses.is_deadline]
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
        """A reading of the clock, as a `datetime`, a `date` or a `timedelta`."""
        return self.clock_input.to_python(clock / MICROSECONDS)

    def _decide(self, given: tuple[Value, ...]) -> Decision:
        return self.plan.engine.decide(given[1 : 1 + len(self.plan.atoms)], given[0])

    def graded(self, decision: Decision, values: list[Value]) -> Verdict:
        """The verdict on a step with a violation that has a degree."""
        readings = as_readings([values[slot] for slot in self.plan.readings])
        doubts = {name: values[slot] for name, slot in self.plan.doubts.items()}
        return self.plan.engine.verdict(decision, readings, doubts)

    def amended(self, verdict: Verdict, values: list[Value]) -> Verdict:
        """The verdict with its marks, and with the cost of each of a norm's further misses."""
        for rule, report in values[self.plan.slots.amendments]:
            if (missed := sum(duty.status == "violated" for duty in values[rule.ended])) > 1:
                verdict = verdict.with_missed({rule.norm: missed - 1}, self.plan.engine.weights)
            if report & r.MARKED:
                verdict = verdict.with_marks([rule.norm])
        return verdict


def _named_slots(plan: Plan) -> Iterator[tuple[tuple[str, str], Slot]]:
    """The variables that explain a step, each under a name that depends only on the rules."""
    engine, slots = plan.engine, plan.slots
    for name in ("step", "clock", "row", "switches"):
        yield ("step", name), getattr(slots, name)
    for input, slot in zip(engine.inputs, plan.readings, strict=True):
        yield ("reading", input.name), slot
    for expr, slot in zip(engine.partition.atoms.values(), plan.atoms, strict=True):
        yield ("atom", identity(expr)), slot
    for name, slot in plan.doubted.items():
        yield ("doubted", name), slot
