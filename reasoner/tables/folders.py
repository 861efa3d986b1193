"""Tables that are a folder or several files: listing the files, and finding the file of a row.

The rows of all the files are numbered together, from 1, as if they were one file.
"""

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

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"  # Hive's folder name for a missing value


class Section(NamedTuple):
    """One file of a table, or some row groups of a Parquet file.

    Attributes:
        path: The file's absolute path, or `-` for standard input.
        name: The path as the user would write it, for messages.
        row_groups: The row groups to read, or None for the whole file.
        rows_before: The number of the file's rows that come before those row groups.
    """

    path: str
    name: str
    row_groups: range | None = None
    rows_before: int = 0

    @property
    def partitions(self) -> dict[str, str | None]:
        """The column values in the file's folder names, in Hive's style: `region=eu/day=5/`."""
        pairs = (folder.partition("=") for folder in Path(self.name).parent.parts)
        return {
            unquote(key): None if value == _NULL_PARTITION else unquote(value)
            for key, equals_sign, value in pairs
            if key and equals_sign
        }


def sections_of(paths: Sequence[StrPath]) -> list[Section]:
    """Return a section for each file at these paths. A folder's files come in natural order.

    Raises:
        TableError: If a folder has no files, or a file is given twice.
    """
    names = []
    for given in paths:
        path = os.fspath(given)
        if path == STANDARD_INPUT or not os.path.isdir(path):
            names.append(path)
        elif found := sorted(_files_in(path), key=_natural_order):
            names += found
        else:
            raise TableError(f"the folder `{path}` has no files")
    seen = set()
    for name in names:
        real_path = os.path.realpath(name)
        if real_path in seen:
            raise TableError(f"`{name}` is given twice, so its rows would count twice")
        seen.add(real_path)
    return [
        Section(name if name == STANDARD_INPUT else os.path.abspath(name), name) for name in names
    ]


def _files_in(folder: str) -> Iterator[str]:
    """Yield the path of each file in a folder and its subfolders.

    Names that start with `.` or `_`, such as Spark's `_SUCCESS`, are skipped, unless they have an
    `=`, as the folder of a partition does.
    """
    try:
        entries = list(os.scandir(folder))
        for entry in entries:
            is_hidden = entry.name.startswith((".", "_")) and "=" not in entry.name
            if not is_hidden:
                yield from _files_in(entry.path) if entry.is_dir() else [entry.path]
    except OSError as error:
        raise TableError(f"cannot read the folder `{folder}`: {reason(error)}") from None


def _natural_order(name: str) -> list[list[str | int]]:
    """Return a sort key that compares digits as numbers, so `part-2` comes before `part-10`."""
    key = []
    for part in Path(name).parts:
        pieces = re.split(r"([0-9]+)", part)  # the digits are at the odd positions
        key.append([int(piece) if index % 2 else piece for index, piece in enumerate(pieces)])
    return key


@dataclass
class RowFiles:
    """Says which file each row of a table is in.

    Attributes:
        names: The names of the files that have been reached, in order.
        starts: For each of those files, the number of rows in the files before it.
    """

    names: list[str] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)

    def add(self, name: str, start: int) -> None:
        """Record a file that begins after `start` rows, unless it is the latest file already."""
        if self.names[-1:] != [name]:
            self.names.append(name)
            self.starts.append(start)

    def find(self, row: int) -> tuple[str, int]:
        """Return the name of a row's file, and the row's number there. Rows count from 1."""
        index = bisect_right(self.starts, row - 1) - 1
        return self.names[index], row - self.starts[index]


def show_row(row: int, files: RowFiles | None, line: int | None = None) -> str:
    """Describe a row for a message, as in `row 12 (row 2 of b.csv, line 3)`."""
    details = [] if line is None else [f"line {line}"]
    if files:
        name, own_row = files.find(row)
        details.insert(0, f"row {own_row} of {name}")
    return f"row {row} ({', '.join(details)})" if details else f"row {row}"
