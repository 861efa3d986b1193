"""Flags, numbers and choices; and `typed`, which gives any input the class of its kind."""

import math
import re
from collections import defaultdict
from fractions import Fraction
from typing import TYPE_CHECKING, Any, cast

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
    from reasoner.core.inputs.column import Column

UNKNOWN = 2  # a truth value, beside False and True
_RATIO = re.compile(r"-?\d+/0*[1-9]\d*")


class FlagInput(TypedInput):
    """An input that is true or false."""

    unknown, dtype = UNKNOWN, "uint8"

    def from_python(self, value: Any) -> Reading:
        if not isinstance(value, bool):
            raise self._misfit(described(value), "give true or false, as a boolean")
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
    sign = ""  # the currency or percent sign of its column

    def from_python(self, value: Any) -> Reading:
        if not is_number(value):
            is_array = hasattr(value, "shape")
            help = "give one element of it" if is_array else "give a number, without quotes"
            raise self._misfit(described(value), help)
        return exact_value(value)

    def from_cell(self, cell: Any, numerals: Numerals) -> Reading | None:
        if cell is None or (isinstance(cell, str) and cell.strip().lower() in UNKNOWN_WORDS):
            return None
        if not isinstance(cell, str) and not is_number(cell):
            raise TableError(f"`{str(cell)[:60]}` is not a number")
        is_text = isinstance(cell, str)
        number = numerals.read(self._without_sign(cell)) if is_text else exact_value(cell)
        return None if number != number else number

    def _without_sign(self, cell: str) -> str:
        """The cell without a currency or percent sign, which must be the same in each that
        has one.
        """
        numeral, sign = split_sign(cell)
        self.sign = self.sign or sign
        if sign and sign != self.sign:
            message = f"`{cell[:60]}` is in `{sign}`, but an earlier cell is in `{self.sign}`"
            raise TableError(message, "convert the column to one unit")
        return numeral

    def from_column(self, column: "Column", numerals: Numerals, place: Place) -> Any:
        return self._with_the_rest(column.numbers(numerals.mark), column, numerals, place)

    def exact_cells(self, column: "Column", numerals: Numerals, rows: Any) -> dict[int, Fraction]:
        """The value of each of these rows' cells that no float stands for, by its row."""
        cells = ((row, self.from_cell(cell, numerals)) for row, cell in column.long_cells(rows))
        return {row: number for row, number in cells if isinstance(number, Fraction)}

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
            raise self._misfit(described(value), f"give {listing(self.places, 'or')}")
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
_KINDS |= {"text": TextInput, "id": IdInput, "time": TimeInput, "duration": DurationInput}
_KINDS |= {"date": DateInput}


def typed(declaration: Input) -> TypedInput:
    """The declared input, as an instance of the class for its kind."""
    return cast(TypedInput, _KINDS[declaration.kind](declaration))
