"""The base class for the kinds of input, which read values from Python, text and tables.

The result is a *reading*, which the engine computes with: a flag's truth value, a number itself,
a choice's index in its list, a text, or a time or a duration in seconds. Each kind has one more
reading for unknown.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import Enum
from typing import TYPE_CHECKING, Any, ClassVar

from norms_dsl.diagnostics import NormError
from norms_dsl.numbers import Exact, nearest_float
from norms_dsl.syntax.kinds import show_kind
from norms_dsl.syntax.statements import Input
from reasoner.core.inputs.numerals import Numerals
from reasoner.core.inputs.spelling import UNKNOWN_WORDS, is_missing
from reasoner.errors import FactError, TableError

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from reasoner.core.inputs.column import Column
    from reasoner.core.inputs.time_formats import TimeFormats

Reading = Exact | int | str | None  # None is an unknown text
Place = Callable[[int], str]  # names a row, counted from 0, for a message


class TypedInput(ABC):
    """An input of a program, with the conversions of its kind. `kinds.typed` makes one.

    While it reads a table's cells, it learns how its column is written, such as with which currency
    sign. So each table needs its own.

    Attributes:
        declaration: The input as the program declares it.
        name: Its name.
        optional: Whether it may be unknown.
        unknown: The reading that stands for unknown.
        dtype: The NumPy type of a column of its readings.
    """

    unknown: Reading
    dtype: ClassVar[str]

    def __init__(self, declaration: Input) -> None:
        self.declaration = declaration
        self.name = declaration.name
        self.optional = declaration.optional

    @abstractmethod
    def from_python(self, value: object) -> Any:
        """Return the reading of a Python value that is not missing. Its type depends on the kind.

        Raises:
            FactError: If the value is not of the input's kind.
        """

    @abstractmethod
    def from_cell(self, cell: object, numerals: Numerals) -> Reading:
        """Return the reading of a table's cell, or None if the cell means unknown.

        This is more lenient than `from_python`, since a cell may spell its value in text.
        `numerals` reads numbers with the table's decimal mark.
        """

    def from_value(self, value: object) -> Any:
        """Do as `from_python`, for a value that may be NumPy's. A missing one is an error."""
        value = python_value(value)
        if is_missing(value):
            raise FactError(f"`{self.name}` has no value")
        return self.from_python(value)

    def from_text(self, text: str) -> object:
        """Return the Python value of `text` in the command line's `name=text`; None for unknown."""
        is_unknown = text.strip().lower() in (*UNKNOWN_WORDS, "unknown")
        return None if is_unknown and text not in self.declaration.choices else self._parse(text)

    def from_column(self, column: "Column", numerals: Numerals, place: Place) -> "np.ndarray":
        """Return an array with each row's reading, calling `from_cell` once for each distinct cell.

        Raises:
            TableError: For the first row that does not fit, which `place` names.
        """
        import numpy as np

        codes, cells = column.distinct()
        readings: list[Any] = []  # none is a text, since text inputs override this method
        for code, cell in enumerate(cells):
            try:
                reading = self.from_cell(cell, numerals)
                readings.append(self._unknown_cell(cell) if reading is None else reading)
            except NormError as error:
                raise self._at_fault(error, place(int(np.argmax(codes == code)))) from None
        return np.array(list(map(nearest_float, readings)), self.dtype).take(codes)

    def _fill_gaps(
        self, readings: "np.ndarray", column: "Column", numerals: Numerals, place: Place
    ) -> "np.ndarray":
        """Complete what a fast path has read of a column, by reading each NaN's cell on its own."""
        gaps = (readings != readings).nonzero()[0]
        if not len(gaps):
            return readings
        filled = readings.copy()
        filled[gaps] = TypedInput.from_column(
            self, column[gaps], numerals, lambda index: place(gaps[index])
        )
        return filled

    def expect(self, dates: str | None, formats: "TimeFormats") -> None:
        """Take note of how the user says that times are written. Most kinds ignore it.

        Args:
            dates: `day-first` or `month-first`, if the user has said which.
            formats: The formats that the user has stated.
        """
        return

    def is_unknown(self, readings: "Reading | np.ndarray") -> Any:
        """Whether a reading is unknown; or, for an array of readings, a mask of those that are."""
        return readings == self.unknown

    def to_python(self, reading: Any) -> Any:
        """Return the Python value that has this reading; None for unknown."""
        return None if self.is_unknown(reading) else self._value(reading)

    def to_series(self, readings: "np.ndarray") -> "pd.Series":
        """Return a column of readings as a Series of booleans, floats, times or categories."""
        import pandas as pd

        return pd.Series(readings, copy=True)

    def show(self, value: object) -> str:
        """Write a Python value as the command line takes it. None is `unknown`."""
        return "unknown" if value is None else str(value)

    def _parse(self, text: str) -> object:
        """Return the Python value of a command-line text that does not mean unknown."""
        return text

    def _value(self, reading: float) -> object:
        """Return the Python value of a reading that is not unknown."""
        return reading

    def _at_fault(self, error: NormError, row: str) -> TableError:
        """Return the error for a cell, with the name of its `row` and its column in front."""
        return TableError(f"{row}, column `{self.name}`: {error.message}", error.help)

    def _unknown_cell(self, cell: object) -> Reading:
        """Return the reading for a cell that means unknown; an error unless this is optional."""
        if self.optional:
            return self.unknown
        text = "" if cell is None else str(cell).strip()
        found = f"`{text}` means unknown" if text else "there is no value"
        help = f"fill it in, or declare `optional input {self.name}` if it is no case or clock"
        raise TableError(f"{found}, but the input is not optional", help)

    def _misfit(self, given: str, help: str) -> FactError:
        """Return the error for a value of the wrong kind, which `given` describes."""
        kind = show_kind(self.declaration.kind)
        return FactError(f"`{self.name}` is {kind}, but it is given {given}", help)


def described(value: object) -> str:
    """Describe a value for an error message, by its type and the start of its text."""
    return f"the {type(value).__name__} `{str(value)[:60]}`"


def widener_of(scalar_type: type) -> Callable[[float], float] | None:
    """Return the function that converts this type of NumPy scalar to the float that it stands for.

    Only NumPy's floats and its narrow integers have one. For any other type, the result is None.
    """
    name = scalar_type.__name__ if scalar_type.__module__ == "numpy" else ""
    if name in ("float16", "float32"):
        return _shortest_decimal
    return float if name in ("float64", "int8", "int16", "int32", "uint8", "uint16") else None


def _shortest_decimal(narrow: object) -> float:
    """Widen a narrow NumPy float by way of its text, so that a `float32` 0.1 becomes 0.1."""
    return float(str(narrow))


def python_value(scalar: Any) -> Any:
    """Unwrap a NumPy or PyTorch scalar, or an enum member that is a text or a number.

    A narrow float keeps its own shortest decimal form. Other values are returned as they are.
    """
    if isinstance(scalar, Enum) and isinstance(scalar, str | int | float):
        return scalar.value
    if getattr(scalar, "shape", None) != () or not hasattr(scalar, "item"):
        return scalar
    dtype = str(getattr(scalar, "dtype", "")).rpartition(".")[2]
    if dtype.startswith(("datetime64", "timedelta64")):  # finer units would give a bare integer
        return scalar.astype(dtype.partition("[")[0] + "[us]").item()
    if dtype not in ("float16", "float32"):
        return scalar.item()
    import numpy as np

    return _shortest_decimal(np.dtype(dtype).type(scalar.item()))
