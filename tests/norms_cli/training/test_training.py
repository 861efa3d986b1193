import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.conftest import EXAMPLES, ROOT, norm, refused

CLIFF = (
    "CliffWalking-v1",
    "--norms",
    EXAMPLES / "cliff.norm",
    "--facts",
    f"{EXAMPLES}/cliff.py:facts",
)


def test_a_scenario_with_its_files(write):
    result = norm("train", "avoidance-4", "--avoidance", "lex-o", "--out", "runs/a", "--json")
    found = json.loads(result.stdout)
    assert (result.exit_code, found["path"], found["return"], found["cost"]) == (
        0,
        [0, 2, 4, 7],
        14,
        0,
    )
    assert found["best"] == {"return": 14, "cost": 0}
    assert list(pd.read_csv("runs/a/curves.csv")) == ["step", "episodes", "return", "cost"]
    assert Path("runs/a/curves.png").read_bytes().startswith(b"\x89PNG")
    assert json.loads(norm("evaluate", "runs/a", "--json").stdout) == found


def test_evaluate_explains_a_violation_from_any_folder(write, monkeypatch):
    write("rules.norm", (EXAMPLES / "cliff.norm").read_text("utf-8"))
    options = ("--norms", "rules.norm", *CLIFF[3:], "--use-model", "--episodes", 2)
    assert norm("train", CLIFF[0], *options, "--norm-blind", "--out", "blind").exit_code == 1
    monkeypatch.chdir("blind")
    result = norm("evaluate", ".", "--trust", "--episodes", 2)
    assert (result.exit_code, result.stderr) == (1, "")
    assert "`keep_back` is violated on 20 steps, first at step 2 of episode 1" in result.stdout
    assert "It is broken: on_edge is true." in result.stdout

    result = norm("evaluate", ".", "--trust", "--norms", write("lax.norm", "input falls, on_edge"))
    assert (result.exit_code, "not those that the agent was trained under" in result.stderr) == (
        0,
        True,
    )


OWN_ENV = """
import gymnasium as gym
from learners.tools import PRIZE

class Doors(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, PRIZE * (1 + action), True, False, {}

def facts(observation, action, next_observation, info):
    return {"forces": action == 1}

gym.register("Doors-v0", "envs.doors:Doors")
"""


@pytest.mark.parametrize("has_init", [pytest.param(True, marks=pytest.mark.long), False])
def test_a_project_with_its_own_envs_and_learners(has_init, write):
    write("envs/doors.py", OWN_ENV)
    write("learners/tools.py", "PRIZE = 3")
    for package in ("envs", "learners") if has_init else ():
        write(f"{package}/__init__.py", "")
    rules = write("doors.norm", "input forces\nnorm n: forbid forces")
    own = [
        "Doors-v0",
        "--norms",
        rules,
        "--facts",
        "envs.doors:facts",
        "--steps",
        "500",
        "--out",
        "a",
    ]
    for arguments, gain in (
        (["train", *own], 3),
        (["evaluate", "a", "--trust"], 3),
        (["train", "avoidance-1"], 10),
    ):
        command = [sys.executable, "-m", "norms_cli", *arguments, "--json"]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        assert json.loads(result.stdout)["return"] == gain


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["taxi-e"], "did you mean `taxi-"),
        (["FrozenLake-v1"], "give a file with `--norms`"),
        (CLIFF[:3], "neither `facts` nor `labels`"),
        (["CartPole-v1", *CLIFF[1:], "--agent=tabular"], "DiscretizeObservation"),
        ([*CLIFF[:4], "facts"], "write `module:function`"),
        ([*CLIFF[:4], "nowhere:facts"], "No module named 'nowhere'"),
        ([*CLIFF[:4], "broken.py:gone"], "has no function `gone`"),
        (
            [*CLIFF[:4], "broken.py:facts"],
            "ZeroDivisionError: division by zero\n  help: it was raised at",
        ),
        ([*CLIFF[:4], "os.path:basename"], "does not take 4 arguments"),
        ([*CLIFF, "--env-kwargs", "slippery"], "write a JSON object"),
        (["taxi-a", "--selection", "rho"], "needs a tolerance"),
        (["taxi-a", "--out", "broken.py"], "cannot make the folder"),
    ],
)
def test_bad_input(arguments, message, write):
    write("broken.py", "def facts(*step):\n    return 1 / 0")
    assert message in refused("train", "--out", "out", *arguments)
    assert not Path("out").exists()


def test_a_run_saved_in_format_1_still_opens():
    result = norm("evaluate", ROOT / "tests" / "learners" / "tabular" / "format_1", "--json")
    assert (json.loads(result.stdout)["path"], result.stderr) == ([0, 2, 4, 7], "")


def test_evaluate_needs_a_saved_run(write):
    assert "cannot read `run.json`" in refused("evaluate", ".")
    write("run.json", "[]")
    assert "is damaged" in refused("evaluate", ".")


@pytest.mark.parametrize(
    ("script", "ending"),
    [
        ("cliff.py", "norm_blind=False: return -15, cost 0\n"),
        ("commons.py", "It is broken: grazes is true.\n"),
        ("dilemmas.py", "it spares the second group. NotDef: other_crossing_legal\n"),
        ("lava.py", "15 steps, return 0.958, cost 0\n"),
    ],
)
def test_examples(script, ending):
    result = subprocess.run([sys.executable, EXAMPLES / script], capture_output=True, text=True)
    assert result.stdout.endswith(ending), result.stderr
