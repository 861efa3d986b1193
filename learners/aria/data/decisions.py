"""Reading a table of past decisions as typed columns and a class for each row.

The target is the column that holds the decisions. The base is the `.norm` file, if any, that the
learned graph will join. A chunk is a table's raw cells.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from learners.aria.data.columns import named_columns, titles_of
from learners.aria.data.identifiers import is_identifier
from learners.aria.data.labels import read_classes
from norms_dsl import Program, load_file
from norms_dsl.source import NOWHERE
from norms_dsl.syntax.statements import Input
from reasoner import Table, TableError
from reasoner.core.inputs.column import Column
from reasoner.core.inputs.numerals import is_numeral
from reasoner.core.inputs.spelling import loose
from reasoner.io.files import StrPath
from reasoner.tables import TableLike
from reasoner.tables.cells import CellReader
from reasoner.tables.chunk import Chunk
from reasoner.tables.inference import infer_input
from reasoner.tables.reading import read_whole
from reasoner.tables.table import opened
from reasoner.tables.totals import TotalsCheck


class Decisions(NamedTuple):
    """A table to learn from.

    Attributes:
        features: The columns other than the target, each with its type.
        classes: The class of each row, which may be missing.
        positive: The class to learn if there are two, or else None.
        warnings: What was left out, and classes that look misspelt.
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
    numeric: Sequence[str] = (),
) -> Decisions:
    """Read a table of decisions as `norm learn` does.

    Args:
        table: A path, several paths, a `Table` or a DataFrame.
        target: The column that holds the decisions.
        positive: Decisions that become one class. All others then become a second.
        ignore: Columns to drop.
        categorical: Columns to read as choices, even if they hold numbers.
        include: A `.norm` file. Columns that it has as inputs are read as it declares them.
        numeric: Columns to read as numbers, even if they look like codes.

    Returns:
        The features and the classes, ready for `AriaClassifier.fit` or `hold_out`.

    Raises:
        TableError: If the table cannot be read, lacks a column, or has fewer than two classes.
    """
    positive, ignore, categorical, numeric = map(
        _as_strings, (positive, ignore, categorical, numeric)
    )
    base = None if include is None else load_file(include)
    with opened(table) as source:
        chunk = _read(source, target)
        features = _features(chunk, target, ignore, categorical, numeric, base)
        classes, chosen, warnings = read_classes(chunk.columns[target], target, positive)
    for name in chunk.index:
        if not name.startswith("__") and name not in chunk.columns:
            warnings.append(f"left out `{name}`: it is pandas' index; `reset_index()` keeps it")
    return Decisions(features, classes, chosen, warnings)


def _read(source: Table | pd.DataFrame, target: str) -> Chunk:
    """Read the whole table. Raises `TableError` if its first line looks like data, not a header."""
    help = "add a header; or give `--no-header`, and name columns as in `--target column_3`"
    try:
        chunk = read_whole(source, [target])
    except TableError as error:
        if error.message.startswith("no column") and re.search(r"`[\d.,-]+`", error.help or ""):
            raise TableError(error.message, f"{error.help}. If those are data, {help}") from None
        raise
    if (
        isinstance(source, Table)
        and chunk.cells
        and _looks_like_a_cell(target, chunk.columns[target])
    ):
        alike = list(map(_looks_like_a_cell, chunk.header, chunk.cells))
        if 2 * sum(alike) > len(alike) + 1:
            message = f"the table seems to have no header: `{target}` is one of its column's values"
            raise TableError(message, help)
    return chunk


def _looks_like_a_cell(title: object, column: Column) -> bool:
    """Return whether a title is among its column's values, or is a number above numbers."""
    cells = {loose(str(cell)) for cell in column.distinct()[1] if cell is not None}
    return loose(str(title)) in cells or (is_numeral(str(title)) and any(map(is_numeral, cells)))


def _features(
    chunk: Chunk,
    target: str,
    ignore: Sequence[str],
    categorical: Sequence[str],
    numeric: Sequence[str],
    base: Program | None,
) -> pd.DataFrame:
    """Return each column but the target, converted to the type of the input that it calls for."""
    totals = TotalsCheck(())  # before `Total` can become a choice
    numbers = [column.numbers(chunk.decimal or ".") for column in chunk.cells]
    totals.check_numbers(chunk, totals.check_labels(chunk), numbers)
    raw = pd.DataFrame({name: column.to_series() for name, column in chunk.columns.items()})
    del raw[target]
    titles = titles_of(raw, base)
    raw = raw.set_axis(titles, axis=1)
    ignored = (name for name in named_columns([*titles, target], ignore) if name in raw)
    # An identifier is never learned from, and may show which rows belong to one case.
    raw = raw.drop(columns=[name for name in ignored if not is_identifier(name, raw[name])])
    if raw.empty:
        raise TableError(f"there are no {'other columns' if len(raw) else 'rows'} to learn from")
    categories = named_columns(titles, categorical)
    quantities = named_columns(titles, numeric)
    if both := set(categories) & set(quantities):
        raise TableError(f"`{min(both)}` cannot be both categorical and numeric")
    inputs = [
        _input_for(
            name,
            raw[name],
            chunk,
            base,
            is_categorical=name in categories,
            is_numeric=name in quantities,
        )
        for name in raw.columns
    ]
    columns = {str(name): Column.of(cells) for name, cells in raw.items()}
    reader = CellReader(inputs)
    all_readings = reader.read_alone(replace(chunk, columns=columns, cells=()))
    pairs = zip(reader.inputs, all_readings, strict=True)
    return pd.DataFrame({input.name: input.to_series(readings) for input, readings in pairs})


def _input_for(
    name: str,
    cells: pd.Series,
    chunk: Chunk,
    base: Program | None,
    *,
    is_categorical: bool,
    is_numeric: bool,
) -> Input:
    """Return the input to read a column as: the base's, the kind asked for, or one inferred."""
    if is_categorical or is_identifier(name, cells):
        cells = cells.astype("category")
    input = base.inputs.get(name) if base else None
    if base and input and (input.kind == "id" or name in base.timeline.case):
        input = None
        cells = cells.astype("category")
    if input and input.kind not in ("flag", "number", "choice", "time"):
        message = f"arguments are not learned from `{name}`, whose kind is {input.kind}"
        raise TableError(message, f"leave it out with `--ignore {name}`")
    if is_numeric and not input:
        input = Input(NOWHERE, name, "number", optional=True)
    if not input and cells.dtype != "category" and _has_stated_form(cells, chunk):
        input = Input(NOWHERE, name, "time", optional=True)
    input = input or infer_input(name, cells, flag_words=True)
    return replace(input, zone=base.timeline.zone) if base else input


def _has_stated_form(cells: pd.Series, chunk: Chunk) -> bool:
    """Whether a column starts with a time in a form that `--time-format` has given."""
    first = next(filter(None, (str(cell).strip() for cell in cells.dropna())), "")
    return chunk.time_formats.read_time(first) is not None


def _as_strings(values: object) -> list[str]:
    """Return one value, or each of several, as a list of strings."""
    if isinstance(values, str) or not np.iterable(values):
        return [str(values)]
    return [str(value) for value in values]
