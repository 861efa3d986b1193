"""Numeric expressions as linear forms over the inputs, with exact coefficients.

A part of an expression that is not linear, such as `a * b`, becomes an *opaque* variable, which may
be any number at all. A proof that holds for every value of it holds for its real one.

A `Chain` is a sum, a product or a comparison, and a `Calendar` is a call such as `hour(t)`.
`identity` gives a text that is equal for two expressions only if they mean the same.
"""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial, reduce
from typing import NamedTuple

from norms_dsl.numbers import Exact, as_fraction
from norms_dsl.syntax.expressions import Calendar, Chain, Expr, Let, Name, Number, Operation, fold
from norms_dsl.syntax.printer import identity
from reasoner.core.atoms.exact import Formula, Rational, combine
from reasoner.errors import FactError

# What a form's variable stands for: ("input", name), ("abs", Form), or ("opaque", text) for
# arithmetic that is not linear.
Variable = tuple[str, object]
NEVER_KNOWN: Variable = ("opaque", "")  # always unknown, as the result of `1 / 0` is

_LONGEST = 4000  # bits in a coefficient; Python will not print an integer of 4,300 digits for Z3


class Form(NamedTuple):
    """A hashable linear form: variables with their coefficients, in order, and a constant."""

    terms: tuple[tuple[Variable, Fraction], ...]
    constant: Fraction


@dataclass(frozen=True)
class Linear:
    """A linear expression, which may be unknown.

    Attributes:
        terms: The coefficient of each variable. None of them is 0.
        constant: The constant that is added to the terms.
        doubts: The variables of which any one, by being unknown, makes the expression unknown.
        value: The expression's value if it reads no input, and otherwise None. It may be infinite,
            or NaN for unknown.
    """

    terms: Mapping[Variable, Fraction] = field(default_factory=dict)
    constant: Fraction = Fraction(0)
    doubts: frozenset[Variable] = frozenset()
    value: Exact | None = None

    def plus(self, other: "Linear", factor: Fraction | int = 1) -> "Linear":
        """Return `self + factor * other`."""
        terms = dict(self.terms)
        for variable, coefficient in other.terms.items():
            total = terms.pop(variable, 0) + factor * coefficient
            if total:
                terms[variable] = total
        return Linear(terms, self.constant + factor * other.constant, self.doubts | other.doubts)

    def times(self, factor: Fraction | int) -> "Linear":
        """Return `factor * self`."""
        return Linear().plus(self, factor)

    @property
    def form(self) -> Form:
        """The terms and the constant, in a form that is equal for equal sums."""
        return Form(tuple(sorted(self.terms.items(), key=repr)), self.constant)


def constant(number: Exact) -> Linear:
    """Return the linear expression for a number. Infinity is an opaque variable."""
    if number != number:
        return Linear(doubts=frozenset({NEVER_KNOWN}), value=number)
    if abs(number) == math.inf:
        return Linear({("opaque", "1e999"): Fraction(1 if number > 0 else -1)}, value=number)
    return Linear(constant=as_fraction(number), value=as_fraction(number))


def variable(name: str) -> Linear:
    """Return the linear expression for the input of this name."""
    return Linear({("input", name): Fraction(1)}, doubts=frozenset({("input", name)}))


def linear(expr: Expr, fixed: Mapping[str, Exact] | None = None) -> Linear:
    """Convert a numeric expression to a linear one, in which the `fixed` inputs are constants."""
    return fold(expr, lambda part, operands: _combine(fixed or {}, part, operands))


def _combine(fixed: Mapping[str, Exact], expr: Expr, operands: list[Linear]) -> Linear:
    """Convert one part of an expression, given the linear expression for each of its operands."""
    match expr:
        case Name():
            return constant(fixed[expr.text]) if expr.text in fixed else variable(expr.text)
        case Number():
            number = constant(expr.exact)
            if _is_too_long(number):
                return Linear({("opaque", identity(expr)): Fraction(1)})
            return number
        case Let():
            return operands[0]
        case Calendar():
            return _calendar(expr, operands[0])
        case Operation(operator="min()" | "max()"):
            return reduce(partial(_extreme, expr), operands)
        case Operation(operator="-"):
            (negated,) = operands
            return negated.times(-1) if negated.value is None else constant(-negated.value)
        case Operation():
            return _absolute(operands[0])
    assert isinstance(expr, Chain)
    total = operands[0]
    for operator, operand in zip(expr.operators, operands[1:], strict=True):
        result = _apply(total, operator, operand)
        if result is None or _is_too_long(result):
            return _opaque(expr, operands)
        total = result
    return total


def _computed(value: Rational) -> Linear:
    """Return the linear expression for a result of exact arithmetic."""
    return constant(value if isinstance(value, float) else Fraction(value))


def _calendar(call: Calendar, time: Linear) -> Linear:
    """Convert a calendar function. It is computed if its time is constant, and otherwise opaque."""
    if time.value is not None:
        with suppress(FactError):  # which says that the holidays of that year are not known
            formula = Formula(replace(call, operand=Name(call.span, "t")))
            return _computed(formula.evaluate({"t": time.value}, combine))
    return Linear({("opaque", identity(call)): Fraction(1)}, doubts=time.doubts)


def _absolute(number: Linear) -> Linear:
    """Return `abs(number)`, which is a variable of its own unless the number is constant."""
    if number.value is not None:
        return constant(max(number.value, -number.value))
    return Linear({("abs", number.form): Fraction(1)}, doubts=number.doubts)


def _extreme(call: Operation, a: Linear, b: Linear) -> Linear:
    """Return `min(a, b)` or `max(a, b)`, as `(a + b - |a - b|) / 2` or `(a + b + |a - b|) / 2`."""
    if a.value is not None and b.value is not None:
        return constant(combine(call.operator, a.value, b.value))
    distance = _absolute(a.plus(b, -1))
    return a.plus(b).plus(distance, -1 if call.operator == "min()" else 1).times(Fraction(1, 2))


def _apply(left: Linear, operator: str, right: Linear) -> Linear | None:
    """Return `left operator right`, for `+`, `-`, `*` or `/`; None if that is not linear."""
    if operator == "/" and right.value == 0:
        return constant(math.nan)
    if left.value is not None and right.value is not None:
        return _computed(combine(operator, left.value, right.value))
    if _is_infinite(left) or _is_infinite(right):
        return None
    if operator in "+-":
        return left.plus(right, 1 if operator == "+" else -1)
    if left.value != left.value or right.value != right.value:  # one is NaN
        return constant(math.nan)
    if right.value is not None:
        return left.times(right.constant if operator == "*" else 1 / right.constant)
    if left.value is not None and operator == "*":
        return right.times(left.constant)
    return None


def _is_infinite(number: Linear) -> bool:
    return number.value in (math.inf, -math.inf)


def _is_too_long(number: Linear) -> bool:
    """Whether a coefficient or the constant has too many digits to hand to Z3."""
    fractions = number.constant, *number.terms.values()
    integers = (part for fraction in fractions for part in fraction.as_integer_ratio())
    return any(integer.bit_length() > _LONGEST for integer in integers)


def _opaque(expr: Chain, operands: list[Linear]) -> Linear:
    """Return one opaque variable for arithmetic that is not linear.

    It is unknown if an operand is. It may also be unknown of itself, if it divides, or if an
    operand is infinite or has a variable that is not an input.
    """
    opaque: Variable = "opaque", identity(expr)
    doubts = frozenset().union(*(operand.doubts for operand in operands))
    may_fail = "/" in expr.operators or any(
        _is_infinite(operand) or any(kind != "input" for kind, _ in operand.terms)
        for operand in operands
    )
    if may_fail:
        doubts |= {opaque}
    return Linear({opaque: Fraction(1)}, doubts=doubts)


def is_plain(expr: Chain, sides: list[Linear]) -> bool:
    """Whether each side of a comparison is an input or a constant, with no arithmetic on inputs.

    Such a comparison treats an infinite input as a very large one. `sides` are its operands, as
    linear expressions.
    """
    pairs = zip(expr.operands, sides, strict=True)
    return all(isinstance(operand, Name) or side.value is not None for operand, side in pairs)
