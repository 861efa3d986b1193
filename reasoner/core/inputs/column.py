"""One column of a table, before it is known which kind of input it holds.

Its methods convert or search all the cells at once, in Arrow. Those that give NaN for a cell leave
that cell to be read on its own.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from norms_dsl.numbers import SURE_LENGTH, show_number
from reasoner.core.inputs.spelling import is_missing
from reasoner.io.arrow import encode, from_numpy, from_texts, to_numpy

if TYPE_CHECKING:
    import pandas as pd

_TEXT_TYPES = pa.string(), pa.large_string()
_BINARY_TYPES = pa.binary(), pa.large_binary(), pa.binary_view()
_NARROW_FLOATS = pa.float16(), pa.float32()
_LARGEST_SURE_INTEGER = 2**53
_SAMPLED_ROWS = 1000


@dataclass(frozen=True)
class Column:
    """The cells of one column.

    Attributes:
        cells: An Arrow array; or a list, if the cells are of several types or Arrow would change
            their meaning.
        numerals: The numbers as they were written, if a parser has rounded the cells to floats.
    """

    cells: pa.Array | list[Any]
    numerals: pa.Array | None = None

    @classmethod
    def of(cls, cells: Any) -> "Column":
        """Make a column from a list, a pandas Series, or a NumPy or Arrow array."""
        if isinstance(cells, Column):
            return cells
        if isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf":
            return cls(from_numpy(cells))
        array = cells if isinstance(cells, pa.Array | pa.ChunkedArray) else _faithful_array(cells)
        if array is None:
            return cls([None if is_missing(cell) else cell for cell in cells])
        if isinstance(array, pa.ChunkedArray):
            array = array.combine_chunks()
        if pa.types.is_dictionary(array.type):
            array = array.dictionary_decode()
        return cls(array.cast(pa.large_string()) if array.type == pa.string_view() else array)

    @classmethod
    def joined(cls, parts: list["Column"]) -> "Column":
        """Concatenate these columns, which need not be of one type."""
        if all(part.type == parts[0].type != pa.null() for part in parts):
            return cls(pa.concat_arrays([part.cells for part in parts]))
        if all(part.is_text for part in parts):
            return cls(
                pa.concat_arrays([part.to_arrow().cast(pa.large_string()) for part in parts])
            )
        return cls.of([cell for part in parts for cell in part.to_list()])

    @classmethod
    def of_texts(cls, texts: list[str | None]) -> "Column":
        """Make a column of texts, in which None is a missing cell."""
        known = from_texts(text or "" for text in texts)
        is_known = from_numpy(np.array([text is not None for text in texts], bool))
        return cls(pc.if_else(is_known, known, pa.nulls(len(known), known.type)))

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, rows: slice | NDArray[np.intp]) -> "Column":
        if isinstance(rows, slice):
            return Column(self.cells[rows], self.numerals and self.numerals[rows])
        if isinstance(self.cells, list):
            return Column([self.cells[row] for row in rows])
        return Column(self.cells.take(from_numpy(rows)))

    @property
    def type(self) -> pa.DataType:
        """The cells' Arrow type, which is the null type if they have several."""
        return pa.null() if isinstance(self.cells, list) else self.cells.type

    @property
    def _array(self) -> pa.Array:
        """The cells, for use once their `type` has shown that they are an Arrow array."""
        return self.cells

    def to_list(self) -> list[Any]:
        """Return the cells as Python values, with None for one that is missing or NaN."""
        if isinstance(self.cells, list):
            return self.cells
        if self.is_text:
            texts: list[str | None] = self.cells.to_pylist()
            return texts
        cells = _widened(self.cells) if self.type in _NARROW_FLOATS else self.cells
        return [cell if cell == cell else None for cell in cells.to_pylist()]

    def to_arrow(self) -> pa.Array:
        """Return an Arrow array. Cells of several types become text, unless all are numbers."""
        if not isinstance(self.cells, list):
            return self.cells
        if all(type(cell) in (int, float, type(None)) for cell in self.cells):
            with suppress(pa.ArrowInvalid, OverflowError):  # an integer that a float cannot hold
                return pa.array(self.cells)
        shown = (show_number(cell) if type(cell) is Fraction else cell for cell in self.cells)
        return Column.of_texts([None if cell is None else str(cell) for cell in shown]).cells

    def clean_texts(self) -> "Column | None":
        """Return a column of texts or whole numbers as texts, provided that none needs cleaning.

        The result is None if a cell is missing or empty, has outer spaces, or is of another type.
        """
        if not (self.is_text or pa.types.is_integer(self.type)):
            return None
        texts = self.to_arrow().cast(pa.large_string())
        is_filled = pc.binary_length(texts).cast(pa.bool_())
        is_clean = pc.and_(is_filled, pc.equal(texts, pc.utf8_trim_whitespace(texts)))
        return Column(texts) if pc.all(is_clean, skip_nulls=False, min_count=0).as_py() else None

    def to_series(self) -> "pd.Series":
        """Return the cells as a pandas Series, in which integers with gaps do not become floats."""
        import pandas as pd

        if isinstance(self.cells, list):
            return pd.Series(self.cells, dtype=object)
        return pd.Series(self.cells.to_pandas(integer_object_nulls=True))

    def distinct(self) -> tuple[np.ndarray, list[Any]]:
        """Return a code for each row, and the cell for each code, in order of first use.

        If Arrow cannot hash the cells, each row gets a code of its own.
        """
        if self.type != pa.null():
            with suppress(pa.ArrowNotImplementedError):  # it cannot hash lists, for one
                codes, cells = _encode_runs(self.cells)
                return codes, Column(cells).to_list()
        return np.arange(len(self)), list(self.to_list())

    def decoded(self) -> "Column":
        """Return the column with its bytes as text. Raises `UnicodeError` if they are not UTF-8."""
        if isinstance(self.cells, list):
            return Column([cell.decode() if type(cell) is bytes else cell for cell in self.cells])
        if self.type not in _BINARY_TYPES and not pa.types.is_fixed_size_binary(self.type):
            return self
        try:
            return Column(self.cells.cast(pa.large_string()))
        except pa.ArrowInvalid as error:
            raise UnicodeError from error

    def flags(self) -> NDArray[np.bool_] | None:
        """Return the cells as an array if each is a boolean, and otherwise None."""
        is_boolean = self.type == pa.bool_() and not self._array.null_count
        return to_numpy(self._array) if is_boolean else None

    def numbers(self, mark: str | None) -> NDArray[np.float64]:
        """Return the cells as floats, with NaN for each that is not a number or a plain numeral.

        `mark` is the table's decimal mark, `.` or `,`, if it is known. A plain numeral has no
        separator for thousands and no currency sign.
        """
        cells = self._array
        if self.type in _NARROW_FLOATS or pa.types.is_decimal(self.type):
            cells = _widened(cells)
        elif self.type in _TEXT_TYPES:
            cells = self._parsed(mark)
        elif not (pa.types.is_integer(self.type) or pa.types.is_floating(self.type)):
            return np.full(len(self), np.nan)
        floats = cells.cast(pa.float64(), safe=False)
        return to_numpy(floats.fill_null(_scalar(np.nan)) if floats.null_count else floats)

    def _parsed(self, mark: str | None) -> pa.Array:
        """Parse text cells as floats, with a null for each that is not a plain numeral.

        Arrow's own cast is tried first, if it cannot mistake the decimal `mark`.
        """
        cells = self.to_arrow()
        nulls = pa.nulls(len(self), self.type)
        if mark == "." or not self._has_marks():
            is_filled = pc.binary_length(cells).cast(pa.bool_())
            filled = cells if pc.all(is_filled).as_py() else pc.if_else(is_filled, cells, nulls)
            with suppress(pa.ArrowInvalid):
                return filled.cast(pa.float64())
        fraction = rf"([{mark}]\d*)?" if mark else ""
        is_plain = pc.match_substring_regex(cells, rf"^[+-]?\d+{fraction}([eE][+-]?\d+)?$")
        cells = pc.if_else(is_plain, cells, nulls)
        cells = pc.replace_substring(cells, ",", ".") if mark == "," else cells
        return cells.cast(pa.float64())

    def seconds(self) -> NDArray[np.float64]:
        """Return timestamps, dates or durations in seconds, to the microsecond; NaN if missing."""
        cells = self._array
        cells = cells.cast(pa.timestamp("s")) if pa.types.is_date(self.type) else cells
        counts = np.frombuffer(cells.buffers()[1] or b"", np.int64, len(cells), 8 * cells.offset)
        if cells.type.unit == "ns":
            counts = counts // 1000
        seconds = counts / {"s": 1.0, "ms": 1e3}.get(cells.type.unit, 1e6)
        return np.where(to_numpy(cells.is_null()), np.nan, seconds) if cells.null_count else seconds

    @property
    def is_text(self) -> bool:
        """Whether the cells are an Arrow array of strings."""
        return self.type in _TEXT_TYPES

    @property
    def may_be_long(self) -> bool:
        """Whether some cell may be a number that no float stands for."""
        if pa.types.is_integer(self.type):
            extremes = pc.min_max(self.cells).as_py().values()
            return any(abs(extreme or 0) > _LARGEST_SURE_INTEGER for extreme in extremes)
        return self.numerals is not None or not pa.types.is_floating(self.type)

    def long_cells(self, rows: Sequence[int] | NDArray[np.intp]) -> Iterable[tuple[int, object]]:
        """Among these rows, find those whose numbers may be more precise than their floats.

        Returns:
            Pairs of a row and its cell. If there are `numerals`, the cell is a `Decimal` of that.
        """
        found = np.asarray(rows, np.intp)
        if self.type != pa.null():
            array = self.numerals or self._array
            texts = array.take(from_numpy(found)).cast(pa.large_string())
            is_long = pc.greater(pc.binary_length(texts), _scalar(SURE_LENGTH))
            if b"-" in _text_bytes(texts):  # a short numeral can be too close to 0
                is_long = pc.or_(is_long, pc.match_substring(texts, "e-", ignore_case=True))
            found = found[to_numpy(pc.indices_nonzero(is_long))]
        if self.numerals is None:
            return zip(found.tolist(), self[found].to_list(), strict=True)
        numerals = Column(self.numerals)[found].to_list()
        return zip(found.tolist(), map(Decimal, numerals), strict=True)

    def texts_with_marks(self) -> list[str]:
        """Return the text cells that have a point or a comma, and so may show a decimal mark."""
        if isinstance(self.cells, list):
            texts = (cell for cell in self.cells if isinstance(cell, str))
            return [text for text in texts if "." in text or "," in text]
        if not self.is_text or not self._has_marks():
            return []
        return list(self.cells.filter(pc.match_substring_regex(self.cells, "[.,]")).to_pylist())

    def first_matches(self, pattern: str, longest: int) -> list[tuple[int, str]]:
        """Search the text cells of up to `longest` bytes for a regular expression, ignoring case.

        Returns:
            For each distinct cell that has a match, the first row that has it, and the cell.
        """
        texts = self.to_arrow()
        if texts.type not in _TEXT_TYPES:
            return []
        is_short = pc.less_equal(pc.binary_length(texts), _scalar(longest))
        if not pc.all(is_short, min_count=0).as_py():
            texts = pc.if_else(is_short, texts, pa.nulls(len(texts), texts.type))
        if not _occurs_in_buffer(pattern, texts):
            return []
        has_match = pc.match_substring_regex(texts, pattern, ignore_case=True)
        rows = to_numpy(pc.indices_nonzero(has_match))
        codes, cells = Column(texts)[rows].distinct()
        _, firsts = np.unique(codes, return_index=True)
        return list(zip(rows[firsts].tolist(), cells, strict=True))

    def _has_marks(self) -> bool:
        """Whether a point or a comma occurs in the buffer that holds the text cells."""
        data = _text_bytes(self.to_arrow())
        return b"." in data or b"," in data


def _faithful_array(cells: "list[object] | pd.Series | np.ndarray") -> pa.Array | None:
    """Convert cells to an Arrow array; or return None if that fails, or would change one."""
    is_untyped = isinstance(cells, list) or cells.dtype == object
    # Arrow would convert mixed cells to one type, and make `True` the number 1.
    if is_untyped and len(set(map(type, cells)) - {type(None)}) > 1:
        return None
    try:
        array = pa.array(cells, from_pandas=True)
    except (TypeError, ValueError, OverflowError, NotImplementedError):
        return None
    if is_untyped and pa.types.is_timestamp(array.type) and _differ_in_zone(cells):
        return None
    if isinstance(getattr(array.type, "value_type", array.type), pa.BaseExtensionType):
        return None  # such as pandas' periods, which Arrow holds as bare numbers
    return array


def _scalar(number: float) -> pa.Scalar:
    """Make an Arrow scalar. `pyarrow.scalar` would import pandas, which is slow."""
    return from_numpy(np.array([number]))[0]


def _text_bytes(texts: pa.Array) -> bytes:
    """Return the buffer in which an array's texts lie end to end. A slice has its parent's."""
    return bytes(texts.buffers()[2] or b"")


def _occurs_in_buffer(pattern: str, texts: pa.Array) -> bool:
    """Whether a regular expression matches in an array's texts, taken end to end as one.

    That is many times as fast as a search of each cell, and rules out most columns.
    """
    data = texts.buffers()[2]
    if not data:
        return False
    offsets = from_numpy(np.array([0, data.size])).buffers()[1]
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, data])
    return bool(pc.match_substring_regex(whole, pattern, ignore_case=True)[0].as_py())


def _encode_runs(cells: pa.Array) -> tuple[NDArray[np.int32], pa.Array]:
    """Return a code for each cell and the cell for each code, as `encode` does.

    If the cells are texts that mostly repeat the one above, as the names of cases do, only the
    first of each run is hashed.
    """
    if cells.type not in _TEXT_TYPES or cells.null_count:
        return encode(cells)
    sample = cells[:_SAMPLED_ROWS]
    changes = pc.sum(pc.not_equal(sample[1:], sample[:-1]), min_count=0).as_py()
    if 4 * changes >= len(sample):
        return encode(cells)
    starts = np.flatnonzero(np.append(True, to_numpy(pc.not_equal(cells[1:], cells[:-1]))))
    codes, distinct = encode(cells.take(from_numpy(starts)))
    return np.repeat(codes, np.diff(starts, append=len(cells))), distinct


def _differ_in_zone(times: Iterable[object]) -> bool:
    """Whether only some of these times have a zone. Arrow would take the others to be in UTC."""
    return len({getattr(time, "tzinfo", None) is None for time in times if time is not None}) > 1


def _widened(array: pa.Array) -> pa.Array:
    """Convert narrow floats or decimals to the 64-bit floats of their shortest decimal forms."""
    if array.type == pa.float16():  # Arrow would print all the digits of these
        return pa.array(array.to_numpy(False).astype(str).astype(np.float64), from_pandas=True)
    return array.cast(pa.string()).cast(pa.float64())
