import json

import pandas as pd
import pytest

from tests.conftest import EXAMPLES, norm, refused

JUNCTION = f"{EXAMPLES}/junction.py:Junction", "--norms", EXAMPLES / "junction.norm"
SHORT = "--steps", 4000, "--episodes", 20


@pytest.mark.parametrize(("fine", "status"), [(0.1, 1), (4, 0)])
def test_a_society_is_trained_saved_and_evaluated(fine, status, write):
    fined = "--selfish", "east", "--fine", fine, "--detection", 0.5
    result = norm("train", *JUNCTION, *SHORT, *fined, "--out", "run", "--json")
    found = json.loads(result.stdout)
    assert result.exit_code == status
    assert [own["cost"] > 0 for own in found["by_agent"].values()] == [False, bool(status)]
    assert found["return"] == pytest.approx(sum(x["return"] for x in found["by_agent"].values()))
    curves = pd.read_csv("run/curves.csv")
    assert curves.groupby("agent")["step"].max().to_dict() == {"east": 4000, "north": 4000}
    assert "--trust" in refused("evaluate", "run")
    again = norm("evaluate", "run", "--trust", "--episodes", 20, "--json")
    assert (again.exit_code, json.loads(again.stdout)) == (status, found)


def test_many_seeds_resume(write):
    arguments = "train", *JUNCTION, *SHORT, "--selfish", "all", "--runs", 2, "--out", "runs"
    first, second = norm(*arguments), norm(*arguments)
    assert (first.exit_code, first.stdout) == (1, second.stdout)
    assert "2 of 2 societies violated" in first.stdout
    assert "probability" not in first.stdout
    assert "Reusing 2 of 2" in second.stderr
    assert "is violated for `north`" in norm("evaluate", "runs/seed-1", "--trust").stdout


def test_a_shield_and_a_society_that_does_nothing(write):
    write("lights.py", "def foresee(light, act):\n    return {'goes': act == 1, 'red': light == 0}")
    result = norm("train", *JUNCTION, *SHORT, "--foresee", "lights.py:foresee", "--json")
    training = json.loads(result.stdout)["training_violations"]
    assert training["shielded"] == 0 < training["unshielded"]
    write("still.norm", "input goes, red\nnorm still: forbid goes")
    result = norm("train", JUNCTION[0], "--norms", "still.norm", *SHORT)
    assert "may have learned to do nothing" in result.stdout


def test_options_for_the_other_kind_are_refused():
    assert "`--budget` is for a single agent" in refused("train", *JUNCTION, "--budget", 1)
    assert "`--fine` is for an environment with many" in refused("train", "taxi-a", "--fine", 1)
    assert "`west`" in refused("train", *JUNCTION, "--selfish", "west")
    assert "no function `Crossing`" in refused("train", f"{EXAMPLES}/junction.py:Crossing")


def test_an_environment_with_its_own_judge_gets_a_message(write):
    write("judged.py", "from tests.parallel_envs import temptation")
    assert "has a judge already" in refused("train", "judged.py:temptation")


def test_a_law_at_the_intersection(write):
    write("law.norm", "input action: go | yield\nnorm wait: forbid action == go")
    town = "simulate", "intersection", "--runs", 2, "--size", 100, "--p-in", 0.1, "--steps", 600
    law = "--law", "law.norm", "--fine", 500, "--passed", 200, "--repealed", 400
    (result,) = json.loads(norm(*town, *law, "--out", "out", "--json").stdout)["results"]
    shares = result["violations"]
    assert shares["during"] < 0.1 < 0.5 < min(shares["before"], shares["after"])
    assert pd.read_csv("out/violations.csv")["in_force"].sum() == 200
    assert "`law`" in refused(*town, *law[:2], "--out", "out")
    assert "only with `--law`" in refused(*town, "--fine", 2)
    assert "later step" in refused(*town, *law[:2], "--passed", 5, "--repealed", 5)
