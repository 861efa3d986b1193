"""Extensions beside pygarg and python-argumentation: `python -m benchmarks.extensions [FOLDER]`.

FOLDER holds framework files, in subfolders. Each solver gets the same lists of arguments and
attacks, so reading files and importing are timed for none, and building its own graph for all.
"""

import multiprocessing
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from py_arg.abstract_argumentation_classes.abstract_argumentation_framework import (
    AbstractArgumentationFramework,
)
from py_arg.abstract_argumentation_classes.argument import Argument
from py_arg.abstract_argumentation_classes.defeat import Defeat
from py_arg.algorithms.semantics.get_grounded_extension import get_grounded_extension
from py_arg.algorithms.semantics.get_preferred_extensions import get_preferred_extensions
from pygarg.dung.solver import extension_enumeration

from benchmarks.measure import report, run_norm, seconds
from benchmarks.published_answers import FRAMEWORKS
from reasoner import Framework, Judge

LIMIT = 10

Attacks = list[tuple[str, str]]
Solve = Callable[[list[str], Attacks, str], Iterable[Iterable[str]]]


def normkit(arguments: list[str], attacks: Attacks, semantics: str) -> Any:
    return list(Framework(arguments, attacks).extensions(semantics))


def pygarg(arguments: list[str], attacks: Attacks, semantics: str) -> Any:
    return extension_enumeration(arguments, list(map(list, attacks)), semantics[:2].upper())


def py_arg(arguments: list[str], attacks: Attacks, semantics: str) -> Any:
    nodes = {name: Argument(name) for name in arguments}
    defeats = [Defeat(nodes[a], nodes[b]) for a, b in attacks]
    graph = AbstractArgumentationFramework("", list(nodes.values()), defeats)
    found = (
        [get_grounded_extension(graph)]
        if semantics == "grounded"
        else get_preferred_extensions(graph)
    )
    return [[argument.name for argument in extension] for extension in found]


def timed(solve: Solve, framework: Framework[str], semantics: str) -> tuple[float, Any] | None:
    """The seconds and the extensions, or None if the solver fails or passes the limit."""

    def work(pipe: Connection) -> None:
        arguments, attacks = list(framework.arguments), list(framework.attacks)
        start = time.perf_counter()
        try:
            extensions = solve(arguments, attacks, semantics)
        except RecursionError:
            return pipe.send(None)
        pipe.send(time.perf_counter() - start)
        return pipe.send(sorted(map(sorted, extensions)))

    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(target=work, args=[theirs])
    process.start()
    elapsed = ours.recv() if ours.poll(LIMIT) else None
    outcome = None if elapsed is None else (elapsed, ours.recv())
    process.kill()
    process.join()
    return outcome


def preferred(folder: Path) -> None:
    paths = [path for path in sorted(folder.glob("*/*")) if path.suffix in FRAMEWORKS]
    instances = {Framework.from_file(path): path.name for path in paths}
    times: dict[Solve, dict[Framework[str], float]] = {normkit: {}, pygarg: {}, py_arg: {}}
    for framework, name in instances.items():
        outcomes = {solve: timed(solve, framework, "preferred") for solve in times}
        solved = {solve: outcome for solve, outcome in outcomes.items() if outcome}
        assert len({str(answer) for _, answer in solved.values()}) <= 1, f"they differ on {name}"
        for solve, (elapsed, _) in solved.items():
            times[solve][framework] = elapsed
        shown = (f"{s.__name__} {f'{o[0]:.3f}' if o else '-':<7}" for s, o in outcomes.items())
        report(f"  {name[:48]}", " ".join(shown))

    ours = times.pop(normkit)
    report("Preferred enumeration", f"{len(ours)} of {len(instances)} distinct frameworks")
    for peer, theirs in times.items():
        both = [one for one in theirs if one in ours]
        figures = f"{len(theirs)}, of which we solve {len(both)}"
        report(f"  {peer.__name__} solves", figures, "all", len(both) == len(theirs))
        a, b = sum(ours[one] for one in both), sum(theirs[one] for one in both)
        target = "half" if peer is pygarg else ""
        report(
            "    our time on those",
            f"{a / b:.3f} of its ({a:.2f} s, {b:.2f} s)",
            target,
            a <= b / 2,
        )


def grounded() -> None:
    """Attacks mostly run one way, so that the grounded extension decides nearly everything."""
    rng, names = random.Random(0), [f"a{i}" for i in range(2000)]
    attacks = dict[tuple[str, str], None]()
    while len(attacks) < 13_000:
        a, b = sorted(rng.sample(range(2000), 2), reverse=rng.random() < 0.02)
        attacks[names[a], names[b]] = None
    pairs = list(attacks)
    (extension,) = normkit(names, pairs, "grounded")
    ours = seconds(lambda: normkit(names, pairs, "grounded"), 20)
    figures = f"{ours * 1000:.1f} ms, {len(extension)} accepted"
    report("Grounded, 2,000 arguments and 13,000 attacks", figures, "6 ms", ours < 0.006)
    for peer in (pygarg, py_arg):
        outcome = timed(peer, Framework(names, pairs), "grounded")
        assert outcome is None or outcome[1] == [sorted(extension)]
        ratio = f"{outcome[0] / ours:.0f}" if outcome else f"over {LIMIT / ours:.0f}"
        report(f"  {peer.__name__}", f"{ratio} times as long")


def chains() -> None:
    runs = []
    with tempfile.TemporaryDirectory() as folder:
        for length in (250_000, 1_000_000):
            path = Path(folder, "chain.af")
            path.write_text(
                f"p af {length}\n" + "".join(f"{i} {i + 1}\n" for i in range(1, length))
            )
            runs.append(run := run_norm("solve", "-p", "SE-GR", "-f", path))
            assert run.output.split() == ["w", *map(str, range(1, length, 2))]
            report(
                f"norm solve, a chain of {length:,}", f"{run.seconds:.2f} s, {run.megabytes:.0f} MB"
            )
    time_, memory = runs[1].seconds / runs[0].seconds, runs[1].megabytes / runs[0].megabytes
    figures = f"{time_:.1f}x the time, {memory:.1f}x the memory"
    report("  four times the length", figures, "linear", max(time_, memory) < 5)


def dilemmas() -> None:
    text = "semantics preferred\n" + "".join(
        f"input x{i}\nnorm a{i}: oblige x{i}\nnorm b{i}: forbid x{i}\n"
        f"a{i} attacks b{i}\nb{i} attacks a{i}\n"
        for i in range(200)
    )
    start = time.perf_counter()
    verdict = Judge.from_text(text)({"x7"})
    elapsed = time.perf_counter() - start
    assert [ruling.status for ruling in verdict.norms.values()] == ["undecided"] * 400
    report("The judge, 200 dilemmas, from text to verdict", f"{elapsed:.2f} s", "1 s", elapsed < 1)


if __name__ == "__main__":
    dilemmas()
    grounded()
    chains()
    if len(sys.argv) > 1:
        preferred(Path(sys.argv[1]))
