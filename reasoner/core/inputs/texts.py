"""Inputs that are any text, and the two forms of their readings: strings, and codes in a column."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING, Any

from norms_dsl.diagnostics import NormError
from norms_dsl.numbers import show_number
from reasoner.core.inputs.base import Place, Reading, TypedInput, described
from reasoner.core.inputs.numerals import Numerals, is_number
from reasoner.core.inputs.spelling import composed
from reasoner.errors import TableError

if TYPE_CHECKING:
    from reasoner.core.inputs.column import Column

ONE_ROW_EACH = "if it lists the objects of one event, as in OCEL, give one row for each object"


def folded(text: str | None) -> str | None:
    """Text as `==` compares it: with no letter case and no outer spaces."""
    if not text:
        return text
    plain = text.strip().lower() if text.isascii() else composed(text.strip().casefold())
    return text if plain == text else plain  # a monitor keeps both, for each case


def differ_in_letter_case(one: str, other: str) -> bool:
    """Whether two texts that fold to the same differ by more than their outer spaces."""
    return composed(one.strip()) != composed(other.strip())


def two_spellings(name: str, one: str, other: str) -> tuple[str, str]:
    """The message and the help for two names of a case that differ only in letter case."""
    return (
        f"`{one}` and `{other}` differ only in letter case, so they may be one `{name}` or two",
        f"if they are two, declare `{name}` as an `id`, or give `--exact-groups`; if they are one, "
        "give `--loose-groups`",
    )


def tells_case_apart(one: Collection[str], other: Collection[str]) -> bool:
    """Whether two lists of choices are compared exactly, as one has two that fold to the same."""
    return bool(one and other) and any(len(set(map(folded, x))) < len(x) for x in (one, other))


class Texts:
    """What generated code does with text in one situation, where a reading is the string itself."""

    unknown: Any = None
    fold: Any = staticmethod(lru_cache(2**12)(folded))

    def reading(self, text: str) -> Any:
        return text

    def among(self, reading: Any, listed: Collection[Any]) -> Any:
        return reading in listed


class Vocabulary(Texts):
    """The same for the columns of one table, where a reading numbers one of the `spellings`."""

    unknown = 0

    def __init__(self) -> None:
        import numpy as np

        self.spellings: list[str | None] = [None]
        self._codes: dict[str | None, int] = {None: 0}
        self._firsts: dict[str | None, int] = {None: 0}  # by folded text
        self._folded, self._folded_up_to = np.zeros(64, np.int32), 1

    def reading(self, text: str | None) -> int:
        return self.readings([text])[0]

    def readings(self, texts: Sequence[str | None]) -> list[int]:
        """The code of each of these texts. Those that are new get the next ones."""
        codes, known = self._codes, len(self._codes)
        found = [codes.setdefault(text, len(codes)) for text in texts]
        self.spellings += reversed(list(islice(reversed(codes), len(codes) - known)))
        return found

    @property
    def has_variants(self) -> bool:
        """Whether two spellings are the same text to `==`."""
        self._fold_new_spellings()
        return len(self._firsts) < len(self.spellings)

    def _fold_new_spellings(self) -> None:
        """This waits until it is needed, which for ids is never."""
        import numpy as np

        new = range(self._folded_up_to, len(self.spellings))
        if new.stop > len(self._folded):
            self._folded = np.resize(self._folded, 2 * new.stop)
        texts = map(folded, self.spellings[new.start :])
        self._folded[new.start : new.stop] = list(map(self._firsts.setdefault, texts, new))
        self._folded_up_to = new.stop

    def fold(self, readings: Any) -> Any:
        """The code of the first spelling that `==` takes for the same text."""
        return self._folded[readings] if self.has_variants else readings

    def among(self, reading: Any, listed: Collection[Any]) -> Any:
        import numpy as np

        return np.isin(reading, list(listed))


class TextInput(TypedInput):
    """An input that is any text. Give it a `vocabulary` before it reads a column."""

    unknown, dtype = None, "int32"
    vocabulary: Vocabulary

    def from_python(self, value: Any) -> Reading:
        if not isinstance(value, str) and not is_number(value):
            help = ONE_ROW_EACH if isinstance(value, list | tuple) else "give a string"
            raise self._misfit(described(value), help)
        text = self.from_cell(value, Numerals())
        if text is None and not self.optional:
            raise self._misfit("an empty one", "declare it with `optional input` if it may be")
        return text

    def from_cell(self, cell: Any, numerals: Numerals) -> str | None:
        if type(cell) is not str:
            if isinstance(cell, list | dict | tuple):
                raise TableError(f"`{str(cell)[:60]}` is not text", ONE_ROW_EACH)
            # A column of whole numbers becomes one of floats if it has a gap.
            cell = (
                "" if cell is None else show_number(cell) if isinstance(cell, float) else str(cell)
            )
        return cell if cell and not cell.isspace() else None

    def from_column(self, column: "Column", numerals: Numerals, place: Place) -> Any:
        import numpy as np

        codes, texts = column.distinct()
        for code in _unclean(texts):
            try:
                texts[code] = self.from_cell(texts[code], numerals) or self._unknown_cell(None)
            except NormError as error:
                raise self._at_fault(error, place(int(np.argmax(codes == code)))) from None
        return np.array(self.vocabulary.readings(texts), self.dtype).take(codes)

    def texts_of(self, column: "Column", numerals: Numerals, place: Place) -> "Column":
        """The texts that `from_column` would give codes for. Clean ones stay as Arrow has them."""
        if (clean := column.clean_texts()) is not None:
            return clean
        codes, spellings = self.from_column(column, numerals, place), self.vocabulary.spellings
        return column.of_texts([spellings[code] for code in codes.tolist()])

    def from_text(self, text: str) -> Any:
        return None if self.optional and text.strip() in ("", "unknown") else text

    def to_python(self, reading: Reading) -> Any:
        return self.vocabulary.spellings[reading] if isinstance(reading, int) else reading


def _unclean(cells: list[Any]) -> list[int]:
    """The places of the cells that are not text, or are empty, or have outer spaces."""
    with suppress(TypeError):
        if all(cells) and list(map(str.strip, cells)) == cells:
            return []
    return [n for n, x in enumerate(cells) if type(x) is not str or not x or x != x.strip()]


class IdInput(TextInput):
    """An input that names something. It is compared letter for letter, but for outer spaces."""

    def from_cell(self, cell: Any, numerals: Numerals) -> str | None:
        text = super().from_cell(cell, numerals)
        return text and text.strip()
