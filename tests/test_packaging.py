"""The wheel holds all that the main job needs."""

import os
import subprocess
import sys
import sysconfig
import zipfile

import pytest

from tests.conftest import EXAMPLES, ROOT, TAXI


def test_the_wheel_runs_outside_the_checkout_beside_a_projects_own_envs(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    for name in ("envs", "learners"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the project has its own')")

    # -S leaves out the .pth file through which an editable install finds the checkout.
    path = os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")])
    result = subprocess.run(
        [sys.executable, "-S", "-m", "norms_cli", "audit", TAXI, EXAMPLES / "taxi_log.csv"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stderr) == (1, "")
    assert "12 rows, total cost 5" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "extra"),
    [
        ("learn examples/stops.csv --target excused", "learn"),
        ("train taxi-a", "learn"),
        ("simulate intersection", "learn"),
        ("simulate thermostat --scheduler tcp://127.0.0.1:1", "cluster"),
        ("lsp", "lsp"),
        ("simulate thermostat --runs 1", None),
    ],
)
def test_without_extras_a_command_works_or_names_the_one_that_it_needs(arguments, extra):
    absent = [
        "numba",
        "sklearn",
        "scipy",
        "matplotlib",
        "distributed",
        "pygls",
        "pygraphviz",
        "networkx",
    ]
    code = f"import sys; sys.modules.update(dict.fromkeys({absent}))"
    code += "; from norms_cli.__main__ import run; run()"
    command = [sys.executable, "-c", code, *arguments.split()]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (result.returncode, f"`{extra}` extra" in result.stderr) == (
        2 * bool(extra),
        bool(extra),
    )
