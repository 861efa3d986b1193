"""NumPy helpers for runs of equal rows, sort orders and searches."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from reasoner.history.expressions import Value
from reasoner.io.arrow import encode, from_numpy

Array = NDArray[np.generic]  # a column of readings, whose type depends on the input's kind
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Selection = Ints | slice  # of rows; a slice if they are all, in their own order


def run_starts(*keys: Value) -> Flags:
    """Flag the first row of each run of consecutive rows that are equal in all these columns.

    For the one column 7, 7, 3, 7, it flags the rows 0, 2 and 3.
    """
    is_first = np.zeros(len(keys[0]), bool)
    is_first[:1] = True
    for key in keys:
        is_first[1:] |= key[1:] != key[:-1]
    return is_first


def latest_of(flags: Flags) -> Ints:
    """For each row, return the index of the latest flagged row up to and including it; or -1.

    If just the rows 1 and 3 of four are flagged, the result is -1, 1, 1, 3.
    """
    return np.maximum.accumulate(np.arange(1, len(flags) + 1) * flags) - 1


def in_order_of(groups: Ints, clock: Ints) -> NDArray[np.complex128]:
    """Combine two columns into one key that sorts by group and then by time.

    It is complex, since `searchsorted` orders complex numbers by their real parts first.
    """
    keys = np.empty(len(groups), np.complex128)
    keys.real, keys.imag = groups, clock
    return keys


def stable_order(groups: Ints) -> Selection:
    """Return the order that sorts rows stably by group, or a full slice if they are sorted.

    The groups must be numbers from 0 and under 2**31.
    """
    if (groups[1:] >= groups[:-1]).all():
        return slice(None)
    # This is several times as quick as a stable `argsort`.
    return np.sort(groups.astype(np.int64) << 32 | np.arange(len(groups))) & (2**32 - 1)


def numbered(columns: Sequence[Value], size: int) -> Ints:
    """Give each of `size` rows a number under 2**31, equal just where all the columns are equal."""
    numbers = np.zeros(size, np.int64)
    for place, column in enumerate(columns):
        codes = column if column.dtype.kind in "biu" else np.unique(column, return_inverse=True)[1]
        numbers = numbers * (int(codes.max(initial=0)) + 1) + codes if place else codes
        numbers = numbers.astype(np.int64, copy=False)
        if numbers.max(initial=0) >= 2**31:
            numbers = encode(from_numpy(numbers))[0].astype(np.int64)
    return numbers
