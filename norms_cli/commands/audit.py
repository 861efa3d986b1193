"""`norm audit`: every row of a table, judged."""

import shlex
from typing import TYPE_CHECKING

import click

from norms_cli.options.common import (
    json_option,
    open_judge,
    semantics_option,
    table_at,
    table_options,
)
from norms_cli.terminal import FINDING, FINE, counting_bar, say, say_json, say_table, warn
from norms_dsl.diagnostics import count
from reasoner.explain.text import show_cost

if TYPE_CHECKING:
    from reasoner.audit.summary import Summary


@click.command("audit")
@click.argument("file")
@click.argument("table")
@click.option(
    "-o",
    "--output",
    metavar="OUT",
    help="Write each row's verdict, as .csv, .tsv, .jsonl, .parquet or .xlsx.",
)
@click.option("--report", metavar="OUT.html", help="Write a page with the reasons and samples.")
@click.option("--arguments", is_flag=True, help="Add each argument's label to OUT.")
@click.option(
    "--keep", metavar="COLUMN", multiple=True, help="Copy a column to OUT, and to samples."
)
@table_options
@semantics_option
@json_option
def command(
    file: str,
    table: str,
    output: str | None,
    report: str | None,
    arguments: bool,
    keep: tuple[str, ...],
    semantics: str | None,
    as_json: bool,
    **reading: str | None,
) -> None:
    """Judge every row of a table, and count by norm and status.

    TABLE is CSV, TSV, JSON Lines, Parquet or xlsx, with a column for each input.
    Exits 1 if a row violates a norm.
    """
    judge, log = open_judge(file, semantics), table_at(table, **reading)
    if output is None and (arguments or (keep and report is None)):
        warn("--arguments and --keep change only the file that -o writes")
    with counting_bar("auditing", "row") as progress:
        summary = judge.summarise(
            log, output=output, report=report, arguments=arguments, keep=keep, progress=progress
        )
    if not summary.rows:
        warn(f"`{table}` has no rows")
    if as_json:
        say_json(summary.to_dict())
    elif not judge.program.norms:
        advice = (
            "" if output and arguments else " For its arguments' labels, add `--arguments -o OUT`."
        )
        say(f"{count(summary.rows, 'row')}; the file has no norms.{advice}")
    else:
        _show(summary)
        for name, row in list(summary.first_violation.items())[:1]:
            words = ["norm", "explain", file, name, "--table", table, "--row", str(row)]
            words += (f"--{option}={value}" for option, value in reading.items() if value)
            say(f"For the reasons: {shlex.join(words)}")
    raise SystemExit(FINDING if summary.first_violation else FINE)


def _show(summary: "Summary") -> None:
    statuses = summary.occurring
    doubts = ["unknown"] if summary.unknown else []
    rows = [["norm", *statuses, *doubts, "cost", "first violation"]]
    for name, counts in summary.statuses.items():
        numbers = [f"{counts[status]:,}" for status in statuses]
        numbers += [f"{summary.unknown[name]:,}" for _ in doubts]
        first = f"row {summary.first_violation[name]}" if name in summary.first_violation else ""
        rows.append([name, *numbers, show_cost(summary.costs[name]), first])
    say_table(rows, numeric=range(1, len(rows[0]) - 1))
    say(f"{count(summary.rows, 'row')}, total cost {show_cost(summary.cost)}")
    if doubts:
        say("unknown: rows, also counted by status, where the norm's conduct or `when` is unknown")
