"""Time limits, signals, full disks, threads and forks: the ways in which work is cut short."""

import os
import random
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest

from reasoner import Judge, TimeLimitError, time_limit
from reasoner.analysis import NotDecidedError, find_fixes, prove_claims
from reasoner.io.files import whole_file
from tests.conftest import TAXI, norm, pigeonhole

NORM = [sys.executable, "-m", "norms_cli"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals, fork or /dev/full")


def hard_rules():
    """One verdict on these takes any solver ages, under preferred semantics."""
    rng, names = random.Random(0), [f"a{n}" for n in range(600)]
    lines = ["semantics preferred", "input bad", "norm n: forbid bad", "a0 attacks n"]
    lines += (f"argument {a}\n{a} attacks {', '.join(rng.sample(names, 12))}" for a in names)
    return "\n".join([*lines, 'claim "c": violated(n)', 'test "t" {\nexpect n complied\n}'])


@pytest.mark.parametrize(
    "command",
    [
        "status r.norm bad",
        "explain r.norm n bad",
        "compile r.norm --to asp",
        "audit r.norm t.csv -o out.csv",
        "rank r.norm t.csv",
        "test r.norm",
        "diff r.norm other.norm t.csv",
        "train FrozenLake-v1 --norms r.norm --facts f.py:facts",
    ],
)
def test_the_time_limit_holds_under_preferred_semantics(command, write):
    write("r.norm", hard_rules())
    write("other.norm", hard_rules().replace("forbid bad", "forbid bad weight 2"))
    write("t.csv", "bad\nyes\n")
    write("f.py", "def facts(*step):\n    return {'bad'}")
    result = norm(*command.split(), "--time-limit", 0.5)
    assert result.exit_code == 3
    assert "time limit of 0.5 s" in result.output
    assert not [one for one in Path().iterdir() if "out" in one.name or "partial" in one.name]


def test_the_time_limit_holds_in_check_and_in_python(write):
    assert "not analysed" in norm("check", write("r.norm", hard_rules()), "--time-limit", 1).stdout
    judge = Judge.from_file("r.norm")
    with pytest.raises(TimeLimitError), time_limit(0.2):
        judge({"bad"})
    with pytest.raises(NotDecidedError):
        find_fixes(judge, "n", {"bad"}, time_limit=0.2)
    assert prove_claims(judge, 0.5)[0].outcome == "not decided"


def wait_for(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    raise AssertionError("it did not happen in a minute")


@posix
def test_sigterm_leaves_no_partial_file(write):
    command = [
        *NORM,
        "audit",
        write("r.norm", hard_rules()),
        write("t.csv", "bad\nyes\n"),
        "-o",
        "out.csv",
    ]
    with subprocess.Popen(command) as process:
        wait_for(lambda: list(Path().glob(".*partial*")))
        process.terminate()
    assert process.returncode == -signal.SIGTERM
    assert sorted(one.name for one in Path().iterdir()) == ["r.norm", "t.csv"]


def test_an_interrupt_is_not_hidden_by_a_writer_that_then_fails_to_close(tmp_path):
    def write_until_interrupted():
        with whole_file(tmp_path / "a.zip") as draft, zipfile.ZipFile(draft, "w") as archive:
            members.append(archive.open("member", "w"))
            raise KeyboardInterrupt

    members = []
    with pytest.raises(KeyboardInterrupt):
        write_until_interrupted()
    members[0].close()
    assert not list(tmp_path.iterdir())


@posix
def test_sigterm_ends_a_sweeps_workers(write):
    command = [*NORM, "simulate", "thermostat", "--runs=5000", "--jobs=2", "--out=runs"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        wait_for(lambda: list(Path().glob("runs/runs/*.npz")))
        process.terminate()
        # The workers share standard error, so this returns only once they have ended too.
        assert b"the same command resumes" in process.communicate(timeout=60)[1]
    assert process.returncode == -signal.SIGTERM


@posix
def test_a_worker_behind_a_launcher_answers_and_ends_with_its_caller(write):
    launcher = Path(write("launcher", f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n')).absolute()
    launcher.chmod(0o755)
    code = f"""
import sys
from reasoner import Framework
sys.executable = {str(launcher)!r}
from reasoner.io.worker import within
import time
print(within(60, time.sleep, 0.5), flush=True)
Framework(*{pigeonhole(14)!r}).extension("stable", time_limit=600)
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, write("caller.py", code)], **pipes) as process:
        assert process.stdout.readline() == b"None\n"
        time.sleep(1)
        process.kill()
        assert process.communicate(timeout=60) == (b"", b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_output_that_cannot_be_written_is_no_violation():
    command = [*NORM, "check", TAXI]
    with open("/dev/full", "wb") as full:
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 2
    assert result.stderr == "error: cannot use `standard output`: no space left on device\n"
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_redirected_output_is_utf8_whatever_the_locale(write):
    rules = write("r.norm", 'input x\nnorm n "速度 é": forbid x')
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    run = subprocess.run([*NORM, "status", rules], capture_output=True, env=environment)
    assert "速度 é" in run.stdout.decode()
    run = subprocess.run([*NORM, "status", rules, "度"], capture_output=True, env=environment)
    assert "`度`" in run.stderr.decode()


def run_script(code):
    subprocess.run([sys.executable, "-W", "ignore", "-c", code], check=True, timeout=120)


def test_threads_with_separate_frameworks_do_not_deadlock():
    run_script("""
from concurrent.futures import ThreadPoolExecutor
from reasoner import Framework
def work(ask):
    return {len(ask(Framework("abc", ["ab", "ba", "bc"]))) for _ in range(100)}
asks = lambda f: [f.extension("semi-stable")], lambda f: list(f.extensions("semi-stable"))
with ThreadPoolExecutor(2) as pool:
    assert list(pool.map(work, asks)) == [{1}, {2}]
""")


@posix
def test_a_child_judges_though_another_thread_was_judging_at_the_fork():
    run_script("""
import os, signal, threading
from norms_dsl import load_text
from reasoner import Judge
judge = Judge(load_text("input x \\n norm n: forbid x"), cache_size=0)
def judge_for_ever():
    while True:
        judge({"x"})
threading.Thread(target=judge_for_ever, daemon=True).start()
for _ in range(40):
    if not (child := os.fork()):
        signal.alarm(20)
        os._exit(0 if judge({"x"}).cost == 1 else 1)
    assert os.waitpid(child, 0)[1] == 0
os._exit(0)
""")


@posix
def test_the_time_limit_ends_a_wait_for_standard_input():
    command = [*NORM, "audit", str(TAXI), "-", "--time-limit", "0.5"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.wait(30) == 3
