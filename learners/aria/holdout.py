"""Learning from one split of a table, and how well the graph decides the rows held out."""

import operator
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from learners.aria.classifier import AriaClassifier
from learners.aria.fitting import INTERRUPTED, Progress
from learners.aria.induction import PRESETS
from norms_dsl import NormError

_CHEAPER = 0.3  # the price of an edge in the larger graph, over the model's own


class ClassScores(NamedTuple):
    """For one class: its `rows`; its `precision`, the share that is right of the rows which the
    model gives it, or None if there are none; and its `recall`, the share of its rows that get it.
    """

    rows: int
    precision: float | None
    recall: float | None


class OtherSize(NamedTuple):
    """What the model learns from the same rows if one `parameter` has another `value`."""

    parameter: str
    value: float
    edges: int
    training_accuracy: float
    accuracy: float | None


@dataclass(frozen=True)
class HoldoutRun:
    """A `model` that was fitted on some rows, and tested on the rest.

    `accuracy` is on the held-out rows, and `baseline` is what the commonest class of the training
    rows scores there. Both are None if no row was held out. `classes` has each one's scores on the
    held-out rows, or else on the training rows. `smaller` and `larger` are other graphs, if they
    were asked for and there are any. `warnings` say which columns were left out, and which of those
    in use only number the rows.
    """

    model: AriaClassifier
    training_rows: int
    training_accuracy: float
    held_out_rows: int
    accuracy: float | None
    baseline: float | None
    warnings: list[str]
    classes: dict[Any, ClassScores]
    smaller: OtherSize | None = None
    larger: OtherSize | None = None


def hold_out(
    model: AriaClassifier,
    X: Any,
    y: Any,
    share: float = 0.3,
    seed: int = 0,
    progress: Progress | None = None,
    *,
    sizes: bool = False,
) -> HoldoutRun:
    """Fit a copy of `model` on the rows of `X`, but for this `share` of each class, and test it on
    those.

    `y` has each row's class, in order; a row whose class is missing is left out. `seed` picks the
    rows. With `progress`, which is as for `fit`, Ctrl-C ends the search early, and the best graph
    so far is tested. `sizes` fits twice more: with half the edges, and with cheaper ones.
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
    started = time.monotonic()
    run = _run(clone(model), X, training, held_out, progress)
    if not sizes or run.model.stopped_:
        return run

    def refit(
        parameter: str, value: float, is_other: Callable[[int, int], bool]
    ) -> OtherSize | None:
        other = clone(model).set_params(**{parameter: value})
        if model.time_limit is not None:  # all three fits share it
            other.set_params(time_limit=max(1e-9, started + model.time_limit - time.monotonic()))
        found = _run(other, X, training, held_out, progress)
        if other.stopped_ == INTERRUPTED:
            raise KeyboardInterrupt
        if other.stopped_ or not is_other(other.n_edges_, run.model.n_edges_):
            return None
        return OtherSize(parameter, value, other.n_edges_, found.training_accuracy, found.accuracy)

    with suppress(*[KeyboardInterrupt] * bool(progress)):
        if half := max(run.model.edges_) // 2:
            run = replace(run, smaller=refit("max_edges", half, operator.lt))
        preset = PRESETS[model.preset]
        edge_cost = preset.edge_cost if model.edge_cost is None else model.edge_cost
        has_room = min(run.model.edges_) < (model.max_edges or preset.max_edges)
        if edge_cost and has_room and not model.exact and run.training_accuracy < 1:
            run = replace(
                run, larger=refit("edge_cost", float(f"{edge_cost * _CHEAPER:.3g}"), operator.gt)
            )
    return run


def _run(
    model: AriaClassifier,
    X: pd.DataFrame,
    training: pd.Series,
    held_out: pd.Series,
    progress: Progress | None,
) -> HoldoutRun:
    with suppress(*[KeyboardInterrupt] * bool(progress)):
        model.fit(X.loc[training.index], training, progress)
    if not hasattr(model, "optimal_"):  # it came before there was any graph
        raise KeyboardInterrupt
    rows = [*training.index, *held_out.index]
    predicted = pd.Series(model.predict(X.loc[rows]), rows)
    tested = training if held_out.empty else held_out
    is_right = predicted[tested.index] == tested
    classes = {
        one: ClassScores(
            int((tested == one).sum()),
            precision=_share(is_right[predicted[tested.index] == one]),
            recall=_share(is_right[tested == one]),
        )
        for one in model.classes_.tolist()
    }
    return HoldoutRun(
        model,
        training_rows=len(training),
        training_accuracy=float((predicted[training.index] == training).mean()),
        held_out_rows=len(held_out),
        accuracy=None if held_out.empty else _share(is_right),
        baseline=_share(held_out == training.mode()[0]),
        warnings=column_warnings(X, model.columns_, model.left_out_),
        classes=classes,
    )


def _share(flags: pd.Series) -> float | None:
    return float(flags.mean()) if len(flags) else None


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
