"""A stream of UTF-8 bytes, as batches of lines."""

import codecs
import io
from collections.abc import Iterator
from typing import NamedTuple

MAX_LINE = 2**20  # characters

_MOST_BYTES = 2**20  # in one batch


class Lines(NamedTuple):
    """Some `lines`, without their ends. The last of all may be `unfinished`: it has no end."""

    lines: list[str]
    unfinished: str = ""


def batches_of(stream: io.BufferedIOBase) -> Iterator[Lines]:
    """All the lines that have come, each time that some have. A line over `MAX_LINE` is cut."""
    utf_8 = codecs.getincrementaldecoder("utf-8-sig")("surrogateescape")
    decoder, rest = io.IncrementalNewlineDecoder(utf_8, translate=True), ""
    while block := stream.read1(_MOST_BYTES):
        *lines, rest = (rest + decoder.decode(block)).split("\n")
        rest = rest[: MAX_LINE + 1]
        if lines:
            yield Lines(lines)
    *lines, rest = (rest + decoder.decode(b"", final=True)).split("\n")
    yield Lines(lines, rest)
