"""A monitor that is deployed, and an audit that is shared out: `python -m benchmarks.deployment`.

Give the parts to run, or none for all: `speed`, `latency`, `memory`, `kills` and `scale`. The last
writes fifty million events, or `--events N`, and needs about 150 bytes of disk for each.
"""

import argparse
import hashlib
import json
import os
import random
import resource
import signal
import subprocess
import sys
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc
from distributed import LocalCluster
from pyarrow import parquet

from benchmarks.measure import NORM, report, run_norm, run_program
from reasoner import Judge

DEADLINE = """input order, event: text
input at: time
case order
clock at
norm deliver: oblige event == "delivered" within 30 days when event == "signed"
"""
THREE_NORMS = f"""{DEADLINE}input amount: number
norm pay: oblige event == "paid" within 14 days when event == "delivered"
norm limit: forbid sum(amount when event == "signed" within 30 days) > 990
"""
FIVE_NORMS = f"""{THREE_NORMS}norm early: forbid event == "paid" and not once(event == "delivered")
norm twice: forbid count(event == "paid") > 1
"""
EVENTS = ("signed", "note", "delivered", "paid")
LOADS = "import json, sys\nfor line in sys.stdin: json.loads(line)"


def stream_of(size: int, jumble: float = 0, kept: float = 0.99) -> list[str]:
    """Orders of four events, a thousand at a time, a minute apart. Some miss an event."""
    rng, start, events = random.Random(size), datetime(2020, 1, 1), []
    for number in range(size):
        block, turn = divmod(number, 4000)
        event = EVENTS[turn // 1000] if rng.random() < kept else "note"
        at = start + timedelta(minutes=number)
        facts = {"order": f"o{block * 1000 + turn % 1000}", "event": event, "at": at.isoformat()}
        facts |= {"amount": round(rng.uniform(1, 1000), 2), "id": f"{rng.getrandbits(64):016x}"}
        events.append((number + rng.uniform(0, jumble), json.dumps(facts)))
        if turn == 3999:
            events.append((number + jumble, json.dumps({"@advance": at.isoformat()})))
    return [line + "\n" for _, line in sorted(events)]


def speed(folder: Path, size: int = 200_000) -> None:
    """Whole processes, each the best of three that take turns."""
    (source := folder / "events.jsonl").write_text("".join(stream_of(size)))
    state = ["--state", folder / "state"]
    for name, rules in ("one deadline", DEADLINE), ("three norms", THREE_NORMS):
        (path := folder / "rules.norm").write_text(rules)
        ways = {"plain": [], "--state": state, "--state --id": [*state, "--id", "id"]}
        ways["--state --id --lateness"] = [*ways["--state --id"], "--lateness", "5m"]
        times = {way: [] for way in ("loads", *ways)}
        for _ in range(3):
            times["loads"].append(run_program(sys.executable, "-c", LOADS, source=source).seconds)
            for way, options in ways.items():
                (folder / "state").unlink(missing_ok=True)
                times[way].append(run_norm("monitor", path, *options, source=source).seconds)
        loads, plain = min(times["loads"]), min(times["plain"])
        figures = f"{plain / loads:.1f} times json.loads, {1e6 * plain / size:.1f} µs an event"
        report(f"norm monitor, {name}", figures, "at most 5", plain <= 5 * loads)
        for way in list(ways)[1:]:
            ratio = min(times[way]) / loads
            report(f"  with {way}", f"{ratio:.1f} times", "at most 10", ratio <= 10)


def latency(folder: Path) -> None:
    (path := folder / "rules.norm").write_text(DEADLINE)
    command, waits = [NORM, "monitor", path, "--state", folder / "quiet"], []
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(command, **pipes) as monitor:
        for case in range(20):
            print(
                json.dumps({"order": case, "event": "signed", "at": "2020-01-01"}),
                file=monitor.stdin,
            )
            time.sleep(0.1 if case else 2)
            start = time.perf_counter()
            print(json.dumps({"@close": case}), file=monitor.stdin)
            assert json.loads(monitor.stdout.readline())["case"] == str(case)
            waits.append(time.perf_counter() - start)
    figures = f"{1000 * max(waits):.0f} ms at most"
    report("a finding on a quiet stream, with --state", figures, "1 s", max(waits) < 1)


def memory(folder: Path, cases: int = 50_000) -> None:
    """Each case has been signed, and has an open duty."""
    lines = [x for x in stream_of(4 * cases, kept=1) if '"signed"' in x]
    rules = {"one deadline": DEADLINE, "three norms": THREE_NORMS, "five norms": FIVE_NORMS}
    for name, text in rules.items():
        monitor = Judge.from_text(text).monitor()
        tracemalloc.start()
        for facts in map(json.loads, lines):
            monitor({name: facts[name] for name in monitor.program.inputs})
        size = tracemalloc.get_traced_memory()[0] / cases
        tracemalloc.stop()
        monitor.save(path := folder / "saved")
        figures = f"{size:,.0f} bytes, and {path.stat().st_size / cases:.0f} in a saved file"
        report(f"memory for a case with an open duty, {name}", figures, "2 KB", size < 2048)


def kills(folder: Path, times: int = 200) -> None:
    """Streams are fed from their starts until they have been killed so often in all."""
    (rules := folder / "rules.norm").write_text(THREE_NORMS)
    lines, rng = stream_of(40_000, jumble=4, kept=0.9), random.Random(0)
    lines += [*rng.sample(lines[:3000], 50), '{"@close": null}\n']
    (source := folder / "events.jsonl").write_text("".join(lines))
    command = [NORM, "monitor", rules, "--id", "id", "--lateness", "5m", "--state"]

    def feed(state: Path, seconds: float | None = None, most_bytes: int = -1) -> tuple[list, int]:
        """Through a pipe, so that batches are small. `most_bytes` is the room on the disk."""
        cat = subprocess.Popen(["cat", source], stdout=subprocess.PIPE)
        pipes = {"stdin": cat.stdout, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with cat, subprocess.Popen([*command, state], **pipes) as monitor:
            resource.prlimit(monitor.pid, resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
            cat.stdout.close()
            try:
                output = monitor.communicate(timeout=seconds)[0]
            except subprocess.TimeoutExpired:
                monitor.kill()
                output = monitor.communicate()[0]
        return list(map(json.loads, output.split(b"\n")[:-1])), monitor.returncode

    start = time.perf_counter()
    expected = {finding["id"]: finding for finding in feed(folder / "whole")[0]}
    longest, killed, full, torn, repeated, streams = time.perf_counter() - start, 0, 0, 0, 0, 0
    while killed < times:
        state, found = folder / f"state{(streams := streams + 1)}", []
        some, status = feed(state, most_bytes=rng.randrange(10**4, 10**6))
        full += status == 2
        while status in (2, -signal.SIGKILL):
            found += some
            some, status = feed(state, rng.uniform(0.1, 0.55) * longest)
            killed += status == -signal.SIGKILL
            assert status != 2
            if (log := Path(f"{state}-wal")).exists() and rng.random() < 0.2:
                with log.open("ab") as file:  # the start of a write that never ended
                    torn += bool(file.write(rng.randbytes(rng.randrange(1, 9000))))
        found += some
        assert all(expected[finding["id"]] == finding for finding in found)
        assert {finding["id"] for finding in found} == expected.keys()
        assert feed(state) == ([], 0)
        repeated += len(found) - len(expected)
    figures = f"{streams} streams of {len(expected):,} findings: none lost or invented"
    report(f"{killed} kills, {full} full disks, {torn} torn writes", figures)
    report("  findings that came again, with the same ids", f"{repeated:,}")


def write_shuffled(folder: Path, size: int, rows_a_file: int = 10**6) -> None:
    """Orders of four events each, in random order, as Parquet files."""
    rng, names = np.random.default_rng(0), pa.array(EVENTS)
    order = rng.permutation(size)
    for start in range(0, size, rows_a_file):
        case, turn = np.divmod(order[start : start + rows_a_file], len(EVENTS))
        seconds = (
            1_600_000_000 + 7 * case + turn * 11 * 86_400 + rng.integers(300_000, size=len(case))
        )
        columns = {
            "order": pc.binary_join_element_wise("order-", pa.array(case).cast("string"), ""),
            "event": names.take(turn),
            "at": pa.array(seconds, pa.timestamp("s")),
            "amount": rng.integers(100, 100_000, len(case)) / 100,
        }
        parquet.write_table(pa.table(columns), folder / f"part-{start // rows_a_file}.parquet")


def peak_megabytes(roots: list[int], is_done) -> float:
    """The highest resident memory of any one of these processes, or of their descendants."""
    peak = 0
    while not is_done():
        for root in roots:
            with suppress(psutil.Error):
                family = [parent := psutil.Process(root), *parent.children(recursive=True)]
                peak = max(peak, *(process.memory_info().rss for process in family))
        time.sleep(0.05)
    return peak / 1e6


def scale(folder: Path, size: int) -> None:
    (rules := folder / "rules.norm").write_text(THREE_NORMS)
    (log := folder / "log").mkdir()
    write_shuffled(log, size)
    out, cores = folder / "verdicts.parquet", sorted(os.sched_getaffinity(0))

    def audit(name: str, cores: list[int], *options: str, meanwhile=lambda: None) -> tuple:
        command, start = (
            [NORM, "audit", rules, log, "-o", out, "--json", *options],
            time.monotonic(),
        )
        with subprocess.Popen(command, stdout=subprocess.PIPE) as run, ThreadPoolExecutor() as pool:
            os.sched_setaffinity(run.pid, cores)
            roots = [os.getpid() if "--scheduler" in options else run.pid]
            peak = pool.submit(peak_megabytes, roots, lambda: run.poll() is not None)
            meanwhile()
            summary = run.communicate()[0]
        seconds = time.monotonic() - start
        assert json.loads(summary)["rows"] == size
        with out.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        figures = f"{seconds:.0f} s, {peak.result():,.0f} MB in a process"
        report(f"{size:,} shuffled events, {name}", figures, "1,500 MB", peak.result() < 1500)
        return seconds, (summary, digest)

    one, expected = audit("one core", cores[:1])
    two, on_two = audit("two cores", cores[:2], "--jobs", "2")
    report("two cores against one", f"{one / two:.2f} times as fast", "1.6", one >= 1.6 * two)
    with LocalCluster(2, threads_per_worker=1, dashboard_address=None, silence_logs=50) as cluster:

        def kill_a_worker() -> None:
            time.sleep(two / 2)
            os.kill(cluster.workers[0].pid, signal.SIGKILL)

        options = "--scheduler", cluster.scheduler_address
        _, on_dask = audit("Dask, a worker killed", cores, *options, meanwhile=kill_a_worker)
    is_same = expected == on_two == on_dask
    report("the summary and the verdicts", "the same bytes" if is_same else "DIFFER")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--events", type=int, default=50_000_000)
    arguments = parser.parse_args()
    parts = {"speed": speed, "latency": latency, "memory": memory, "kills": kills}
    parts["scale"] = lambda folder: scale(folder, arguments.events)
    for name in arguments.parts or parts:
        with TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
