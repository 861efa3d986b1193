"""`norm audit` beside MonPoly, as whole processes on one core, on five policies.

    python -m benchmarks.monpoly MONPOLY [EVENTS] [SEED]

MONPOLY is the path of its binary. It gets each day's events as one time point, which is its fastest
form. So that both forms of a log mean the same, the events that read the past come last in a day.
Names are text for both.
"""

import os
import re
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.measure import report, run_norm, run_program

DAYS = 400
NUMBERS = "amount", "serial"  # the other columns are names
START = pd.Timestamp("2026-01-01")

Draw = Callable[[int], np.ndarray]  # a whole number below this one, for each event


class Policy(NamedTuple):
    """One policy in both languages.

    Attributes:
        rules: Our file, whose norm is `n`, but for its clock and its input `event`.
        formula: MonPoly's, which is true of each violation.
        events: The columns of each kind of event, in the order in which a day has them.
        shares: How common each kind is.
        columns: Draws the columns, for a number of events.
        answer: The columns that tell violations of one day apart: the formula's free variables.
    """

    rules: str
    formula: str
    events: dict[str, list[str]]
    shares: list[float]
    columns: Callable[[Draw, int], dict[str, np.ndarray]]
    answer: list[str]


POLICIES = {
    "report within 5 days": Policy(
        "input tx: id \n optional input amount: number \n"
        "norm n: oblige event == report per tx within 5 days when event == trans and amount > 2000",
        "(EXISTS a. trans(t,a) AND 2000 < a) AND NOT EVENTUALLY[0,5] report(t)",
        {"trans": ["tx", "amount"], "report": ["tx"]},
        [0.7, 0.3],
        lambda draw, size: {"tx": np.arange(size) // 2 + draw(size // 400), "amount": draw(2500)},
        ["tx"],
    ),
    "consent": Policy(
        "input subject, data: id \n case subject, data \n norm n: oblige once(event == grounds) "
        "or once(event == consent since event == revoke) when event == use",
        "use(s,d) AND NOT ((ONCE grounds(s,d)) OR (NOT revoke(s,d) SINCE consent(s,d)))",
        {kind: ["subject", "data"] for kind in ("revoke", "consent", "grounds", "use")},
        [0.02, 0.3, 0.03, 0.65],
        lambda draw, size: {"subject": draw(size // 100), "data": draw(5)},
        ["subject", "data"],
    ),
    "30-day sum": Policy(
        "input user: id \n input amount: number \n case user \n"
        "norm n: forbid sum(amount when event == withdraw within 30 days) > 10000",
        "(EXISTS x,i. withdraw(u,x,i)) AND "
        "(EXISTS s. (s <- SUM a;u ONCE[0,30] withdraw(u,a,i)) AND 10000 < s)",
        {"withdraw": ["user", "amount", "serial"]},
        [1.0],
        lambda draw, size: {
            "user": draw(size // 200),
            "amount": draw(900),
            "serial": np.arange(size),
        },
        ["user"],
    ),
    "access": Policy(
        "optional input user, file: id \n norm n: oblige once(event == login since event == logout "
        "per user) and once(event == open since event == close per file) when event == access",
        "(access(u,f) AND NOT (NOT logout(u) SINCE login(u))) OR "
        "(access(u,f) AND NOT (NOT close(f) SINCE open(f)))",
        {"logout": ["user"], "close": ["file"], "login": ["user"], "open": ["file"]}
        | {"access": ["user", "file"]},
        [0.01, 0.01, 0.24, 0.24, 0.5],
        lambda draw, size: {"user": draw(size // 100), "file": draw(size // 100)},
        ["user", "file"],
    ),
    "own vendor": Policy(
        "input order, user: id \n optional input vendor, payee: id \n case order \n norm n: forbid "
        "once(event == approve per (user, vendor = payee) across cases) when event == pay",
        "pay(o,u,v) AND ONCE EXISTS q. approve(q,u,v)",
        {"approve": ["order", "user", "vendor"], "pay": ["order", "user", "payee"]},
        [0.5, 0.5],
        lambda draw, size: {
            "order": np.arange(size) // 2,
            **{"user": draw(size // 500), "vendor": draw(5000), "payee": draw(5000)},
        },
        ["order", "user", "payee"],
    ),
}


def log_for(policy: Policy, size: int, seed: int) -> pd.DataFrame:
    """Events in order of `day`. Each has only the columns of its kind."""
    rng, kinds = np.random.default_rng(seed), list(policy.events)
    log = pd.DataFrame(policy.columns(lambda top: rng.integers(max(top, 1), size=size), size))
    log = log.astype("Int64").assign(day=np.arange(size) * DAYS // size)
    log["event"] = pd.Categorical.from_codes(rng.choice(len(kinds), size, p=policy.shares), kinds)
    for column in log.columns.drop(["day", "event"]):
        having = [kind for kind in kinds if column in policy.events[kind]]
        log[column] = log[column].where(log["event"].isin(having))
    return log.sort_values(["day", "event"], kind="stable", ignore_index=True)


def write_ours(policy: Policy, log: pd.DataFrame, folder: Path) -> list[object]:
    """Write the files, and return the arguments of `norm`."""
    head = f"input at: time \n clock at \n input event: {' | '.join(policy.events)} | other \n"
    (folder / "policy.norm").write_text(head + policy.rules)
    table = log.drop(columns="day").assign(at=START + pd.to_timedelta(log["day"], "D"))
    table.to_csv(folder / "log.csv", index=False)
    return ["audit", folder / "policy.norm", folder / "log.csv", "--closed"]


def write_theirs(policy: Policy, log: pd.DataFrame, folder: Path) -> list[object]:
    """Write the files, and return the arguments of MonPoly."""
    texts, signature = pd.Series("", log.index), []
    for kind, columns in policy.events.items():
        values = log.loc[log["event"] == kind, columns].astype(str)
        joined = (
            values[columns[0]].str.cat(values[columns[1:]], ",")
            if columns[1:]
            else values[columns[0]]
        )
        texts[values.index] = f"{kind}(" + joined + ")"
        types = ("int" if column in NUMBERS else "string" for column in columns)
        signature.append(f"{kind}({','.join(types)})")
    days = (f"@{day} {' '.join(events)}\n" for day, events in texts.groupby(log["day"]))
    files = {"sig": "\n".join(signature), "formula": policy.formula, "log": "".join(days)}
    for name, text in files.items():
        (folder / name).write_text(text)
    return [part for name in files for part in (f"-{name}", folder / name)]


def our_violations(policy: Policy, log: pd.DataFrame, command: list[object], folder: Path) -> set:
    """The day and the `answer` of each violation; for a deadline, of the row that opened it."""
    output = folder / "output.csv"
    if "EVENTUALLY" in policy.formula:
        run_norm(*command, "--duties", output)
        duties = pd.read_csv(output, usecols=["status", "origin_row"])
        rows = duties.query("status == 'violated'")["origin_row"]
    else:
        run_norm(*command, "-o", output)
        rows = pd.read_csv(output, usecols=["row", "total_cost"]).query("total_cost > 0")["row"]
    return set(map(tuple, log.loc[rows - 1, ["day", *policy.answer]].to_numpy().tolist()))


def their_violations(output: str) -> set:
    """From lines such as `@3 (time point 3): (1,2) (5,6)`."""
    return {
        (int(day), *map(int, re.findall(r"\d+", values)))
        for day, found in re.findall(r"^@(\d+)\S* \(time point \d+\): (.*)$", output, re.MULTILINE)
        for values in re.findall(r"\(([^)]*)\)", found)
    }


def race(monpoly: Path, title: str, size: int, seed: int, folder: Path) -> float:
    """How many times as long MonPoly takes. Each is timed at the best of three runs, in turn."""
    policy = POLICIES[title]
    log = log_for(policy, size, seed)
    ours, theirs = write_ours(policy, log, folder), write_theirs(policy, log, folder)
    runs = [(run_norm(*ours), run_program(monpoly, *theirs)) for _ in range(3)]
    found = our_violations(policy, log, ours, folder)
    assert found == their_violations(runs[0][1].output), f"the answers differ on {title}"
    own, peer = (min(run.seconds for run in side) for side in zip(*runs, strict=True))
    report(
        f"{title}, {len(found):,} violations",
        f"{own:.2f} s, MonPoly {peer:.2f} s: {peer / own:.2f}x",
    )
    return peer / own


def main(monpoly: str, events: str = "1000000", seed: str = "0") -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # which both programs inherit
    with tempfile.TemporaryDirectory() as folder:
        ratios = [
            race(Path(monpoly).resolve(), title, int(events), int(seed), Path(folder))
            for title in POLICIES
        ]
    mean = statistics.geometric_mean(ratios)
    report("against MonPoly, as a geometric mean", f"{mean:.2f}x", "3x", mean >= 3)
    report("  and at the least", f"{min(ratios):.2f}x", "1x", min(ratios) >= 1)


if __name__ == "__main__":
    main(*sys.argv[1:])
