"""A table of past decisions, as typed columns and a class for each row."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from learners.aria.data.columns import is_identifier, named_columns, titles_of
from learners.aria.data.targets import MOST_CLASSES
from norms_cli.terminal import count, warn
from norms_dsl import Program
from norms_dsl.diagnostics import listing
from reasoner import TableError
from reasoner.core.inputs.facts import FLAG_WORDS, UNKNOWN_WORDS
from reasoner.tables import Column, Table
from reasoner.tables.cells import CellReader, distinct_cells
from reasoner.tables.headers import loose
from reasoner.tables.inference import are_flags, infer_input, one_line, typed_column
from reasoner.tables.whole import read_whole


def read_features(
    table: Table,
    target: str,
    ignore: Sequence[str],
    categorical: Sequence[str],
    base: Program | None,
) -> tuple[pd.DataFrame, pd.Series]:
    """The columns as an audit would read them, and the target's cells."""
    chunk = read_whole(table, [target])
    CellReader([]).read(chunk)  # refuses a row of totals, before `Total` can become a choice
    raw = pd.DataFrame({name: column.cells for name, column in chunk.columns.items()})
    decisions = raw.pop(target)
    raw = raw.set_axis(titles := titles_of(raw, base), axis=1)
    raw = raw.drop(columns=named_columns([*titles, target], ignore), errors="ignore")
    if raw.empty:
        raise TableError(f"there are no {'other columns' if len(raw) else 'rows'} to learn from")
    categories, declared = named_columns(titles, categorical), base.inputs if base else {}
    inputs = []
    for name in raw:
        cells = raw[name]
        if name in categories or is_identifier(str(name), cells):
            cells = cells.astype("category")
        inputs.append(declared.get(str(name)) or infer_input(str(name), cells, flag_words=True))
    columns = {str(name): Column(cells) for name, cells in raw.items()}
    readings = CellReader(inputs, table.decimal).read(replace(chunk, columns=columns))
    typed = {i.name: typed_column(i, some) for i, some in zip(inputs, readings, strict=True)}
    return pd.DataFrame(typed), decisions


def read_classes(cells: pd.Series, target: str, positive: Sequence[str]) -> tuple[pd.Series, Any]:
    """The class of each row that has one, and the positive class if there are two."""
    codes, distinct = distinct_cells(cells)
    texts = ["" if cell is None else one_line(cell) for cell in distinct]
    asked = {loose(one) for one in positive if one.strip()}
    known = [text for text in texts if loose(text) in asked or loose(text) not in UNKNOWN_WORDS]
    key = _sameness(known)
    names: dict[Hashable, str] = {}
    for text in known:
        names.setdefault(key(text), text)
    found = listing(sorted(names.values()))
    if len(names) < 2:
        help = "a decision can be learned only from rows that go each way"
        has = f"one class only, {found}" if names else "no values"
        raise TableError(f"column `{target}` has {has}", help)

    chosen = None
    if positive:
        if absent := [one for one in positive if key(one) not in names]:
            raise TableError(f"no row has `{absent[0]}` in `{target}`", f"its values are {found}")
        keys = dict.fromkeys(map(key, positive))
        if len(keys) == len(names):
            raise TableError("every row is positive, so there is one class only")
        chosen = " or ".join(names[one] for one in keys)
        names = {one: chosen if one in keys else f"not {chosen}" for one in names}
    elif len(names) == 2:
        chosen = names.get(True) or max(names.values())
    elif len(names) > MOST_CLASSES:
        message = f"column `{target}` has {len(names):,} values, and the limit is {MOST_CLASSES}"
        raise TableError(message, "group them, or name those to learn with `--positive`")

    by_text = {text: names[key(text)] for text in known}
    classes = pd.Series(np.array(list(map(by_text.get, texts)), object)[codes], name=target)
    if missing := int(classes.isna().sum()):
        marks = sorted(set(texts) - set(known) - {""})
        meaning = f"; {listing(marks, 'or')} means unknown" if marks else ""
        warn(f"left out {count(missing, 'row')} with no value in `{target}`{meaning}")
    return classes.dropna(), chosen


def _sameness(texts: list[str]) -> Callable[[str], Hashable]:
    """What makes two cells one class: the same truth value, number, or words."""
    if are_flags(set(map(loose, texts))):
        return lambda text: FLAG_WORDS.get(loose(text), text)
    return lambda text: loose(text).removesuffix(".0").removesuffix(",0")
