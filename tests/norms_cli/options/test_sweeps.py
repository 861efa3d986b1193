import json

import pandas as pd
import pytest

from tests.conftest import EXAMPLES, norm, refused

SMALL = "simulate", "intersection", "--size=200", "--steps=50", "--runs=2"


def test_an_experiment_with_its_tables(write):
    arguments = *SMALL, "--experiment=intra-edges", "--out=out"
    found = json.loads(norm(*arguments, "--count=inside", "--json").stdout)
    table = pd.read_csv("out/frequency.csv").query("case == 'GG-CN2' and count == 'inside'")
    means = table.groupby("p_in")["frequency"].mean().tolist()
    assert [one["frequency"]["GG-CN2"] for one in found["results"]] == pytest.approx(means)
    assert means == sorted(means)
    audit = norm("audit", "out/conventions.norm", "out/behaviour.csv", "--json")
    assert 380 < json.loads(audit.stdout)["rows"] <= 400
    assert "`steps` was 50, and is now 60" in refused(*arguments, "--steps=60")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--p-in=1.5"], "`p_in` is a probability"),
        (["--p-in=0", "--p-out=0"], "no edges"),
        (["--steps=10"], "at least 25 steps"),
        (["--mix=half"], "neither `none` nor a share"),
        (["--mix=50"], "from 0 to 1"),
        (["--experiment=overlap", "--p-in=0.1"], "sets `--p-in` itself"),
        (["--jobs=2", "--scheduler=tcp://127.0.0.1:1"], "do not go together"),
    ],
)
def test_impossible_settings(arguments, message):
    assert message in refused(*SMALL, *arguments)


def test_each_trained_seed_is_the_agent_that_it_would_be_alone(write):
    arguments = "train", "avoidance-2", "--steps=300", "--json"
    found = json.loads(norm(*arguments, "--runs=2", "--seed=3", "--out=out").stdout)
    alone = json.loads(norm(*arguments, "--seed=4").stdout)
    assert found["runs"][1] == {"seed": 4} | alone
    assert json.loads(norm("evaluate", "out/seed-4", "--seed=4", "--json").stdout) == alone
    assert found["return"] == pd.read_csv("out/results.csv")["return"].mean()
    norm(*arguments, "--out=one")
    assert "holds a single agent" in refused(*arguments, "--runs=2", "--out=one")
    assert "`discount` was" in refused(*arguments, "--seed=3", "--out=out", "--discount=0.5")


def test_learning_over_several_splits(write):
    table = write("t.csv", (EXAMPLES / "stops.csv").read_text("utf-8"))
    arguments = "learn", table, "--target=excused", "--iterations=8", "--json"
    found = json.loads(norm(*arguments, "--runs=2", "--out=out").stdout)
    alone = [json.loads(norm(*arguments, f"--seed={seed}").stdout) for seed in (0, 1)]
    assert found["accuracy"] == pytest.approx((alone[0]["accuracy"] + alone[1]["accuracy"]) / 2)
    assert found["norm"] == alone[0]["norm"]
    write("t.csv", (EXAMPLES / "stops.csv").read_text("utf-8").replace("rural", "city", 1))
    assert "`table` has changed" in refused(*arguments, "--runs=2", "--out=out")
