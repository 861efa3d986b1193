"""A fast reader for *regular* files, which have one statement on each line, and plain names.

Deleting the names from such a file leaves a *skeleton* of punctuation that repeats on every line,
so one comparison checks the whole file's syntax. Each reader returns None for any other text, or
for a file with an error. `reading` then goes through it line by line, and finds the error's line.

The *endpoints* of a file are the numbers, from 0, of the attacker and then the target of each
attack, in one flat list or array.
"""

import re
import string
from typing import TYPE_CHECKING

from reasoner.argumentation.graph import Graph, graph_of
from reasoner.argumentation.names import Names, Numerals

if TYPE_CHECKING:
    from reasoner.argumentation.arrays import Ints

NamedGraph = tuple[Names[str], Graph]

LARGE = 2**19  # bytes of attacks, from which NumPy saves more time than it takes to load
HUGE = 2**23  # the same for pyarrow

_DIGITS = string.digits.encode()
_NAME_CHARACTERS = (string.ascii_letters + string.digits + "_-").encode()


def i23(data: bytes, max_arguments: int) -> NamedGraph | None:
    """Read a regular ICCMA 2023 file: `p af N`, and then two numbers on each line."""
    header, _, body = _without_comments(data, b"#").partition(b"\n")
    match = re.fullmatch(rb"p af ([0-9]{1,9})", header)
    if match is None or int(match[1]) > max_arguments:
        return None
    size = int(match[1])
    attack_count = _count_lines(body, b" \n", _DIGITS)
    if attack_count is None or _has_long_number(body):
        return None
    endpoints: list[int] | Ints
    if len(body) < LARGE:
        endpoints = [int(word) - 1 for word in body.split()]
        is_in_range = not endpoints or 0 <= min(endpoints) <= max(endpoints) < size
    else:
        import numpy as np

        endpoints = np.fromstring(body, np.int64, sep=" ") - 1
        is_in_range = 0 <= endpoints.min(initial=0) <= endpoints.max(initial=0) < size
    if not is_in_range or len(endpoints) != 2 * attack_count:
        return None
    return Numerals(size), _graph(size, endpoints)


def tgf(data: bytes, max_arguments: int) -> NamedGraph | None:
    """Read a regular TGF file: a name on each line, a `#` line, and then two names on each line."""
    declared, separator, body = (data.strip() + b"\n").partition(b"\n#\n")
    size = _count_lines(declared + b"\n", b"\n")
    attack_count = _count_lines(body, b" \n")
    if not separator or not size or size > max_arguments or attack_count is None:
        return None
    return _from_names(declared, body, size, attack_count)


def apx(data: bytes, max_arguments: int) -> NamedGraph | None:
    """Read a regular APX file: all its `arg(a).` lines, and then all its `att(a,b).` lines."""
    if b"%*" in data:  # a block comment
        return None
    data = b"\n" + _without_comments(data, b"%").replace(b", ", b",")
    boundary = data.find(b"\natt(")
    if boundary < 0:
        boundary = len(data) - 1
    # Each of the two starts and ends with a line break.
    declared, body = data[: boundary + 1], data[boundary:]
    size = _count_lines(declared[1:], b"().\n")
    attack_count = _count_lines(body[1:], b"(,).\n")
    if not size or size > max_arguments or attack_count is None:
        return None
    # If every line also starts and ends rightly, all the other letters are in names.
    if (
        declared.count(b"\narg(") != size
        or body.count(b"\natt(") != attack_count
        or data.count(b").\n") != size + attack_count
    ):
        return None
    declared = declared.replace(b"\narg(", b"\n").translate(None, b").")
    body = body.replace(b"\natt(", b"\n").translate(bytes.maketrans(b",", b" "), b").")
    return _from_names(declared, body, size, attack_count)


def _without_comments(data: bytes, mark: bytes) -> bytes:
    """Drop the lines that start with `mark`, and the white space at either end but one newline."""
    if mark in data:
        data = re.sub(rb"\n" + mark + rb"[^\n]*", b"", b"\n" + data)
    return data.strip() + b"\n"


def _count_lines(data: bytes, skeleton: bytes, characters: bytes = _NAME_CHARACTERS) -> int | None:
    """Count the lines if each is the `skeleton` once `characters` are deleted; or return None."""
    punctuation = data.translate(None, characters)
    count = len(punctuation) // len(skeleton)
    return count if punctuation == skeleton * count else None


def _has_long_number(body: bytes) -> bool:
    """Return whether some number has 19 digits or more, and so may not fit in 64 bits."""
    return b"0" * 19 in body.translate(bytes.maketrans(_DIGITS, b"0" * 10))


def _from_names(declared: bytes, body: bytes, size: int, attack_count: int) -> NamedGraph | None:
    """Build the framework, or return None if a name is missing, repeated or not declared.

    Args:
        declared: The arguments' names, with white space between them.
        body: The attacker and the target of each attack, with white space between them.
        size: How many arguments there must be.
        attack_count: How many attacks there must be.
    """
    names = Names(declared.decode().split())
    if len(names) != size:
        return None
    if len(body) >= HUGE:
        endpoints: list[int] | Ints | None = _endpoints_by_arrow(declared, body)
    else:
        endpoints = _endpoints_by_dict(names, body)
    if endpoints is None or len(endpoints) != 2 * attack_count:
        return None
    return names, _graph(size, endpoints)


def _endpoints_by_dict(names: Names[str], body: bytes) -> "list[int] | Ints | None":
    """Number the words of `body`; or return None if a name is declared twice, or not at all."""
    if len(names.numbers) < len(names):
        return None
    try:
        endpoints = list(map(names.numbers.__getitem__, body.decode().split()))
    except KeyError:
        return None
    if len(body) < LARGE:
        return endpoints
    import numpy as np

    return np.array(endpoints, np.int64)


def _endpoints_by_arrow(declared: bytes, body: bytes) -> "Ints | None":
    """Do as `_endpoints_by_dict`, without making a Python string for each word.

    Arrow's dictionary encoding numbers words in the order in which they first appear. The declared
    names come first, so each word gets the number of its argument.
    """
    import numpy as np
    import pyarrow as pa

    data = declared + b" " + body + b" "
    is_space = np.frombuffer(data, np.uint8) <= ord(" ")
    word_starts = np.flatnonzero(~is_space & np.append(True, is_space[:-1]))
    word_lasts = np.flatnonzero(is_space[1:] & ~is_space[:-1])
    offsets = np.append(0, (word_lasts - word_starts + 1).cumsum()).astype(np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data.translate(None, b" \n"))]
    encoded = pa.Array.from_buffers(pa.binary(), len(word_starts), buffers).dictionary_encode()
    numbers = np.frombuffer(encoded.indices.buffers()[1], np.int32, len(word_starts))

    size = int(word_starts.searchsorted(len(declared)))
    has_repeated_name = numbers[size - 1] != size - 1
    has_undeclared_name = len(encoded.dictionary) != size
    if has_repeated_name or has_undeclared_name:
        return None
    return numbers[size:].astype(np.int64)


def _graph(size: int, endpoints: "list[int] | Ints") -> Graph:
    """Build a plain graph from a list of endpoints, or an `ArrayGraph` from an array of them."""
    if isinstance(endpoints, list):
        return graph_of(size, zip(endpoints[::2], endpoints[1::2], strict=True))
    from reasoner.argumentation.arrays import ArrayGraph

    return ArrayGraph(size, endpoints[::2], endpoints[1::2])
