"""Converting other libraries' tables and columns to pandas."""

from typing import TypeVar

import pandas as pd
from numpy.typing import ArrayLike

Features = pd.DataFrame | ArrayLike  # rows that a user gives; polars' and Arrow's are array-like
T = TypeVar("T")


def as_pandas(table: T) -> T | pd.DataFrame | pd.Series:
    """Convert a polars or Arrow table or column to pandas. Anything else is returned as it is."""
    convert = getattr(table, "to_pandas", None)
    return convert() if callable(convert) and not isinstance(table, pd.DataFrame) else table
