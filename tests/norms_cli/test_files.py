"""No command writes over a file that it read, or over a user's file in an output folder."""

import ntpath
import os
import subprocess
import sys
from pathlib import Path

import pytest

from reasoner.io.files import relative_path
from tests.conftest import EXAMPLES, TAXI, norm, refused

STOPS = (EXAMPLES / "stops.csv").read_text("utf-8")
LEARN = "learn stops.csv --target excused"
DRIVERS = "simulate intersection --runs 1 --size 20 --p-in 0.5 --steps 30"


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (LEARN, "results.csv"),
        ("simulate thermostat --runs 1", "results.csv"),
        ("simulate thermostat --runs 1", "trials.png"),
        (DRIVERS, "conventions.norm"),
        (DRIVERS, "leads.csv"),
        ("train avoidance-1", "curves.csv"),
        ("train avoidance-1", "run.json"),
        ("train avoidance-1 --runs 2", "results.csv"),
        ("train avoidance-1 --runs 2", "seed-1/agent.npz"),
    ],
)
def test_a_users_file_in_the_output_folder_stays(command, name, write):
    write("stops.csv", STOPS)
    write(name, "mine")
    assert "would be lost" in refused(*command.split(), "--out", ".")
    assert Path(name).read_text("utf-8") == "mine"


def test_an_input_stays_even_in_a_sweeps_own_folder(write):
    assert norm("learn", write("stops.csv", STOPS), "--target=excused", "--out=.").exit_code == 0
    assert norm("learn", "stops.csv", "--target=excused", "--out=.").exit_code == 0
    assert "is an input" in refused(
        "learn", write("results.csv", STOPS), "--target=excused", "--out=."
    )
    assert Path("results.csv").read_text("utf-8") == STOPS


def test_a_file_that_is_redirected_in_stays(write):
    log = write("log.csv", text := (EXAMPLES / "taxi_log.csv").read_text("utf-8"))
    with open(log, "rb") as file:
        command = [sys.executable, "-m", "norms_cli", "audit", TAXI, "-", "-o", log]
        assert b"is an input" in subprocess.run(command, stdin=file, capture_output=True).stderr
    assert Path(log).read_text("utf-8") == text


def test_a_path_on_another_drive_is_kept_whole(monkeypatch):
    monkeypatch.setattr(os.path, "relpath", ntpath.relpath)
    monkeypatch.setattr(os.path, "abspath", ntpath.abspath)
    assert relative_path("D:/rules/a.norm", "C:/runs") == "D:\\rules\\a.norm"
    assert relative_path("C:/rules/a.norm", "C:/runs") == "..\\rules\\a.norm"
