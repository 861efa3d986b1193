import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from learners.aria import induction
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
    def interrupt(self):
        yield 0
        raise KeyboardInterrupt

    monkeypatch.setattr(induction.Induction, "_search_with_new_cuts", interrupt)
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
        ("a,y\n1,0\n2,1\n", ["--stakeholder", "s"], "go together"),
        ("a,y\n1,0\n2,1\n", ["-o", "t.csv"], "would be lost"),
        ("a,y\n1,0\n2,1\n", ["-o", "no/out.norm"], "is not a folder"),
        ("a,y\n1,0\n2,1\n", ["--graph", "g.jpg"], "cannot tell a format"),
    ],
)
def test_refusals_name_the_cause(table, arguments, message, write):
    complaint = refused("learn", write("t.csv", table), "--target", "y", *arguments)
    assert message in complaint
