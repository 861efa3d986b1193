"""The cases of a log, as a first pass over its rows finds them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from norms_dsl.caching import cached_property
from reasoner.history.log.arrays import run_starts, stable_order
from reasoner.history.log.order import Turns

_NEVER = np.iinfo(np.int64).min


class Cases:
    """Numbers the cases from 0, and notes which way time runs in the file.

    `labels` has a column of readings for each input that names them, and `last_rows` each one's
    last row in the file, from 0. `highest` has each one's highest clock. `within` counts how time
    turns from row to row of a case, and `overall` from row to row of the file.
    """

    def __init__(self) -> None:
        self.within, self.overall = Turns(), Turns()
        self._highest = np.full(1, _NEVER)
        self._rows, self._last_clock = 0, 0
        self._labels: list[list[Any]] = []
        self._size, self._cases = 0, np.full(1, -1)  # by code
        self._numbers: dict[Any, int] = {}
        self._last_rows, self._clocks = np.full(1, -1), np.zeros(1, np.int64)

    def __len__(self) -> int:
        return self._size

    @property
    def highest(self) -> NDArray[np.int64]:
        return self._highest[: len(self)]

    @cached_property
    def labels(self) -> list[Any]:
        return [np.concatenate(pieces) for pieces in zip(*self._labels, strict=True)]

    @property
    def last_rows(self) -> NDArray[Any]:
        return self._last_rows[: len(self)]

    def add(self, keys: list[Any], labels: list[Any], clock: NDArray[Any], start: int) -> Any:
        """The case of each of the next rows, from a column of `keys` for each input that
        names it.
        """
        if not len(clock):
            return np.zeros(0, np.intp)
        case = self._number(keys, labels, len(clock))
        if len(self) > len(self._clocks):
            self._last_rows = np.append(self._last_rows, np.full(len(self), -1))
            self._highest = np.append(self._highest, np.full(len(self), _NEVER))
            self._clocks = np.append(self._clocks, np.zeros(len(self), np.int64))

        self.overall.add(np.append(self._last_clock if self._rows else clock[0], clock[:-1]), clock)
        self._rows, self._last_clock = self._rows + len(clock), clock[-1]
        order = stable_order(case)
        cases, clock = case[order], clock[order]
        firsts, before = np.flatnonzero(run_starts(cases)), np.roll(clock, 1)
        present, lasts = cases[firsts], np.append(firsts[1:], len(case)) - 1
        is_new = self._last_rows[present] < 0
        before[firsts] = np.where(is_new, clock[firsts], self._clocks[present])
        self.within.add(before, clock)
        self.within.ties -= int(np.count_nonzero(is_new))  # a first row ties only with itself
        self._clocks[present] = clock[lasts]
        self._highest[present] = np.maximum(
            self._highest[present], np.maximum.reduceat(clock, firsts)
        )
        self._last_rows[present] = start + (lasts if isinstance(order, slice) else order[lasts])
        return case

    def _number(self, keys: list[Any], labels: list[Any], size: int) -> NDArray[np.intp]:
        """Each row's case. Only the first of a run of rows with the same keys is looked up."""
        starts = np.flatnonzero(run_starts(*keys)) if keys else np.zeros(1, np.intp)
        codes = (
            keys[0][starts]
            if len(keys) == 1 and keys[0].dtype.kind == "i"
            else self._codes(keys, starts)
        )
        if codes.max() >= len(self._cases):
            self._cases = np.append(self._cases, np.full(codes.max() + 1, -1))
        is_new = self._cases[codes] < 0
        new, firsts = np.unique(codes[is_new], return_index=True)
        self._cases[new] = np.arange(len(self), len(self) + len(new))
        self._labels.append([label[starts[is_new][firsts]] for label in labels])
        self._size += len(new)
        return np.repeat(self._cases[codes], np.diff(starts, append=size))

    def _codes(self, keys: list[Any], rows: NDArray[np.intp]) -> NDArray[np.intp]:
        """A small whole number for the keys of each of these rows, as a text or a choice
        has already.
        """
        numbers, values = self._numbers, zip(*(key[rows].tolist() for key in keys), strict=True)
        return np.array([numbers.setdefault(one, len(numbers)) for one in values] or [0], np.intp)
