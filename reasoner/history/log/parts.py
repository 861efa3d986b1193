"""Holds the rows of a log between its two passes, in memory or on disk.

A *part* is a chunk of rows whose cells have been converted to *readings*, the values that the
engine takes. Its *kept* columns are those that are copied to the output as they are. A *run* is a
file of columns in the scratch folder.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reasoner.core.inputs.column import Column
from reasoner.history.expressions import Value
from reasoner.history.log.arrays import Ints
from reasoner.io.arrow import to_numpy
from reasoner.tables.chunk import Chunk
from reasoner.tables.runs import Columns, Run, Scratch, read_run, write_run

Shifts = dict[int, NDArray[np.float64]]  # by the place of an input, the seconds to add in each row
OtherReadings = dict[tuple[int, str], NDArray[np.float64]]  # the same, by that place and a cause

K = TypeVar("K")

_ROWS_IN_MEMORY = 2**17


class Part(NamedTuple):
    """Some rows of a log.

    Attributes:
        chunk: Their row numbers, and their kept columns.
        columns: A column of readings for each input.
        case: The number of each row's case.
        clock: Each row's time, in microseconds.
        shifts: By input, the seconds to add for the second meaning of a local time that has two.
        other_readings: The same for the other ways of reading a time, by input and cause.
    """

    chunk: Chunk
    columns: list[Value]
    case: Ints
    clock: Ints
    shifts: Shifts
    other_readings: OtherReadings

    @property
    def is_clear(self) -> NDArray[np.bool_]:
        """For each row, whether it has no local time that could mean two instants."""
        is_clear = np.ones(self.chunk.size, bool)
        for seconds in self.shifts.values():
            is_clear &= seconds == 0
        return is_clear

    def taken(self, rows: NDArray[np.intp]) -> "Part":
        """Return a part with just the rows at these indices, which keep their row numbers."""
        kept = {name: column[rows] for name, column in self.chunk.columns.items()}
        return Part(
            Chunk(len(rows), kept, own_numbers=self.chunk.numbers[rows], files=self.chunk.files),
            [column[rows] for column in self.columns],
            self.case[rows],
            self.clock[rows],
            {place: shifts[rows] for place, shifts in self.shifts.items()},
            {place: shifts[rows] for place, shifts in self.other_readings.items()},
        )

    def to_columns(self) -> Columns:
        """Flatten the part into named columns, to be written as a run. `part_from` undoes that."""
        cells: dict[str, Value] = {
            "row": self.chunk.numbers,
            "case": self.case,
            "clock": self.clock,
        }
        cells |= {f"reading {place}": column for place, column in enumerate(self.columns)}
        cells |= {f"shift {place}": seconds for place, seconds in self.shifts.items()}
        cells |= {
            f"other {place} {cause}": seconds
            for (place, cause), seconds in self.other_readings.items()
        }
        kept = {f"kept {name}": column for name, column in self.chunk.columns.items()}
        return {name: _as_column(column) for name, column in cells.items()} | kept


def part_from(columns: Columns) -> Part:
    """Rebuild a part from the columns that `Part.to_columns` returned."""
    numbers, case, clock = (_as_array(columns[name]) for name in ("row", "case", "clock"))
    part = Part(Chunk(len(numbers), {}, own_numbers=numbers), [], case, clock, {}, {})
    for title, column in columns.items():
        kind, _, name = title.partition(" ")
        if kind == "kept":
            part.chunk.columns[name] = column
        elif kind == "reading":
            part.columns.append(_as_array(column))
        elif kind == "shift":
            part.shifts[int(name)] = _as_array(column)
        elif kind == "other":
            place, _, cause = name.partition(" ")
            part.other_readings[int(place), cause] = _as_array(column)
    return part


def _as_column(readings: Value) -> Column:
    """Wrap readings for storage. An array of exact numbers is stored as a list.

    The readings are an array; or a `Column` of texts, where those have no vocabulary yet.
    """
    is_exact = isinstance(readings, np.ndarray) and readings.dtype == object
    return Column(readings.tolist()) if is_exact else Column.of(readings)


def _as_array(column: Column) -> Value:
    """Undo `_as_column`: return an array, or the `Column` itself if it holds texts."""
    if isinstance(column.cells, list):
        return np.array(column.cells, object)
    return column if column.type == pa.large_string() else to_numpy(column.cells)


def joined(parts: Sequence[Part]) -> Part:
    """Concatenate the rows of one or more parts into a single part."""
    if len(parts) == 1:
        return parts[0]
    numbers, case, clock, *columns = (
        Column.joined(list(pieces)) if isinstance(pieces[0], Column) else np.concatenate(pieces)
        for pieces in zip(
            *((part.chunk.numbers, part.case, part.clock, *part.columns) for part in parts),
            strict=True,
        )
    )
    first = parts[0].chunk
    kept = {
        name: Column.joined([part.chunk.columns[name] for part in parts]) for name in first.columns
    }
    chunk = Chunk(len(case), kept, own_numbers=numbers, files=first.files)  # type: ignore[arg-type]
    shifts = _joined_shifts(parts, [part.shifts for part in parts])
    others = _joined_shifts(parts, [part.other_readings for part in parts])
    return Part(chunk, columns, case, clock, shifts, others)  # type: ignore[arg-type]


def _joined_shifts(
    parts: Sequence[Part], shifts: list[dict[K, NDArray[np.float64]]]
) -> dict[K, NDArray[np.float64]]:
    """Concatenate the `shifts` of each of some parts, with zeros where a part has none."""
    pairs = list(zip(shifts, parts, strict=True))
    return {
        key: np.concatenate(
            [part_shifts.get(key, np.zeros(part.chunk.size)) for part_shifts, part in pairs]
        )
        for key in dict.fromkeys(key for part_shifts in shifts for key in part_shifts)
    }


class Parts:
    """A log's parts, in order. The first few stay in memory, and the others go to a `scratch`.

    With no scratch, all stay in memory.
    """

    def __init__(self, scratch: Scratch | None) -> None:
        self._scratch = scratch
        self._parts: list[Part | tuple[Run, Chunk]] = []

    def add(self, part: Part) -> None:
        """Append a part. After the first rows, it goes to the scratch folder if there is one."""
        if self._scratch is None or part.chunk.start < _ROWS_IN_MEMORY:
            self._parts.append(part)
            return
        keys = np.zeros(part.chunk.size, np.int64)
        run = write_run(self._scratch.path, keys, part.to_columns())
        self._parts.append((run, Chunk(0, {}, start=part.chunk.start, files=part.chunk.files)))

    def __iter__(self) -> Iterator[Part]:
        """Yield the parts in order, reading back any that are on disk."""
        for entry in self._parts:
            if isinstance(entry, Part):
                yield entry
                continue
            run, header = entry
            part = part_from(read_run(run)[1])
            yield part._replace(chunk=replace(part.chunk, start=header.start, files=header.files))
