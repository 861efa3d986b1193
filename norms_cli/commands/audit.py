"""`norm audit`: every row of a table, judged."""

import shlex
from collections import Counter
from typing import TYPE_CHECKING, Any

import click

from norms_cli.options import common
from norms_cli.options.declaring import option
from norms_cli.terminal import exit_status, progress_bar, say, say_json, say_table, warn
from norms_dsl.diagnostics import count
from reasoner.explain.text import show_cost

if TYPE_CHECKING:
    from reasoner.audit.summary import Summary


@click.command("audit")
@click.argument("file")
@click.argument("table")
@option("-o --output OUT", "Write each row's verdict: .csv, .tsv, .jsonl, .parquet or .xlsx.")
@option("--report OUT.html", "Write a page with the reasons and samples.")
@option("--arguments", "Add each argument's label to OUT.")
@option("--keep COLUMN...", "Copy a column to OUT, and to samples.")
@common.reading
@common.time_limit(common.HOUR)
@common.semantics
@common.json
def command(
    file: str,
    table: str,
    reading: common.Reading,
    semantics: str | None,
    as_json: bool,
    **outputs: Any,
) -> None:
    """Judge every row of a table, and count by norm and status.

    TABLE is CSV, TSV, JSON Lines, Parquet or xlsx, with a column for each input.
    Exits 1 if a row violates a norm, and else 3 if a norm is in doubt.
    """
    judge, output = common.open_judge(file, semantics), outputs["output"]
    if output is None and (outputs["arguments"] or (outputs["keep"] and not outputs["report"])):
        warn("--arguments and --keep change only the file that -o writes")
    with progress_bar("auditing", "row") as progress:
        summary = judge.summarise(reading.table(table), **outputs, progress=progress)
    if not summary.rows:
        warn(f"`{table}` has no rows")
    if as_json:
        say_json(summary.to_dict())
    elif not judge.program.norms:
        advice = " For its arguments' labels, add `--arguments -o OUT`."
        advice = "" if output and outputs["arguments"] else advice
        say(f"{count(summary.rows, 'row')}; the file has no norms.{advice}")
    else:
        _show(summary)
        for name, row in list((summary.first_violation or summary.first_doubt).items())[:1]:
            words = ["norm", "explain", file, name, "--table", table, "--row", str(row)]
            words += (f"--{key}={value}" for key, value in reading._asdict().items() if value)
            say(f"For the reasons: {shlex.join(words)}")
    raise SystemExit(exit_status(summary.first_violation, summary.in_doubt))


def _show(summary: "Summary") -> None:
    outcomes, doubts = summary.occurring, ["in doubt"] if summary.in_doubt else []
    rows = [["norm", *outcomes, *doubts, "cost", "first violation"]]
    for name in summary.statuses:
        counts = summary.outcomes(name) + Counter({"in doubt": summary.in_doubt[name]})
        numbers = [f"{counts[column]:,}" for column in (*outcomes, *doubts)]
        first = f"row {summary.first_violation[name]}" if name in summary.first_violation else ""
        rows.append([name, *numbers, show_cost(summary.costs[name]), first])
    say_table(rows, numeric=range(1, len(rows[0]) - 1))
    say(f"{count(summary.rows, 'row')}, total cost {show_cost(summary.cost)}")
    if doubts:
        say("in doubt: rows, also counted by status, that turn on an unknown reading or a tie")
