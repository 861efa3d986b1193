import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from learners.aria.trees.proposals import Proposer
from tests.conftest import EXAMPLES, TAXI, norm, refused

STOPS = EXAMPLES / "stops.csv"
EXCUSED = ("--target", "excused", "--positive", "yes")


def learned(*arguments):
    result = norm("learn", *arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def test_the_file_audits_to_the_reported_accuracy(write):
    found = learned(STOPS, *EXCUSED, "-o", "out.norm", "--graph", "out.dot")
    assert found["accuracy"] > 0.9 > 0.7 > found["baseline"]
    assert Path("out.norm").read_text("utf-8") == found["norm"]
    norm("audit", "out.norm", STOPS, "--arguments", "--keep", "excused", "-o", "labels.csv")
    labels = pd.read_csv("labels.csv")
    right = ((labels["label.excused"] == "in") == (labels["excused"] == "yes")).sum()
    assert right == round(
        found["accuracy"] * found["held_out_rows"]
        + found["training_accuracy"] * found["training_rows"]
    )


def test_every_format_and_untidy_form_gives_the_same_file(write):
    table = pd.read_csv(STOPS)
    table.to_excel("t.xlsx", index=False)
    table.to_parquet("t.parquet")
    write("t.jsonl", "\n".join(json.dumps(dict(row.dropna())) for _, row in table.iterrows()))
    untidy = table.copy()
    untidy.loc[5::7, "area"] = untidy["area"].str.upper() + " "
    untidy.loc[3::4, "excused"] = untidy["excused"].map({"yes": "Y", "no": "FALSE"})
    write("t.csv", "\ufeffStops in May\r\n\r\n" + untidy.to_csv(sep=";", decimal=","))
    quick = (*EXCUSED, "--iterations=8")
    files = {learned(name, *quick)["norm"] for name in (STOPS, *Path().glob("t.*"))}
    assert len(files) == 1


def test_a_stakeholder_includes_its_base_from_another_folder(write):
    write("rules/taxi.norm", TAXI.read_text("utf-8"))
    Path("out").mkdir()
    stake = ("--stakeholder", "riders", "--include", "rules/taxi.norm", "--excuses", "no_stopping")
    text = learned(STOPS, *EXCUSED, *stake, "-o", "out/new.norm", "--graph", "g.dot")["norm"]
    assert all(
        name in Path("g.dot").read_text("utf-8") for name in ("riders_excused", "no_stopping")
    )
    assert 'include "../rules/taxi.norm"' in text
    assert "input area" not in text
    assert norm("check", "out/new.norm").stderr == ""
    assert "would be lost" in refused("learn", STOPS, *EXCUSED, *stake, "-o", "rules/taxi.norm")


def test_rows_without_a_decision_are_left_out_aloud(write):
    write("t.csv", "n,y\n" + "".join(f"{n},{'?' if n < 2 else n > 9}\n" for n in range(20)))
    result = norm("learn", "t.csv", "--target", "Y", "--holdout", "0")
    assert "left out 2 rows with no value in `Y`; `?` means unknown" in result.stderr
    assert "`n` numbers the rows" in result.stderr
    assert "from 18 rows, with 0 decided wrongly" in result.stdout


def test_arguments_that_fit_only_noise_are_marked(write):
    rng = np.random.default_rng(0)
    pd.DataFrame(rng.random((300, 3))).assign(y=rng.random(300) < 0.5).to_csv("t.csv", index=False)
    assert "may only fit noise" in norm("learn", "t.csv", "--target=y", "--iterations=8").stderr


def test_ctrl_c_writes_the_best_graph_so_far(write, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Proposer, "covering", interrupt)
    result = norm("learn", STOPS, *EXCUSED, "-o", "out.norm")
    assert result.exit_code == 130
    assert "the best graph so far: it was interrupted" in result.stdout
    assert "# The search ended early" in (text := Path("out.norm").read_text("utf-8"))
    assert "attacks excused" in text


@pytest.mark.parametrize(
    ("table", "arguments", "message"),
    [
        ("a,y\n1,no\n2,No\n", [], "column `y` has one class only, `no`"),
        ("a,b\n1,2\n", [], "no column is named `y`"),
        ("a,y\n", [], "no rows to learn from"),
        ("y\nyes\nno\n", [], "no other columns"),
        ("a,y\n1,\n2,?\n", [], "has no values"),
        ("a,a,y\n1,2,yes\n", [], "are both named `a`"),
        ("a,y\n1,cat\n2,dog\n", ["--positive", "cow"], "its values are `cat` and `dog`"),
        ("a,y\n" + "".join(f"{n},{n}\n" for n in range(60)), [], "60 values, and the limit is 50"),
        ("a,y\n9 kg,0\n" + "".join(f"{n},1\n" for n in range(30)), [], "but also `9 kg`"),
        ("a,y\nTure,0\n" + "true,1\nfalse,0\n" * 60, [], "but also `Ture`"),
        ("a,y\n1,0\n2,1\nTotal,1\n", [], "row of totals"),
        ("a,y\n1,high\n2,high.\n3,low\n", ["--positive=high"], "both `high` and `high.`"),
        ("a,y\n1,'at risk'\n2,at-risk\n3,no\n", [], "look like one class"),
        ("1,x,y\n2,z,n\n3,x,y\n", [], "seems to have no header"),
        ("2,z,n\n1,x,y\n4,z,n\n3,x,y\n", [], "seems to have no header"),
        ("1,x,no\n2,z,yes\n", [], "give `--no-header`"),
        ("a,y\n1,0\nx,1\n", ["--numeric=a"], "`x`"),
        ("a,y\n1,0\n2,1\n", ["--class-weight=2=5"], "names no class"),
        ("a,y\n1,0\n2,1\n", ["--stakeholder", "s"], "go together"),
        ("a,y\n1,0\n2,1\n", ["-o", "t.csv"], "would be lost"),
        ("a,y\n1,0\n2,1\n", ["-o", "no/out.norm"], "is not a folder"),
        ("a,y\n1,0\n2,1\n", ["--graph", "g.jpg"], "cannot tell a format"),
    ],
)
def test_refusals_name_the_cause(table, arguments, message, write):
    complaint = refused("learn", write("t.csv", table), "--target", "y", *arguments)
    assert message in complaint


def test_the_other_sizes_are_what_their_options_learn():
    found = learned(STOPS, *EXCUSED)
    assert found["smaller"]["edges"] < found["edges"] < found["larger"]["edges"]
    for other in (found["smaller"], found["larger"]):
        again = learned(
            STOPS, *EXCUSED, f"--{other['parameter'].replace('_', '-')}={other['value']}"
        )
        assert (again["edges"], again["accuracy"]) == (other["edges"], other["accuracy"])


def test_precision_and_recall_match_an_audit(write):
    found = learned(STOPS, *EXCUSED, "--holdout=0", "--class-weight=yes=9", "-o", "out.norm")
    norm("audit", "out.norm", STOPS, "--arguments", "--keep", "excused", "-o", "labels.csv")
    labels = pd.read_csv("labels.csv")
    said, truth = labels["label.excused"] == "in", labels["excused"] == "yes"
    scores = {"rows": truth.sum(), "precision": truth[said].mean(), "recall": said[truth].mean()}
    assert found["classes"]["yes"] == scores


@pytest.mark.parametrize("name", [None, "serial"])
def test_the_index_of_a_parquet_file_is_no_column(name, write):
    table = pd.DataFrame({"x": np.arange(100) % 2, "y": np.arange(100) < 50}).rename_axis(name)
    table.sample(frac=1, random_state=0).to_parquet("t.parquet")
    assert learned("t.parquet", "--target=y", "--holdout=0")["columns"] == []


@pytest.mark.parametrize(("width", "options"), [(2, []), (3, []), (6, ["--numeric=months"])])
def test_padded_numbers_are_numbers(width, options, write):
    write("t.csv", "months,y\n" + "".join(f"{n % 60:0{width}},{n % 60 > 24}\n" for n in range(240)))
    assert learned("t.csv", "--target=y", *options)["edges"] == 1


def test_scattered_codes_are_choices(write):
    write("t.csv", "agent,y\n" + "007,a\n042,b\n113,a\n" * 40)
    assert "input agent: 007 | 042 | 113" in learned("t.csv", "--target=y")["norm"]


def test_classes_that_only_look_alike(write):
    write("t.csv", "a,y\n" + "1,A+\n2,A-\n3,A\n" * 30)
    text = learned("t.csv", "--target=y")["norm"]
    assert ['y_A "y is A"' in text, 'y_A_minus "y is A-"' in text] == [True, True]
    write("t.csv", "a,y\n1,high.\n1,hihg\n" + "1,high\n2,low\n" * 30)
    result = norm("learn", "t.csv", "--target=y", "--positive=high", "--positive=high.")
    assert "`hihg`, in 1 row, is taken as another class than `high`" in result.stderr


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
def test_a_table_with_no_header_is_learned_and_audited_whole(name, write):
    table = pd.DataFrame({"age": range(40), "pay": ["low"] * 20 + ["high"] * 20})
    (table.to_csv if name == "t.csv" else table.to_excel)(name, header=False, index=False)
    assert "seems to have no header" in refused("learn", name, "--target=low")
    found = learned(name, "--no-header", "--target=column_2", "--holdout=0", "-o", "out.norm")
    assert (found["training_rows"], found["columns"]) == (40, ["column_1"])
    assert json.loads(norm("audit", "out.norm", name, "--no-header", "--json").stdout)["rows"] == 40
