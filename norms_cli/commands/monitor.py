"""`norm monitor`: a stream of events, judged as they come."""

import io
import math
import sys
from typing import Any, cast

import click

from norms_cli.options import common
from norms_cli.options.declaring import option
from norms_cli.stopping import stopping_after
from norms_cli.terminal import BAD_INPUT, complain, exit_status, note, paint, say_painted, warn
from norms_dsl.diagnostics import printable
from reasoner.explain.text import show_cost
from reasoner.history.stream.event_stream import EventStream
from reasoner.history.stream.findings import Finding
from reasoner.history.stream.lines import batches_of
from reasoner.io.files import standard_input
from reasoner.io.json_text import to_json


@click.command("monitor")
@click.argument("file")
@option("--state PATH", "Keep all that it knows in this file, and go on from there.")
@option("--id FIELD", "Ignore an event whose FIELD it has had before.")
@option("--lateness DURATION", "Hold events back this long, as in 5m, to put them in order.")
@option("--flush", "With --state, take the events that are held back when the input ends.")
@option("--drop NORM...", "Give up this norm's open duties in the state.")
@common.exact_groups
@common.loose_groups
@common.dates
@common.time_format
@option("--time-limit S", "Exit 3 after this many seconds.", common.SECONDS)
@common.semantics
@option("--json", "Write JSON Lines to a terminal too.", to="as_json")
def command(
    file: str,
    state: str | None,
    id: str | None,
    lateness: str | None,
    flush: bool,
    drop: tuple[str, ...],
    exact_groups: bool,
    loose_groups: bool,
    dates: str | None,
    time_format: tuple[str, ...],
    time_limit: float | None,
    semantics: str | None,
    as_json: bool,
) -> None:
    """Judge JSON Lines from standard input, and write each finding as it happens.

    A line is one step's facts, or {"@advance": TIME}, or {"@close": CASE}. A bad line is reported,
    and leaves its case's open duties in doubt. Exits 2 if there was one, else 1 on a violation, and
    else 3 if a norm was in doubt.
    """
    judge = common.open_judge(file, semantics)
    source = cast(io.BufferedIOBase, standard_input())
    is_text = sys.stdout.isatty() and not as_json
    statuses: set[object] = set()  # of all the findings, each a violation or a doubt

    def write(findings: list[Finding]) -> None:
        """Print findings, and then tell the stream that they have been delivered."""
        if findings:
            statuses.update(finding["status"] for finding in findings)
            if is_text:
                say_painted("\n".join(map(_sentence, findings)))
            else:
                click.echo("\n".join(to_json(finding, None) for finding in findings))
            stream.confirm()

    with (
        stopping_after(time_limit or math.inf),
        judge.stream(
            state,
            id=id,
            lateness=lateness,
            drop=drop,
            exact_groups=exact_groups,
            loose_groups=loose_groups,
            dates=dates,
            time_format=time_format,
            warn=warn,
            refuse=complain,
        ) as stream,
    ):
        if stream.monitor.upgrade:
            note(str(stream.monitor.upgrade))
        write(stream.take())  # what an earlier run found, and may not have written
        for lines, unfinished in batches_of(source):
            write(stream.take(lines))
            if unfinished:
                write(stream.take_last(unfinished))
        if stream.held and (flush or state is None):
            write(stream.flush())
    _say_what_is_left(stream)
    raise SystemExit(BAD_INPUT if stream.refused else exit_status("violated" in statuses, statuses))


def _say_what_is_left(stream: EventStream) -> None:
    """Note the lines that were ignored or are held back, and the duties that are still open."""
    if stream.repeated:
        note(f"Lines ignored, as they had been taken before: {stream.repeated:,}")
    if stream.held:
        note(f"Lines held back for the next run, or for --flush: {stream.held:,}")
    if pending := stream.monitor.network.open_duties:
        note(f"Duties still open at the end of the input: {pending:,}")


def _sentence(finding: dict[str, Any]) -> str:
    """Return a finding's JSON as one line of coloured text, for a terminal."""
    subject = f"line {finding['line']}: {finding['norm']}"
    if finding["case"] is not None:
        subject += f" in case {finding['case']}"
    if "key" in finding:
        subject += f" for {finding['key']}"
    if finding["status"] == "violated":
        state = f"{paint('violated')}, at a cost of {show_cost(finding['cost'])}"
        if finding["unknown"]:
            state += ", in doubt"
    else:
        state = "in doubt"
    times = [f"{key} {finding[key]}" for key in ("opened", "due") if finding.get(key) is not None]
    if times:
        state += f" ({', '.join(times)})"
    return printable(f"{subject} is ") + state
