"""Rows of totals, which people leave in spreadsheets, and which must not be judged as cases."""

import re
from collections.abc import Collection, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from reasoner.core.inputs.spelling import loose
from reasoner.errors import TableError
from reasoner.tables.chunk import Chunk

_WORDS = "total|sum|average|mean"
_LABEL = re.compile(rf"(grand |sub[- ]?)?({_WORDS})s?:?")
_IN_A_LABEL = re.compile(rf"\b(?:sub)?({_WORDS})s?\b")  # as in `North total`
_LONGEST_LABEL = 40  # bytes

Floats = NDArray[np.float64]


class TotalsCheck:
    """Looks for a row of totals in the chunks of one table, which must come in order.

    `Total` can also be a firm, and `average` a grade. So such a word needs a second sign, and is
    looked at only where a column first has it. It must stand under a number or a date; or in a
    row that lacks the first cell; or beside the sum or the mean of the rows above. The words among
    `choices` are never labels.
    """

    def __init__(self, choices: Collection[str]) -> None:
        self._choices = set(map(loose, choices))
        self._passed: set[tuple[int, str]] = set()  # a column, and a label that it has had
        self._previous: Chunk | None = None
        # For each column of numbers: the sum, the lowest and the highest so far.
        self._sums: Floats | float = 0.0
        self._lowest: Floats | float = np.inf
        self._highest: Floats | float = -np.inf

    def check_labels(self, chunk: Chunk, inputs: Collection[int] = ()) -> list[tuple[int, str]]:
        """Raise if a label is out of place. Returns the others' rows and words, for
        `check_numbers`.

        The columns at the places `inputs` are not searched, but for the first: a label there is
        refused as a value.
        """
        suspects = []
        for place, row, word, is_plain in self._new_labels(chunk, inputs):
            if is_plain and (place in inputs or self._is_out_of_place(chunk, row, place)):
                raise _refusal(chunk, row)
            suspects.append((row, word))
        self._previous = chunk
        return suspects

    def check_numbers(
        self, chunk: Chunk, suspects: list[tuple[int, str]], numbers: Sequence[Floats]
    ) -> None:
        """Raise if a suspect has, in a column of `numbers`, the sum or the mean of those above."""
        if not chunk.cells:
            return
        with np.errstate(all="ignore"):
            for row, word in sorted(suspects):
                own = np.array([column[row] for column in numbers])
                sums, lowest, highest = self._so_far(numbers, row)
                if word in ("average", "mean"):  # any row has the mean of a constant column
                    sums = np.where(
                        lowest < highest, sums / (chunk.rows_before_in_file + row), np.nan
                    )
                if (np.isclose(own, sums, rtol=1e-9, atol=0.005) & (abs(own) > 0.005)).any():
                    raise _refusal(chunk, row)
            self._sums, self._lowest, self._highest = self._so_far(numbers, chunk.size)

    def _so_far(self, numbers: Sequence[Floats], end: int) -> tuple[Floats, Floats, Floats]:
        heads = [column[:end] for column in numbers]
        return (
            self._sums + np.array([np.nansum(head) for head in heads]),
            np.fmin(self._lowest, [np.fmin.reduce(head, initial=np.inf) for head in heads]),
            np.fmax(self._highest, [np.fmax.reduce(head, initial=-np.inf) for head in heads]),
        )

    def _new_labels(
        self, chunk: Chunk, inputs: Collection[int]
    ) -> Iterator[tuple[int, int, str, bool]]:
        """Each one's column, row and word, and whether it is that word alone."""
        for place, column in enumerate(chunk.cells):
            if place and place in inputs:
                continue
            for row, cell in column.first_matches(_WORDS, _LONGEST_LABEL):
                if (
                    word := _IN_A_LABEL.search(label := loose(cell))
                ) and label not in self._choices:
                    is_plain = bool(_LABEL.fullmatch(label))
                    if (key := (place, label if is_plain else word[1])) not in self._passed:
                        self._passed.add(key)
                        yield place, row, word[1], is_plain

    def _is_out_of_place(self, chunk: Chunk, row: int, place: int) -> bool:
        if row:
            earlier = chunk, row - 1
        elif self._previous:
            earlier = self._previous, self._previous.size - 1
        else:
            return False
        lacks_first = _text(*earlier, 0) and not any(_text(chunk, row, n) for n in range(place))
        is_under_a_number = re.fullmatch(r"\d[\d\s.,:/+TZ-]*", _text(*earlier, place))
        return bool(is_under_a_number or (place and lacks_first))


def _text(chunk: Chunk, row: int, place: int) -> str:
    (cell,) = chunk.cells[place][row : row + 1].to_list()
    return "" if cell is None else str(cell).strip()


def _refusal(chunk: Chunk, row: int) -> TableError:
    help = "remove it; if it is a case like the others, rename it, or list its word as a choice"
    return TableError(f"{chunk.place(row)} looks like a row of totals", help)
