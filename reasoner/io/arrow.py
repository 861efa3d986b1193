"""Arrow arrays to and from NumPy arrays and text, by way of their buffers.

`pyarrow.array` and `Array.to_numpy` import pandas, which would double an audit's start-up time and
add half to its memory.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def from_numpy(values: NDArray[np.generic], valid: NDArray[np.bool_] | None = None) -> pa.Array:
    """An Arrow array of these numbers or booleans, which is null where `valid` is false."""
    buffers = [None if valid is None else _buffer(valid), _buffer(values)]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def _buffer(values: NDArray[np.generic]) -> pa.Buffer:
    """Wrap values as an Arrow buffer. Arrow keeps booleans as bits, so those are packed."""
    if values.dtype == np.bool_:
        return pa.py_buffer(np.packbits(values.view(np.uint8), bitorder="little"))
    return pa.py_buffer(np.ascontiguousarray(values))


def to_numpy(array: pa.Array) -> NDArray[Any]:
    """A read-only NumPy array of these numbers or booleans, none of which may be null."""
    if array.type == pa.bool_():
        packed = np.frombuffer(array.buffers()[1] or b"", np.uint8)
        bits = np.unpackbits(packed, count=array.offset + len(array), bitorder="little")
        return bits[array.offset :].view(np.bool_)
    return np.from_dlpack(array)


def from_texts(texts: Iterable[str]) -> pa.Array:
    """An Arrow array of these strings."""
    encoded = [text.encode(errors="backslashreplace") for text in texts]
    buffers = np.cumsum([0, *map(len, encoded)], dtype=np.int64), b"".join(encoded)
    return pa.LargeStringArray.from_buffers(len(encoded), *map(pa.py_buffer, buffers))


def encode(array: pa.Array) -> tuple[NDArray[np.int32], pa.Array]:
    """Dictionary-encode an array. Null counts as a value.

    Returns:
        The code of each element; and the value of each code, in order of first use.
    """
    encoded = array.dictionary_encode(null_encoding="encode")
    return to_numpy(encoded.indices), encoded.dictionary
