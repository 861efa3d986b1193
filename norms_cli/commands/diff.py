"""`norm diff`: what a change to a .norm file changes."""

from dataclasses import replace
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from norms_cli.options import common
from norms_cli.options.declaring import option
from norms_cli.stopping import stopping_after
from norms_cli.terminal import FINDING, FINE, NO_ANSWER, progress_bar, say, say_json, say_table
from norms_dsl.diagnostics import count, listing
from norms_dsl.syntax.statements import Input
from reasoner import Judge
from reasoner.analysis import Diff, diff
from reasoner.analysis.witnesses import IF_FINITE, show_facts, show_steps
from reasoner.explain.text import show_cost
from reasoner.history.settings import LogSettings

if TYPE_CHECKING:
    from reasoner.audit.compare import LogDiff


@click.command("diff")
@click.argument("old")
@click.argument("new")
@click.argument("third", metavar="[LOG]...", nargs=-1)
@option("--table LOG...", "The log, if it is not the third argument.")
@common.proof_time(60)
@common.reading
@common.log
@common.semantics
@common.json
def command(
    old: str,
    new: str,
    third: tuple[str, ...],
    table: tuple[str, ...],
    time_limit: float,
    semantics: str | None,
    as_json: bool,
    reading: common.Reading,
    log: LogSettings,
) -> None:
    """Find facts on which two versions disagree, or prove that there are none.

    With a LOG, it also counts the rows that change. Exits 1 if the versions differ, and else 3 if
    that is not decided.
    """
    if third and table:
        raise click.UsageError("give one log")
    before = Judge.from_file(old, semantics)
    after = Judge.from_file(new, semantics)
    log_diff = None
    if paths := third or table:
        # The default limit is for the proof, and would be too short for a long log.
        origin = click.get_current_context().get_parameter_source("time_limit")
        seconds = time_limit if origin is ParameterSource.COMMANDLINE else common.HOUR
        with stopping_after(seconds), progress_bar("auditing", "row") as progress:
            log_diff = before.compare(after, reading.table(paths), progress, **log._asdict())
    with progress_bar("comparing") as advance:
        found = diff(before, after, time_limit, lambda done, norms: advance(done / norms))
    whole = replace(found, log=log_diff)
    if as_json:
        say_json(whole.to_dict())
    else:
        _show(found, whole.same, before.program.inputs | after.program.inputs)
        if log_diff:
            _show_log(log_diff, reading.table(paths).name)
    raise SystemExit({True: FINE, False: FINDING, None: NO_ANSWER}[whole.same])


def _show_log(log_diff: "LogDiff", name: str) -> None:
    """Print how many rows of the log with this name would change, in all and for each norm."""
    from reasoner.audit.compare import COUNTS

    say(f"In {name}, {log_diff.changed:,} of {count(log_diff.rows, 'row')} would change.")
    rows = [
        [norm, *(f"{counts[key]:,}" for key in COUNTS)] for norm, counts in log_diff.norms.items()
    ]
    if rows:
        header = ["norm", *(key.replace("_", " ") for key in COUNTS)]
        say_table([header, *rows], numeric=range(1, len(header)))


def _show(found: Diff, same: bool | None, inputs: dict[str, Input]) -> None:
    """Print what the proof found: what was edited, and an example of each difference.

    Args:
        found: The proof's result.
        same: Whether the versions are the same, counting the log too; None if not decided.
        inputs: The inputs of both versions.
    """
    for kind, names in found.changes.items():
        if names:
            say(f"{kind.replace('_', ' ').capitalize()}: {listing(names, most=50)}")
    for difference in found.differences:
        if difference.old == difference.new:
            old_cost, new_cost = show_cost(difference.old_cost), show_cost(difference.new_cost)
            change = f"cost {old_cost}, and now costs {new_cost}"
        else:
            change = f"was {difference.old}, and is now {difference.new}"
        if difference.steps:
            steps = show_steps(difference.steps, difference.is_closed, inputs)
            change += "\n  ".join([", after these steps:", *steps])
        elif difference.reads:
            change += f", with: {show_facts(difference.facts, difference.reads, inputs)}"
        say(f"`{difference.norm}` {change}")
    for side, (facts, reason) in found.refusals.items():
        say(f"Only the {side} version refuses: {show_facts(facts, inputs, inputs)}\n  {reason}")
    for reason in dict.fromkeys(found.undecided.values()):
        subjects = [name for name, why in found.undecided.items() if why == reason]
        say(f"Not decided for {listing(subjects)}: {reason}.")
    scope = f", {IF_FINITE}" if found.idealised else ""
    if same:
        say(f"The same: every norm's status and cost is proved never to differ{scope}.")
    elif not found.undecided and same is found.same:
        other = "other " if found.differences else ""
        say(f"No {other}norm of both versions can differ{scope}.")
