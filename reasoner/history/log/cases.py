"""The cases of a log, as a first pass over its rows finds them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from reasoner.history.log.frames import run_starts
from reasoner.io.arrow import encode, from_numpy


def order_by_case(case: NDArray[Any]) -> Any:
    """An index that sorts rows by case, and keeps their order within each."""
    return slice(None) if (case[1:] >= case[:-1]).all() else np.argsort(case, kind="stable")


class Cases:
    """Numbers the cases from 0, and notes whether time ever `falls` or `rises` within one.

    `labels` has the readings that name each, and `last_rows` its last row in the file, from 0.
    `latest` is the log's highest clock, with the first row that has it.
    """

    def __init__(self) -> None:
        self.falls = self.rises = False
        self.labels: list[tuple[Any, ...]] = []
        self.latest: tuple[int, int] | None = None
        self._numbers: dict[Any, int] = {}
        self._last_rows, self._clocks = np.full(1, -1), np.zeros(1, np.int64)

    def __len__(self) -> int:
        return len(self.labels)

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
            self._clocks = np.append(self._clocks, np.zeros(len(self), np.int64))
        if self.latest is None or clock.max() > self.latest[0]:
            self.latest = int(clock.max()), start + int(clock.argmax())

        order = order_by_case(case)
        cases, clock = case[order], clock[order]
        firsts, before = np.flatnonzero(run_starts(cases)), np.roll(clock, 1)
        present, lasts = cases[firsts], np.append(firsts[1:], len(case)) - 1
        before[firsts] = np.where(
            self._last_rows[present] < 0, clock[firsts], self._clocks[present]
        )
        self.falls |= bool((clock < before).any())
        self.rises |= bool((clock > before).any())
        self._clocks[present] = clock[lasts]
        self._last_rows[present] = start + (lasts if isinstance(order, slice) else order[lasts])
        return case

    def _number(self, keys: list[Any], labels: list[Any], size: int) -> NDArray[np.intp]:
        codes = np.zeros(size, np.int64)
        for place, key in enumerate(keys):
            key = np.unique(key, return_inverse=True)[1] if key.dtype == object else key
            own = encode(from_numpy(key))[0].astype(np.int64)
            codes = encode(from_numpy(codes * size + own))[0].astype(np.int64) if place else own
        firsts = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
        distinct = [key[firsts].tolist() for key in keys] or [[None]]
        known, numbers = len(self), self._numbers
        found = [
            numbers.setdefault(key, len(numbers))
            for key in (zip(*distinct, strict=True) if keys[1:] else distinct[0])
        ]
        cases = np.array(found, np.intp)
        numbers_new, places = np.unique(cases, return_index=True)
        new = firsts[places[numbers_new >= known]]
        self.labels += (
            zip(*(one[new].tolist() for one in labels), strict=True) if labels else [()] * len(new)
        )
        return cases[codes]
