"""`norm learn`: arguments that make a table's decisions."""

import shlex
from pathlib import Path
from typing import Any

import click

from norms_cli.options import (
    json_option,
    open_table,
    refuse_to_overwrite,
    seed_option,
    table_options,
)
from norms_cli.packages import use_ours
from norms_cli.terminal import FINE, INTERRUPTED, count, progress_bar, say, say_json, warn
from norms_dsl import NormError, load_file
from reasoner.drawing import check_picture
from reasoner.files import check_file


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
@seed_option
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
    seed: int,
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
    from learners.aria import AriaClassifier
    from learners.aria.theory import check_stake
    from norms_cli.decisions import read_classes, read_features
    from norms_cli.holdout import assess, describe, split

    stake = (stakeholder, settings["include"], excuses)
    if None in stake and stake != (None, None, None):
        raise NormError("`--stakeholder`, `--include` and `--excuses` go together")
    base = None if settings["include"] is None else load_file(settings["include"])
    if base and stakeholder is not None and excuses is not None:
        check_stake(base, stakeholder, excuses)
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
    training, held_out = split(classes, holdout, seed)
    model = AriaClassifier(positive=chosen, **settings)
    status = FINE
    try:
        with progress_bar("learning") as advance:
            model.fit(
                features.loc[training.index],
                training,
                lambda share, errors, edges: advance(
                    share, f"{count(errors, 'error')}, {count(edges, 'edge')}"
                ),
            )
    except KeyboardInterrupt:
        if not hasattr(model, "optimal_"):
            raise
        status = INTERRUPTED

    folder = Path(output).resolve().parent if output else "."
    text = model.to_norm(features, stakeholder=stakeholder, excuses=excuses, folder=folder)
    if output:
        model.save(output, features, stakeholder=stakeholder, excuses=excuses)
    if graph:
        model.draw(graph, stakeholder, excuses)
    for column, reason in model.left_out_.items():
        warn(f"left out `{column}`: {reason}")
    for column in model.columns_:
        if _counts_rows(features[column]):
            warn(f"`{column}` numbers the rows; if it is no reason for a decision, `--ignore` it")
    figures = assess(model, features, training, held_out)
    if as_json:
        say_json(figures | {"left_out": model.left_out_, "norm": text})
    elif output:
        say(describe(figures))
        audit = [
            "norm",
            "audit",
            output,
            "LOG" if base else table,
            "--arguments",
            "-o",
            "labels.csv",
        ]
        say(f"Wrote {output}. For each row: {shlex.join(audit)}")
    else:
        click.echo(describe(figures) + "\n", err=True)
        say(text.rstrip())
    raise SystemExit(status)


def _counts_rows(column: Any) -> bool:
    return bool(column.dtype.kind == "f" and len(column) > 9 and (column.diff()[1:] == 1).all())
