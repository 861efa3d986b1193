"""ARIA beside CART, RIPPER and FIGS on public tables; on known concepts; and on large tables.

python -m benchmarks.aria [FOLDER] [--splits FIRST COUNT] [--only PART]

FOLDER holds the CSV files, and a `datasets.json` that gives each one's `file`, `target`,
`positive` values, `numeric` columns and columns to `ignore`. Without it, only `unmet`,
`concepts` and `scale` run. Tables of over 1,500 rows get the first three splits only. CART's
pruning is tuned by cross-validation on each split's training rows, and its time includes that.
"""

import argparse
import json
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.metrics import accuracy_score, f1_score
from sklearn.model_selection import StratifiedKFold, cross_val_score, train_test_split
from sklearn.tree import DecisionTreeClassifier

from benchmarks.aria_tasks import (
    CONCEPTS,
    HELD_OUT,
    TABLES,
    THESIS,
    UNMET,
    read,
    read_unmet,
    thinned,
)
from benchmarks.measure import report, run_norm, seconds
from learners.aria import AriaClassifier

CART_STRENGTHS = 8  # of pruning, besides none


class Trials(NamedTuple):
    """The means of a score in percent, of the model's size, and of the CPU seconds of a fit."""

    score: float
    size: float
    seconds: float

    def __str__(self):
        return f"{self.score:.1f} ({self.size:.1f}) {self.seconds:.2f} s"


def aria(train, wanted, preset="default"):
    """Each learner gives a function that predicts, and its size."""
    model = AriaClassifier(preset).fit(train, wanted)
    return model.predict, model.n_edges_


def _encoder(train):
    """Return a function that turns rows into numbers, by the training rows' medians and choices."""
    fill, columns = train.select_dtypes("number").median(), pd.get_dummies(train).columns

    def encoded(rows):
        return (
            pd.get_dummies(rows.fillna(fill)).reindex(columns=columns, fill_value=0).to_numpy(float)
        )

    return encoded


def cart(train, wanted, scoring="accuracy"):
    """CART with cost-complexity pruning, tuned by cross-validation on the training rows alone.

    The grid is no pruning, and strengths that are evenly spaced in logarithm over the range in
    which they change the full tree. The best mean `scoring` wins, and of equals the strongest.
    There are five folds, or three on a large table.
    """
    encoded = _encoder(train)
    cells, classes = encoded(train), wanted.to_numpy(int)
    path = DecisionTreeClassifier(random_state=0).cost_complexity_pruning_path(cells, classes)
    useful = path.ccp_alphas[:-1]  # the last leaves only the root
    useful = useful[useful > 1e-12]
    strengths = {0.0}
    if len(useful):
        strengths.update(np.geomspace(useful.min(), useful.max(), CART_STRENGTHS))
    folds = StratifiedKFold(5 if len(train) <= 5000 else 3, shuffle=True, random_state=0)

    def score(tree):
        return cross_val_score(tree, cells, classes, scoring=scoring, cv=folds).mean()

    trees = [
        DecisionTreeClassifier(random_state=0, ccp_alpha=alpha)
        for alpha in sorted(strengths, reverse=True)
    ]
    tree = max(trees, key=score).fit(cells, classes)
    return lambda test: tree.predict(encoded(test)), tree.get_n_leaves() - 1


def figs(train, wanted):
    from imodels import FIGSClassifier

    encoded = _encoder(train)
    model = FIGSClassifier(random_state=0)
    model.fit(encoded(train), wanted.to_numpy(int))
    return lambda test: model.predict(encoded(test)), model.complexity_


def ripper(train, wanted):
    """Of more than two classes, each against the rest; the surest takes a row."""
    from wittgenstein import RIPPER

    fill = train.select_dtypes("number").median()
    words = dict.fromkeys(train.columns.difference(fill.index), object)

    def filled(rows):
        return rows.fillna(fill).astype(words).fillna("?")

    classes = [True] if wanted.dtype == bool else sorted(set(wanted))
    models = [RIPPER(random_state=0) for _ in classes]
    for model, one in zip(models, classes, strict=True):
        model.fit(filled(train), (wanted == one).rename("class"), pos_class=True)

    def predict(test):
        if len(models) == 1:
            return models[0].predict(filled(test))
        chances = [model.predict_proba(filled(test))[:, 1] for model in models]
        return np.take(classes, np.argmax(chances, axis=0))

    return predict, sum(model.ruleset_.count_conds() for model in models)


def trials(learn, table, wanted, splits, score=accuracy_score):
    results = []
    for seed in splits if len(table) <= 1500 else splits[:3]:
        train, test, known, truth = train_test_split(
            table, wanted, test_size=0.3, random_state=seed, stratify=wanted
        )
        with warnings.catch_warnings(action="ignore"):
            start = time.process_time()
            predict, size = learn(train, known)
            elapsed = time.process_time() - start
            results.append((100 * score(truth, predict(test)), size, elapsed))
    return Trials(*np.mean(results, axis=0))


def _title(name):
    return f"{name}, held out" if name in HELD_OUT else name


def accuracy(folder, splits):
    learners, results = (aria, cart, ripper, figs), {}
    report("", "; ".join(one.__name__ for one in learners))
    for name in TABLES:
        table, wanted = read(folder, name)
        results[name] = ours, *peers = [trials(one, table, wanted, splits) for one in learners]
        slack = 2 if len(table) < 1000 else 1
        limit = peers[1].seconds if len(table) > 5000 else 3 if len(table) < 1000 else 20
        met = ours.score >= max(one.score for one in peers) - slack and ours.seconds <= limit
        line = "; ".join(map(str, results[name]))
        report(_title(name), line, f"within {slack}, in {limit:.1f} s", met)
    groups = {"all": TABLES, "those held out": HELD_OUT & {*TABLES}, "the thesis's six": THESIS}
    for what, names in groups.items():
        ours, *peers = means = [Trials(*x) for x in np.mean([results[n] for n in names], axis=0)]
        met = ours.score > max(one.score for one in peers) and ours.size < peers[1].size
        report(f"Mean of {what}", "; ".join(map(str, means)), "the best; smaller than RIPPER", met)


def unmet(folder, splits):
    """Accuracy on tables that had no part in ARIA's design. Never use them to change it."""
    learners, results = (aria, cart, ripper, figs), []
    report("", "; ".join(one.__name__ for one in learners))
    for package, name, target in UNMET:
        table, wanted = read_unmet(package, name, target)
        results.append([trials(one, table, wanted, splits) for one in learners])
        report(name, "; ".join(map(str, results[-1])))
    report("Mean of those", "; ".join(str(Trials(*x)) for x in np.mean(results, axis=0)))


def rare(folder, splits):
    """F1 with 2% positives, on the tables that then have 25 or more. Each split thins anew."""
    learners = aria, partial(cart, scoring="f1")
    results = []
    for name in ("car", "mushroom", "kr_vs_kp", "adult"):
        table, wanted = read(folder, name)
        found = [
            [trials(learn, *thinned(table, wanted, n), [n], f1_score) for learn in learners]
            for n in splits
        ]
        results.append(means := np.mean(found, axis=0))
        report(f"F1 on {_title(name)}", f"ARIA {Trials(*means[0])}; CART {Trials(*means[1])}")
    ours, theirs = np.mean(results, axis=0)[:, 0]
    report("Mean F1", f"ARIA {ours:.1f}; CART {theirs:.1f}", "at least CART's", ours >= theirs)


def concepts(folder, splits):
    """It learns from 2,000 rows, and is exact if it decides 4,000 others rightly."""
    for name, make in CONCEPTS.items():
        found = []
        for seed in splits:
            table, wanted = make(np.random.default_rng(seed))
            predict, size = aria(table[:2000], wanted[:2000])
            found.append(((predict(table[2000:]) == wanted[2000:]).all(), size))
        exact, size = np.sum(found, axis=0)
        line = f"exact on {exact} of {len(splits)}, with {size / len(splits):.1f} edges"
        report(_title(name), line, "all", exact == len(splits))


def exact(folder, splits):
    for name, edges in (("voting", 4), ("voting", 6), ("hdc", 4)):
        table, wanted = read(folder, name)
        table, _, wanted, _ = train_test_split(table, wanted, test_size=0.3, random_state=splits[0])
        model = AriaClassifier(exact=edges, time_limit=30)
        elapsed = seconds(lambda: model.fit(table, wanted), 1)  # noqa: B023
        report(
            f"{name}, the best tree of {edges} edges", f"{elapsed:.1f} s, proved: {model.optimal_}"
        )


def scale(folder, splits):
    """No small graph fits these tables, so the search goes on to its limits."""
    for kind in ("numbers", "words"):
        runs = {}
        for rows in (12_500, 50_000, 200_000):
            cells, wanted = make_classification(rows, n_informative=10, flip_y=0.1, random_state=0)
            table = pd.DataFrame(cells.round(4)).add_prefix("x")
            if kind == "words":
                table = table.apply(pd.qcut, q=8, labels=list("abcdefgh"))
            with tempfile.TemporaryDirectory() as scratch:
                table.assign(y=wanted).to_csv(path := f"{scratch}/table.csv", index=False)
                runs[rows] = run = run_norm("learn", path, "--target=y", "--holdout=0", "--json")
            edges = json.loads(run.output)["edges"]
            line = f"{run.seconds:.0f} s, {run.megabytes:.0f} MB, {edges} edges"
            target = "120 s, 2 GB" if rows == 50_000 else ""
            met = run.seconds < 120 and run.megabytes < 2048
            report(f"{rows:,} rows by 20 columns of {kind}", line, target, met)
        growth = max(runs[4 * rows].seconds / runs[rows].seconds for rows in (12_500, 50_000))
        report("Four times the rows", f"{growth:.1f} times the time", "4", growth <= 4)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, unmet, rare, concepts, exact, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--splits", type=int, nargs=2, default=(0, 10))
    parser.add_argument("--only", choices=parts)
    given = parser.parse_args()
    for part in [parts[given.only]] if given.only else parts.values():
        if given.folder or part in (unmet, concepts, scale):
            part(given.folder, range(given.splits[0], sum(given.splits)))
