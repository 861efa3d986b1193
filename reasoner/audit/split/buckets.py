"""The bucket of each row of a split log, which is a hash of its key."""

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
    """The bucket of each row, from a column of readings for each part of its key."""
    return (hashes_of(keys) // np.uint64(2**64 // BUCKETS)).astype(np.int64)


def hashes_of(keys: Sequence[Value]) -> NDArray[np.uint64]:
    """A number for each row that is equal for rows with equal keys, in any process."""
    hashes = np.zeros(len(keys[0]), np.uint64)
    for key in keys:
        hashes = (
            hashes ^ (_of_texts(key) if isinstance(key, Column) else _of_numbers(key))
        ) * _MIXER
        hashes = (hashes ^ hashes >> np.uint64(32)) * _MIXER
    return hashes


def _of_numbers(readings: Value) -> NDArray[np.uint64]:
    if readings.dtype == object:
        readings = np.fromiter(map(nearest_float, readings), np.float64, len(readings))
    return np.asarray(readings + 0.0, np.float64).view(np.uint64)  # which makes -0.0 plain 0


def _of_texts(texts: Column) -> NDArray[np.uint64]:
    """Texts that differ only in letter case or outer spaces are hashed alike."""
    if pc.all(pc.string_is_ascii(texts.cells)).as_py():
        plain = pc.ascii_lower(pc.utf8_trim_whitespace(texts.cells))
        spellings = plain.cast(pa.large_binary()).to_pylist()
    else:
        spellings = [str(folded(text)).encode() for text in texts.to_list()]
    return np.fromiter(map(zlib.crc32, spellings), np.uint64, len(spellings))
