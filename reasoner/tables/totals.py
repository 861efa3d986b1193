"""Refusing a row of totals, which people leave in spreadsheets and which must not be judged.

A *label* is a short text cell with a word such as `total` or `average` in it. A *plain* label is
that word alone, as in `Grand total:`, and not part of a phrase, as in `North total`.

A `Chunk` is some consecutive rows. Its `cells` are all the columns of a CSV file or a sheet, and
are empty for other formats, which are therefore not checked. A column's *position* is its index
there.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reasoner.core.inputs.spelling import loose
from reasoner.errors import TableError
from reasoner.tables.chunk import Chunk

_WORDS = "total|sum|average|mean"
_LABEL = re.compile(rf"(grand |sub[- ]?)?({_WORDS})s?:?")
_IN_A_LABEL = re.compile(rf"\b(?:sub)?({_WORDS})s?\b")  # as in `North total`
_NUMBER_OR_DATE = re.compile(r"\d[\d\s.,:/+TZ-]*")
_LONGEST_LABEL = 40  # bytes

Floats = NDArray[np.float64]


class Label(NamedTuple):
    """A cell that may mark a row of totals.

    Attributes:
        row: The index of its row in the chunk.
        word: `total`, `sum`, `average` or `mean`.
        position: The position of its column.
        is_plain: Whether it is that word alone.
    """

    row: int
    word: str
    position: int
    is_plain: bool


class TotalsCheck:
    """Looks for a row of totals in the chunks of one table, which must come in order.

    `Total` can also be a firm, and `average` a grade. So a label is examined only where a column
    first has it, and its row is refused only on a second sign. `check_labels` looks for a sign in
    where the label stands, and `check_numbers` in the numbers beside it.

    Args:
        choices: The values that the rules list for their inputs. These are never labels.
    """

    def __init__(self, choices: Collection[str]) -> None:
        self._choices = set(map(loose, choices))
        self._seen: set[tuple[int, str]] = set()  # a column's position, and a label that it has had
        self._previous: Chunk | None = None
        # For each column of numbers: the sum, the lowest and the highest in the earlier chunks.
        self._sums: Floats | float = 0.0
        self._lowest: Floats | float = np.inf
        self._highest: Floats | float = -np.inf

    def check_labels(self, chunk: Chunk, inputs: Collection[int] = ()) -> list[Label]:
        """Raise if a plain label is out of place. Return the other labels, for `check_numbers`.

        Args:
            chunk: The next chunk.
            inputs: The positions of the columns that cannot hold arbitrary text. A label there
                fails anyway as a bad value, so of these only the table's first column is searched.
        """
        suspects = []
        for label in self._new_labels(chunk, inputs):
            if label.is_plain and (label.position in inputs or self._is_out_of_place(chunk, label)):
                raise _totals_error(chunk, label.row)
            suspects.append(label)
        self._previous = chunk
        return suspects

    def check_numbers(self, chunk: Chunk, suspects: list[Label], numbers: Sequence[Floats]) -> None:
        """Raise if a suspect's row has the sum or the mean of the rows above it in some column.

        Args:
            chunk: The chunk that was last given to `check_labels`.
            suspects: What that returned.
            numbers: The chunk's columns of numbers.
        """
        if not chunk.cells:
            return
        with np.errstate(all="ignore"):
            for label in sorted(suspects):
                actual = np.array([column[label.row] for column in numbers])
                expected, lowest, highest = self._statistics_above(numbers, label.row)
                if label.word in ("average", "mean"):
                    means = expected / (chunk.rows_before_in_file + label.row)
                    # Every row has the mean of a constant column, so that is no sign.
                    expected = np.where(lowest < highest, means, np.nan)
                is_close = np.isclose(actual, expected, rtol=1e-9, atol=0.005)
                if (is_close & (abs(actual) > 0.005)).any():
                    raise _totals_error(chunk, label.row)
            self._sums, self._lowest, self._highest = self._statistics_above(numbers, chunk.size)

    def _statistics_above(
        self, numbers: Sequence[Floats], row: int
    ) -> tuple[Floats, Floats, Floats]:
        """Return each column's sum, minimum and maximum above a row, earlier chunks included."""
        heads = [column[:row] for column in numbers]
        return (
            self._sums + np.array([np.nansum(head) for head in heads]),
            np.fmin(self._lowest, [np.fmin.reduce(head, initial=np.inf) for head in heads]),
            np.fmax(self._highest, [np.fmax.reduce(head, initial=-np.inf) for head in heads]),
        )

    def _new_labels(self, chunk: Chunk, inputs: Collection[int]) -> Iterator[Label]:
        """Yield each label in a chunk that its column has not had before."""
        for position, column in enumerate(chunk.cells):
            if position > 0 and position in inputs:
                continue
            for row, cell in column.first_matches(_WORDS, _LONGEST_LABEL):
                text = loose(cell)
                match = _IN_A_LABEL.search(text)
                if not match or text in self._choices:
                    continue
                word = match[1]
                is_plain = bool(_LABEL.fullmatch(text))
                key = (position, text if is_plain else word)
                if key not in self._seen:
                    self._seen.add(key)
                    yield Label(row, word, position, is_plain)

    def _is_out_of_place(self, chunk: Chunk, label: Label) -> bool:
        """Return whether a label stands where data would not.

        That is so if it is under a number or a date; or if all cells to its left are empty, though
        the row above has a first cell.
        """
        if label.row:
            chunk_above, row_above = chunk, label.row - 1
        elif self._previous:
            chunk_above, row_above = self._previous, self._previous.size - 1
        else:
            return False
        if _NUMBER_OR_DATE.fullmatch(_cell_text(chunk_above, row_above, label.position)):
            return True
        if label.position == 0 or not _cell_text(chunk_above, row_above, 0):
            return False
        return not any(_cell_text(chunk, label.row, left) for left in range(label.position))


def _cell_text(chunk: Chunk, row: int, position: int) -> str:
    (cell,) = chunk.cells[position][row : row + 1].to_list()
    return "" if cell is None else str(cell).strip()


def _totals_error(chunk: Chunk, row: int) -> TableError:
    help = "remove it; if it is a case like the others, rename it, or list its word as a choice"
    return TableError(f"{chunk.place(row)} looks like a row of totals", help)
