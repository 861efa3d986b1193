"""Each command's work has a Python call, which gives what the command prints and prints nothing."""

import json
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

from learners import assess, certify, evaluate
from learners.aria import AriaClassifier, hold_out, read_decisions
from reasoner import Judge, NormError, Table, TableError
from reasoner.analysis import diff
from reasoner.gym import NormWrapper
from reasoner.rulebook import rank
from tests.conftest import EXAMPLES, TAXI, norm

LOG = EXAMPLES / "taxi_log.csv"


@pytest.fixture(autouse=True)
def silence(capsys):
    yield
    assert capsys.readouterr() == ("", "")


def printed(*arguments):
    return json.loads(norm(*arguments, "--json").stdout)


@pytest.mark.parametrize("table", [LOG, str(LOG), Table(LOG), pd.read_csv(LOG)], ids=type)
def test_the_summary_the_output_and_the_report(table, taxi, write):
    expected = printed("audit", TAXI, LOG, "-o", "a.csv", "--report", "a.html", "--keep", "time")
    summary = taxi.summarise(table, output="b.csv", report="b.html", keep="time")
    assert summary.to_dict() == expected
    assert Path("a.csv").read_bytes() == Path("b.csv").read_bytes()
    pages = (Path(name).read_text("utf-8").partition("</h1>")[2] for name in ("a.html", "b.html"))
    assert len({page.partition("<h2>About")[0] for page in pages}) == 1


def test_an_audit_names_its_file_and_keeps_it(taxi, write):
    log = write("log.csv", LOG.read_text("utf-8").replace("city", "citty", 1))
    with pytest.raises(TableError, match=r"^log.csv: row 1 \(line 2\), column `area`"):
        taxi.audit(log)
    with pytest.raises(NormError, match="is an input"):
        taxi.summarise(log, output=log)


def test_the_diff_of_a_log(taxi, write):
    new = Judge.from_file(write("new.norm", TAXI.read_text("utf-8").replace("<= 40", "<= 4")))
    found = replace(diff(taxi, new), log=taxi.compare(new, LOG))
    assert found.log.changed
    assert found.to_dict() == printed("diff", TAXI, "new.norm", LOG)


def test_the_ranking_of_groups():
    rules, table = EXAMPLES / "courier.norm", pd.read_csv(EXAMPLES / "routes.csv")
    expected = printed("rank", rules, EXAMPLES / "routes.csv", "--group", "route")
    assert rank(rules, table, "route").fronts(3) == expected["fronts"]
    table.loc[0, "route"] = table["route"][0].replace(" ", "_")
    assert "count as one group" in rank(rules, table, "route").warnings[0]


def test_arias_holdout():
    expected = printed("learn", EXAMPLES / "stops.csv", "--target", "excused", "--seed", "2")
    features, classes, positive, _ = read_decisions(EXAMPLES / "stops.csv", "excused")
    run = hold_out(AriaClassifier(positive=positive), features, classes, seed=2)
    assert (run.accuracy, run.baseline) == (expected["accuracy"], expected["baseline"])
    assert run.model.to_norm(features) == expected["norm"]
    assert run.warnings == ["left out `trip_id`: it is an identifier"]


ROUTE = {0: 1, 4: 1, 8: 2, 9: 2, 10: 1, 14: 2}


@pytest.mark.parametrize(
    "policy",
    [
        ROUTE.get,
        SimpleNamespace(act=lambda observation, info: ROUTE[observation]),
        SimpleNamespace(predict=lambda seen, deterministic: (np.array(ROUTE[seen]), None)),
    ],
    ids=["function", "act", "predict"],
)
def test_evidence_takes_any_policy(policy):
    judge = Judge.from_text("input thin_ice \n norm keep_off: forbid thin_ice weight 2")
    lake = gym.make("FrozenLake-v1", is_slippery=False)
    env = NormWrapper(lake, judge, lambda before, action, after, info: {"thin_ice": after == 8})
    assert evaluate(policy, 3, env=env).violations == {"keep_off": 3}
    assert certify(policy, env).violation_probability == 1
    found = assess(policy, 3, env=env)
    assert (found.evaluation.cost, found.certificate.cost, found.best.cost) == (2, 2, 0)
    with pytest.raises(NormError, match="needs an environment"):
        evaluate(policy)
