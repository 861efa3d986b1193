"""Files as generators write them, read in bulk: one statement a line, and plain names.

Taking the names out of such a file leaves a skeleton that repeats, which one comparison checks.
Each function gives None for any other text. `reading` then takes that line by line, which is also
how an error gets its line.
"""

import re
import string
from typing import Any

from reasoner.argumentation.graph import Graph, graph_of
from reasoner.argumentation.names import Names, Numerals

Read = tuple[Names[str], Graph] | None

# Sizes in bytes, from which NumPy, and then pyarrow, save more time than they take to load.
LARGE, HUGE = 2**19, 2**23

_DIGITS = string.digits.encode()
_LETTERS = (string.ascii_letters + string.digits + "_-").encode()


def i23(data: bytes, most: int) -> Read:
    """`most` is the limit on the number of arguments."""
    head, _, body = _without(rb"#", data).partition(b"\n")
    if not (match := re.fullmatch(rb"p af ([0-9]{1,9})", head)) or (size := int(match[1])) > most:
        return None
    if (attacks := _lines_like(body, b" \n", _DIGITS)) is None or _has_long_words(body):
        return None
    if len(body) < LARGE:
        ends: Any = [int(word) - 1 for word in body.split()]
        is_in_range = not ends or 0 <= min(ends) <= max(ends) < size
    else:
        import numpy as np

        ends = np.fromstring(body, np.int64, sep=" ") - 1
        is_in_range = 0 <= ends.min(initial=0) <= ends.max(initial=0) < size
    return (
        (Numerals(size), _graph(size, ends)) if is_in_range and len(ends) == 2 * attacks else None
    )


def tgf(data: bytes, most: int) -> Read:
    names, mark, body = (data.strip() + b"\n").partition(b"\n#\n")
    size, attacks = _lines_like(names + b"\n", b"\n"), _lines_like(body, b" \n")
    return _named(names, body, size, attacks) if mark and size and size <= most else None


def apx(data: bytes, most: int) -> Read:
    if b"%*" in data:
        return None
    data = b"\n" + _without(rb"%", data).replace(b", ", b",")
    place = data.find(b"\natt(") % len(data)
    names, body = data[: place + 1], data[place:]
    size, attacks = _lines_like(names[1:], b"().\n"), _lines_like(body[1:], b"(,).\n")
    # With these counts, no letter stands anywhere but in a name.
    counts = names.count(b"\narg("), body.count(b"\natt("), data.count(b").\n")
    if not size or size > most or attacks is None or counts != (size, attacks, size + attacks):
        return None
    spaces = bytes.maketrans(b",", b" ")
    names, body = names.replace(b"\narg(", b"\n"), body.replace(b"\natt(", b"\n")
    return _named(names.translate(None, b")."), body.translate(spaces, b")."), size, attacks)


def _without(mark: bytes, data: bytes) -> bytes:
    """The lines that do not start with this mark, and no blank ones at either end."""
    data = re.sub(rb"\n" + mark + rb"[^\n]*", b"", b"\n" + data) if mark in data else data
    return data.strip() + b"\n"


def _lines_like(data: bytes, skeleton: bytes, letters: bytes = _LETTERS) -> int | None:
    """The number of lines, if each is this skeleton once its letters are taken out."""
    left = data.translate(None, letters)
    return count if left == skeleton * (count := len(left) // len(skeleton)) else None


def _has_long_words(body: bytes) -> bool:
    """Whether a number has more digits than 64 bits hold."""
    return b"0" * 19 in body.translate(bytes.maketrans(_DIGITS, b"0" * 10))


def _named(declared: bytes, body: bytes, size: int, attacks: int | None) -> Read:
    """From the names, and the two ends of each attack, with white space between them."""
    names = Names[str](declared.decode().split())
    if len(names) != size or attacks is None:
        return None
    if len(body) >= HUGE:
        ends: Any = _looked_up(declared, body)
    elif len(names.numbers) < size or None in (ends := names.find_all(body.decode().split())):
        return None
    elif len(body) >= LARGE:
        import numpy as np

        ends = np.array(ends, np.int64)
    return (names, _graph(size, ends)) if ends is not None and len(ends) == 2 * attacks else None


def _looked_up(declared: bytes, body: bytes) -> Any:
    """The number of each word of the body; None if a name is declared twice, or not at all."""
    import numpy as np
    import pyarrow as pa

    text = np.frombuffer(data := declared + b" " + body + b" ", np.uint8)
    is_gap = text <= ord(" ")
    ends = np.flatnonzero(is_gap[1:] & ~is_gap[:-1])
    starts = np.flatnonzero(~is_gap & np.append(True, is_gap[:-1]))
    offsets = np.append(0, (ends - starts + 1).cumsum()).astype(np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data.translate(None, b" \n"))]
    coded = pa.Array.from_buffers(pa.binary(), len(ends), buffers).dictionary_encode()
    numbers, size = (
        np.frombuffer(coded.indices.buffers()[1], np.int32, len(ends)),
        int(starts.searchsorted(len(declared))),
    )
    is_sound = len(coded.dictionary) == size == numbers[size - 1] + 1
    return numbers[size:].astype(np.int64) if is_sound else None


def _graph(size: int, ends: Any) -> Graph:
    if isinstance(ends, list):
        return graph_of(size, zip(ends[::2], ends[1::2], strict=True))
    from reasoner.argumentation.arrays import ArrayGraph

    return ArrayGraph(size, ends[::2], ends[1::2])
