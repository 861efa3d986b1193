"""A table of past decisions, as typed columns and a class for each row."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from learners.aria.data.columns import is_identifier, named_columns, titles_of
from learners.aria.data.targets import MOST_CLASSES
from norms_dsl import Program, load_file
from norms_dsl.diagnostics import count, listing
from reasoner import TableError
from reasoner.core.inputs.column import Column
from reasoner.core.inputs.spelling import FLAG_WORDS, UNKNOWN_WORDS, loose, one_line
from reasoner.io.files import StrPath
from reasoner.tables import TableLike
from reasoner.tables.cells import CellReader
from reasoner.tables.chunk import Chunk
from reasoner.tables.inference import are_flags, infer_input
from reasoner.tables.reading import read_whole
from reasoner.tables.table import opened
from reasoner.tables.totals import TotalsCheck


class Decisions(NamedTuple):
    """A table to learn from. `classes` has one for each row of `features`, which may be missing.

    `positive` is the class to learn, where there are two. `warnings` say what was left out.
    """

    features: pd.DataFrame
    classes: pd.Series
    positive: str | None
    warnings: list[str]


def read_decisions(
    table: TableLike,
    target: str,
    positive: Sequence[str] = (),
    ignore: Sequence[str] = (),
    categorical: Sequence[str] = (),
    include: StrPath | None = None,
) -> Decisions:
    """Read a table as `norm learn` does, with its decisions in the column `target`.

    The decisions in `positive` become one class, and all others a second. Columns in `ignore` are
    dropped, and those in `categorical` are choices even if they hold numbers. A column that the
    `.norm` file `include` has as an input is read as it is declared there.
    """
    positive, ignore, categorical = map(_texts, (positive, ignore, categorical))
    base = None if include is None else load_file(include)
    with opened(table) as source:
        chunk = read_whole(source, [target])
        features = _features(chunk, target, ignore, categorical, base)
        return Decisions(features, *_classes(chunk.columns[target], target, positive))


def _features(
    chunk: Chunk,
    target: str,
    ignore: Sequence[str],
    categorical: Sequence[str],
    base: Program | None,
) -> pd.DataFrame:
    """Each column but the target, with the type of the input that it calls for."""
    totals = TotalsCheck(())  # before `Total` can become a choice
    numbers = [column.numbers(chunk.decimal or ".") for column in chunk.cells]
    totals.check_numbers(chunk, totals.check_labels(chunk), numbers)
    totals.finish()
    raw = pd.DataFrame({name: column.to_series() for name, column in chunk.columns.items()})
    del raw[target]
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
        own = declared.get(str(name))
        if own and own.kind not in ("flag", "number", "choice"):
            help = f"leave it out with `--ignore {name}`"
            raise TableError(
                f"arguments are not learned from `{name}`, whose kind is {own.kind}", help
            )
        inputs.append(own or infer_input(str(name), cells, flag_words=True))
    columns = {str(name): Column.of(cells) for name, cells in raw.items()}
    readings = (reader := CellReader(inputs)).read(replace(chunk, columns=columns, cells=()))
    return pd.DataFrame(
        {i.name: i.to_series(x) for i, x in zip(reader.inputs, readings, strict=True)}
    )


def _classes(
    column: Column, target: str, positive: Sequence[str]
) -> tuple[pd.Series, Any, list[str]]:
    """The class of each row that has one, the positive class if there are two, and warnings."""
    codes, distinct = column.distinct()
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
    missing, marks = int(classes.isna().sum()), sorted(set(texts) - set(known) - {""})
    meaning = f"; {listing(marks, 'or')} means unknown" if marks else ""
    warning = f"left out {count(missing, 'row')} with no value in `{target}`{meaning}"
    return classes, chosen, [warning] if missing else []


def _sameness(texts: list[str]) -> Callable[[str], Hashable]:
    """What makes two cells one class: the same truth value, number, or words."""
    if are_flags(set(map(loose, texts))):
        return lambda text: FLAG_WORDS.get(loose(text), text)
    return lambda text: loose(text).removesuffix(".0").removesuffix(",0")


def _texts(values: Any) -> list[str]:
    return list(
        map(str, values if np.iterable(values) and not isinstance(values, str) else [values])
    )
