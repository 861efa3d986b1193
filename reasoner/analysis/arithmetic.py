"""Whether numbers exist that fit some linear tests, by Z3; and round ones, for people to read."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

import z3

from reasoner.analysis.linear import Form, Variable

Terms = tuple[tuple[Variable, Fraction], ...]

_EFFORT = 300_000  # Z3's own measure of work, for whole numbers; unlike time, it is repeatable


class Test(NamedTuple):
    """The sum of the terms is under the bound, or also equal to it if `weak`."""

    terms: Terms
    bound: Fraction
    weak: bool


class Arithmetic:
    """`choices` say, by a test's number, whether it is to hold."""

    def __init__(self, tests: Mapping[int, Test]) -> None:
        self._tests = tests
        self._context = z3.Context()  # of its own, since contexts are not safe between threads
        self._solver = z3.SimpleSolver(self._context)
        self._variables: dict[Variable, Any] = {}
        self._literals: dict[tuple[int, bool], Any] = {}
        self._formulas: dict[int, Any] = {}

    def conflicts(self, choices: Mapping[int, bool], seconds: float) -> list[list[int]] | None:
        """Disjoint sets of these tests that no numbers fit. None if the time runs out."""
        self._solver.set(timeout=int(min(seconds * 1000 + 20, 2**31)))
        literals = {n: self._literal(n, holds) for n, holds in choices.items()}
        found = []
        while (result := self._solver.check(*literals.values())) == z3.unsat:
            found.append([int(str(one)[1:]) for one in self._solver.unsat_core()])
            for number in found[-1]:
                del literals[number]
        return found if result == z3.sat else None

    def solutions(self, choices: Mapping[int, bool]) -> Iterator[dict[str, float]]:
        """Values for the inputs, the roundest first. The caller checks them in floats."""
        formulas = [
            self._formula(n) if holds else ~self._formula(n) for n, holds in choices.items()
        ]
        read = {name for n in choices for name in inputs_of(self._tests[n].terms)}
        inputs = {name: self._variables["input", name] for name in sorted(read)}
        # On 1,024ths, unlike hundredths, float arithmetic is exact.
        for scale, signed in ((1, False), (1, True), (100, True), (1024, True), (None, True)):
            solver = z3.SimpleSolver(self._context)
            solver.set(rlimit=_EFFORT * (1 if scale else 100))
            solver.add(*formulas, *(z3.IsInt(one * scale) for one in inputs.values() if scale))
            solver.add(*(one >= 0 for one in inputs.values() if not signed))
            if solver.check() == z3.sat:
                model = solver.model()
                values = (model.eval(one, True).as_fraction() for one in inputs.values())
                yield dict(zip(inputs, map(_float, values), strict=True))

    def _literal(self, number: int, holds: bool) -> Any:
        if (number, holds) not in self._literals:
            literal = z3.Bool(f"{'tf'[not holds]}{number}", self._context)
            formula = self._formula(number)
            self._solver.add(z3.Implies(literal, formula if holds else ~formula))
            self._literals[number, holds] = literal
        return self._literals[number, holds]

    def _formula(self, number: int) -> Any:
        if number not in self._formulas:
            terms, bound, weak = self._tests[number]
            total, limit = self._sum(terms), z3.RealVal(bound, self._context)
            self._formulas[number] = total <= limit if weak else total < limit
        return self._formulas[number]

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
    """Those under `abs` too."""
    for variable, _ in terms:
        yield from variables_of(variable[1].terms) if isinstance(variable[1], Form) else [variable]


def inputs_of(terms: Terms) -> set[str]:
    return {str(name) for kind, name in variables_of(terms) if kind == "input"}


def _float(number: Fraction) -> float:
    return float(number) if abs(number) < 2**1023 else float("inf") * (1 if number > 0 else -1)
