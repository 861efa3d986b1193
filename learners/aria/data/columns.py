"""Which columns of a frame are learned from, and as which inputs."""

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

Columns = dict[str, tuple[Input, NDArray[Any]]]  # by name: its input, and its readings

_MOST_CHOICES = 1000


def titles_of(frame: pd.DataFrame, base: Program | None) -> list[str]:
    """The columns' names as inputs: the base's own, where an audit would match them."""
    titles = list(map(one_line, frame.columns))
    for name, place in find_columns(titles, list(base.inputs) if base else []).items():
        titles[place] = name
    if (twice := pd.Index(titles).duplicated() & (pd.Index(titles) != "")).any():
        raise TableError(f"two columns are named `{titles[twice.argmax()]}`", "rename one")
    return titles


def named_columns(titles: list[str], names: Collection[object]) -> list[str]:
    """The titles that a user means by these names."""
    wanted = list(map(one_line, names))
    places = find_columns(titles, wanted)
    if missing := [name for name in wanted if name not in places]:
        raise TableError(f"no column is named `{missing[0]}`", suggest(missing[0], titles))
    return [titles[place] for place in places.values()]


def choose_columns(
    frame: pd.DataFrame, labels: NDArray[np.intp], base: Program | None
) -> tuple[Columns, dict[str, str]]:
    """The columns to learn from, with their readings; and why each of the others is left out."""
    columns: Columns = {}
    left_out = {}
    taken = {*base.norms, *base.arguments}.union(*base.rules.values()) if base else set()
    for title, cells in frame.items():
        name = str(title)
        own = base.inputs.get(name) if base else None
        if base and own and (name in base.timeline.case or own.kind == "id"):
            left_out[name] = "it is an identifier"
        elif own:
            columns[name] = own, _readings(own, cells)
        elif name in taken:
            left_out[name] = "the included file uses that name for something else"
        elif not name or is_identifier(name, cells):
            left_out[name] = "it is an identifier" if name else "it has no name"
        elif pd.api.types.infer_dtype(cells).startswith(("time", "period")):
            left_out[name] = "it holds durations, periods or times of day; make numbers of them"
        else:
            input = replace(infer_input(name, cells), zone=base.timeline.zone if base else "UTC")
            values, most = len(input.choices), min(_MOST_CHOICES, max(FEW_VALUES, len(cells) // 2))
            if values > most:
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


def _readings(input: Input, cells: pd.Series) -> NDArray[Any]:
    """The readings to learn from. A time is a number of days, so that round ones are midnights."""
    readings = read_column(input, cells)
    return readings / SECONDS_IN["day"] if input.kind == "time" else readings


def _merge_spellings(input: Input, cells: pd.Series, labels: NDArray[np.intp]) -> Input:
    """`Red` and `red` are one choice, unless the decisions differ by them, as for `AA` and `Aa`."""
    spellings = defaultdict(list)
    for choice, place in input.choices.items():
        spellings[loose(choice)].append(place)
    if len(spellings) == len(input.choices):
        return input

    from scipy.stats import chi2_contingency

    counts: Any = np.zeros((len(input.choices) + 1, labels.max() + 1))
    np.add.at(counts, (read_column(input, cells), labels), 1)
    kept: list[int] = []
    for places in spellings.values():
        table = counts[places][:, counts[places].any(axis=0)]
        differ = len(places) > 1 and chi2_contingency(table).pvalue < 0.01 / len(spellings)
        kept += places if differ else [places[table.sum(axis=1).argmax()]]
    return choice_input(input.name, (input.listed[n].text for n in sorted(kept)), input.optional)
