"""Runs, orders and searches in columns."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from reasoner.history.expressions import Value
from reasoner.io.arrow import encode, from_numpy

Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Selection = Ints | slice  # of rows; a slice if they are all, in their own order


def run_starts(*keys: Value) -> Flags:
    """Whether each row is the first of a run of rows with equal keys."""
    is_first = np.zeros(len(keys[0]), bool)
    is_first[:1] = True
    for key in keys:
        is_first[1:] |= key[1:] != key[:-1]
    return is_first


def latest_of(flags: Flags) -> Ints:
    """For each row, the latest up to it whose flag is set; or -1."""
    return np.maximum.accumulate(np.arange(1, len(flags) + 1) * flags) - 1


def in_order_of(groups: Ints, clock: Ints) -> NDArray[np.complex128]:
    """One key for `searchsorted`, which orders complex numbers by their real parts first."""
    keys = np.empty(len(groups), np.complex128)
    keys.real, keys.imag = groups, clock
    return keys


def stable_order(groups: Ints) -> Selection:
    """An order that sorts rows by their groups, which are under 2**31, and keeps each one's own."""
    if (groups[1:] >= groups[:-1]).all():
        return slice(None)
    # This is several times as quick as a stable `argsort`.
    return np.sort(groups.astype(np.int64) << 32 | np.arange(len(groups))) & (2**32 - 1)


def numbered(columns: Sequence[Value], size: int) -> Ints:
    """A number under 2**31 for each row, which is equal just for the rows that are alike."""
    numbers = np.zeros(size, np.int64)
    for place, column in enumerate(columns):
        codes = column if column.dtype.kind in "biu" else np.unique(column, return_inverse=True)[1]
        numbers = numbers * (int(codes.max(initial=0)) + 1) + codes if place else codes
        if (numbers := numbers.astype(np.int64, copy=False)).max(initial=0) >= 2**31:
            numbers = encode(from_numpy(numbers))[0].astype(np.int64)
    return numbers
