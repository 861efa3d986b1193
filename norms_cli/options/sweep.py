"""The options with which a command runs many seeds, and the sweep behind them."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import click

from norms_cli.options.common import F, seed_option, stack
from norms_cli.terminal import progress_bar, say_table
from norms_cli.user_imports import use_ours
from norms_dsl import NormError
from norms_dsl.diagnostics import count


def sweep_options(runs: int) -> Callable[[F], F]:
    """Passes `runs`, `seed`, `jobs`, `scheduler` and `out`, for `Sweep`."""
    return stack(
        click.option(
            "--runs",
            type=click.IntRange(1, 10**6),
            metavar="N",
            default=runs,
            show_default=True,
            help="Run this many seeds, from --seed on.",
        ),
        seed_option,
        click.option("--jobs", type=int, metavar="N", help="Use this many cores; -1 for all."),
        click.option("--scheduler", metavar="ADDRESS", help="Use this Dask cluster."),
        click.option("--out", metavar="DIR", help="Save results here, and resume from them."),
    )


class Sweep(NamedTuple):
    runs: int
    seed: int
    jobs: int | None
    scheduler: str | None
    out: str | None

    @classmethod
    def take(cls, options: dict[str, Any]) -> "Sweep":
        """Remove a sweep's options from a command's."""
        plan = cls(*(options.pop(name) for name in cls._fields))
        if plan.jobs is not None and plan.scheduler:
            raise NormError("`--jobs` and `--scheduler` do not go together", "choose one")
        return plan

    @property
    def seeds(self) -> range:
        return range(self.seed, self.seed + self.runs)

    @property
    def is_one_run(self) -> bool:
        return self.runs == 1 and not self.scheduler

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
        use_ours("learners")
        from learners.sweep import sweep

        try:
            with progress_bar(task) as advance:
                return sweep(
                    function,
                    settings,
                    self.seeds,
                    jobs=1 if self.jobs is None else self.jobs,
                    scheduler=self.scheduler,
                    folder=self.out,
                    about=about,
                    progress=lambda done, runs: advance(done / runs, count(done, "run")),
                )
        except KeyboardInterrupt:
            if self.out and Path(self.out, "sweep.json").exists():
                click.echo(
                    f"The finished runs are in {self.out}; the same command resumes.", err=True
                )
            raise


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
