"""Learning from one split of a table, and how well the graph decides the rows held out."""

import operator
import time
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from learners.aria.classifier import AriaClassifier
from learners.aria.data.columns import named_columns
from learners.aria.data.frames import as_pandas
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
    case: CaseChoice = None,
) -> HoldoutRun:
    """Fit a copy of `model` on the rows of `X`, but for this `share` of each class, and test it on
    those.

    `y` has each row's class, in order; a row whose class is missing is left out. `seed` picks the
    rows. With `progress`, which is as for `fit`, Ctrl-C ends the search early, and the best graph
    so far is tested. `sizes` fits twice more: with half the edges, and with cheaper ones.

    The rows of one case are all held out, or none is. `case` names the column that shows the cases,
    which is then not learned from. By default it is that of the included file's `case` line, or an
    identifier that repeats. With `case=False`, each row is a case of its own.
    """
    if not 0 <= share < 1:
        raise NormError(f"the share to hold out is from 0 to under 1, not {share}")
    if len(X) != len(y):
        raise NormError(f"there are {len(X):,} rows, but {len(y):,} decisions")
    X, y = as_pandas(X), as_pandas(y)
    X = (X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).add_prefix("x")).reset_index(
        drop=True
    )
    y = pd.Series(y).reset_index(drop=True).dropna()
    cases = case_columns(X.loc[y.index], y, case, model.include)
    if hidden := [title for title in cases if not is_identifier(str(title), X[title])]:
        ignored = [model.ignore] if isinstance(model.ignore, str) else model.ignore
        model = clone(model).set_params(ignore=[*ignored, *hidden])
    training, held_out = _split_cases(y, X.loc[y.index, cases], share, seed)
    started = time.monotonic()
    run = _run(clone(model), X, training, held_out, progress)
    run = replace(run, warnings=[*run.warnings, *case_warnings(cases, "case=False")])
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


def _split_cases(
    classes: pd.Series, keys: pd.DataFrame, share: float, seed: int
) -> tuple[pd.Series, pd.Series]:
    """As `_split`, but rows with the same `keys` stay together. A case has its last row's class."""
    if keys.columns.empty:
        return _split(classes, share, seed)
    cases = keys.astype(str).groupby(list(keys), sort=False, dropna=False).ngroup()
    _, held_cases = _split(classes.groupby(cases).last(), share, seed)
    is_held = cases.isin(held_cases.index)
    return classes[~is_held], classes[is_held]


def case_columns(
    X: pd.DataFrame, y: pd.Series, case: CaseChoice, include: StrPath | None
) -> list[Hashable]:
    """The columns of `X` that show which rows belong to one case. See `hold_out`."""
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
    """What to say of the columns that show the cases. `option` is the way to have none."""
    if not cases:
        return []
    return [
        f"rows with the same {listing(list(map(str, cases)))} are one case, and are held out "
        f"together; give `{option}` if each row stands alone"
    ]


def column_warnings(X: pd.DataFrame, used: list[str], left_out: dict[str, str]) -> list[str]:
    """Why some columns of `X` were `left_out`, and which of those `used` only number the rows."""
    warnings = [f"left out `{column}`: {reason}" for column, reason in left_out.items()]
    advice = "numbers the rows; if it is no reason for a decision, `--ignore` it"
    numbers: Any = X.filter(used).select_dtypes("number") if len(X) > 9 else {}
    return warnings + [f"`{n}` {advice}" for n, x in numbers.items() if (x.diff()[1:] == 1).all()]
