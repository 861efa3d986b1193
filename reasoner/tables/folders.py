"""A table that is a folder, or several files: which files those are, and which rows each has."""

import os
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from norms_dsl.diagnostics import reason
from reasoner.errors import TableError
from reasoner.io.files import STANDARD_INPUT, StrPath

_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


class Section(NamedTuple):
    """One file of a table, or some `row_groups` of a Parquet file, after its `rows_before`.

    Messages call it by its `name`, which is its `path` as the user would write it.
    """

    path: str
    name: str
    row_groups: range | None = None
    rows_before: int = 0

    @property
    def partitions(self) -> dict[str, str | None]:
        """The columns that its folders give, in Hive's style: `region=eu/day=2026-01-05/`."""
        pairs = (folder.partition("=") for folder in Path(self.name).parent.parts)
        return {
            unquote(key): None if value == _NO_PARTITION else unquote(value)
            for key, is_pair, value in pairs
            if key and is_pair
        }


def sections_of(paths: Sequence[StrPath]) -> list[Section]:
    """The files at these paths, with those in each folder by their names, as people sort them.

    In a folder, a name that starts with `.` or `_` is left out, as Spark's `_SUCCESS` must be.
    """
    names = []
    for path in (os.fspath(path) for path in paths):
        if path == STANDARD_INPUT or not os.path.isdir(path):
            names.append(path)
        elif found := sorted(_files_in(path), key=_natural_order):
            names += found
        else:
            raise TableError(f"the folder `{path}` has no files")
    firsts: dict[str, int] = {}
    for place, name in enumerate(names):
        if firsts.setdefault(os.path.realpath(name), place) != place:
            raise TableError(f"`{name}` is given twice, so its rows would count twice")
    return [Section(x if x == STANDARD_INPUT else os.path.abspath(x), x) for x in names]


def _files_in(folder: str) -> Iterator[str]:
    try:
        entries = list(os.scandir(folder))
        for entry in entries:
            is_hidden = entry.name.startswith((".", "_")) and "=" not in entry.name
            if not is_hidden:
                yield from _files_in(entry.path) if entry.is_dir() else [entry.path]
    except OSError as error:
        raise TableError(f"cannot read the folder `{folder}`: {reason(error)}") from None


def _natural_order(name: str) -> list[list[str | int]]:
    """`part-2` comes before `part-10`."""
    pieces = (re.split(r"([0-9]+)", part) for part in Path(name).parts)
    return [[int(x) if place % 2 else x for place, x in enumerate(part)] for part in pieces]


@dataclass
class RowFiles:
    """Says which file a row of a table is in. The rows of several files are numbered as one's.

    Attributes:
        names: Those of the files that have been reached, in order.
        starts: For each of them, the number of rows in the earlier ones.
    """

    names: list[str] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)

    def add(self, name: str, start: int) -> None:
        if self.names[-1:] != [name]:
            self.names.append(name)
            self.starts.append(start)

    def find(self, row: int) -> tuple[str, int]:
        """The file that has a row, and the row's number there. Both numbers count from 1."""
        place = bisect_right(self.starts, row - 1) - 1
        return self.names[place], row - self.starts[place]


def show_row(row: int, files: RowFiles | None, line: int | None = None) -> str:
    """A row for a message, with its file if the table has several, and its `line` there."""
    details = [] if line is None else [f"line {line}"]
    if files:
        name, own_row = files.find(row)
        details.insert(0, f"row {own_row} of {name}")
    return f"row {row} ({', '.join(details)})" if details else f"row {row}"
