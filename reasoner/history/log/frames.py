"""Computes a window, such as that of `count(late within 5 steps)`, for many steps at once.

A *frame* has a row for each step, sorted by *group*: its case, its key under a `per`, or both. Each
row's window is then a range of rows, so totals and latest values come from cumulative sums and
maxima. A row is *flagged* if it counts for the window.

A log is judged in *rounds*. The few rows that later steps will need are *carried* to the next
round, where they go before its own. A step's *place* is its index in its round's columns.

A `Window` sees the steps whose age is from `least` to `most`, counted in steps if `in_steps` and
otherwise in microseconds. It `is_bounded` if `most` is finite, and `is_across` if all cases share
it. Under a *match* such as `per (vendor = payee)`, a step is filed under its *earlier* key,
`vendor`, and looks back at the steps filed under its *present* key, `payee`.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from norms_dsl.numbers import SURE_LENGTH
from reasoner.core.atoms.exact import rational
from reasoner.core.atoms.ratios import Ratios
from reasoner.core.atoms.values import as_exact
from reasoner.history.expressions import Value
from reasoner.history.keys import Match
from reasoner.history.log.arrays import (
    Flags,
    Ints,
    in_order_of,
    latest_of,
    numbered,
    run_starts,
    stable_order,
)
from reasoner.history.log.columns import Columns
from reasoner.history.operators.window import Window

_CARRIED = -1  # the place of a row that is from an earlier round


class WindowRows(NamedTuple):
    """The rows of one window. A column that makes no difference to it is None.

    Attributes:
        place: Each row's place among the steps. None stands for all of them, in their order.
        group: The columns that name its group: its case, unless the match is across, and its key.
        clock: Its time.
        since: Whether the window starts again there.
        flag: Whether it counts.
        value: What the window takes of it.
        is_query: Whether it is in its group only to read it. A step whose present key is not its
            earlier one has two rows: it enters one group, and reads another.
        reads: Whether its step takes its result.
    """

    place: Ints | None
    group: tuple[Value, ...]
    clock: Value
    since: Value
    flag: Flags
    value: Value
    is_query: Value = None
    reads: Value = None

    def taken(self, chosen: Value) -> "WindowRows":
        """Return just the rows that an array of indices or of flags selects."""
        return _column_by_column(lambda column: column[chosen], self)


def _column_by_column(function: Callable[..., Value], *tables: WindowRows) -> WindowRows:
    """Apply a function to each column of some tables, taken side by side. None stays None."""

    def apply(*columns: Value) -> Value:
        if isinstance(columns[0], tuple):
            return tuple(map(function, *columns))
        return None if columns[0] is None else function(*columns)

    return WindowRows(*map(apply, *tables))


def _joined(*tables: WindowRows) -> WindowRows:
    """Concatenate the rows of some tables."""
    return _column_by_column(lambda *columns: np.concatenate(columns), *tables)


def _rows_of(window: Window, columns: Columns) -> WindowRows:
    """Make a window's rows from the variables of some steps."""
    constants = columns.plan.constants
    rows = WindowRows(
        place=None,
        group=() if window.is_across else (columns.case,),
        clock=None if window.in_steps else columns.clock,
        since=None if window.since in constants.values() else columns.flags(window.since),
        flag=columns.flags(window.flag),
        value=None if constants.get(window.default) == window.source else columns[window.source],
    )
    return _by_key(rows, window.match, columns) if window.match else rows


def _by_key(steps: WindowRows, match: Match, columns: Columns) -> WindowRows:
    """Add each step's key to its group, for a window with a match.

    A step enters the group of its earlier key. If its present key is another, it gets a second row,
    which only reads that key's group. An unknown key gives no row.
    """
    earlier = [columns[slot] for slot in match.earlier.parts]
    present = [columns[slot] for slot in match.present.parts]
    enters = ~columns.flags(match.earlier.unknown)
    reads = ~columns.flags(match.present.unknown)
    rows = steps._replace(place=np.arange(columns.size), group=(*steps.group, *earlier))
    if match.present is match.earlier:
        return rows if enters.all() else rows.taken(np.flatnonzero(enters))
    matches_itself = enters & reads
    for earlier_part, present_part in zip(earlier, present, strict=True):
        matches_itself &= earlier_part == present_part
    never, always = (np.broadcast_to(flag, columns.size) for flag in (False, True))
    entering = rows._replace(is_query=never, reads=matches_itself).taken(np.flatnonzero(enters))
    queries = rows._replace(
        group=(*steps.group, *present), flag=never, is_query=always, reads=always
    )
    queries = queries._replace(since=None if steps.since is None else never)
    both = _joined(entering, queries.taken(np.flatnonzero(reads & ~matches_itself)))
    assert both.place is not None
    return both.taken(stable_order(both.place))


class Frame:
    """One window over some steps, and over the `carried` rows that came before them.

    Attributes:
        rows: The rows, sorted by group.
        first: For each row, the index of the first row in its window.
        end: For each row, the index just after the last row in its window.
    """

    def __init__(self, window: Window, columns: Columns, carried: WindowRows | None = None) -> None:
        self._window = window
        self._size = columns.size
        rows = _rows_of(window, columns)
        has_carried = carried is not None and len(carried.flag)
        if has_carried or (rows.place is None and not isinstance(columns.by_case, slice)):
            rows = self._with_places(rows)
        if carried and has_carried:
            rows = _joined(carried, rows)
        groups = numbered(rows.group, len(rows.flag))
        if rows.place is not None:
            order = stable_order(groups)
            if not isinstance(order, slice):
                rows, groups = rows.taken(order), groups[order]
        self.rows = rows
        self._is_start = run_starts(groups)
        self._places = np.arange(len(groups))
        self.first = latest_of(
            self._is_start if rows.since is None else self._is_start | rows.since
        )
        self.end = self._places + 1
        if window.is_bounded:
            self._narrow_to_ages()

    def _with_places(self, rows: WindowRows) -> WindowRows:
        """Give the rows an explicit `place`, so that they can be reordered or joined."""
        return rows._replace(place=np.arange(self._size)) if rows.place is None else rows

    def _narrow_to_ages(self) -> None:
        """Narrow `first` and `end` to the rows whose age is from `least` to `most`."""
        least, most, rows = self._window.least, int(self._window.most), self.rows
        if self._window.in_steps and rows.is_query is None:
            oldest, youngest = self._places - most, self.end - least
        else:
            now: Value
            unit: complex
            if self._window.in_steps:  # a query is no step of its group
                now = np.cumsum(~rows.is_query) - ~rows.is_query
                unit = 1
            else:  # the group is the real part of this key, and the time is its imaginary part
                now = in_order_of(np.cumsum(self._is_start), rows.clock)
                unit = 1j
            oldest = np.searchsorted(now, now - unit * most)
            youngest = np.searchsorted(now, now - unit * least, "right") if least else self.end
        self.first = np.maximum(self.first, oldest)
        self.end = np.maximum(youngest, self.first) if least else self.end

    @property
    def values(self) -> Value:
        """The value that the window takes from each row; None if that makes no difference."""
        return self.rows.value

    def latest_flagged(self) -> Ints:
        """Return, for each row, the last flagged row before its window's end; or -1.

        That row is in the window only if it is not before `first`.
        """
        places = latest_of(self.rows.flag)
        return np.append(-1, places)[self.end] if self._window.least else places

    def totals(self) -> Value:
        """Return, for each row, the exact sum of the flagged values in its window."""
        values = np.where(self.rows.flag, self.rows.value, 0.0)
        return differences_of_sums(values, self.end, values, self.first)

    def of_steps(self, results: Value, default: Value) -> Value:
        """Reorder results from rows to steps. A step with no key gets the `default`."""
        if (place := self.rows.place) is None:
            return results
        if self.rows.reads is not None:
            place = np.where(self.rows.reads, place, _CARRIED)
        by_step = np.full(self._size + 1, default, np.result_type(results, default))
        by_step[place] = results  # the rows that are no step's go to the spare place at the end
        return by_step[:-1]

    def needed(self) -> Flags:
        """Flag the rows that can still make a difference to the next step of their group."""
        rows, window = self.rows, self._window
        lasts = np.flatnonzero(np.roll(self._is_start, -1))
        is_needed = self._places >= np.repeat(self.first[lasts], np.diff(lasts, prepend=-1))
        if rows.is_query is not None:
            is_needed &= ~rows.is_query
        if window.in_steps and window.is_bounded:  # the others age the flagged ones
            return is_needed
        return is_needed & (rows.flag if rows.since is None else rows.flag | rows.since)

    def last_of_each(self, chosen: Flags) -> Flags:
        """Flag only the last of the `chosen` rows in each group."""
        places = np.flatnonzero(chosen)
        is_last = np.zeros(len(chosen), bool)
        is_last[places[np.roll(run_starts(np.cumsum(self._is_start)[places]), -1)]] = True
        return is_last

    def places_of(self, chosen: Flags) -> Ints:
        """Return the places of the steps that the `chosen` rows stand for, sorted."""
        return np.sort((self._places if self.rows.place is None else self.rows.place)[chosen])

    def carry(self, found: Flags, results: Value, is_live: Flags, clocks: Ints) -> WindowRows:
        """Return the rows to carry to the next round, which are those that later steps can reach.

        If no row ever grows too old, one row with the window's last result stands for its whole
        group.

        Args:
            found: For each row, whether its window has anything in it.
            results: For each row, its window's result.
            is_live: For each case, whether it has steps in a later round.
            clocks: The latest time of each case, or just that of the log for a window across cases.
        """
        rows, window = self.rows, self._window
        if window.is_bounded:
            is_kept = self.needed()
        else:
            rows = rows._replace(flag=found, value=results)
            is_kept = np.roll(self._is_start, -1) & found
        if not window.is_across:
            is_kept &= is_live[rows.group[0]]
        if not window.in_steps:
            now = clocks.max() if window.is_across else clocks[rows.group[0]]
            is_kept &= self._leaves() >= now
        kept = rows.taken(is_kept)
        is_query = None if kept.is_query is None else np.zeros(len(kept.flag), bool)
        return kept._replace(place=np.full(len(kept.flag), _CARRIED), is_query=is_query)

    def _leaves(self) -> Ints:
        """Return, for each row, the last time at which it is not too old."""
        return self.rows.clock + int(self._window.most)  # type: ignore[no-any-return]


def differences_of_sums(entering: Value, entered: Ints, leaving: Value, left: Ints) -> Value:
    """Return, for each row, the exact sum of the values that have entered and not yet left.

    It uses 64-bit integers over a common denominator where that is exact, and otherwise rationals.

    For the values 5, 7 and 2, a row at which three have entered and one has left gets 14 - 5 = 9.

    Args:
        entering: The values, in the order in which they enter the window.
        entered: For each row, how many of them have entered.
        leaving: The same values, in the order in which they leave.
        left: For each row, how many of them have left.
    """
    if entering.dtype != object:
        numerators, denominator = Ratios.of(entering)
        if np.abs(numerators).sum() < 2**62:
            gains = np.append(0, np.cumsum(numerators.astype(np.int64)))
            losses = gains
            if leaving is not entering:
                losses = np.append(0, np.cumsum(np.rint(leaving * denominator).astype(np.int64)))
            totals = gains[entered] - losses[left]
            if np.abs(totals).max(initial=0) < 10**SURE_LENGTH:
                return np.asarray(totals / denominator)
    ins, outs = (list(map(rational, values.tolist())) for values in (entering, leaving))
    sums = []
    total = last_end = last_first = 0
    for end, first in zip(entered.tolist(), left.tolist(), strict=True):
        total += sum(ins[last_end:end]) - sum(outs[last_first:first])
        last_end, last_first = end, first
        sums.append(as_exact(total))
    return as_column(sums)


def as_column(numbers: list[Value]) -> Value:
    """Make an array of floats; or of objects, if any of the numbers is not a float."""
    return np.array(numbers, float if all(type(number) is float for number in numbers) else object)
