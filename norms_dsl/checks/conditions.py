"""Names and types in expressions. The result tells choices from numbers and facts."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from norms_dsl.checks.names import find_choice, find_fact, find_node, find_norm
from norms_dsl.diagnostics import Report, listing
from norms_dsl.program import Program
from norms_dsl.syntax import expressions as e
from norms_dsl.syntax.statements import Input

Type = Literal["condition", "number", "choice", "text"]
_FUNCTIONS = ("abs", "unknown", *e.STATUS_TESTS)


class _Typed(NamedTuple):
    expr: e.Expr
    type: Type | None  # None once an error in it has been reported


def check_conditions(program: Program, report: Report) -> list[e.Expr]:
    """Resolve every expression of the program in place.

    One with an error gives way to `false`, so that later checks can run; those are returned.
    """
    faulty: list[e.Expr] = []
    scopes = {owner: _Scope(owner, program, report, faulty) for owner in program.rules}
    top = scopes[None]
    for owner, rules in program.rules.items():
        for name, alike in rules.items():
            if (input := program.inputs.get(name)) and input.kind != "flag":
                message = f"a rule cannot conclude `{name}`, which is a {input.kind}"
                report.error(alike[0].span, message, "rules conclude facts that are true or false")
            alike[:] = (scopes[owner].resolved(rule, "condition", "when") for rule in alike)
    for name, norm in program.norms.items():
        program.norms[name] = top.resolved(norm, "conduct", "when", "by")
    for declarations in program.arguments.values():
        declarations[:] = (scopes[one.stakeholder].resolved(one, "when") for one in declarations)
    program.assumptions[:] = (top.resolved(one, "condition") for one in program.assumptions)
    program.claims[:] = (top.resolved(one, "condition") for one in program.claims)
    return faulty


@dataclass(frozen=True)
class _Scope:
    """Expressions as one stakeholder, or the top level, reads them."""

    stakeholder: str | None
    program: Program
    report: Report
    faulty: list[e.Expr] = field(default_factory=list)

    def resolved(self, statement: Any, *fields: str) -> Any:
        """The statement with these of its expressions resolved. Only `by` is a number."""
        exprs = {name: expr for name in fields if (expr := getattr(statement, name))}
        wanted: dict[str, Type] = {"by": "number"}
        exprs = {n: self._resolve(x, wanted.get(n, "condition")) for n, x in exprs.items()}
        return replace(statement, **exprs)

    def _resolve(self, expr: e.Expr, wanted: Type) -> e.Expr:
        errors = len(self.report.errors)
        typed = e.fold(expr, self._combine, self._operands)
        self._require(wanted, [typed])
        if len(self.report.errors) == errors:
            return typed.expr
        self.faulty.append(expr)
        return e.Truth(expr.span, False)

    def _operands(self, expr: e.Expr) -> Sequence[e.Expr]:
        return () if self._as_membership(expr) or _is_miscalled(expr) else e.operands_of(expr)

    def _choice_input(self, expr: e.Expr) -> Input | None:
        input = self.program.inputs.get(expr.text) if isinstance(expr, e.Name) else None
        return input if input and input.kind == "choice" else None

    def _as_membership(self, expr: e.Expr) -> e.Membership | None:
        """`area == city`, or `city == area`, read as a test of the choice `area`."""
        if isinstance(expr, e.Chain) and expr.operators in (("==",), ("!=",)):
            for name, value in (expr.operands, expr.operands[::-1]):
                if (
                    isinstance(name, e.Name)
                    and isinstance(value, e.Choice)
                    and self._picks(name, value)
                ):
                    return e.Membership(expr.span, name, expr.operators[0], (value,))
        return expr if isinstance(expr, e.Membership) else None

    def _picks(self, name: e.Name, value: e.Choice) -> bool:
        """Whether `name` is a choice, or a misspelt one, going by what it is compared with."""
        inputs = self.program.inputs
        if name.text in inputs:
            return inputs[name.text].kind == "choice"
        return value.text not in inputs and any(
            value.text in one.choices for one in inputs.values()
        )

    def _combine(self, expr: e.Expr, operands: list[_Typed]) -> _Typed:
        if membership := self._as_membership(expr):
            return self._membership(membership)
        match expr:
            case e.Name():
                return _Typed(expr, self._type_of(expr))
            case e.Number():
                return _Typed(expr, "number")
            case e.Text():
                return _Typed(expr, "text")
            case e.StatusTest():
                self._status_test(expr)
            case e.Chain():
                self._require("number", operands)
                expr = replace(expr, operands=tuple(operand.expr for operand in operands))
                return _Typed(expr, "condition" if expr.compares else "number")
            case e.Operation():
                return self._operation(expr, operands)
        return _Typed(expr, "condition")

    def _type_of(self, name: e.Name) -> Type | None:
        if not find_fact(name, self.stakeholder, self.program, self.report):
            return None
        input = self.program.inputs.get(name.text)
        return "condition" if input is None or input.kind == "flag" else input.kind

    def _membership(self, expr: e.Membership) -> _Typed:
        if input := self._choice_input(expr.name):
            values = [e.Text(v.span, find_choice(v, input, self.report) or "") for v in expr.values]
            return _Typed(replace(expr, values=tuple(values)), "condition")
        self._require("choice", [_Typed(expr.name, self._type_of(expr.name))])
        return _Typed(expr, None)

    def _status_test(self, expr: e.StatusTest) -> None:
        name = expr.name
        if expr.test == "accepted":
            find_node(name, self.program, self.report)
        elif (
            find_norm(name, self.program, self.report)
            and self.program.norms[name.text].modality == "permit"
            and expr.test in ("violated", "complied")
        ):
            message = f"`{name.text}` is a permission, which is never {expr.test}"
            self.report.warn(expr.span, message, f"try `accepted({name.text})`")

    def _operation(self, expr: e.Operation, operands: list[_Typed]) -> _Typed:
        function = expr.operator.removesuffix("()")
        if function == "unknown" and operands[0].type in ("number", "choice"):
            return _Typed(e.Missing(expr.span, operands[0].expr), "condition")
        if function in e.STATUS_TESTS:
            self.report.error(expr.span, f"`{function}` takes the name of a norm")
            return _Typed(expr, None)
        if _is_miscalled(expr):
            help = self.report.suggest(function, _FUNCTIONS)
            help = help or f"the functions are {listing(_FUNCTIONS)}"
            self.report.error(expr.span, f"`{function}` is not a function", help)
            return _Typed(expr, None)
        type: Type = "number" if function in ("-", "abs") else "condition"
        self._require(type, operands)
        return _Typed(replace(expr, operands=tuple(operand.expr for operand in operands)), type)

    def _require(self, wanted: Type, operands: list[_Typed]) -> None:
        for expr, found in operands:
            if found is not None and found != wanted:
                text = expr.span.text if len(expr.span.text) < 60 else expr.span.text[:57] + "..."
                message = f"`{text}` is {_ARTICLED[found]}, but a {wanted} is needed here"
                self.report.error(expr.span, message, self._advice(expr, found, wanted))
                return

    def _advice(self, expr: e.Expr, found: Type, wanted: Type) -> str | None:
        if input := self._choice_input(expr):
            if len(input.choices) == 1:
                return "a number is declared with `: number`, and a flag with no type"
            return f"test it with `==`, `!=` or `in` against {listing(input.choices, 'or')}"
        if (found, wanted) == ("number", "condition"):
            return "compare it with something, as in `x > 0`"
        if (found, wanted) == ("condition", "number"):
            return "test a flag by its name alone, or declare the input with `: number`"
        return "a name with spaces goes in backticks" if found == "text" else None


def _is_miscalled(expr: e.Expr) -> bool:
    """A status test of a name is a `StatusTest` already, so only two functions are left."""
    return (
        isinstance(expr, e.Operation)
        and expr.operator.endswith("()")
        and expr.operator not in ("abs()", "unknown()")
    )


_ARTICLED = {
    "condition": "true or false",
    "number": "a number",
    "choice": "a choice",
    "text": "text",
}
