"""Finding identifiers: columns that name things, so that a graph could memorise rows by them.

A case is a group of rows that belong together, such as the events of one order.
"""

import re

import pandas as pd

from reasoner.core.inputs.spelling import loose
from reasoner.tables.inference import holds_times

_ID = re.compile(
    r"(.*[\W_])?(id|uuid|agent)|id[\W_].*"
    r"|index|row|row (no|number)|unnamed: \d+|__index level \d+__"
)
_CAMEL_ID = re.compile(r".*[a-z](Id|ID)")
_CASE = re.compile(r"(case|trace)[\W_]?(id|no|number|key|:?concept:name)?")
FEW_VALUES = 20  # so few may be categories, whatever the column is named
MOST_TESTED_VALUES = 32  # of one column, that get a condition of their own


def is_identifier(name: str, cells: pd.Series) -> bool:
    """Return whether a column is named like a case, or like an identifier and has many values.

    Distinct values alone are not enough, since a column of ages can have those too.
    """
    if _CASE.fullmatch(loose(name)):
        return True
    is_named = _ID.fullmatch(loose(name)) or _CAMEL_ID.fullmatch(name)
    return bool(is_named) and cells.astype(str).nunique() > min(len(cells) / 2, FEW_VALUES)


def _names_cases(cells: pd.Series, classes: pd.Series) -> bool:
    """Return whether a column seems to identify cases, going by its values and not its name.

    It must have more values than a graph could test, each with just one class. Numbers must also be
    whole, repeat, and change class too often for a few thresholds to follow.
    """
    is_numeric = pd.api.types.is_numeric_dtype(cells)
    if pd.api.types.is_datetime64_any_dtype(cells) or pd.api.types.is_bool_dtype(cells):
        return False
    codes, values = pd.factorize(cells if is_numeric else cells.astype(str), sort=True)
    by_value = classes.groupby(codes)
    if len(values) <= MOST_TESTED_VALUES or (by_value.nunique() > 1).any():
        return False
    if not is_numeric:
        return True
    changes = (by_value.first() != by_value.first().shift()).sum()
    return bool((values % 1 == 0).all() and 2 * len(values) <= len(cells) and changes > FEW_VALUES)


def case_column(frame: pd.DataFrame, classes: pd.Series) -> str | None:
    """The column, if any, that shows which rows belong to one case.

    That is one named like a case, or else the first identifier that repeats. A column named just
    `case` with few values holds kinds of cases, and is passed over.
    """
    columns = sorted(frame.items(), key=lambda column: not _CASE.fullmatch(loose(str(column[0]))))
    for title, cells in columns:
        name = str(title)
        if is_identifier(name, cells) or (not holds_times(cells) and _names_cases(cells, classes)):
            values = cells.astype(str).nunique()
            if values < len(cells) and (loose(name) != "case" or values > FEW_VALUES):
                return name
    return None
