"""`norm audit`: every row of a table, judged."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import click

from norms_cli.options import common
from norms_cli.options.declaring import option
from norms_cli.terminal import (
    exit_status,
    progress_bar,
    say,
    say_command,
    say_json,
    say_table,
    warn,
)
from norms_dsl.diagnostics import count
from reasoner.explain.text import show_cost
from reasoner.history.settings import LogSettings

if TYPE_CHECKING:
    from reasoner.audit.summary import Summary


@click.command("audit")
@click.argument("file")
@click.argument("table", nargs=-1, required=True)
@option("-o --output OUT", "Write each row's verdict: .csv, .tsv, .jsonl, .parquet or .xlsx.")
@option("--report OUT.html", "Write a page with the reasons and samples.")
@option("--duties OUT", "Write a row for each duty of a norm with a deadline.")
@option("--arguments", "Add each argument's label to OUT.")
@option("--keep COLUMN...", "Copy a column to OUT, and to samples.")
@common.jobs
@common.scheduler
@option("--scratch DIR", "Sort a long log in this folder, which a cluster must share.")
@common.reading
@common.log
@common.time_limit(common.HOUR)
@common.semantics
@common.json
def command(
    file: str,
    table: tuple[str, ...],
    jobs: int | None,
    reading: common.Reading,
    log: LogSettings,
    semantics: str | None,
    as_json: bool,
    **outputs: Any,
) -> None:
    """Judge every row of a table, and count by norm and status.

    TABLE is CSV, TSV, JSON Lines, Parquet, xlsx or XES, with a column for each input; or a folder
    of those, or several. Exits 1 if a row violates a norm, and else 3 if a norm is in doubt.
    """
    judge, output = common.open_judge(file, semantics), outputs["output"]
    if output is None and (outputs["arguments"] or (outputs["keep"] and not outputs["report"])):
        warn("--arguments and --keep change only the file that -o writes")
    source, jobs = reading.table(table), common.jobs_beside(jobs, outputs["scheduler"])
    with progress_bar("auditing", "row") as progress:
        summary = judge.summarise(source, **outputs, jobs=jobs, progress=progress, **log._asdict())
    for warning in summary.warnings:
        warn(warning)
    if not summary.rows and not summary.later_rows:
        warn(f"`{source.name}` has no rows")
    if as_json:
        say_json(summary.to_dict())
    elif not judge.program.norms:
        advice = " For its arguments' labels, add `--arguments -o OUT`."
        advice = "" if output and outputs["arguments"] else advice
        say(f"{count(summary.rows, 'row')}; the file has no norms.{advice}")
    else:
        _show(summary)
        for name, row in list((summary.first_violation or summary.first_doubt).items())[:1]:
            tables = (word for path in table for word in ("--table", path))
            words = ["norm", "explain", file, name, *tables, "--row", str(row)]
            for key, value in (reading._asdict() | log._asdict()).items():
                flag = "--" + key.replace("_", "-")
                values = value if isinstance(value, tuple) else filter(None, [value])
                words += (flag if one is True else f"{flag}={one}" for one in values)
            say_command("For the reasons:", words)
    raise SystemExit(exit_status(summary.first_violation, summary.in_doubt))


def _show(summary: "Summary") -> None:
    duties = summary.duties
    if plain := {name: summary.outcomes(name) for name in summary.statuses if name not in duties}:
        _say_counts(summary, "norm", {outcome: outcome for outcome in summary.occurring}, plain)
    if duties:
        _say_counts(summary, "duties of", summary.duty_outcomes, duties)
    cases = "" if summary.cases is None else f" in {count(summary.cases, 'case')}"
    say(f"{count(summary.rows, 'row')}{cases}, total cost {show_cost(summary.cost)}")
    if summary.later_rows:
        say(f"Left out, as later than the time given as now: {count(summary.later_rows, 'row')}.")
    if summary.newest_first:
        say("The log runs newest first, so rows with equal times are read from the bottom up.")
    if summary.now:
        source = f", the time of {summary.place(summary.now_row)}" if summary.now_row else ""
        say(f"Deadlines are checked up to {summary.now}{source}.")
    for name, number in summary.duties_in_doubt.items():
        say(f"A missing reading puts {number:,} of the duties of `{name}` in doubt.")
    if summary.in_doubt:
        say("in doubt: rows, also counted by status, that turn on an unknown reading or a tie")


def _say_counts(
    summary: "Summary", title: str, headings: dict[str, str], counts: dict[str, Counter[str]]
) -> None:
    """A line for each norm of `counts`, with a column for each outcome of `headings`."""
    extras = {"in doubt": summary.in_doubt} if any(map(summary.in_doubt.get, counts)) else {}
    extras |= {} if summary.cases is None else {"violating cases": summary.violating_cases}
    rows = [[title, *headings.values(), *extras, "cost", "first violation"]]
    for name, own in counts.items():
        numbers = [*(own[outcome] for outcome in headings), *(one[name] for one in extras.values())]
        first = (
            summary.place(summary.first_violation[name]) if name in summary.first_violation else ""
        )
        rows.append([name, *map("{:,}".format, numbers), show_cost(summary.costs[name]), first])
    say_table(rows, numeric=range(1, len(rows[0]) - 1))
