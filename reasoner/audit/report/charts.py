"""The report's charts of one norm in an event log, as bars with their labels."""

import math
from collections import Counter
from datetime import datetime, timedelta
from typing import NamedTuple

from norms_dsl.diagnostics import count
from norms_dsl.times import SECONDS_IN, show_duration
from reasoner.audit.patterns import NEVER, STEP_BANDS, TIME_BANDS, UNTIMED, Patterns, Share, Trend

_MOST_COLUMNS, _MOST_KINDS = 26, 6
_EPOCH, _A_MONDAY = datetime(1970, 1, 1), datetime(1970, 1, 5)
_MINUTE, _HOUR, _DAY = (SECONDS_IN[unit] for unit in ("minute", "hour", "day"))
_SECONDS = (1, 10, _MINUTE, 10 * _MINUTE, _HOUR, 6 * _HOUR, _DAY, 7 * _DAY)
_MONTHS = (1, 3, 12, 60, 600, 6000)


class Bar(NamedTuple):
    """A `label`, with the `share` that the bar shows."""

    label: str
    share: Share


class Columns(NamedTuple):
    """A bar for each period, from the first to the last; and the length of a period, in words."""

    bars: list[Bar]
    period: str


class Charts(NamedTuple):
    """Those of one norm.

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
    """A norm's charts."""
    bands, trend = patterns.lateness[norm], patterns.trends.get(norm)
    all_cases = Share(patterns.violating_cases[norm][None], patterns.cases[norm][None])
    columns = _trend(trend) if trend and trend.violating else None
    return Charts(
        lateness=_lateness(bands, norm in patterns.on_clock),
        late=bands.total() - bands[NEVER],
        never=bands[NEVER],
        trend=columns if columns and len(columns.bars) > 1 else None,
        kinds=_kinds(patterns, norm, all_cases),
        all_cases=all_cases,
    )


def _lateness(bands: Counter[int], is_on_clock: bool) -> list[Bar]:
    if is_on_clock:
        edges = list(map(show_duration, TIME_BANDS))
    else:
        edges = [count(steps, "step") for steps in STEP_BANDS]
    labels = {
        0: f"up to {edges[0]}",
        **{place: f"{edges[place - 1]} to {edges[place]}" for place in range(1, len(edges))},
        len(edges): f"over {edges[-1]}",
        UNTIMED: "done too late",
        NEVER: "not done at all",
    }
    timed = [band for band in bands if band >= 0]
    shown = [*range(min(timed, default=0), max(timed, default=-1) + 1)]
    shown += (band for band in (UNTIMED, NEVER) if bands[band])
    return [Bar(labels[band], Share(bands[band], bands.total())) for band in shown]


def _trend(trend: Trend) -> Columns:
    """The shortest periods that need no more than the most columns."""
    first, last = min(trend.total), max(trend.total)
    for scale in _scales(trend):
        if scale.number_of(last) - scale.number_of(first) < _MOST_COLUMNS:
            break
    total, violating = Counter[int](), Counter[int]()
    for start, size in trend.total.items():
        total[scale.number_of(start)] += size
        violating[scale.number_of(start)] += trend.violating[start]
    periods = range(scale.number_of(first), scale.number_of(last) + 1)
    bars = [Bar(scale.label(period), Share(violating[period], total[period])) for period in periods]
    return Columns(bars, scale.words)


class _Rows(NamedTuple):
    """Periods of so many rows."""

    length: int

    def number_of(self, row: int) -> int:
        return row // self.length

    def label(self, period: int) -> str:
        return f"row {period * self.length + 1:,}"

    @property
    def words(self) -> str:
        return count(self.length, "row")


class _Seconds(NamedTuple):
    """Periods of so many seconds. A week starts on a Monday."""

    length: int

    def number_of(self, time: int) -> int:
        return (time - int((_A_MONDAY - _EPOCH).total_seconds())) // self.length

    def label(self, period: int) -> str:
        start = _A_MONDAY + timedelta(seconds=period * self.length)
        if self.length >= _DAY:
            return start.date().isoformat()
        return start.isoformat(" ", "minutes" if self.length >= _MINUTE else "seconds")

    @property
    def words(self) -> str:
        return show_duration(self.length)


class _Months(NamedTuple):
    """Periods of so many months."""

    length: int

    def number_of(self, time: int) -> int:
        moment = _EPOCH + timedelta(seconds=time)
        return (12 * moment.year + moment.month - 1) // self.length

    def label(self, period: int) -> str:
        year, month = divmod(period * self.length, 12)
        return f"{year}-{month + 1:02}" if self.length < 12 else str(year)

    @property
    def words(self) -> str:
        return count(self.length, "month") if self.length < 12 else count(self.length // 12, "year")


def _scales(trend: Trend) -> list[_Rows | _Seconds | _Months]:
    """From the shortest periods that the trend's own counts allow."""
    if not trend.is_dated:
        return [_Rows(step * trend.length * 10**power) for power in range(12) for step in (1, 2, 5)]
    seconds = [_Seconds(length) for length in _SECONDS if length >= trend.length]
    return [*seconds, *map(_Months, _MONTHS)]


def _kinds(patterns: Patterns, norm: str, all_cases: Share) -> list[Bar]:
    """Those above the rate of all cases. A few cases with a high rate go after many with one."""
    worse = [(kind, share) for kind, share in patterns.kinds(norm) if share.rate > all_cases.rate]
    worse.sort(key=lambda found: (-_least_rate(found[1]), found[0]))
    return [Bar(f"{column}: {value}", share) for (column, value), share in worse[:_MOST_KINDS]]


def _least_rate(share: Share) -> float:
    """The lower end of Wilson's interval, at two standard errors."""
    violating, total = share
    spread = 2 * math.sqrt(violating * (total - violating) / total + 1)
    return (violating + 2 - spread) / (total + 4)
