"""Learning from one split of a table, and how well the graph decides the rows held out."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from learners.aria.classifier import AriaClassifier
from learners.aria.fitting import Progress
from norms_dsl import NormError


@dataclass(frozen=True)
class HoldoutRun:
    """A `model` that was fitted on some rows, and tested on the rest.

    `accuracy` is on the held-out rows, and `baseline` is what the commonest class of the training
    rows scores there. Both are None if no row was held out. `warnings` say which columns were left
    out, and which of those in use only number the rows.
    """

    model: AriaClassifier
    training_rows: int
    training_accuracy: float
    held_out_rows: int
    accuracy: float | None
    baseline: float | None
    warnings: list[str]


def hold_out(
    model: AriaClassifier,
    X: Any,
    y: Any,
    share: float = 0.3,
    seed: int = 0,
    progress: Progress | None = None,
) -> HoldoutRun:
    """Fit a copy of `model` on the rows of `X`, but for this `share` of each class, and test it on
    those.

    `y` has each row's class, in order; a row whose class is missing is left out. `seed` picks the
    rows. With `progress`, which is as for `fit`, Ctrl-C ends the search early, and the best graph
    so far is tested.
    """
    if not 0 <= share < 1:
        raise NormError(f"the share to hold out is from 0 to under 1, not {share}")
    if len(X) != len(y):
        raise NormError(f"there are {len(X):,} rows, but {len(y):,} decisions")
    X = (X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).add_prefix("x")).reset_index(
        drop=True
    )
    y = pd.Series(y).reset_index(drop=True).dropna()
    training, held_out = _split(y, share, seed)
    model = clone(model)
    with suppress(*[KeyboardInterrupt] * bool(progress)):
        model.fit(X.loc[training.index], training, progress)
    if not hasattr(model, "optimal_"):  # it came before there was any graph
        raise KeyboardInterrupt

    def accuracy(classes: pd.Series) -> float:
        return float((model.predict(X.loc[classes.index]) == classes).mean())

    warnings = column_warnings(X, model.columns_, model.left_out_)
    figures = len(training), accuracy(training), len(held_out)
    if held_out.empty:
        return HoldoutRun(model, *figures, None, None, warnings)
    baseline = float((held_out == training.mode()[0]).mean())
    return HoldoutRun(model, *figures, accuracy(held_out), baseline, warnings)


def _split(classes: pd.Series, share: float, seed: int) -> tuple[pd.Series, pd.Series]:
    """The rows to learn from, and those held out: this share of each class, rounded down."""
    shuffled = classes.sample(frac=1, random_state=np.random.default_rng(seed))
    groups = shuffled.groupby(shuffled)
    is_held = groups.cumcount() + 1 <= groups.transform("size") * share
    return shuffled[~is_held].sort_index(), shuffled[is_held].sort_index()


def column_warnings(X: pd.DataFrame, used: list[str], left_out: dict[str, str]) -> list[str]:
    """Why some columns of `X` were `left_out`, and which of those `used` only number the rows."""
    warnings = [f"left out `{column}`: {reason}" for column, reason in left_out.items()]
    advice = "numbers the rows; if it is no reason for a decision, `--ignore` it"
    numbers: Any = X.filter(used).select_dtypes("number") if len(X) > 9 else {}
    return warnings + [f"`{n}` {advice}" for n, x in numbers.items() if (x.diff()[1:] == 1).all()]
