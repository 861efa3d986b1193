"""The syntax tree of statements: one class for each kind of line or block in a `.norm` file.

A statement's `span` is the place that messages point at, which is usually its name. A field named
`text` is the description in quotes that may follow the name.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

from norms_dsl.caching import cached_property
from norms_dsl.numbers import Exact, read_number
from norms_dsl.source import Span
from norms_dsl.syntax.expressions import (
    Choice,
    Duration,
    Expr,
    Instant,
    Kind,
    Match,
    Name,
    Number,
    Rounding,
    Truth,
)

Modality = Literal["forbid", "oblige", "permit"]


@dataclass(frozen=True, eq=False)
class Include:
    """`include "path"`."""

    span: Span
    path: str


class TimeUses(NamedTuple):
    """How the rules use a time or date input, as far as that makes some values ambiguous.

    Readers of tables use this to refuse a value that would be misread, or to warn of it.

    Attributes:
        needs_time_of_day: Wording in the rules that needs its time of day, if there is any.
        is_added_to: Whether a duration input is added to it, as a time of day might be.
        is_deadline: Whether a deadline takes its time of day from it.
        is_clock: Whether it is the clock.
        lacks_zone: Whether it is counted in days, in a file that names no time zone.
    """

    needs_time_of_day: str | None = None
    is_added_to: bool = False
    is_deadline: bool = False
    is_clock: bool = False
    lacks_zone: bool = False


@dataclass(frozen=True, eq=False)
class Input:
    """The declaration of one input. `input a, b` gives two of these.

    Attributes:
        span: Where its name is written.
        name: Its name.
        kind: The type of its values. An input with no stated type is a `flag`.
        optional: Whether its value may be unknown.
        listed: For a `choice`, the values as they are written.
        zone: The time zone to which a time with no offset is local.
        kind_span: Where the file names its kind, if it does.
        uses: For a time or a date, how the rules use it.
    """

    span: Span
    name: str
    kind: Kind
    optional: bool
    listed: tuple[Choice, ...] = ()
    zone: str = "UTC"
    kind_span: Span | None = None
    uses: TimeUses = TimeUses()  # noqa: RUF009

    @property
    def is_required(self) -> bool:
        """Whether facts must give it. A flag that is left out is false."""
        return self.kind != "flag" and not self.optional

    @cached_property
    def choices(self) -> dict[str, int]:
        """Each listed value, with its place in the list."""
        return {value.text: place for place, value in enumerate(self.listed)}

    @cached_property
    def _numerals(self) -> dict[Exact | None, list[str]]:
        """The choices that are numerals, grouped by their value."""
        numerals: dict[Exact | None, list[str]] = {}
        for choice in self.choices:
            numerals.setdefault(_as_number(choice), []).append(choice)
        numerals.pop(None, None)
        return numerals

    def choice(self, text: str) -> str | None:
        """Return the listed value that `text` names, or None.

        That is the same text; or else the only choice with the same number, as `3.0` names `3`.
        """
        if text in self.choices:
            return text
        equal = self._numerals.get(_as_number(text), [])
        return equal[0] if len(equal) == 1 else None


def _as_number(text: str) -> Exact | None:
    """Read text as a finite number, or return None if it is not one."""
    try:
        number = read_number(text)
    except ValueError:
        return None
    return number if -math.inf < number < math.inf else None


@dataclass(frozen=True, eq=False)
class Definition:
    """`let name = operand`."""

    span: Span
    name: str
    operand: Expr


@dataclass(frozen=True, eq=False)
class Case:
    """`case a, b`: the inputs whose values identify a case."""

    span: Span
    names: tuple[Name, ...]


@dataclass(frozen=True, eq=False)
class Clock:
    """`clock operand`: the expression that gives each step's time."""

    span: Span
    operand: Expr


@dataclass(frozen=True, eq=False)
class Timezone:
    """`timezone "Europe/Rome"`."""

    span: Span
    name: str


@dataclass(frozen=True, eq=False)
class WorkingDays:
    """`working days mon, tue`. `worked` has a truth value for each day from Monday."""

    span: Span
    worked: tuple[bool, ...]


@dataclass(frozen=True, eq=False)
class WorkingHours:
    """`working hours 09:00 to 17:00`. `hours` are those two, in microseconds since midnight."""

    span: Span
    hours: tuple[int, int]


@dataclass(frozen=True, eq=False)
class Holidays:
    """`holidays 2026-12-25, 2026-12-26`."""

    span: Span
    days: tuple[Instant, ...]


@dataclass(frozen=True, eq=False)
class Assumption:
    """`assume condition`: something that all facts must satisfy."""

    span: Span
    condition: Expr


@dataclass(frozen=True, eq=False)
class Rule:
    """A constitutive norm: `condition counts as name when ...`."""

    span: Span
    name: str
    condition: Expr
    when: Expr | None
    stakeholder: str | None = None

    @property
    def conditions(self) -> tuple[Expr, ...]:
        """All that must hold for its conclusion: its `condition`, and its `when` if it has one."""
        return (self.condition,) if self.when is None else (self.condition, self.when)


@dataclass(frozen=True, eq=False)
class Deadline:
    """`within` some steps or a duration, `by` a time, `before` a condition, or `eventually`.

    `operand` is that number, duration, time or condition. One on the clock may have a `rounding`.
    """

    span: Span
    word: Literal["within", "by", "before", "eventually"]
    operand: Expr | None = None
    rounding: Rounding | None = None

    @property
    def steps(self) -> int | None:
        """The N of `within N steps`, or None for any other deadline."""
        if isinstance(self.operand, Duration) and self.operand.unit == "step":
            return int(self.operand.value)
        return None

    @property
    def is_on_clock(self) -> bool:
        """Whether it is measured in time: `within` a duration, or `by` a time."""
        return self.word in ("within", "by") and self.steps is None


@dataclass(frozen=True, eq=False)
class Pause:
    """`paused while condition`: a deadline's clock stops, for the duties that `match` picks."""

    span: Span
    condition: Expr
    match: Match | None


@dataclass(frozen=True, eq=False)
class Norm:
    """A regulative norm: a ban, a duty or a permission.

    Attributes:
        span: Where its name is written.
        name: Its name.
        text: Its description, if it has one.
        modality: `forbid`, `oblige` or `permit`.
        conduct: The condition that it forbids, obliges or permits.
        match: With a deadline, which steps can meet a duty.
        deadline: By when a duty must be met, if it has one.
        when: Where it applies. With a deadline, this is the trigger that opens a duty.
        opens_after: Whether the trigger's word is `after`, so that a duty opens only after that
            step.
        by: The degree of a violation. The parser also puts a deadline such as `by due` here, since
            only the checks can tell the two apart. They move it to `deadline`.
        by_rounding: The rounding that follows `by`, which the checks move along with it.
        pause: Its `paused while`, if it has one.
        stated_weight: Its `weight`, if one is written.
        protected: Whether it is safe from overrides.
    """

    span: Span
    name: str
    text: str | None
    modality: Modality
    conduct: Expr
    match: Match | None = None
    deadline: Deadline | None = None
    when: Expr | None = None
    opens_after: bool = False
    by: Expr | None = None
    by_rounding: Rounding | None = None
    pause: Pause | None = None
    stated_weight: Number | None = None
    protected: bool = False

    @property
    def matches(self) -> list[Match]:
        """The matches that are written in it: its own, and that of its pause."""
        return [match for match in (self.match, self.pause and self.pause.match) if match]

    @property
    def weight(self) -> float:
        """The cost of a violation of degree 1. It is 1 unless the file states it."""
        return 1.0 if self.stated_weight is None else self.stated_weight.value


@dataclass(frozen=True, eq=False)
class Argument:
    """One declaration of an argument. Several stakeholders may each make one."""

    span: Span
    name: str
    text: str | None
    when: Expr | None
    stakeholder: str | None = None


@dataclass(frozen=True, eq=False)
class Relation:
    """`source attacks a, b` or `source supports a, b`, with any match."""

    span: Span
    source: Name
    verb: Literal["attacks", "supports"]
    targets: tuple[Name, ...]
    match: Match | None = None


@dataclass(frozen=True, eq=False)
class Stakeholder:
    """`stakeholder name { ... }`, a block of rules, arguments and relations."""

    span: Span
    name: str
    text: str | None
    body: tuple["Statement", ...]


@dataclass(frozen=True, eq=False)
class Ranking:
    """A `prefer` or `priority` line: names, with `>` or `=` between each two.

    A `prefer` line with a `when` holds only where that is true.
    """

    span: Span
    keyword: Literal["prefer", "priority"]
    names: tuple[Name, ...]
    operators: tuple[str, ...]
    when: Expr | None = None

    @property
    def steps(self) -> list[tuple[str, str]]:
        """Each pair of neighbouring names: `a > b > c` gives `(a, b)` and `(b, c)`."""
        return [(high.text, low.text) for high, low in pairwise(self.names)]


@dataclass(frozen=True, eq=False)
class Value:
    """`value name { ... }`: the arguments that promote a value (`pro`) and demote it (`con`)."""

    span: Span
    name: str
    text: str | None
    pros: tuple[Name, ...]
    cons: tuple[Name, ...]


@dataclass(frozen=True, eq=False)
class Semantics:
    """`semantics grounded` or `semantics preferred`."""

    span: Span
    name: str


@dataclass(frozen=True, eq=False)
class Given:
    """`name = value` on a test's `given` line. `value` is None for a flag that stands alone."""

    name: Name
    value: Choice | Truth | None


@dataclass(frozen=True, eq=False)
class Expectation:
    """One item of a test's `expect` line.

    It is `name outcome` for a status, a label or a truth value, and `name = outcome` for a number.
    """

    name: Name
    outcome: Name | Number


@dataclass(frozen=True, eq=False)
class Step:
    """One step of a test; or, if it `is_end`, the closing of the case by an `end` line."""

    span: Span
    is_end: bool
    givens: list[Given]
    expectations: list[Expectation]


@dataclass(frozen=True, eq=False)
class Scenario:
    """A `test` block."""

    span: Span
    text: str
    steps: tuple[Step, ...]

    @property
    def givens(self) -> list[Given]:
        """What is given, in all its steps."""
        return [given for step in self.steps for given in step.givens]

    @property
    def expectations(self) -> list[Expectation]:
        """What is expected, in all its steps."""
        return [expectation for step in self.steps for expectation in step.expectations]


@dataclass(frozen=True, eq=False)
class Claim:
    """`claim "text": condition`, which is to be proved for all facts."""

    span: Span
    text: str
    condition: Expr


Statement = (
    Include
    | Input
    | Definition
    | Case
    | Clock
    | Timezone
    | WorkingDays
    | WorkingHours
    | Holidays
    | Assumption
    | Rule
    | Norm
    | Argument
    | Relation
    | Stakeholder
    | Ranking
    | Value
    | Semantics
    | Scenario
    | Claim
)
