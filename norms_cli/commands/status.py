"""`norm status`: each norm's status in one situation, and the cost."""

import click

from norms_cli.options import common
from norms_cli.options.situation import Situation, situation_options
from norms_cli.terminal import exit_status, say, say_json, say_table
from norms_dsl import Program
from norms_dsl.diagnostics import listing
from reasoner import Verdict
from reasoner.explain.text import show_cost


@click.command("status")
@click.argument("file")
@situation_options
@common.time_limit(common.MINUTE)
@common.semantics
@common.json
def command(file: str, semantics: str | None, as_json: bool, situation: Situation) -> None:
    """Give each norm's status in one situation.

    A FACT is `flag` or `name=value`. Exits 1 if a norm is violated, and else 3 if one is in doubt.
    """
    judge = common.open_judge(file, semantics)
    trace, _ = situation.decide(judge)
    verdict = trace.verdict
    if as_json:
        say_json(verdict.to_dict())
    else:
        _show(verdict, judge.program)
    raise SystemExit(exit_status(verdict.violations, verdict.in_doubt))


def _show(verdict: Verdict, program: Program) -> None:
    """Print each norm's status and cost, or else each argument's label; then the totals."""
    rulings = verdict.norms
    rows = [["norm", "status", "cost", ""]]
    for name, ruling in rulings.items():
        status = ruling.status + (" (unknown)" if ruling.unknown else "")
        cost = show_cost(ruling.cost) if ruling.status == "violated" else ""
        rows.append([name, status, cost, program.text(name) or ""])
    if rulings:
        say_table(rows, numeric=[2])
    elif verdict.arguments:
        say_table([("argument", "label"), *verdict.arguments.items()])
    for name, score in verdict.values.items():
        say(f"value {name}: {score:.4g}")
    say(f"total cost: {show_cost(verdict.cost)}")
    if any(ruling.unknown for ruling in rulings.values()):
        say("(unknown): an unknown reading could change this; `norm explain` names it")
    if tied := [name for name, ruling in rulings.items() if ruling.in_doubt and not ruling.unknown]:
        say(f"in doubt: a tie leaves a breach of {listing(tied)} undecided")
