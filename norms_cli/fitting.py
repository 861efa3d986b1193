"""Text and tables that fit the width of a terminal."""

import os
import shutil
import sys
from collections.abc import Collection, Sequence
from itertools import zip_longest
from typing import TextIO

import click

from norms_dsl.diagnostics import width

UNLIMITED = sys.maxsize
GAP = "  "  # between a table's columns
_FEW_WORDS = 20  # cells

Rows = Sequence[Sequence[str]]


def room_in(stream: TextIO) -> int:
    """The width of a line. A file or a pipe takes any, unless `COLUMNS` is set."""
    if stream.isatty() or os.environ.get("COLUMNS", "").isdecimal():
        return shutil.get_terminal_size((80, 24)).columns
    return UNLIMITED


def wrapped(text: str, room: int) -> str:
    """The text with each long line broken at spaces. It goes on a little further in, if it was in.

    >>> print(wrapped("  It is broken: the speed is 90", 20))
      It is broken: the
        speed is 90
    """
    if room == UNLIMITED:
        return text
    lines = []
    for line in text.split("\n"):
        indent = " " * (len(line) - len(line.lstrip(" ")))
        lines += broken(line.split(" "), room, indent and indent + "  ")
    return "\n".join(lines)


def broken(words: Sequence[str], room: int, indent: str = "") -> list[str]:
    """Some words as lines, of which all but the first have an `indent`. No word is broken."""
    lines = [words[0]]
    for word in words[1:]:
        if lines[-1].strip() and _cells(lines[-1]) + 1 + _cells(word) > room:
            lines.append(indent + word)
        else:
            lines[-1] += " " + word
    return lines


def table_lines(rows: Rows, numeric: Collection[int], room: int) -> list[str]:
    """A header and rows in aligned columns, of which the `numeric` ones align on the right.

    In a table that is too wide, headings are broken first, and then the widest cells of text. If
    that is not enough, the columns go in several tables, which repeat those that name a row.
    """
    columns = list(zip(*rows, strict=True))
    widths = [max(map(_cells, column)) for column in columns]
    for keeps_cells_whole in (True, False):
        least = [
            _least_width(column, keeps_cells_whole or place in numeric)
            for place, column in enumerate(columns)
        ]
        while _total(widths) > room and any(map(int.__gt__, widths, least)):
            loosest = max(range(len(widths)), key=lambda place: widths[place] - least[place])
            widths[loosest] -= 1
    keys = _key_columns(rows)
    if _total(widths) <= room or len(columns) <= keys + 1:
        if (excess := _total(widths) - room) > 0:
            widths[-1] = max(widths[-1] - excess, min(widths[-1], _FEW_WORDS))
        widths = list(map(_tightened, columns, widths))
        return [line for place in range(len(rows)) for line in _row(rows, place, widths, numeric)]

    middle, lines = (len(columns) + keys + 1) // 2, []
    for places in (range(middle), [*range(keys), *range(middle, len(columns))]):
        part = [[row[place] for place in places] for row in rows]
        own_numeric = [own for own, place in enumerate(places) if place in numeric]
        lines += ["", *table_lines(part, own_numeric, room)]
    return lines[1:]


def _key_columns(rows: Rows) -> int:
    """How many columns, from the first, it takes to tell the rows apart; or 1, if three do not."""
    tell_apart = (n for n in (1, 2, 3) if len({tuple(row[:n]) for row in rows}) == len(rows))
    return next(tell_apart, 1)


def _tightened(column: Sequence[str], room: int) -> int:
    """The width that a column's cells take, once they are broken to fit this room."""
    return max(_cells(line) for cell in column for line in _lines_of(cell, room))


def _lines_of(cell: str, room: int) -> list[str]:
    """A cell's lines. Text with no spaces, as in Japanese, is broken where it must be."""
    lines = []
    for line in broken(cell.split(" "), room):
        while _cells(line) > room > 1:
            fits = max(end for end in range(1, room + 1) if _cells(line[:end]) <= room)
            lines.append(line[:fits])
            line = line[fits:]
        lines.append(line)
    return lines


def _least_width(column: Sequence[str], keeps_cells_whole: bool) -> int:
    """A cell of text is not made narrower than a few words."""
    heading, *cells = column
    words = (word for text in column for word in text.split())
    longest_word, longest_cell = max(map(_cells, words), default=0), max(map(_cells, ["", *cells]))
    if keeps_cells_whole:
        return max([longest_cell, *map(_cells, heading.split())])
    return max(longest_word, min(longest_cell, _FEW_WORDS))


def _row(rows: Rows, place: int, widths: list[int], numeric: Collection[int]) -> list[str]:
    """A heading's last line is the one above its column."""
    cells = [_lines_of(cell, room) for cell, room in zip(rows[place], widths, strict=True)]
    if place == 0:
        height = max(map(len, cells))
        cells = [[""] * (height - len(cell)) + cell for cell in cells]
    lines = []
    for parts in zip_longest(*cells, fillvalue=""):
        padded = []
        for column, part in enumerate(parts):
            space = " " * (widths[column] - _cells(part))
            padded.append(space + part if column in numeric else part + space)
        lines.append(GAP.join(padded).rstrip())
    return lines


def _total(widths: Sequence[int]) -> int:
    return sum(widths) + len(GAP) * (len(widths) - 1)


def _cells(text: str) -> int:
    """How many cells of a terminal it takes, without its colours."""
    return len(text) if text.isascii() and text.isprintable() else width(click.unstyle(text))
