"""Inputs that are any text.

A *reading* is a value in the form that the engine computes with. In one situation, a text's reading
is the string itself. In a table's column, it is a *code*: its number in the table's `Vocabulary`.
To *fold* a text is to drop its letter case and outer spaces, which `==` ignores.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

from norms_dsl.diagnostics import NormError
from norms_dsl.numbers import show_number
from reasoner.core.inputs.base import Place, TypedInput, described
from reasoner.core.inputs.numerals import Numerals, is_number
from reasoner.core.inputs.spelling import composed
from reasoner.errors import TableError

if TYPE_CHECKING:
    import numpy as np

    from reasoner.core.inputs.column import Column

Codes = TypeVar("Codes", int, "np.ndarray")  # one code, or a column of them

ONE_ROW_EACH = "if it lists the objects of one event, as in OCEL, give one row for each object"


def folded(text: str | None) -> str | None:
    """Return a text as `==` compares it: with no letter case and no outer spaces."""
    if not text:
        return text
    plain = text.strip().lower() if text.isascii() else composed(text.strip().casefold())
    # A monitor keeps both forms for each case, so one object for the two saves memory.
    return text if plain == text else plain


def differ_in_letter_case(first: str, second: str) -> bool:
    """Whether two texts that fold to the same differ by more than their outer spaces."""
    return composed(first.strip()) != composed(second.strip())


def two_spellings(name: str, first: str, second: str) -> tuple[str, str]:
    """Return the message and the help for two values of the input `name` that fold to the same.

    They name a case, and it is unclear whether that is one case or two.
    """
    return (
        f"`{first}` and `{second}` differ only in letter case, so they may be one `{name}` or two",
        f"if they are two, declare `{name}` as an `id`, or give `--exact-groups`; if they are one, "
        "give `--loose-groups`",
    )


def tells_case_apart(first: Collection[str], second: Collection[str]) -> bool:
    """Whether two choice inputs, with these choices, must be compared letter for letter.

    They must if either has two choices that fold to the same. An empty list stands for a side that
    is not a choice, and then the answer is False.
    """
    if not first or not second:
        return False
    return any(len(set(map(folded, choices))) < len(choices) for choices in (first, second))


class Texts:
    """The operations on texts that generated code uses for one situation.

    `Vocabulary` has the same operations for the columns of a table.

    Attributes:
        unknown: The reading of an unknown text.
        fold: Folds a reading, with a cache.
    """

    unknown = None
    fold = staticmethod(lru_cache(2**12)(folded))

    def reading(self, text: str) -> str:
        """Return the reading of a text, which is the text itself."""
        return text

    def among(self, reading: str | None, listed: Collection[str]) -> bool:
        """Whether a reading is one of those `listed`."""
        return reading in listed


class Vocabulary:
    """Numbers the distinct texts of one table, and has the operations of `Texts` for its columns.

    Attributes:
        unknown: The code of an unknown text.
        spellings: The text that each code stands for.
    """

    unknown = 0

    def __init__(self) -> None:
        import numpy as np

        self.spellings: list[str | None] = [None]
        self._codes: dict[str | None, int] = {None: 0}
        self._first_codes: dict[str | None, int] = {None: 0}  # by folded text
        self._folded_codes = np.zeros(64, np.int32)  # by code; it has room to grow
        self._folded_count = 1  # how much of that is filled in

    def reading(self, text: str | None) -> int:
        """Return the code of a text. A new text gets the next one."""
        return self.readings([text])[0]

    def readings(self, texts: Sequence[str | None]) -> list[int]:
        """Return the code of each of these texts. Those that are new get the next ones."""
        codes = self._codes
        old_count = len(codes)
        found = [codes.setdefault(text, len(codes)) for text in texts]
        newest_first = list(islice(reversed(codes), len(codes) - old_count))
        self.spellings += reversed(newest_first)
        return found

    @property
    def has_variants(self) -> bool:
        """Whether two spellings are the same text to `==`."""
        self._fold_new_spellings()
        return len(self._first_codes) < len(self.spellings)

    def _fold_new_spellings(self) -> None:
        """Bring `_folded_codes` up to date. That waits until needed, which for ids is never."""
        import numpy as np

        new = range(self._folded_count, len(self.spellings))
        if new.stop > len(self._folded_codes):
            self._folded_codes = np.resize(self._folded_codes, 2 * new.stop)
        texts = map(folded, self.spellings[new.start :])
        first_codes = map(self._first_codes.setdefault, texts, new)
        self._folded_codes[new.start : new.stop] = list(first_codes)
        self._folded_count = new.stop

    def fold(self, readings: Codes) -> Codes:
        """Replace each code with that of the first spelling that folds to the same text."""
        return self._folded_codes[readings] if self.has_variants else readings

    def among(self, readings: "np.ndarray", listed: Collection[int]) -> "np.ndarray":
        """Return a mask of the codes that are among those `listed`."""
        import numpy as np

        return np.isin(readings, list(listed))


class TextInput(TypedInput):
    """An input that is any text. Give it a `vocabulary` before it reads a column."""

    unknown = None
    dtype = "int32"
    vocabulary: Vocabulary

    def from_python(self, value: object) -> str | None:
        """Return a string or a number as text. A blank one is unknown, if the input is optional."""
        if not isinstance(value, str) and not is_number(value):
            help = ONE_ROW_EACH if isinstance(value, list | tuple) else "give a string"
            raise self._misfit(described(value), help)
        text = self.from_cell(value, Numerals())
        if text is None and not self.optional:
            raise self._misfit("an empty one", "declare it with `optional input` if it may be")
        return text

    def from_cell(self, cell: object, numerals: Numerals) -> str | None:
        """Return a cell as text, or None if it is missing or blank. A collection is an error."""
        if type(cell) is str:
            text = cell
        elif cell is None:
            return None
        elif isinstance(cell, list | dict | tuple):
            raise TableError(f"`{str(cell)[:60]}` is not text", ONE_ROW_EACH)
        elif isinstance(cell, float):  # a column of whole numbers becomes floats if it has a gap
            text = show_number(cell)
        else:
            text = str(cell)
        return text if text and not text.isspace() else None

    def from_column(self, column: "Column", numerals: Numerals, place: Place) -> "np.ndarray":
        """Return the code of each row's text, adding new texts to the `vocabulary`."""
        import numpy as np

        codes, texts = column.distinct()
        for code in _unclean(texts):
            try:
                texts[code] = self.from_cell(texts[code], numerals) or self._unknown_cell(None)
            except NormError as error:
                raise self._at_fault(error, place(int(np.argmax(codes == code)))) from None
        return np.array(self.vocabulary.readings(texts), self.dtype).take(codes)

    def texts_of(self, column: "Column", numerals: Numerals, place: Place) -> "Column":
        """Check a column as `from_column` does, but return its texts in place of their codes.

        A column that needs no cleaning stays as Arrow has it, and adds nothing to the vocabulary.
        """
        clean = column.clean_texts()
        if clean is not None:
            return clean
        codes = self.from_column(column, numerals, place)
        spellings = self.vocabulary.spellings
        return column.of_texts([spellings[code] for code in codes.tolist()])

    def from_text(self, text: str) -> str | None:
        """Return a command-line text as it is; if optional, None for a blank or `unknown`."""
        return None if self.optional and text.strip() in ("", "unknown") else text

    def to_python(self, reading: int | str | None) -> str | None:
        """Return the text of a reading, which may be a code or the text itself."""
        return self.vocabulary.spellings[reading] if isinstance(reading, int) else reading


def _unclean(cells: list[str]) -> list[int]:
    """Return the indices of the cells that are not text, or are empty, or have outer spaces."""
    with suppress(TypeError):  # which `str.strip` raises for a cell that is not text
        if all(cells) and list(map(str.strip, cells)) == cells:
            return []
    return [
        index
        for index, cell in enumerate(cells)
        if type(cell) is not str or not cell or cell != cell.strip()
    ]


class IdInput(TextInput):
    """An input that names something. It is compared letter for letter, but for outer spaces."""

    def from_cell(self, cell: object, numerals: Numerals) -> str | None:
        """Return a cell as text without its outer spaces, or None if it is missing or blank."""
        text = super().from_cell(cell, numerals)
        return text and text.strip()
