"""Reading users' text files safely, and quoting text for answer set programs (ASP)."""

import os
from typing import BinaryIO

import webencodings

from norms_dsl.diagnostics import NormError, reason


def read_text(path: str | os.PathLike[str], limit: int) -> str:
    """Read a text file as `read_stream` does. Raises `NormError` if it cannot be opened."""
    if "\0" in str(path):
        raise NormError(f"cannot read `{path}`: its name has a null character")
    try:
        with open(path, "rb") as file:
            return read_stream(file, str(path), limit)
    except OSError as error:
        raise NormError(f"cannot read `{path}`: {reason(error)}") from None


def read_stream(stream: BinaryIO, name: str, limit: int) -> str:
    """Decode a stream as UTF-8, or as its byte-order mark says, and apply `tidy_text`.

    Args:
        stream: The bytes to read.
        name: What messages call it.
        limit: The most bytes that it may have.

    Raises:
        NormError: If it is too large, or cannot be decoded.
    """
    content = stream.read(limit + 1)
    hold_to_limit(len(content), name, limit)
    try:
        return tidy_text(webencodings.decode(content, "utf-8", errors="strict")[0])
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise NormError(f"`{name}` is not UTF-8 text, at line {line}", "save it as UTF-8") from None


def tidy_text(text: str) -> str:
    """Remove any byte-order mark, and turn each kind of line break into a line feed."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def hold_to_limit(size: int, name: str, limit: int) -> None:
    """Raise `NormError` if the file `name` has a `size` of more than `limit` bytes."""
    if size > limit:
        raise NormError(f"`{name}` is larger than the limit of {limit // 2**20} MB")


def quoted(text: str) -> str:
    r"""Quote text as an ASP string, which has just three escapes.

    >>> print(quoted('a"). :- \\'))
    "a\"). :- \\"
    """
    for char, escape in (("\\", "\\\\"), ('"', '\\"'), ("\n", "\\n")):
        text = text.replace(char, escape)
    return f'"{text}"'
