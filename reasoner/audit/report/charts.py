"""The report's charts of one norm in an event log, as labelled bars.

There are three: how late its missed duties were done, in *bands* such as "1 to 4 hours"; the
*trend* of its violations by period; and the *kinds* of case that violate it most, where a kind is a
column's value at a case's first step.

A *scale* cuts times or rows into numbered periods. Times are local, in seconds since 1970.
"""

import math
from collections import Counter
from datetime import datetime, timedelta
from typing import NamedTuple

from norms_dsl.diagnostics import count
from norms_dsl.times import SECONDS_IN, show_duration
from reasoner.audit.patterns import NEVER, STEP_BANDS, TIME_BANDS, UNTIMED, Patterns, Share, Trend

_MOST_COLUMNS = 26
_MOST_KINDS = 6
_EPOCH = datetime(1970, 1, 1)
_A_MONDAY = datetime(1970, 1, 5)
_MINUTE, _HOUR, _DAY = (SECONDS_IN[unit] for unit in ("minute", "hour", "day"))
# The lengths that a period may have.
_SECONDS = (1, 10, _MINUTE, 10 * _MINUTE, _HOUR, 6 * _HOUR, _DAY, 7 * _DAY)
_MONTHS = (1, 3, 12, 60, 600, 6000)


class Bar(NamedTuple):
    """One bar of a chart: its label, and the share that it shows."""

    label: str
    share: Share


class Columns(NamedTuple):
    """A trend's chart: a bar for each period in order, and the length of a period in words."""

    bars: list[Bar]
    period: str


class Charts(NamedTuple):
    """The charts of one norm.

    Attributes:
        lateness: The missed duties, by how late the act came.
        late: How many missed duties were done after all.
        never: How many were not.
        trend: The share of violations in each period, if there are two or more.
        kinds: The kinds of case that violate it more often than cases do on the whole.
        all_cases: The share of all the cases to which it applied that violate it.
    """

    lateness: list[Bar]
    late: int
    never: int
    trend: Columns | None
    kinds: list[Bar]
    all_cases: Share


def charts_of(patterns: Patterns, norm: str) -> Charts:
    """Make a norm's charts from the counts of the whole log."""
    bands = patterns.lateness[norm]
    trend = patterns.trends.get(norm)
    all_cases = Share(patterns.violating_cases[norm][None], patterns.cases[norm][None])
    columns = _trend_columns(trend) if trend and trend.violating else None
    return Charts(
        lateness=_lateness_bars(bands, norm in patterns.on_clock),
        late=bands.total() - bands[NEVER],
        never=bands[NEVER],
        trend=columns if columns and len(columns.bars) > 1 else None,
        kinds=_kind_bars(patterns, norm, all_cases),
        all_cases=all_cases,
    )


def _lateness_bars(bands: Counter[int], is_on_clock: bool) -> list[Bar]:
    """Return a bar for each band of lateness, from the first that has a duty to the last.

    Then come bars for any duties whose lateness has no measure, and for any never done.
    """
    if is_on_clock:
        edges = list(map(show_duration, TIME_BANDS))
    else:
        edges = [count(steps, "step") for steps in STEP_BANDS]
    labels = {
        0: f"up to {edges[0]}",
        **{band: f"{edges[band - 1]} to {edges[band]}" for band in range(1, len(edges))},
        len(edges): f"over {edges[-1]}",
        UNTIMED: "done too late",
        NEVER: "not done at all",
    }
    timed = [band for band in bands if band >= 0]
    shown = list(range(min(timed), max(timed) + 1)) if timed else []
    shown += (band for band in (UNTIMED, NEVER) if bands[band])
    return [Bar(labels[band], Share(bands[band], bands.total())) for band in shown]


def _trend_columns(trend: Trend) -> Columns:
    """Chart a trend, in the shortest periods that need no more than `_MOST_COLUMNS` bars."""
    first, last = min(trend.total), max(trend.total)
    for scale in _scales(trend):
        if scale.period_of(last) - scale.period_of(first) < _MOST_COLUMNS:
            break
    total = Counter[int]()
    violating = Counter[int]()
    for start, size in trend.total.items():
        total[scale.period_of(start)] += size
        violating[scale.period_of(start)] += trend.violating[start]
    periods = range(scale.period_of(first), scale.period_of(last) + 1)
    bars = [Bar(scale.label(period), Share(violating[period], total[period])) for period in periods]
    return Columns(bars, scale.words)


class _RowScale(NamedTuple):
    """A scale whose periods have `length` rows."""

    length: int

    def period_of(self, row: int) -> int:
        return row // self.length

    def label(self, period: int) -> str:
        return f"row {period * self.length + 1:,}"

    @property
    def words(self) -> str:
        return count(self.length, "row")


class _SecondScale(NamedTuple):
    """A scale whose periods last `length` seconds. A week starts on a Monday."""

    length: int

    def period_of(self, time: int) -> int:
        return (time - int((_A_MONDAY - _EPOCH).total_seconds())) // self.length

    def label(self, period: int) -> str:
        start = _A_MONDAY + timedelta(seconds=period * self.length)
        if self.length >= _DAY:
            return start.date().isoformat()
        return start.isoformat(" ", "minutes" if self.length >= _MINUTE else "seconds")

    @property
    def words(self) -> str:
        return show_duration(self.length)


class _MonthScale(NamedTuple):
    """A scale whose periods last `length` calendar months."""

    length: int

    def period_of(self, time: int) -> int:
        moment = _EPOCH + timedelta(seconds=time)
        return (12 * moment.year + moment.month - 1) // self.length

    def label(self, period: int) -> str:
        year, month = divmod(period * self.length, 12)
        return f"{year}-{month + 1:02}" if self.length < 12 else str(year)

    @property
    def words(self) -> str:
        return count(self.length, "month") if self.length < 12 else count(self.length // 12, "year")


def _scales(trend: Trend) -> list[_RowScale | _SecondScale | _MonthScale]:
    """Return the scales that could chart a trend, from the shortest period that it allows."""
    if not trend.is_dated:
        return [
            _RowScale(step * trend.length * 10**power) for power in range(12) for step in (1, 2, 5)
        ]
    seconds = [_SecondScale(length) for length in _SECONDS if length >= trend.length]
    return [*seconds, *map(_MonthScale, _MONTHS)]


def _kind_bars(patterns: Patterns, norm: str, all_cases: Share) -> list[Bar]:
    """Return bars for the kinds of case that violate a norm more often than all cases do.

    They are ranked by a lower bound on their rate, so that a high rate among a few cases counts for
    less than the same rate among many.
    """
    worse = {kind: share for kind, share in patterns.kinds(norm) if share.rate > all_cases.rate}
    ranked = sorted(worse, key=lambda kind: (-_lower_bound_of_rate(worse[kind]), kind))
    return [
        Bar(f"{column}: {value}", worse[column, value]) for column, value in ranked[:_MOST_KINDS]
    ]


def _lower_bound_of_rate(share: Share) -> float:
    """Return the lower end of Wilson's score interval for a rate, at two standard errors."""
    violating, total = share
    spread = 2 * math.sqrt(violating * (total - violating) / total + 1)
    return (violating + 2 - spread) / (total + 4)
