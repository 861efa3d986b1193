"""Choosing the columns to learn from, and the `.norm` input that each becomes.

Readings are a column's cells as its input reads them: numbers, or codes for flags and choices. The
base is the `.norm` file, if any, that the learned graph will join. A label is a class's index.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from learners.aria.data.identifiers import FEW_VALUES, is_identifier
from norms_dsl import Program
from norms_dsl.diagnostics import suggest
from norms_dsl.syntax.statements import Input
from norms_dsl.times import SECONDS_IN
from reasoner.core.inputs.kinds import typed
from reasoner.core.inputs.spelling import loose, one_line
from reasoner.errors import TableError
from reasoner.tables.headers import find_columns
from reasoner.tables.inference import choice_input, infer_input, read_column

Readings = NDArray[Any]  # the dtype depends on the input's kind
Columns = dict[str, tuple[Input, Readings]]  # by name

_MOST_CHOICES = 1000


def titles_of(frame: pd.DataFrame, base: Program | None) -> list[str]:
    """Return the input name for each column: the base's if one matches, or else its own title."""
    titles = list(map(one_line, frame.columns))
    for name, place in find_columns(titles, list(base.inputs) if base else []).items():
        titles[place] = name
    twice = pd.Index(titles).duplicated() & (pd.Index(titles) != "")
    if twice.any():
        raise TableError(f"two columns are named `{titles[twice.argmax()]}`", "rename one")
    return titles


def named_columns(titles: list[str], names: Collection[object]) -> list[str]:
    """Return the titles that match names given by a user. Raises `TableError` if one has none."""
    wanted = list(map(one_line, names))
    places = find_columns(titles, wanted)
    if missing := [name for name in wanted if name not in places]:
        raise TableError(f"no column is named `{missing[0]}`", suggest(missing[0], titles))
    return [titles[place] for place in places.values()]


def choose_columns(
    frame: pd.DataFrame, labels: NDArray[np.intp], base: Program | None
) -> tuple[Columns, dict[str, str]]:
    """Return the columns to learn from, and the reason why each other one is left out."""
    columns: Columns = {}
    left_out = {}
    taken = {*base.norms, *base.arguments}.union(*base.rules.values()) if base else set()
    for title, cells in frame.items():
        name = str(title)
        declared = base.inputs.get(name) if base else None
        if base and declared and (name in base.timeline.case or declared.kind == "id"):
            left_out[name] = "it is an identifier"
        elif declared:
            columns[name] = declared, _readings(declared, cells)
        elif name in taken:
            left_out[name] = "the included file uses that name for something else"
        elif not name or is_identifier(name, cells):
            left_out[name] = "it is an identifier" if name else "it has no name"
        elif pd.api.types.infer_dtype(cells).startswith(("time", "period")):
            left_out[name] = "it holds durations, periods or times of day; make numbers of them"
        else:
            input = replace(infer_input(name, cells), zone=base.timeline.zone if base else "UTC")
            values = len(input.choices)
            if values > min(_MOST_CHOICES, max(FEW_VALUES, len(cells) // 2)):
                left_out[name] = f"it has {values:,} distinct values, like an identifier"
                continue
            input = _merge_spellings(input, cells, labels)
            readings = _readings(input, cells)
            if typed(input).is_unknown(readings).all():
                left_out[name] = "it is empty"
            elif len(pd.unique(readings)) == 1:
                left_out[name] = "it has one value only"
            else:
                columns[name] = input, readings
    return columns, left_out


def _readings(input: Input, cells: pd.Series) -> Readings:
    """Read a column's cells. A time becomes a number of days, so that round cuts are midnights."""
    readings = read_column(input, cells)
    return readings / SECONDS_IN["day"] if input.kind == "time" else readings


def _merge_spellings(input: Input, cells: pd.Series, labels: NDArray[np.intp]) -> Input:
    """Return the input with choices such as `Red` and `red` merged into the commonest spelling.

    Spellings stay apart if a chi-squared test shows that their classes differ, as those of the
    genotypes `AA` and `Aa` may.
    """
    spellings = defaultdict(list)
    for choice, place in input.choices.items():
        spellings[loose(choice)].append(place)
    if len(spellings) == len(input.choices):
        return input

    from scipy.stats import chi2_contingency

    counts = np.zeros((len(input.choices) + 1, int(labels.max()) + 1))  # by choice and class
    np.add.at(counts, (read_column(input, cells), labels), 1)
    kept: list[int] = []
    for places in spellings.values():
        table = counts[places][:, counts[places].any(axis=0)]
        differ = len(places) > 1 and chi2_contingency(table).pvalue < 0.01 / len(spellings)
        kept += places if differ else [places[table.sum(axis=1).argmax()]]
    return choice_input(
        input.name, (input.listed[place].text for place in sorted(kept)), input.optional
    )
