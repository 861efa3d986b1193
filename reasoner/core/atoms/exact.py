"""Arithmetic without rounding. This is the definition that the faster paths must agree with.

A finite value is an `int` or a `Fraction`. A float is infinite, or NaN for unknown.

A *reading* is an input's value as the engine takes it. An `e.Chain` is a sum or a product, an
`e.Let` is a use of a `let`, and an `e.Calendar` is a call such as `hour(t)`.
"""

import math
import operator
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any, Literal, NamedTuple, TypeVar

from norms_dsl.numbers import Exact, as_fraction, nearest_float
from norms_dsl.syntax import expressions as e
from reasoner.core.calendar.functions import calendar_value

T = TypeVar("T")

Rational = int | Fraction | float

OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


def rational(number: Exact) -> Any:
    """Return the `Rational` that a reading or a literal stands for. The float 0.1 is one tenth."""
    if not isinstance(number, float) or not math.isfinite(number):
        return number
    return int(number) if number.is_integer() and abs(number) <= 2**53 else as_fraction(number)


def combine(symbol: str, a: Rational, b: Rational | e.Calendar) -> Rational:
    """Compute `a symbol b` exactly. Division by zero is unknown, and infinities are as in floats.

    `symbol` is one of `OPERATIONS`, `min()` or `max()`. Or it is `calendar`, and `b` is a calendar
    function to apply to the time `a`.
    """
    if isinstance(b, e.Calendar):
        value: Rational = rational(calendar_value(b, nearest_float(a)))
        return value
    if symbol in ("min()", "max()"):
        if a != a or b != b:
            return math.nan
        return min(a, b) if symbol == "min()" else max(a, b)
    if symbol == "/" and b == 0:
        return math.nan
    if isinstance(a, float) or isinstance(b, float):
        # One is infinite or unknown, so of a finite operand only the sign counts.
        a = a if isinstance(a, float) else sign(a, 0)
        b = b if isinstance(b, float) else sign(b, 0)
        return OPERATIONS[symbol](a, b) or 0  # a finite result is 0, and must not be a float
    result: Rational = Fraction(a, b) if symbol == "/" else OPERATIONS[symbol](a, b)
    return result


def sign(a: Rational, b: Rational) -> float:
    """Return -1, 0 or 1 as `a` is below, equal to or above `b`; NaN if either is unknown."""
    if a == b:
        return 0.0
    if a < b:
        return -1.0
    return 1.0 if a > b else math.nan


class _Step(NamedTuple):
    """One instruction for the stack machine of a `Formula`.

    Attributes:
        kind: Whether it pushes an input or a literal, or applies an operation to the top one or
            two values.
        argument: By `kind`: the input's name, the literal, a function, or a symbol for `combine`.
    """

    kind: Literal["input", "literal", "unary", "binary"]
    argument: Any


class Formula:
    """A numeric expression in postfix order, which can be evaluated without recursion.

    Attributes:
        names: The inputs that it reads.
    """

    def __init__(self, expr: e.Expr) -> None:
        # Python unpacks a plain tuple faster than a named one.
        self._steps = [(step.kind, step.argument) for step in e.fold(expr, _postfix)]
        self.names = set(e.names_in(expr))

    def evaluate(self, values: Mapping[str, T], apply: Callable[..., T]) -> T:
        """Evaluate the expression.

        Args:
            values: The value of each input, by name.
            apply: `apply(symbol, a, b)` does each binary operation, as `combine` does for
                rationals. An operand may be a literal, whatever the type of the `values`.
        """
        stack = []
        for kind, argument in self._steps:
            if kind == "input":
                stack.append(values[argument])
            elif kind == "literal":
                stack.append(argument)
            elif kind == "unary":
                stack[-1] = argument(stack[-1])
            else:
                stack[-2:] = [apply(argument, *stack[-2:])]
        return stack[0]


def _postfix(expr: e.Expr, operands: list[list[_Step]]) -> list[_Step]:
    """Return the steps that compute an expression, given those that compute each operand."""
    match expr:
        case e.Name():
            return [_Step("input", expr.text)]
        case e.Number():
            return [_Step("literal", rational(expr.exact))]
        case e.Let():
            return operands[0]
        case e.Calendar():
            steps = [*operands[0], _Step("literal", expr), _Step("binary", "calendar")]
            if expr.function == "hour":  # the calendar gives it in seconds
                steps += [_Step("literal", 3600), _Step("binary", "/")]
            return steps
        case e.Operation(operator="-" | "abs()"):
            return [*operands[0], _Step("unary", operator.neg if expr.operator == "-" else abs)]
    assert isinstance(expr, e.Chain | e.Operation)
    steps, *others = operands
    symbols = expr.operators if isinstance(expr, e.Chain) else [expr.operator] * len(others)
    for symbol, operand in zip(symbols, others, strict=True):
        steps += [*operand, _Step("binary", symbol)]
    return steps
