"""Whether numbers exist that fit some linear tests, by Z3; and round ones, for people to read."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from fractions import Fraction
from typing import Any, NamedTuple

import z3

from norms_dsl.numbers import Exact, as_fraction, nearest_float, simplest
from reasoner.core.solver.deadline import Deadline
from reasoner.core.solver.linear import Form, Variable

Terms = tuple[tuple[Variable, Fraction], ...]

_EFFORT = 100_000  # in Z3's own measure of work
# Multiples of 1 / scale, whether negative ones may be, and a distance to keep from each bound.
# Away from the bounds, a solution can be rounded to a decimal.
_ATTEMPTS = [
    *((1, signed, Fraction(0)) for signed in (False, True)),
    *((scale, True, Fraction(0)) for scale in (100, 1024)),
    *((None, True, margin) for margin in (Fraction(1, 10**6), Fraction(0))),
]


class Test(NamedTuple):
    """The sum of the terms is under the bound, or also equal to it if `weak`."""

    terms: Terms
    bound: Fraction
    weak: bool


class Arithmetic:
    """Decides sets of linear `tests`. In each method, `choices` say by number whether a test must
    hold.
    """

    def __init__(self, tests: Mapping[int, Test], deadline: Deadline) -> None:
        self._tests, self._deadline = tests, deadline
        self._context = z3.Context()  # of its own, since contexts are not safe between threads
        self._solved: dict[frozenset[tuple[int, bool]], dict[str, Exact]] = {}
        self._variables: dict[Variable, Any] = {}
        self._formulas: dict[tuple[int, bool, Fraction], Any] = {}

    def conflicts(self, choices: Mapping[int, bool]) -> list[list[int]]:
        """Disjoint sets of these tests that no numbers fit."""
        linked, _ = self._split(choices)
        if not linked:
            return []
        formulas = {number: self._formula(number, holds) for number, holds in linked.items()}
        numbers = {formula.get_id(): number for number, formula in formulas.items()}
        solver, found = self._solver(math.inf), []
        while (result := self._check(solver, *formulas.values())) == z3.unsat:
            found.append([numbers[one.get_id()] for one in solver.unsat_core()])
            for number in found[-1]:
                del formulas[number]
        if result != z3.sat:
            raise self._deadline.passed()
        return found

    def solutions(self, choices: Mapping[int, bool]) -> Iterator[dict[str, Exact]]:
        """Values for the inputs, the roundest first. The caller has the judge confirm them."""
        linked, lone = self._split(choices)
        values: dict[str, Exact] = {}
        for some in lone:
            if (key := frozenset(some.items())) not in self._solved:
                self._solved[key] = next(self._attempts(some), {})
            values |= self._solved[key]
        return (values | more for more in (self._attempts(linked) if linked else [{}]))

    def _split(self, choices: Mapping[int, bool]) -> tuple[dict[int, bool], list[dict[int, bool]]]:
        """The tests that link variables, with the bounds on those; and each other variable's.

        The encoding keeps the bounds on one variable in order, so those alone always fit.
        """
        bounds: dict[Variable | None, dict[int, bool]] = defaultdict(dict)
        for number, holds in choices.items():
            (variable, _), *others = self._tests[number].terms
            bounds[None if others or variable[0] == "abs" else variable][number] = holds
        linked = bounds.pop(None, {})
        for variable in [one for n in linked for one in variables_of(self._tests[n].terms)]:
            linked |= bounds.pop(variable, {})
        return linked, list(bounds.values())

    def _attempts(self, choices: Mapping[int, bool]) -> Iterator[dict[str, Exact]]:
        read = sorted({name for n in choices for name in inputs_of(self._tests[n].terms)})
        inputs = {name: self._variable(("input", name)) for name in read}
        outcomes = {self._tests[number]: holds for number, holds in choices.items()}
        equalities = {
            test[:2]
            for test, holds in outcomes.items()
            if holds and test.weak and outcomes.get(test._replace(weak=False)) is False
        }
        pinned = {terms[0][0][1] for terms, _ in equalities if len(terms) == 1}
        free = [one for name, one in inputs.items() if name not in pinned]
        for scale, signed, margin in _ATTEMPTS:
            # Whole numbers get a fixed effort, which unlike a time gives the same answer each run.
            solver = self._solver(_EFFORT if scale else math.inf)
            formulas = [
                self._formula(n, holds, Fraction(0) if self._tests[n][:2] in equalities else margin)
                for n, holds in choices.items()
            ]
            formulas += (z3.IsInt(one * scale) for one in free if scale)
            formulas += (one >= 0 for one in free if not signed)
            solver.add(z3.And(*formulas))
            if self._check(solver) == z3.sat:
                model = solver.model()
                values = (model.eval(one, True).as_fraction() for one in inputs.values())
                with suppress(ValueError):  # a number too long for Python to read
                    exact = dict(zip(inputs, map(simplest, values), strict=True))
                    floats = {name: nearest_float(number) for name, number in exact.items()}
                    yield {**floats} if _fit(outcomes, floats) else exact

    def _check(self, solver: Any, *assumptions: Any) -> Any:
        """Run Z3 in a thread, so that the main one still gets Ctrl-C, which Z3 would swallow."""
        with ThreadPoolExecutor(1) as pool:
            answer = pool.submit(solver.check, *assumptions)
            try:
                return answer.result()
            finally:
                while not answer.done():
                    self._context.interrupt()
                    wait([answer], 0.05)

    def _solver(self, effort: float) -> Any:
        """A new solver for each question, since a used one stays slow on small ones."""
        solver, milliseconds = z3.SimpleSolver(self._context), self._deadline.left() * 1000 + 1
        solver.set(ctrl_c=False, timeout=int(min(milliseconds, 2**31)), **{"arith.solver": 2})
        if effort < math.inf:
            solver.set(rlimit=effort)
        return solver

    def _formula(self, number: int, holds: bool, margin: Fraction = Fraction(0)) -> Any:
        if (key := (number, holds, margin)) not in self._formulas:
            terms, bound, weak = self._tests[number]
            limit = z3.RealVal(bound - margin if holds else bound + margin, self._context)
            formula = self._sum(terms) <= limit if weak else self._sum(terms) < limit
            self._formulas[key] = formula if holds else ~formula
        return self._formulas[key]

    def _sum(self, terms: Terms, constant: Fraction = Fraction(0)) -> Any:
        parts = [z3.RealVal(factor, self._context) * self._variable(one) for one, factor in terms]
        return z3.Sum(z3.RealVal(constant, self._context), *parts)

    def _variable(self, variable: Variable) -> Any:
        if variable not in self._variables:
            if isinstance(inner := variable[1], Form):
                self._variables[variable] = z3.Abs(self._sum(*inner))
            else:
                self._variables[variable] = z3.Real(f"x{len(self._variables)}", self._context)
        return self._variables[variable]


def variables_of(terms: Terms) -> Iterator[Variable]:
    """The variables of a sum, with those inside `abs`."""
    for variable, _ in terms:
        yield from variables_of(variable[1].terms) if isinstance(variable[1], Form) else [variable]


def inputs_of(terms: Terms) -> set[str]:
    return {str(name) for kind, name in variables_of(terms) if kind == "input"}


def _fit(outcomes: Mapping[Test, bool], floats: Mapping[str, float]) -> bool:
    """Whether each test has its outcome on these values. One that is not linear may have any."""

    def total(terms: Terms, constant: Fraction = Fraction(0)) -> Fraction:
        values = (
            abs(total(*what)) if isinstance(what, Form) else as_fraction(floats[str(what)])
            for (_, what), _ in terms
        )
        return sum((factor * one for (_, factor), one in zip(terms, values, strict=True)), constant)

    return all(map(math.isfinite, floats.values())) and all(
        (total(terms) <= bound if weak else total(terms) < bound) == holds
        for (terms, bound, weak), holds in outcomes.items()
        if all(kind == "input" for kind, _ in variables_of(terms))
    )
