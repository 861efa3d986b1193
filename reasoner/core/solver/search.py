"""Searching for facts that meet a goal, or proving that there are none.

A *term* is a numbered condition of a `SymbolicProgram`, and a *goal* is a term that must be true.
A *test* is a term that is a linear inequality. A *literal* is clingo's number for a ground atom.

clingo picks the flags, the choices and the outcome of each test. Z3 finds numbers for the tests
that the goal depends on, or names some that no numbers fit, which clingo then rules out.

A term is *tied* if it depends on a cycle of attacks under preferred semantics. The encoding may get
such a term wrong, so nothing is proved of it.

A term's *cone* is itself and all the terms that it depends on. The `recalled` inputs are those that
come from a case's history. An *opaque* variable stands for a part of an expression that is not
linear.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from clingo import Function, Number

from norms_dsl.caching import cached_property
from reasoner.core.encodings import encoding
from reasoner.core.solver.arithmetic import Arithmetic, variables_of
from reasoner.core.solver.deadline import Deadline, NotDecidedError
from reasoner.core.solver.symbolic import SymbolicProgram
from reasoner.errors import FactError
from reasoner.io.asp import ground, read_encodings

Facts = dict[str, Any]

VACUOUS = "no facts meet the `assume` lines, so anything would hold"

_TRIES = 12  # answer sets to try, before giving up on facts that the judge confirms
FEW_TESTS = 20  # with more, it pays to ask which of them an answer set needs


class _Sketch(NamedTuple):
    """An answer set: facts whose numbers are still to be chosen, and the outcome of each test."""

    facts: Facts
    tests: dict[int, bool]


class Search:
    """Looks for facts that make some goals true.

    The program is grounded here, once, so all its terms must be made first. Methods also take
    `given` terms, which narrow the facts as assumptions do. One that is tied is left out, which
    keeps a proof valid.

    Args:
        symbolic: The program.
        deadline: The time limit. A method raises `OutOfTimeError` when it has passed.
        whole: Whether the numbers must fit the outcome of every test under a goal, and not only of
            those that the goal needs.
    """

    def __init__(self, symbolic: SymbolicProgram, deadline: Deadline, whole: bool = False) -> None:
        self.symbolic = symbolic
        self._deadline = deadline
        self._whole = whole
        meaning = encoding("conditions", "status", "grounded")
        free_inputs = read_encodings(Path(__file__).parent, "free")
        self._control = ground(
            meaning, free_inputs, symbolic.to_asp(), options=["--heuristic=Domain"]
        )
        self._literals: dict[tuple[str, tuple[int, ...]], int | None] = {}

    def is_possible(self, goals: Sequence[int], given: Sequence[int] = ()) -> bool:
        """Whether some facts may meet the goals. False is a proof, but True is not."""
        if self._is_tied(goals):
            return True
        sketches = self._sketches([*goals, *self._usable(given)], with_facts=False)
        return next(sketches, None) is not None

    def find(
        self, goals: Sequence[int], given: Sequence[int], confirms: Callable[[Facts], bool]
    ) -> Facts | None:
        """Find facts that meet the goals, and that the function `confirms` accepts.

        Returns:
            The facts; or None, which is a proof that there are none.

        Raises:
            NotDecidedError: If it finds neither such facts nor a proof.
        """
        terms = [*goals, *self._usable(given)]
        has_candidates = False
        for sketch in islice(self._sketches(terms, with_facts=True), _TRIES):
            has_candidates = True
            for numbers in self._arithmetic.solutions(sketch.tests):
                known = {
                    name: number
                    for name, number in numbers.items()
                    if sketch.facts[name] is not None
                }
                with suppress(FactError), self._deadline.holding():
                    facts = self._as_given(sketch.facts | known)
                    if confirms(facts):
                        return facts
        if has_candidates or self._is_tied(goals):
            raise NotDecidedError(self._obstacle([*goals, *given]))
        return None

    def _as_given(self, found: Facts) -> Facts:
        """Convert the solver's values to facts that a judge takes, leaving out those of history."""
        symbolic = self.symbolic
        return {
            name: symbolic.from_number(name, value)
            for name, value in found.items()
            if name not in symbolic.recalled
        }

    def forbid(self, terms: Sequence[int]) -> None:
        """Rule out, for all later searches, the facts that make all of these terms true."""
        literals = [self._literal("true", term) for term in terms]
        if None not in literals:
            with self._control.backend() as backend:
                backend.add_rule([], [literal for literal in literals if literal])

    def _sketches(self, terms: Sequence[int], with_facts: bool) -> Iterator[_Sketch]:
        """Yield answer sets in which the terms are true, and whose tests some numbers fit.

        Tests that no numbers fit are ruled out for good. Each sketch differs from those before it
        in the outcome of some test. Unless `with_facts`, its `facts` are left empty.
        """
        literals = [self._literal("true", term) for term in terms]
        if None in literals:
            return
        assumptions = [literal for literal in literals if literal]
        tests = {
            term: self._literal("true", term) or 0
            for term in self.symbolic.cone(terms)
            if term in self.symbolic.tests
        }
        only_needed = len(tests) > FEW_TESTS and not self._whole
        denial = self._denial(assumptions) if only_needed else 0
        while found := self._solve(assumptions, tests, with_facts, with_others=only_needed):
            sketch, others = found
            # For each test, the literal which says that it has its outcome in this answer set.
            held = {
                test: literal if sketch.tests[test] else -literal for test, literal in tests.items()
            }
            if only_needed:
                needed = self._core([*others, *held.values(), denial])
                held = {test: literal for test, literal in held.items() if literal in needed}
                sketch = sketch._replace(tests={test: sketch.tests[test] for test in held})
            conflicts = self._arithmetic.conflicts(sketch.tests)
            if conflicts:
                with self._control.backend() as backend:
                    for conflict in conflicts:
                        backend.add_rule([], [held[test] for test in conflict])
            else:
                yield sketch
                # The caller wants another, so set this one aside, for this search only.
                assumptions.append(self._switch_against(held.values()))

    def _switch_against(self, literals: Iterable[int]) -> int:
        """Return a new free atom which, if it is assumed, keeps these literals from all holding."""
        with self._control.backend() as backend:
            switch = backend.add_atom()
            backend.add_rule([switch], choice=True)
            backend.add_rule([], [switch, *literals])
        return int(switch)

    def _solve(
        self, assumptions: list[int], tests: dict[int, int], with_facts: bool, with_others: bool
    ) -> tuple[_Sketch, list[int]] | None:
        """Find an answer set under some assumed literals; None if there is none.

        Args:
            assumptions: The literals.
            tests: The literal of each test whose outcome is wanted.
            with_facts: Whether to read the facts from the answer set too.
            with_others: Whether to read its free atoms other than tests.

        Returns:
            The sketch, and the true literal for each of those free atoms.
        """
        with self._control.solve(assumptions, yield_=True, async_=True) as handle:
            handle.resume()
            while not handle.wait(min(0.1, self._deadline.left())):
                pass
            model = handle.model()
            if model is None:
                return None
            outcomes = {number: model.is_true(literal) for number, literal in tests.items()}
            free = self._free if with_others else []
            others = [literal if model.is_true(literal) else -literal for literal in free]
            facts = self._facts(model.is_true) if with_facts else {}
            return _Sketch(facts, outcomes), others

    def _denial(self, goals: list[int]) -> int:
        """Return a new atom that cannot be true together with all of the goals' literals.

        It takes two constraints, one for each value of a second free atom, the `coin`. A single
        constraint would make the atom false before it was assumed, and clingo's core would then be
        all the assumptions.
        """
        with self._control.backend() as backend:
            denial, coin = backend.add_atom(), backend.add_atom()
            backend.add_rule([denial, coin], choice=True)
            for side in (coin, -coin):
                backend.add_rule([], [denial, side, *goals])
        return int(denial)

    def _core(self, assumptions: list[int]) -> set[int]:
        """Return those of the assumed literals that are enough for the goals to follow.

        They are the free atoms' values and the goals' `_denial`. The free atoms decide everything
        else, so there is no answer set, and clingo's unsatisfiable core names those that it needed.
        """
        with self._control.solve(assumptions, yield_=True) as handle:
            return set(handle.core() if handle.get().unsatisfiable else assumptions)

    @cached_property
    def _free(self) -> list[int]:
        """The literals of all free atoms but the tests: unknowns, choices, overrides and flags."""
        literals: list[int | None] = []
        for name, arity in (("missing", 1), ("picks", 2), ("override", 2)):
            atoms = self._control.symbolic_atoms.by_signature(name, arity)
            literals += (atom.literal for atom in atoms if not atom.is_fact)
        literals += (self._literal("true", flag) for flag in self.symbolic.flags.values())
        return [literal for literal in literals if literal]

    def _facts(self, is_true: Callable[[int], bool]) -> Facts:
        """Read the facts from an answer set. Each number that is not missing is 0 for now."""

        def holds(name: str, *numbers: int) -> bool:
            literal = self._literal(name, *numbers)
            return literal is not None and (not literal or is_true(literal))

        facts: Facts = {}
        for name, input in self.symbolic.inputs.items():
            place = self.symbolic.places["input", name]
            if input.optional and holds("missing", place):
                facts[name] = None
            elif input.choices:
                choices = input.choices.items()
                facts[name] = next(text for text, index in choices if holds("picks", place, index))
            elif name in self.symbolic.flags:
                facts[name] = holds("true", self.symbolic.flags[name])
            else:
                facts[name] = 0.0
        return facts

    def _literal(self, name: str, *numbers: int) -> int | None:
        """Return the literal of `name(*numbers)`; None if it never holds, 0 if it always does."""
        key = name, numbers
        if key not in self._literals:
            atom = self._control.symbolic_atoms[Function(name, list(map(Number, numbers)))]
            if atom is None:
                self._literals[key] = None
            elif atom.is_fact:
                self._literals[key] = 0
            else:
                self._literals[key] = atom.literal or None
        return self._literals[key]

    @cached_property
    def _arithmetic(self) -> Arithmetic:
        return Arithmetic(self.symbolic.tests, self._deadline)

    def _is_tied(self, terms: Sequence[int]) -> bool:
        """Whether any of these terms depends on a cycle of attacks under preferred semantics."""
        tied = self.symbolic.tied
        return bool(tied) and not tied.isdisjoint(self.symbolic.cone(terms))

    def _usable(self, given: Sequence[int]) -> list[int]:
        """Return the given terms that are not tied, which a proof may rest on."""
        return [term for term in given if not self._is_tied([term])]

    def _obstacle(self, terms: Sequence[int]) -> str:
        """Say why a search for these terms found neither confirmed facts nor a proof."""
        if self._is_tied(terms):
            return "it depends on a cycle of attacks under preferred semantics"
        symbolic = self.symbolic
        if not symbolic.recalled.isdisjoint(symbolic.inputs_under(terms)):
            return "it depends on the case's history"
        tests = (symbolic.tests[term] for term in symbolic.cone(terms) if term in symbolic.tests)
        variables = [variable for test in tests for variable in variables_of(test.terms)]
        for kind, text in variables or symbolic.places:
            if kind == "opaque" and text:
                return _opaque_obstacle(str(text))
        return "the judge confirmed none of the facts that the solver found"


def _opaque_obstacle(identity: str) -> str:
    """Say why the solver cannot reason about a part of an expression, given its identifying text.

    In that text, a calendar function is followed by its calendar's name in square brackets.
    """
    text, calendar_count = re.subn(r"(?<=\))\[[\w/+ -]+\]", "", identity)
    if calendar_count:
        text = re.sub(r"^\((\w+)\)$", r"\1", text)  # a time that is taken as a date, or the reverse
        return f"it depends on `{text}`, and the solver does not know the calendar"
    if text == "1e999":
        fault = "infinite"
    elif len(text) > 60:
        fault = "not linear, or has too many digits"
    else:
        fault = "not linear"
    return f"it depends on `{text}`, which is {fault}"
