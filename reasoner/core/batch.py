"""Finding the rows that are alike, so that work on them is done once."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def distinct_rows(
    columns: Iterable[NDArray[Any]], size: int
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Number the distinct rows of two-bit columns: each row's number, and a row for each number.

    Hashing packed integers is ten times faster than `numpy.unique(axis=0)`, which sorts.
    """
    keys, bits = np.zeros(size, np.int64), 0
    for column in columns:
        if bits > 60:
            keys, bits = pd.factorize(keys)[0].astype(np.int64), size.bit_length()
        keys <<= 2
        keys |= column
        bits += 2
    numbers, distinct = pd.factorize(keys)
    examples = np.empty(len(distinct), np.intp)
    examples[numbers] = np.arange(size)
    return numbers, examples
