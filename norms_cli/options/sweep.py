"""The options with which a command runs many seeds, and the sweep behind them."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import click

from norms_cli.options import common
from norms_cli.options.declaring import Decorator, bundle, option
from norms_cli.terminal import note, progress_bar, say_table
from norms_cli.user_imports import use_ours
from norms_dsl.diagnostics import count
from reasoner.io.files import refuse_to_overwrite, refuse_to_replace

_RUNS = click.IntRange(1, 10**6)


class Sweep(NamedTuple):
    """Which seeds to run, where, and in which folder to keep their results."""

    runs: int
    seed: int
    jobs: int | None
    scheduler: str | None
    out: str | None

    @property
    def seeds(self) -> range:
        return range(self.seed, self.seed + self.runs)

    @property
    def is_one_run(self) -> bool:
        return self.runs == 1 and not self.scheduler

    def claim(self, names: Iterable[str], *inputs: str | None) -> None:
        """Raise unless these files may be written in `out`: as new ones, or over a sweep's own."""
        if self.out:
            for name in (names := list(names)):
                refuse_to_overwrite(Path(self.out, name), *inputs)
            if not Path(self.out, "sweep.json").exists():
                refuse_to_replace(self.out, names)

    def summarise(self, runs: list[dict[str, Any]], columns: Iterable[str]) -> dict[str, Any]:
        """These figures' means and deviations, and the runs. It also writes `results.csv`."""
        import pandas as pd

        from reasoner.tables.writing import write_table

        table = pd.DataFrame(runs, columns=["seed", *columns])
        if self.out:
            write_table(Path(self.out, "results.csv"), [table])
        figures = table.drop(columns="seed").astype(float).agg(["mean", "std"])
        mean, std = figures.astype(object).where(figures.notna(), None).to_dict("records")
        return {**{str(name): one for name, one in mean.items()}, "std": std, "runs": runs}

    def run(
        self,
        task: str,
        function: Callable[..., dict[str, Any]],
        settings: Sequence[Mapping[str, Any]],
        about: Mapping[str, Any] | None = None,
    ) -> list[list[dict[str, Any]]]:
        jobs = common.jobs_beside(self.jobs, self.scheduler)
        use_ours("learners")
        from learners.sweep import sweep

        counts: list[int] = []  # of the runs that are done; the first is of those reused

        def progress(done: int, runs: int) -> None:
            if done and not counts:
                note(f"Reusing {done} of {count(runs, 'run')} from {self.out}")
            counts.append(done)
            advance(done / runs, done)

        try:
            with progress_bar(task, "run") as advance:
                return sweep(
                    function,
                    settings,
                    self.seeds,
                    jobs=jobs,
                    scheduler=self.scheduler,
                    folder=self.out,
                    about=about,
                    progress=progress,
                )
        except KeyboardInterrupt:
            if self.out and Path(self.out, "sweep.json").exists():
                note(f"The finished runs are in {self.out}; the same command resumes.")
            raise


def sweep_options(runs: int) -> Decorator:
    """Passes the command a `plan`, which has this many `runs` by default."""
    number = option("--runs N", "Run this many seeds, from --seed.", _RUNS, default=runs)
    out = option("--out DIR", "Save results here, and resume from them.")
    return bundle("plan", Sweep, number, common.seed, common.jobs, common.scheduler, out)


def say_runs(summary: dict[str, Any], formats: Mapping[str, str]) -> None:
    """A line for each run of a summary, and then their mean and deviation."""
    lines = [(str(run["seed"]), run) for run in summary["runs"]]
    rows = [["seed", *(name.replace("_", " ") for name in formats)]]
    for title, figures in (*lines, ("mean", summary), ("std", summary["std"])):
        cells = ("" if figures[n] is None else format(figures[n], f) for n, f in formats.items())
        rows.append([title, *cells])
    say_table(rows, numeric=range(1, len(rows[0])))


def digest(*texts: str) -> str:
    """Stands for a table or for rules in what is saved, so that a change shows."""
    return hashlib.sha256("\0".join(texts).encode(errors="replace")).hexdigest()
