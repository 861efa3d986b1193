"""Counts for the report's charts of an event log: lateness, trends and kinds of case.

*Lateness* is how long after its deadline a missed duty was done, counted in *bands* such as "1 to
4 hours". A *trend* counts violations by period. A *kind* of case is a column with the value that it
has at the case's first step.

The counts of a log's shards can be merged, and give the same result however the log was split.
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
from norms_dsl.times import MICROSECONDS, SECONDS_IN
from reasoner.audit.run import Findings, case_and_clock_inputs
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
# These stand in place of the index of a band.
NEVER = -1  # the act never came
UNTIMED = -2  # it came too late, but the deadline has no time or step to measure from

# A trend's periods are as short as they can be. Each length is a multiple of the one before.
_SECONDS_A_PERIOD = (1, _MINUTE, _HOUR, _DAY)
_ROWS_A_PERIOD = tuple(10**power for power in range(12))
_MOST_PERIODS = 1000
_MOST_VALUES = 50  # a column with more distinct values than this gives no kinds of case
_NO_STEP = np.iinfo(np.int64).max  # the first time of a case that has had no step yet

Kind = tuple[str, str]  # a column, and its value at a case's first step


class Share(NamedTuple):
    """How many duties, rows or cases violated a norm, out of a total."""

    violating: int
    total: int

    @property
    def rate(self) -> float:
        """The fraction that violated it, or 0 if there were none at all."""
        return self.violating / self.total if self.total else 0.0


class Trend:
    """One norm's counts by period. The periods grow longer whenever there are too many.

    A *position* says when something happened: a local time in seconds, or else a row, from 0.

    Attributes:
        is_dated: Whether positions are times.
        length: The length of a period, in seconds or rows.
        total: By the start of each period, the number of duties or rows that the norm judged.
        violating: The number of those that violated it.
    """

    def __init__(self, is_dated: bool) -> None:
        self.is_dated = is_dated
        self._lengths: tuple[int, ...] = _SECONDS_A_PERIOD if is_dated else _ROWS_A_PERIOD
        self.length: int = self._lengths[0]
        self.total = Counter[int]()
        self.violating = Counter[int]()

    def add(self, positions: Ints, is_violating: Flags) -> None:
        """Count some duties or rows, given the position of each and whether it is a violation."""
        while len(np.unique(positions // self.length)) > _MOST_PERIODS and self._can_lengthen:
            self._lengthen_periods()
        self.total.update(self._count_by_period(positions))
        self.violating.update(self._count_by_period(positions[is_violating]))
        self._limit_periods()

    def _count_by_period(self, positions: Ints) -> dict[int, int]:
        starts, sizes = np.unique(positions // self.length * self.length, return_counts=True)
        return dict(zip(starts.tolist(), sizes.tolist(), strict=True))

    def merge(self, other: "Trend") -> None:
        """Add the trend of other rows of the same log."""
        while self.length < other.length:
            self._lengthen_periods()
        self.total += _regrouped(other.total, self.length)
        self.violating += _regrouped(other.violating, self.length)
        self._limit_periods()

    @property
    def _can_lengthen(self) -> bool:
        return self.length != self._lengths[-1]

    def _limit_periods(self) -> None:
        while len(self.total) > _MOST_PERIODS and self._can_lengthen:
            self._lengthen_periods()

    def _lengthen_periods(self) -> None:
        self.length = self._lengths[self._lengths.index(self.length) + 1]
        self.total = _regrouped(self.total, self.length)
        self.violating = _regrouped(self.violating, self.length)


def _regrouped(counts: Counter[int], length: int) -> Counter[int]:
    """Sum counts by period into periods of this length, which is a multiple of theirs."""
    longer = Counter[int]()
    for start, size in counts.items():
        longer[start // length * length] += size
    return longer


class Patterns:
    """All the counts for the charts. All but `values` are keyed by the name of a norm.

    Attributes:
        lateness: The number of missed duties, by the index of their band, `NEVER` or `UNTIMED`.
        on_clock: The norms whose bands are of time, and not of steps.
        trends: The trend of the duties that are over, by when they opened; or for a norm with no
            deadline, of the rows in which it was in force.
        cases: The number of cases to which the norm applied, by kind. The key None counts them all.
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
        """Add the patterns of other cases of the same log."""
        for norm, counts in other.cases.items():
            self.cases[norm].update(counts)
        for norm, counts in other.violating_cases.items():
            self.violating_cases[norm].update(counts)
        self.on_clock |= other.on_clock
        for norm, bands in other.lateness.items():
            self.lateness[norm].update(bands)
        for norm, trend in other.trends.items():
            self.trends.setdefault(norm, Trend(trend.is_dated)).merge(trend)
        for column, values in other.values.items():
            known = self.values.get(column, set())
            if known is None or values is None or len(known | values) > _MOST_VALUES:
                self.values[column] = None
            else:
                self.values[column] = known | values

    def kinds(self, norm: str) -> Iterator[tuple[Kind, Share]]:
        """Yield each kind of case to which a norm applied, with the share that violated it."""
        for kind, total in self.cases[norm].items():
            if kind and self.values[kind[0]] is not None:
                yield kind, Share(self.violating_cases[norm][kind], total)


class PatternFinder:
    """Builds the `Patterns` of an event log from its findings, which must list their duties.

    A case's kinds are the values that the inputs, and the columns to `keep`, have at its first
    step. Numbers are put in bands. Times, and the inputs that give the case and the clock, are
    left out.
    """

    def __init__(self, log: EventLog, keep: Sequence[str]) -> None:
        program = log.engine.program
        timeline = program.timeline
        self._log = log
        self._patterns = Patterns()
        self._is_dated = timeline.clock_kind in ("time", "date")
        self._norms = [name for name, norm in program.norms.items() if norm.modality != "permit"]
        hidden = case_and_clock_inputs(program)
        self._inputs = [
            (index, input)
            for index, input in enumerate(log.cells.inputs)
            if input.name not in hidden and input.declaration.kind not in ("time", "date")
        ]
        self._keep = [name for name in keep if name not in program.inputs]
        columns = [*(input.name for _, input in self._inputs), *self._keep]
        self._codes = {column: {"": 0} for column in columns}  # a number for each value's text

        # These arrays have an entry for each case. They are empty if the rules name no case.
        cases = len(log.cases) if timeline.case else 0
        self._has_cases = cases > 0
        self._applies = {norm: np.zeros(cases, np.bool_) for norm in self._norms}
        self._violates = {norm: np.zeros(cases, np.bool_) for norm in self._norms}
        self._first_clocks = np.full(cases, _NO_STEP)
        self._first_values = {column: np.zeros(cases, np.int32) for column in columns}  # as codes

    def add(self, findings: Findings) -> None:
        """Count the findings on the next chunk."""
        batch = findings.batch
        for norm in self._norms:
            statuses = batch.statuses(norm)[batch.situations]
            is_violated = statuses == STATUSES.index("violated")
            if norm not in self._log.plan.rules:  # it has no deadline, so its trend is of rows
                is_in_force = is_violated | (statuses == STATUSES.index("complied"))
                positions = self._positions(findings.clock, findings.chunk.numbers - 1)
                self._trend(norm).add(positions[is_in_force], is_violated[is_in_force])
            if self._has_cases:
                self._applies[norm][findings.case[statuses != STATUSES.index("inactive")]] = True
                self._violates[norm][findings.case[is_violated]] = True
        for norm, settled in findings.duties.items():
            self._add_duties(norm, settled.listed)
        if self._has_cases:
            self._note_first_steps(findings)

    def _trend(self, norm: str) -> Trend:
        return self._patterns.trends.setdefault(norm, Trend(self._is_dated))

    def _positions(self, clocks: Ints, rows: Ints) -> Ints:
        """Return positions for a trend: local times in seconds if the log has dates, else rows."""
        if not self._is_dated:
            return rows
        zone = self._log.engine.program.timeline.clock_calendar.zone
        return np.asarray(wall_time(clocks, zone) // MICROSECONDS)

    def _add_duties(self, norm: str, duties: list[Duty]) -> None:
        """Count the duties that are over in a norm's trend, and the missed ones in its lateness."""
        over = [duty for duty in duties if duty.status != "pending"]
        if not over:
            return
        clocks = np.array([duty.clock for duty in over], np.int64)
        rows = np.array([(duty.origin or duty).row for duty in over], np.int64)
        is_missed = np.array([duty.status == "violated" for duty in over], np.bool_)
        self._trend(norm).add(self._positions(clocks, rows), is_missed)
        is_on_clock = self._log.plan.rules[norm].deadline.is_on_clock
        if is_on_clock:
            self._patterns.on_clock.add(norm)
        missed = (duty for duty in over if duty.status == "violated")
        self._patterns.lateness[norm].update(
            _band_of_lateness(duty, is_on_clock) for duty in missed
        )

    def _note_first_steps(self, findings: Findings) -> None:
        """Record the columns' values for each case whose earliest step so far is in this chunk.

        Of rows with equal times, the first step is the first in the file, or the last if the log
        runs from newest to oldest.
        """
        case, clock = findings.case, findings.clock
        is_backwards = self._log.is_backwards
        file_order = np.arange(len(case))
        order = np.lexsort([-file_order if is_backwards else file_order, clock, case])
        _, first_of_each_case = np.unique(case[order], return_index=True)
        rows = order[first_of_each_case]
        known = self._first_clocks[case[rows]]
        rows = rows[clock[rows] <= known if is_backwards else clock[rows] < known]
        self._first_clocks[case[rows]] = clock[rows]
        for index, input in self._inputs:
            texts, indices = _distinct_texts(findings.batch.readings.columns[index][rows], input)
            self._store_first_values(input.name, case[rows], texts, indices)
        for name in self._keep:
            indices, cells = findings.chunk.columns[name][rows].distinct()
            texts = ["" if cell is None else str(cell).strip() for cell in cells]
            self._store_first_values(name, case[rows], texts, indices)

    def _store_first_values(
        self, column: str, cases: Ints, texts: list[str], indices: Ints
    ) -> None:
        """Store that the case `cases[i]` starts with the value `texts[indices[i]]` in a column."""
        code_of = self._codes[column]
        codes = np.array([code_of.setdefault(text, len(code_of)) for text in texts], np.int32)
        self._first_values[column][cases] = codes[indices]

    def patterns(self) -> Patterns:
        """Count the cases by kind, and return all the counts. Call it once, at the end."""
        found = self._patterns
        if self._has_cases:
            for norm in self._norms:
                found.cases[norm][None] = int(self._applies[norm].sum())
                found.violating_cases[norm][None] = int(self._violates[norm].sum())
        for column, codes in self._first_values.items():
            texts = list(self._codes[column])
            values = {texts[code] for code in np.unique(codes).tolist() if code}
            found.values[column] = values if len(values) <= _MOST_VALUES else None
            if not found.values[column]:
                continue
            for norm in self._norms:
                found.cases[norm].update(_count_kinds(column, texts, codes[self._applies[norm]]))
                found.violating_cases[norm].update(
                    _count_kinds(column, texts, codes[self._violates[norm]])
                )
        return found


def _count_kinds(column: str, texts: list[str], codes: NDArray[np.int32]) -> dict[Kind | None, int]:
    """Count the cases with each value of a column, given their codes. Code 0 is no value."""
    return {(column, texts[code]): size for code, size in Counter(codes.tolist()).items() if code}


def _band_of_lateness(duty: Duty, is_on_clock: bool) -> int:
    """Return the index of the band for how late a missed duty was done, `NEVER` or `UNTIMED`."""
    if duty.done is None:
        return NEVER
    if duty.due is None:
        return UNTIMED
    if is_on_clock:
        return bisect_left(TIME_BANDS, (duty.done.clock - duty.due) / MICROSECONDS)
    return bisect_left(STEP_BANDS, duty.done.step - duty.due)


def _distinct_texts(readings: NDArray[np.generic], input: TypedInput) -> tuple[list[str], Ints]:
    """Return a text for each distinct reading of an input, and each reading's index among those.

    The text of a number is its band, and that of an unknown value is empty.
    """
    if input.declaration.kind == "number":
        readings = readings.astype(np.float64)
    distinct, codes = np.unique(readings, return_inverse=True)
    values = map(input.to_python, distinct.tolist())
    show = _band_of_number if input.declaration.kind == "number" else input.show
    return ["" if value is None else show(value) for value in values], codes


def _band_of_number(number: float) -> str:
    """Name the band that a number is in, as in `20 to under 50`. Edges go 1, 2, 5, 10 and so on."""
    if number < 0:
        return "under 0"
    if number in (0, math.inf):
        return show_number(number)
    power = int(f"{number:.16e}".partition("e")[2])
    edges = [float(f"{digit}e{power}") for digit in (0.5, 1, 2, 5, 10)]
    upper = min(bisect_right(edges, number), len(edges) - 1)
    return f"{show_number(edges[upper - 1])} to under {show_number(edges[upper])}"
