"""Rows of totals, which people leave in spreadsheets, and which must not be judged as cases."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from reasoner.core.inputs.spelling import loose
from reasoner.errors import TableError
from reasoner.tables.chunk import Chunk

_WORDS = "total|sum|average|mean"
_LABEL = re.compile(rf"(grand |sub[- ]?)?({_WORDS})s?:?")
_IN_A_LABEL = re.compile(rf"\b(sub)?({_WORDS})s?\b")  # as in `North total`


class TotalsCheck:
    """Looks for a row of totals in the chunks of one table, which must come in order.

    `Total` can also be a firm, and `average` a grade. So such a word needs a second sign, and is
    looked at only where a column first has it. It must stand under a number or a date; or in a
    row that lacks the first cell; or beside the sum or the mean of the rows above; or at the start
    of the last row. The words among `choices` are never labels.
    """

    def __init__(self, choices: Collection[str]) -> None:
        self._passed = {(None, loose(choice)) for choice in choices} | set[Any]()
        # For each column of numbers: its sum so far, its first number, and whether it has another.
        self._sums: Any = 0.0
        self._firsts: list[Any] = []
        self._varies: Any = False
        self._previous: Chunk | None = None
        self._if_last: TableError | None = None

    def check_labels(self, chunk: Chunk, inputs: Collection[int] = ()) -> list[tuple[int, str]]:
        """Raise if a label is out of place. Returns the rows of the others, for `check_numbers`.

        The columns at the places `inputs` are not searched, but for the first: a label there is
        refused as a value.
        """
        suspects, self._if_last = [], None
        for place, column in enumerate(chunk.cells):
            for row, cell in () if place and place in inputs else column.first_matches(_WORDS):
                label = loose(cell)
                word, is_plain = _IN_A_LABEL.search(label), bool(_LABEL.fullmatch(label))
                key = place, label if is_plain else word and word[2]
                if not word or key in self._passed or (None, label) in self._passed:
                    continue
                self._passed.add(key)
                suspects.append((row, word[2]))
                if is_plain and (place in inputs or self._is_out_of_place(chunk, row, place)):
                    raise _refusal(chunk, row)
                if is_plain and (place, row) == (0, chunk.size - 1):
                    self._if_last = _refusal(chunk, row)
        self._previous = chunk
        return suspects

    def check_numbers(
        self, chunk: Chunk, suspects: list[tuple[int, str]], numbers: Sequence[Any]
    ) -> None:
        """Raise if a suspect's row has, in a column of `numbers`, the sum or mean of those
        above.
        """
        if not chunk.cells:
            return
        with np.errstate(all="ignore"):
            for row, word in sorted(suspects):
                above = chunk.start + row
                sums = self._sums + np.array([np.nansum(column[:row]) for column in numbers])
                own = np.array([column[row] for column in numbers])
                is_mean = word in ("average", "mean")
                varies = self._varies | np.array([(x[:row] != x[row]).any() for x in numbers], bool)
                agree = np.isclose(own, sums / above if is_mean else sums, rtol=1e-9, atol=0.005)
                if above > 1 and (agree & (abs(own) > 0.005) & (varies | (not is_mean))).any():
                    raise _refusal(chunk, row)
            self._sums += np.array([np.nansum(column) for column in numbers])
            firsts = self._firsts = self._firsts or [column[:1].copy() for column in numbers]
            self._varies |= np.array(
                [(x != y).any() for x, y in zip(numbers, firsts, strict=True)], bool
            )

    def finish(self) -> None:
        """Raise if the table's last row starts with a label."""
        if self._if_last:
            raise self._if_last

    def _is_out_of_place(self, chunk: Chunk, row: int, place: int) -> bool:
        earlier = (
            (chunk, row - 1)
            if row
            else self._previous and (self._previous, self._previous.size - 1)
        )
        if not earlier:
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
