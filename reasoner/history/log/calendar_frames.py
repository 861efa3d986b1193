"""Computes a window for many rows at once, where a calendar counts its limits.

A *frame* is one window, such as that of `count(late within 1 month)`, over rows that are sorted by
*group*: their case, their key, or both. A row is *flagged* if it counts for the window.

On a calendar, steps need not leave a window in the order in which they came, so a row's window is
not a range of rows. Instead, each flagged row has the range of the rows whose windows it is in.

From the base class `Frame` come `rows`, which has a column for each field of the rows; `_is_start`,
which flags each group's first row; and `first`, the row at which each row's window last started
afresh, by a new group or by `since`. The window's `ages` give the time at which a row `enters` it,
and the last time before it `leaves`.
"""

import numpy as np

from reasoner.history.expressions import Value
from reasoner.history.log.arrays import Flags, Ints, in_order_of
from reasoner.history.log.columns import Columns
from reasoner.history.log.frames import Frame, WindowRows, differences_of_sums
from reasoner.history.operators.window import Window


class CalendarFrame(Frame):
    """A frame in which row `_flagged[i]` is seen by the rows from `_from[i]` to before `_to[i]`."""

    def _narrow_to_ages(self) -> None:
        """Find the range of rows that see each flagged row, and drop those that none sees."""
        ages, rows = self._window.ages, self.rows
        assert ages is not None
        flagged = np.flatnonzero(rows.flag)
        groups = np.cumsum(self._is_start, dtype=np.int64)
        self._last_times = np.full(len(groups), np.iinfo(np.int64).min)
        self._last_times[flagged] = leaves = ages.leaves(rows.clock[flagged])
        times = in_order_of(groups, rows.clock)
        too_late = np.searchsorted(times, in_order_of(groups[flagged], leaves), "right")
        restarts = np.searchsorted(self.first, flagged, "right")
        self._from = flagged
        self._to = np.minimum(too_late, restarts)
        if ages.least:
            enters = ages.enters(rows.clock[flagged])
            self._from = np.searchsorted(times, in_order_of(groups[flagged], enters))
        is_seen = self._from < self._to
        self._flagged = flagged[is_seen]
        self._from = self._from[is_seen]
        self._to = self._to[is_seen]

    def latest_flagged(self) -> Ints:
        """Return, for each row, the last flagged row in its window; or -1.

        Each pass of the loop handles those flagged rows that enter and leave in order. Few passes
        are needed.

        For example, a row of 31 January at 09:00 leaves a month's window before one of 30 January
        at 15:00 does. So the first pass takes the row of the 30th, and a second takes that of the
        31st.
        """
        latest = np.full(len(self.first), -1)
        flagged, starts, ends = self._flagged, self._from, self._to
        while len(flagged):
            in_order = (starts == np.maximum.accumulate(starts)) & (
                ends == np.maximum.accumulate(ends)
            )
            entered = self._how_many(starts[in_order])
            left = self._how_many(ends[in_order])
            found = np.where(entered > left, flagged[in_order][entered - 1], -1)
            latest = np.maximum(latest, found)
            flagged, starts, ends = flagged[~in_order], starts[~in_order], ends[~in_order]
        return latest

    def totals(self) -> Value:
        """Return, for each row, the exact sum of the flagged values in its window."""
        values = np.where(self.rows.flag, self.rows.value, 0.0)[self._flagged]
        entering = values[np.argsort(self._from, kind="stable")]
        leaving = values[np.argsort(self._to, kind="stable")]
        entered, left = self._how_many(self._from), self._how_many(self._to)
        return differences_of_sums(entering, entered, leaving, left)

    def _how_many(self, places: Ints) -> Ints:
        """For each row, count how many of these row indices are at or before it."""
        return np.cumsum(np.bincount(places, minlength=len(self.first) + 1))[:-1]

    def needed(self) -> Flags:
        """Flag the rows that can still affect their group's next step, as they have not left."""
        lasts = np.flatnonzero(np.roll(self._is_start, -1))
        now = np.repeat(self.rows.clock[lasts], np.diff(lasts, prepend=-1))
        restarts = False if self.rows.since is None else self.rows.since
        return super().needed() & ((self._last_times >= now) | restarts)

    def _leaves(self) -> Ints:
        """Return, for each flagged row, the last time at which it is in the window."""
        return self._last_times


def frame_of(window: Window, columns: Columns, carried: WindowRows | None = None) -> Frame:
    """Make the right kind of frame for a window, over some steps and any rows `carried` before."""
    return (CalendarFrame if window.ages else Frame)(window, columns, carried)
