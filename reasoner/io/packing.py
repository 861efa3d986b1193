"""Plain data as bytes, in MessagePack, with a checksum. Unlike a pickle, it can run no code."""

import zlib
from fractions import Fraction
from typing import Any

import msgpack

_FRACTION, _LONG_INTEGER = 1, 2  # our extension types, each written in hexadecimal digits
_CHECKSUM = 4  # bytes
_TEXT_ERRORS = "surrogatepass"  # any of Python's strings comes back as it was


def pack(data: object) -> bytes:
    """Encode plain data after a checksum: dicts, lists, tuples, Python's scalars and fractions."""
    packed: bytes = msgpack.packb(data, default=_extension, unicode_errors=_TEXT_ERRORS)
    return zlib.crc32(packed).to_bytes(_CHECKSUM) + packed


def unpack(stored: bytes) -> Any:
    """Decode what `pack` gave, with each list as a tuple. Raises `ValueError` for damage."""
    packed = memoryview(stored)[_CHECKSUM:]
    if zlib.crc32(packed).to_bytes(_CHECKSUM) != stored[:_CHECKSUM]:
        raise ValueError("its checksum is wrong")
    try:
        return msgpack.unpackb(
            packed,
            use_list=False,
            strict_map_key=False,
            ext_hook=_from_extension,
            unicode_errors=_TEXT_ERRORS,
        )
    except (TypeError, ZeroDivisionError) as error:  # a dict as a key, or a denominator of 0
        raise ValueError(error) from None


def _extension(value: object) -> msgpack.ExtType:
    """Encode what MessagePack has no type for: a fraction, or an integer beyond 64 bits."""
    if isinstance(value, Fraction):
        return msgpack.ExtType(_FRACTION, b"%x/%x" % value.as_integer_ratio())
    if isinstance(value, int):
        return msgpack.ExtType(_LONG_INTEGER, b"%x" % value)
    raise TypeError(f"`{type(value).__name__}` is not plain data")


def _from_extension(code: int, digits: bytes) -> Fraction | int:
    """Decode what `_extension` encoded."""
    if code == _FRACTION:
        numerator, denominator = digits.split(b"/")
        return Fraction(int(numerator, 16), int(denominator, 16))
    return int(digits, 16)
