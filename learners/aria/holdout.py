"""Holdout evaluation: fit on some rows of a table, and test on the rest.

A case is a group of rows that belong together, such as the events of one order. Its rows are all
held out or all kept, so that nothing leaks from training into the test.

A model is a graph of arguments, and its size is its number of *edges*. `edge_cost` scales the price
that the search puts on each. Once fitted, `edges_` has the size of each of its graphs, and
`stopped_` says why the search ended early, if it did.
"""

import operator
import time
from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from learners.aria.classifier import AriaClassifier
from learners.aria.data.columns import named_columns
from learners.aria.data.frames import Features, as_pandas
from learners.aria.data.identifiers import case_column, is_identifier
from learners.aria.fitting import INTERRUPTED, Progress
from learners.aria.induction import PRESETS
from norms_dsl import NormError, load_file
from norms_dsl.diagnostics import listing
from reasoner.core.inputs.spelling import one_line
from reasoner.io.files import StrPath
from reasoner.tables.headers import find_columns

CaseChoice = str | Literal[False] | None  # a column, none at all, or whichever is found

_CHEAPER = 0.3  # the price of an edge in the larger graph, over the model's own


class ClassScores(NamedTuple):
    """A model's scores on one class.

    Attributes:
        rows: The number of rows of that class.
        precision: Of the rows predicted to be of it, the share that are. None if there are none.
        recall: Of its rows, the share predicted to be of it. None if there are none.
    """

    rows: int
    precision: float | None
    recall: float | None


class OtherSize(NamedTuple):
    """The size and accuracy of the graph that is learned if `parameter` is set to `value`."""

    parameter: str
    value: float
    edges: int
    training_accuracy: float
    accuracy: float | None


@dataclass(frozen=True)
class HoldoutRun:
    """A model that was fitted on some rows, and its scores on the rest.

    Attributes:
        model: The fitted model.
        training_rows: The number of rows that it learned from.
        training_accuracy: Its accuracy on those.
        held_out_rows: The number of rows held out.
        accuracy: Its accuracy on those, or None if there are none.
        baseline: The accuracy there of the commonest training class, or None likewise.
        warnings: Which columns were left out, identify the cases, or only number the rows.
        classes: Each class's scores on the held-out rows, or else on the training rows.
        smaller: The result with half the edges, if it was asked for and is smaller.
        larger: The result with cheaper edges, if it was asked for and is larger.
    """

    model: AriaClassifier
    training_rows: int
    training_accuracy: float
    held_out_rows: int
    accuracy: float | None
    baseline: float | None
    warnings: list[str]
    classes: dict[Hashable, ClassScores]
    smaller: OtherSize | None = None
    larger: OtherSize | None = None


def hold_out(
    model: AriaClassifier,
    X: Features,
    y: ArrayLike,
    share: float = 0.3,
    seed: int = 0,
    progress: Progress | None = None,
    *,
    sizes: bool = False,
    case: CaseChoice = None,
) -> HoldoutRun:
    """Fit a copy of a model on some rows of a table, and test it on the rest.

    Args:
        model: The model to copy. It is not changed.
        X: The rows.
        y: Each row's class, in order. A row whose class is missing is left out.
        share: The share of each class to hold out.
        seed: Chooses the rows to hold out.
        progress: As for `fit`. If it is given, Ctrl-C ends the search early, and the best graph so
            far is tested.
        sizes: Whether to fit twice more: with half the edges, and with cheaper ones.
        case: The column that says which rows belong to one case. Those are held out together, and
            the column is not learned from. By default it is that of the included file's `case`
            line, or an identifier that repeats. With False, each row stands alone.

    Returns:
        The fitted copy and its scores.

    Raises:
        NormError: If `share` is out of range, or `X` and `y` are not rows and their classes.
    """
    if not isinstance(model, AriaClassifier):
        message = f"`model` must be an `AriaClassifier`, not a `{type(model).__name__}`"
        raise NormError(message, "write `hold_out(AriaClassifier(), X, y)`")
    if not 0 <= share < 1:
        raise NormError(f"the share to hold out is from 0 to under 1, not {share}")
    frame, classes = _numbered_rows(X, y)
    cases = case_columns(frame.loc[classes.index], classes, case, model.include)
    # `fit` leaves identifiers out by itself, but must be told of other columns of cases.
    if hidden := [title for title in cases if not is_identifier(str(title), frame[title])]:
        ignored = [model.ignore] if isinstance(model.ignore, str) else model.ignore
        model = clone(model).set_params(ignore=[*ignored, *hidden])
    training, held_out = _split_cases(classes, frame.loc[classes.index, cases], share, seed)
    started = time.monotonic()
    run = _run(clone(model), frame, training, held_out, progress)
    run = replace(run, warnings=[*run.warnings, *case_warnings(cases, "case=False")])
    if not sizes or run.model.stopped_:
        return run

    def refit(
        parameter: str, value: float, compare: Callable[[int, int], bool]
    ) -> OtherSize | None:
        """Fit with one parameter changed. None unless it finishes and its size passes `compare`."""
        other = clone(model).set_params(**{parameter: value})
        if model.time_limit is not None:  # all three fits share it
            other.set_params(time_limit=max(1e-9, started + model.time_limit - time.monotonic()))
        found = _run(other, frame, training, held_out, progress)
        if other.stopped_ == INTERRUPTED:
            raise KeyboardInterrupt
        if other.stopped_ or not compare(other.n_edges_, run.model.n_edges_):
            return None
        return OtherSize(parameter, value, other.n_edges_, found.training_accuracy, found.accuracy)

    with _catching_ctrl_c(progress):
        if half := max(run.model.edges_) // 2:
            run = replace(run, smaller=refit("max_edges", half, operator.lt))
        preset = PRESETS[model.preset]
        edge_cost = preset.edge_cost if model.edge_cost is None else model.edge_cost
        has_room = min(run.model.edges_) < (model.max_edges or preset.max_edges)
        if edge_cost and has_room and not model.exact and run.training_accuracy < 1:
            lower_cost = float(f"{edge_cost * _CHEAPER:.3g}")
            run = replace(run, larger=refit("edge_cost", lower_cost, operator.gt))
    return run


def _numbered_rows(X: Any, y: Any) -> tuple[pd.DataFrame, pd.Series]:
    """Return a user's rows and classes indexed by row number, with missing classes dropped."""
    for name, given in (("X", X), ("y", y)):
        if isinstance(given, str) or not hasattr(given, "__len__"):
            message = f"`{name}` must have an entry for each row, but is a `{type(given).__name__}`"
            raise NormError(message, "`read_decisions(path, target)` reads both from a file")
    if len(X) != len(y):
        raise NormError(f"there are {len(X):,} rows, but {len(y):,} decisions")
    frame = as_pandas(X)
    if not isinstance(frame, pd.DataFrame):
        frame = pd.DataFrame(frame).add_prefix("x")
    return frame.reset_index(drop=True), pd.Series(as_pandas(y)).reset_index(drop=True).dropna()


def _catching_ctrl_c(progress: Progress | None) -> AbstractContextManager[None]:
    """Return a context that swallows Ctrl-C, but only if a user is watching the progress."""
    return suppress(KeyboardInterrupt) if progress else nullcontext()


def _run(
    model: AriaClassifier,
    X: pd.DataFrame,
    training: pd.Series,
    held_out: pd.Series,
    progress: Progress | None,
) -> HoldoutRun:
    """Fit the model and score it. `training` and `held_out` are classes, indexed like `X`."""
    with _catching_ctrl_c(progress):
        model.fit(X.loc[training.index], training, progress)
    if not hasattr(model, "optimal_"):  # Ctrl-C came before there was any graph
        raise KeyboardInterrupt
    rows = [*training.index, *held_out.index]
    predicted = pd.Series(model.predict(X.loc[rows]), rows)
    tested = training if held_out.empty else held_out
    is_right = predicted[tested.index] == tested
    classes = {
        label: ClassScores(
            int((tested == label).sum()),
            precision=_share(is_right[predicted[tested.index] == label]),
            recall=_share(is_right[tested == label]),
        )
        for label in model.classes_.tolist()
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
    """Return the share of the flags that are true, or None if there are no flags."""
    return float(flags.mean()) if len(flags) else None


def _split(classes: pd.Series, share: float, seed: int) -> tuple[pd.Series, pd.Series]:
    """Split the rows into training and held-out ones: `share` of each class, rounded down."""
    shuffled = classes.sample(frac=1, random_state=np.random.default_rng(seed))
    groups = shuffled.groupby(shuffled)
    is_held = groups.cumcount() + 1 <= groups.transform("size") * share
    return shuffled[~is_held].sort_index(), shuffled[is_held].sort_index()


def _split_cases(
    classes: pd.Series, keys: pd.DataFrame, share: float, seed: int
) -> tuple[pd.Series, pd.Series]:
    """Like `_split`, but keep rows with the same `keys` together, under their last row's class."""
    if keys.columns.empty:
        return _split(classes, share, seed)
    cases = keys.astype(str).groupby(list(keys), sort=False, dropna=False).ngroup()
    _, held_cases = _split(classes.groupby(cases).last(), share, seed)
    is_held = cases.isin(held_cases.index)
    return classes[~is_held], classes[is_held]


def case_columns(
    X: pd.DataFrame, y: pd.Series, case: CaseChoice, include: StrPath | None
) -> list[Hashable]:
    """Return the columns that say which rows belong to one case. `case` is as for `hold_out`."""
    if case is False:
        return []
    titles = list(map(one_line, X.columns))
    if case is not None:
        return [X.columns[titles.index(name)] for name in named_columns(titles, [case])]
    declared = find_columns(titles, load_file(include).timeline.case) if include else {}
    if declared:
        return [X.columns[place] for place in declared.values()]
    found = case_column(X, y)
    return [title for title in X.columns if str(title) == found]


def case_warnings(cases: Sequence[Hashable], option: str) -> list[str]:
    """Return a warning that these columns group the rows. `option` is how to turn that off."""
    if not cases:
        return []
    return [
        f"rows with the same {listing(list(map(str, cases)))} are one case, and are held out "
        f"together; give `{option}` if each row stands alone"
    ]


def column_warnings(X: pd.DataFrame, used: list[str], left_out: dict[str, str]) -> list[str]:
    """Return a warning for each column that was left out, or is used but counts up by 1."""
    warnings = [f"left out `{column}`: {reason}" for column, reason in left_out.items()]
    if len(X) < 10:  # so few numbers may count up by chance
        return warnings
    advice = "numbers the rows; if it is no reason for a decision, `--ignore` it"
    for column, numbers in X.filter(used).select_dtypes("number").items():
        if (numbers.diff()[1:] == 1).all():
            warnings.append(f"`{column}` {advice}")
    return warnings
