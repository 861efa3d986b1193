"""`norm learn`: arguments that make a table's decisions."""

import shlex
import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from norms_cli.options.common import json_option, open_table, refuse_to_overwrite, table_options
from norms_cli.options.sweep import Sweep, digest, say_runs, sweep_options
from norms_cli.terminal import FINE, INTERRUPTED, count, progress_bar, say, say_json, warn
from norms_cli.user_imports import use_ours
from norms_dsl import NormError, Program, load_file
from reasoner.io.dot import check_picture, draw
from reasoner.io.files import check_file, write_text

if TYPE_CHECKING:
    from norms_cli.holdout import HoldoutRun

_FIGURES = {"accuracy": ".1%", "baseline": ".1%", "training_accuracy": ".1%", "edges": ".3g"}


@click.command("learn")
@click.argument("table")
@click.option("--target", metavar="COLUMN", required=True, help="The column of decisions.")
@click.option(
    "--positive", metavar="VALUE", multiple=True, help="A decision to learn, against the rest."
)
@click.option("-o", "--output", metavar="OUT.norm", help="Write the file here, not to the screen.")
@click.option("--graph", metavar="OUT.svg", help="Draw the graph, as .svg, .png, .pdf or .dot.")
@click.option("--stakeholder", metavar="NAME", help="Write the arguments as this stakeholder's.")
@click.option("--include", metavar="BASE.norm", help="The file that the stakeholder joins.")
@click.option("--excuses", metavar="NORM", help="The norm that does not apply on positive rows.")
@click.option("--ignore", metavar="COLUMN", multiple=True, help="Do not learn from this column.")
@click.option("--categorical", metavar="COLUMN", multiple=True, help="Its numbers are only names.")
@click.option(
    "--holdout",
    type=click.FloatRange(0, 1, max_open=True),
    metavar="SHARE",
    default=0.3,
    show_default=True,
    help="The share of the rows to test on.",
)
@sweep_options(runs=1)
@click.option(
    "--preset",
    type=click.Choice(["default", "aria", "n-aria", "bipolar"]),
    default="default",
    help="The last three are the thesis's variants.",
)
@click.option(
    "--edge-cost", type=click.FloatRange(0), metavar="X", help="Over 1 gives smaller graphs."
)
@click.option("--bins", type=click.IntRange(2, 100), metavar="N", help="Equal bins for numbers.")
@click.option("--iterations", type=click.IntRange(1), metavar="N", default=100, show_default=True)
@click.option("--max-edges", type=click.IntRange(1), metavar="N", default=30, show_default=True)
@click.option(
    "--exact",
    type=click.IntRange(1, 30),
    metavar="K",
    help="Find the tree of at most K edges with the fewest errors.",
)
@click.option(
    "--time-limit",
    type=click.FloatRange(0, min_open=True),
    metavar="S",
    default=300,
    show_default=True,
    help="Then keep the best graph so far.",
)
@table_options
@json_option
def command(
    table: str,
    target: str,
    positive: tuple[str, ...],
    output: str | None,
    graph: str | None,
    stakeholder: str | None,
    excuses: str | None,
    ignore: tuple[str, ...],
    categorical: tuple[str, ...],
    holdout: float,
    decimal: str | None,
    encoding: str | None,
    sheet: str | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Learn a small .norm file that makes the decisions in a table.

    Ctrl-C keeps the best graph so far, and exits 130.
    """
    use_ours("learners")
    from learners.aria.fitting import INTERRUPTED as BY_CTRL_C
    from norms_cli.decisions import read_classes, read_features
    from norms_cli.holdout import HoldoutRun

    plan = Sweep.take(settings)
    if plan.out and plan.out.lower().endswith(".norm"):
        raise NormError("`--out` is a folder for the runs", "name the learned file with `-o`")
    base = _base(settings["include"], stakeholder, excuses)
    for path in filter(None, (output, graph)):
        refuse_to_overwrite(path, table, *(base.paths if base else ()))
        check_file(path)
    if graph:
        check_picture(graph)

    with open_table(table, decimal, encoding, sheet) as source:
        features, decisions = read_features(source, target, ignore, categorical, base)
        classes, chosen = read_classes(decisions, target, positive)
    if base and (chosen is None or not positive):
        raise NormError("a stakeholder needs `--positive`", "it names the rows that are excused")
    folder = Path(output).resolve().parent if output else Path.cwd()
    settings |= {"positive": chosen, "include": base and str(Path(settings["include"]).absolute())}
    lesson = HoldoutRun(features, classes, holdout, settings, stakeholder, excuses, folder)
    runs = _learn(lesson, plan, base)

    # The file is the first run's. To pick the best run would spoil its held-out accuracy.
    pictures, first = [run.pop("dot") for run in runs], runs[0]
    if output:
        write_text(output, first["norm"])
    if graph:
        draw(pictures[0], graph)
    for column, reason in first["left_out"].items():
        warn(f"left out `{column}`: {reason}")
    for column in filter(lambda name: _counts_rows(features[name]), first["columns"]):
        warn(f"`{column}` numbers the rows; if it is no reason for a decision, `--ignore` it")
    seeded = [{"seed": seed} | run for seed, run in zip(plan.seeds, runs, strict=True)]
    summary = plan.summarise(seeded, _FIGURES)
    if as_json:
        say_json(first if plan.runs == 1 else first | summary)
    else:
        _show(summary, output, "LOG" if base else table)
    raise SystemExit(INTERRUPTED if first["stopped"] == BY_CTRL_C else FINE)


def _base(include: str | None, stakeholder: str | None, excuses: str | None) -> Program | None:
    from learners.aria.theory import check_stake

    if include is None or stakeholder is None or excuses is None:
        if (include, stakeholder, excuses) != (None, None, None):
            raise NormError("`--stakeholder`, `--include` and `--excuses` go together")
        return None
    check_stake(base := load_file(include), stakeholder, excuses)
    return base


def _learn(lesson: "HoldoutRun", plan: Sweep, base: Program | None) -> list[dict[str, Any]]:
    if plan.is_one_run and not plan.out:
        with progress_bar("learning") as advance:
            return [lesson.learn(plan.seed, partial(_show_progress, advance))]
    features, about = lesson.features, lesson.settings | {"holdout": lesson.holdout}
    about["table"] = digest(features.to_csv(), str(features.dtypes), lesson.classes.to_csv())
    if base:
        about["stakeholder"] = lesson.stakeholder, lesson.excuses, str(lesson.folder)
        about["norms"] = digest(*(source.text for source in base.sources))
    return plan.run("learning", lesson.learn, [{}], about)[0]


def _show(summary: dict[str, Any], output: str | None, table: str) -> None:
    """With no `output`, the file is the result, and the figures are messages."""
    from norms_cli.holdout import describe

    first = summary["runs"][0]
    with redirect_stdout(sys.stdout if output else sys.stderr):
        if len(summary["runs"]) > 1:
            say_runs(summary, _FIGURES)
            say(f"The file is that of seed {first['seed']}.")
        say(describe(first) + "\n" * (not output))
    if output:
        audit = ["norm", "audit", output, table, "--arguments", "-o", "labels.csv"]
        say(f"Wrote {output}. For each row: {shlex.join(audit)}")
    else:
        say(first["norm"].rstrip())


def _show_progress(advance: Any, share: float, errors: int, edges: int) -> None:
    advance(share, f"{count(errors, 'error')}, {count(edges, 'edge')}")


def _counts_rows(column: Any) -> bool:
    return bool(column.dtype.kind == "f" and len(column) > 9 and (column.diff()[1:] == 1).all())
