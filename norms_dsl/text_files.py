"""Users' text files, as plain text with `\\n` for every line break; and text as ASP has it."""

import os
from typing import BinaryIO

import webencodings

from norms_dsl.diagnostics import NormError, reason


def read_text(path: str | os.PathLike[str], limit: int) -> str:
    """A text file of at most `limit` bytes, as `tidy_text` gives it."""
    try:
        with open(path, "rb") as file:
            return read_stream(file, str(path), limit)
    except OSError as error:
        raise NormError(f"cannot read `{path}`: {reason(error)}") from None


def read_stream(stream: BinaryIO, name: str, limit: int) -> str:
    content = stream.read(limit + 1)
    hold_to_limit(len(content), name, limit)
    try:
        return tidy_text(webencodings.decode(content, "utf-8", errors="strict")[0])
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise NormError(f"`{name}` is not UTF-8 text, at line {line}", "save it as UTF-8") from None


def tidy_text(text: str) -> str:
    """Text with no byte-order mark, and `\\n` for every line break."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def hold_to_limit(size: int, name: str, limit: int) -> None:
    if size > limit:
        raise NormError(f"`{name}` is larger than the limit of {limit // 2**20} MB")


def quoted(text: str) -> str:
    r"""Text as an ASP string, which has just three escapes.

    >>> print(quoted('a"). :- \\'))
    "a\"). :- \\"
    """
    for char, escape in (("\\", "\\\\"), ('"', '\\"'), ("\n", "\\n")):
        text = text.replace(char, escape)
    return f'"{text}"'
