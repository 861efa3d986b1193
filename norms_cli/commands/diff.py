"""`norm diff`: what a change to a .norm file changes."""

from dataclasses import replace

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
    judges, rows = (Judge.from_file(old, semantics), Judge.from_file(new, semantics)), None
    if path := third or table:
        is_given = (
            click.get_current_context().get_parameter_source("time_limit")
            is ParameterSource.COMMANDLINE
        )
        with (
            stopping_after(time_limit if is_given else common.HOUR),
            progress_bar("auditing", "row") as progress,
        ):
            rows = judges[0].compare(judges[1], reading.table(path), progress, **log._asdict())
    with progress_bar("comparing") as advance:
        found = diff(*judges, time_limit, lambda done, norms: advance(done / norms))
    whole = replace(found, log=rows)
    if as_json:
        say_json(whole.to_dict())
    else:
        _show(found, whole.same, judges[0].program.inputs | judges[1].program.inputs)
        if rows:
            from reasoner.audit.compare import COUNTS

            name = reading.table(path).name
            say(f"In {name}, {rows.changed:,} of {count(rows.rows, 'row')} would change.")
            lines = [
                [name, *(f"{one[key]:,}" for key in COUNTS)] for name, one in rows.norms.items()
            ]
            if lines:
                header = ["norm", *(key.replace("_", " ") for key in COUNTS)]
                say_table([header, *lines], numeric=range(1, len(header)))
    raise SystemExit({True: FINE, False: FINDING, None: NO_ANSWER}[whole.same])


def _show(found: Diff, same: bool | None, inputs: dict[str, Input]) -> None:
    for kind, names in found.changes.items():
        if names:
            say(f"{kind.replace('_', ' ').capitalize()}: {listing(names, most=50)}")
    for one in found.differences:
        if one.old == one.new:
            change = f"cost {show_cost(one.old_cost)}, and now costs {show_cost(one.new_cost)}"
        else:
            change = f"was {one.old}, and is now {one.new}"
        if one.steps:
            change += "\n  ".join(
                [", after these steps:", *show_steps(one.steps, one.is_closed, inputs)]
            )
        elif one.reads:
            change += f", with: {show_facts(one.facts, one.reads, inputs)}"
        say(f"`{one.norm}` {change}")
    for side, (facts, reason) in found.refusals.items():
        say(f"Only the {side} version refuses: {show_facts(facts, inputs, inputs)}\n  {reason}")
    for reason in dict.fromkeys(found.undecided.values()):
        subjects = [name for name, why in found.undecided.items() if why == reason]
        say(f"Not decided for {listing(subjects)}: {reason}.")
    scope = f", {IF_FINITE}" if found.idealised else ""
    if same:
        say(f"The same: every norm's status and cost is proved never to differ{scope}.")
    elif not found.undecided and same is found.same:
        say(f"No {'other ' * bool(found.differences)}norm of both versions can differ{scope}.")
