"""Facts that meet a goal, or a proof that there are none.

clingo picks the flags, the choices and the outcome of each test. Z3 finds numbers for the tests
that the goal depends on, or names some that no numbers fit, which clingo then rules out.
"""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from clingo import Control, Function, Number

from norms_dsl import NormError
from reasoner.analysis.arithmetic import Arithmetic, variables_of
from reasoner.analysis.space import Space
from reasoner.encodings import encoding
from reasoner.errors import FactError, LimitError

Facts = dict[str, Any]

_TRIES = 12


class NotDecidedError(LimitError):
    """There is neither a witness nor a proof. The message says why."""


class OutOfTimeError(NotDecidedError):
    """No later question will be decided either."""


class Deadline:
    def __init__(self, seconds: float | None) -> None:
        if seconds is not None and not seconds > 0:
            raise NormError(f"a time limit must be a positive number of seconds, not {seconds}")
        self._seconds = math.inf if seconds is None else seconds
        self._end = time.monotonic() + self._seconds

    def left(self) -> float:
        if (left := self._end - time.monotonic()) <= 0:
            raise self.passed()
        return left

    def passed(self) -> OutOfTimeError:
        return OutOfTimeError(f"the time limit of {self._seconds:g} s ran out")


class _Sketch(NamedTuple):
    """An answer set: the facts but for their numbers, and the outcomes of the tests that count."""

    facts: Facts
    tests: dict[int, bool]


class Finder:
    """Make all the terms first: the space is grounded here, once. Goals are terms to be true.

    A proof holds without the `given` terms that it cannot use, since those only narrow the facts.
    """

    def __init__(self, space: Space, deadline: Deadline) -> None:
        self.space, self.deadline = space, deadline
        self._control = control = Control(["--warn=none"])
        control.enable_cleanup = False
        control.add(encoding("conditions", "status", "grounded", "free") + space.to_asp())
        control.ground([("base", [])])
        self._literals: dict[tuple[str, tuple[int, ...]], int | None] = {}

    def is_possible(self, goals: Sequence[int], given: Sequence[int] = ()) -> bool:
        """False only with a proof. What cannot be decided counts as possible."""
        if self._is_tied(goals):
            return True
        return next(self._sketches([*goals, *self._usable(given)], False), None) is not None

    def find(
        self, goals: Sequence[int], given: Sequence[int], confirms: Callable[[Facts], bool]
    ) -> Facts | None:
        """Facts that the judge `confirms`; or None, which is a proof that there are none."""
        terms = [*goals, *self._usable(given)]
        failures = 0
        for sketch in islice(self._sketches(terms, True), _TRIES):
            for numbers in self._arithmetic.solutions(sketch.tests) if sketch.tests else [{}]:
                known = {
                    name: one for name, one in numbers.items() if sketch.facts[name] is not None
                }
                try:
                    if confirms(facts := sketch.facts | known):
                        return facts
                except FactError:
                    continue
            failures += 1
        if failures or self._is_tied(goals):
            raise NotDecidedError(self._obstacle([*goals, *given]))
        return None

    def forbid(self, terms: Sequence[int]) -> None:
        """From now on, these are not all true."""
        literals = [self._literal("true", term) for term in terms]
        if None not in literals:
            with self._control.backend() as backend:
                backend.add_rule([], [literal for literal in literals if literal])

    def _sketches(self, terms: Sequence[int], with_facts: bool) -> Iterator[_Sketch]:
        literals = [self._literal("true", term) for term in terms]
        if None in literals:
            return
        assumptions = [literal for literal in literals if literal]
        tests = {
            n: self._literal("true", n) or 0
            for n in self.space.cone(terms)
            if n in self.space.tests
        }
        # The encoding orders the tests of one sum, so tests of single inputs always fit.
        sums = (self.space.tests[number].terms for number in tests)
        may_conflict = any(len(one) > 1 or one[0][0][0] == "abs" for one in sums)
        while sketch := self._solve(assumptions, tests, with_facts):
            conflicts: list[list[int]] | None = []
            if may_conflict:
                conflicts = self._arithmetic.conflicts(sketch.tests, self.deadline.left())
            if conflicts is None:
                self.deadline.left()
                raise KeyboardInterrupt  # Z3 takes the signal for itself
            if not conflicts:
                yield sketch
            held = {n: literal if sketch.tests[n] else -literal for n, literal in tests.items()}
            with self._control.backend() as backend:
                for conflict in conflicts:
                    backend.add_rule([], [held[number] for number in conflict])
                if not conflicts:  # the judge did not agree, so set it aside for this search only
                    assumptions.append(switch := backend.add_atom())
                    backend.add_rule([switch], choice=True)
                    backend.add_rule([], [switch, *held.values()])

    def _solve(self, assumptions: list[int], tests: dict[int, int], whole: bool) -> _Sketch | None:
        with self._control.solve(assumptions, yield_=True, async_=True) as handle:
            handle.resume()
            while not handle.wait(min(0.1, self.deadline.left())):
                pass
            if (model := handle.model()) is None:
                return None
            outcomes = {number: model.is_true(literal) for number, literal in tests.items()}
            return _Sketch(self._facts(model.is_true) if whole else {}, outcomes)

    def _facts(self, is_true: Callable[[int], bool]) -> Facts:
        def holds(name: str, *numbers: int) -> bool:
            literal = self._literal(name, *numbers)
            return literal is not None and (not literal or is_true(literal))

        facts: Facts = {}
        for place, (name, input) in enumerate(self.space.inputs.items()):
            if input.optional and holds("missing", place):
                facts[name] = None
            elif input.kind == "choice":
                facts[name] = next(c for c, n in input.choices.items() if holds("picks", place, n))
            else:
                facts[name] = holds("true", self.space.flags[name]) if input.kind == "flag" else 0.0
        return facts

    def _literal(self, name: str, *numbers: int) -> int | None:
        """None for an atom that never holds, and 0 for one that always does."""
        if (key := (name, numbers)) not in self._literals:
            atom = self._control.symbolic_atoms[Function(name, list(map(Number, numbers)))]
            self._literals[key] = (
                None if atom is None else 0 if atom.is_fact else atom.literal or None
            )
        return self._literals[key]

    @cached_property
    def _arithmetic(self) -> Arithmetic:
        return Arithmetic(self.space.tests)

    def _is_tied(self, terms: Sequence[int]) -> bool:
        return bool(self.space.tied) and not self.space.tied.isdisjoint(self.space.cone(terms))

    def _usable(self, given: Sequence[int]) -> list[int]:
        return [term for term in given if not self._is_tied([term])]

    def _obstacle(self, terms: Sequence[int]) -> str:
        if self._is_tied(terms):
            return "it depends on a cycle of attacks under preferred semantics"
        space = self.space
        tests = (space.tests[n] for n in space.cone(terms) if n in space.tests)
        parts = [one for test in tests for one in variables_of(test.terms)] + list(space.places)
        for kind, text in parts:
            if kind == "opaque" and text:
                return f"it depends on `{text}`, which is not linear arithmetic on finite numbers"
        return "exact numbers would do, but those that were tried round differently as floats"
