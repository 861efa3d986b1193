"""Other libraries' tables and columns, as pandas'."""

from typing import TypeVar

import pandas as pd

T = TypeVar("T")


def as_pandas(table: T) -> T | pd.DataFrame | pd.Series:
    """A polars or Arrow table or column in pandas' form, names kept. Others stay as they are."""
    convert = getattr(table, "to_pandas", None)
    return convert() if callable(convert) and not isinstance(table, pd.DataFrame) else table
