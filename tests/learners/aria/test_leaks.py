"""ARIA learns reasons: it does not memorise ids or dates, or read a decision off its outcome."""

import json
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from learners.aria import AriaClassifier, hold_out, holdout, read_decisions
from reasoner import Judge
from tests.conftest import norm


def claims():
    rng = np.random.default_rng(0)
    filed = [datetime(2026, 1, 1) + timedelta(days=int(day)) for day in rng.integers(200, size=600)]
    table = pd.DataFrame({"filed": filed, "amount": rng.integers(1000, size=600)})
    return table, (table["filed"] > datetime(2026, 4, 10)).rename("refused")


@pytest.mark.parametrize(
    ("form", "options"),
    [
        ("%Y-%m-%d", []),
        ("%d/%m/%Y", []),
        ("%Y-%m-%d %H:%M", []),
        ("%Y%m%d%H", ["--time-format=%Y%m%d%H"]),
    ],
)
def test_a_date_gets_one_threshold(write, form, options):
    table, refused = claims()
    table.assign(filed=table["filed"].dt.strftime(form), refused=refused).to_csv(
        "t.csv", index=False
    )
    found = json.loads(norm("learn", "t.csv", "--target=refused", "--json", *options).stdout)
    assert (found["edges"], found["columns"], found["accuracy"]) == (1, ["filed"], 1)
    assert "when filed <= 2026-04-10\n" in found["norm"]


def test_times_from_python_with_gaps_and_a_zone(write):
    table, refused = claims()
    table = table.assign(filed=table["filed"] + pd.to_timedelta(table["amount"], "min"))
    table.loc[::50, "filed"] = pd.NaT
    write("base.norm", 'timezone "Asia/Tokyo"\ninput paid\nnorm pay: oblige paid')
    model = AriaClassifier(include="base.norm").fit(table, refused)
    model.save("new.norm", stakeholder="desk", excuses="pay")
    audit = Judge.from_file("new.norm").audit(table.assign(paid=False))
    assert (audit["status.pay"] == "defeated").tolist() == model.predict(table).tolist()
    assert model.score(table, refused) > 0.98
    assert "filed is 2026-" in str(model.explain(table.iloc[1]))


def event_log(column):
    """Each case has an outcome at random, so nothing can predict that of a new one."""
    rng = np.random.default_rng(0)
    cases = rng.permutation(np.repeat(np.arange(40), 30))
    names = cases + 1000 if column in ("patient number", "order_id") else [f"P{n}" for n in cases]
    outcome = np.where(rng.permutation(40)[cases] < 20, "yes", "no")
    return pd.DataFrame({column: names, "age": rng.permutation(40)[cases], "outcome": outcome})


@pytest.mark.parametrize(
    ("column", "options"),
    [
        ("Case ID", []),
        ("case:concept:name", []),
        ("order_id", []),
        ("order_id", ["--ignore=order_id"]),
        ("patient", []),
        ("patient number", ["--case=patient number"]),
    ],
)
def test_the_rows_of_a_case_are_never_split(write, monkeypatch, column, options):
    def run(model, X, training, held_out, progress):
        sides.append([set(log[column][rows.index]) for rows in (training, held_out)])
        return real_run(model, X, training, held_out, progress)

    log, sides, real_run = event_log(column), [], holdout._run
    monkeypatch.setattr(holdout, "_run", run)
    log.to_csv("log.csv", index=False)
    result = norm("learn", "log.csv", "--target=outcome", "--json", *options)
    found = json.loads(result.stdout)
    assert (len(sides[0][0]), len(sides[0][1]), sides[0][0] & sides[0][1]) == (28, 12, set())
    assert (column in found["columns"], found["accuracy"] < 0.9) == (False, True)
    assert f"rows with the same `{column}` are one case" in result.stderr


def test_numbers_name_cases_only_if_no_few_thresholds_follow_their_classes():
    numbers = np.repeat(np.arange(1000, 1150), 8)
    table, rng = pd.DataFrame({"order": numbers, "other": numbers % 2}), np.random.default_rng(0)
    at_random = hold_out(AriaClassifier(), table, np.repeat(rng.random(150) < 0.5, 8))
    assert (at_random.accuracy < 0.7, "are one case" in at_random.warnings[-1]) == (True, True)
    assert hold_out(AriaClassifier(), table, numbers > 1040).model.columns_ == ["order"]


def test_a_category_that_looks_like_a_case_can_be_learned_from(write):
    countries = pd.Series([f"C{number}" for number in range(40)] * 10, name="country")
    table = pd.DataFrame({"country": countries, "refused": countries.isin(["C3", "C7"])})
    table.assign(age=np.arange(400) % 7).to_csv("log.csv", index=False)
    assert "give `--no-case`" in norm("learn", "log.csv", "--target=refused").stderr
    found = json.loads(norm("learn", "log.csv", "--target=refused", "--no-case", "--json").stdout)
    assert (found["edges"], found["accuracy"]) == (2, 1)


def test_the_two_calls_do_the_same():
    table = read_decisions(event_log("case_id"), "outcome")
    run = hold_out(AriaClassifier(), table.features, table.classes)
    assert (run.held_out_rows, run.warnings[0]) == (360, "left out `case_id`: it is an identifier")


def test_a_simulations_outcome_and_agents_are_no_reasons(write):
    norm("simulate", "intersection", "--runs=1", "--size=200", "--steps=50", "--out=out")
    result = norm("learn", "out/behaviour.csv", "--target=turning_action", "--json")
    assert json.loads(result.stdout)["left_out"].keys() == {
        "case",
        "turning_agent",
        "main_road_agent",
    }


def test_a_polars_frame_keeps_its_names():
    table, refused = claims()
    X, y = pl.from_pandas(table), pl.from_pandas(refused)
    model = AriaClassifier().fit(X, y)
    assert model.to_norm() == AriaClassifier().fit(table, refused).to_norm()
    assert model.predict(X).tolist() == refused.tolist()
    assert model.explain(X[0]).name == "refused"
    assert hold_out(AriaClassifier(), X, y).model.columns_ == ["filed"]
