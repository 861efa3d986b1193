"""A judge with a memory: it takes the steps of any number of cases, one at a time."""

import heapq
import pickle
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

from norms_dsl import NormError, stored
from norms_dsl.diagnostics import count, listing
from norms_dsl.program import Program
from norms_dsl.syntax.statements import Input
from norms_dsl.times import MICROSECONDS
from reasoner.core.engine import Engine
from reasoner.core.inputs.base import TypedInput
from reasoner.core.inputs.facts import Facts
from reasoner.core.inputs.kinds import typed
from reasoner.core.inputs.texts import differ_in_letter_case, folded, two_spellings
from reasoner.core.overrides import Overrides
from reasoner.core.trace import Trace
from reasoner.core.verdict import Verdict
from reasoner.errors import FactError
from reasoner.history.monitor.last_step import LastStep
from reasoner.history.monitor.ledger import Entry
from reasoner.history.monitor.stepping import ALARM, CLOCK, LABEL, STEPS, State, Stepper, ticks
from reasoner.history.settings import Groups

if TYPE_CHECKING:
    from reasoner.advice.advice import Advice
    from reasoner.explain.explanation import Explanation


@dataclass(frozen=True)
class Duty:
    """One duty of a `norm`, in the `case` with this value, or tuple of values.

    `opened` is a time, or with no clock the number of a step, from 1. `due` is a time or a step, as
    the deadline is; None under `before` and `eventually`. `cost` is what missing it costs.
    """

    norm: str
    case: Any
    opened: Any
    due: Any
    cost: float


class Monitor:
    """Judges each step in the light of its case's earlier ones. `Judge.monitor` makes one.

    A copy, or a pickle, goes on from where it was made. Threads must not share one.
    """

    stepper: ClassVar[Stepper]

    def __init__(self) -> None:
        self._cases: dict[Any, State] = {}
        self._touched: dict[Any, None] = {}  # the cases with a clock deadline that has no alarm yet
        self._alarms: list[tuple[int, int, Any]] = []  # a heap: when, a serial number, and the case
        self._rung = 0
        self._last: tuple[Any, ...] | None = None
        self._lapse: tuple[Any, list[tuple[str, Entry, int | None]]] = None, []

    def __call__(self, facts: Facts, overrides: Overrides | None = None) -> Verdict:
        """Take one step of the case that `facts` name, and return the verdict on it.

        Raises `FactError`, and stays as it was, if the facts do not fit or are earlier than that
        case's last step.
        """
        raise NotImplementedError  # each program's subclass has its own

    def peek(self, facts: Facts, overrides: Overrides | None = None) -> Verdict:
        """The verdict that this step would get, without taking it."""
        raise NotImplementedError

    def advise(
        self,
        facts: Facts,
        choose: Sequence[str] | None = None,
        options: Mapping[Any, Facts] | None = None,
        overrides: Overrides | None = None,
    ) -> "Advice":
        """`Judge.advise` for a case's next step, which is not taken."""
        from reasoner.advice.advice import advise
        from reasoner.advice.judging import Situation

        engine, overrides = self.stepper.engine, dict(overrides or {})
        shared = self.stepper.as_dict(facts)
        named = options.values() if isinstance(options, Mapping) else ()
        each = [shared | engine.reader.as_dict(one) for one in named] or [shared]
        now = self._of_cases(one for one in each if one.keys() >= {*self.program.timeline.case})
        ways = partial(now.peek, overrides=overrides), partial(now.preview, overrides=overrides)
        return advise(Situation(engine, shared, *ways), choose, options, overrides)

    def preview(self, facts: Facts, overrides: Overrides | None = None) -> Trace:
        """The trace that this step would have, without taking it."""
        (twin := self._of_cases([self.stepper.as_dict(facts)]))(facts, overrides)
        return twin.trace()

    def _of_cases(self, steps: Iterable[Mapping[str, Any]]) -> Self:
        """A new monitor, with a copy of just the cases that the facts of these `steps` name."""
        keys, twin = set(map(self._key, steps)), type(self)()
        twin._cases = pickle.loads(
            pickle.dumps({x: self._cases[x] for x in keys if x in self._cases})
        )
        return twin

    def explain(self, name: str) -> "Explanation":
        """Why a norm or an argument stood as it did at the last step."""
        from reasoner.explain.explanation import explain

        return explain(name, self.trace())

    def trace(self) -> Trace:
        """The last step in full, with any duties of its case that have been missed since."""
        return self.last_step().trace()

    @property
    def verdict(self) -> Verdict:
        """The verdict on the last step, which is charged with the duties missed since."""
        return self.last_step().verdict

    @property
    def duties(self) -> list[Duty]:
        """The duties that are open."""
        return [
            self._duty(name, state, entry)
            for state in self._cases.values()
            for name, place in self.stepper.queues.items()
            for entry in state[place]
        ]

    def missed(self, norm: str) -> list[Duty]:
        """The duties of this norm that the last step showed to be missed."""
        entries = self.last_step().missed(self.stepper.recipe.duties[norm])
        return [self._duty(norm, self.state, entry) for entry in entries]

    def advance(self, now: Any) -> list[Duty]:
        """Let time pass until `now` in every case, and return the duties that are missed by
        then.
        """
        until = ticks(clock_input(self.program, "now").from_value(now))
        for case in self._touched:
            self._set_alarm(case, self._cases[case])
        self._touched.clear()
        missed = []
        while self._alarms and self._alarms[0][0] < until:
            due, _, case = heapq.heappop(self._alarms)
            if (state := self._cases.get(case)) and state[ALARM] == due:
                missed += self._let_lapse(state, until, ())
                state[ALARM] = None
                self._set_alarm(case, state)
        return sorted(missed, key=lambda duty: duty.due)

    def close(self, case: Any = None, *, only_eventually: bool = False) -> list[Duty]:
        """End a case, or by default all of them, and return the duties that are missed by that.

        `case` is the value of the input that identifies it, or a sequence or mapping for several.
        The monitor forgets it. Every open duty is missed, but for those under `before`; or, for a
        case that was cut short, `only_eventually` those under `eventually`.
        """
        words = ("eventually",) if only_eventually else ("within", "eventually")
        missed = []
        keys = list(self._cases) if case is None else [self._key(case)]
        if case is not None and self.stepper.groups == "strict" and keys[0] in self._cases:
            self._check_spelling(self._cases[keys[0]], self._label(case))
        for key in keys:
            self._touched.pop(key, None)
            if state := self._cases.pop(key, None):
                missed += self._let_lapse(state, None, words)
        return missed

    @property
    def cases(self) -> int:
        """The number of cases that it remembers."""
        return len(self._cases)

    @property
    def state(self) -> State:
        """What it has of the last step's case, in the form that `stepping` describes."""
        return self._last[1] if self._last else self.stepper.start()

    @property
    def program(self) -> Program:
        """The checked rules."""
        return self.stepper.engine.program

    def last_step(self) -> LastStep:
        """What it recorded of the last step, which later steps do not change."""
        if self._last is None:
            raise NormError("there is no step to explain yet")
        return LastStep(
            self.stepper, self._last, self._lapse[1] if self._lapse[0] is self._last else []
        )

    def _let_lapse(self, state: State, until: int | None, closed: Sequence[str]) -> list[Duty]:
        """Miss the duties that are due before `until`, and those whose deadline is `closed`."""
        missed: dict[str | None, list[Entry]] = {}
        for name, ledger in self.stepper.ledgers.items():
            queue = state[place := self.stepper.queues[name]]
            breaches = missed.get(ledger.owe.primary)
            breaches = breaches if breaches and state[place + 1] else []
            if queue or breaches:
                missed[name] = ledger.lapse(queue, state[STEPS], state[CLOCK], breaches, until)
                if ledger.owe.deadline.word in closed:
                    missed[name] += queue
                    queue.clear()
        entries = [(str(name), entry, until) for name, some in missed.items() for entry in some]
        if entries and self._last and self._last[1] is state:
            self._lapse = (
                self._last,
                (self._lapse[1] if self._lapse[0] is self._last else []) + entries,
            )
        return [self._duty(name, state, entry) for name, entry, _ in entries]

    def _set_alarm(self, case: Any, state: State) -> None:
        places = self.stepper.queues
        queues = (state[places[x]] for x, one in self.stepper.ledgers.items() if one.is_on_clock)
        due = min((queue[0][0] for queue in queues if queue), default=None)
        if due is not None and (state[ALARM] is None or due < state[ALARM]):
            state[ALARM], self._rung = due, self._rung + 1
            heapq.heappush(self._alarms, (due, self._rung, case))

    def _check_spelling(self, state: State, label: Sequence[Any]) -> None:
        """Raise if a step's `label` spells its case's name in other letter case than before."""
        for name, first, other in zip(self.program.timeline.case, state[LABEL], label, strict=True):
            if isinstance(first, str) and differ_in_letter_case(first, other):
                raise FactError(*two_spellings(name, first, other))

    def _key(self, case: Any) -> Any:
        inputs, is_exact = self.program.inputs, self.stepper.groups == "exact"
        keys = tuple(
            folded(reading) if inputs[name].kind == "text" and not is_exact else reading
            for name, reading in zip(self.program.timeline.case, self._label(case), strict=True)
        )
        return keys if keys[1:] else next(iter(keys), None)

    def _label(self, case: Any) -> list[Any]:
        """The reading of each input that names a case."""
        names, reader = self.program.timeline.case, self.stepper.engine.reader
        if not isinstance(case, Mapping):
            values = case if isinstance(case, list | tuple) else [case]
            if len(values) != len(names):
                inputs = (
                    f"a value for {listing(names)}" if names else "nothing: there is no `case` line"
                )
                raise FactError(
                    f"a case is named by {inputs}, but {count(len(values), 'value')} came"
                )
            case = dict(zip(names, values, strict=True))
        return [reader.reading(name, case) for name in names]

    def _duty(self, name: str, state: State, entry: Entry) -> Duty:
        program, (due, step, opened) = self.program, entry
        inputs = (typed(program.inputs[one]) for one in program.timeline.case)
        values = tuple(input.to_python(x) for input, x in zip(inputs, state[LABEL], strict=True))
        opened = (
            (state[STEPS] if step is None else step + 1) if opened is None else self._time(opened)
        )
        if due is not None:
            due = self._time(due) if self.stepper.ledgers[name].is_on_clock else due + 1
        case = values if values[1:] else next(iter(values), None)
        return Duty(name, case, opened, due, self.stepper.engine.weights[name])

    def _time(self, clock: int) -> Any:
        return clock_input(self.program, "now").to_python(clock / MICROSECONDS)

    def _too_early(self, state: State, clock: int) -> FactError:
        times = (
            clock_input(self.program, "now").show(self._time(x)) for x in (clock, state[CLOCK])
        )
        return FactError(
            "this step, at {}, is earlier than its case's last one, at {}".format(*times),
            "a monitor takes each case's steps in order; an audit takes them in any order",
        )

    def fork(self) -> Self:
        """A copy that has the same cases, but no last step. It is several times as quick to
        make.
        """
        twin = type(self)()
        twin._cases, twin._touched = pickle.loads(pickle.dumps(self._cases)), dict(self._touched)
        twin._alarms, twin._rung = list(self._alarms), self._rung
        return twin

    def __copy__(self) -> Self:
        return deepcopy(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = type(self)()
        if self._last:
            memo[id(self._last[2])] = self._last[2]  # a verdict never changes
        vars(twin).update(deepcopy(vars(self), memo))
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        sources, semantics = stored.stored_sources(self.program), self.program.semantics
        return _reopen, (sources, semantics, self.stepper.groups, stored.FORMAT), vars(self)

    def __repr__(self) -> str:
        return (
            f"<Monitor of {self.program.sources[-1].name}, with {count(len(self._cases), 'case')}>"
        )


def monitor_class(engine: Engine, groups: Groups) -> type[Monitor]:
    """The class of this engine's monitors. A step is its `__call__` itself, which saves a call."""
    stepper = Stepper(engine, groups)
    stepper.take.__doc__, stepper.peek.__doc__ = Monitor.__call__.__doc__, Monitor.peek.__doc__
    return type(
        "Monitor", (Monitor,), {"stepper": stepper, "__call__": stepper.take, "peek": stepper.peek}
    )


def clock_input(program: Program, name: str) -> TypedInput:
    """An input with this name, of the kind of the program's clock."""
    timeline = program.timeline
    if timeline.clock is None or timeline.clock_kind is None:
        raise FactError(f"`{name}` is a time, but the rules have no `clock`")
    return typed(Input(timeline.clock.span, name, timeline.clock_kind, False, (), timeline.zone))


def _reopen(
    sources: stored.StoredSources, semantics: str, groups: Groups | bool, format: int = 1
) -> Monitor:
    if isinstance(groups, bool):  # format 1 says whether they are exact; if not, they were merged
        groups = "exact" if groups else "loose"
    return monitor_class(Engine(stored.load_stored(sources, semantics, format), 2**16), groups)()
