"""Fuzzing `judge.monitor(resume=path)`, which must give a `NormError` or a monitor.

A saved monitor is a first line, a checksum and MessagePack data. Random changes to its bytes would
nearly all fail the checksum, so there are three modes. The first byte of an input picks the mode,
the second picks a sample monitor, and the rest is one of these:

    0  the whole file
    1  the MessagePack data, which gets the right first line and checksum
    2  a list of edits to the sample's data, which is then packed properly

The checksum is what guards a monitor's state against damage. So in mode 0 the monitor must also
work. The other modes forge the checksum, and test only the reader.
"""

import random
import struct
import tempfile
import zlib
from collections.abc import Iterator
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import NamedTuple

from driving import STEPS, drive, take_steps

from reasoner import Judge
from reasoner.io.packing import pack, unpack

WHOLE_FILE, PACKED_DATA, EDITS = MODES = range(3)

CHECKSUM_BYTES = 4
EDIT = struct.Struct("HB")  # which value to change, and how
MOST_EDITS = 3
REPLACEMENTS = [
    *(None, True, False, 0, 1, -1, 7, 2**40, -(2**63), 10**30, Fraction(1, 3)),
    *(0.5, float("inf"), float("nan"), "", "a", b"a", (), (0,), (None, None), {}, {"a": 0}),
]


class Sample(NamedTuple):
    """A judge, the same with edited rules, and the parts of a file that its monitor saved."""

    judge: Judge
    edited_judge: Judge
    first_line: bytes
    body: bytes  # the checksum and the data


@cache
def scratch() -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory(prefix="normkit-fuzz-")


@cache
def samples() -> list[Sample]:
    """Save a monitor of each seed program, after it has taken some steps."""
    made = []
    path = Path(scratch().name, "sample")
    for rules in sorted(Path(__file__).with_name("seeds").glob("*.norm")):
        text = rules.read_text(encoding="utf-8")
        judge = Judge.from_text(text)
        if not judge.has_history:
            continue
        monitor = judge.monitor()
        take_steps(monitor, random.Random(0))
        monitor.save(path)
        first_line, _, body = path.read_bytes().partition(b"\n")
        edited = Judge.from_text(f"{text}\ninput added\nnorm added_norm: forbid once(added)")
        made.append(Sample(judge, edited, first_line + b"\n", body))
    return made


def seeds() -> Iterator[bytes]:
    for number, sample in enumerate(samples()):
        yield bytes([WHOLE_FILE, number]) + sample.first_line + sample.body
        yield bytes([PACKED_DATA, number]) + sample.body[CHECKSUM_BYTES:]
        for place in range(0, 400, 40):
            yield bytes([EDITS, number]) + EDIT.pack(place, number)


def snapshot(content: bytes) -> None:
    """Resume from the file that `content` describes."""
    if len(content) < 2:
        return
    has_edited_rules, mode = divmod(content[0] % (2 * len(MODES)), len(MODES))
    sample = samples()[content[1] % len(samples())]
    path = Path(scratch().name, "fuzzed")
    path.write_bytes(file_for(mode, sample, content[2:]))

    judge = sample.edited_judge if has_edited_rules else sample.judge
    monitor = judge.monitor(resume=path)
    if mode == WHOLE_FILE:
        drive(monitor, random.Random(1), first=STEPS)


def file_for(mode: int, sample: Sample, content: bytes) -> bytes:
    if mode == WHOLE_FILE:
        return content
    if mode == PACKED_DATA:
        return sample.first_line + zlib.crc32(content).to_bytes(CHECKSUM_BYTES) + content
    data = unpack(sample.body)
    for number in range(min(MOST_EDITS, len(content) // EDIT.size)):
        place, change = EDIT.unpack_from(content, number * EDIT.size)
        paths = list(paths_in(data)) or [()]
        data = edited(data, paths[place % len(paths)], change)
    return sample.first_line + pack(data)


def paths_in(data: object) -> Iterator[tuple]:
    """Yield the keys and indices that lead to each value within nested dicts and tuples."""
    if isinstance(data, dict | tuple):
        for key, value in data.items() if isinstance(data, dict) else enumerate(data):
            yield (key,)
            yield from ((key, *rest) for rest in paths_in(value))


def edited(data: object, path: tuple, change: int) -> object:
    """Copy `data`, with the value at `path` replaced or removed, as the number `change` picks."""
    change %= len(REPLACEMENTS) + 1
    if not path:
        return REPLACEMENTS[change % len(REPLACEMENTS)]
    parts = dict(data) if isinstance(data, dict) else list(data)
    if len(path) == 1 and change == len(REPLACEMENTS):
        del parts[path[0]]
    else:
        parts[path[0]] = edited(parts[path[0]], path[1:], change)
    return type(data)(parts)
