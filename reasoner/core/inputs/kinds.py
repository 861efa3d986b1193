"""One class for each kind of input: it reads values from Python, from text and from a column.

What it reads is a *reading*, the number that the engine computes with: a flag's truth value, a
number itself, or a choice's place in its list. Each kind has one more reading for unknown.
"""

import math
import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable
from fractions import Fraction
from typing import TYPE_CHECKING, Any, ClassVar, cast

from norms_dsl.caching import cached_property
from norms_dsl.diagnostics import NormError, listing, suggest
from norms_dsl.numbers import Exact, nearest_float, read_number, show_number, simplest
from norms_dsl.syntax.statements import Input
from reasoner.core.inputs.numerals import Numerals, exact_value, is_number
from reasoner.core.inputs.spelling import FLAG_WORDS, UNKNOWN_WORDS, composed, loose
from reasoner.errors import FactError, TableError

if TYPE_CHECKING:
    from reasoner.core.inputs.column import Column

Reading = Exact
Place = Callable[[int], str]  # names a row, counted from 0, for a message

UNKNOWN = 2  # a truth value, beside False and True
_RATIO = re.compile(r"-?\d+/0*[1-9]\d*")


class TypedInput(ABC):
    """An input of a program, with the conversions of its kind. `typed` makes one."""

    unknown: Reading
    dtype: ClassVar[str]  # NumPy's, for a column of readings

    def __init__(self, declaration: Input) -> None:
        self.declaration = declaration
        self.name, self.optional = declaration.name, declaration.optional

    @abstractmethod
    def from_python(self, value: Any) -> Reading:
        """The reading of a value that is not missing. Raises `FactError` if it does not fit."""

    @abstractmethod
    def from_cell(self, cell: Any, numerals: Numerals) -> Reading | None:
        """The reading of a table's cell, or None if the cell means unknown."""

    @abstractmethod
    def to_series(self, readings: Any) -> Any:
        """A column of readings as a pandas Series of booleans, floats or categories."""

    @abstractmethod
    def _parse(self, text: str) -> Any: ...

    def _value(self, reading: Reading) -> Any:
        return reading

    def from_text(self, text: str) -> Any:
        """The Python value of `text` in the command line's `name=text`; None for unknown."""
        is_unknown = text.strip().lower() in (*UNKNOWN_WORDS, "unknown")
        return None if is_unknown and text not in self.declaration.choices else self._parse(text)

    def from_column(self, column: "Column", numerals: Numerals, place: Place) -> Any:
        """A NumPy array with each row's reading. A `TableError` names the first row at fault."""
        import numpy as np

        (codes, cells), readings = column.distinct(), list[Reading]()
        try:
            for cell in cells:
                reading = self.from_cell(cell, numerals)
                readings.append(self._unknown_cell(cell) if reading is None else reading)
        except NormError as error:
            row = int(np.argmax(codes == len(readings)))
            message = f"{place(row)}, column `{self.name}`: {error.message}"
            raise TableError(message, error.help) from None
        return np.array(list(map(nearest_float, readings)), self.dtype)[codes]

    def is_unknown(self, readings: Any) -> Any:
        """Whether a reading, or each of an array of them, is unknown."""
        return readings == self.unknown

    def to_python(self, reading: Reading) -> Any:
        """The Python value that has this reading; None for unknown."""
        return None if self.is_unknown(reading) else self._value(reading)

    def show(self, value: Any) -> str:
        """A Python value as the command line takes it."""
        return "unknown" if value is None else str(value)

    def _unknown_cell(self, cell: Any) -> Reading:
        if self.optional:
            return self.unknown
        text = "" if cell is None else str(cell).strip()
        found = f"`{text}` means unknown" if text else "there is no value"
        help = f"fill it in, or declare `optional input {self.name}`"
        raise TableError(f"{found}, but the input is not optional", help)

    def _misfit(self, given: str, help: str) -> FactError:
        kind = self.declaration.kind
        return FactError(f"`{self.name}` is a {kind}, but it is given {given}", help)


class FlagInput(TypedInput):
    """An input that is true or false."""

    unknown, dtype = UNKNOWN, "uint8"

    def from_python(self, value: Any) -> Reading:
        if not isinstance(value, bool):
            raise self._misfit(_described(value), "give true or false, as a boolean")
        return value

    def from_cell(self, cell: Any, numerals: Numerals) -> Reading | None:
        text = "" if cell is None else loose(str(cell))
        if text not in FLAG_WORDS and text not in UNKNOWN_WORDS:
            help = "write `true` or `false`, `yes` or `no`, `1` or `0`"
            raise TableError(f"`{str(cell)[:60]}` is not true or false", help)
        return FLAG_WORDS.get(text)

    def from_column(self, column: "Column", numerals: Numerals, place: Place) -> Any:
        flags = column.flags()
        return super().from_column(column, numerals, place) if flags is None else flags

    def to_series(self, readings: Any) -> Any:
        import pandas as pd

        return pd.Series(pd.arrays.BooleanArray(readings == 1, self.is_unknown(readings)))

    def show(self, value: Any) -> str:
        return super().show(value).lower()

    def _value(self, reading: Reading) -> bool:
        return bool(reading)

    def _parse(self, text: str) -> bool:
        if (word := text.strip().lower()) not in FLAG_WORDS:
            raise self._misfit(f"`{text}`", "write `true` or `false`")
        return FLAG_WORDS[word]


class NumberInput(TypedInput):
    """An input that is a number."""

    unknown, dtype = math.nan, "float64"

    def from_python(self, value: Any) -> Reading:
        if not is_number(value):
            raise self._misfit(_described(value), "give a number, without quotes")
        return exact_value(value)

    def from_cell(self, cell: Any, numerals: Numerals) -> Reading | None:
        if cell is None or (isinstance(cell, str) and cell.strip().lower() in UNKNOWN_WORDS):
            return None
        if not isinstance(cell, str) and not is_number(cell):
            raise TableError(f"`{str(cell)[:60]}` is not a number")
        number = numerals.read(cell) if isinstance(cell, str) else exact_value(cell)
        return None if number != number else number

    def from_column(self, column: "Column", numerals: Numerals, place: Place) -> Any:
        numbers = column.numbers(numerals.mark)
        if len(rest := self.is_unknown(numbers).nonzero()[0]):
            numbers = numbers.copy()
            numbers[rest] = super().from_column(column[rest], numerals, lambda n: place(rest[n]))
        return numbers

    def exact_cells(self, column: "Column", numerals: Numerals, rows: Any) -> dict[int, Fraction]:
        """The value of each of these rows' cells that no float stands for, by its row."""
        cells = ((row, self.from_cell(cell, numerals)) for row, cell in column.long_cells(rows))
        return {row: number for row, number in cells if isinstance(number, Fraction)}

    def to_series(self, readings: Any) -> Any:
        import pandas as pd

        return pd.Series(readings, copy=True)

    def is_unknown(self, readings: Any) -> Any:
        return readings != readings

    def show(self, value: Any) -> str:
        return super().show(value) if value is None else show_number(value)

    def _parse(self, text: str) -> Exact:
        try:
            return simplest(Fraction(text)) if _RATIO.fullmatch(text) else read_number(text)
        except ValueError:
            raise self._misfit(f"`{text}`", "write it as in `12.5`, with no unit") from None


class ChoiceInput(TypedInput):
    """An input that is one of some listed values. `places` numbers them from 0."""

    dtype = "int32"

    def __init__(self, declaration: Input) -> None:
        super().__init__(declaration)
        self.places, self.unknown = declaration.choices, len(declaration.choices)

    def from_python(self, value: Any) -> Reading:
        if not isinstance(value, str) and not is_number(value):
            raise self._misfit(_described(value), f"give {listing(self.places, 'or')}")
        if (choice := self.declaration.choice(composed(str(value)))) is None:
            raise self._unlisted(str(value))
        return self.places[choice]

    def from_cell(self, cell: Any, numerals: Numerals) -> Reading | None:
        text = "" if cell is None else str(cell)
        if text in self.places:
            return self.places[text]
        alike = self._by_loose_spelling.get(loose(text), [])
        alike = [choice for choice in alike if choice.split() == text.split()] or alike
        if len(alike) > 1:
            help = "write it exactly as the input lists it"
            raise TableError(f"`{text}` could be {listing(alike, 'or')}", help)
        numeral = text.replace(",", ".") if numerals.mark == "," else text
        if (choice := alike[0] if alike else self.declaration.choice(numeral)) is not None:
            return self.places[choice]
        if loose(text) in UNKNOWN_WORDS:
            return None
        raise self._unlisted(text[:60])

    def to_series(self, readings: Any) -> Any:
        import pandas as pd

        codes = readings - (self.unknown + 1) * self.is_unknown(readings)  # pandas has -1
        return pd.Series(pd.Categorical.from_codes(codes, pd.Index(list(self.places))))

    @cached_property
    def _by_loose_spelling(self) -> dict[str, list[str]]:
        alike = defaultdict(list)
        for choice in self.places:
            alike[loose(choice)].append(choice)
        return alike

    def _unlisted(self, text: str) -> FactError:
        help = suggest(text, self.places) or f"its choices are {listing(self.places)}"
        return FactError(f"`{text}` is not a choice of `{self.name}`", help)

    def _parse(self, text: str) -> str:
        return text if text in self.places else text.strip()

    def _value(self, reading: Reading) -> str:
        return self.declaration.listed[int(reading)].text


_KINDS: dict[str, Any] = {"flag": FlagInput, "number": NumberInput, "choice": ChoiceInput}


def typed(declaration: Input) -> TypedInput:
    """The declared input, as an instance of the class for its kind."""
    return cast(TypedInput, _KINDS[declaration.kind](declaration))


def _described(value: object) -> str:
    return f"the {type(value).__name__} `{str(value)[:60]}`"
