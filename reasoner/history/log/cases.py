"""Numbers the cases of a log during the first pass over its rows, and notes how time runs.

A case's *labels* are the readings of the inputs that name it. Its *keys* are those in normalised
form, and rows with equal keys are of one case.

A *clock* is a row's time in microseconds. A `Turns` counts how often that rises, falls and ties
between rows, from which the log's direction is found later.
"""

from collections.abc import Hashable, Sequence

import numpy as np

from norms_dsl.caching import cached_property
from reasoner.history.log.arrays import Array, Ints, run_starts, stable_order
from reasoner.history.log.order import Turns

_NEVER = np.iinfo(np.int64).min


class Cases:
    """The cases that have been seen so far, numbered from 0.

    Attributes:
        within: How often time rises, falls and ties from one row of a case to its next.
        overall: The same from one row of the file to the next.
    """

    def __init__(self) -> None:
        self.within = Turns()
        self.overall = Turns()
        self._size = 0
        self._rows = 0
        self._last_clock = 0
        self._labels: list[list[Array]] = []  # for each call of `add`, those of its new cases
        self._code_of_keys: dict[Hashable, int] = {}
        self._case_of_code = np.full(1, -1)
        # These go by case, and have room to spare.
        self._highest = np.full(1, _NEVER)
        self._last_rows = np.full(1, -1)
        self._last_clocks = np.zeros(1, np.int64)

    def __len__(self) -> int:
        return self._size

    @property
    def highest(self) -> Ints:
        """The highest clock in each case."""
        return self._highest[: len(self)]

    @cached_property
    def labels(self) -> list[Array]:
        """For each input that names a case, its reading in each case. Add all the rows first."""
        return [np.concatenate(pieces) for pieces in zip(*self._labels, strict=True)]

    @property
    def last_rows(self) -> Ints:
        """The last row of each case in the file, from 0."""
        return self._last_rows[: len(self)]

    def add(self, keys: Sequence[Array], labels: Sequence[Array], clock: Ints, start: int) -> Ints:
        """Take the log's next rows, and return the number of each one's case.

        Args:
            keys: For each input that names a case, a column of its normalised values.
            labels: For each of those inputs, a column of its readings.
            clock: The time of each row.
            start: The index in the log of the first of these rows.
        """
        if not len(clock):
            return np.zeros(0, np.intp)
        case = self._number(keys, labels, len(clock))
        if len(self) > len(self._last_clocks):
            self._last_rows = np.append(self._last_rows, np.full(len(self), -1))
            self._highest = np.append(self._highest, np.full(len(self), _NEVER))
            self._last_clocks = np.append(self._last_clocks, np.zeros(len(self), np.int64))

        self.overall.add(np.append(self._last_clock if self._rows else clock[0], clock[:-1]), clock)
        self._rows += len(clock)
        self._last_clock = clock[-1]
        self._survey_by_case(case, clock, start)
        return case

    def _survey_by_case(self, case: Ints, clock: Ints, start: int) -> None:
        """Count how time turns within each case, and update its last row and its times."""
        order = stable_order(case)
        cases, clock = case[order], clock[order]
        firsts = np.flatnonzero(run_starts(cases))
        lasts = np.append(firsts[1:], len(case)) - 1
        present = cases[firsts]
        is_new = self._last_rows[present] < 0
        before = np.roll(clock, 1)
        before[firsts] = np.where(is_new, clock[firsts], self._last_clocks[present])
        self.within.add(before, clock)
        self.within.ties -= int(np.count_nonzero(is_new))  # a first row ties only with itself
        self._last_clocks[present] = clock[lasts]
        highest = np.maximum.reduceat(clock, firsts)
        self._highest[present] = np.maximum(self._highest[present], highest)
        self._last_rows[present] = start + (lasts if isinstance(order, slice) else order[lasts])

    def _number(self, keys: Sequence[Array], labels: Sequence[Array], size: int) -> Ints:
        """Return the case of each of `size` rows, and give new cases the next numbers.

        Only the first of a run of rows with the same keys is looked up.
        """
        starts = np.flatnonzero(run_starts(*keys)) if keys else np.zeros(1, np.intp)
        if len(keys) == 1 and keys[0].dtype.kind == "i":  # a text or a choice is a code already
            codes = np.asarray(keys[0][starts], np.intp)
        else:
            codes = self._codes(keys, starts)
        if codes.max() >= len(self._case_of_code):
            self._case_of_code = np.append(self._case_of_code, np.full(codes.max() + 1, -1))
        is_new = self._case_of_code[codes] < 0
        new, firsts = np.unique(codes[is_new], return_index=True)
        self._case_of_code[new] = np.arange(len(self), len(self) + len(new))
        self._labels.append([label[starts[is_new][firsts]] for label in labels])
        self._size += len(new)
        return np.repeat(self._case_of_code[codes], np.diff(starts, append=size))

    def _codes(self, keys: Sequence[Array], rows: Ints) -> Ints:
        """Give each of these rows a small whole number, which is equal where their keys are."""
        known = self._code_of_keys
        by_row = zip(*(key[rows].tolist() for key in keys), strict=True)
        codes = [known.setdefault(row_keys, len(known)) for row_keys in by_row]
        return np.array(codes or [0], np.intp)  # with no `case` line, all rows are of one case
