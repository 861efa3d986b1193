"""`norm reproduce`: the papers' experiments, rerun beside what the papers report."""

import json
from collections import Counter
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import click

from norms_cli.options import common
from norms_cli.options.declaring import option
from norms_cli.reproduction.experiments import EXPERIMENTS, rerun
from norms_cli.terminal import note, say, say_json, say_table
from norms_cli.user_imports import use_ours
from norms_dsl import NormError
from norms_dsl.diagnostics import count
from reasoner.errors import UnknownNameError, import_extra
from reasoner.io.files import make_folder, refuse_to_replace, write_text
from reasoner.io.workers import Workers

if TYPE_CHECKING:
    from norms_cli.reproduction.comparing import Results

_MARKER = "reproduction.json"  # it shows that the files beside it are this command's own


@click.command("reproduce")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@option("--list", "Only list the experiments.", to="only_lists")
@option("--quick", "Run fewer seeds.")
@option("--tables DIR", "The folder of the thesis's tables that do not come with scikit-learn.")
@option("--out DIR", "Save each experiment's results and picture here.")
@option("--jobs N", "Use this many cores; -1 for all.", int, default=-1)
@common.json
def command(
    names: tuple[str, ...],
    only_lists: bool,
    quick: bool,
    tables: str | None,
    out: str | None,
    jobs: int,
    as_json: bool,
) -> None:
    """Rerun the experiments of the three papers, or only those named.

    Each of a paper's figures is printed beside ours, with whether it holds, differs, or was fitted.
    """
    for name in names:
        if name not in EXPERIMENTS:
            raise UnknownNameError.among(name, "experiment", EXPERIMENTS)
    chosen = list(dict.fromkeys(names or EXPERIMENTS))
    if only_lists:
        _list(chosen, as_json)
        return
    Workers(jobs).check()
    if tables is not None and not Path(tables).is_dir():
        raise NormError(f"`{tables}` is not a folder")
    use_ours("learners")
    use_ours("envs")
    for module in ("numba", "sklearn", "matplotlib"):
        import_extra(module, "learn", "rerunning the experiments")
    from norms_cli.reproduction.setting import Setting

    folder = None if out is None else _claim(out)
    document = {}
    outcomes = Counter[str]()
    for name in chosen:
        runs = EXPERIMENTS[name].quick_runs if quick else EXPERIMENTS[name].runs
        results = rerun(name, Setting(name, runs, jobs, folder, Path(tables) if tables else None))
        rows = [comparison._asdict() for comparison in results.comparisons]
        document[name] = {"runs": runs, "comparisons": rows, "notes": results.notes}
        outcomes.update(comparison.outcome for comparison in results.comparisons)
        if folder:
            write_text(folder / f"{name}.json", json.dumps(document[name], indent=2) + "\n")
        if not as_json:
            _show(name, runs, results)
    if as_json:
        say_json(document)
    else:
        say("In all: " + ", ".join(f"{word} {n}" for word, n in outcomes.most_common()) + ".")
        if quick:
            say("With few seeds, chance explains more: more figures hold, and fewer trends.")
    if folder:
        note(f"Saved the results and the pictures in {out}")


def _list(names: Sequence[str], as_json: bool) -> None:
    """Print the name, source and subject of each of these experiments."""
    header = ("name", "source", "about")
    rows = [(name, EXPERIMENTS[name].source, EXPERIMENTS[name].about) for name in names]
    if as_json:
        say_json([dict(zip(header, row, strict=True)) for row in rows])
    else:
        say_table([header, *rows])


def _claim(out: str) -> Path:
    """Make the output folder, and mark it as this command's.

    Raises `NormError` if it has no mark yet, and holds a file that the results would replace.
    """
    if not Path(out, _MARKER).exists():
        refuse_to_replace(
            out, (name + suffix for name in EXPERIMENTS for suffix in (".json", ".png"))
        )
    write_text(make_folder(out) / _MARKER, json.dumps({"normkit": version("normkit")}) + "\n")
    return Path(out)


def _show(name: str, runs: int, results: "Results") -> None:
    """Print an experiment's figures beside the paper's."""
    experiment = EXPERIMENTS[name]
    seeds = f"; {count(runs, 'seed')}" if runs > 1 else ""
    say(f"{name}: {experiment.about} ({experiment.source}{seeds})")
    say_table([("", "paper", "ours", "outcome"), *results.comparisons])
    for text in results.notes:
        say(text)
    say()
