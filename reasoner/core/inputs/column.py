"""One column of a table, before it is known which kind of input it holds."""

from collections.abc import Iterable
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
    """A cell for each row: an Arrow array, or a list where the cells are of several types.

    Where a parser has already rounded numbers to floats, `numerals` may hold them as written.
    """

    cells: pa.Array | list[Any]
    numerals: pa.Array | None = None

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
                array = pa.array(cells, from_pandas=True)
                if is_untyped and pa.types.is_timestamp(array.type) and _differ_in_zone(cells):
                    raise TypeError
                if isinstance(getattr(array.type, "value_type", array.type), pa.BaseExtensionType):
                    raise TypeError  # such as pandas' periods, which Arrow holds as bare numbers
                cells = array
            except (TypeError, ValueError, OverflowError, NotImplementedError):
                return cls([None if is_missing(cell) else cell for cell in cells])
        array = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
        array = array.dictionary_decode() if pa.types.is_dictionary(array.type) else array
        return cls(array.cast(pa.large_string()) if array.type == pa.string_view() else array)

    @classmethod
    def joined(cls, parts: list["Column"]) -> "Column":
        """These columns, one below the other."""
        if all(part.type == parts[0].type != pa.null() for part in parts):
            return cls(pa.concat_arrays([part.cells for part in parts]))
        if all(part.is_text for part in parts):
            return cls(pa.concat_arrays([x.to_arrow().cast(pa.large_string()) for x in parts]))
        return cls.of([cell for part in parts for cell in part.to_list()])

    @classmethod
    def of_texts(cls, texts: list[str | None]) -> "Column":
        """The column of some texts, with None for a missing one."""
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

    def to_list(self) -> list[Any]:
        """Python values, with None for a missing cell."""
        if isinstance(self.cells, list):
            return self.cells
        if self.is_text:
            return self.cells.to_pylist()  # type: ignore[no-any-return]
        cells = _widened(self.cells) if self.type in _NARROW_FLOATS else self.cells
        return [cell if cell == cell else None for cell in cells.to_pylist()]

    def to_arrow(self) -> pa.Array:
        """An Arrow array, in which cells of several types become text, unless all are numbers."""
        if not isinstance(self.cells, list):
            return self.cells
        if all(type(cell) in (int, float, type(None)) for cell in self.cells):
            with suppress(pa.ArrowInvalid, OverflowError):  # an integer that a float cannot hold
                return pa.array(self.cells)
        shown = (show_number(x) if type(x) is Fraction else x for x in self.cells)
        return Column.of_texts([None if cell is None else str(cell) for cell in shown]).cells

    def clean_texts(self) -> "Column | None":
        """Its texts or whole numbers as texts, if none is missing, empty or has outer spaces."""
        if not (self.is_text or pa.types.is_integer(self.type)):
            return None
        texts = self.to_arrow().cast(pa.large_string())
        is_filled = pc.binary_length(texts).cast(pa.bool_())
        is_clean = pc.and_(is_filled, pc.equal(texts, pc.utf8_trim_whitespace(texts)))
        return Column(texts) if pc.all(is_clean, skip_nulls=False, min_count=0).as_py() else None

    def to_series(self) -> "pd.Series":
        import pandas as pd

        if isinstance(self.cells, list):
            return pd.Series(self.cells, dtype=object)
        return pd.Series(self.cells.to_pandas(integer_object_nulls=True))

    def distinct(self) -> tuple[NDArray[Any], list[Any]]:
        """A code for each row, and the cell for each code, in order of first use."""
        if self.type != pa.null():
            with suppress(pa.ArrowNotImplementedError):  # it cannot hash lists, for one
                codes, cells = _encode_runs(self.cells)
                return codes, Column(cells).to_list()
        return np.arange(len(self)), list(self.to_list())

    def decoded(self) -> "Column":
        """The column with its bytes as text. Raises `UnicodeError` if they are not UTF-8."""
        if isinstance(self.cells, list):
            return Column([cell.decode() if type(cell) is bytes else cell for cell in self.cells])
        if self.type not in _BINARY_TYPES and not pa.types.is_fixed_size_binary(self.type):
            return self
        try:
            return Column(self.cells.cast(pa.large_string()))
        except pa.ArrowInvalid as error:
            raise UnicodeError from error

    def flags(self) -> NDArray[np.bool_] | None:
        """The cells, if each is a boolean."""
        cells: Any = self.cells
        return to_numpy(cells) if self.type == pa.bool_() and not cells.null_count else None

    def numbers(self, mark: str | None) -> NDArray[np.float64]:
        """Each cell that is a number, or plain digits around this decimal mark; NaN elsewhere."""
        cells: Any = self.cells
        if self.type in _NARROW_FLOATS or pa.types.is_decimal(self.type):
            cells = _widened(cells)
        elif self.type in _TEXT_TYPES:
            cells = self._parsed(mark)
        elif not (pa.types.is_integer(self.type) or pa.types.is_floating(self.type)):
            return np.full(len(self), np.nan)
        floats = cells.cast(pa.float64(), safe=False)
        nan = from_numpy(np.array([np.nan]))[0]
        return to_numpy(floats.fill_null(nan) if floats.null_count else floats)

    def _parsed(self, mark: str | None) -> pa.Array:
        """Text cells as floats, with a null for each that is not plain digits."""
        cells, nulls = self.to_arrow(), pa.nulls(len(self), self.type)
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
        """Each cell of a column of timestamps, dates or durations, to the microsecond; or NaN."""
        cells: Any = self.cells
        cells = cells.cast(pa.timestamp("s")) if pa.types.is_date(self.type) else cells
        counts = np.frombuffer(cells.buffers()[1] or b"", np.int64, len(cells), 8 * cells.offset)
        if cells.type.unit == "ns":
            counts = counts // 1000
        seconds = counts / {"s": 1.0, "ms": 1e3}.get(cells.type.unit, 1e6)
        return np.where(to_numpy(cells.is_null()), np.nan, seconds) if cells.null_count else seconds

    @property
    def is_text(self) -> bool:
        return self.type in _TEXT_TYPES

    @property
    def may_be_long(self) -> bool:
        """Whether some cell may be a number that no float stands for."""
        if pa.types.is_integer(self.type):
            extremes = pc.min_max(self.cells).as_py().values()
            return any(abs(one or 0) > _LARGEST_SURE_INTEGER for one in extremes)
        return self.numerals is not None or not pa.types.is_floating(self.type)

    def long_cells(self, rows: Any) -> Iterable[tuple[int, Any]]:
        """Those of these rows whose cells are too long to trust their floats, with the cells."""
        rows = np.asarray(rows, np.intp)
        if self.type != pa.null():
            array: Any = self.numerals or self.cells
            texts = array.take(from_numpy(rows)).cast(pa.large_string())
            is_long = pc.greater(pc.binary_length(texts), from_numpy(np.array([SURE_LENGTH]))[0])
            if b"-" in bytes(texts.buffers()[2] or b""):  # a short numeral can be too close to 0
                is_long = pc.or_(is_long, pc.match_substring(texts, "e-", ignore_case=True))
            rows = rows[to_numpy(pc.indices_nonzero(is_long))]
        if self.numerals is None:
            return zip(rows.tolist(), self[rows].to_list(), strict=True)
        return zip(rows.tolist(), map(Decimal, Column(self.numerals)[rows].to_list()), strict=True)

    def texts_with_marks(self) -> list[str]:
        """The text cells that have a point or a comma."""
        cells: Any = self.cells
        if isinstance(cells, list):
            return [cell for cell in cells if isinstance(cell, str) and {*cell} & {*".,"}]
        if self.type not in _TEXT_TYPES or not self._has_marks():
            return []
        return list(cells.filter(pc.match_substring_regex(cells, "[.,]")).to_pylist())

    def first_matches(self, pattern: str, longest: int) -> list[tuple[int, str]]:
        """Each distinct text cell of up to `longest` bytes that has a match in any letter case,
        after its first row.
        """
        texts = self.to_arrow()
        if texts.type not in _TEXT_TYPES:
            return []
        is_short = pc.less_equal(pc.binary_length(texts), from_numpy(np.array([longest]))[0])
        if not pc.all(is_short, min_count=0).as_py():
            texts = pc.if_else(is_short, texts, pa.nulls(len(texts), texts.type))
        if not (data := texts.buffers()[2]):
            return []
        whole = pa.Array.from_buffers(
            pa.large_binary(), 1, [None, from_numpy(np.array([0, data.size])).buffers()[1], data]
        )
        if not pc.match_substring_regex(whole, pattern, ignore_case=True)[0].as_py():
            return []  # one search of all the bytes is many times as fast as one for each cell
        rows = to_numpy(
            pc.indices_nonzero(pc.match_substring_regex(texts, pattern, ignore_case=True))
        )
        codes, cells = Column(texts)[rows].distinct()
        return list(zip(rows[np.unique(codes, return_index=True)[1]].tolist(), cells, strict=True))

    def _has_marks(self) -> bool:
        data = bytes(self.to_arrow().buffers()[2] or b"")
        return b"." in data or b"," in data


def _encode_runs(cells: pa.Array) -> tuple[NDArray[np.int32], pa.Array]:
    """`encode`. Where a cell mostly repeats the one above, as a case does, only the others
    are hashed.
    """
    head = cells[:_SAMPLED_ROWS]
    if (
        cells.type not in _TEXT_TYPES
        or cells.null_count
        or 4 * pc.sum(pc.not_equal(head[1:], head[:-1]), min_count=0).as_py() >= len(head)
    ):
        return encode(cells)
    starts = np.flatnonzero(np.append(True, to_numpy(pc.not_equal(cells[1:], cells[:-1]))))
    codes, distinct = encode(cells.take(from_numpy(starts)))
    return np.repeat(codes, np.diff(starts, append=len(cells))), distinct


def _differ_in_zone(times: Iterable[Any]) -> bool:
    """Whether only some have an offset. Arrow would take the others to be in UTC."""
    return len({getattr(time, "tzinfo", None) is None for time in times if time is not None}) > 1


def _widened(array: pa.Array) -> pa.Array:
    """Narrow floats or decimals, as the 64-bit floats of their shortest decimal forms."""
    if array.type == pa.float16():  # Arrow would print all the digits of these
        return pa.array(array.to_numpy(False).astype(str).astype(np.float64), from_pandas=True)
    return array.cast(pa.string()).cast(pa.float64())
