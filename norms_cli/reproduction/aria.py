"""Table 4.4 of Alcaraz's thesis: the accuracy of ARIA's three variants, and of an SVM.

ARIA learns a graph of arguments that classifies a table's rows. Its base form has only attacks,
n-ARIA adds negated conditions, and Bipolar adds supports. A *cell* is one table with one learner.
`setting.sweep` runs each with every seed, and `figure` compares our runs with the published number.
"""

import warnings
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from sklearn import datasets
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from learners.aria import AriaClassifier, read_decisions
from learners.plotting import marker_styles, plotting
from learners.sweep.folder import Result
from norms_cli.reproduction.comparing import Comparison, Results, Sample, figure
from norms_cli.reproduction.setting import Setting
from norms_dsl import NormError
from norms_dsl.diagnostics import listing

_THESIS_RUNS = 10

# The table's columns, each with the preset that follows it.
_LEARNERS = {"SVM": None, "ARIA": "aria", "n-ARIA": "n-aria", "Bipolar": "bipolar"}
_PUBLISHED = {
    "Voting": ("95.6 ± 1.5", "95.7 ± 1.9", None, "95.9 ± 3.2"),
    "BCW": ("95.1 ± 0.9", "94.4 ± 1.2", "95.6 ± 1.4", "94.3 ± 1.4"),
    "HDC": ("57.8 ± 2.4", "79.3 ± 3.0", "78.7 ± 2.4", "70.7 ± 12.5"),
    "Iris": ("96.0 ± 2.6", "93.3 ± 1.5", "90.9 ± 3.6", "93.5 ± 2.6"),
    "Wine": ("99.1 ± 1.2", "91.7 ± 6.4", "92.4 ± 5.7", "96.7 ± 7.1"),
    "Thyroid": ("93.5 ± 1.8", "94.3 ± 0.5", "93.1 ± 1.7", "97.0 ± 3.3"),
    "MM-delta": (None, "98.4", None, "98.4"),  # section 4.4.3 gives these, of one split
}


class _File(NamedTuple):
    """A table that the user has: its file's `name`, and the class that is to be learned."""

    name: str
    target: str
    positive: str


_FILES = {
    "Voting": _File("voting.csv", "party", "republican"),
    "BCW": _File("bcw.csv", "class", "4"),
    "HDC": _File("hdc.csv", "num", "0"),
    "Thyroid": _File("thyroid.csv", "recurred", "Yes"),
    "MM-delta": _File("mm_delta.csv", "saved", "yes"),
}


class _Table(NamedTuple):
    features: pd.DataFrame
    is_positive: pd.Series


def accuracy(setting: Setting) -> Results:
    """Each run learns from a new 70% of a table, and is tested on the rest."""
    tables = _tables(setting.tables)
    published = {
        (table, learner): paper
        for table, row in _PUBLISHED.items()
        for learner, paper in zip(_LEARNERS, row, strict=True)
        if paper
    }
    cells = [(table, learner) for table, learner in published if table in tables]
    variants = [{"table": table, "learner": learner} for table, learner in cells]
    runs = setting.sweep(partial(_try_split, tables=tables), variants)
    ours = {
        x: Sample.of(run["accuracy"] for run in own) for x, own in zip(cells, runs, strict=True)
    }
    if setting.picture:
        _draw(setting.picture, published, ours)

    comparisons = []
    for cell, paper in published.items():
        what, paper_runs = ", ".join(cell), _THESIS_RUNS if "±" in paper else 1
        if cell in ours:
            comparisons.append(figure(what, paper, ours[cell], paper_runs))
        else:
            comparisons.append(Comparison(what, paper, "", "not run"))
    notes = [
        "The figures are percentages. Each learner tells one class from the rest. The thesis does "
        "not say how its SVM read a table; ours has scaled numbers, and a column for each word."
    ]
    if missing := [file.name for table, file in _FILES.items() if table not in tables]:
        notes.append(f"For the rest, give `--tables` a folder with {listing(missing)}.")
    return Results(comparisons, notes)


def _tables(folder: Path | None) -> dict[str, _Table]:
    """Iris and Wine come with scikit-learn. Their classes are virginica and the first cultivar."""
    tables = {}
    for name, load, positive in ("Iris", datasets.load_iris, 2), ("Wine", datasets.load_wine, 0):
        features, classes = load(return_X_y=True, as_frame=True)
        tables[name] = _Table(features, classes == positive)
    for name, file in _FILES.items():
        if folder and (path := folder / file.name).exists():
            try:
                tables[name] = _read(path, file)
            except NormError as error:
                raise NormError(f"in `{path}`: {error.message}", error.help) from None
    return tables


def _read(path: Path, file: _File) -> _Table:
    features, classes, positive, _ = read_decisions(path, file.target, [file.positive])
    identifiers = [column for column in features if str(column).lower() == "id"]
    is_known = classes.notna()
    return _Table(features.drop(columns=identifiers)[is_known], classes[is_known] == positive)


def _try_split(seed: int, table: str, learner: str, tables: Mapping[str, _Table]) -> Result:
    features, is_positive = tables[table]
    if preset := _LEARNERS[learner]:
        model = AriaClassifier(preset)
    else:
        model, features = _svm(), pd.get_dummies(features.convert_dtypes()).astype(float)
    train, test, known, truth = train_test_split(
        features, is_positive.astype(bool), test_size=0.3, random_state=seed
    )
    with warnings.catch_warnings(action="ignore"):  # of values that only the test rows have
        return {"accuracy": 100 * model.fit(train, known).score(test, truth)}


def _svm() -> Pipeline:
    return make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), SVC())


def _draw(
    path: Path, published: Mapping[tuple[str, str], str], ours: Mapping[tuple[str, str], Sample]
) -> None:
    tables = list(dict.fromkeys(table for table, _ in ours))
    title = "Test accuracy, in percent: the mean and the standard deviation"
    with plotting(path, (10, 1.8 + 0.4 * len(tables)), title) as drawing:
        panels = drawing.subplots(1, len(_LEARNERS), sharex=True, sharey=True)
        for panel, learner in zip(panels, _LEARNERS, strict=True):
            for place, table in enumerate(tables):
                if sample := ours.get((table, learner)):
                    mean, _, std = published[table, learner].partition(" ± ")
                    sides = (
                        ("the thesis", -0.15, float(mean), float(std or 0)),
                        ("ours", 0.15, *sample[:2]),
                    )
                    for (who, shift, middle, spread), looks in zip(
                        sides, marker_styles(), strict=False
                    ):
                        panel.errorbar(middle, place + shift, xerr=spread, label=who, **looks)
            panel.set_title(learner)
        panels[0].set_yticks(range(len(tables)), tables)
        panels[0].invert_yaxis()
