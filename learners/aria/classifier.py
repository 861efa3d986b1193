"""ARIA as a scikit-learn estimator. It predicts by auditing its own `.norm` file."""

import os
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import lru_cache
from numbers import Integral, Real
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

from learners.aria.chances import DEPTH, Chances, Ways
from learners.aria.data.columns import choose_columns, named_columns, titles_of
from learners.aria.data.frames import as_pandas
from learners.aria.data.targets import read_target
from learners.aria.data.weights import weigh
from learners.aria.fitting import INTERRUPTED, Fitting, Progress
from learners.aria.induction import PRESETS, Settings
from learners.aria.theory import Stake, Theory
from norms_dsl import NormError, load_file, load_text
from norms_dsl.syntax.statements import Input
from reasoner import Judge
from reasoner.core.inputs.kinds import typed
from reasoner.core.inputs.spelling import loose
from reasoner.explain.drawing import debate_to_dot
from reasoner.explain.explanation import Explanation
from reasoner.io import notebook
from reasoner.io.dot import draw
from reasoner.io.files import StrPath, relative_path, write_text
from reasoner.tables.headers import match_columns
from reasoner.tables.inference import read_column, widen

_judge = lru_cache(8)(Judge.from_text)


class AriaClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Learns a small graph of arguments whose target is `in` on the positive rows.

    `preset` is `"default"`, or the thesis's `"aria"`, `"n-aria"` or `"bipolar"`. Of two classes,
    `positive` is the one that the target accepts. The columns in `ignore` are not learned from.
    `edge_cost` multiplies the price of an edge, and `bins` cuts each number into equal intervals.
    A search takes up to `iterations` steps among graphs of up to `max_edges` edges for a class,
    within `time_limit` seconds; `exact` finds the best tree of at most that many edges. `include`
    is the `.norm` file that the graph will join as a stakeholder. `class_weight` is `"balanced"`,
    or maps classes to what an error on one of their rows counts for.

    >>> rows = pd.DataFrame({"bird": [True, True, False] * 9, "penguin": [False, True, False] * 9})
    >>> model = AriaClassifier().fit(rows, rows["bird"] & ~rows["penguin"])
    >>> model.n_edges_, model.predict(rows[:3]).tolist()
    (2, [True, False, False])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "preset": [StrOptions(set(PRESETS))],
        "edge_cost": [None, Interval(Real, 0, None, closed="left")],
        "bins": [None, Interval(Integral, 2, 100, closed="both")],
        "iterations": [Interval(Integral, 1, None, closed="left")],
        "class_weight": [None, dict, StrOptions({"balanced"})],
        "max_edges": [None, Interval(Integral, 1, None, closed="left")],
        "exact": [None, Interval(Integral, 1, 30, closed="both")],
        "time_limit": [None, Interval(Real, 0, None, closed="right")],
        "include": [None, str, os.PathLike],
    }

    def __init__(
        self,
        preset: str = "default",
        *,
        positive: Any = None,
        ignore: Collection[Any] = (),
        edge_cost: float | None = None,
        bins: int | None = None,
        iterations: int = 100,
        max_edges: int | None = None,
        exact: int | None = None,
        time_limit: float | None = None,
        include: StrPath | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
    ) -> None:
        self.preset = preset
        self.positive = positive
        self.ignore = ignore
        self.edge_cost = edge_cost
        self.bins = bins
        self.iterations = iterations
        self.max_edges = max_edges
        self.exact = exact
        self.time_limit = time_limit
        self.include = include
        self.class_weight = class_weight

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def fit(
        self, X: Any, y: Any, progress: Progress | None = None, *, sample_weight: Any = None
    ) -> Self:
        """Learn from the rows `X` and their classes `y`, and return the model.

        `sample_weight` says what an error on each row counts for. `progress(share, errors, edges)`
        is called often. On Ctrl-C, the model keeps the best graph so far, and the interrupt goes
        on.
        """
        self._validate_params()
        if progress is not None and not callable(progress):
            raise NormError("`progress` must be a function", "give weights as `sample_weight=`")
        base = None if self.include is None else load_file(self.include)
        settings = self._settings(base.semantics if base else "grounded")
        frame = self._frame(X, reset=True)
        target = read_target(as_pandas(y), len(frame), self.positive)
        weights = weigh(target, sample_weight, self.class_weight)
        self._titles, counts = titles_of(frame, base), weights.each > 0
        ignored = [self.ignore] if isinstance(self.ignore, str) else self.ignore
        frame = frame.set_axis(self._titles, axis=1)[counts]
        frame = frame.drop(columns=named_columns(self._titles, ignored))
        labels, weights = target.labels[counts], weights._replace(each=weights.each[counts])
        columns, self.left_out_ = choose_columns(frame, labels, base)

        fitting = Fitting(columns, labels, weights, settings, self.time_limit, progress)
        with threadpool_limits(1):  # on such small matrices, threads only wait for a busy core
            cases = fitting.cases(target.texts)
        self.stopped_, self.classes_ = fitting.stopped, np.sort(target.values)
        self._theory = Theory(target.name, list(cases.values()), len(labels), 0, self.stopped_)
        # An audit tells `Age` from `age` only if the file declares both.
        used = set(map(loose, self._theory.columns))
        self._inputs = [input for name, (input, _) in columns.items() if loose(name) in used]
        places = np.searchsorted(self.classes_, target.values)
        self._outcomes = places[[0, -1] if len(cases) == 1 else list(cases)]
        ways = self._ways(frame)
        self._chances = Chances(ways, places[labels], weights, len(places))
        self._theory = replace(self._theory, errors=int((ways.classes != places[labels]).sum()))
        self.columns_ = [name for name in columns if name in self._theory.columns]
        self.edges_ = [len(case.graph) for case in cases.values()]
        self.n_edges_ = sum(self.edges_)
        self.optimal_ = None if self.exact is None else self.stopped_ is None
        if self.stopped_ == INTERRUPTED:
            raise KeyboardInterrupt
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each row of `X`. A value that `fit` never saw counts as a missing one."""
        ways = self._ways(self._named(X))
        return np.asarray(self.classes_.take(ways.classes))

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """For each row of `X`, the chance of each of `classes_`: its smoothed share among the
        training rows that the same arguments decided. The predicted class has the highest.
        """
        ways = self._ways(self._named(X))
        return self._chances.of(ways)

    def _ways(self, frame: pd.DataFrame) -> Ways:
        """How the model's own file decides these rows."""
        judge, targets = self._judge_of(frame)
        labels = judge.audit(frame[list(judge.program.inputs)], arguments=True)

        def accepted(names: list[str]) -> NDArray[np.bool_]:
            columns = [labels[f"label.{name}"] == "in" for name in names]
            return np.array(columns, np.bool_).reshape(len(names), len(frame)).T

        of_targets = accepted(targets)
        cases = of_targets[:, 0].astype(int) if len(targets) == 1 else of_targets.argmax(axis=1)
        # Only the graph of the class that a row gets bears on it; or all, if it gets the last.
        deciding = cases[:, None] if len(targets) > 1 else np.zeros((len(frame), 1), int)
        levels = []
        for level in self._theory.levels(DEPTH):
            owners, names = (list(one) for one in zip(*level, strict=True))
            bears = (deciding == owners) | (deciding == len(targets) - 1)
            levels.append(accepted(names) & bears)
        return Ways(self._outcomes[cases], levels)

    def to_norm(
        self,
        X: Any = None,
        *,
        stakeholder: str | None = None,
        excuses: str | None = None,
        folder: StrPath = ".",
    ) -> str:
        """The model as a `.norm` file, whose inputs also admit the choices and gaps of `X`.

        With `stakeholder` and `excuses`, it includes the base, by its path from `folder`.
        """
        check_is_fitted(self)
        inputs = self._inputs if X is None else self._widened(self._named(X))
        if stakeholder is None and excuses is None:
            return self._theory.alone(inputs)[0]
        if stakeholder is None or excuses is None or self.include is None:
            raise NormError("a stakeholder needs all of `include`, `stakeholder` and `excuses`")
        include = Path(relative_path(os.path.realpath(self.include), os.path.realpath(folder)))
        stake = Stake(stakeholder, excuses, load_file(self.include), include.as_posix())
        text = self._theory.as_stakeholder(inputs, stake)
        load_text(text, name=os.path.join(os.path.realpath(folder), "<learned>"))
        return text

    def save(self, path: StrPath, X: Any = None, **stake: str | None) -> None:
        """Write `to_norm` to a file."""
        text = self.to_norm(X, folder=Path(os.path.realpath(path)).parent, **stake)
        write_text(path, text)

    def explain(self, row: Any) -> Explanation:
        """Why one row gets its class. It is a Series, a mapping, or a sequence of cells."""
        check_is_fitted(self)
        if isinstance(row := as_pandas(row), pd.DataFrame) and len(row) == 1:
            row = row.iloc[0]
        if not isinstance(row, Mapping) and np.ndim(row) != 1:
            raise NormError("`explain` takes the cells of one row", "such as `X.iloc[3]`")
        if isinstance(row, Mapping | pd.Series) and hasattr(self, "feature_names_in_"):
            titles, cells = list(row.keys()), [cell for _, cell in row.items()]
            places = match_columns(titles, [input.name for input in self._inputs])
            frame = pd.DataFrame({name: [cells[place]] for name, place in places.items()}, [0])
        else:
            cells = list(row.values() if isinstance(row, Mapping) else row)
            if len(cells) != len(self._titles):
                raise NormError(f"a row has {len(self._titles)} cells, not {len(cells)}")
            frame = pd.DataFrame([cells], columns=self._titles)
        judge, targets = self._judge_of(frame)
        facts = {
            name: typed(input).to_python(read_column(input, frame[name])[0].item())
            for name, input in judge.program.inputs.items()
        }
        labels = judge(facts).arguments
        return judge.explain(next((t for t in targets if labels[t] == "in"), targets[0]), facts)

    def draw(self, path: StrPath, **stake: str | None) -> None:
        """Save a picture of the universal graph. A row's contextual one is `explain(row).draw`."""
        draw(self.to_dot(**stake), path)

    def to_dot(self, stakeholder: str | None = None, excuses: str | None = None) -> str:
        """The learned graph for Graphviz. `stakeholder` and `excuses` are as for `to_norm`."""
        program = load_text(self.to_norm(stakeholder=stakeholder, excuses=excuses))
        newest = program.sources[-1]
        names = [name for name, some in program.arguments.items() if some[0].span.source is newest]
        return debate_to_dot(program, [*names, excuses] if excuses else names, None)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    def _repr_html_(self) -> str:
        """In a notebook, a fitted model shows its graph and its file."""
        parts = [notebook.text(repr(self))]
        if hasattr(self, "n_edges_"):
            parts += [notebook.picture(self.to_dot()), notebook.text(self.to_norm())]
        return notebook.page(*parts)

    def _settings(self, semantics: str) -> Settings:
        settings = PRESETS[self.preset]
        if semantics == "preferred" and settings.moves:
            if "supports" in settings.moves.verbs:
                raise NormError("the included file has preferred semantics, which has no supports")
            # Without cycles, the two semantics agree.
            settings = replace(settings, moves=replace(settings.moves, cycles=False))
        max_edges = self.max_edges or settings.max_edges
        return replace(
            settings,
            edge_cost=settings.edge_cost if self.edge_cost is None else self.edge_cost,
            bins=self.bins or settings.bins,
            iterations=self.iterations,
            max_edges=min(self.exact or max_edges, max_edges),
            exact=self.exact is not None,
        )

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        if isinstance(X := as_pandas(X), pd.DataFrame):
            validate_data(self, X, reset=reset, skip_check_array=True)
            if reset and X.empty:
                raise NormError(f"there are no {'columns' if len(X) else 'rows'} to learn from")
            return X
        if isinstance(X, list):  # or NumPy would make text of the numbers beside a word
            X = np.array(X, object)
        cells = validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False)
        return pd.DataFrame(cells, columns=[f"x{n}" for n in range(cells.shape[1])])

    def _named(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        return self._frame(X, reset=False).set_axis(self._titles, axis=1)

    def _widened(self, frame: pd.DataFrame) -> list[Input]:
        return [widen(input, frame[input.name]) for input in self._inputs]

    def _judge_of(self, frame: pd.DataFrame) -> tuple[Judge, list[str]]:
        text, targets = self._theory.alone(self._widened(frame))
        return _judge(text), targets
