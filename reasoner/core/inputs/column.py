"""One column of a table, before it is known which kind of input it holds."""

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from reasoner.core.inputs.spelling import is_missing
from reasoner.io.arrow import encode, from_numpy, to_numpy

if TYPE_CHECKING:
    import pandas as pd

_TEXT_TYPES = pa.string(), pa.large_string()


@dataclass(frozen=True)
class Column:
    """A cell for each row: an Arrow array, or a list where the cells are of several types."""

    cells: pa.Array | list[Any]

    @classmethod
    def of(cls, cells: Any) -> "Column":
        """The column of a list, a pandas Series, or a NumPy or Arrow array."""
        if isinstance(cells, Column):
            return cells
        if isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf":
            return cls(from_numpy(cells))
        if not isinstance(cells, pa.Array | pa.ChunkedArray):
            # Arrow would convert mixed cells to one type, and make `True` the number 1.
            is_untyped = isinstance(cells, list) or cells.dtype == object
            try:
                if is_untyped and len(set(map(type, cells)) - {type(None)}) > 1:
                    raise TypeError
                cells = pa.array(cells, from_pandas=True)
            except (TypeError, ValueError, OverflowError, NotImplementedError):
                return cls([None if is_missing(cell) else cell for cell in cells])
        array = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
        return cls(array.dictionary_decode() if pa.types.is_dictionary(array.type) else array)

    @classmethod
    def joined(cls, parts: list["Column"]) -> "Column":
        """These columns, one below the other."""
        if all(part.type == parts[0].type != pa.null() for part in parts):
            return cls(pa.concat_arrays([part.cells for part in parts]))
        return cls.of([cell for part in parts for cell in part.to_list()])

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, rows: slice | NDArray[np.intp]) -> "Column":
        if isinstance(rows, slice):
            return Column(self.cells[rows])
        if isinstance(self.cells, list):
            return Column([self.cells[row] for row in rows])
        return Column(self.cells.take(from_numpy(rows)))

    @property
    def type(self) -> pa.DataType:
        """The cells' Arrow type, which is the null type if they have several."""
        return pa.null() if isinstance(self.cells, list) else self.cells.type

    def to_list(self) -> list[Any]:
        """Python values, with None for a missing cell."""
        if isinstance(self.cells, list):
            return self.cells
        return [cell if cell == cell else None for cell in self.cells.to_pylist()]

    def to_arrow(self) -> pa.Array:
        """An Arrow array, in which cells of several types become text."""
        if not isinstance(self.cells, list):
            return self.cells
        return pa.array([None if cell is None else str(cell) for cell in self.cells], pa.string())

    def to_series(self) -> "pd.Series":
        import pandas as pd

        if isinstance(self.cells, list):
            return pd.Series(self.cells, dtype=object)
        return pd.Series(self.cells.to_pandas(integer_object_nulls=True))

    def distinct(self) -> tuple[NDArray[Any], list[Any]]:
        """A code for each row, and the cell for each code, in order of first use."""
        if self.type == pa.null() or pa.types.is_nested(self.type):
            return np.arange(len(self)), self.to_list()
        codes, cells = encode(self.cells)
        return codes, Column(cells).to_list()

    def flags(self) -> NDArray[np.bool_] | None:
        """The cells, if each is a boolean."""
        cells: Any = self.cells
        return to_numpy(cells) if self.type == pa.bool_() and not cells.null_count else None

    def numbers(self, mark: str | None) -> NDArray[np.float64]:
        """Each cell that is a number, or plain digits around this decimal mark; NaN elsewhere."""
        cells: Any = self.cells
        if self.type in _TEXT_TYPES:
            if not cells.null_count and (mark == "." or not self._has_marks()):
                with suppress(pa.ArrowInvalid):
                    return to_numpy(cells.cast(pa.float64()))
            fraction = rf"([{mark}]\d*)?" if mark else ""
            is_plain = pc.match_substring_regex(cells, rf"^[+-]?\d+{fraction}([eE][+-]?\d+)?$")
            cells = pc.if_else(is_plain, cells, pa.nulls(1, cells.type)[0])
            cells = pc.replace_substring(cells, ",", ".") if mark == "," else cells
        elif not (pa.types.is_integer(self.type) or pa.types.is_floating(self.type)):
            return np.full(len(self), np.nan)
        floats = cells.cast(pa.float64(), safe=False)
        return to_numpy(floats.fill_null(from_numpy(np.array([np.nan]))[0]))

    def texts_with_marks(self) -> list[str]:
        """The text cells that have a point or a comma."""
        cells: Any = self.cells
        if isinstance(cells, list):
            return [cell for cell in cells if isinstance(cell, str) and {*cell} & {*".,"}]
        if self.type not in _TEXT_TYPES or not self._has_marks():
            return []
        return list(cells.filter(pc.match_substring_regex(cells, "[.,]")).to_pylist())

    def _has_marks(self) -> bool:
        data = bytes(self.to_arrow().buffers()[2] or b"")
        return b"." in data or b"," in data
