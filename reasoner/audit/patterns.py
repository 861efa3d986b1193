"""How late a log's acts were, when its norms were violated, and in which kinds of case.

These are counts for the report's charts. Those of a log's shards can be merged, and give the same
result however the log was split.
"""

import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from norms_dsl.numbers import show_number
from norms_dsl.program import STATUSES
from norms_dsl.syntax.expressions import names_in
from norms_dsl.times import MICROSECONDS, SECONDS_IN
from reasoner.audit.run import Findings
from reasoner.core.calendar.days import wall_time
from reasoner.core.inputs.base import TypedInput
from reasoner.history.duties.ledger import Duty
from reasoner.history.log.event_log import EventLog

Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

_MINUTE, _HOUR, _DAY = (SECONDS_IN[unit] for unit in ("minute", "hour", "day"))

# The upper ends of the bands of lateness, in seconds and in steps. A last band has no end.
TIME_BANDS = (
    *(1, 10, _MINUTE, 5 * _MINUTE, 15 * _MINUTE, _HOUR, 4 * _HOUR, 12 * _HOUR),
    *(days * _DAY for days in (1, 3, 7, 14, 30, 90, 365)),
)
STEP_BANDS = (1, 2, 5, 10, 20, 50, 100, 1000)
NEVER, UNTIMED = -1, -2  # in place of a band: the act never came; it came, with no deadline's time

# A trend's periods are as short as they can be. Each length is a multiple of the one before.
_SECONDS_A_PERIOD = (1, _MINUTE, _HOUR, _DAY)
_ROWS_A_PERIOD = tuple(10**power for power in range(12))
_MOST_PERIODS = 1000
_MOST_VALUES = 50  # of a column that tells kinds of case apart
_NO_STEP = np.iinfo(np.int64).max

Kind = tuple[str, str]  # a column, and its value at a case's first step


class Share(NamedTuple):
    """Of so many duties, rows or cases in all, how many violated a norm."""

    violating: int
    total: int

    @property
    def rate(self) -> float:
        return self.violating / self.total if self.total else 0.0


class Trend:
    """One norm's counts by period. The periods grow longer as more of them have a count.

    Attributes:
        is_dated: Whether places are local times in seconds. If not, they are rows, from 0.
        total: By the start of each period, the number of duties or rows that the norm judged.
        violating: The number of those that violated it.
    """

    def __init__(self, is_dated: bool) -> None:
        self.is_dated = is_dated
        self._lengths: tuple[int, ...] = _SECONDS_A_PERIOD if is_dated else _ROWS_A_PERIOD
        self.length: int = self._lengths[0]
        self.total, self.violating = Counter[int](), Counter[int]()

    def add(self, places: Ints, is_violating: Flags) -> None:
        """Count some duties or rows in."""
        while len(np.unique(places // self.length)) > _MOST_PERIODS and self._can_lengthen:
            self._lengthen()
        for counts, some in (self.total, places), (self.violating, places[is_violating]):
            starts, sizes = np.unique(some // self.length * self.length, return_counts=True)
            counts.update(dict(zip(starts.tolist(), sizes.tolist(), strict=True)))
        self._shorten_list()

    def merge(self, other: "Trend") -> None:
        """Count in the trend of other rows of the same log."""
        while self.length < other.length:
            self._lengthen()
        self.total += _regrouped(other.total, self.length)
        self.violating += _regrouped(other.violating, self.length)
        self._shorten_list()

    @property
    def _can_lengthen(self) -> bool:
        return self.length != self._lengths[-1]

    def _shorten_list(self) -> None:
        while len(self.total) > _MOST_PERIODS and self._can_lengthen:
            self._lengthen()

    def _lengthen(self) -> None:
        self.length = self._lengths[self._lengths.index(self.length) + 1]
        self.total = _regrouped(self.total, self.length)
        self.violating = _regrouped(self.violating, self.length)


def _regrouped(counts: Counter[int], length: int) -> Counter[int]:
    longer = Counter[int]()
    for start, size in counts.items():
        longer[start // length * length] += size
    return longer


class Patterns:
    """The counts, by norm.

    Attributes:
        lateness: The missed duties, by the place of their band, or else `NEVER` or `UNTIMED`.
        on_clock: The norms whose bands are of time, and not of steps.
        trends: Of the duties that are over, by when they opened; or for a norm with no deadline,
            of the rows in which it was in force.
        cases: The number of cases to which the norm applied, by kind. Under None are all of them.
        violating_cases: The same, for those that violated it.
        values: The values that each column has at cases' first steps; or None if it has too many.
    """

    def __init__(self) -> None:
        self.lateness = defaultdict[str, Counter[int]](Counter)
        self.on_clock: set[str] = set()
        self.trends: dict[str, Trend] = {}
        self.cases = defaultdict[str, Counter[Kind | None]](Counter)
        self.violating_cases = defaultdict[str, Counter[Kind | None]](Counter)
        self.values: dict[str, set[str] | None] = {}

    def merge(self, other: "Patterns") -> None:
        """Count in the patterns of other cases of the same log."""
        for own, others in (self.cases, other.cases), (self.violating_cases, other.violating_cases):
            for name, kinds in others.items():
                own[name].update(kinds)
        self.on_clock |= other.on_clock
        for name, bands in other.lateness.items():
            self.lateness[name].update(bands)
        for name, trend in other.trends.items():
            self.trends.setdefault(name, Trend(trend.is_dated)).merge(trend)
        for column, values in other.values.items():
            known = self.values.get(column, set())
            both = None if known is None or values is None else known | values
            self.values[column] = both if both is None or len(both) <= _MOST_VALUES else None

    def kinds(self, norm: str) -> Iterator[tuple[Kind, Share]]:
        """Each kind of case to which a norm applied, with how many violated it."""
        for kind, total in self.cases[norm].items():
            if kind and self.values[kind[0]] is not None:
                yield kind, Share(self.violating_cases[norm][kind], total)


class PatternFinder:
    """Goes through the findings on a `log`, which lists its duties.

    A case's kinds are the values that the inputs, and the columns to `keep`, have at its first
    step. Numbers go in bands.
    """

    def __init__(self, log: EventLog, keep: Sequence[str]) -> None:
        self._log, self._patterns, program = log, Patterns(), log.engine.program
        timeline, cases = program.timeline, len(log.cases) if program.timeline.case else 0
        self._is_dated = timeline.clock_kind in ("time", "date")
        self._norms = [name for name, norm in program.norms.items() if norm.modality != "permit"]
        hidden = {*timeline.case, *names_in(*filter(None, [timeline.clock]))}
        self._inputs = [
            (place, input)
            for place, input in enumerate(log.cells.inputs)
            if input.name not in hidden and input.declaration.kind not in ("time", "date")
        ]
        self._keep = [name for name in keep if name not in program.inputs]
        self._applies = {name: np.zeros(cases, np.bool_) for name in self._norms}
        self._violates = {name: np.zeros(cases, np.bool_) for name in self._norms}
        self._first_clocks = np.full(cases, _NO_STEP)
        self._first_values = {
            name: np.zeros(cases, np.int32)
            for name in (*(input.name for _, input in self._inputs), *self._keep)
        }
        self._codes = {name: {"": 0} for name in self._first_values}  # of each column's values

    def add(self, findings: Findings) -> None:
        """Count the next chunk in."""
        batch, has_cases = findings.batch, len(self._first_clocks) > 0
        for name in self._norms:
            statuses = batch.statuses(name)[batch.situations]
            is_violated = statuses == STATUSES.index("violated")
            if name not in self._log.plan.rules:
                is_in_force = is_violated | (statuses == STATUSES.index("complied"))
                rows = findings.chunk.numbers - 1
                places = self._places(findings.clock, rows)[is_in_force]
                self._trend(name).add(places, is_violated[is_in_force])
            if has_cases:
                self._applies[name][findings.case[statuses != STATUSES.index("inactive")]] = True
                self._violates[name][findings.case[is_violated]] = True
        for name, settled in findings.duties.items():
            self._add_duties(name, settled.listed)
        if has_cases:
            self._note_first_steps(findings)

    def _trend(self, norm: str) -> Trend:
        return self._patterns.trends.setdefault(norm, Trend(self._is_dated))

    def _places(self, clocks: Ints, rows: Ints) -> Ints:
        if not self._is_dated:
            return rows
        zone = self._log.engine.program.timeline.clock_calendar.zone
        return np.asarray(wall_time(clocks, zone) // MICROSECONDS)

    def _add_duties(self, norm: str, duties: list[Duty]) -> None:
        over = [duty for duty in duties if duty.status != "pending"]
        if not over:
            return
        clocks = np.array([duty.clock for duty in over], np.int64)
        rows = np.array([(duty.origin or duty).row for duty in over], np.int64)
        is_missed = np.array([duty.status == "violated" for duty in over], np.bool_)
        self._trend(norm).add(self._places(clocks, rows), is_missed)
        is_on_clock = self._log.plan.rules[norm].deadline.is_on_clock
        if is_on_clock:
            self._patterns.on_clock.add(norm)
        missed = (duty for duty in over if duty.status == "violated")
        self._patterns.lateness[norm].update(_band_of(duty, is_on_clock) for duty in missed)

    def _note_first_steps(self, findings: Findings) -> None:
        """Of rows with equal times, the first step is the first in the log's own direction."""
        case, clock, is_backwards = findings.case, findings.clock, self._log.is_backwards
        in_file = np.arange(len(case))
        order = np.lexsort([-in_file if is_backwards else in_file, clock, case])
        rows = order[np.unique(case[order], return_index=True)[1]]
        known = self._first_clocks[case[rows]]
        rows = rows[clock[rows] <= known if is_backwards else clock[rows] < known]
        self._first_clocks[case[rows]] = clock[rows]
        for place, input in self._inputs:
            readings, codes = _distinct(findings.batch.readings.columns[place][rows], input)
            self._set_values(input.name, case[rows], readings, codes)
        for name in self._keep:
            codes, cells = findings.chunk.columns[name][rows].distinct()
            texts = ["" if cell is None else str(cell).strip() for cell in cells]
            self._set_values(name, case[rows], texts, codes)

    def _set_values(self, column: str, cases: Ints, texts: list[str], codes: Ints) -> None:
        known = self._codes[column]
        own = np.array([known.setdefault(text, len(known)) for text in texts], np.int32)
        self._first_values[column][cases] = own[codes]

    def patterns(self) -> Patterns:
        """The counts, once all the findings have been added."""
        found = self._patterns
        for name in self._norms if len(self._first_clocks) else ():
            found.cases[name][None] = int(self._applies[name].sum())
            found.violating_cases[name][None] = int(self._violates[name].sum())
        for column, codes in self._first_values.items():
            texts = list(self._codes[column])
            values = {texts[code] for code in np.unique(codes).tolist() if code}
            found.values[column] = values if len(values) <= _MOST_VALUES else None
            for name in self._norms if found.values[column] else ():
                for counts, cases in (
                    (found.cases[name], self._applies[name]),
                    (found.violating_cases[name], self._violates[name]),
                ):
                    sizes = Counter(codes[cases].tolist())
                    counts.update({(column, texts[x]): size for x, size in sizes.items() if x})
        return found


def _band_of(duty: Duty, is_on_clock: bool) -> int:
    if duty.done is None:
        return NEVER
    if duty.due is None:
        return UNTIMED
    if is_on_clock:
        return bisect_left(TIME_BANDS, (duty.done.clock - duty.due) / MICROSECONDS)
    return bisect_left(STEP_BANDS, duty.done.step - duty.due)


def _distinct(readings: NDArray[np.generic], input: TypedInput) -> tuple[list[str], Ints]:
    """The texts of some readings' distinct values, and each reading's place among those.

    The text of an unknown value is empty.
    """
    if input.declaration.kind == "number":
        readings = readings.astype(np.float64)
    distinct, codes = np.unique(readings, return_inverse=True)
    values = map(input.to_python, distinct.tolist())
    show = _band_of_number if input.declaration.kind == "number" else input.show
    return ["" if value is None else show(value) for value in values], codes


def _band_of_number(number: float) -> str:
    """Bands go by 1, 2, 5, 10 and so on, as in `20 to under 50`."""
    if number <= 0 or number == math.inf:
        return "under 0" if number < 0 else show_number(number)
    power = int(f"{number:.16e}".partition("e")[2])
    edges = [float(f"{digit}e{power}") for digit in (0.5, 1, 2, 5, 10)]
    place = min(bisect_right(edges, number), len(edges) - 1)
    return f"{show_number(edges[place - 1])} to under {show_number(edges[place])}"
