"""Windows over columns of steps. Each is a range of rows, once those are sorted by group.

What later steps will need of a window is carried on as a few rows, which go before theirs.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from norms_dsl.numbers import SURE_LENGTH
from reasoner.core.atoms.exact import rational
from reasoner.core.atoms.ratios import Ratios
from reasoner.core.atoms.values import as_exact
from reasoner.history.instructions import Window

# Columns by name: `case`, and as needed `clock`, `since`, and a group's `key` and `is_unknown`.
Rows = dict[str, NDArray[Any]]


def joined(first: Rows | None, second: Rows) -> Rows:
    if not first or not len(first["case"]):
        return second
    return {name: np.concatenate([first[name], column]) for name, column in second.items()}


def taken(rows: Rows, chosen: Any) -> Rows:
    return {name: column[chosen] for name, column in rows.items()}


def run_starts(*keys: NDArray[Any]) -> NDArray[np.bool_]:
    """Whether each row is the first of a run of rows with equal keys."""
    is_first = np.zeros(len(keys[0]), bool)
    is_first[:1] = True
    for key in keys:
        is_first[1:] |= key[1:] != key[:-1]
    return is_first


def latest_of(flags: NDArray[np.bool_]) -> NDArray[np.intp]:
    """For each row, the latest up to it whose flag is set; or -1."""
    return np.maximum.accumulate(np.arange(1, len(flags) + 1) * flags) - 1


def in_order_of(groups: NDArray[Any], clock: NDArray[Any]) -> NDArray[np.complex128]:
    """One key for `searchsorted`, which orders complex numbers by their real parts first."""
    keys = np.empty(len(groups), np.complex128)
    keys.real, keys.imag = groups, clock
    return keys


class Frame:
    """The `steps`, which are sorted by case, with the `carried` rows that came before them.

    Among those `rows`, each one's window is from its `first` up to but not including its `end`.
    """

    def __init__(self, steps: Rows, carried: Rows | None, window: Window) -> None:
        self._window, self._earlier = window, len(carried["case"]) if carried else 0
        self.rows, self._order = joined(carried, steps), None
        names = ("case", "is_unknown", "key") if window.group else ("case",)
        if self._earlier or window.group:
            self._order = np.lexsort([_sortable(self.rows[name]) for name in reversed(names)])
            self.rows = taken(self.rows, self._order)
        self._is_start = run_starts(*(self.rows[name] for name in names))
        self._places = places = np.arange(len(self._is_start))
        self.first = latest_of(
            self._is_start | self.rows["since"] if window.since else self._is_start
        )
        self.end = places + 1 - window.least * window.in_steps
        if not window.in_steps:
            keys = in_order_of(np.cumsum(self._is_start), self.rows["clock"])
            self.first = np.maximum(
                self.first, np.searchsorted(keys, keys - 1j * (window.most or 0))
            )
            if window.least:
                self.end = np.searchsorted(keys, keys - 1j * window.least, "right")
        elif window.most is not None:
            self.first = np.maximum(self.first, places - window.most)
        self.end = np.maximum(self.end, self.first) if window.least else self.end

    def latest(self) -> tuple[NDArray[np.bool_], NDArray[np.intp]]:
        """Whether each window has a row whose `flag` is set, and the last that does."""
        places = latest_of(self.rows["flag"])
        places = np.append(-1, places)[self.end] if self._window.least else places
        return places >= self.first, places

    def total(self) -> NDArray[Any]:
        """The exact sum of `value` over each window."""
        values = self.rows["value"]
        if values.dtype != object:
            tops, bottom = Ratios.of(values)
            if np.abs(tops).sum() < 2**62:
                sums = np.append(0, np.cumsum(tops.astype(np.int64)))
                totals = sums[self.end] - sums[self.first]
                if np.abs(totals).max(initial=0) < 10**SURE_LENGTH:
                    return np.asarray(totals / bottom)
        return _exact_totals(values, self.first, self.end)

    def of_steps(self, column: NDArray[Any]) -> NDArray[Any]:
        """A column of results, for the steps alone and in their order."""
        if self._order is None:
            return column
        unsorted = np.empty_like(column)
        unsorted[self._order] = column
        return unsorted[self._earlier :]

    def carry(self, results: Rows, is_live: NDArray[np.bool_], clocks: NDArray[Any]) -> Rows:
        """The rows that later steps can reach. `is_live` and the latest `clocks` go by case.

        Where no row ever grows too old, one row with the window's `results` stands for all of it.
        """
        rows, window = self.rows, self._window
        lasts = np.flatnonzero(np.roll(self._is_start, -1))
        first, sizes = self.first[lasts], np.diff(lasts, prepend=-1)
        is_kept = is_live[rows["case"]]
        if window.most is None:
            rows, first = rows | results, lasts
        elif not window.in_steps:
            is_kept &= rows["clock"] >= clocks[rows["case"]] - window.most
            is_kept &= rows["flag"] if "flag" in rows else rows["value"] != 0
        return taken(rows, is_kept & (self._places >= np.repeat(first, sizes)))


def _sortable(column: NDArray[Any]) -> NDArray[Any]:
    return np.unique(column, return_inverse=True)[1] if column.dtype == object else column


def _exact_totals(
    values: NDArray[Any], firsts: NDArray[np.intp], ends: NDArray[np.intp]
) -> NDArray[Any]:
    """In rationals. Both ends of the window only ever move on."""
    weights, totals = list(map(rational, values.tolist())), []
    low = high = total = 0
    for first, end in zip(firsts.tolist(), ends.tolist(), strict=True):
        if first >= high:
            low, high, total = first, first, 0
        total += sum(weights[high:end]) - sum(weights[low:first])
        low, high = first, end
        totals.append(as_exact(total))
    return np.array(totals, float if all(type(one) is float for one in totals) else object)
