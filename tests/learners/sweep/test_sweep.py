import json
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from envs import intersection
from learners.emergence import Partitions, Population
from learners.sweep import sweep
from reasoner import LimitError, NormError
from tests.conftest import norm

POPULATION = Population(intersection(), Partitions(0.02, 0.01, size=500), steps=500)
FORMAT_1 = Path(__file__).with_name("sweep_format_1")
FORMAT_1_SETTINGS = "--size=20", "--p-in=0.3", "--steps=25", "--runs=2"

# Dask is told its host, or it would look for a public address to learn its own.
SCHEDULER = """
import asyncio, distributed
async def serve():
    place = {"host": "127.0.0.1", "port": 0, "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    async with distributed.Scheduler(**place) as scheduler:
        print(scheduler.address, flush=True)
        await scheduler.finished()
asyncio.run(serve())
"""
WORKER = """
import asyncio, distributed, sys
async def serve():
    place = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    async with distributed.Worker(sys.argv[1], nthreads=1, **place) as worker:
        print("ready", flush=True)
        await worker.finished()
asyncio.run(serve())
"""


@pytest.fixture
def cluster():
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-c", *arguments]
            process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        address = (scheduler := start(SCHEDULER)).stdout.readline().decode().strip()
        workers = [start(WORKER, address) for _ in range(2)]
        assert [worker.stdout.readline() for worker in workers] == [b"ready\n"] * 2
        yield address, scheduler, workers


def test_a_seed_gives_the_same_numbers_wherever_it_runs(cluster, tmp_path):
    address, scheduler, workers = cluster

    def kill_one_midway(done, runs):
        if done == 4:
            workers[0].kill()

    here = POPULATION.simulate(40).runs
    np.testing.assert_equal(POPULATION.simulate(40, jobs=2).runs, here)
    away = POPULATION.simulate(40, scheduler=address, folder=tmp_path, progress=kill_one_midway)
    np.testing.assert_equal(away.runs, here)
    assert workers[0].poll() is not None

    arguments = "train", "avoidance-1", "--runs=2", "--json"
    assert norm(*arguments, "--scheduler", address).stdout == norm(*arguments).stdout
    with pytest.raises(LimitError, match="lost the scheduler"):
        POPULATION.simulate(
            40, scheduler=address, progress=lambda done, _: done and scheduler.kill()
        )


def draw(seed, scale):
    return {"numbers": scale * np.random.default_rng(seed).random(3), "when": time.time_ns()}


def test_an_interrupted_sweep_resumes_and_repeats_nothing(tmp_path):
    def interrupt(done, runs):
        if done == 3:
            raise KeyboardInterrupt

    settings = [{"scale": 1}, {"scale": 2}]
    with pytest.raises(KeyboardInterrupt):
        sweep(draw, settings, range(4), folder=tmp_path, progress=interrupt)
    resumed = time.time_ns()
    first, second = sweep(draw, settings, range(4), folder=tmp_path)
    assert [run["when"] < resumed for run in first + second] == [True] * 3 + [False] * 5
    for seed in range(4):
        assert (second[seed]["numbers"] == 2 * first[seed]["numbers"]).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"settings": [{"scale": 3}]}, "`scale` was 1, and is now 3"),
        ({"seeds": [5]}, "`seed` was 0, and is now 5"),
        ({"about": {"table": "new"}}, '`table` was null, and is now "new"'),
        ({"jobs": 0}, "`jobs` is 1 or more"),
    ],
)
def test_it_refuses_to_resume_with_other_settings(change, message, tmp_path):
    arguments = {"settings": [{"scale": 1}], "seeds": [0], "folder": tmp_path}
    sweep(draw, **arguments)
    with pytest.raises(NormError, match=message):
        sweep(draw, **arguments | change)


def test_a_damaged_run_is_named(tmp_path):
    sweep(draw, [{"scale": 1}], [0], folder=tmp_path)
    (tmp_path / "runs" / "0-0.npz").write_bytes(b"PK\x03\x04")
    with pytest.raises(NormError, match=r"0-0\.npz` is damaged"):
        sweep(draw, [{"scale": 1}], [0], folder=tmp_path)


def test_a_sweep_of_format_1_opens_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(Population, "run", None)
    folder = shutil.copytree(FORMAT_1, tmp_path / "old")
    result = norm("simulate", "intersection", *FORMAT_1_SETTINGS, "--out", folder, "--json")
    cases = sum(np.array(stored(path, "array.cases"), int) for path in FORMAT_1.glob("runs/*"))
    expected = cases[20:].sum(axis=(0, 1, 2)) / (2 * 5 * 40)
    assert list(json.loads(result.stdout)["frequency"].values()) == pytest.approx(expected)
    assert all((folder / name).exists() for name in ("curves.png", "conventions.norm", "leads.csv"))


def stored(path, name):
    with np.load(path) as arrays:
        return arrays[name]


def test_settings_may_be_added_at_the_end_but_not_dropped(tmp_path):
    def run(seed, scale):
        made.append(scale)
        return {"scale": scale}

    made, settings = [], [{"scale": 1}, {"scale": 2}]
    sweep(run, settings[:1], [0], folder=tmp_path)
    assert sweep(run, settings, [0], folder=tmp_path) == [[one] for one in settings]
    assert made == [1, 2]
    with pytest.raises(NormError, match="the number of settings was 2, and is now 1"):
        sweep(run, settings[:1], [0], folder=tmp_path)
