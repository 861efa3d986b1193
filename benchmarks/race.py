"""`norm solve` against any ICCMA solver, as whole processes.

    python -m benchmarks.race SOLVER [FOLDER] [--seed N] [--plot OUT.png]

FOLDER holds public frameworks, in subfolders; those with over 2,000 attacks take part. The solver
was developed on the public ones and on seed 0.
"""

import argparse
import math
import os
import random
import resource
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import NORM, report
from benchmarks.published_answers import FRAMEWORKS
from benchmarks.random_frameworks import generated
from reasoner import Framework
from reasoner.argumentation.answers import read_answer
from reasoner.argumentation.definitions import Candidate
from reasoner.argumentation.tasks import Task

TASKS = ("DC-CO", "DS-PR", "SE-PR", "DS-ST", "SE-SST", "DS-STG", "SE-ID")
LIMIT = 10  # seconds of CPU time


class Race(NamedTuple):
    """Each side's seconds, which are infinite past the limit."""

    ours: float
    theirs: float


def timed(*command: object) -> tuple[float, str]:
    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (LIMIT, LIMIT))

    environment = {key: one for key, one in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, env=environment, preexec_fn=limit
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert result.returncode <= 0, result.stderr
    return math.inf if result.returncode else sum(after[:2]) - sum(before[:2]), result.stdout


def check_agreement(framework: Framework[str], task: Task, outputs: list[str]) -> None:
    """Yes and no must be the same, and so must the ideal extension. Others need only be sound."""
    answers = [read_answer(text, task, framework.names) for text in outputs]
    assert len({one.accepted for one in answers}) <= 1, task
    sets = [frozenset(map(framework.number, x)) for one in answers for x in one.extensions]
    assert task.semantics != "ideal" or len(set(sets)) <= 1, task
    for members in sets if task.problem == "SE" else ():
        assert not Candidate(members, framework.graph, framework.names).evident_flaw(task.semantics)
    if task.problem == "SE" and task.semantics == "preferred" and sets[1:]:
        assert not any(one < other for one in sets for other in sets), task


def race(solver: str, name: str, path: Path) -> list[Race]:
    framework, races, cells = Framework.from_file(path), [], []
    query = str(random.Random(name).randint(1, len(framework.graph)))
    for code in TASKS:
        options = ["-p", code, "-f", path, *["-a", query] * code.startswith("D")]
        runs = timed(NORM, "solve", *options), timed(solver, *options)
        check_agreement(framework, Task.parse(code, query), [x for t, x in runs if t < math.inf])
        races.append(Race(runs[0][0], runs[1][0]))
        cells.append("{:5.2f}/{:<5.2f}".format(*races[-1]))
    print(f"{name[:30]:<31}", *cells, flush=True)
    return races


def summarise(what: str, races: list[Race]) -> None:
    def par_2(times: tuple[float, ...]) -> float:
        return statistics.fmean(min(one, 2 * LIMIT) for one in times)

    ours, theirs = zip(*races, strict=True)
    solved = [sum(one < math.inf for one in times) for times in (ours, theirs)]
    lost = sum(one.ours == math.inf > one.theirs for one in races)
    report(
        f"{what}: solved of {len(races)}",
        f"{solved[0]} against {solved[1]}; {lost} only by it",
        "0",
        not lost,
    )
    ratio = par_2(ours) / par_2(theirs)
    report(
        "  PAR-2",
        f"{par_2(ours):.2f} s against {par_2(theirs):.2f} s: {ratio:.2f}",
        "0.25",
        ratio <= 0.25,
    )
    for title, least, target in (("both finish", 0, 0.9), ("it takes 0.5 s or more", 0.5, 0.25)):
        ratios = [a / b for a, b in races if max(a, b) < math.inf and b >= least]
        mean = statistics.geometric_mean(ratios)
        report(
            f"  time over its, where {title}",
            f"{mean:.2f}, on {len(ratios)}",
            str(target),
            mean <= target,
        )


def plot(races: list[Race], peer: str, path: str) -> None:
    from matplotlib.figure import Figure

    axes = (figure := Figure((6, 4), layout="constrained")).subplots()
    solvers = zip(("norm solve", peer), (".-", "x--"), zip(*races, strict=True), strict=True)
    for name, style, times in solvers:
        solved = sorted(one for one in times if one < math.inf)
        axes.plot(range(1, len(solved) + 1), solved, style, label=name)
    axes.set(xlabel=f"runs solved, of {len(races)}", ylabel="CPU seconds for one run", yscale="log")
    axes.legend()
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("solver")
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--plot", default="cactus.png")
    given = parser.parse_args()
    paths = (
        [x for x in sorted(given.folder.glob("*/*")) if x.suffix in FRAMEWORKS]
        if given.folder
        else []
    )
    public = {Framework.from_file(path).to_text("i23"): path.stem for path in paths}
    texts = {
        "Generated": {
            name: f"p af {size}\n" + "".join(f"{a} {b}\n" for a, b in attacks)
            for name, (size, attacks) in generated(given.seed).items()
        },
        "Public": {
            name: "".join(line for line in text.splitlines(True) if line[0] != "#")
            for text, name in public.items()
            if text.count("\n") - text.count("#") > 2000
        },
    }
    print(" " * 31, *(f"{code:^11}" for code in TASKS))
    everything = []
    with tempfile.TemporaryDirectory() as folder:
        for what, some in texts.items():
            races = []
            for name, text in some.items():
                (path := Path(folder, "framework.af")).write_text(text)
                races += race(given.solver, name, path)
            if races:
                summarise(what, races)
            everything += races
    summarise("All", everything)
    plot(everything, Path(given.solver).name, given.plot)


if __name__ == "__main__":
    main()
