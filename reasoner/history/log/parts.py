"""The rows of a log, read into readings, as they wait between its two passes."""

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
    """Some rows: a `chunk` with the kept columns, and their readings, cases and clocks.

    `shifts` and `other_readings` are those of `CellReader`, for times that have two meanings.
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
        """Just these of its rows, which keep their numbers."""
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
        """All that it holds, as the columns of a run."""
        cells: dict[str, Value] = {
            "row": self.chunk.numbers,
            "case": self.case,
            "clock": self.clock,
        }
        cells |= {f"reading {place}": column for place, column in enumerate(self.columns)}
        cells |= {f"shift {place}": seconds for place, seconds in self.shifts.items()}
        cells |= {f"other {place} {cause}": x for (place, cause), x in self.other_readings.items()}
        kept = {f"kept {name}": column for name, column in self.chunk.columns.items()}
        return {name: _as_column(column) for name, column in cells.items()} | kept


def part_from(columns: Columns) -> Part:
    """The reverse of `Part.to_columns`."""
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
    """Readings are an array; or a `Column` of texts, where those have no vocabulary yet."""
    is_exact = isinstance(readings, np.ndarray) and readings.dtype == object
    return Column(readings.tolist()) if is_exact else Column.of(readings)


def _as_array(column: Column) -> Value:
    if isinstance(column.cells, list):
        return np.array(column.cells, object)
    return column if column.type == pa.large_string() else to_numpy(column.cells)


def joined(parts: Sequence[Part]) -> Part:
    """Some parts, one below the other."""
    if len(parts) == 1:
        return parts[0]
    numbers, case, clock, *columns = (
        Column.joined(list(pieces)) if isinstance(pieces[0], Column) else np.concatenate(pieces)
        for pieces in zip(
            *((x.chunk.numbers, x.case, x.clock, *x.columns) for x in parts), strict=True
        )
    )
    first = parts[0].chunk
    kept = {name: Column.joined([x.chunk.columns[name] for x in parts]) for name in first.columns}
    chunk = Chunk(len(case), kept, own_numbers=numbers, files=first.files)  # type: ignore[arg-type]
    shifts = _joined_shifts(parts, [part.shifts for part in parts])
    others = _joined_shifts(parts, [part.other_readings for part in parts])
    return Part(chunk, columns, case, clock, shifts, others)  # type: ignore[arg-type]


def _joined_shifts(
    parts: Sequence[Part], shifts: list[dict[K, NDArray[np.float64]]]
) -> dict[K, NDArray[np.float64]]:
    """The `shifts` of each of some parts, as those of all their rows."""
    pairs = list(zip(shifts, parts, strict=True))
    return {
        place: np.concatenate([own.get(place, np.zeros(part.chunk.size)) for own, part in pairs])
        for place in dict.fromkeys(place for own in shifts for place in own)
    }


class Parts:
    """A log's parts, in order. The first few stay in memory, and the others go to a `scratch`.

    With no scratch, all stay in memory.
    """

    def __init__(self, scratch: Scratch | None) -> None:
        self._scratch = scratch
        self._parts: list[Part | tuple[Run, Chunk]] = []

    def add(self, part: Part) -> None:
        if self._scratch is None or part.chunk.start < _ROWS_IN_MEMORY:
            self._parts.append(part)
            return
        keys = np.zeros(part.chunk.size, np.int64)
        run = write_run(self._scratch.path, keys, part.to_columns())
        self._parts.append((run, Chunk(0, {}, start=part.chunk.start, files=part.chunk.files)))

    def __iter__(self) -> Iterator[Part]:
        for entry in self._parts:
            if isinstance(entry, Part):
                yield entry
                continue
            run, place = entry
            part = part_from(read_run(run)[1])
            yield part._replace(chunk=replace(part.chunk, start=place.start, files=place.files))
