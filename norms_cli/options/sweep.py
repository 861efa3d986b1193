"""The options with which a command runs many seeds, and the sweep behind them.

A *sweep* calls one function for each setting and each seed. With `--out`, it saves each run's
result in a folder that `sweep.json` marks as its own, and resumes from there.
"""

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

RunResult = dict[str, Any]  # JSON values and arrays, as a sweep saves them and reads them back


class Sweep(NamedTuple):
    """Which seeds to run, where, and in which folder to keep their results."""

    runs: int
    seed: int
    jobs: int | None
    scheduler: str | None
    out: str | None

    @property
    def seeds(self) -> range:
        """The seed of each run."""
        return range(self.seed, self.seed + self.runs)

    @property
    def is_one_run(self) -> bool:
        """Whether there is just one seed, and no cluster to run it on."""
        return self.runs == 1 and not self.scheduler

    def claim(self, names: Iterable[str], *inputs: str | None) -> None:
        """Check that writing these files in the `out` folder would destroy nothing.

        Args:
            names: The files that the command will write.
            *inputs: The paths that it reads.

        Raises:
            NormError: If one of the files is an input, or exists in a folder that is not a sweep's.
        """
        if not self.out:
            return
        names = list(names)
        for name in names:
            refuse_to_overwrite(Path(self.out, name), *inputs)
        if not Path(self.out, "sweep.json").exists():
            refuse_to_replace(self.out, names)

    def summarise(self, runs: list[RunResult], columns: Iterable[str]) -> RunResult:
        """Average some figures over the runs, and write them to `results.csv` if there is a folder.

        Returns:
            The mean of each of `columns` under its name, their standard deviations under "std", and
            the runs themselves under "runs". A figure that is not defined is None.
        """
        import pandas as pd

        from reasoner.tables.writing import write_table

        table = pd.DataFrame(runs, columns=["seed", *columns])
        if self.out:
            write_table(Path(self.out, "results.csv"), [table])
        figures = table.drop(columns="seed").astype(float).agg(["mean", "std"])
        mean, std = figures.astype(object).where(figures.notna(), None).to_dict("records")
        return {**{str(name): value for name, value in mean.items()}, "std": std, "runs": runs}

    def run(
        self,
        task: str,
        function: Callable[..., RunResult],
        settings: Sequence[Mapping[str, object]],
        about: Mapping[str, object] | None = None,
    ) -> list[list[RunResult]]:
        """Call `function(seed=seed, **setting)` for each setting and seed, with a progress bar.

        Args:
            task: The bar's label.
            function: It makes one run.
            settings: Its keyword arguments, for each setting.
            about: Whatever else the results depend on. A folder is not resumed if this differs.

        Returns:
            The results by setting, and then by seed.
        """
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
    """Add a sweep's options, with this many `runs` by default. The command gets them as `plan`."""
    number = option("--runs N", "Run this many seeds, from --seed.", _RUNS, default=runs)
    out = option("--out DIR", "Save results here, and resume from them.")
    return bundle("plan", Sweep, number, common.seed, common.jobs, common.scheduler, out)


def say_runs(summary: RunResult, formats: Mapping[str, str]) -> None:
    """Print a row for each run of a summary, and then their mean and standard deviation.

    `formats` gives each figure to show, with its format specification.
    """
    lines = [(str(run["seed"]), run) for run in summary["runs"]]
    rows = [["seed", *(name.replace("_", " ") for name in formats)]]
    for title, figures in (*lines, ("mean", summary), ("std", summary["std"])):
        cells = (
            "" if figures[name] is None else format(figures[name], spec)
            for name, spec in formats.items()
        )
        rows.append([title, *cells])
    say_table(rows, numeric=range(1, len(rows[0])))


def digest(*texts: str) -> str:
    """Return a hash of some texts. It is saved in place of a table or rules, to show a change."""
    return hashlib.sha256("\0".join(texts).encode(errors="replace")).hexdigest()
