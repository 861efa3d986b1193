"""ARIA beside CART and RIPPER on public tables, and on large made-up ones.

python -m benchmarks.aria [FOLDER] [--splits FIRST COUNT] [--only accuracy|thesis|exact|scale]

FOLDER holds the CSV files, and a `datasets.json` that gives each one's `file`, `target`,
`positive` values, `numeric` columns and columns to `ignore`. Without it, only `scale` runs.
"""

import argparse
import json
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

from benchmarks.measure import report, run_norm, seconds
from learners.aria import AriaClassifier

THESIS = {"voting": 95.7, "bcw": 94.4, "hdc": 79.3, "iris": 93.3, "wine": 91.7, "thyroid": 94.3}


def read(folder, name):
    about = json.loads((folder / "datasets.json").read_text("utf-8"))[name]
    table = pd.read_csv(folder / about["file"], dtype=str, na_values="?")
    wanted = table.pop(about["target"]).isin(about["positive"])
    return table.drop(columns=about["ignore"]).astype(
        dict.fromkeys(about["numeric"], float)
    ), wanted


def aria(preset):
    def learn(train, wanted, test):
        model = AriaClassifier(preset).fit(train, wanted)
        return model.predict(test), model.n_edges_

    return learn


def cart(train, wanted, test):
    train = pd.get_dummies(train)
    tree = DecisionTreeClassifier(random_state=0).fit(train, wanted)
    test = pd.get_dummies(test).reindex(columns=train.columns, fill_value=False)
    return tree.predict(test), tree.get_n_leaves() - 1


def ripper(train, wanted, test):
    from wittgenstein import RIPPER

    fill = train.select_dtypes("number").median()
    words = dict.fromkeys(train.columns.difference(fill.index), object)
    train, test = (rows.fillna(fill).astype(words).fillna("?") for rows in (train, test))
    with warnings.catch_warnings(action="ignore"):
        model = RIPPER(random_state=0)
        model.fit(train, wanted, pos_class=True)
        return model.predict(test), model.ruleset_.count_conds()


def trials(learn, table, wanted, splits):
    """Mean accuracy, mean size, and the longest time to fit and predict."""
    results = []
    for seed in splits:
        train, test, known, truth = train_test_split(
            table, wanted, test_size=0.3, random_state=seed
        )
        start = time.perf_counter()
        predicted, size = learn(train, known, test)
        results.append((100 * np.mean(predicted == truth), size, time.perf_counter() - start))
    accuracy, size, elapsed = np.transpose(results)
    return accuracy.mean(), size.mean(), elapsed.max()


def accuracy(folder, splits):
    learners = {"ARIA": aria("default"), "CART": cart, "RIPPER": ripper}
    results = {}
    for name in [*THESIS, "car"]:
        results[name] = [trials(one, *read(folder, name), splits) for one in learners.values()]
        limit, ours = 10 if name == "car" else 3, results[name][0]
        report(name, _line(learners, results[name]), f"{limit} s", ours[2] <= limit)
    mean = np.mean([results[name] for name in THESIS], axis=0)
    met = mean[0, 0] >= max(92, *mean[1:, 0]) and mean[0, 1] <= 5
    report("Mean of the six", _line(learners, mean), "92.0, the best, with 5 edges", met)
    report("Car", f"{results['car'][0][0]:.1f}", "99", results["car"][0][0] >= 99)


def _line(names, results):
    pairs = zip(names, results, strict=True)
    return "; ".join(f"{name} {a:.2f}%, size {size:.1f}, {t:.2f} s" for name, (a, size, t) in pairs)


def thesis(folder, splits):
    for name, published in THESIS.items():
        found = trials(aria("aria"), *read(folder, name), splits)
        line = _line(["preset aria"], [found])
        report(name, line, f"within 3 of {published}", abs(found[0] - published) <= 3)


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
    parts = {part.__name__: part for part in (accuracy, thesis, exact, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--splits", type=int, nargs=2, default=(0, 10))
    parser.add_argument("--only", choices=parts)
    given = parser.parse_args()
    for part in [parts[given.only]] if given.only else parts.values():
        if given.folder or part is scale:
            part(given.folder, range(given.splits[0], sum(given.splits)))
