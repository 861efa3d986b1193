"""Writing an output table in order, from rows that wait in temporary files.

Each of those files is a *run*, whose rows are sorted by an integer key. The table is put together
a *window* of consecutive keys at a time, so it need not fit in memory.
"""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

from reasoner.audit.rounds import Rounds
from reasoner.io.files import StrPath, whole_file
from reasoner.tables.runs import (
    Columns,
    Run,
    explaining_errors,
    merge_runs,
    new_file,
    overlapping,
    read_run,
)
from reasoner.tables.writing import TEXT_FORMATS, header_line, text_lines, write_table

_CELLS_AT_ONCE = 2**22


class _Window(NamedTuple):
    """A span of keys, and the runs that may have rows in it."""

    runs: Sequence[Run]
    span: range


def write_sorted(path: StrPath, runs: Sequence[Run], rounds: Rounds) -> None:
    """Write the rows of some runs as one table, in the order of their keys.

    Workers share the formatting of a text file. There must be at least one run; an empty one
    serves to give the columns and their types.
    """
    empty_parts = [read_run(run)[1] for run in runs if run.highest < run.lowest]
    if not empty_parts:
        empty_parts = [read_run(runs[0], [range(0)])[1]]
    titles = list(empty_parts[0])
    windows = _windows(runs, length=_CELLS_AT_ONCE // len(titles) + 1)
    suffix = Path(path).suffix.lower()
    if suffix not in TEXT_FORMATS:
        write_table(path, chain(empty_parts, _merged_ahead(windows)))
        return
    with whole_file(path) as draft, draft.open("wb") as file:
        file.write(header_line(suffix, titles))
        tasks = [partial(_write_text, suffix, window) for window in windows]
        for piece in rounds.run(tasks, "writing"):
            file.write(Path(piece).read_bytes())
            os.remove(piece)


def _windows(runs: Sequence[Run], length: int) -> list[_Window]:
    """Cut the keys into spans of this length, and return those that overlap a run, in order."""
    numbers: set[int] = set()
    for run in runs:
        numbers.update(range(run.lowest // length, run.highest // length + 1))
    spans = [range(number * length, (number + 1) * length) for number in sorted(numbers)]
    return [_Window(overlapping(runs, span), span) for span in spans]


def _merged_ahead(windows: Sequence[_Window]) -> Iterator[Columns]:
    """Yield the rows of each window. A thread merges the next one while the caller writes this."""
    with ThreadPoolExecutor(1) as thread:
        futures = (thread.submit(merge_runs, window.runs, window.span) for window in windows)
        for future, _ in pairwise(chain(futures, [None])):  # `pairwise` submits one ahead
            assert future is not None
            yield future.result()


def _write_text(suffix: str, window: _Window) -> str:
    """Write a window's rows as lines of text in a new file beside its runs, and return its path."""
    lines = text_lines(suffix, merge_runs(window.runs, window.span))
    folder = os.path.dirname(window.runs[0].path)
    path = new_file(folder)
    with explaining_errors(folder):
        Path(path).write_bytes(lines)
    return path
