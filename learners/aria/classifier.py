"""ARIA as a scikit-learn estimator.

The model is a graph of arguments. Each argument has a condition on one column, and the target is
the argument that stands for a class: a row gets the class if the target is accepted (labelled
`in`). To predict, the model writes its graph as a `.norm` file and audits the rows with that file.
"""

import os
from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from functools import lru_cache
from numbers import Integral, Real
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

from learners.aria.chances import DEPTH, Chances, Predictions
from learners.aria.data.columns import choose_columns, named_columns, titles_of
from learners.aria.data.frames import Features, as_pandas
from learners.aria.data.targets import read_target
from learners.aria.data.weights import ClassWeight, weigh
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

_cached_judge = lru_cache(8)(Judge.from_text)


class AriaClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Learns a small graph of arguments whose target is accepted on the positive rows.

    Args:
        preset: The search: `"default"`, or the thesis's `"aria"`, `"n-aria"` or `"bipolar"`.
        positive: Of two classes, the one that the target accepts. By default it is the one that
            sorts last.
        ignore: Columns not to learn from.
        edge_cost: Multiplies the price of an edge, so a higher one gives a smaller graph.
        bins: Cut each numeric column into this many intervals of equal width.
        iterations: The most steps that a search takes.
        max_edges: The most edges in the graph of one class.
        exact: Find the best tree of at most this many edges.
        time_limit: Stop after this many seconds, with the best graph so far.
        include: The `.norm` file that the graph will join as a stakeholder.
        class_weight: `"balanced"`, or a mapping from each class to the weight of its rows.

    Attributes:
        classes_: The classes, sorted.
        columns_: The columns that the graph uses.
        left_out_: The reason for each column that could not be learned from.
        edges_: The number of edges in each class's graph. Two classes share one graph.
        n_edges_: The total number of edges.
        stopped_: Why the search ended early, or None if it did not.
        optimal_: Whether `exact` proved its tree the best, or None without `exact`.

    >>> rows = pd.DataFrame({"bird": [True, True, False] * 9, "penguin": [False, True, False] * 9})
    >>> model = AriaClassifier().fit(rows, rows["bird"] & ~rows["penguin"])
    >>> model.n_edges_, model.predict(rows[:3]).tolist()
    (2, [True, False, False])
    """

    _parameter_constraints: ClassVar[dict[str, list[object]]] = {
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
        positive: Hashable | None = None,
        ignore: Collection[Hashable] = (),
        edge_cost: float | None = None,
        bins: int | None = None,
        iterations: int = 100,
        max_edges: int | None = None,
        exact: int | None = None,
        time_limit: float | None = None,
        include: StrPath | None = None,
        class_weight: ClassWeight = None,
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

    def __sklearn_tags__(self) -> Tags:
        """Tell scikit-learn that missing values, text and categories are allowed."""
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def fit(
        self,
        X: Features,
        y: ArrayLike,
        progress: Progress | None = None,
        *,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn a graph from rows and their classes.

        Args:
            X: The rows: a DataFrame of pandas, polars or Arrow, or an array.
            y: The class of each row.
            progress: Called often, with the share of the work that is done and the errors and edges
                of the best graph so far.
            sample_weight: The weight of each row. Rows of weight 0 are left out.

        Returns:
            The model itself.

        Raises:
            NormError: If the rows, the classes or the weights cannot be learned from.
            KeyboardInterrupt: On Ctrl-C. The model keeps the best graph so far.
        """
        self._validate_params()
        if progress is not None and not callable(progress):
            raise NormError("`progress` must be a function", "give weights as `sample_weight=`")
        base = None if self.include is None else load_file(self.include)
        settings = self._settings(base.semantics if base else "grounded")
        frame = self._validated_frame(X, reset=True)
        target = read_target(as_pandas(y), len(frame), self.positive)
        weights = weigh(target, sample_weight, self.class_weight)

        self._titles = titles_of(frame, base)
        has_weight = weights.each > 0
        ignored = [self.ignore] if isinstance(self.ignore, str) else self.ignore
        frame = frame.set_axis(self._titles, axis=1)[has_weight]
        frame = frame.drop(columns=named_columns(self._titles, ignored))
        labels = target.labels[has_weight]
        weights = weights._replace(each=weights.each[has_weight])
        columns, self.left_out_ = choose_columns(frame, labels, base)

        fitting = Fitting(columns, labels, weights, settings, self.time_limit, progress)
        with threadpool_limits(1):  # on such small matrices, threads only wait for a busy core
            graphs = fitting.learn_graphs(target.texts)
        self.stopped_ = fitting.stopped
        self.classes_ = np.sort(target.values)
        self._theory = Theory(
            target.name, list(graphs.values()), rows=len(labels), errors=0, stopped=self.stopped_
        )
        # An audit tells `Age` from `age` only if the file declares both.
        used = set(map(loose, self._theory.columns))
        self._inputs = [input for name, (input, _) in columns.items() if loose(name) in used]

        # `_outcomes` maps a graph's position to an index in `classes_`. With one graph, it
        # maps 0 (rejected) and 1 (accepted).
        index_of_label = np.searchsorted(self.classes_, target.values)
        self._outcomes = index_of_label[[0, -1] if len(graphs) == 1 else list(graphs)]
        predictions = self._predict(frame)
        truth = index_of_label[labels]
        self._chances = Chances(predictions, truth, weights, len(self.classes_))
        self._theory = replace(self._theory, errors=int((predictions.classes != truth).sum()))

        self.columns_ = [name for name in columns if name in self._theory.columns]
        self.edges_ = [len(learned.graph) for learned in graphs.values()]
        self.n_edges_ = sum(self.edges_)
        self.optimal_ = None if self.exact is None else self.stopped_ is None
        if self.stopped_ == INTERRUPTED:
            raise KeyboardInterrupt
        return self

    def predict(self, X: Features) -> NDArray[Any]:
        """Return the class of each row of `X`. A value that `fit` never saw counts as missing."""
        predictions = self._predict(self._with_titles(X))
        return np.asarray(self.classes_.take(predictions.classes))

    def predict_proba(self, X: Features) -> NDArray[np.float64]:
        """Estimate the probability of each class for each row of `X`.

        Returns:
            A matrix with a column for each of `classes_`. An entry is the class's smoothed share
            among the training rows that the same arguments decided. The predicted class always has
            the highest.
        """
        predictions = self._predict(self._with_titles(X))
        return self._chances.estimate(predictions)

    def _predict(self, frame: pd.DataFrame) -> Predictions:
        """Audit the rows with the model's `.norm` file, for their classes and arguments."""
        judge, targets = self._judge_for(frame)
        labels = judge.audit(frame[list(judge.program.inputs)], arguments=True)

        def accepted(names: list[str]) -> NDArray[np.bool_]:
            """Return whether each of these arguments is accepted, by row and argument."""
            columns = [labels[f"label.{name}"] == "in" for name in names]
            return np.array(columns, np.bool_).reshape(len(names), len(frame)).T

        accepted_targets = accepted(targets)
        if len(targets) == 1:
            outcomes = accepted_targets[:, 0].astype(int)
            deciding = np.zeros((len(frame), 1), int)
        else:
            outcomes = accepted_targets.argmax(axis=1)
            deciding = outcomes[:, None]
        # Only the graph of the class that a row gets bears on it; or all, if it gets the last.
        levels = []
        for level in self._theory.arguments_by_depth(DEPTH):
            owners = [position for position, _ in level]
            is_relevant = (deciding == owners) | (deciding == len(targets) - 1)
            levels.append(accepted([name for _, name in level]) & is_relevant)
        return Predictions(self._outcomes[outcomes], levels)

    def to_norm(
        self,
        X: Features | None = None,
        *,
        stakeholder: str | None = None,
        excuses: str | None = None,
        folder: StrPath = ".",
    ) -> str:
        """Return the model as the text of a `.norm` file.

        Args:
            X: More rows that the file must be able to read. Its inputs then also admit their
                choices and missing values.
            stakeholder: Write the graph as a stakeholder of this name, in a file that includes the
                model's `include`.
            excuses: The norm of the included file that the stakeholder's target attacks.
            folder: Where the file will be. The included file's path is written relative to it.

        Raises:
            NormError: If a stakeholder lacks one of `include`, `stakeholder` and `excuses`, does
                not fit the included file, or has more than two classes.
        """
        check_is_fitted(self)
        inputs = self._inputs if X is None else self._widened_inputs(self._with_titles(X))
        if stakeholder is None and excuses is None:
            return self._theory.standalone(inputs).text
        if stakeholder is None or excuses is None or self.include is None:
            raise NormError("a stakeholder needs all of `include`, `stakeholder` and `excuses`")
        include = Path(relative_path(os.path.realpath(self.include), os.path.realpath(folder)))
        stake = Stake(stakeholder, excuses, load_file(self.include), include.as_posix())
        text = self._theory.as_stakeholder(inputs, stake)
        load_text(text, name=os.path.join(os.path.realpath(folder), "<learned>"))
        return text

    def save(self, path: StrPath, X: Features | None = None, **stake: str | None) -> None:
        """Write the model to a `.norm` file.

        Args:
            path: The file to write.
            X: As for `to_norm`.
            **stake: `stakeholder` and `excuses`, as for `to_norm`.
        """
        text = self.to_norm(X, folder=Path(os.path.realpath(path)).parent, **stake)
        write_text(path, text)

    def explain(self, row: Any) -> Explanation:
        """Explain why one row gets its class.

        Args:
            row: A Series, a mapping from columns to cells, or a sequence of cells.

        Returns:
            The explanation of the accepted target, or of the first if none is accepted.

        Raises:
            NormError: If `row` is not one row with the model's columns.
        """
        check_is_fitted(self)
        row = as_pandas(row)
        if isinstance(row, pd.DataFrame) and len(row) == 1:
            row = row.iloc[0]
        if not isinstance(row, Mapping) and np.ndim(row) != 1:
            raise NormError("`explain` takes the cells of one row", "such as `X.iloc[3]`")
        if isinstance(row, Mapping | pd.Series) and hasattr(self, "feature_names_in_"):
            cells = [cell for _, cell in row.items()]
            places = match_columns(list(row.keys()), [input.name for input in self._inputs])
            frame = pd.DataFrame({name: [cells[place]] for name, place in places.items()}, [0])
        else:
            cells = list(row.values() if isinstance(row, Mapping) else row)
            if len(cells) != len(self._titles):
                raise NormError(f"a row has {len(self._titles)} cells, not {len(cells)}")
            frame = pd.DataFrame([cells], columns=self._titles)
        judge, targets = self._judge_for(frame)
        facts = {
            name: typed(input).to_python(read_column(input, frame[name])[0].item())
            for name, input in judge.program.inputs.items()
        }
        labels = judge(facts).arguments
        accepted = [target for target in targets if labels[target] == "in"]
        return judge.explain((accepted or targets)[0], facts)

    def draw(self, path: StrPath, **stake: str | None) -> None:
        """Save a picture of the whole graph. For one row's graph, use `explain(row).draw`.

        Args:
            path: The file to write. Its suffix gives the format.
            **stake: `stakeholder` and `excuses`, as for `to_norm`.
        """
        draw(self.to_dot(**stake), path)

    def to_dot(self, stakeholder: str | None = None, excuses: str | None = None) -> str:
        """Return the graph in Graphviz's DOT language.

        Args:
            stakeholder: Draw the graph as a stakeholder of this name, added to the model's
                `include`. It needs `excuses` too.
            excuses: The norm of the included file that the stakeholder's target attacks. It is
                drawn with the learned arguments.

        Returns:
            The text of a DOT file.
        """
        program = load_text(self.to_norm(stakeholder=stakeholder, excuses=excuses))
        learned_file = program.sources[-1]
        names = [
            name
            for name, declarations in program.arguments.items()
            if declarations[0].span.source is learned_file
        ]
        return debate_to_dot(program, [*names, excuses] if excuses else names, None)

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    def _repr_html_(self) -> str:
        """Show the model in a notebook, with its graph and its file if it is fitted."""
        parts = [notebook.text(repr(self))]
        if hasattr(self, "n_edges_"):
            parts += [notebook.picture(self.to_dot()), notebook.text(self.to_norm())]
        return notebook.page(*parts)

    def _settings(self, semantics: str) -> Settings:
        """Return the preset's settings, amended by the parameters and the file's `semantics`."""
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

    def _validated_frame(self, X: Features, reset: bool) -> pd.DataFrame:
        """Return `X` as a DataFrame, after scikit-learn's checks.

        With `reset`, its columns are recorded as the model's. Otherwise they must match those.
        """
        X = as_pandas(X)
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, reset=reset, skip_check_array=True)
            if reset and X.empty:
                raise NormError(f"there are no {'columns' if len(X) else 'rows'} to learn from")
            return X
        if isinstance(X, list):  # or NumPy would make text of the numbers beside a word
            X = np.array(X, object)
        cells = validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False)
        return pd.DataFrame(cells, columns=[f"x{n}" for n in range(cells.shape[1])])

    def _with_titles(self, X: Features) -> pd.DataFrame:
        """Check rows to predict, and name their columns as the model's inputs are named."""
        check_is_fitted(self)
        return self._validated_frame(X, reset=False).set_axis(self._titles, axis=1)

    def _widened_inputs(self, frame: pd.DataFrame) -> list[Input]:
        """Return the model's inputs, extended to admit the choices and missing values here."""
        return [widen(input, frame[input.name]) for input in self._inputs]

    def _judge_for(self, frame: pd.DataFrame) -> tuple[Judge, list[str]]:
        """Return a judge of the model that can read these rows, and the names of its targets."""
        text, targets = self._theory.standalone(self._widened_inputs(frame))
        return _cached_judge(text), targets
