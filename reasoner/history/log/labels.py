"""Refuses names that do not tell a log's cases apart.

A *label* is the reading of an input that names a case. A text is held as its *code*, which is its
index in a vocabulary of spellings.

`groups` says what becomes of names that differ only in letter case, such as `Ann` and `ann`. They
are an error under `"strict"`, two cases under `"exact"`, and one under `"loose"`.
"""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from norms_dsl import Program
from norms_dsl.syntax.expressions import TEXT_KINDS
from reasoner.core.inputs.base import Place
from reasoner.core.inputs.texts import (
    ONE_ROW_EACH,
    Vocabulary,
    differ_in_letter_case,
    two_spellings,
)
from reasoner.errors import TableError
from reasoner.history.log.arrays import Array
from reasoner.history.settings import Groups

_LIST = re.compile(r"""\s*[\[{]\s*(['"].*|[^,]*,.*)?[\]}]\s*""", re.DOTALL)  # such as ['o1', 'o2']

Codes = NDArray[np.int32]


class LabelCheck:
    """Checks the texts that name the cases of one log, a chunk at a time."""

    def __init__(self, program: Program, groups: Groups) -> None:
        self._inputs = [program.inputs[name] for name in program.timeline.case]
        self._is_strict = groups == "strict"
        self._firsts = {input.name: np.zeros(0, np.int32) for input in self._inputs}  # by case
        self._spellings = 0  # of the vocabulary, that have been searched for lists

    def check(
        self, labels: Sequence[Array], case: NDArray[np.intp], texts: Vocabulary, place: Place
    ) -> None:
        """Raise `TableError` if a cell lists several cases, or spells one in new letter case.

        Args:
            labels: A column of readings for each input that names a case.
            case: The number of each row's case.
            texts: The vocabulary of the columns that hold text.
            place: Names a row, for the message.
        """
        if not any(input.kind in TEXT_KINDS for input in self._inputs):
            return
        new = enumerate(texts.spellings[self._spellings :], self._spellings)
        lists = [code for code, text in new if text and text[0] in "[{" and _LIST.fullmatch(text)]
        self._spellings = len(texts.spellings)
        for input, readings in zip(self._inputs, labels, strict=True):
            if input.kind not in TEXT_KINDS or not len(readings):
                continue
            codes = np.asarray(readings, np.int32)
            if lists and (is_list := np.isin(codes, lists)).any():
                row = int(is_list.argmax())
                cell = str(texts.spellings[codes[row]])[:60]
                message = f"{place(row)}, column `{input.name}`: `{cell}` is a list, not one case"
                raise TableError(message, ONE_ROW_EACH)
            if self._is_strict and input.kind == "text":
                self._check_spellings(input.name, codes, case, texts, place)

    def _check_spellings(
        self, name: str, codes: Codes, case: NDArray[np.intp], texts: Vocabulary, place: Place
    ) -> None:
        """Raise `TableError` at the first row that differs in letter case from its case's first.

        It also records the first spelling of each new case, for the input `name`.
        """
        firsts = self._firsts[name]  # 0 for a case that has not been seen
        last = int(case.max())
        if last >= len(firsts):
            firsts = self._firsts[name] = np.pad(firsts, (0, last + 1))
        new = np.flatnonzero(firsts[case] == 0)[::-1]  # of several rows, the last written stays
        firsts[case[new]] = codes[new]
        rows = np.flatnonzero(firsts[case] != codes)
        pairs = firsts[case[rows]].astype(np.int64) << 32 | codes[rows]
        for row in np.sort(rows[np.unique(pairs, return_index=True)[1]]).tolist():
            first, other = (str(texts.spellings[code]) for code in (firsts[case[row]], codes[row]))
            if differ_in_letter_case(first, other):
                message, help = two_spellings(name, first, other)
                raise TableError(f"{place(row)}: {message}", help)
