"""Arithmetic and comparisons, on 64-bit floats, outside the solver.

Expressions become one straight-line Python function, which serves single readings and NumPy
columns alike. Its source holds only operators, numbers and numbered variables: no user's text.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from norms_dsl.syntax import expressions as e
from reasoner.core.inputs.kinds import UNKNOWN, TypedInput

# Readings, in the order of the inputs, to the value of each expression.
Calculation = Callable[[Sequence[Any]], tuple[Any, ...]]


class _Term(NamedTuple):
    code: str
    may_be_unknown: bool = False
    finite: bool = False  # known to be a finite constant other than 0


class AtomEvaluator:
    """Computes `exprs` from the readings of `inputs`.

    An atom's value is False, True or `UNKNOWN`, and a number's is a float, NaN if it is unknown.
    `may_be_unknown` says, for each expression, whether any readings could make it unknown.
    """

    def __init__(self, inputs: Sequence[TypedInput], exprs: Sequence[e.Expr]) -> None:
        self._inputs = {input.name: (place, input) for place, input in enumerate(inputs)}
        self._tables: dict[str, tuple[int, ...]] = {}
        self._lines = ["def calculate(x):"]
        self.may_be_unknown: list[bool] = []
        for place, expr in enumerate(exprs):
            self._temporaries = 0
            term = e.fold(expr, self._term)
            self._lines.append(f" r{place} = {term.code}")
            self.may_be_unknown.append(term.may_be_unknown)
        self._lines.append(f" return ({''.join(f'r{place},' for place in range(len(exprs)))})")
        self._code = compile("\n".join(self._lines), "<norm arithmetic>", "exec")
        del self._lines

    def on_scalars(self) -> Calculation:
        """The calculation for one situation's readings."""
        return self._bind({"divide": lambda a, b: a / b if b else math.nan, **self._tables})

    def on_columns(self) -> Calculation:
        """The calculation for a NumPy array of readings for each input."""
        import numpy as np

        names: dict[str, Any] = {name: np.array(t, np.uint8) for name, t in self._tables.items()}
        names["divide"] = lambda a, b: np.where(b == 0, np.nan, np.divide(a, b))
        names["UNKNOWN"] = np.uint8(UNKNOWN)
        return np.errstate(all="ignore")(self._bind(names))

    def _bind(self, names: Mapping[str, object]) -> Calculation:
        namespace: dict[str, Any] = {"inf": math.inf, "UNKNOWN": UNKNOWN, **names}
        exec(self._code, namespace)
        calculation: Calculation = namespace["calculate"]
        return calculation

    def _store(self, code: str) -> str:
        """One operation a line, so that Python's compiler never meets a deep expression."""
        self._temporaries += 1
        self._lines.append(f" t{self._temporaries} = {code}")
        return f"t{self._temporaries}"

    def _term(self, expr: e.Expr, operands: list[_Term]) -> _Term:
        match expr:
            case e.Name():
                place, input = self._inputs[expr.text]
                return _Term(f"x[{place}]", input.optional)
            case e.Number():
                return _Term(f"({expr.value!r})", finite=0 < abs(expr.value) < math.inf)
            case e.Operation():
                function = "-" if expr.operator == "-" else "abs"
                return operands[0]._replace(code=self._store(f"{function}({operands[0].code})"))
            case e.Chain() if expr.compares:
                return self._comparison(expr, operands)
            case e.Chain():
                return self._arithmetic(expr, operands)
            case e.Membership():
                return self._membership(expr, operands[0])
            case e.Missing(operand=e.Name(text=name)) if self._inputs[name][1].declaration.choices:
                return _Term(f"{operands[0].code} == {self._inputs[name][1].unknown}")
            case e.Missing():
                return _Term(f"{operands[0].code} != {operands[0].code}")
        raise AssertionError(f"{expr} is the solver's to decide")

    def _arithmetic(self, expr: e.Chain, operands: list[_Term]) -> _Term:
        total = operands[0]
        for operator, term in zip(expr.operators, operands[1:], strict=True):
            a, b = total.code, term.code
            # inf - inf, 0 * inf and x / 0 are unknown; with a plain constant none can occur.
            safe = term.finite or (total.finite and operator != "/")
            total = _Term(
                self._store(f"divide({a}, {b})" if operator == "/" else f"{a} {operator} {b}"),
                total.may_be_unknown or term.may_be_unknown or not safe,
            )
        return total

    def _comparison(self, expr: e.Chain, operands: list[_Term]) -> _Term:
        # Each test is false on NaN, which `!=` as it stands would not be.
        tests = [
            f"({a.code} < {b.code}) | ({a.code} > {b.code})"
            if op == "!="
            else f"{a.code} {op} {b.code}"
            for a, op, b in zip(operands, expr.operators, operands[1:], strict=False)
        ]
        holds = self._join("&", tests)
        if doubts := [f"{term.code} != {term.code}" for term in operands if term.may_be_unknown]:
            return _Term(f"({holds}) + UNKNOWN * ({self._join('|', doubts)})", True)
        return _Term(holds)

    def _join(self, operator: str, tests: list[str]) -> str:
        joined = tests[0]
        for test in tests[1:]:
            joined = self._store(f"({joined}) {operator} ({test})")
        return joined

    def _membership(self, expr: e.Membership, choice: _Term) -> _Term:
        input = self._inputs[expr.name.text][1].declaration
        places = sorted({input.choices[value.text] for value in expr.values})
        if len(places) == 1:
            holds = f"{choice.code} {'!=' if expr.operator == '!=' else '=='} {places[0]}"
            if not input.optional:
                return _Term(holds)
            last = len(input.choices)
            known, unknown = f"{choice.code} != {last}", f"{choice.code} == {last}"
            return _Term(f"(({holds}) & ({known})) + UNKNOWN * ({unknown})", True)
        table = [False] * len(input.choices)
        for place in places:
            table[place] = True
        name = f"among{len(self._tables)}"
        self._tables[name] = (*table, UNKNOWN)
        return _Term(f"{name}[{choice.code}]", input.optional)
