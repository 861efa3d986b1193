"""`Monitor`, which judges the steps of any number of cases one at a time, and remembers them.

A *step* is one event, and a *case* is a sequence of steps, named by the inputs on the `case` line.
A case's *label* is the readings of those inputs, and its *key* is the label in normalised form. A
*duty* is one instance of a norm with a deadline. A *lapse* is what becomes of a case's duties after
its last step, as time passes or the case is closed.

The state is in a `Network`, and the compiled rules are in its `Wiring`.

A norm's `Rule` is its compiled form. Its *life* opens and ends its duties, and keeps them in a
*ledger*, which has a *book* for each case. `network.last` is the variables, the verdict and the
case of the last step. A *trial* is a step that is judged and then undone.
"""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Self

from norms_dsl import NormError, stored
from norms_dsl.diagnostics import count, listing, wrong_type
from norms_dsl.program import Program
from reasoner.core.engine import CACHE_SIZE, Engine
from reasoner.core.inputs.facts import Facts
from reasoner.core.inputs.texts import folded
from reasoner.core.overrides import Overrides
from reasoner.core.trace import Trace
from reasoner.core.verdict import Verdict
from reasoner.errors import FactError, UnknownNameError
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
from reasoner.io.files import StrPath, refuse_to_overwrite, require_path

if TYPE_CHECKING:
    from reasoner.advice.advice import Advice
    from reasoner.explain.explanation import Explanation
    from reasoner.history.monitor.upgrade import Upgrade

When = datetime | date | timedelta | int  # a value of the clock's kind, or the number of a step


@dataclass(frozen=True)
class Duty:
    """One instance of a norm with a deadline, which is open or has been missed.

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
    opened: When
    due: When | None
    cost: float
    key: Any = None
    origin: When | None = field(default=None, compare=False)
    in_doubt: bool = False
    paused: When | None = None


class Monitor:
    """Judges each step in the light of the earlier ones. `Judge.monitor` makes one.

    Call it with each step's facts. A copy, or a pickle, goes on from where it was made. Threads
    must not share one.

    Args:
        wiring: Its compiled rules.
        is_simulated: Whether its clock has nothing to do with the real time, and so may leap ahead.

    Attributes:
        upgrade: If it was resumed under edited rules, what it kept, began and dropped. Otherwise
            None.
    """

    __slots__ = ("__weakref__", "_ended", "_last", "network", "upgrade")

    def __init__(self, wiring: Wiring, is_simulated: bool = False) -> None:
        if not isinstance(wiring, Wiring):
            raise wrong_type("wiring", "compiled rules", wiring, "call `judge.monitor()`")
        self.network = Network(wiring)
        if is_simulated:
            self.network.machine_clock = None
        self.upgrade: Upgrade | None = None
        self._last: LastStep | None = None
        self._ended: dict[CaseKey, Case] = {}  # that missed a duty at the latest advance or close

    def __call__(self, facts: Facts, overrides: Overrides | None = None) -> Verdict:
        """Take one step of the case that `facts` name.

        Args:
            facts: The value of each input at this step.
            overrides: Norms to switch on or off for this step, as for a `Judge`.

        Returns:
            The verdict on the step.

        Raises:
            FactError: If the facts do not fit the inputs, or are earlier than that case's last
                step, or are over a year after both the latest step and the real time. Under
                `across cases`, they must not be earlier than any case's last step. The monitor then
                stays as it was.
        """
        return self.network.step(facts, overrides, True)

    def peek(self, facts: Facts, overrides: Overrides | None = None) -> Verdict:
        """Judge a step without taking it.

        Args:
            facts: The value of each input at the step.
            overrides: Norms to switch on or off for it.

        Returns:
            The verdict that the step would get.

        Raises:
            FactError: If the monitor would refuse the step.
        """
        with self.network.trial():
            return self.network.step(facts, overrides, False)

    def preview(self, facts: Facts, overrides: Overrides | None = None) -> Trace:
        """Judge a step in full without taking it.

        Args:
            facts: The value of each input at the step.
            overrides: Norms to switch on or off for it.

        Returns:
            The trace that the step would have, from which it can be explained.

        Raises:
            FactError: If the monitor would refuse the step.
        """
        network = self.network
        with network.trial():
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
        """Compare the options for a case's next step, as `Judge.advise` does. No step is taken.

        Args:
            facts: The facts that all the options share.
            choose: The inputs whose values are to be chosen.
            options: Or else, by the name of each option, its own facts.
            overrides: Norms to switch on or off for the step.

        Returns:
            The advice. It can still be explained after the monitor has taken further steps.
        """
        from reasoner.advice.advice import advise
        from reasoner.advice.judging import Situation
        from reasoner.history.monitor.held import Held

        engine = self.network.plan.engine
        if choose is not None and not isinstance(choose, Iterable):
            raise wrong_type("choose", "a list of inputs", choose, 'write `choose=["lights"]`')
        if overrides:
            engine.override_codes.switches(overrides)  # which raises if they are not overrides
        overrides = dict(overrides or {})
        shared = self.network.as_dict(facts)
        named = options.values() if isinstance(options, Mapping) else ()
        steps = [shared | engine.reader.as_dict(option) for option in named] or [shared]
        case_inputs = set(self.program.timeline.case)
        are_cases_known = all(
            step.keys() >= case_inputs for step in steps
        ) and case_inputs.isdisjoint(choose or ())
        held = Held(self, overrides)
        situation = Situation(engine, shared, held.peek, held.preview)
        advice = advise(situation, choose, options, overrides)
        keys = list(map(self.key_of, steps)) if are_cases_known else None
        held.let_go(keys, has_seen_all=advice.ruled_out is not None)
        return advice

    def explain(self, name: str, case: object = None) -> "Explanation":
        """Explain why a norm or an argument stood as it did at the last step.

        Args:
            name: That norm or argument.
            case: A case, named as for `close`, if the step is to be that case's last. The
                explanation has the duties that the case has missed since, as by `advance`.

        Returns:
            The explanation, which prints as text.

        Raises:
            NormError: If there is no such step, or no such name.
        """
        from reasoner.explain.explanation import explain

        if case is None:
            return explain(name, self.trace())
        key = self.key_of(case)
        state = self.network.cases.get(key)
        if state is None or state.is_closed:
            state = self._ended.get(key)
        if state is None:
            raise NormError(f"no open case is named `{case}`")
        if state.verdict is None:
            raise NormError(f"the case `{case}` has had no step under these rules")
        return explain(name, last_step_of(self.network, state).trace())

    def trace(self) -> Trace:
        """Return the last step in full, with any duties of its case that were missed since.

        Raises:
            NormError: If there has been no step.
        """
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
            self._public_duty(operator.life.rule, case, duty)
            for case in network.cases.values()
            for operator in network.duties.values()
            if (book := operator.life.ledger.books.get(case.key))
            for duty in sorted(
                [*book.missed, *book.open], key=lambda duty: (duty.due or 0, duty.serial)
            )
        ]

    def is_owing(self, word: str) -> bool:
        """Say whether any case has an open duty with a given kind of deadline.

        Args:
            word: The deadline's word: `"within"`, `"by"`, `"before"` or `"eventually"`.
        """
        lives = (operator.life for operator in self.network.duties.values())
        ledgers = (life.ledger for life in lives if life.rule.deadline.word == word)
        return any(book.open for ledger in ledgers for book in ledger.books.values())

    def missed(self, norm: str) -> list[Duty]:
        """List the duties of a norm that the last step showed to be missed.

        Args:
            norm: The name of a norm with a deadline.

        Raises:
            NormError: If there has been no step, or there is no such norm.
        """
        last, rules = self.last_step(), self.network.plan.rules
        if not isinstance(norm, str) or norm not in rules:
            raise UnknownNameError.among(str(norm), "norm with a deadline", rules)
        missed = (duty for duty in last.ended(norm) if duty.status == "violated")
        return [self._public_duty(rules[norm], last.case, duty) for duty in missed]

    def advance(self, now: object) -> list[Duty]:
        """Let time pass in every case, without a step.

        Args:
            now: The time that has come, in any form that the clock's input takes.

        Returns:
            The duties that are missed by then, in the order of their deadlines.

        Raises:
            FactError: If the rules have no clock, or `now` is not a value of its kind.
        """
        return self.advance_to(ticks(self.network.wiring.clock_input.from_value(now)))

    def advance_to(self, until: int) -> list[Duty]:
        """Do the same as `advance`, with the time `until` in microseconds."""
        if not hasattr(until, "__int__"):
            raise wrong_type("until", "a number", until, "for a time, call `monitor.advance`")
        self._ended = {}
        missed = []
        for case, lapses in self.network.advance(until):
            missed += self._record_lapses(case, lapses)
        return sorted(missed, key=attrgetter("due"))

    def close(self, case: object = None, *, only_eventually: bool = False) -> list[Duty]:
        """End a case, or by default all of them. The monitor forgets it.

        Every open duty is missed, unless it is under `before` or paused. While other cases go on,
        the terms and the duties that go `across cases` are kept.

        Args:
            case: The value of the input that names it, or a sequence or a mapping for several.
            only_eventually: For a case that was cut short, miss only the duties under `eventually`.

        Returns:
            The duties that are missed by that. For a case that is not open, it warns.

        Raises:
            FactError: If `case` does not fit the inputs that name a case.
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
        missed = []
        for state in ending:
            lapses = network.close(state, words, keeps_across=case is not None)
            missed += self._record_lapses(state, lapses)
        if case is None:
            network.forget_shared()
        return missed

    def save(self, path: StrPath) -> None:
        """Write all that it remembers to a file, from which `Judge.monitor(resume=path)` goes on.

        The file is written whole or not at all, and is on the disk when this returns.

        Args:
            path: The file to write. It must not be one of the rules' own files.

        Raises:
            NormError: If it cannot be written. An earlier file of that name is then as it was.
        """
        from reasoner.history.monitor import snapshot_file

        require_path("path", path)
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
        """Convert a step's facts to the engine's reading of each input, without taking it.

        Args:
            facts: The value of each input at the step.

        Returns:
            A reading for each input, in the order of `program.inputs`. A reading is the form in
            which the engine takes a value, such as seconds for a time, or an index for a choice.

        Raises:
            FactError: If the facts do not fit the inputs.
        """
        return self.network.wiring.read(facts)

    def last_step(self) -> LastStep:
        """Return its record of the last step, which later steps do not change.

        Raises:
            NormError: If there has been no step.
        """
        if (last := self.network.last) is None:
            raise NormError("there is no step to explain yet")
        if self._last is None or self._last.values is not last[0]:
            self._last = LastStep(self.network, *last)
        return self._last

    def _record_lapses(self, case: Case, lapses: list[Lapse]) -> list[Duty]:
        """Record some lapses against a case's last step, and return the duties that they missed."""
        if lapses:
            case.lapses += tuple(lapses)
            self._ended[case.key] = case
            if self.network.last and self.network.last[2] is case:
                self.last_step().lapses += lapses
        return [
            self._public_duty(lapse.rule, case, duty) for lapse in lapses for duty in lapse.missed
        ]

    def key_of(self, case: object) -> Value:
        """Return the key under which it remembers a case, which is named as for `close`.

        Raises:
            FactError: If `case` does not fit the inputs that name a case.
        """
        inputs = self.program.inputs
        is_exact = self.network.plan.groups == "exact"
        return _one_or_all(
            folded(reading) if inputs[name].kind == "text" and not is_exact else reading
            for name, reading in zip(self.program.timeline.case, self._label(case), strict=True)
        )

    def _label(self, case: object) -> list[Value]:
        """Read the inputs that name a case, from one value, a sequence or a mapping."""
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

    def _public_duty(self, rule: Rule, case: Case, duty: ledger.Duty) -> Duty:
        """Convert a ledger's duty into the public `Duty`, with Python times and steps from 1."""

        def opening(duty: ledger.Duty) -> Value:
            if self.network.wiring.has_clock:
                return self._time(duty.clock)
            return case.steps if duty.step is None else duty.step + 1

        plan = self.network.plan
        due = None
        if duty.due is not None:
            due = self._time(duty.due) if rule.deadline.is_on_clock else duty.due + 1
        return Duty(
            norm=rule.norm,
            case=_one_or_all(label_of(plan, case)),
            opened=opening(duty),
            due=due,
            cost=plan.engine.weights[rule.norm],
            key=_one_or_all(shown_key(self.program, rule, duty).values()),
            origin=opening(duty.origin) if duty.origin else None,
            in_doubt=duty.in_doubt,
            paused=None if duty.pauses.since is None else self._time(duty.pauses.since),
        )

    def _time(self, clock: int) -> Value:
        """Convert microseconds to a Python value of the clock's kind."""
        return self.network.wiring.time_of(clock)

    def fork(self, cases: Iterable[CaseKey] | None = None) -> Self:
        """Make a copy that has no last step to explain, which is quicker than a full copy.

        Args:
            cases: The keys of the cases to copy, from `key_of`. By default it copies all, as it
                always does if a deadline goes `across cases`.

        Returns:
            The new monitor.
        """
        if cases is not None and not isinstance(cases, Iterable):
            raise wrong_type("cases", "a list of keys", cases, "write `[monitor.key_of(case)]`")
        twin = type(self)(self.network.wiring)
        snapshot.load(twin.network, snapshot.save(self.network, None, cases))
        return twin

    def __getstate__(self) -> Saved:
        """Return a snapshot of its state as plain data, with each case's last step."""
        return snapshot.save(self.network, self.last_step() if self.network.last else None)

    def __setstate__(self, saved: Saved) -> None:
        """Load a snapshot into this new monitor. One with no format number is of format 1."""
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
        """Pickle it as the text of its rules, which `_reopen` compiles, and a snapshot."""
        sources, semantics = stored.stored_sources(self.program), self.program.semantics
        plan = self.network.plan
        rules = sources, semantics, plan.groups, stored.FORMAT, plan.engine.doubted
        return _reopen, rules, self.__getstate__()

    def __repr__(self) -> str:
        return f"<Monitor of {self.program.sources[-1].name}, with {count(self.cases, 'case')}>"


def nothing_to_close(case: object) -> str:
    """Return the warning for closing a case that is not open."""
    return f"no open case is named `{case}`, so nothing is closed"


def _one_or_all(values: Iterable[Value]) -> Value:
    """Return a tuple if there are several values, the value if there is one, or else None."""
    found = tuple(values)
    return found if len(found) > 1 else next(iter(found), None)


def _reopen(
    sources: stored.StoredSources,
    semantics: str,
    groups: Groups | bool,
    format: int = 1,
    doubted: frozenset[str] = frozenset(),
) -> Monitor:
    """Make an empty monitor from a pickle's rules. Pickles refer to this function by name.

    Args:
        sources: The text of the rules.
        semantics: Their argumentation semantics.
        groups: How texts that differ only in letter case are treated when they name cases.
        format: The version of the format in which `sources` were stored.
        doubted: The terms and norms that may be in doubt whatever the facts are, as after an
            upgrade.
    """
    if isinstance(groups, bool):  # format 1 says whether they are exact; if not, they were merged
        groups = "exact" if groups else "loose"
    engine = Engine(stored.load_stored(sources, semantics, format), CACHE_SIZE, doubted)
    return Monitor(Wiring(Plan(engine, groups)))
