"""`norm monitor`: a stream of events, judged as they come."""

import math
import sys
from typing import Any

import click

from norms_cli.options import common
from norms_cli.options.declaring import option
from norms_cli.stopping import stopping_after
from norms_cli.terminal import BAD_INPUT, complain, exit_status, paint, warn
from norms_dsl import NormError
from norms_dsl.diagnostics import printable
from reasoner import FactError
from reasoner.explain.text import show_cost
from reasoner.history.stream import EventStream, lines_of
from reasoner.io.files import standard_input
from reasoner.io.json_text import to_json


@click.command("monitor")
@click.argument("file")
@common.exact_groups
@common.loose_groups
@common.dates
@common.time_format
@option("--time-limit S", "Exit 3 after this many seconds.", common.SECONDS)
@common.semantics
@option("--json", "Write JSON Lines to a terminal too.", to="as_json")
def command(
    file: str,
    exact_groups: bool,
    loose_groups: bool,
    dates: str | None,
    time_format: tuple[str, ...],
    time_limit: float | None,
    semantics: str | None,
    as_json: bool,
) -> None:
    """Judge JSON Lines from standard input, and write each finding as it happens.

    A line is one step's facts, or {"@advance": TIME}, or {"@close": CASE}. A bad line is reported
    and skipped. Exits 2 if there was one, else 1 on a violation, and else 3 if a norm was in doubt.
    """
    monitor = common.open_judge(file, semantics).monitor(exact_groups, loose_groups)
    stream = EventStream(monitor, warn, dates, time_format)
    is_text = sys.stdout.isatty() and not as_json
    statuses, has_faults = set[str](), False
    with stopping_after(time_limit or math.inf):
        for number, line in enumerate(lines_of(standard_input()), 1):
            try:
                findings = stream.take(line)
            except FactError as error:
                complain(NormError(f"line {number}: {error.message}", error.help))
                has_faults, findings = True, []
            for finding in findings:
                statuses.add(finding["status"])
                finding = {"line": number, **finding}
                click.echo(_sentence(finding)) if is_text else print(to_json(finding, None))
            if findings:
                sys.stdout.flush()
    if pending := len(monitor.duties):
        click.echo(f"Duties still open at the end of the input: {pending:,}", err=True)
    raise SystemExit(BAD_INPUT if has_faults else exit_status("violated" in statuses, statuses))


def _sentence(finding: dict[str, Any]) -> str:
    case = "" if finding["case"] is None else f" in case {finding['case']}"
    case += f" for {finding['key']}" if "key" in finding else ""
    is_violated = finding["status"] == "violated"
    state = (
        f"{paint('violated')}, at a cost of {show_cost(finding['cost'])}"
        if is_violated
        else "in doubt"
    )
    state += ", in doubt" if is_violated and finding["unknown"] else ""
    times = [f"{key} {finding[key]}" for key in ("opened", "due") if finding.get(key) is not None]
    start = printable(f"line {finding['line']}: {finding['norm']}{case} is ")
    return start + state + f" ({', '.join(times)})" * bool(times)
