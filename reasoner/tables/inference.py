"""Inferring the declaration of an input from a column of cells, where there is no `.norm` file.

An input's kind is a *flag* (true or false), a *number*, a *time*, or a *choice* among listed texts.
It is *optional* if a cell may be unknown. A *numeral* is a text that spells a number.

A cell's *loose* spelling ignores letter case and extra spaces. `UNKNOWN_WORDS` are spellings such
as `n/a`, and `FLAG_WORDS` map those such as `yes` to a truth value. `NOWHERE` is the place in the
source of a declaration that no file has.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from norms_dsl.diagnostics import NormError
from norms_dsl.source import NOWHERE
from norms_dsl.syntax.expressions import Text
from norms_dsl.syntax.statements import Input
from reasoner.core.inputs.column import Column
from reasoner.core.inputs.dates import match_time
from reasoner.core.inputs.kinds import ChoiceInput, typed
from reasoner.core.inputs.numerals import Numerals, is_number, is_numeral
from reasoner.core.inputs.spelling import FLAG_WORDS, UNKNOWN_WORDS, loose, one_line
from reasoner.errors import TableError
from reasoner.tables.cells import CellReader
from reasoner.tables.chunk import Chunk

_PADDED = re.compile(r"0\d+")
_CODE_LENGTH = 5  # a zero-padded numeral of this many digits is always a code
_FEW_CODES = 32
_NUMERALS_PER_STRAY = 10  # with so many distinct values for each word, the words are slips
_MEND = "mend or empty such cells, or ignore the column, or make it categorical"


def infer_input(name: str, column: pd.Series, flag_words: bool = False) -> Input:
    """Return the input that a column holds.

    Booleans make a flag, numbers and numerals a number, dates a time, and all else a choice.

    Args:
        name: The input's name.
        column: Its cells.
        flag_words: Also make a flag of a column of `yes` and `no`, or of `1` and `0`.

    Raises:
        TableError: If a few stray words spoil a column of numbers or flags.
    """
    if column.dtype.kind in "iuf" and not (flag_words and column.dropna().isin([0, 1]).all()):
        return Input(NOWHERE, name, "number", column.hasnans)
    _, cells = Column.of(column).distinct()
    known = [cell for cell in cells if cell is not None and loose(str(cell)) not in UNKNOWN_WORDS]
    optional = len(known) < len(cells)
    texts = list(dict.fromkeys(map(one_line, known)))
    if column.dtype != "category":
        if _are_times(known):
            return Input(NOWHERE, name, "time", optional)
        if known and all(isinstance(cell, bool | np.bool_) for cell in known):
            return Input(NOWHERE, name, "flag", optional)
        if flag_words and are_flags(set(map(loose, texts))):
            return Input(NOWHERE, name, "flag", optional)
        words = [cell for cell in known if not is_number(cell) and not is_numeral(str(cell))]
        if not words and not _are_codes(texts):
            return Input(NOWHERE, name, "number", optional)
        strays = set(map(str, words))
        if strays and len(texts) >= _NUMERALS_PER_STRAY * (len(strays) + 1):
            raise TableError(
                f"column `{name}` holds numbers, but also `{one_line(words[0])[:60]}`", _MEND
            )
        if flag_words and (stray := _stray_among_flags(column, texts)):
            raise TableError(f"column `{name}` holds true and false, but also `{stray}`", _MEND)
    if "NA" in cells and (None in cells or "" in cells):  # gaps are empty, so `NA` is a real value
        texts.append("NA")
    return choice_input(name, sorted(texts), optional)


def holds_times(column: pd.Series) -> bool:
    """Return whether a column has a known cell, and all its known cells are dates or times."""
    cells = column.dropna().drop_duplicates()
    return _are_times(cell for cell in cells if loose(str(cell)) not in UNKNOWN_WORDS)


def _are_times(cells: Iterable[object]) -> bool:
    """Return whether there is a cell, and every cell is a date or a time.

    A version such as `1.2.10` has the form of a date. So a text with a two-digit year counts only
    if it is written with `/`.
    """
    found = False
    for cell in cells:
        if not isinstance(cell, date):
            match = isinstance(cell, str) and not is_numeral(cell) and match_time(cell)
            if not match or (len(match["year"]) == 2 and "/" not in match.string):
                return False
        found = True
    return found


def _are_codes(numerals: list[str]) -> bool:
    """Return whether some distinct numerals are identifiers, and not amounts.

    Only whole numerals with leading zeros can be. They are identifiers if they are long, as
    postcodes are; if two spell the same number; or if they are few and far apart, as `007` and
    `042` are. Months, and times of day such as `0930`, are just padded numbers.
    """
    padded_length = max((len(text) for text in numerals if _PADDED.fullmatch(text)), default=0)
    if not padded_length or not all(text.isdecimal() for text in numerals):
        return False
    if padded_length >= _CODE_LENGTH:
        return True
    if max(map(len, numerals)) > padded_length:
        return False
    values = set(map(int, numerals))
    is_scattered = len(values) <= min(_FEW_CODES, (max(values) - min(values)) / 4)
    return len(values) < len(numerals) or (padded_length > 2 and is_scattered)


def _stray_among_flags(column: pd.Series, texts: list[str]) -> str | None:
    """Return a word that keeps a column from being a flag, if such words are under 1% of it."""
    strays = [text for text in texts if loose(text) not in FLAG_WORDS]
    if not are_flags(set(map(loose, texts)) & FLAG_WORDS.keys()) or all(map(is_numeral, strays)):
        return None
    return strays[0][:60] if column.map(one_line).isin(strays).mean() < 0.01 else None


def choice_input(name: str, choices: Iterable[str], optional: bool) -> Input:
    """Return the declaration of an input that is a choice among these texts."""
    return Input(NOWHERE, name, "choice", optional, tuple(Text(NOWHERE, text) for text in choices))


def are_flags(words: set[str]) -> bool:
    """Whether these words are spellings of true and false, with at least one of each.

    `t` beside `y` is more likely two codes than two ways to say true.
    """
    mixed = words & {"t", "f"} and words & {"y", "n"}
    if mixed or not words <= FLAG_WORDS.keys():
        return False
    return len({FLAG_WORDS[word] for word in words}) == 2


def widen(input: Input, column: pd.Series) -> Input:
    """Return the input, extended so that it can read this column.

    A choice gains the values that it did not list. An input becomes optional if a cell is unknown.
    """
    reader = typed(input)
    if isinstance(reader, ChoiceInput):
        choices = list(input.choices)
        _, cells = Column.of(column).distinct()
        for cell in cells:
            try:
                reader.from_cell(cell, Numerals())
            except NormError:
                choices.append(one_line(cell))
        input = choice_input(input.name, dict.fromkeys(choices), input.optional)
    as_optional = replace(input, optional=True)
    has_unknown = typed(as_optional).is_unknown(read_column(as_optional, column)).any()
    return as_optional if has_unknown else input


def read_column(input: Input, column: pd.Series) -> NDArray[Any]:
    """Return the number that the engine takes for each cell, just as an audit would read it."""
    chunk = Chunk(len(column), {input.name: Column.of(column)})
    return np.asarray(CellReader([input]).read_alone(chunk)[0])
