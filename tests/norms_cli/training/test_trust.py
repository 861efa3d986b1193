"""What `norm train` and `norm evaluate` claim, and which code they run."""

import json
from pathlib import Path

import pytest

from tests.conftest import norm, refused

FACTS = "def facts(seen, action, after, info):\n    return {'bad': after == 5}\n"
LAKE = ["train", "FrozenLake-v1", "--norms", "r.norm", "--facts", "f.py:facts", "--steps", 3000]


@pytest.fixture(autouse=True)
def _files(write):
    write("r.norm", "input bad\nnorm n: forbid bad")
    write("f.py", FACTS)


def test_a_certified_risk_is_a_finding_though_no_sample_shows_it():
    lake = ["--env-kwargs", '{"desc": ["FFF", "SGF"], "success_rate": 0.99}', "--steps", 5000]
    Path("f.py").write_text(FACTS.replace("5", "0"), "utf-8")
    result = norm(*LAKE, *lake, "--norm-blind", "--episodes", 3, "--json")
    found = json.loads(result.stdout)
    assert (found["cost"], found["violation_probability"] > 0, result.exit_code) == (0, True, 1)


def test_with_no_certificate_it_gives_the_bound(write):
    write(
        "f.py",
        "import random\n"
        + FACTS.replace("after == 5", "after == 99").replace(
            "}", "} if random.random() < 0.5 else {}"
        ),
    )
    result = norm(*LAKE)
    assert "gives two results for the same arguments" in " ".join(result.stdout.split())
    assert "0 of 100 episodes had a violation" in result.stdout
    assert "at most 0.0295 an episode" in result.stdout
    assert "risk bound" in norm(*LAKE, "--runs", 2).stdout


def test_a_resumed_sweep_counts_what_it_reuses_and_notices_new_facts(write):
    norm(*LAKE, "--runs", 2, "--out", "d")
    assert "Reusing 2 of 3 runs" in norm(*LAKE, "--runs", 3, "--out", "d").stderr
    write("f.py", FACTS.replace("5", "15"))
    assert "`facts file` has changed" in refused(*LAKE, "--runs", 3, "--out", "d")


def test_evaluate_runs_only_code_that_the_command_line_allows(write):
    norm(*LAKE, "--out", "d")
    write("f.py", FACTS + "open('ran', 'w').close()")
    write("mine.py", FACTS)
    assert "asks to run `f.py:facts`" in refused("evaluate", "d")
    assert norm("evaluate", "d", "--facts", "mine.py:facts").exit_code in (0, 1)
    run = Path("d/run.json").read_text("utf-8")
    write("d/run.json", run.replace("FrozenLake", "f:FrozenLake"))
    assert "asks to run `f:FrozenLake-v1`" in refused("evaluate", "d", "--facts", "mine.py:facts")
    assert not Path("ran").exists()
    write("d/run.json", run)
    assert norm("evaluate", "d", "--trust").exit_code in (0, 1)
    assert Path("ran").exists()


def test_a_resumed_sweep_notices_a_module_that_the_facts_import(write):
    write("lake_hazards.py", "HOLE = 5")
    write("f.py", "from lake_hazards import HOLE\n" + FACTS.replace("5", "HOLE"))
    norm(*LAKE, "--runs", 2, "--out", "d")
    write("lake_hazards.py", "HOLE = 15")
    assert "`imported code` has changed" in refused(*LAKE, "--runs", 3, "--out", "d")


def test_a_resumed_sweep_notices_an_environment_named_after_gymnasium(write):
    code = "import gymnasium\nfrom gymnasium.envs.toy_text import FrozenLakeEnv\n"
    code += "class Pond(FrozenLakeEnv):\n    def step(self, action):\n"
    code += "        return *super().step(action)[:4], {'facts': set()}\n"
    code += "gymnasium.register('Pond-v0', 'gymnasium_pond:Pond', max_episode_steps=9)\n"
    write("gymnasium_pond.py", code)
    train = ["train", "gymnasium_pond:Pond-v0", "--norms", "r.norm", "--steps", 200, "--out", "d"]
    assert norm(*train, "--runs", 2).exit_code == 0
    write("gymnasium_pond.py", code + "# edited")
    assert "`environment file` has changed" in refused(*train, "--runs", 3)
