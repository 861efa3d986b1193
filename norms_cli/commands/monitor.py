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
    flush: bool,
    time_limit: float | None,
    semantics: str | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Judge JSON Lines from standard input, and write each finding as it happens.

    A line is one step's facts, or {"@advance": TIME}, or {"@close": CASE}. A bad line is reported,
    and leaves its case's open duties in doubt. Exits 2 if there was one, else 1 on a violation, and
    else 3 if a norm was in doubt.
    """
    judge, source = common.open_judge(file, semantics), cast(io.BufferedIOBase, standard_input())
    is_text, statuses = sys.stdout.isatty() and not as_json, set[object]()

    def write(findings: list[Finding]) -> None:
        if findings:
            statuses.update(finding["status"] for finding in findings)
            if is_text:
                say_painted("\n".join(map(_sentence, findings)))
            else:
                click.echo("\n".join(to_json(finding, None) for finding in findings))
            stream.confirm()

    with (
        stopping_after(time_limit or math.inf),
        judge.stream(state, **settings, warn=warn, refuse=complain) as stream,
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
    if stream.repeated:
        note(f"Lines ignored, as they had been taken before: {stream.repeated:,}")
    if stream.held:
        note(f"Lines held back for the next run, or for --flush: {stream.held:,}")
    if pending := stream.monitor.network.open_duties:
        note(f"Duties still open at the end of the input: {pending:,}")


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
