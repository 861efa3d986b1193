"""An output table whose rows lie in runs, written in the order of their keys."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, pairwise
from pathlib import Path

from reasoner.audit.rounds import Rounds
from reasoner.io.files import StrPath, whole_file
from reasoner.tables.runs import (
    Columns,
    Run,
    explaining_errors,
    merged,
    new_file,
    overlapping,
    read_run,
)
from reasoner.tables.writing import TEXT_FORMATS, header_line, text_lines, write_table

_CELLS_AT_ONCE = 2**22


def write_sorted(path: StrPath, runs: Sequence[Run], rounds: Rounds) -> None:
    """Write the rows of some runs as one table. Workers share the work, if it is a text file.

    There must be a run. One with no rows gives the columns and their types.
    """
    blanks = [read_run(run)[1] for run in runs if run.highest < run.lowest]
    first = blanks[0] if blanks else read_run(runs[0], [range(0)])[1]
    step = _CELLS_AT_ONCE // len(first) + 1
    starts = {start for run in runs for start in range(run.lowest // step, run.highest // step + 1)}
    spans = [range(start * step, (start + 1) * step) for start in sorted(starts)]
    windows = [(overlapping(runs, span), span) for span in spans]
    if (suffix := Path(path).suffix.lower()) not in TEXT_FORMATS:
        write_table(path, chain(blanks or [first], _merged_ahead(windows)))
        return
    with whole_file(path) as draft, draft.open("wb") as file:
        file.write(header_line(suffix, list(first)))
        tasks = [partial(_write_text, suffix, *window) for window in windows]
        for piece in rounds.run(tasks, "writing"):
            file.write(Path(piece).read_bytes())
            os.remove(piece)


def _merged_ahead(windows: Sequence[tuple[Sequence[Run], range]]) -> Iterator[Columns]:
    """The rows of each window. A thread merges the next one while the caller writes this."""
    with ThreadPoolExecutor(1) as thread:
        merging = (thread.submit(merged, *window) for window in windows)
        for present, _ in pairwise(chain(merging, [None])):
            assert present is not None
            yield present.result()


def _write_text(suffix: str, runs: Sequence[Run], span: range) -> str:
    """Write the lines for a span of keys beside the runs, and return that file's path."""
    folder, lines = os.path.dirname(runs[0].path), text_lines(suffix, merged(runs, span))
    path = new_file(folder)
    with explaining_errors(folder):
        Path(path).write_bytes(lines)
    return path
