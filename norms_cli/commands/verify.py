"""`norm verify`: whether any solver's answer to a task is right."""

import click

from norms_cli.options.declaring import json
from norms_cli.options.iccma import Query, query_options
from norms_cli.terminal import FINDING, FINE, say, say_json
from norms_dsl.text_files import read_stream, read_text
from reasoner.argumentation.formats.reading import MAX_BYTES, parse
from reasoner.argumentation.framework import Framework
from reasoner.argumentation.tasks import Task
from reasoner.argumentation.verification import verify
from reasoner.io.files import standard_input


@click.command("verify")
@query_options
@click.argument("answer")
@json
def command(query: Query, answer: str, as_json: bool) -> None:
    """Check a solver's answer to a task.

    ANSWER is a file, or - for standard input. The options are those of `norm solve`.
    Exits 1, with the reason, if the answer is wrong.
    """
    if answer == "-":
        claimed = read_stream(standard_input(), "standard input", MAX_BYTES)
    else:
        claimed = read_text(answer, MAX_BYTES)
    reason = query.run("verifying", _job, claimed)
    if as_json:
        say_json({"correct": reason is None, "reason": reason})
    else:
        say("correct" if reason is None else f"wrong: {reason}")
    raise SystemExit(FINE if reason is None else FINDING)


def _job(task: Task, text: str, name: str, format: str | None, claimed: str) -> str | None:
    """Parse a framework's text, and return why the `claimed` answer is wrong, or None."""
    return verify(Framework.from_parsed(parse(text, name, format)), task, claimed)
