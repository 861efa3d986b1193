"""`norm audit`: every row of a table, judged."""

from collections import Counter
from typing import TYPE_CHECKING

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
    output: str | None,
    report: str | None,
    duties: str | None,
    arguments: bool,
    keep: tuple[str, ...],
    jobs: int | None,
    scheduler: str | None,
    scratch: str | None,
    reading: common.Reading,
    log: LogSettings,
    semantics: str | None,
    as_json: bool,
) -> None:
    """Judge every row of a table, and count by norm and status.

    TABLE is CSV, TSV, JSON Lines, Parquet, xlsx or XES, with a column for each input; or a folder
    of those, or several. Exits 1 if a row violates a norm, and else 3 if a norm is in doubt.
    """
    judge = common.open_judge(file, semantics)
    if output is None and (arguments or (keep and not report)):
        warn("--arguments and --keep change only the file that -o writes")
    source = reading.table(table)
    jobs = common.jobs_beside(jobs, scheduler)
    with progress_bar("auditing", "row") as progress:
        summary = judge.summarise(
            source,
            output=output,
            report=report,
            duties=duties,
            arguments=arguments,
            keep=keep,
            progress=progress,
            jobs=jobs,
            scheduler=scheduler,
            scratch=scratch,
            **log._asdict(),
        )
    for warning in summary.warnings:
        warn(warning)
    if not summary.rows and not summary.later_rows:
        warn(f"`{source.name}` has no rows")
    if as_json:
        say_json(summary.to_dict())
    elif not judge.program.norms:
        advice = " For its arguments' labels, add `--arguments -o OUT`."
        advice = "" if output and arguments else advice
        say(f"{count(summary.rows, 'row')}; the file has no norms.{advice}")
    else:
        _show(summary)
        if first_rows := summary.first_violation or summary.first_doubt:
            name, row = next(iter(first_rows.items()))
            tables = (word for path in table for word in ("--table", path))
            words = ["norm", "explain", file, name, *tables, "--row", str(row)]
            say_command("For the reasons:", words + _as_words(reading) + _as_words(log))
    raise SystemExit(exit_status(summary.first_violation, summary.in_doubt))


def _as_words(options: common.Reading | LogSettings) -> list[str]:
    """Write the options that are set as they would be typed on a command line."""
    words = []
    for name, value in options._asdict().items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            words.append(flag)
        elif isinstance(value, tuple):
            words += [f"{flag}={item}" for item in value]
        elif value:
            words.append(f"{flag}={value}")
    return words


def _show(summary: "Summary") -> None:
    """Print the counts for ordinary norms and for those with duties, then the totals and notes."""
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
    """Print a table with a row for each norm of `counts`, and a column for each outcome.

    `title` heads the column of norms, and `headings` gives each outcome's heading.
    """
    extras = {}
    if any(map(summary.in_doubt.get, counts)):
        extras["in doubt"] = summary.in_doubt
    if summary.cases is not None:
        extras["violating cases"] = summary.violating_cases
    rows = [[title, *headings.values(), *extras, "cost", "first violation"]]
    for name, outcomes in counts.items():
        numbers = [outcomes[outcome] for outcome in headings]
        numbers += [by_norm[name] for by_norm in extras.values()]
        first = ""
        if name in summary.first_violation:
            first = summary.place(summary.first_violation[name])
        rows.append([name, *map("{:,}".format, numbers), show_cost(summary.costs[name]), first])
    say_table(rows, numeric=range(1, len(rows[0]) - 1))
