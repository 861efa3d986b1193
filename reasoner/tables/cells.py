"""A chunk's raw cells, to a column of readings for each input."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from norms_dsl.diagnostics import NormError, listing
from norms_dsl.syntax.statements import Input
from reasoner.core.inputs.facts import (
    FLAG_WORDS,
    UNKNOWN_WORDS,
    Reading,
    as_float,
    is_number,
    unknown_reading,
    unlisted,
)
from reasoner.core.inputs.numerals import Numerals
from reasoner.errors import TableError
from reasoner.tables.chunk import Chunk
from reasoner.tables.headers import loose

_TOTAL = re.compile(r"(grand |sub)?(total|sum|average|mean)s?:?")


class CellReader:
    """Reads the chunks of one table, in order. `decimal` is its decimal mark, if known."""

    def __init__(self, inputs: Sequence[Input], decimal: str | None = None) -> None:
        self._inputs = inputs
        self._numerals = Numerals(decimal)
        self._alike: dict[str, dict[str, list[str]]] = {}
        for input in inputs:
            self._alike[input.name] = defaultdict(list)
            for choice in input.choices:
                self._alike[input.name][loose(choice)].append(choice)

    def learn_decimal_mark(self, chunk: Chunk) -> None:
        """Learn the decimal mark from this chunk, if it is not known yet."""
        if self._numerals.mark is None:
            numbers = (
                chunk.columns[one.name].cells for one in self._inputs if one.kind == "number"
            )
            self._numerals.learn_decimal_mark("\n".join(map(_text_of, numbers)), chunk.separator)

    def read(self, chunk: Chunk) -> list[NDArray[Any]]:
        self.learn_decimal_mark(chunk)
        label = loose(chunk.closing_label or "")
        if _TOTAL.fullmatch(label) and not any(label in alike for alike in self._alike.values()):
            help = "remove it; if it is a case like the others, move it up"
            raise TableError(f"{chunk.place(chunk.size - 1)} looks like a row of totals", help)
        return [chunk.columns[one.name].by_row(self._cells(one, chunk)) for one in self._inputs]

    def _cells(self, input: Input, chunk: Chunk) -> NDArray[Any]:
        column = chunk.columns[input.name].cells
        if input.kind == "flag" and column.dtype == np.bool_:
            return column.to_numpy()
        if input.kind == "number":
            numbers = self._plain_numbers(column)
            if numbers is not None and (input.optional or not np.isnan(numbers).any()):
                return numbers

        codes, cells = distinct_cells(column)
        readers: dict[str, Callable[[Any], Reading | None]] = {
            "flag": _flag,
            "number": self._number,
            "choice": partial(self.read_choice, input),
        }
        read, readings = readers[input.kind], list[Reading]()
        try:
            for cell in cells:
                reading = read(cell)
                readings.append(_unknown(cell, input) if reading is None else reading)
        except NormError as error:
            row = chunk.columns[input.name].first_row(int(np.argmax(codes == len(readings))))
            raise TableError(
                f"{chunk.place(row, input.name)}: {error.message}", error.help
            ) from None
        dtype = {"flag": np.uint8, "number": np.float64, "choice": np.int32}[input.kind]
        return np.array(readings, dtype)[codes]

    def _plain_numbers(self, column: pd.Series) -> NDArray[np.float64] | None:
        """The whole column at once, if no cell needs care."""
        if column.dtype.kind in "iuf":
            return column.to_numpy(np.float64, na_value=np.nan)
        cells = column.tolist()
        if not set(map(type, cells)) <= {str, int, float}:
            return None
        with suppress(ValueError, OverflowError):
            if self._numerals.mark != "." and "." in _text_of(column):
                return None
            if self._numerals.mark == ",":
                cells = [str(cell).replace(",", ".") for cell in cells]
            # Not `pandas.to_numeric`, which may miss by the last bit.
            return np.fromiter(map(float, cells), np.float64, len(cells))
        return None

    def _number(self, cell: Any) -> Reading | None:
        if isinstance(cell, str):
            number = (
                math.nan if cell.strip().lower() in UNKNOWN_WORDS else self._numerals.read(cell)
            )
        elif is_number(cell):
            number = as_float(cell)
        elif cell is None:
            return None
        else:
            raise TableError(f"`{str(cell)[:60]}` is not a number")
        return None if math.isnan(number) else number

    def read_choice(self, input: Input, cell: Any) -> Reading | None:
        text = "" if cell is None else str(cell)
        if text in input.choices:
            return input.choices[text]
        alike = self._alike[input.name].get(loose(text), [])
        alike = [choice for choice in alike if choice.split() == text.split()] or alike
        if len(alike) > 1:
            help = "write it exactly as the input lists it"
            raise TableError(f"`{text}` could be {listing(alike, 'or')}", help)
        numeral = text.replace(",", ".") if self._numerals.mark == "," else text
        choice = alike[0] if alike else input.choice(numeral)
        if choice is not None:
            return input.choices[choice]
        if loose(text) in UNKNOWN_WORDS:
            return None
        raise unlisted(text[:60], input)


def _flag(cell: Any) -> Reading | None:
    text = "" if cell is None else loose(str(cell))
    if text not in FLAG_WORDS and text not in UNKNOWN_WORDS:
        help = "write `true` or `false`, `yes` or `no`, `1` or `0`"
        raise TableError(f"`{str(cell)[:60]}` is not true or false", help)
    return FLAG_WORDS.get(text)


def _unknown(cell: Any, input: Input) -> Reading:
    if input.optional:
        return unknown_reading(input)
    text = "" if cell is None else str(cell).strip()
    found = f"`{text}` means unknown" if text else "there is no value"
    raise TableError(
        f"{found}, but the input is not optional",
        f"fill it in, or declare `optional input {input.name}`",
    )


def _is_text(column: pd.Series) -> bool:
    return pd.api.types.infer_dtype(column, skipna=True) == "string"


def _text_of(column: pd.Series) -> str:
    """The column's text cells, one to a line."""
    if column.dtype.kind in "biuf":
        return ""
    cells = column.tolist()
    try:
        return "\n".join(cells)
    except TypeError:
        return "\n".join(cell for cell in cells if isinstance(cell, str))


def distinct_cells(column: pd.Series) -> tuple[NDArray[np.intp], list[Any]]:
    """A code for each row, and the cell for each code, in order of first use. None is missing."""
    if column.dtype.kind == "O" and not _is_text(column) and column.dtype != "category":
        # Cells of mixed types cannot be merged: `True == 1`, and lists have no hash.
        codes, cells = np.arange(len(column)), pd.Index(column, dtype=object)
    else:
        codes, cells = pd.factorize(column, use_na_sentinel=False)
    pairs = zip(cells.tolist(), cells.isna().tolist(), strict=True)
    return codes, [None if missing else cell for cell, missing in pairs]
