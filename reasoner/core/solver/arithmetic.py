"""Deciding with Z3 whether numbers fit some linear inequalities, and finding round ones that do.

An inequality is a `Test`, and tests are numbered. `choices` map the numbers of some tests to
whether each must hold or must fail. Round numbers are preferred because people read them.

A `Variable` is a pair of a kind and a meaning: `("input", name)`; `("abs", form)`, where a `Form`
is a linear sum; or `("opaque", text)`, for a part that is not linear and may be any number.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

import z3

from norms_dsl.numbers import Exact, as_fraction, nearest_float, simplest
from reasoner.core.solver.deadline import Deadline
from reasoner.core.solver.linear import Form, Variable

Terms = tuple[tuple[Variable, Fraction], ...]  # a sum of variables, each with its coefficient

_EFFORT = 100_000  # in Z3's own measure of work


class _Attempt(NamedTuple):
    """Extra demands on a solution, which make its numbers round.

    Attributes:
        scale: The numbers must be multiples of `1 / scale`, unless it is None.
        signed: Whether they may be negative.
        margin: A distance to keep from each bound, so that a solution can be rounded to a decimal.
    """

    scale: int | None
    signed: bool = True
    margin: Fraction = Fraction(0)


_ATTEMPTS = [  # the roundest first
    _Attempt(scale=1, signed=False),
    _Attempt(scale=1),
    _Attempt(scale=100),
    _Attempt(scale=1024),
    _Attempt(scale=None, margin=Fraction(1, 10**6)),
    _Attempt(scale=None),
]


class Test(NamedTuple):
    """A linear inequality: `sum(terms) <= bound` if it is `weak`, and otherwise `<`."""

    terms: Terms
    bound: Fraction
    weak: bool


class Arithmetic:
    """Decides whether numbered `tests` can have chosen outcomes, within a `deadline`."""

    def __init__(self, tests: Mapping[int, Test], deadline: Deadline) -> None:
        self._tests = tests
        self._deadline = deadline
        self._context = z3.Context()  # of its own, since contexts are not safe between threads
        self._solved: dict[frozenset[tuple[int, bool]], dict[str, Exact]] = {}
        self._variables: dict[Variable, z3.ArithRef] = {}
        self._formulas: dict[tuple[int, bool, Fraction], z3.BoolRef] = {}

    def conflicts(self, choices: Mapping[int, bool]) -> list[list[int]]:
        """Return disjoint sets of tests whose chosen outcomes no numbers fit; none if all fit.

        Raises:
            OutOfTimeError: If Z3 cannot tell in time.
        """
        linked, _ = self._split(choices)
        if not linked:
            return []
        formulas = {number: self._formula(number, holds) for number, holds in linked.items()}
        numbers = {formula.get_id(): number for number, formula in formulas.items()}
        solver = self._solver(effort=math.inf)
        found = []
        result = self._check(solver, *formulas.values())
        while result == z3.unsat:
            conflict = [numbers[formula.get_id()] for formula in solver.unsat_core()]
            found.append(conflict)
            for number in conflict:
                del formulas[number]
            result = self._check(solver, *formulas.values())
        if result != z3.sat:
            raise self._deadline.passed()
        return found

    def solutions(self, choices: Mapping[int, bool]) -> Iterator[dict[str, Exact]]:
        """Return values for the inputs that give the tests these outcomes, the roundest first.

        A part that is not linear may have another value than Z3 took it to have. So the caller has
        the judge confirm each solution.
        """
        linked, independent = self._split(choices)
        values: dict[str, Exact] = {}
        for bounds in independent:
            key = frozenset(bounds.items())
            if key not in self._solved:
                self._solved[key] = next(self._attempts(bounds), {})
            values |= self._solved[key]
        if not linked:
            return iter([values])
        return (values | more for more in self._attempts(linked))

    def _split(self, choices: Mapping[int, bool]) -> tuple[dict[int, bool], list[dict[int, bool]]]:
        """Split the choices into those that must be solved together, and those that need not be.

        Returns:
            The tests on several variables or on an `abs`, with all bounds on their variables. And
            then, for each other variable, its bounds. The encoding keeps the bounds on one
            variable in order, so those alone always fit.
        """
        linked: dict[int, bool] = {}
        bounds: dict[Variable, dict[int, bool]] = defaultdict(dict)
        for number, holds in choices.items():
            (variable, _), *others = self._tests[number].terms
            if others or variable[0] == "abs":
                linked[number] = holds
            else:
                bounds[variable][number] = holds
        for number in list(linked):
            for variable in variables_of(self._tests[number].terms):
                linked |= bounds.pop(variable, {})
        return linked, list(bounds.values())

    def _attempts(self, choices: Mapping[int, bool]) -> Iterator[dict[str, Exact]]:
        """Yield a solution for each of the `_ATTEMPTS` that has one, in floats if those fit too."""
        names = {name for number in choices for name in inputs_of(self._tests[number].terms)}
        inputs = {name: self._variable(("input", name)) for name in sorted(names)}
        outcomes = {self._tests[number]: holds for number, holds in choices.items()}
        # An equation allows no margin, and an input that one fixes cannot be made round.
        equations = _equations(outcomes)
        fixed = {name for terms, _ in equations if len(terms) == 1 for (_, name), _ in terms}
        free = [variable for name, variable in inputs.items() if name not in fixed]
        for attempt in _ATTEMPTS:
            # Whole numbers get a fixed effort, which unlike a time gives the same answer each run.
            solver = self._solver(_EFFORT if attempt.scale else math.inf)
            formulas = []
            for number, holds in choices.items():
                test = self._tests[number]
                margin = Fraction(0) if (test.terms, test.bound) in equations else attempt.margin
                formulas.append(self._formula(number, holds, margin))
            if attempt.scale:
                formulas += (z3.IsInt(variable * attempt.scale) for variable in free)
            if not attempt.signed:
                formulas += (variable >= 0 for variable in free)
            solver.add(z3.And(*formulas))
            if self._check(solver) != z3.sat:
                continue
            model = solver.model()
            with suppress(ValueError):  # a number too long for Python to read
                exact = {
                    name: simplest(model.eval(variable, model_completion=True).as_fraction())
                    for name, variable in inputs.items()
                }
                floats = {name: nearest_float(number) for name, number in exact.items()}
                yield dict(floats) if _have_outcomes(outcomes, floats) else exact

    def _check(self, solver: z3.Solver, *assumptions: z3.BoolRef) -> z3.CheckSatResult:
        """Run Z3 in a thread, so that the main one still gets Ctrl-C, which Z3 would swallow."""
        with ThreadPoolExecutor(1) as pool:
            answer = pool.submit(solver.check, *assumptions)
            try:
                return answer.result()
            finally:
                while not answer.done():
                    self._context.interrupt()
                    wait([answer], 0.05)

    def _solver(self, effort: float) -> z3.Solver:
        """Make a solver that stops at the deadline, or after this much of Z3's measure of work.

        Each question gets a new one, since a used solver stays slow on small questions.
        """
        solver = z3.SimpleSolver(self._context)
        milliseconds = self._deadline.left() * 1000 + 1
        solver.set(ctrl_c=False, timeout=int(min(milliseconds, 2**31)), **{"arith.solver": 2})
        if effort < math.inf:
            solver.set(rlimit=effort)
        return solver

    def _formula(self, number: int, holds: bool, margin: Fraction = Fraction(0)) -> z3.BoolRef:
        """Return the formula which says that a test holds, or fails, by at least this margin."""
        key = number, holds, margin
        if key not in self._formulas:
            terms, bound, weak = self._tests[number]
            limit = z3.RealVal(bound - margin if holds else bound + margin, self._context)
            formula = self._sum(terms) <= limit if weak else self._sum(terms) < limit
            self._formulas[key] = formula if holds else ~formula
        return self._formulas[key]

    def _sum(self, terms: Terms, constant: Fraction = Fraction(0)) -> z3.ArithRef:
        """Return Z3's expression for a sum of terms and a constant."""
        parts = [
            z3.RealVal(factor, self._context) * self._variable(variable)
            for variable, factor in terms
        ]
        return z3.Sum(z3.RealVal(constant, self._context), *parts)

    def _variable(self, variable: Variable) -> z3.ArithRef:
        """Return Z3's expression for a variable: the `abs` of a sum, or else a real of its own."""
        if variable not in self._variables:
            _, meaning = variable
            if isinstance(meaning, Form):
                self._variables[variable] = z3.Abs(self._sum(meaning.terms, meaning.constant))
            else:
                self._variables[variable] = z3.Real(f"x{len(self._variables)}", self._context)
        return self._variables[variable]


def variables_of(terms: Terms) -> Iterator[Variable]:
    """Yield the variables of a sum. In place of an `abs`, yield those inside it."""
    for variable, _ in terms:
        _, meaning = variable
        if isinstance(meaning, Form):
            yield from variables_of(meaning.terms)
        else:
            yield variable


def inputs_of(terms: Terms) -> set[str]:
    """Return the names of the inputs in a sum, except for those inside an opaque part."""
    return {str(name) for kind, name in variables_of(terms) if kind == "input"}


def _equations(outcomes: Mapping[Test, bool]) -> set[tuple[Terms, Fraction]]:
    """Return each sum that must equal a bound, since `<=` holds of the two and `<` fails."""
    return {
        (test.terms, test.bound)
        for test, holds in outcomes.items()
        if holds and test.weak and outcomes.get(test._replace(weak=False)) is False
    }


def _have_outcomes(outcomes: Mapping[Test, bool], floats: Mapping[str, float]) -> bool:
    """Whether these values of the inputs are finite, and give each test its outcome.

    A test with a part that is not linear is not checked.
    """

    def total(terms: Terms, constant: Fraction = Fraction(0)) -> Fraction:
        result = constant
        for (_, meaning), factor in terms:
            if isinstance(meaning, Form):
                result += factor * abs(total(meaning.terms, meaning.constant))
            else:
                result += factor * as_fraction(floats[str(meaning)])
        return result

    return all(map(math.isfinite, floats.values())) and all(
        (total(terms) <= bound if weak else total(terms) < bound) == holds
        for (terms, bound, weak), holds in outcomes.items()
        if all(kind == "input" for kind, _ in variables_of(terms))
    )
