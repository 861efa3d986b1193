"""`norm learn`: arguments that make a table's decisions."""

import shlex
import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from norms_cli.options import common
from norms_cli.options.declaring import option
from norms_cli.options.sweep import Sweep, digest, say_runs, sweep_options
from norms_cli.terminal import FINE, INTERRUPTED, progress_bar, say, say_json, warn
from norms_cli.user_imports import use_ours
from norms_dsl import NormError, Program, load_file
from norms_dsl.diagnostics import count
from reasoner.io.dot import check_picture, draw
from reasoner.io.files import check_file, refuse_to_overwrite, write_text

if TYPE_CHECKING:
    from learners.aria import Decisions

_PRESETS = ("default", "aria", "n-aria", "bipolar")
_FIGURES = {"accuracy": ".1%", "baseline": ".1%", "training_accuracy": ".1%", "edges": ".3g"}


@click.command("learn")
@click.argument("table")
@option("--target COLUMN", "The column of decisions.", required=True)
@option("--positive VALUE...", "A decision to learn, against the rest.")
@option("-o --output OUT.norm", "Write the file here, not to the screen.")
@option("--graph OUT.svg", "Draw the graph, as .svg, .png, .pdf or .dot.")
@option("--stakeholder NAME", "Write the arguments as this stakeholder's.")
@option("--include BASE.norm", "The file that the stakeholder joins.")
@option("--excuses NORM", "The norm that does not apply on positive rows.")
@option("--ignore COLUMN...", "Do not learn from this column.")
@option("--categorical COLUMN...", "Its numbers are only names.")
@option("--holdout SHARE", "Share to test on.", click.FloatRange(0, 1, max_open=True), default=0.3)
@sweep_options(runs=1)
@option("--preset", "The last three are the thesis's variants.", _PRESETS, default="default")
@option("--edge-cost X", "Over 1 gives smaller graphs.", click.FloatRange(0))
@option("--bins N", "Equal bins for numbers.", click.IntRange(2, 100))
@option("--iterations N", type=click.IntRange(1), default=100)
@option("--max-edges N", type=click.IntRange(1), default=30)
@option(
    "--exact K", "Find the tree of at most K edges with the fewest errors.", click.IntRange(1, 30)
)
@option("--time-limit S", "Then keep the best graph so far.", common.SECONDS, default=300)
@common.reading
@common.json
def command(
    table: str,
    output: str | None,
    graph: str | None,
    holdout: float,
    reading: common.Reading,
    plan: Sweep,
    as_json: bool,
    **settings: Any,
) -> None:
    """Learn a small .norm file that makes the decisions in a table.

    Ctrl-C keeps the best graph so far, and exits 130.
    """
    use_ours("learners")
    from learners.aria import read_decisions
    from learners.aria.fitting import INTERRUPTED as BY_CTRL_C
    from learners.aria.holdout import column_warnings

    columns = {key: settings.pop(key) for key in ("target", "positive", "ignore", "categorical")}
    stake = {key: settings.pop(key) for key in ("stakeholder", "excuses")}
    if plan.out and plan.out.lower().endswith(".norm"):
        raise NormError("`--out` is a folder for the runs", "name the learned file with `-o`")
    base = _base(settings["include"], **stake)
    for path in filter(None, (output, graph)):
        refuse_to_overwrite(path, table, *(base.paths if base else ()))
        check_file(path)
    if output and graph and Path(output).resolve() == Path(graph).resolve():
        raise NormError("`-o` and `--graph` name the same file")
    plan.claim(["results.csv"], table, *(base.paths if base else ()))
    if graph:
        check_picture(graph)

    decisions = read_decisions(reading.table(table), **columns, include=settings["include"])
    if base and (decisions.positive is None or not columns["positive"]):
        raise NormError("a stakeholder needs `--positive`", "it names the rows that are excused")
    folder = Path(output).resolve().parent if output else Path.cwd()
    include = base and str(Path(settings["include"]).absolute())
    settings |= {"positive": decisions.positive, "include": include}
    run = partial(learn, decisions, holdout, settings, stake, folder)
    if plan.is_one_run and not plan.out:
        with progress_bar("learning", "error", "edge") as advance:
            runs = [run(plan.seed, advance)]
    else:
        features, about = decisions.features, settings | {"holdout": holdout}
        classes = decisions.classes.dropna()
        about["table"] = digest(features.to_csv(), str(features.dtypes), classes.to_csv())
        if base:
            about["stakeholder"] = *stake.values(), str(folder)
            about["norms"] = digest(*(source.text for source in base.sources))
        (runs,) = plan.run("learning", run, [{}], about)

    # The file is the first run's. To pick the best run would spoil its held-out accuracy.
    pictures, first = [run.pop("dot") for run in runs], runs[0]
    if output:
        write_text(output, first["norm"])
    if graph:
        draw(pictures[0], graph)
    warnings = column_warnings(decisions.features, first["columns"], first["left_out"])
    for warning in (*decisions.warnings, *warnings):
        warn(warning)
    seeded = [{"seed": seed} | run for seed, run in zip(plan.seeds, runs, strict=True)]
    summary = plan.summarise(seeded, _FIGURES)
    if as_json:
        say_json(first if plan.runs == 1 else first | summary)
    else:
        _show(summary, output, "LOG" if base else table)
    raise SystemExit(INTERRUPTED if first["stopped"] == BY_CTRL_C else FINE)


def learn(
    decisions: "Decisions",
    share: float,
    settings: dict[str, Any],
    stake: dict[str, Any],
    folder: Path,
    seed: int,
    progress: Any = None,
) -> dict[str, Any]:
    """One seed's figures, file and picture. A saved sweep records this function's name."""
    from learners.aria import AriaClassifier, hold_out

    run = hold_out(AriaClassifier(**settings), *decisions[:2], share, seed, progress)
    model, reported = run.model, ("optimal", "stopped", "columns", "left_out")
    return {
        "edges": model.n_edges_,
        **{name: figure for name, figure in vars(run).items() if name not in ("model", "warnings")},
        **{name: getattr(model, f"{name}_") for name in reported},
        "norm": model.to_norm(decisions.features, folder=folder, **stake),
        "dot": model.to_dot(**stake),
    }


def _base(include: str | None, stakeholder: str | None, excuses: str | None) -> Program | None:
    from learners.aria.theory import check_stake

    if include is None or stakeholder is None or excuses is None:
        if (include, stakeholder, excuses) != (None, None, None):
            raise NormError("`--stakeholder`, `--include` and `--excuses` go together")
        return None
    check_stake(base := load_file(include), stakeholder, excuses)
    return base


def _show(summary: dict[str, Any], output: str | None, table: str) -> None:
    """With no `output`, the file is the result, and the figures are messages."""
    first = summary["runs"][0]
    with redirect_stdout(sys.stdout if output else sys.stderr):
        if len(summary["runs"]) > 1:
            say_runs(summary, _FIGURES)
            say(f"The file is that of seed {first['seed']}.")
        say(_describe(first) + "\n" * (not output))
    if output:
        audit = ["norm", "audit", output, table, "--arguments", "-o", "labels.csv"]
        say(f"Wrote {output}. For each row: {shlex.join(audit)}")
    else:
        say(first["norm"].rstrip())


def _describe(figures: dict[str, Any]) -> str:
    lines = [
        f"Learned {count(figures['edges'], 'edge')} from {count(figures['training_rows'], 'row')}, "
        f"and decides {figures['training_accuracy']:.1%} of those rightly."
    ]
    if rows := figures["held_out_rows"]:
        lines.append(
            f"Accuracy on {count(rows, 'held-out row')}: "
            f"{figures['accuracy']:.1%}, against {figures['baseline']:.1%} for the majority class."
        )
    else:
        lines.append("No rows were held out, so its accuracy on new ones is not known.")
    baseline = figures["baseline"]
    if rows and figures["accuracy"] <= baseline + 2 * (baseline * (1 - baseline) / rows) ** 0.5:
        lines.append("That is not clearly better, so these arguments may only fit noise.")
    if figures["optimal"]:
        lines.append("Proved optimal: no tree within that size makes fewer errors in training.")
    elif figures["stopped"]:
        unproved = ", not proved optimal" if figures["optimal"] is False else ""
        lines.append(f"This is the best graph so far{unproved}: {figures['stopped']}.")
    return "\n".join(lines)
