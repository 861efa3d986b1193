"""Every command and its Python call, on a made-up input and on ones 10 and 100 times as large.

    python -m benchmarks.doors [JOB...]

A line gives the seconds of the command and of the call at each size. `growth` is the call's time
on the largest input, over ten times that on the middle one: above 1, cost grows faster than the
job. Where a job is `beside` a plainer one, it should take at most three times as long.
"""

import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

import gymnasium as gym
import pandas as pd

from benchmarks import warehouse
from benchmarks.measure import run_norm, seconds
from envs import intersection
from learners import NormativeAgent, assess
from learners.aria import AriaClassifier, hold_out, read_decisions
from learners.emergence import Partitions, Population
from norms_dsl import format_text
from reasoner import Framework, Judge
from reasoner.analysis import diff, find_fixes, prove_claims, review, run_tests
from reasoner.argumentation import Task, solve, verify
from reasoner.gym import NormWrapper
from reasoner.rulebook import rank


class Job(NamedTuple):
    """`{n}` in its `command` stands for the scale, which its `call` is given."""

    command: str
    call: Callable[[int], object]
    beside: str = ""


def rules():
    return Judge.from_file("rules.norm")


def small():
    return Judge.from_file("small.norm")


def monitor(_):
    take = Judge.from_file("orders.norm").monitor()
    return [
        take(row)
        for row in pd.read_json("orders.jsonl", lines=True, dtype=False).to_dict("records")
    ]


def learn(_):
    table = read_decisions("decisions.csv", "late")
    return hold_out(AriaClassifier(), table.features, table.classes, sizes=True)


def lake():
    return NormWrapper(gym.make("FrozenLake8x8-v1"), "lake.norm", warehouse.lake_facts)


def train(scale):
    (agent := NormativeAgent(lake(), 0).learn(1000 * scale)).save("agent")
    return assess(agent)


FACTS = warehouse.FACTS
STATED, LAKE = "--facts facts.json", "--norms lake.norm --facts benchmarks.warehouse:lake_facts"
JOBS = {
    "check": Job("check rules.norm --time-limit 600", lambda _: review(rules(), 600)),
    "status": Job(f"status rules.norm {STATED}", lambda _: rules()(FACTS)),
    "explain": Job(f"explain rules.norm n0 {STATED}", lambda _: str(rules().explain("n0", FACTS))),
    "explain --fix": Job(
        f"explain rules.norm n0 {STATED} --fix", lambda _: find_fixes(rules(), "n0", FACTS)
    ),
    "advise": Job(
        f"advise rules.norm {STATED} --choose f0,f1,f2",
        lambda _: list(rules().advise(FACTS, ["f0", "f1", "f2"]).rows(20)),
    ),
    "compile": Job(f"compile rules.norm {STATED} --to asp", lambda _: rules().to_asp(FACTS)),
    "test": Job("test rules.norm", lambda _: (run_tests(x := rules()), list(prove_claims(x)))),
    "diff": Job(
        "diff rules.norm edited.norm", lambda _: diff(rules(), Judge.from_file("edited.norm"))
    ),
    "fmt": Job("fmt --check rules.norm", lambda _: format_text(Path("rules.norm").read_text())),
    "audit": Job("audit small.norm rows.csv", lambda _: small().summarise("rows.csv")),
    "audit -o": Job(
        "audit small.norm rows.csv -o out.csv",
        lambda _: small().summarise("rows.csv", output="out.csv"),
        beside="audit",
    ),
    "audit --report": Job(
        "audit small.norm rows.csv --report out.html",
        lambda _: small().summarise("rows.csv", report="out.html"),
        beside="audit",
    ),
    "debate": Job(
        "audit debate.norm few.csv", lambda _: Judge.from_file("debate.norm").summarise("few.csv")
    ),
    "debate --report": Job(
        "audit debate.norm few.csv --report out.html",
        lambda _: Judge.from_file("debate.norm").summarise("few.csv", report="out.html"),
        beside="debate",
    ),
    "event log": Job(
        "audit orders.norm orders.csv",
        lambda _: Judge.from_file("orders.norm").summarise("orders.csv"),
    ),
    "event log --report": Job(
        "audit orders.norm orders.csv --report out.html",
        lambda _: Judge.from_file("orders.norm").summarise("orders.csv", report="out.html"),
        beside="event log",
    ),
    "monitor": Job("monitor orders.norm < orders.jsonl", monitor),
    "rank": Job("rank two.norm scores.csv", lambda _: rank("two.norm", "scores.csv").fronts(3)),
    "rank -o": Job(
        "rank two.norm scores.csv -o out.csv",
        lambda _: rank("two.norm", "scores.csv").fronts(),
        beside="rank",
    ),
    "rank of 4": Job(
        "rank four.norm scores.csv", lambda _: rank("four.norm", "scores.csv").fronts(3)
    ),
    "rank of 4 -o": Job(
        "rank four.norm scores.csv -o out.csv",
        lambda _: rank("four.norm", "scores.csv").fronts(),
        beside="rank of 4",
    ),
    "solve": Job(
        "solve -p SE-PR -f graph.apx",
        lambda _: solve(Framework.from_file("graph.apx"), Task.parse("SE-PR")),
    ),
    "verify": Job(
        "verify -p SE-PR -f graph.apx answer.txt",
        lambda _: verify(
            Framework.from_file("graph.apx"), Task.parse("SE-PR"), Path("answer.txt").read_text()
        ),
        beside="solve",
    ),
    "learn": Job("learn decisions.csv --target late", learn),
    "train": Job(f"train FrozenLake8x8-v1 {LAKE} --steps {{n}}000 --out agent", train),
    "evaluate": Job(
        f"evaluate agent {LAKE} --episodes {{n}}0",
        lambda n: assess(NormativeAgent.load("agent", lake()), 10 * n),
    ),
    "intersection": Job(
        "simulate intersection --runs {n} --size 200 --p-in 0.05",
        lambda n: Population(intersection(), Partitions(0.05, size=200)).simulate(n).convergence(),
    ),
    "thermostat": Job(
        "simulate thermostat --runs {n} --pattern 1 --condition 2", warehouse.thermostat
    ),
}
SCALES = (1, 10, 100)


def main(names):
    times = {name: [] for name in names}
    for scale in SCALES:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            warehouse.write_inputs(scale)
            for name in names:
                job, repeats = JOBS[name], 2 if scale < 100 else 1
                words, _, source = job.command.format(n=scale).partition(" < ")
                runs = [run_norm(*words.split(), source=source or None) for _ in range(repeats)]
                call = seconds(lambda: job.call(scale), repeats)  # noqa: B023
                times[name].append((min(runs).seconds, call))
    print(f"{'':<20}" + "".join(f"{f'times {scale}':>16}" for scale in SCALES) + "  growth  beside")
    for name, pairs in times.items():
        cells = "".join(f"{command:10.2f}{call:6.2f}" for command, call in pairs)
        plain = times.get(JOBS[name].beside)
        beside = plain and f"{max(a[0] / b[0] for a, b in zip(pairs, plain, strict=True)):8.1f}"
        print(f"{name:<20}{cells}{pairs[2][1] / pairs[1][1] / 10:8.1f}{beside or ''}")


if __name__ == "__main__":
    main(sys.argv[1:] or list(JOBS))
