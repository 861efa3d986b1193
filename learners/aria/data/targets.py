"""The decisions to learn, as classes."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, column_or_1d

from norms_dsl.diagnostics import NormError, listing
from reasoner.core.inputs.spelling import one_line

MOST_CLASSES = 50


class Target(NamedTuple):
    """Row r is of the class `values[labels[r]]`. Of two classes, the second is the positive one."""

    name: str
    values: NDArray[Any]
    labels: NDArray[np.intp]

    @property
    def texts(self) -> list[str]:
        values = self.values.tolist()
        return [str(one).lower() if isinstance(one, bool) else str(one) for one in values]


def read_target(y: Any, rows: int, positive: Any) -> Target:
    if y is None:
        raise NormError("this classifier requires y to be passed, but the target y is None")
    name = getattr(y, "name", None)
    name = "" if name is None else one_line(name)
    cells = column_or_1d(y, warn=True)
    if len(cells) != rows:
        raise NormError(f"there are {rows:,} rows, but {len(cells):,} decisions")
    if (missing := pd.isna(cells)).any():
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
