"""`norm test`: the files' own tests, and what they leave untested."""

from typing import Any, NamedTuple

import click

from norms_cli.options import json_option, semantics_option
from norms_cli.terminal import FINDING, FINE, count, paint, say, say_json
from norms_dsl import Program
from norms_dsl.diagnostics import listing, printable
from reasoner import Judge
from reasoner.scenarios import Trial, run_tests, unexercised


class _Run(NamedTuple):
    path: str
    program: Program
    trials: list[Trial]
    untested: list[str]


@click.command("test")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@semantics_option
@json_option
def command(files: tuple[str, ...], semantics: str | None, as_json: bool) -> None:
    """Run the tests in .norm files.

    Also names the norms and arguments that no test exercises. Exits 1 if a test fails.
    """
    runs = []
    for path in dict.fromkeys(files):
        court = Judge.from_file(path, semantics).court
        trials = run_tests(court)
        runs.append(_Run(path, court.program, trials, unexercised(court, trials)))
    failed = [trial for run in runs for trial in run.trials if trial.unmet]
    passed = sum(len(run.trials) for run in runs) - len(failed)
    claims = [claim.text for run in runs for claim in run.program.claims]
    if as_json:
        say_json(
            {
                "passed": passed,
                "failed": list(map(_failure, failed)),
                "unexercised": {run.path: run.untested for run in runs},
                "unchecked_claims": claims,
            }
        )
    else:
        for run in runs:
            _show(run)
        skipped = f", {count(len(claims), 'claim')} not checked" if claims else ""
        say(f"{count(passed, 'test')} passed, {len(failed)} failed{skipped}")
    raise SystemExit(FINDING if failed else FINE)


def _failure(trial: Trial) -> dict[str, Any]:
    span = trial.scenario.span
    return {
        "name": trial.scenario.text,
        "file": span.source.name,
        "line": span.line,
        "facts": trial.facts,
        "unmet": [
            {"name": expectation.name.text, "expected": expectation.outcome.text, "found": found}
            for expectation, found in trial.unmet
        ],
    }


def _show(run: _Run) -> None:
    say(run.path)
    for trial in run.trials:
        mark = paint("FAIL") if trial.unmet else paint("ok") + "  "
        click.echo(f"  {mark}  {printable(trial.scenario.text)}")
        for expectation, found in trial.unmet:
            name, wanted = expectation.name, expectation.outcome.text
            say(f"        {name.span}: `{name.text}` is {found}, not {wanted}")
    for claim in run.program.claims:
        click.echo(f"  {paint('skip')}  {printable(claim.text)} (claims are not proved)")
    if run.untested:
        say(f"  no test exercises {listing(run.untested, 'or', most=50)}")
