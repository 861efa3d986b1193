"""The syntax tree of conditions and numbers, and the one way to walk it.

Nothing here recurses, so the depth of an expression never meets Python's recursion limit.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from norms_dsl.numbers import Exact, read_number
from norms_dsl.source import Span

STATUS_TESTS = ("violated", "complied", "defeated", "active", "accepted")

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Name:
    span: Span
    text: str


@dataclass(frozen=True, eq=False)
class Text:
    span: Span
    text: str


@dataclass(frozen=True, eq=False)
class Number:
    span: Span
    text: str

    @property
    def value(self) -> float:
        return float(self.text)

    @property
    def exact(self) -> Exact:
        return read_number(self.text)


@dataclass(frozen=True, eq=False)
class Truth:
    span: Span
    value: bool


@dataclass(frozen=True, eq=False)
class Operation:
    """`and`, `or` or `implies` over several operands; `not`, `~`, `-` or a function over one."""

    span: Span
    operator: str
    operands: tuple["Expr", ...]


@dataclass(frozen=True, eq=False)
class Chain:
    """Numbers with an operator between each two: `a + b - c`, `a * b`, `0 <= t < 4`."""

    span: Span
    operators: tuple[str, ...]
    operands: tuple["Expr", ...]

    @property
    def compares(self) -> bool:
        return self.operators[0] not in ("+", "-", "*", "/")


@dataclass(frozen=True, eq=False)
class Membership:
    """A choice against listed values, by `in`, `==` or `!=`.

    The last two parse as a `Chain`: only the checks know which names are choices.
    """

    span: Span
    name: Name
    operator: str
    values: tuple["Choice", ...]


@dataclass(frozen=True, eq=False)
class Missing:
    """`unknown(x)` of a number or a choice. The checks tell it from `unknown` of a condition."""

    span: Span
    operand: "Expr"


@dataclass(frozen=True, eq=False)
class StatusTest:
    """`violated(n)` and its like."""

    span: Span
    test: str
    name: Name


Choice = Name | Text | Number
Expr = Choice | Truth | Operation | Chain | Membership | Missing | StatusTest


def operands_of(expr: Expr) -> Sequence[Expr]:
    match expr:
        case Operation() | Chain():
            return expr.operands
        case Missing():
            return (expr.operand,)
        case Membership():
            return (expr.name,)
    return ()


def walk(expr: Expr) -> Iterator[Expr]:
    """Every part of an expression, from left to right."""
    stack = [expr]
    while stack:
        part = stack.pop()
        yield part
        stack.extend(reversed(operands_of(part)))


def fold(
    expr: Expr,
    combine: Callable[[Expr, list[T]], T],
    operands: Callable[[Expr], Sequence[Expr]] = operands_of,
) -> T:
    """Compute from the leaves up: `combine` gets each part and the results for its operands."""
    parts, stack = [], [expr]
    while stack:
        part = stack.pop()
        below = operands(part)
        parts.append((part, len(below)))
        stack.extend(below)
    results: list[T] = []
    for part, count in reversed(parts):
        first = len(results) - count
        results[first:] = [combine(part, results[first:])]
    return results[0]
