"""A judge with a memory: it takes the steps of any number of cases, one at a time."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

from norms_dsl import NormError, stored
from norms_dsl.diagnostics import count, listing
from norms_dsl.program import Program
from reasoner.core.engine import CACHE_SIZE, Engine
from reasoner.core.inputs.facts import Facts
from reasoner.core.inputs.texts import folded
from reasoner.core.overrides import Overrides
from reasoner.core.trace import Trace
from reasoner.core.verdict import Verdict
from reasoner.errors import FactError
from reasoner.history.clock import ticks
from reasoner.history.duties import ledger
from reasoner.history.duties.rule import CaseKey, Rule
from reasoner.history.duties.shown_keys import shown_key
from reasoner.history.expressions import Value
from reasoner.history.monitor import snapshot
from reasoner.history.monitor.last_step import LastStep, label_of, last_step_of
from reasoner.history.monitor.network import Case, Lapse, Network
from reasoner.history.monitor.wiring import Wiring
from reasoner.history.operators.window import Saved
from reasoner.history.plan import Plan
from reasoner.history.settings import Groups
from reasoner.io.files import StrPath, refuse_to_overwrite

if TYPE_CHECKING:
    from reasoner.advice.advice import Advice
    from reasoner.explain.explanation import Explanation
    from reasoner.history.monitor.upgrade import Upgrade


@dataclass(frozen=True)
class Duty:
    """One duty.

    Attributes:
        norm: The norm that imposes it.
        case: The value of the input that names its case, or a tuple of values for several.
        opened: A time; or with no clock the number of a step, from 1.
        due: A time or a step, as the deadline is. It is None under `before` and `eventually`, and
            while the duty is paused.
        cost: What missing it costs.
        key: What it is for: the value of its norm's `per`, or a tuple for a key of several parts.
            It is None for a norm with no key, and so is a part that is unknown.
        origin: For a repair, when the duty that it repairs `opened`, or the first of a chain.
        in_doubt: Whether a missing reading or key could have opened, met or cancelled it.
        paused: When its present pause began, if it is paused.
    """

    norm: str
    case: Any
    opened: Any
    due: Any
    cost: float
    key: Any = None
    origin: Any = field(default=None, compare=False)
    in_doubt: bool = False
    paused: Any = None


class Monitor:
    """Judges each step in the light of the earlier ones. `Judge.monitor` makes one.

    A copy, or a pickle, goes on from where it was made. Threads must not share one.

    Args:
        wiring: Its rules.
        is_simulated: Whether its clock has nothing to do with the real time, and so may leap ahead.

    Attributes:
        upgrade: If it was resumed under edited rules, what it kept, began and dropped.
    """

    __slots__ = ("__weakref__", "_ended", "_last", "network", "upgrade")

    def __init__(self, wiring: Wiring, is_simulated: bool = False) -> None:
        self.network = Network(wiring)
        if is_simulated:
            self.network.machine_clock = None
        self.upgrade: Upgrade | None = None
        self._last: LastStep | None = None
        self._ended: dict[CaseKey, Case] = {}  # that missed a duty at the latest advance or close

    def __call__(self, facts: Facts, overrides: Overrides | None = None) -> Verdict:
        """Take one step of the case that `facts` name, and return the verdict on it.

        Raises `FactError`, and stays as it was, if the facts do not fit or are earlier than that
        case's last step. Under `across cases`, they must not be earlier than any case's. Nor may
        they be over a year after both the latest step and the real time.
        """
        return self.network.step(facts, overrides, True)

    def peek(self, facts: Facts, overrides: Overrides | None = None) -> Verdict:
        """The verdict that this step would get, without taking it."""
        with self.network.trial():
            return self.network.step(facts, overrides, False)

    def preview(self, facts: Facts, overrides: Overrides | None = None) -> Trace:
        """The trace that this step would have, without taking it."""
        with (network := self.network).trial():
            network.step(facts, overrides, False)
            assert network.last is not None
            return LastStep(network, *network.last).trace()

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
        from reasoner.history.monitor.held import Held

        engine, overrides = self.network.plan.engine, dict(overrides or {})
        shared = self.network.as_dict(facts)
        named = options.values() if isinstance(options, Mapping) else ()
        each = [shared | engine.reader.as_dict(option) for option in named] or [shared]
        names = set(self.program.timeline.case)
        is_named = all(step.keys() >= names for step in each) and names.isdisjoint(choose or ())
        held = Held(self, overrides)
        situation = Situation(engine, shared, held.peek, held.preview)
        advice = advise(situation, choose, options, overrides)
        keys = list(map(self.key_of, each)) if is_named else None
        held.let_go(keys, has_seen_all=advice.ruled_out is not None)
        return advice

    def explain(self, name: str, case: object = None) -> "Explanation":
        """Why a norm or an argument stood as it did at the last step.

        Args:
            name: That norm or argument.
            case: A case, named as for `close`, if the step is to be that case's last. The
                explanation has the duties that the case has missed since, as by `advance`.

        Raises:
            NormError: If it has no such step.
        """
        from reasoner.explain.explanation import explain

        if case is None:
            return explain(name, self.trace())
        key = self.key_of(case)
        own = self.network.cases.get(key)
        if own is None or own.is_closed:
            own = self._ended.get(key)
        if own is None:
            raise NormError(f"no open case is named `{case}`")
        if own.verdict is None:
            raise NormError(f"the case `{case}` has had no step under these rules")
        return explain(name, last_step_of(self.network, own).trace())

    def trace(self) -> Trace:
        """The last step in full, with any duties of its case that have been missed since."""
        return self.last_step().trace()

    @property
    def verdict(self) -> Verdict:
        """The verdict on the last step, which is charged with the duties missed since."""
        return self.last_step().verdict

    @property
    def duties(self) -> list[Duty]:
        """The duties that are open, by case and then by norm."""
        network = self.network
        return [
            self._duty(operator.life.rule, case, duty)
            for case in network.cases.values()
            for operator in network.duties.values()
            if (book := operator.life.ledger.books.get(case.key))
            for duty in sorted([*book.missed, *book.open], key=lambda x: (x.due or 0, x.serial))
        ]

    def is_owing(self, word: str) -> bool:
        """Whether a duty is open whose deadline has this word, such as `eventually`."""
        lives = (operator.life for operator in self.network.duties.values())
        books = (x.ledger.books.values() for x in lives if x.rule.deadline.word == word)
        return any(book.open for some in books for book in some)

    def missed(self, norm: str) -> list[Duty]:
        """The duties of this norm that the last step showed to be missed."""
        last, rule = self.last_step(), self.network.plan.rules[norm]
        return [self._duty(rule, last.case, x) for x in last.ended(norm) if x.status == "violated"]

    def advance(self, now: Any) -> list[Duty]:
        """Let time pass until `now` in every case. Returns the duties that are missed by then."""
        return self.advance_to(ticks(self.network.wiring.clock_input.from_value(now)))

    def advance_to(self, until: int) -> list[Duty]:
        """`advance`, to a time in microseconds."""
        self._ended = {}
        missed = [duty for pair in self.network.advance(until) for duty in self._note(*pair)]
        return sorted(missed, key=lambda duty: duty.due)

    def close(self, case: Any = None, *, only_eventually: bool = False) -> list[Duty]:
        """End a case, or by default all of them. The monitor forgets it.

        Every open duty is missed, unless it is under `before` or paused. While other cases go on,
        the terms and the duties that go `across cases` are kept.

        Args:
            case: The value of the input that names it, or a sequence or a mapping for several.
            only_eventually: For a case that was cut short, miss only the duties under `eventually`.

        Returns:
            The duties that are missed by that. For a case that is not open, it warns.
        """
        self._ended = {}
        network = self.network
        words = ("eventually",) if only_eventually else ("within", "by", "eventually")
        if case is None:
            ending = list(network.cases.values())
        else:
            ending = list(filter(None, [network.cases.get(self.key_of(case))]))
            if not ending:
                warnings.warn(nothing_to_close(case), stacklevel=2)
            elif network.wiring.checks_spelling:
                network.check_spelling(ending[0], self._label(case))
        if network.wiring.counts_work:
            network.try_lapses(ending, None, words)
        missed = [
            duty
            for own in ending
            for duty in self._note(own, network.close(own, words, keeps_across=case is not None))
        ]
        if case is None:
            network.forget_shared()
        return missed

    def save(self, path: StrPath) -> None:
        """Write all that it remembers to a file, from which `Judge.monitor(resume=path)` goes on.

        The file is written whole or not at all, and is on the disk when this returns.

        Raises:
            NormError: If it cannot be written. An earlier file of that name is then as it was.
        """
        from reasoner.history.monitor import snapshot_file

        refuse_to_overwrite(path, *self.program.paths)
        snapshot_file.write(path, snapshot_file.with_rules(self.network.plan, self.__getstate__()))

    @property
    def cases(self) -> int:
        """The number of cases that it remembers."""
        return len(self.network.cases)

    @property
    def program(self) -> Program:
        """The checked rules."""
        return self.network.plan.engine.program

    def readings(self, facts: Facts) -> list[Value]:
        """The engine's reading of each input in a step's facts."""
        return self.network.wiring.read(facts)

    def last_step(self) -> LastStep:
        """What it recorded of the last step, which later steps do not change."""
        if (last := self.network.last) is None:
            raise NormError("there is no step to explain yet")
        if self._last is None or self._last.values is not last[0]:
            self._last = LastStep(self.network, *last)
        return self._last

    def _note(self, case: Case, lapses: list[Lapse]) -> list[Duty]:
        """Charge a case's last step with these. Returns their missed duties."""
        if lapses:
            case.lapses += tuple(lapses)
            self._ended[case.key] = case
            if self.network.last and self.network.last[2] is case:
                self.last_step().lapses += lapses
        return [self._duty(lapse.rule, case, duty) for lapse in lapses for duty in lapse.missed]

    def key_of(self, case: object) -> Value:
        """The key under which it remembers a case, which is named as for `close`."""
        inputs, is_exact = self.program.inputs, self.network.plan.groups == "exact"
        return _one_or_all(
            folded(reading) if inputs[name].kind == "text" and not is_exact else reading
            for name, reading in zip(self.program.timeline.case, self._label(case), strict=True)
        )

    def _label(self, case: Any) -> list[Value]:
        """The reading of each input that names a case."""
        names, reader = self.program.timeline.case, self.network.plan.engine.reader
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

    def _duty(self, rule: Rule, case: Case, duty: ledger.Duty) -> Duty:
        def opening(duty: ledger.Duty) -> Value:
            if self.network.wiring.has_clock:
                return self._time(duty.clock)
            return case.steps if duty.step is None else duty.step + 1

        plan, due = self.network.plan, duty.due
        if due is not None:
            due = self._time(due) if rule.deadline.is_on_clock else due + 1
        return Duty(
            norm=rule.norm,
            case=_one_or_all(label_of(plan, case)),
            opened=opening(duty),
            due=due,
            cost=plan.engine.weights[rule.norm],
            key=_one_or_all(shown_key(self.program, rule, duty).values()),
            origin=duty.origin and opening(duty.origin),
            in_doubt=duty.in_doubt,
            paused=None if duty.pauses.since is None else self._time(duty.pauses.since),
        )

    def _time(self, clock: int) -> Value:
        return self.network.wiring.time_of(clock)

    def fork(self, cases: Iterable[CaseKey] | None = None) -> Self:
        """A copy with no last step, which is quicker to make. It may have only some `cases`."""
        twin = type(self)(self.network.wiring)
        snapshot.load(twin.network, snapshot.save(self.network, None, cases))
        return twin

    def __getstate__(self) -> Saved:
        return snapshot.save(self.network, self.last_step() if self.network.last else None)

    def __setstate__(self, saved: Saved) -> None:
        if "format" not in saved:
            from reasoner.history.monitor.format_1 import from_format_1

            saved = from_format_1(saved, self.network.plan)
        self._last = snapshot.load(self.network, saved)

    def __copy__(self) -> Self:
        twin = type(self)(self.network.wiring)
        twin.__setstate__(self.__getstate__())
        return twin

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self.__copy__()

    def __reduce__(self) -> tuple[object, ...]:
        sources, semantics = stored.stored_sources(self.program), self.program.semantics
        plan = self.network.plan
        rules = sources, semantics, plan.groups, stored.FORMAT, plan.engine.doubted
        return _reopen, rules, self.__getstate__()

    def __repr__(self) -> str:
        return f"<Monitor of {self.program.sources[-1].name}, with {count(self.cases, 'case')}>"


def nothing_to_close(case: object) -> str:
    """The warning for closing a case that is not open."""
    return f"no open case is named `{case}`, so nothing is closed"


def _one_or_all(values: Iterable[Value]) -> Value:
    """A tuple of several values; the only one; or None."""
    found = tuple(values)
    return found if found[1:] else next(iter(found), None)


def _reopen(
    sources: stored.StoredSources,
    semantics: str,
    groups: Groups | bool,
    format: int = 1,
    doubted: frozenset[str] = frozenset(),
) -> Monitor:
    if isinstance(groups, bool):  # format 1 says whether they are exact; if not, they were merged
        groups = "exact" if groups else "loose"
    engine = Engine(stored.load_stored(sources, semantics, format), CACHE_SIZE, doubted)
    return Monitor(Wiring(Plan(engine, groups)))
