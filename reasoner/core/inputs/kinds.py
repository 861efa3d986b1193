"""Inputs that are flags, numbers and choices; and `typed`, which picks the class for any input.

A *reading* is a value in the form that the engine computes with. A *cell* is a value in a table,
where it may be spelt in text. `TypedInput` says what each method is for.

`Numerals` reads a table's numbers, and its `mark` is the decimal point or comma. A `Place` names a
row for a message. A text's *loose* spelling ignores letter case, extra spaces and `_` for a space.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from norms_dsl.caching import cached_property
from norms_dsl.diagnostics import listing, suggest
from norms_dsl.numbers import Exact, read_number, show_number, simplest
from norms_dsl.syntax.statements import Input
from reasoner.core.inputs.base import Place, Reading, TypedInput, described
from reasoner.core.inputs.days import DateInput
from reasoner.core.inputs.numerals import Numerals, exact_value, is_number, split_sign
from reasoner.core.inputs.spelling import FLAG_WORDS, UNKNOWN_WORDS, composed, loose
from reasoner.core.inputs.texts import IdInput, TextInput
from reasoner.core.inputs.times import DurationInput, TimeInput
from reasoner.errors import FactError, TableError

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from reasoner.core.inputs.column import Column
    from reasoner.core.inputs.readings import RowNumbers

UNKNOWN = 2  # a truth value, beside False and True
_RATIO = re.compile(r"-?\d+/0*[1-9]\d*")


class FlagInput(TypedInput):
    """An input that is true or false. Its reading is False, True or `UNKNOWN`."""

    unknown = UNKNOWN
    dtype = "uint8"

    def from_python(self, value: object) -> bool:
        """Return a boolean as it is. Every other value is an error, even 0 or 1."""
        if not isinstance(value, bool):
            raise self._misfit(described(value), "give true or false, as a boolean")
        return value

    def from_cell(self, cell: object, numerals: Numerals) -> bool | None:
        """Read a cell such as `true`, `no` or `1`, in any letter case; None if it means unknown."""
        text = "" if cell is None else loose(str(cell))
        if text not in FLAG_WORDS and text not in UNKNOWN_WORDS:
            help = "write `true` or `false`, `yes` or `no`, `1` or `0`"
            raise TableError(f"`{str(cell)[:60]}` is not true or false", help)
        return FLAG_WORDS.get(text)

    def from_column(self, column: "Column", numerals: Numerals, place: Place) -> "np.ndarray":
        """Return each row's reading. A column of booleans with no gaps needs no conversion."""
        flags = column.flags()
        return super().from_column(column, numerals, place) if flags is None else flags

    def to_series(self, readings: "np.ndarray") -> "pd.Series":
        """Return the readings as a Series of nullable booleans."""
        import pandas as pd

        return pd.Series(pd.arrays.BooleanArray(readings == 1, self.is_unknown(readings)))

    def show(self, value: object) -> str:
        """Write a value as `true`, `false` or `unknown`."""
        return super().show(value).lower()

    def _value(self, reading: float) -> bool:
        return bool(reading)

    def _parse(self, text: str) -> bool:
        word = text.strip().lower()
        if word not in FLAG_WORDS:
            raise self._misfit(f"`{text}`", "write `true` or `false`")
        return FLAG_WORDS[word]


class NumberInput(TypedInput):
    """An input that is a number.

    Its reading is a float, or a `Fraction` if no float stands for the number. Unknown is NaN.

    Attributes:
        sign: The currency or percent sign in its column, once a cell has had one.
    """

    unknown = math.nan
    dtype = "float64"
    sign = ""

    def from_python(self, value: object) -> Exact:
        """Return the exact value of a real number of any type. A boolean or a text is an error."""
        if not is_number(value):
            is_array = hasattr(value, "shape")
            help = "give one element of it" if is_array else "give a number, without quotes"
            raise self._misfit(described(value), help)
        return exact_value(value)

    def from_cell(self, cell: object, numerals: Numerals) -> Exact | None:
        """Read a number or a numeral, which may have a currency sign; None if it means unknown."""
        if cell is None:
            return None
        if isinstance(cell, str):
            if cell.strip().lower() in UNKNOWN_WORDS:
                return None
            number = numerals.read(self._without_sign(cell))
        elif is_number(cell):
            number = exact_value(cell)
        else:
            raise TableError(f"`{str(cell)[:60]}` is not a number")
        return None if number != number else number

    def _without_sign(self, cell: str) -> str:
        """Strip a cell's currency or percent sign, which must be the same as in earlier cells."""
        numeral, sign = split_sign(cell)
        self.sign = self.sign or sign
        if sign and sign != self.sign:
            message = f"`{cell[:60]}` is in `{sign}`, but an earlier cell is in `{self.sign}`"
            raise TableError(message, "convert the column to one unit")
        return numeral

    def from_column(self, column: "Column", numerals: Numerals, place: Place) -> "np.ndarray":
        """Return each row's nearest float. Plain numerals are parsed at once, others one by one."""
        return self._fill_gaps(column.numbers(numerals.mark), column, numerals, place)

    def exact_cells(
        self, column: "Column", numerals: Numerals, rows: "RowNumbers"
    ) -> dict[int, Fraction]:
        """Return, by row, the value of each of these rows' cells that no float stands for."""
        cells = ((row, self.from_cell(cell, numerals)) for row, cell in column.long_cells(rows))
        return {row: number for row, number in cells if isinstance(number, Fraction)}

    def is_unknown(self, readings: "Reading | np.ndarray") -> "bool | np.ndarray":
        """Whether a reading, or each of an array of readings, is NaN."""
        return readings != readings

    def show(self, value: Any) -> str:
        """Write a number in the shortest text that reads back as the same. None is `unknown`."""
        return super().show(value) if value is None else show_number(value)

    def _parse(self, text: str) -> Exact:
        try:
            return simplest(Fraction(text)) if _RATIO.fullmatch(text) else read_number(text)
        except ValueError:
            raise self._misfit(f"`{text}`", "write it as in `12.5`, with no unit") from None


class ChoiceInput(TypedInput):
    """An input that is one of some listed values. Its reading is the value's index in the list.

    Attributes:
        places: The index of each choice. Unknown is one past the last.
    """

    unknown: int
    dtype = "int32"

    def __init__(self, declaration: Input) -> None:
        super().__init__(declaration)
        self.places = declaration.choices
        self.unknown = len(declaration.choices)

    def from_python(self, value: object) -> int:
        """Return the index of a choice, which is given as a text or a number."""
        if not isinstance(value, str) and not is_number(value):
            raise self._misfit(described(value), f"give {listing(self.places, 'or')}")
        choice = self.declaration.choice(composed(str(value)))
        if choice is None:
            raise self._unlisted(str(value))
        return self.places[choice]

    def from_cell(self, cell: object, numerals: Numerals) -> int | None:
        """Return the index of the choice in a cell; None if the cell means unknown.

        An exact match is tried first. Then comes one that differs only in spacing, or also in
        letter case and `_`, which must be unique. Last comes a choice that is the same number.
        """
        text = "" if cell is None else str(cell)
        if text in self.places:
            return self.places[text]
        alike = self._by_loose_spelling.get(loose(text), [])
        alike = [choice for choice in alike if choice.split() == text.split()] or alike
        if len(alike) > 1:
            help = "write it exactly as the input lists it"
            raise TableError(f"`{text}` could be {listing(alike, 'or')}", help)
        if alike:
            return self.places[alike[0]]
        choice = self.declaration.choice(text.replace(",", ".") if numerals.mark == "," else text)
        if choice is not None:
            return self.places[choice]
        if loose(text) in UNKNOWN_WORDS:
            return None
        raise self._unlisted(text[:60])

    def to_series(self, readings: "np.ndarray") -> "pd.Series":
        """Return the readings as a Series whose categories are the choices."""
        import numpy as np
        import pandas as pd

        codes = np.where(self.is_unknown(readings), -1, readings)  # pandas has -1 for missing
        return pd.Series(pd.Categorical.from_codes(codes, pd.Index(list(self.places))))

    @cached_property
    def _by_loose_spelling(self) -> dict[str, list[str]]:
        """The choices, grouped by their spelling without letter case, extra spaces or `_`."""
        alike = defaultdict(list)
        for choice in self.places:
            alike[loose(choice)].append(choice)
        return alike

    def _unlisted(self, text: str) -> FactError:
        """Return the error for a text that is not one of the choices."""
        help = suggest(text, self.places) or f"its choices are {listing(self.places)}"
        return FactError(f"`{text}` is not a choice of `{self.name}`", help)

    def _parse(self, text: str) -> str:
        return text if text in self.places else text.strip()

    def _value(self, reading: float) -> str:
        return self.declaration.listed[int(reading)].text


_KINDS: dict[str, Callable[[Input], TypedInput]] = {
    "flag": FlagInput,
    "number": NumberInput,
    "choice": ChoiceInput,
    "text": TextInput,
    "id": IdInput,
    "time": TimeInput,
    "duration": DurationInput,
    "date": DateInput,
}


def typed(declaration: Input) -> TypedInput:
    """Return a new reader for a declared input, of the class for its kind."""
    return _KINDS[declaration.kind](declaration)
