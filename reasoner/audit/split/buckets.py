"""Assigning each row of a split log to a bucket, by a hash of its key.

Rows with equal keys get the same bucket in any process. A shard is a range of buckets.
"""

import zlib
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from norms_dsl.numbers import nearest_float
from reasoner.core.inputs.column import Column
from reasoner.core.inputs.texts import folded
from reasoner.history.expressions import Value
from reasoner.history.log.arrays import Ints

BUCKETS = 2**12

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, as in Fibonacci hashing


def buckets_of(keys: Sequence[Value]) -> Ints:
    """Return each row's bucket, given a column of numbers or texts for each part of its key."""
    hashes = np.zeros(len(keys[0]), np.uint64)
    for key in keys:
        bits = _hash_texts(key) if isinstance(key, Column) else _bits_of_numbers(key)
        hashes = (hashes ^ bits) * _MIXER
        hashes = (hashes ^ (hashes >> np.uint64(32))) * _MIXER
    return (hashes // np.uint64(2**64 // BUCKETS)).astype(np.int64)  # the top bits


def _bits_of_numbers(readings: Value) -> NDArray[np.uint64]:
    """Return the 64 bits of each number's nearest float, so that equal numbers have equal bits."""
    if readings.dtype == object:
        readings = np.fromiter(map(nearest_float, readings), np.float64, len(readings))
    return np.asarray(readings + 0.0, np.float64).view(np.uint64)  # adding 0.0 turns -0.0 into 0.0


def _hash_texts(texts: Column) -> NDArray[np.uint64]:
    """Return a CRC of each text that ignores letter case and outer spaces."""
    if pc.all(pc.string_is_ascii(texts.cells)).as_py():
        plain = pc.ascii_lower(pc.utf8_trim_whitespace(texts.cells))
        spellings = plain.cast(pa.large_binary()).to_pylist()
    else:
        spellings = [str(folded(text)).encode() for text in texts.to_list()]
    return np.fromiter(map(zlib.crc32, spellings), np.uint64, len(spellings))
