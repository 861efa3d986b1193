"""Finding the fewest changes of facts that would end a violation.

A solver finds which inputs to change, and the judge confirms each change. Each new value is then
widened to a range. A *term* is the number of a condition on the facts in a `SymbolicProgram`, and a
*goal* is a term that the solver tries to make true. A `Test` is a comparison of numbers, and a
*cell* is an interval of one input's values within which no such comparison changes.
"""

import math
from collections.abc import Callable, Collection, Iterable
from copy import copy
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import groupby, product
from typing import NamedTuple, TypeVar

from norms_dsl import Program
from norms_dsl.diagnostics import listing, require_type
from norms_dsl.numbers import Exact, as_fraction, nearest_float
from norms_dsl.program import Status
from norms_dsl.syntax.expressions import NUMERIC_KINDS, TEXT_KINDS, names_in
from reasoner.analysis.ranges import Cell, cells_of, show_range
from reasoner.analysis.single_changes import value_that_works
from reasoner.analysis.type_checks import MAKE_A_JUDGE
from reasoner.core.inputs.facts import Facts as GivenFacts, find_input
from reasoner.core.inputs.kinds import typed
from reasoner.core.overrides import Overrides
from reasoner.core.solver.arithmetic import Test, inputs_of, variables_of
from reasoner.core.solver.deadline import Deadline, NotDecidedError
from reasoner.core.solver.linear import Linear, variable
from reasoner.core.solver.search import Facts, Search
from reasoner.core.solver.symbolic import SymbolicProgram
from reasoner.core.trace import Trace
from reasoner.core.verdict import Verdict
from reasoner.errors import FactError, UnknownNameError
from reasoner.history.monitor.monitor import Monitor
from reasoner.judge import Judge

__all__ = ["Fix", "Fixes", "NotDecidedError", "find_fixes"]

MOST_FIXES = 10
_MOST_COMBINATIONS = 2000  # of values, tried to confirm that several ranges hold together
_VERY_LARGE = 1e300

T = TypeVar("T")
_Decide = Callable[[Facts], Verdict]  # judges facts, without moving a monitor on


@dataclass(frozen=True)
class Fix:
    """One way to end a violation.

    Attributes:
        text: The changes in words, with the range that each input may lie in where that is known.
        changes: A new value for each input that changes. The judge has confirmed them.
        status: The norm's status after the changes.
        breaks: The other norms that the changes would make violated.
    """

    text: str
    changes: Facts
    status: Status
    breaks: tuple[str, ...]

    def __str__(self) -> str:
        price = f", but {listing(self.breaks)} would be violated" if self.breaks else ""
        return f"{self.text}: {self.status}{price}"


class Fixes(list[Fix]):
    """The list of fixes that `find_fixes` returns.

    Args:
        fixes: The fixes, in order.
        idealised: Whether the proof that there are no others takes numbers to be finite.

    Attributes:
        idealised: Whether the proof that there are no others takes numbers to be finite.
    """

    def __init__(self, fixes: list[Fix], idealised: bool) -> None:
        super().__init__(fixes)
        self.idealised = idealised


def find_fixes(
    judge: Judge | Monitor,
    name: str,
    facts: GivenFacts,
    changeable: Collection[str] | None = None,
    overrides: Overrides | None = None,
    time_limit: float | None = 60,
) -> Fixes:
    r"""Find the smallest sets of inputs whose change would end the violation of a norm.

    >>> judge = Judge.from_text("input speed: number \n norm slow: forbid speed > 50")
    >>> print(*find_fixes(judge, "slow", {"speed": 80}))
    speed at most 50: complied

    Args:
        judge: A judge, or a monitor. A monitor is left as it was.
        name: The norm that is violated.
        facts: The situation. For a monitor, its next step, whose case and clock do not change.
        changeable: The inputs that may change; by default, all. None is changed to unknown.
        overrides: Norms that are switched on or off, as for a call of the judge.
        time_limit: The most seconds to take, or None for no limit.

    Returns:
        Up to ten fixes, with those that break the fewest other norms first. An empty list is a
        proof that no change works.

    Raises:
        FactError: If the facts do not fit the rules, or do not violate the norm.
        NormError: If there is no such norm or input.
        NotDecidedError: If there is neither a fix nor a proof within the time limit, or the norm
            is a duty that is still open.
    """
    require_type(judge, Judge | Monitor, "a `Judge` or a `Monitor`", MAKE_A_JUDGE)
    require_type(name, str, "the name of a norm", "give it as a string")
    require_type(changeable, Iterable | None, "a list of inputs", "name those that may change")
    deadline = Deadline(time_limit)
    with deadline.holding():
        if name not in judge.program.norms:
            raise UnknownNameError.among(name, "norm", judge.program.norms)
        trace, decide = _judge_without_stepping(judge, facts, overrides)
        status = trace.verdict[name].status
        if status == "pending":
            raise NotDecidedError(
                "the duty is still open at this step, and is missed only after it"
            )
        if status != "violated":
            raise FactError(f"`{name}` is not violated, so there is nothing to fix")
        free = _free_inputs(judge, changeable)
        return _FixSearch(judge.program, name, trace, free, decide, deadline).fixes()


def _judge_without_stepping(
    judge: Judge | Monitor, facts: GivenFacts, overrides: Overrides | None
) -> tuple[Trace, _Decide]:
    """Return the trace of the facts, and a function that judges other facts in their place."""
    if isinstance(judge, Monitor):
        stepped = copy(judge)
        stepped(facts, overrides)
        return stepped.trace(), partial(judge.peek, overrides=overrides)
    return judge.trace(facts, overrides), partial(judge, overrides=overrides)


def _free_inputs(judge: Judge | Monitor, changeable: Collection[str] | None) -> set[str]:
    """Return the inputs that a fix may change. A monitor's case and clock are never among them."""
    program = judge.program
    if isinstance(changeable, str):
        changeable = [changeable]
    if changeable is None:
        free = set(program.inputs)
    else:
        free = {find_input(name, program).name for name in changeable}
    if isinstance(judge, Monitor):
        free.difference_update(program.timeline.case)
        if program.timeline.clock:
            free.difference_update(names_in(program.timeline.clock))
    return free


class _FixSearch:
    """The solver's search for the fewest of the `free` inputs to change, so that `norm` is kept.

    `trace` is the judgement of the present facts, which violate the norm.
    """

    def __init__(
        self,
        program: Program,
        norm: str,
        trace: Trace,
        free: set[str],
        decide: _Decide,
        deadline: Deadline,
    ) -> None:
        self._free = free
        self._current = {name: trace.facts[name] for name in program.inputs}
        constants = _fixed_numbers(program, self._current, free)
        self._symbolic = symbolic = SymbolicProgram(program.inputs, constants)
        version = symbolic.add(program)
        for name, override in trace.overrides.items():
            symbolic.facts.append(f"override({version.node(name)},{override}).")
        not_violated = symbolic.none_of([symbolic.status(version.node(norm), "violated")])
        self._given = [version.assumed, version.graded]
        question = [not_violated, *self._given]
        self._idealised = symbolic.has_arithmetic(question)
        tests = _linear_tests(symbolic, question)
        relevant = symbolic.inputs_under(question)

        # A term that looks back may include this step, and so change with it in ways that the
        # solver does not know. Any input may then be relevant, and no range can be trusted.
        moving = trace.circuit.moving
        self._history_moves = not moving.isdisjoint(relevant)
        if self._history_moves:
            relevant = [*program.inputs, *(symbolic.recalled - moving)]
            tests = None

        # The facts, and what they recall of the history, as the solver has them.
        self._encoded = {
            name: symbolic.to_number(name, trace.facts[name]) for name in symbolic.inputs
        }
        self._is_changed, constraints = self._terms_for_changes(relevant)
        self._goals = [not_violated, *constraints]
        # The terms for "at most 1 input changes", "at most 2", and so on.
        self._size_limits = [
            symbolic.term(f"at_most(@,{size}).", self._is_changed.values())
            for size in range(1, len(self._is_changed) + 1)
        ]
        self._search = Search(symbolic, deadline, whole=True)
        self._describer = _Describer(
            decide, norm, self._current, tests, symbolic, self._encoded, frozenset(symbolic.texts)
        )

    def _terms_for_changes(self, relevant: list[str]) -> tuple[dict[str, int], list[int]]:
        """Make the terms that compare the `relevant` inputs with their present values.

        Returns:
            For each free input, the term for "it has changed", which `at_most` counts. Then the
            goals that no known input becomes unknown, and that the other inputs stay as they are.
        """
        symbolic = self._symbolic
        is_same = {name: _has_value(symbolic, name, self._encoded[name]) for name in relevant}
        is_changed = {
            name: symbolic.none_of([term]) for name, term in is_same.items() if name in self._free
        }
        symbolic.facts += (f"counted({term})." for term in is_changed.values())
        known = [name for name in is_same if self._encoded[name] is not None]
        stay_known = symbolic.none_of(symbolic.missing([("input", name)]) for name in known)
        stay_same = [term for name, term in is_same.items() if name not in self._free]
        return is_changed, [stay_known, *stay_same]

    def fixes(self) -> Fixes:
        """Return the fixes with the fewest changes, best first."""
        if self._history_moves:
            free_in_order = [name for name in self._current if name in self._free]
            if fixes := self._describer.single_changes(free_in_order):
                fixes.sort(key=lambda fix: len(fix.breaks))
                return Fixes(fixes[:MOST_FIXES], idealised=False)
        if self._search.find(self._goals, self._given, self._works) is None:
            return Fixes([], self._idealised)

        fixes = []
        for size_limit in self._size_limits:
            if fixes := self._fixes_within(size_limit):
                break
        inputs = list(self._current)

        def sort_key(fix: Fix) -> tuple[int, bool, list[int]]:
            return len(fix.breaks), fix.status != "complied", list(map(inputs.index, fix.changes))

        return Fixes(sorted(fixes, key=sort_key), self._idealised)

    def _fixes_within(self, size_limit: int) -> list[Fix]:
        """Return fixes that meet the term `size_limit`, each of another set of inputs."""
        fixes: list[Fix] = []
        while len(fixes) < MOST_FIXES:
            found = self._search.find([*self._goals, size_limit], self._given, self._works)
            if not found:
                break
            changes = self._changes_in(found)
            fixes.append(self._describer.describe(changes))
            self._search.forbid([self._is_changed[name] for name in changes])
        return fixes

    def _changes_in(self, found: Facts) -> Facts:
        """Return those of the solver's facts that are free, and differ from the present ones."""
        return {
            name: found[name]
            for name in self._is_changed
            if _finite(self._symbolic.to_number(name, found[name])) != _finite(self._encoded[name])
        }

    def _works(self, found: Facts) -> bool:
        """Return whether the judge agrees that the solver's facts end the violation."""
        return self._describer.works(self._changes_in(found))


def _fixed_numbers(program: Program, facts: Facts, free: set[str]) -> dict[str, Exact]:
    """Return the finite numbers, times and dates that may not change, for use as constants."""
    numbers = {}
    for name in facts.keys() - free:
        value = facts[name]
        if isinstance(value, date):
            numbers[name] = typed(program.inputs[name]).from_python(value)
        elif isinstance(value, Exact) and -math.inf < value < math.inf:
            numbers[name] = value
    return numbers


def _linear_tests(symbolic: SymbolicProgram, question: list[int]) -> list[Test] | None:
    """Return the program's plainly linear tests; or None if the `question` needs any other.

    Other norms' tests are included, since they mark where a range would start to break those.
    """
    needed = symbolic.cone(question)
    tests = []
    for term, test in symbolic.tests.items():
        if all(kind == "input" for kind, _ in variables_of(test.terms)):
            tests.append(test)
        elif term in needed:
            return None
    return tests


def _finite(value: T) -> T | float:
    """Replace an infinite number with a very large one. Return any other value as it is."""
    if value == math.inf:
        return _VERY_LARGE
    if value == -math.inf:
        return -_VERY_LARGE
    return value


def _has_value(symbolic: SymbolicProgram, name: str, value: Exact | bool | str | None) -> int:
    """Return the term that is true where an input has this value, which is None for unknown."""
    if value is None:
        return symbolic.missing([("input", name)])
    if isinstance(value, bool):
        flag = symbolic.flags[name]
        return flag if value else symbolic.none_of([symbolic.not_false(flag)])
    if isinstance(value, str):
        return symbolic.among(name, [value])
    difference = variable(name).plus(Linear(constant=as_fraction(_finite(value))), -1)
    return symbolic.compare(difference, "==")


class _Effect(NamedTuple):
    """What a change that ends the violation does: the norm's new status, and what it breaks."""

    status: Status
    breaks: tuple[str, ...]


class _Range(NamedTuple):
    """Values of one input that all end the violation: in words, and as samples, best first."""

    words: str
    samples: list[object]


@dataclass(frozen=True)
class _Describer:
    """Tries changes on the judge, and widens a fix from single values to ranges.

    Attributes:
        decide: Judges facts.
        norm: The norm whose violation is to end.
        current: The facts that violate it.
        tests: The comparisons that bound the ranges, or None if ranges cannot be worked out.
        symbolic: The program as the solver has it.
        encoded: The facts, and what they recall of the history, as the solver has them.
        real_texts: The texts of the program and the facts. The solver makes up any other.
    """

    decide: _Decide
    norm: str
    current: Facts
    tests: list[Test] | None
    symbolic: SymbolicProgram
    encoded: Facts
    real_texts: frozenset[str | None]

    def works(self, changes: Facts) -> bool:
        """Return whether the judge accepts the changed facts, and finds the norm not violated."""
        try:
            return self.decide(self.current | changes)[self.norm].status != "violated"
        except FactError:
            return False

    def single_changes(self, names: Iterable[str]) -> list[Fix]:
        """Return a fix for each of these inputs for which trial finds a value that works alone."""

        def works_alone(name: str, value: object) -> bool:
            return self.works({name: value})

        fixes = []
        for name in names:
            input = self.symbolic.inputs[name]
            value = value_that_works(input, self.current[name], partial(works_alone, name))
            if value is not None:
                fixes.append(self.describe({name: value}))
        return fixes

    def describe(self, changes: Facts) -> Fix:
        """Turn changes that work into a fix, with each value moved to the best in its range.

        Its text gives the ranges if they hold in any combination, and otherwise only the values.
        """
        changes = dict(changes)
        ranges = {}
        for name in changes:
            ranges[name] = self._range_of(name, changes)
            changes[name] = ranges[name].samples[0]
        effect = self._effect(changes)
        if self._are_independent(ranges, effect):
            phrases = [f"{name} {ranges[name].words}" for name in changes]
        else:
            phrases = [f"{name} {self._show(name, value)}" for name, value in changes.items()]
        status, breaks = effect or _Effect("violated", ())
        return Fix(" and ".join(phrases), changes, status, breaks)

    def _are_independent(self, ranges: dict[str, _Range], effect: _Effect | None) -> bool:
        """Return whether every combination of values from the ranges is known to have `effect`."""
        if len(ranges) == 1:
            return True
        if any(len(inputs_of(test.terms) & ranges.keys()) > 1 for test in self.tests or ()):
            return False
        samples = [values.samples for values in ranges.values()]
        if math.prod(map(len, samples)) > _MOST_COMBINATIONS:
            return False
        return all(
            self._effect(dict(zip(ranges, combination, strict=True))) == effect
            for combination in product(*samples)
        )

    def _show(self, name: str, value: object) -> str:
        """Write a value of an input as a user would. A made-up text is called `another`."""
        if self.symbolic.inputs[name].kind in TEXT_KINDS and value not in self.real_texts:
            return "another"
        return typed(self.symbolic.inputs[name]).show(value)

    def _effect(self, changes: Facts) -> _Effect | None:
        """Return what these changes do, or None if they do not end the violation."""
        if not self.works(changes):
            return None
        before = self.decide(self.current)
        after = self.decide(self.current | changes)
        breaks = tuple(name for name in after.violations if name not in before.violations)
        return _Effect(after[self.norm].status, breaks)

    def _range_of(self, name: str, changes: Facts) -> _Range:
        """Return the values that one changed input may take, with the other changes as they are."""
        input = self.symbolic.inputs[name]
        if input.choices:
            effect = self._effect(changes)
            alike = [
                choice
                for choice in input.choices
                if self._effect(changes | {name: choice}) == effect
            ]
            return _Range(" or ".join(alike), list(alike))
        if input.kind in NUMERIC_KINDS and self.tests is not None:
            interval = self._best_interval(name, changes, self.tests)
            if interval is not None:
                return interval
        return _Range(self._show(name, changes[name]), [changes[name]])

    def _best_interval(self, name: str, changes: Facts, tests: list[Test]) -> _Range | None:
        """Return the best interval of a numeric input that ends the violation, if there is one.

        An interval is a run of cells with the same effect. The best breaks the fewest other norms,
        and of those is the nearest to the input's present value.
        """
        encoded = self.encoded | {
            changed: self.symbolic.to_number(changed, value) for changed, value in changes.items()
        }
        # If the input is unknown now, distances are measured from the solver's value for it.
        start = nearest_float(encoded[name] if self.current[name] is None else self.encoded[name])

        def sample(cell: Cell) -> object:
            return self.symbolic.from_number(name, cell.near(start))

        def distance(cell: Cell) -> float:
            return float(abs(cell.near(start) - _finite(start)))

        def show_end(end: Exact) -> str:
            return self._show(name, self.symbolic.from_number(name, end))

        cells = cells_of(name, tests, encoded)
        runs = groupby(cells, key=lambda cell: self._effect(changes | {name: sample(cell)}))
        intervals = [(len(effect.breaks), list(run)) for effect, run in runs if effect]
        if not intervals:
            return None
        fewest_broken = min(broken for broken, _ in intervals)
        safest = [run for broken, run in intervals if broken == fewest_broken]
        best = min(safest, key=lambda run: min(map(distance, run)))
        is_plain_number = self.symbolic.inputs[name].kind == "number"
        words = show_range(best) if is_plain_number else show_range(best, show_end)
        return _Range(words, [sample(cell) for cell in sorted(best, key=distance)])
