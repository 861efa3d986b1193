"""Timing, for functions and for whole commands."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
NORM = str(Path(sys.executable).with_name("norm"))

# Forks the command from a small process, since a child's peak memory starts at its parent's.
_PROBE = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024, os.waitstatus_to_exitcode(status))
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The best of a few runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def run_norm(*arguments: object, source: str | None = None) -> Run:
    return run_program(NORM, *arguments, source=source)


def run_program(*arguments: object, source: str | None = None) -> Run:
    """Run a whole process, with bytecode cached as it is in an installed package.

    Its standard input is the file `source`.
    """
    environment = {key: one for key, one in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
    command = [sys.executable, "-c", _PROBE, *map(str, arguments)]
    with open(source or os.devnull) as given:
        result = subprocess.run(
            command, stdin=given, capture_output=True, text=True, env=environment, check=True
        )
    output, _, figures = result.stdout.rstrip().rpartition("\n")
    elapsed, megabytes, status = map(float, figures.split())
    assert status in (0, 1, 3), result.stderr
    return Run(elapsed, megabytes, output)


def report(what: str, result: str, target: str = "", met: bool = True) -> None:
    verdict = f"  [{target}: {'met' if met else 'MISSED'}]" if target else ""
    print(f"{what:<52}{result}{verdict}", flush=True)
