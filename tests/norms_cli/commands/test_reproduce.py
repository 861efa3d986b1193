import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from envs.scenarios import SCENARIOS
from norms_cli.reproduction import aria
from norms_cli.reproduction.comparing import Sample, figure, trend
from norms_cli.reproduction.experiments import EXPERIMENTS, rerun
from norms_cli.reproduction.setting import Setting
from norms_cli.simulations.experiments import DEFAULTS
from tests.conftest import norm, refused, seeds


@pytest.mark.parametrize("seed", seeds(20))
def test_chance_is_welchs_test(seed):
    rng = np.random.default_rng(seed)
    one, other = rng.normal(0, 1, 8), rng.normal(1.5, 2, 12)
    is_significant = stats.ttest_ind(one, other, equal_var=False).pvalue < 0.05
    paper = f"{other.mean():.9f} ± {other.std(ddof=1):.9f}"
    assert (figure("", paper, Sample.of(one), 12).outcome == "differs") == is_significant
    for claim, is_so in ("rises", other.mean() > one.mean()), ("falls", other.mean() < one.mean()):
        outcome = trend("", claim, Sample.of(one), Sample.of(other), digits=1).outcome
        assert (outcome == "holds") == (is_significant and is_so)


def test_an_exact_figure_needs_every_run_and_a_fitted_one_can_differ():
    assert figure("", "0", Sample.of([0, 0, 0])).outcome == "holds"
    assert figure("", "0", Sample.of([0, 0, 1])).as_fitted().outcome == "differs"
    assert figure("", "0.14", Sample.of([0.144, 0.144]), 100).as_fitted().outcome == "fitted"
    assert figure("", "0.140", Sample.of([0.144, 0.144]), 100).outcome == "differs"


def test_it_prints_and_saves(write):
    assert all(name in norm("reproduce", "--list").stdout for name in EXPERIMENTS)
    result = norm("reproduce", "selection", "thermostat", "--quick", "--jobs", 1, "--out", "out")
    assert "Table 3.3: DLex picks  c       c       holds" in result.stdout
    saved = json.loads(Path("out/thermostat.json").read_text("utf-8"))
    assert {row["outcome"] for row in saved["comparisons"]} == {"fitted", "differs"}
    assert Path("out/thermostat.png").exists()
    assert norm("reproduce", "selection", "--out", "out").exit_code == 0

    write("mine/taxi.png", "a picture")
    assert "would be lost" in refused("reproduce", "selection", "--out", "mine")
    assert "`taxi`" in refused("reproduce", "taxy")
    assert "not a folder" in refused("reproduce", "--tables", "none")


def test_a_table_is_read_from_the_users_folder(write, monkeypatch):
    monkeypatch.setattr(aria, "_PUBLISHED", {x: aria._PUBLISHED[x] for x in ("Voting", "BCW")})
    write("tables/voting.csv", "Party;vote;other\n" + "republican;y;?\ndemocrat;n;y\n" * 20)
    results = rerun("accuracy", Setting("accuracy", 2, 1, Path(), Path("tables")))
    assert [row.ours for row in results.comparisons] == ["100.0 ± 0.0"] * 3 + [""] * 4
    assert results.comparisons[-1].outcome == "not run"
    write("tables/bcw.csv", "a,b\n1,2")
    assert "bcw.csv" in refused("reproduce", "accuracy", "--tables", "tables")


@pytest.mark.parametrize("name", [x for x in EXPERIMENTS if EXPERIMENTS[x].module == "emergence"])
def test_each_experiment_on_a_small_town(name, monkeypatch):
    monkeypatch.setitem(DEFAULTS, "size", 500)
    monkeypatch.setitem(DEFAULTS, "steps", 200)
    outcomes = {x.what: x.outcome for x in rerun(name, Setting(name, 4, 1, None, None)).comparisons}
    claim = {"overlap": "more overlap: GG-CN2", "conformity": "conformity, near to close"}
    assert outcomes[claim.get(name, "more edges: GG-CN2")] == "holds"


@pytest.mark.long
def test_the_taxis_and_the_cases_of_avoidance(tmp_path, monkeypatch):
    for name in ("taxi-a", "taxi-b", "taxi-c", "taxi-d"):
        steps = 500_000 if name == "taxi-a" else 20_000
        monkeypatch.setitem(SCENARIOS, name, SCENARIOS[name]._replace(steps=steps))
    taxis = {x.what: x for x in rerun("taxi", Setting("taxi", 2, 1, tmp_path, None)).comparisons}
    assert taxis["A, Lex: return"][1:] == ("77", "77.0 ± 0.0", "holds")
    assert taxis["B: the best lawful return"].outcome == "holds"
    assert taxis["A: the best lawful return"].outcome == "differs"
    paths = rerun("avoidance", Setting("avoidance", 1, 1, None, None)).comparisons
    assert [row.outcome for row in paths] == ["fitted"] * 24
