"""`norm diff`: what a change to a .norm file changes."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import click

from norms_cli.options.common import (
    json_option,
    open_table,
    proof_time_option,
    semantics_option,
    table_options,
)
from norms_cli.terminal import (
    FINDING,
    FINE,
    NO_ANSWER,
    count,
    progress_bar,
    say,
    say_json,
    say_table,
)
from norms_dsl.diagnostics import listing
from norms_dsl.syntax.statements import Input
from reasoner import Judge
from reasoner.analysis import Diff, diff
from reasoner.analysis.witnesses import ROUNDING, show_facts
from reasoner.explain.text import show_cost

if TYPE_CHECKING:
    from reasoner.tables import Table


_COUNTS = ("changed", "newly_violated", "no_longer_violated", "first_row")


@click.command("diff")
@click.argument("old")
@click.argument("new")
@click.argument("log", required=False)
@click.option("--table", metavar="LOG", help="The log, if it is not the third argument.")
@proof_time_option(60)
@table_options
@semantics_option
@json_option
def command(
    old: str,
    new: str,
    log: str | None,
    table: str | None,
    time_limit: float,
    semantics: str | None,
    as_json: bool,
    **reading: str | None,
) -> None:
    """Find facts on which two versions disagree, or prove that there are none.

    With a LOG, it also counts the rows that change. Exits 1 if the versions differ, and else 3 if
    that is not decided.
    """
    if log and table:
        raise click.UsageError("give one log")
    judges, rows = (Judge.from_file(old, semantics), Judge.from_file(new, semantics)), None
    if path := log or table:
        with open_table(path, **reading) as source:
            rows = _changed_rows(*judges, source)
    with progress_bar("comparing") as advance:
        found = diff(*judges, time_limit, lambda done, norms: advance(done / norms, ""))
    # A log can hold what no proof covers: rounding, infinities, and what was not decided.
    same = False if rows and rows["changed"] else found.same
    if as_json:
        say_json(found.to_dict() | {"same": same} | ({"log": rows} if rows else {}))
    else:
        _show(found, same, judges[0].program.inputs | judges[1].program.inputs)
        if rows:
            say(f"In {path}, {rows['changed']:,} of {count(rows['rows'], 'row')} would change.")
            table_rows = [["norm", *(key.replace("_", " ") for key in _COUNTS)]]
            table_rows += (
                [n, *(f"{c[key]:,}" for key in _COUNTS)] for n, c in rows["norms"].items()
            )
            if rows["norms"]:
                say_table(table_rows, numeric=range(1, len(_COUNTS) + 1))
    raise SystemExit({True: FINE, False: FINDING, None: NO_ANSWER}[same])


def _changed_rows(old: Judge, new: Judge, table: "Table") -> dict[str, Any]:
    """A norm that only one version has changes the rows on which it is violated."""
    import numpy as np

    from reasoner.audit.run import audit_together

    rows = changed = 0
    norms: dict[str, Counter[str]] = {}
    with progress_bar("auditing") as advance:
        for before, after in audit_together([old.engine, new.engine], table):
            anywhere = np.zeros(before.chunk.size, bool)
            for name in before.costs | after.costs:
                costs = before.costs.get(name, 0), after.costs.get(name, 0)
                differs = ~np.isclose(*costs, rtol=1e-12, atol=0)
                if name in before.costs and name in after.costs:
                    differs |= before.statuses(name) != after.statuses(name)
                if differs.any():
                    was, is_ = (np.greater(cost, 0) for cost in costs)
                    masks = zip(_COUNTS, (differs, is_ & ~was, was & ~is_), strict=False)
                    tally = norms.setdefault(
                        name, Counter(first_row=rows + int(differs.argmax()) + 1)
                    )
                    tally.update({key: int(mask.sum()) for key, mask in masks})
                anywhere |= differs
            rows, changed = rows + len(anywhere), changed + int(anywhere.sum())
            advance(before.chunk.progress, count(rows, "row"))
    return {"rows": rows, "changed": changed, "norms": norms}


def _show(found: Diff, same: bool | None, inputs: dict[str, Input]) -> None:
    for kind, names in found.changes.items():
        if names:
            say(f"{kind.replace('_', ' ').capitalize()}: {listing(names, most=50)}")
    for one in found.differences:
        if one.old == one.new:
            change = f"cost {show_cost(one.old_cost)}, and now costs {show_cost(one.new_cost)}"
        else:
            change = f"was {one.old}, and is now {one.new}"
        say(
            f"`{one.norm}` {change}"
            + (f", with: {show_facts(one.facts, one.reads, inputs)}" * bool(one.reads))
        )
    for side, (facts, reason) in found.refusals.items():
        say(f"Only the {side} version refuses: {show_facts(facts, inputs, inputs)}\n  {reason}")
    for reason in dict.fromkeys(found.undecided.values()):
        subjects = [name for name, why in found.undecided.items() if why == reason]
        say(f"Not decided for {listing(subjects)}: {reason}.")
    scope = f", {ROUNDING}" if found.idealised else ""
    if same:
        say(f"The same: every norm's status and cost is proved never to differ{scope}.")
    elif not found.undecided and same is found.same:
        say(f"No {'other ' * bool(found.differences)}norm of both versions can differ{scope}.")
