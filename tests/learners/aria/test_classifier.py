import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from learners.aria import AriaClassifier
from reasoner import Judge, NormError
from tests.conftest import TAXI, norm, seeds

AWKWARD = [
    *("in", "not", "input", "value", "test", "number", "true", "by_default", "target", "x", "X"),
    *("a b", "a`b", 'say "hi"', "back\\slash", "#1", "two\nlines", "cr\rlf", " padded ", "=1+1"),
    *("größe", "e\u0301", "速度", "3", "007", "-1.5", "1e3", "<b>", "a,b", "τ", "None", "}", "%"),
]


def flags(rng, rows, names):
    return pd.DataFrame(rng.random((rows, len(names))) < 0.5, columns=list(names))


def audited(text, frame, write):
    """The audit of the rows as CSV, by the command."""
    frame.to_csv("rows.csv", index=False, lineterminator="\r\n")
    assert norm("check", write("learned.norm", text)).stderr == ""
    assert (
        norm("audit", "learned.norm", "rows.csv", "--arguments", "-o", "out.jsonl").exit_code == 0
    )
    return pd.read_json("out.jsonl", lines=True)


@parametrize_with_checks([AriaClassifier(iterations=8)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_in_a_pipeline_and_a_grid_search():
    pipeline = make_pipeline(StandardScaler(), AriaClassifier(iterations=8))
    search = GridSearchCV(pipeline, {"ariaclassifier__edge_cost": [1, 1000]}, cv=2)
    assert search.fit(*load_iris(return_X_y=True)).best_score_ > 0.9
    assert search.best_params_ == {"ariaclassifier__edge_cost": 1}


@pytest.mark.parametrize("noise", [0, 0.05])
@pytest.mark.parametrize("seed", seeds(3))
def test_an_exception_to_an_exception_is_recovered(noise, seed):
    rng = np.random.default_rng(seed)

    def sample(rows):
        frame = flags(rng, rows, ["taxi", "late", "rain", "night"])
        frame["area"] = rng.choice(["city", "rural", "highway"], rows)
        frame["distance"], frame["age"] = rng.integers(0, 100, (2, rows))
        parking = (frame["distance"] <= 40) & (frame["area"] != "rural")
        return frame, frame["taxi"] & ~parking

    frame, truth = sample(2000)
    model = AriaClassifier().fit(frame, truth ^ (rng.random(2000) < noise))
    frame, truth = sample(2000)
    # Each distance has about seven rows that bear on it. Noise in those can move the threshold.
    assert model.score(frame, truth) >= (0.99 if noise else 1)
    assert model.n_edges_ == 3


@pytest.mark.parametrize(("rows", "others"), [(4, ""), (200, ""), (600, "cdefghijkl")])
def test_xor(rows, others):
    frame = flags(np.random.default_rng(0), rows, "ab" + others)
    frame.loc[:3, ["a", "b"]] = [[False, False], [False, True], [True, False], [True, True]]
    model = AriaClassifier().fit(frame, frame["a"] ^ frame["b"])
    assert model.score(frame, frame["a"] ^ frame["b"]) == 1
    assert (model.n_edges_, model.columns_) == (4, ["a", "b"])


@pytest.mark.parametrize("seed", seeds(3))
def test_xor_among_numbers(seed):
    rng = np.random.default_rng(seed)
    frame = flags(rng, 1000, "ab").assign(**dict(zip("uvw", rng.random((3, 1000)), strict=True)))
    of_flags, of_numbers = frame["a"] ^ frame["b"], (frame["u"] > 0.45) ^ (frame["v"] > 0.5)
    assert AriaClassifier().fit(frame, of_flags).score(frame, of_flags) == 1
    assert AriaClassifier().fit(frame, of_numbers).score(frame, of_numbers) > 0.97


def test_a_band_and_a_rare_class():
    frame = flags(np.random.default_rng(0), 1500, "abcdefg").assign(x=np.arange(1500) % 100)
    for wanted in (frame["x"].between(30, 60), frame[list("abcde")].all(axis=1)):
        assert AriaClassifier().fit(frame, wanted).score(frame, wanted) == 1


@pytest.mark.parametrize("seed", seeds(8))
def test_the_file_audits_to_the_predictions_whatever_the_names(seed, write):
    rng = np.random.default_rng(seed)
    target, *names = rng.choice([one for one in AWKWARD if one != "X"], 4, replace=False).tolist()
    words = [*rng.choice(AWKWARD, 4, replace=False).tolist(), "word", None]
    cells = (
        rng.choice(words, 120),
        rng.choice([-np.inf, 0.1, 0.1 + 2**-55, 1e300, 7, np.nan], 120),
        rng.choice([True, False, None], 120),
    )
    # The classes are random, so only rows that come again make an argument worth learning.
    frame = pd.concat([pd.DataFrame(dict(zip(names, cells, strict=True)))] * 3, ignore_index=True)
    labels = rng.choice(AWKWARD[:9], 2 + seed % 2, replace=False)
    cases = frame.astype(str).fillna("").groupby(names).ngroup()
    wanted = pd.Series(rng.choice(labels, 120)[cases], name=target)
    preset = ("default", "aria", "n-aria", "bipolar")[seed // 2 % 4]
    model = AriaClassifier(preset, iterations=10).fit(frame, wanted)

    predicted = model.predict(frame)
    assert f"with {(predicted != wanted).sum()} decided wrongly" in model.to_norm()
    result = audited(model.to_norm(), frame.assign(filler=1), write)
    program = Judge.from_file("learned.norm").program
    for name in program.arguments:
        if " is " in (text := program.text(name) or ""):
            accepted = result[f"label.{name}"] == "in"
            assert (accepted == (predicted == text.rpartition(" is ")[2])).all()
    assert model.n_edges_ > 1


def test_spellings_are_one_choice_unless_the_decisions_differ():
    genes = pd.DataFrame({"gene": ["AA", "Aa", "aa"] * 20, "Gene": 1.0 * (np.arange(60) % 2)})
    wanted = genes["gene"] == "Aa"
    assert AriaClassifier().fit(genes, wanted).score(genes, wanted) == 1
    colours = pd.DataFrame({"colour": ["red", "Red ", "red", "blue", "BLUE", "blue"] * 9})
    model = AriaClassifier().fit(colours, [1, 1, 1, 0, 0, 0] * 9)
    assert "input colour: blue | red\n" in model.to_norm()


@pytest.mark.parametrize("cells", [["New York", "new york", "New  York"], ["EU", "NA", None]])
def test_values_that_are_easily_confused(cells):
    frame, wanted = pd.DataFrame({"place": cells * 40}), [0, 1, 0] * 40
    assert AriaClassifier().fit(frame, wanted).score(frame, wanted) == 1


def test_new_values_and_gaps_raise_no_positive_argument(write):
    model = AriaClassifier().fit(pd.DataFrame({"c": list("abc") * 9}), [False, True, True] * 9)
    later = pd.DataFrame({"c": ["a", "z", None, "A"]})
    assert pickle.loads(pickle.dumps(model)).predict(later).tolist() == [False, True, True, False]
    labels = audited(model.to_norm(later), later, write)["label.target"]
    assert labels.tolist() == ["out", "in", "in", "out"]


def test_columns_that_cannot_be_reasons_are_left_out():
    rows = 10_000
    frame = pd.DataFrame({"id": range(rows), "note": [f"n{n}" for n in range(rows)], "same": "x"})
    frame = frame.assign(
        gap=np.nan, day=pd.Timedelta(0), age=np.arange(rows), secret=np.arange(rows) > 4000
    )
    model = AriaClassifier(ignore=["secret"]).fit(frame, frame["age"] > 4000)
    assert model.columns_ == ["age"]
    assert model.left_out_ == {
        "id": "it is an identifier",
        "note": "it has 10,000 distinct values, like an identifier",
        "same": "it has one value only",
        "gap": "it is empty",
        "day": "it holds durations, periods or times of day; make numbers of them",
    }


def test_one_class_and_no_usable_column():
    frame = pd.DataFrame({"a": [1, 2, 3], "b": 0})
    assert AriaClassifier().fit(frame, ["no"] * 3).predict(frame).tolist() == ["no"] * 3
    assert AriaClassifier().fit(frame[["b"]], [5, 5, 7]).predict(frame[["b"]]).tolist() == [5] * 3


@pytest.mark.parametrize(
    ("settings", "wanted", "message"),
    [
        ({}, ["a", None, "b"], "the target is missing"),
        ({}, [1, 0], "3 rows, but 2 decisions"),
        ({"positive": "c"}, ["a", "b", "a"], "no row has the class `c`"),
        ({"ignore": "sped"}, [0, 1, 0], "did you mean `speed`"),
    ],
)
def test_bad_input(settings, wanted, message):
    with pytest.raises(NormError, match=message):
        AriaClassifier(**settings).fit(pd.DataFrame({"speed": [1, 2, 3]}), wanted)


def test_exact_search_says_whether_it_proved_its_tree():
    rng = np.random.default_rng(1)
    frame, wanted = flags(rng, 300, "abcdefghijklmnop"), rng.random(300) < 0.5
    proved = AriaClassifier(exact=2).fit(frame, wanted)
    assert (proved.optimal_, proved.stopped_) == (True, None)
    hurried = AriaClassifier(exact=9, time_limit=0.5).fit(frame, wanted)
    assert (hurried.optimal_, hurried.stopped_) == (False, "it reached the time limit of 0.5 s")
    assert AriaClassifier(iterations=1).fit(frame, wanted).optimal_ is None


def test_an_exact_tree_may_use_a_condition_twice():
    frame = pd.DataFrame(
        np.random.default_rng(0).choice(list("uvw"), (200, 3)), columns=list("abc")
    )
    wanted = (frame["a"] != "u") | ((frame["b"] == "u") & (frame["c"] == "u"))
    model = AriaClassifier("aria", exact=4, iterations=1).fit(frame, wanted)
    assert (model.score(frame, wanted), model.optimal_, model.n_edges_) == (1, True, 4)
    assert model.to_norm().count("when a == u") == 2


def test_an_interrupt_leaves_the_best_graph_so_far():
    def interrupt(share, errors, edges):
        if edges >= 2:
            raise KeyboardInterrupt

    frame, model = flags(np.random.default_rng(0), 200, "abcd"), AriaClassifier()
    wanted = frame.sum(axis=1) >= 2
    with pytest.raises(KeyboardInterrupt):
        model.fit(frame, wanted, interrupt)
    assert model.stopped_ == "it was interrupted"
    assert wanted.mean() < model.score(frame, wanted) < 1


def test_explanations_and_pictures(tmp_path):
    frame, wanted = load_iris(return_X_y=True, as_frame=True)
    model = AriaClassifier(iterations=8).fit(frame, wanted)
    for row in (0, 70, 120):
        explanation = model.explain(frame.iloc[row])
        assert explanation.name == f"target_{model.predict(frame)[row]}"
        assert explanation.label == "in"
    assert str(model.explain(frame.iloc[0].tolist())) == str(model.explain(dict(frame.iloc[0])))
    model.draw(tmp_path / "graph.svg")
    assert "petal" in (tmp_path / "graph.svg").read_text("utf-8")


def test_a_stakeholder_changes_only_the_norm_that_it_excuses(tmp_path):
    rng = np.random.default_rng(0)
    log = pd.read_csv(TAXI.with_name("taxi_log.csv"))
    frame = log.apply(lambda column: rng.choice(column, 400))
    frame["speeding"] = frame["wheelchair"] = rng.random(400) < 0.4
    wanted = (frame["wheelchair"] & (frame["area"] != "highway")).rename("taxi")
    model = AriaClassifier(include=TAXI).fit(frame, wanted)
    assert "speeding" in model.left_out_
    model.save(tmp_path / "new.norm", stakeholder="riders", excuses="no_stopping")

    old, new = (Judge.from_file(f).audit(frame, True) for f in (TAXI, tmp_path / "new.norm"))
    assert ((new["label.riders_taxi"] == "in") == wanted).all()
    excused = wanted & (old["status.no_stopping"] != "inactive")
    assert new["status.no_stopping"].equals(old["status.no_stopping"].mask(excused, "defeated"))
    others = [name for name in old if "no_stopping" not in name and name != "total_cost"]
    assert new[others].equals(old[others])
    with pytest.raises(NormError, match="already has a stakeholder `law`"):
        model.to_norm(stakeholder="law", excuses="no_stopping")
