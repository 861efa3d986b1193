import json
from pathlib import Path

import pandas as pd
import pytest

from envs.thermostat import NORM_FILE, ThermostatEnv
from tests.conftest import norm, refused

DAY = "hour;Price;Temperature\n6;0,45;16\n10;0,2;21\n14;0,12;27\n18;0,5;22\n22;0,31;18,5\n"


def simulated(*arguments):
    return json.loads(norm("simulate", "thermostat", *arguments, "--json").stdout)


def test_without_noise_every_trial_is_a_hit():
    results = simulated("--condition=1", "--runs=3")["results"]
    assert [(one["hits"], one["deferrals"], one["fixed_lawful"]) for one in results] == [
        (50, 0, 50)
    ] * 6
    assert [one["unlawful_probes"] > 0 for one in results] == [False] * 3 + [True] * 3


def test_with_noise_the_price_rule_defers():
    found = simulated("--condition=2", "--pattern=1", "--preset=look-first", "--runs=60")
    counts = [found[name] for name in ("hits", "deferrals", "lawful", "fixed_lawful")]
    assert counts == pytest.approx([42, 12, 39, 0.8 * 50], abs=2)
    assert found["hits"] + found["misses"] + found["abstentions"] == pytest.approx(50)


def test_what_is_lawful_comes_from_the_norm_file(write):
    assert ThermostatEnv().lawful.tolist() == [[[0, 1], [1, 0]], [[1, 1], [0, 0]]]
    rich = write("rich.norm", NORM_FILE.read_text("utf-8").replace("price > 0.30", "price > 3"))
    assert ThermostatEnv(norm_file=rich).lawful.tolist() == [[[1, 1], [0, 0]]]
    assert simulated("--norms", rich, "--condition=1", "--runs=1")["hits"] == 50


def test_a_users_table(write):
    arguments = "--table", write("day.csv", DAY), "--condition=1", "--runs=2", "--out=out"
    found = simulated(*arguments)
    assert (found["trials"], found["hits"], found["lawful"]) == (5, 5, 5)
    assert len(pd.read_csv("out/results.csv")) == 4
    assert Path("out/trials.png").read_bytes().startswith(b"\x89PNG")
    write("day.csv", DAY.replace("0,45", "0,15"))
    assert "`table` has changed" in refused("simulate", "thermostat", *arguments)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("price,temperature\n", "no rows to simulate"),
        ("price,degrees\n1,2\n", "no column is named `temperature`"),
        ("price,temperature\n1,cold\n", "row 1 (line 2), column `temperature`"),
    ],
)
def test_a_faulty_table(table, message, write):
    assert message in refused("simulate", "thermostat", "--table", write("t.csv", table))
