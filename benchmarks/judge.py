"""The judge beside cedarpy, on the same rules and rows: `python -m benchmarks.judge`.

Cedar is at its fastest here: its policies are parsed once, and one request decides all norms.
Each comparison first checks that both find the same violations on every row.
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

import cedarpy
import numpy as np
import pandas as pd

from benchmarks.measure import report, run_norm, run_program, seconds
from benchmarks.workloads import (
    INVOICES,
    TAXI,
    TAXI_FILE,
    Rules,
    invoice_cents,
    random_rows,
    random_rules,
    taxi_rows,
)
from norms_dsl import load_text
from reasoner import Judge
from reasoner.core.blocks.partition import shared_answers
from reasoner.core.engine import Engine

Row = dict[Any, Any]


class Cedar:
    def __init__(self, rules: Rules) -> None:
        self._norms = {f"policy{place}": name for place, name in enumerate(rules.violations)}
        bans = (
            f"forbid(principal, action, resource) when {{{c}}};" for c in rules.violations.values()
        )
        self._policies = cedarpy.PolicySet.from_str("\n".join(bans))
        self._entities = cedarpy.Entities.from_json_str("[]")
        self._scope = {
            part: {"type": "A", "id": "a"} for part in ("principal", "action", "resource")
        }

    def one(self, row: Row) -> Any:
        return cedarpy.is_authorized(
            {**self._scope, "context": row}, self._policies, self._entities
        )

    def batch(self, rows: list[Row]) -> list[Any]:
        requests = [{**self._scope, "context": row} for row in rows]
        return cedarpy.is_authorized_batch(requests, self._policies, self._entities)

    def violations(self, result: Any) -> set[str]:
        assert not result.diagnostics.errors
        return {self._norms[policy] for policy in result.diagnostics.reasons}


def compare(what: str, ours: float, theirs: float, count: int, target: int | None) -> None:
    each = f"{ours / count * 1e6:.3g} us against {theirs / count * 1e6:.3g} us"
    met = target is None or theirs / ours >= target
    report(what, f"{theirs / ours:.3g}x cedarpy ({each})", f"{target}x" if target else "", met)


def calls(
    what: str,
    rules: Rules,
    rows: list[Row],
    target: int | None,
    cedars_rows: list[Row] | None = None,
    is_first: bool = False,
    **caching: int,
) -> None:
    """One call at a time, on a new judge for each run. Judges share what clingo has said of small
    blocks, but the one that `is_first` in its process must ground and solve them all.
    """
    cedar, program = Cedar(rules), load_text(rules.text)
    judge, cedars_rows = Judge(program), cedars_rows or rows
    for ours, theirs in zip(rows[:5000], cedars_rows, strict=False):
        assert {*judge(ours).violations} == cedar.violations(cedar.one(theirs))

    def judge_all() -> None:
        if is_first:
            shared_answers.cache_clear()
        judge = Judge(program, **caching)
        for row in rows:
            judge(dict(row))

    def authorize_all() -> None:
        for row in cedars_rows:
            cedar.one(dict(row))

    compare(what, seconds(judge_all), seconds(authorize_all), len(rows), target)


def audit(
    what: str,
    rules: Rules,
    frame: pd.DataFrame,
    target: int | None,
    cedars_frame: pd.DataFrame | None = None,
) -> float:
    """Returns our time, which includes reading the rules. Cedar's is that of its batches alone."""
    cedar, theirs = Cedar(rules), 0.0
    violated = Judge.from_text(rules.text).audit(frame).filter(like="status.") == "violated"
    cedars_frame = frame if cedars_frame is None else cedars_frame
    for start in range(0, len(frame), 1000):
        rows, results = cedars_frame.iloc[start : start + 1000].to_dict("records"), list[Any]()
        theirs += seconds(lambda rows=rows, results=results: results.extend(cedar.batch(rows)), 1)
        for result, flags in zip(
            results, violated.iloc[start : start + 1000].to_numpy(), strict=True
        ):
            ours = {name for name, flag in zip(rules.violations, flags, strict=True) if flag}
            assert ours == cedar.violations(result)
    elapsed = seconds(lambda: Judge.from_text(rules.text).audit(frame))
    compare(what, elapsed, theirs, len(frame), target)
    return elapsed


def money() -> None:
    """Most sums sit exactly on their threshold. Cedar cannot add decimals, so it gets cents."""
    cents = invoice_cents(10**6)
    ours, theirs = (frame[:5000].to_dict("records") for frame in (cents / 100, cents))
    calls("Invoices, 5,000 new situations", INVOICES, ours, None, theirs)
    audit("Invoices, audit of a million rows in memory", INVOICES, cents / 100, None, cents)


def from_csv(folder: Path) -> None:
    header, _, body = taxi_rows(10**6).to_csv(index=False).partition("\n")
    runs = []
    for millions in (1, 10):
        log = folder / "log.csv"
        log.write_text(f"{header}\n{body * millions}")
        runs.append(run := run_norm("audit", TAXI_FILE, log, "--json"))
        assert json.loads(run.output)["rows"] == millions * 10**6
        figures = f"{run.seconds:.2f} s, {run.megabytes:.0f} MB"
        if millions == 1:
            fits = run.seconds < 5 and run.megabytes < 1024
            report("norm audit, CSV of a million rows", figures, "5 s, 1 GB", fits)
            run = run_norm("audit", TAXI_FILE, log, "-o", folder / "out.csv")
            report("  with -o out.csv", f"{run.seconds:.2f} s, {run.megabytes:.0f} MB")
        else:
            linear = run.seconds < 11 * runs[0].seconds and run.megabytes < 1.1 * runs[0].megabytes
            report("  ten million rows", figures, "10x the time, no more memory", linear)
    rows = taxi_rows(10**6)
    numbers = rows.select_dtypes("integer")
    rows[numbers.columns] = numbers + np.random.default_rng(0).random(numbers.shape)
    rows.to_csv(log, index=False)
    read = (
        f"from pyarrow import csv; csv.read_csv({str(log)!r}, csv.ReadOptions(use_threads=False))"
    )
    pairs = [
        (run_norm("audit", TAXI_FILE, log), run_program(sys.executable, "-c", read))
        for _ in range(5)
    ]
    ours, arrows = (min(some) for some in zip(*pairs, strict=True))
    ratio = ours.seconds / arrows.seconds
    figures = f"{ours.seconds:.2f} s, {ours.megabytes:.0f} MB: {ratio:.2f}x pyarrow's read"
    report("  a million rows of distinct 17-digit numbers", figures, "3x", ratio <= 3)


def start_up() -> None:
    facts = [f"{name}={value}" for name, value in taxi_rows(1).iloc[0].items()]
    median = statistics.median(run_norm("status", TAXI_FILE, *facts).seconds for _ in range(15))
    report("norm status, start to answer", f"{median:.3f} s", "0.25 s", median <= 0.25)


def main() -> None:
    taxi = taxi_rows(1000).to_dict("records")
    calls("Taxi, 1,000 situations 200 times over", TAXI, taxi * 200, 50)
    wide, rows = random_rules(1, range(40, 41), 60), random_rows(5000, 60).to_dict("records")
    engine = Engine(load_text(wide.text), cache_size=0)
    assert len({engine.measure_atoms(engine.reader.read(row)) for row in rows}) == len(rows)
    calls("One norm, 40 arguments, 5,000 new situations", wide, rows, 5)
    calls("  as a process's first judge", wide, rows, 5, is_first=True)
    calls("Taxi, 1,000 new situations", TAXI, taxi, 5)
    calls("  as a process's first judge", TAXI, taxi, 5, is_first=True)
    calls("  with every cache off", TAXI, taxi, None, cache_size=0)
    audit("Taxi, audit of a million rows in memory", TAXI, taxi_rows(10**6), 200)
    many = random_rules(2000, range(6), 50)
    elapsed = audit("2,000 norms over 2,000 distinct rows", many, random_rows(2000, 50), None)
    report("  in all", f"{elapsed:.2f} s", "a few seconds", elapsed < 5)
    money()
    with tempfile.TemporaryDirectory() as folder:
        from_csv(Path(folder))
    start_up()


if __name__ == "__main__":
    main()
