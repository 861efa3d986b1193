"""The description and the interface of windows, which are the operators that look back.

A *window* sees some of the steps so far, and aggregates those that are *flagged*. For example,
`sum(amount when paid within 5 steps)` has a window whose flag is `paid`, whose source is `amount`,
and which sees the steps aged from 0 to 5. A `Window` describes one, and a `WindowOperator` holds
its state for one case or one key. A *slot* is the number of one of a step's variables.

A *memory* is an operator's state as an agent observes it, reduced to what can affect later results.
A *frame* is one window over many rows of a log at once.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple, Protocol

from reasoner.history.expressions import Constant, Slot, Value, Values
from reasoner.history.keys import Match
from reasoner.history.operators.ages import CalendarAges

MAX_DIGITS = 10_000  # the most that may encode one memory

Saved = Any  # state as it is stored in a file: nested lists, tuples and dicts of plain values
MemoryPart = tuple[Value, ...]  # the memory of one window or one deadline, which is hashable


class Entry(NamedTuple):
    """A step that a window holds.

    Attributes:
        now: Its position in the window's unit: its clock, or the number of steps before it.
        value: The value that the window took from it.
        step: Its number in its case, from 0.
        clock: Its time in microseconds.
        row: Its number among the steps of all cases, from 0.
        enters: The first position at which it is old enough. `Window.with_stay` sets it.
        leaves: The last position at which it is not too old. `Window.with_stay` sets it.
    """

    now: int
    value: Value
    step: int | None = None
    clock: int | None = None
    row: int | None = None
    enters: int = 0
    leaves: float = 0

    def saved(self) -> "Saved":
        """Return it as a plain tuple, without `enters` and `leaves`, which can be recomputed."""
        return self[:5]


@dataclass(frozen=True, slots=True, eq=False)
class Window:
    """The description of one operator that looks back.

    It sees the steps that `match`, from the last at which `since` held, aged from `least` to
    `most`. Of those it takes the `source` of each one whose `flag` holds.

    Attributes:
        operator: The class that holds its state.
        term: The name of the reading that it helps to work out.
        title: That term as the file writes it.
        match: The `per` and `across cases` that select steps, or None for all those of the case.
        since: The variable which says that the window starts again at this step.
        least: The age at which a step enters.
        most: The age after which it leaves, which is infinite if no step is too old.
        in_steps: Whether ages are in steps, and not in microseconds.
        ages: How a calendar counts them, if it has to. `least` and `most` are then only rough.
        now: The variable with the present step's position in that unit.
        moment: The variables with the present step's `step`, `clock` and `row`.
        flag: The variable which says that a step counts.
        source: The variable with the value to take from such a step.
        target: The variable for the result.
        default: The result where the operator sets none.
        found: The variable which says that the window has a flagged step.
        evidence: The variable for the steps behind the result, for explanations.
        domain_size: How many values `source` can have, if it is a whole number from 0.
        cap: For a count, a number from which all counts have the same effect, if there is one.
    """

    operator: "type[WindowOperator]"
    term: str
    title: str
    match: Match | None
    since: Slot
    least: int
    most: float
    in_steps: bool
    ages: CalendarAges | None
    now: Slot
    moment: tuple[Slot, Slot, Slot]
    flag: Slot
    source: Slot
    target: Slot
    default: Constant
    found: Slot
    evidence: Slot
    domain_size: int | None = None
    cap: int | None = None

    @property
    def is_bounded(self) -> bool:
        """Whether a step can grow too old for it."""
        return self.most < math.inf

    @property
    def is_across(self) -> bool:
        """Whether it sees the steps of all cases, which then share its state."""
        return self.match is not None and self.match.is_across

    @property
    def reads(self) -> list[Slot]:
        """The variables that its operator reads."""
        keys = (*self.match.earlier.slots, *self.match.present.slots) if self.match else ()
        own = self.since, self.flag, self.source, *self.moment
        return list(dict.fromkeys([*own, *keys]))

    @property
    def blank_results(self) -> dict[Slot, Value]:
        """The variables that its operator may set, as they are before it does."""
        return {self.target: self.default.value, self.found: False, self.evidence: None}

    def entry(self, values: Values, value: Value) -> Entry:
        """Make an entry with this `value` for the present step, whose variables are `values`."""
        step, clock, row = self.moment
        fields = values[self.now], value, values[step], values[clock], values[row], 0, 0
        return tuple.__new__(Entry, fields)  # which takes a third of the time of `Entry(...)`

    def with_stay(self, entry: Entry) -> Entry:
        """Return a copy of an entry, with the positions at which it `enters` and `leaves` set."""
        if self.ages:
            stay = self.ages.enters(entry[0]), self.ages.leaves(entry[0])
        else:
            stay = entry[0] + self.least, entry[0] + self.most
        return tuple.__new__(Entry, (*entry[:5], *stay))

    def load_entries(self, saved: Saved) -> list[Entry]:
        """Rebuild a list of entries from what `Entry.saved` returned for each."""
        return [self.with_stay(Entry(*fields)) for fields in saved]


class View(Protocol):
    """Encodes the memory of a window or of a deadline as numbers, for an agent's observation."""

    @property
    def sizes(self) -> Sequence[int] | None:
        """How many values each of the `digits` can have; None if the memory is not finite."""

    def digits(self, memory: MemoryPart) -> Iterable[int]:
        """Encode a finite memory as whole numbers, each below its entry in `sizes`."""

    def features(self, memory: MemoryPart) -> Sequence[float]:
        """Summarise any memory as a fixed count of numbers, for a neural network."""


class Frame(Protocol):
    """One window over many rows at once, for an operator that has an array form."""

    first: Value  # for each row, the first one in its window

    @property
    def values(self) -> Value:
        """The value that the window takes from each row; None if that makes no difference."""

    def latest_flagged(self) -> Value:
        """Return, for each row, the last flagged row before its window's end; or -1."""

    def totals(self) -> Value:
        """Return, for each row, the exact sum of the flagged values in its window."""


class WindowOperator(ABC):
    """The state of one window, for one case or one key."""

    __slots__ = ("window",)

    def __init__(self, window: Window) -> None:
        self.window = window

    @abstractmethod
    def step(self, values: Values, keep: bool) -> None:
        """Set the window's results in `values`, and remember this step only if `keep`."""

    @property
    @abstractmethod
    def is_empty(self) -> bool:
        """Whether it remembers nothing, so that a new operator could replace it."""

    @abstractmethod
    def save(self) -> Saved:
        """Return its state as plain data."""

    @abstractmethod
    def load(self, saved: Saved) -> None:
        """Restore the state that `save` returned."""

    @abstractmethod
    def memory(self, now: int) -> MemoryPart:
        """Return its state, reduced to what can affect later results.

        Steps and times become ages, counted from `now`, the earliest that the next step can be.
        """

    @property
    def sizes(self) -> Sequence[int] | None:
        """How many values each of the `digits` can have. By default None: there is no encoding."""
        return None

    def digits(self, memory: MemoryPart) -> Iterable[int]:
        """Encode a memory as whole numbers. A subclass that has `sizes` must override this."""
        raise NotImplementedError("only a memory with `sizes` has digits")

    @abstractmethod
    def features(self, memory: MemoryPart) -> Sequence[float]:
        """Summarise a memory as a fixed count of numbers, for a neural network."""


def plain(value: Value) -> Hashable:
    """Normalise a reading, so that two with the same effect are equal and print alike.

    NaN becomes None, -0.0 becomes 0.0, and a bool becomes an int. So do those in a tuple.
    """
    if isinstance(value, tuple):
        return tuple(map(plain, value))
    if isinstance(value, float):
        return value + 0.0 if value == value else None
    return int(value) if isinstance(value, bool) else value


def as_numbers(value: Value) -> list[float]:
    """Return two features of a reading: whether it is a finite number, and that number or 0."""
    is_number = isinstance(value, Real) and abs(float(value)) < math.inf
    return [is_number, float(value) if is_number else 0.0]
