"""Splits a stream of UTF-8 bytes into batches of lines."""

import codecs
import io
from collections.abc import Iterator
from typing import NamedTuple

MAX_LINE = 2**20  # characters

_MOST_BYTES = 2**20  # in one batch


class Lines(NamedTuple):
    """A batch of whole `lines`, without their ends.

    In the last batch, `unfinished` is any text after the stream's last line end.
    """

    lines: list[str]
    unfinished: str = ""


def batches_of(stream: io.BufferedIOBase) -> Iterator[Lines]:
    """Yield the lines that are available each time some arrive, without waiting for more.

    An unfinished line is kept only to just over `MAX_LINE` characters, which is enough to refuse
    it.
    """
    utf_8 = codecs.getincrementaldecoder("utf-8-sig")("surrogateescape")
    decoder = io.IncrementalNewlineDecoder(utf_8, translate=True)
    rest = ""
    while block := stream.read1(_MOST_BYTES):
        *lines, rest = (rest + decoder.decode(block)).split("\n")
        rest = rest[: MAX_LINE + 1]
        if lines:
            yield Lines(lines)
    *lines, rest = (rest + decoder.decode(b"", final=True)).split("\n")
    yield Lines(lines, rest)
