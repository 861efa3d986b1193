"""Checking the `y` that is given to `fit`, and numbering its classes."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, column_or_1d

from norms_dsl.diagnostics import NormError, listing
from reasoner.core.inputs.spelling import one_line

MOST_CLASSES = 50


class Target(NamedTuple):
    """The classes to learn.

    Attributes:
        name: The name of their column.
        values: The distinct classes. Of two, the second is the positive one.
        labels: For each row, the index of its class in `values`.
    """

    name: str
    values: NDArray[np.generic]
    labels: NDArray[np.intp]

    @property
    def texts(self) -> list[str]:
        """The classes as text, with booleans in lower case as in a `.norm` file."""
        values = self.values.tolist()
        return [str(value).lower() if isinstance(value, bool) else str(value) for value in values]


def read_target(y: object, rows: int, positive: object) -> Target:
    """Number the classes in `y`, with `positive` last if it is given.

    Raises `NormError` unless `y` has a class for each of so many `rows`.
    """
    if y is None:
        raise NormError("this classifier requires y to be passed, but the target y is None")
    name = getattr(y, "name", None)
    name = "" if name is None else one_line(name)
    cells = column_or_1d(y, warn=True)
    if len(cells) != rows:
        raise NormError(f"there are {rows:,} rows, but {len(cells):,} decisions")
    missing = pd.isna(cells)
    if missing.any():
        message = f"the target is missing (NaN) in {missing.sum():,} of {rows:,} rows"
        raise NormError(message, "drop those rows")
    if isinstance(y, pd.Series) and y.dtype.kind in "bi":  # pandas' nullable types come as floats
        cells = np.array(y.tolist())
    assert_all_finite(cells, input_name="y")
    check_classification_targets(cells)
    values, labels = np.unique(cells, return_inverse=True)
    if len(values) > MOST_CLASSES:
        message = f"the target has {len(values):,} classes, and the limit is {MOST_CLASSES}"
        raise NormError(message, "group them, or learn one class against the rest")
    if positive is not None:
        if positive not in values.tolist():
            help = f"the classes are {listing(list(map(str, values)))}"
            raise NormError(f"no row has the class `{positive}`", help)
        if len(values) > 2:
            help = "for one class against the rest, fit on `y == value`"
            raise NormError("`positive` picks one of two classes, but there are more", help)
        if len(values) == 2 and values[0] == positive:
            values, labels = values[::-1], 1 - labels
    return Target(name or "target", values, labels)
