"""The syntax tree of conditions and values, and the functions that walk it.

The parser builds a tree from the text alone. The checks then resolve its names, and replace some
parts by classes that only they make, such as `Let`, `TextTest` and `Recalled`. Each part has the
`span` of its text, and parts compare by identity.

A *term* is an expression that looks back at earlier steps, such as `count(a within 5 steps)`. A
*kind* is the type of a value, and a *flag* is a value that is true or false.

Nothing here recurses, so the depth of an expression never meets Python's recursion limit.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice
from typing import Literal, NamedTuple, TypeVar

from norms_dsl.numbers import Exact, as_fraction, nearest_float, read_number, simplest
from norms_dsl.source import Span
from norms_dsl.times import CALENDAR_UNITS, SECONDS_IN, UNITS, LocalCalendar, to_seconds

STATUS_TESTS = ("violated", "complied", "defeated", "active", "accepted")
HISTORY_TERMS = (
    "previous",
    "once",
    "always",
    "count",
    "sum",
    "last",
    "highest",
    "lowest",
    "distinct",
)
CALENDAR_FUNCTIONS = ("hour", "weekday", "day", "week", "month", "working")

Kind = Literal["flag", "number", "choice", "text", "id", "time", "date", "duration", "period"]
TEXT_KINDS: tuple[Kind, ...] = ("text", "id")  # an id is text that is compared exactly
TIME_KINDS: tuple[Kind, ...] = ("time", "date", "duration")
NUMERIC_KINDS: tuple[Kind, ...] = ("number", *TIME_KINDS)
NAMED_KINDS: tuple[Kind, ...] = ("number", *TEXT_KINDS, *TIME_KINDS)  # as in `input x: number`

MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}  # each test, with its sides swapped

Rounding = Literal["day", "working day"]  # a span is extended to the end of such a day

T = TypeVar("T")

_SECONDS_BY_UNIT = UNITS | CALENDAR_UNITS


@dataclass(frozen=True, eq=False)
class Name:
    """A name, such as that of an input or a norm. `text` has no backticks."""

    span: Span
    text: str


@dataclass(frozen=True, eq=False)
class Text:
    """A string literal. `text` has no quotes, and its escapes are decoded."""

    span: Span
    text: str


@dataclass(frozen=True, eq=False)
class Number:
    """A numeric literal. `text` is the numeral as it is written."""

    span: Span
    text: str

    @property
    def value(self) -> float:
        """The nearest float."""
        return float(self.text)

    @property
    def exact(self) -> Exact:
        """The value with no rounding."""
        return read_number(self.text)


@dataclass(frozen=True, eq=False)
class Duration(Number):
    """A literal such as `90 minutes` or `5 steps`.

    `text` is the numeral, and `unit` is one of `UNITS`, or `step`. Its value is in seconds, or else
    is the number of steps.
    """

    unit: str

    @property
    def value(self) -> float:
        """The length as the nearest float."""
        return nearest_float(self.exact)

    @property
    def exact(self) -> Exact:
        """The length with no rounding: the numeral times the seconds in its unit."""
        amount = read_number(self.text)
        if abs(amount) == math.inf:
            return amount
        return simplest(as_fraction(amount) * _SECONDS_BY_UNIT.get(self.unit, 1))

    @property
    def is_whole_days(self) -> bool:
        """Whether it is a whole number of days, and is written in days or weeks."""
        return self.unit in ("day", "week") and self.exact % SECONDS_IN["day"] == 0

    @property
    def is_working_time(self) -> bool:
        """Whether it counts only the working hours of each working day."""
        return self.unit in ("working hour", "working minute")


@dataclass(frozen=True, eq=False)
class Period(Duration):
    """A length in one of the `CALENDAR_UNITS`, such as `6 months` or `4 working hours`.

    How long it lasts depends on when it starts, so its value in seconds is only a rough one.
    """

    @property
    def is_working(self) -> bool:
        """Whether it is in working days, hours or minutes."""
        return self.unit.startswith("working")

    @property
    def months(self) -> int:
        """The number of months, for one that is in months or years."""
        return int(read_number(self.text)) * (12 if self.unit == "year" else 1)


@dataclass(frozen=True, eq=False)
class Instant(Number):
    """A time in ISO form. The checks give it the file's `zone`. Its value is in seconds."""

    zone: str = "UTC"

    @property
    def is_bare_date(self) -> bool:
        """Whether it is written with no time of day."""
        return ":" not in self.text

    @property
    def value(self) -> float:
        """The seconds since 1970. A time with no offset is local to `zone`."""
        return to_seconds(datetime.fromisoformat(self.text), self.zone)

    @property
    def exact(self) -> Exact:
        """The same as `value`, since times are kept only to a microsecond."""
        return self.value


@dataclass(frozen=True, eq=False)
class Truth:
    """The literal `true` or `false`."""

    span: Span
    value: bool


@dataclass(frozen=True, eq=False)
class Operation:
    """An operator or a function, applied to its operands.

    `operator` is `and`, `or` or `implies`, with two operands or more; `not`, `~` or `-`, with one;
    or a function's name followed by `()`, as in `min()`.
    """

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
        """Whether it is a comparison, and not a sum or a product."""
        return self.operators[0] not in ("+", "-", "*", "/")


@dataclass(frozen=True, eq=False)
class Membership:
    """A test of a choice against listed values, by `in`, `==` or `!=`.

    The last two parse as a `Chain`, since only the checks know which names are choices.
    """

    span: Span
    subject: "Expr"
    operator: str
    values: tuple["Choice", ...]


@dataclass(frozen=True, eq=False)
class TextTest:
    """A comparison of the first of the `operands` with the others, by `==`, `!=` or `in`.

    Each is text, an id or a choice. Only the checks make this. `is_exact` is true if an id takes
    part, so that letter case and outer spaces count.
    """

    span: Span
    operator: str
    operands: tuple["Expr", ...]
    is_exact: bool = False


@dataclass(frozen=True, eq=False)
class Missing:
    """`unknown(x)` of a value. The checks make this; of a condition, it stays an `Operation`."""

    span: Span
    operand: "Expr"


@dataclass(frozen=True, eq=False)
class StatusTest:
    """A test of a norm or an argument, such as `violated(n)`. `test` is one of `STATUS_TESTS`."""

    span: Span
    test: str
    name: Name


@dataclass(frozen=True, eq=False)
class Let:
    """A use of a `let`, to which the checks have attached its `operand`."""

    span: Span
    name: str
    operand: "Expr"


@dataclass(frozen=True, eq=False)
class Calendar:
    """A `function` of a time or a date that needs a `calendar`, and gives a value of this `kind`.

    It is one of the `CALENDAR_FUNCTIONS`, or one of three that only the checks make:

    - `add months`, for an operand plus or minus a period of so many `months`;
    - `as date`, the local day of a time that meets a date;
    - `as time`, the time at which local clocks show a date plus a duration.
    """

    span: Span
    function: str
    operand: "Expr"
    calendar: LocalCalendar
    kind: Kind = "number"
    months: int = 0


class Ages(NamedTuple):
    """The bounds of a window, as in `within 2 to 5 days`: how old a step in it may be.

    `least` is None if only one bound is written. Either both are in steps, or neither is.
    """

    least: Duration | None
    most: Duration

    @property
    def in_steps(self) -> bool:
        """Whether the window counts steps, and not time."""
        return self.most.unit == "step"


class KeyPart(NamedTuple):
    """One part of a key: a value at an earlier step that must equal one at the present step.

    It is written `earlier = present`. Where both are the same expression, it is written once, and
    `present` is None.
    """

    earlier: "Expr"
    present: "Expr | None" = None

    @property
    def sides(self) -> tuple["Expr", ...]:
        """The one or two expressions that are written."""
        return (self.earlier,) if self.present is None else (self.earlier, self.present)


@dataclass(frozen=True, eq=False)
class Match:
    """`per key across cases`, which says which earlier steps belong with the present one.

    Attributes:
        span: Where it is written.
        key: The parts that must all agree between the two steps. It may be empty.
        is_across: Whether the steps may be of different cases.
    """

    span: Span
    key: tuple[KeyPart, ...]
    is_across: bool

    @property
    def sides(self) -> list["Expr"]:
        """The expressions of its key, as they are written."""
        return [side for part in self.key for side in part.sides]

    def with_sides(self, sides: Sequence["Expr"]) -> "Match":
        """Return a copy with these expressions in place of its `sides`, in the same order."""
        remaining = iter(sides)
        key = tuple(KeyPart(*islice(remaining, len(part.sides))) for part in self.key)
        return replace(self, key=key)


@dataclass(frozen=True, eq=False)
class Lookback:
    """A term that looks back, as it is written, such as `sum(a when b within 5 days per c)`.

    Attributes:
        span: Where it is written.
        function: One of the `HISTORY_TERMS`.
        operand: The condition or value that it reads at each step.
        when: The condition that picks the steps that count.
        ages: The bounds of its `within`.
        since: The condition that starts its window anew.
        match: Its `per` and `across cases`.
        rounding: How the greater of its ages is rounded up.
    """

    span: Span
    function: str
    operand: "Expr"
    when: "Expr | None" = None
    ages: Ages | None = None
    since: "Expr | None" = None
    match: Match | None = None
    rounding: Rounding | None = None

    @property
    def parts(self) -> dict[str, "Expr"]:
        """Its `operand`, `when` and `since`, by those names, without any that it lacks."""
        parts = {"operand": self.operand, "when": self.when, "since": self.since}
        return {name: part for name, part in parts.items() if part is not None}


@dataclass(frozen=True, eq=False)
class Recalled(Name):
    """A reading that comes from a case's history, and not from the facts of one step.

    The checks put one in place of each `term` that looks back, so that all else can treat it as an
    input of this `kind`. Its `text` starts with a line break, which no name in a file has. The
    state of a norm's duties is recalled too, with no term.
    """

    term: Lookback | None = None
    kind: Kind = "flag"
    optional: bool = False
    listed: tuple["Choice", ...] = ()


Choice = Name | Text | Number
Expr = (
    Choice
    | Truth
    | Operation
    | Chain
    | Membership
    | TextTest
    | Missing
    | StatusTest
    | Let
    | Calendar
    | Lookback
)


def operands_of(expr: Expr) -> Sequence[Expr]:
    """Return an expression's direct subexpressions. A `Recalled` reading counts as a leaf."""
    match expr:
        case Operation() | Chain() | TextTest():
            return expr.operands
        case Missing() | Let() | Calendar():
            return (expr.operand,)
        case Membership():
            return (expr.subject,)
        case Lookback():
            return (*expr.parts.values(), *(expr.match.sides if expr.match else ()))
    return ()


def all_operands_of(expr: Expr) -> Sequence[Expr]:
    """Return the same as `operands_of`, except that a `Recalled` reading gives its term."""
    return (expr.term,) if isinstance(expr, Recalled) and expr.term else operands_of(expr)


def with_operands(expr: Expr, operands: Sequence[Expr]) -> Expr:
    """Return a copy of an expression with new operands, in the order of `operands_of`."""
    match expr:
        case Operation() | Chain() | TextTest():
            return replace(expr, operands=tuple(operands))
        case Missing() | Let() | Calendar():
            return replace(expr, operand=operands[0])
        case Membership():
            return replace(expr, subject=operands[0])
        case Lookback():
            parts = dict(zip(expr.parts, operands, strict=False))
            return replace(
                expr,
                operand=parts["operand"],
                when=parts.get("when"),
                since=parts.get("since"),
                match=expr.match and expr.match.with_sides(operands[len(parts) :]),
            )
    return expr


def without_lets(expr: Expr) -> Expr:
    """Return what a use of a `let` stands for. Other expressions are returned as they are."""
    while isinstance(expr, Let):
        expr = expr.operand
    return expr


def walk(expr: Expr, operands: Callable[[Expr], Sequence[Expr]] = operands_of) -> Iterator[Expr]:
    """Yield an expression and all its subexpressions, each before its own `operands`."""
    stack = [expr]
    while stack:
        part = stack.pop()
        yield part
        stack.extend(reversed(operands(part)))


def names_in(*exprs: Expr) -> dict[str, Name]:
    """Collect the inputs, facts and recalled readings that some expressions read, by name.

    It does not look inside the term of a recalled reading.
    """
    return {part.text: part for expr in exprs for part in walk(expr) if isinstance(part, Name)}


def fold(
    expr: Expr,
    combine: Callable[[Expr, list[T]], T],
    operands: Callable[[Expr], Sequence[Expr]] = operands_of,
) -> T:
    """Compute a result for an expression from the leaves up, without recursion.

    Args:
        expr: The root of the tree.
        combine: Gives the result for a part, from that part and the results for its operands.
        operands: Gives the children of a part.
    """
    parts = []  # each part with its number of operands; in reverse, this is post-order
    stack = [expr]
    while stack:
        part = stack.pop()
        below = operands(part)
        parts.append((part, len(below)))
        stack.extend(below)
    results: list[T] = []  # a stack, on top of which are those for the next part's operands
    for part, count in reversed(parts):
        first = len(results) - count
        results[first:] = [combine(part, results[first:])]
    return results[0]


def joined_by(connective: str, condition: Expr) -> Iterator[Expr]:
    """Split a condition at each `connective` (`and` or `or`), however it is bracketed.

    For `and`, the condition `a and (b and (c or d))` gives `a`, `b` and `c or d`.
    """

    def operands(expr: Expr) -> tuple[Expr, ...]:
        return expr.operands if isinstance(expr, Operation) and expr.operator == connective else ()

    return (part for part in walk(condition, operands) if not operands(part))
