"""`norm rank`: a table's rows, or groups of rows, ordered by a rulebook."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from norms_cli.options.common import (
    json_option,
    open_table,
    refuse_to_overwrite,
    semantics_option,
    table_options,
)
from norms_cli.terminal import progress_bar, say, say_json, say_table, warn
from norms_dsl import NormError
from norms_dsl.diagnostics import suggest
from reasoner import Judge
from reasoner.explain.text import show_cost

if TYPE_CHECKING:
    from norms_cli.standings import Standings
    from reasoner.rulebook import Comparison
    from reasoner.rulebook.priorities import Priorities

_MOST_LINES, _MOST_NAMES = 10, 4


@click.command("rank")
@click.argument("file")
@click.argument("table", required=False)
@click.option("--group", metavar="COLUMN", help="Rank the groups of rows that this column names.")
@click.option(
    "--combine",
    type=click.Choice(["sum", "max", "mean"]),
    default="sum",
    help="How a group's score comes from its rows'. [default: sum]",
)
@click.option("--exact-groups", is_flag=True, help="Letter case tells groups apart.")
@click.option("--fronts", type=click.IntRange(1), metavar="N", default=3, help="Show this many.")
@click.option("--compare", nargs=2, metavar="A B", help="Compare just two rows, or groups.")
@click.option("-o", "--output", metavar="OUT", help="Write each one's front and scores.")
@click.option("--graph", metavar="OUT.svg", help="Draw the priorities; this needs no table.")
@table_options
@semantics_option
@json_option
def command(
    file: str,
    table: str | None,
    group: str | None,
    combine: str,
    exact_groups: bool,
    fronts: int,
    compare: tuple[str, str] | None,
    output: str | None,
    graph: str | None,
    semantics: str | None,
    as_json: bool,
    **reading: str | None,
) -> None:
    """Order a table's rows by the `priority` lines of a .norm file.

    FILE may also be a ScenicRules .graph file; TABLE then has a column of scores for each rule.
    """
    from norms_cli.standings import Grouping, Standings, judged, listed, read_standings
    from reasoner.rulebook import Rulebook
    from reasoner.rulebook.fronts import number_fronts
    from reasoner.rulebook.scenic import read_graph

    judge = None if Path(file).suffix.lower() == ".graph" else Judge.from_file(file, semantics)
    book = Rulebook.from_judge(judge) if judge else Rulebook.from_graph(file)
    for path in (output, graph):
        refuse_to_overwrite(path, *(judge.program.paths if judge else [file]), table)
    if table is None and (graph is None or output or compare or as_json):
        raise click.UsageError("Missing argument 'TABLE'.")
    if graph:
        book.draw(graph)
    if table is None:
        return

    keep = [group] if group else []
    with open_table(table, **reading) as source:
        scored = (
            judged(judge, book.rules, source, keep)
            if judge
            else listed(read_graph(file).rules, source, keep)
        )
        standings = read_standings(
            scored, Grouping(group, combine, exact_groups) if group else None
        )
    if not judge:  # as in ScenicRules, a level's mean is that of whole trajectories' scores
        scores = book.scores(standings.scores).set_axis(standings.scores.index)
        standings = Standings(standings.kind, scores)
    if not group and (exact_groups or combine != "sum"):
        warn("--combine and --exact-groups change nothing without --group")
    pair = compare and [_place(name, standings) for name in compare]
    if output or not pair:
        with progress_bar("ranking") as advance:
            numbers = number_fronts(
                book.priorities,
                {rule: standings.scores[rule].to_numpy() for rule in book.rules},
                None if output else fronts,
                lambda share: advance(share, ""),
            )
    if output:
        _write(output, standings, numbers)
    if pair:
        found = _compare(book.priorities, standings, *pair)
        relation = {"equivalent": "to", "incomparable": "with"}.get(found.verdict, "than")
        first, second = map(standings.title, pair)
        verdict = f"{first} is {found.verdict} {relation} {second}: {found.reason}."
        say_json(vars(found)) if as_json else say(verdict)
    elif as_json:
        places = range(min(fronts, numbers.max() + 1))
        members = [standings.scores.index[numbers == front].tolist() for front in places]
        say_json({"best": members[0], "fronts": members, "behind": int((numbers >= fronts).sum())})
    else:
        _show(book.priorities, standings, numbers, fronts)


def _place(name: str, standings: "Standings") -> int:
    from reasoner.tables.headers import loose

    names = list(map(str, standings.scores.index))
    if name not in names:
        name = next((one for one in names if loose(one) == loose(name)), name)
    if name not in names:
        help = suggest(name, names) or f"the first is `{names[0]}`, and the last `{names[-1]}`"
        raise NormError(f"there is no {standings.kind} `{name}`", help)
    return names.index(name)


def _compare(priorities: "Priorities", standings: "Standings", a: int, b: int) -> "Comparison":
    from reasoner.rulebook.comparison import compare

    first, second = ({str(r): s for r, s in standings.scores.iloc[n].items()} for n in (a, b))
    return compare(priorities, first, second, (standings.title(a), standings.title(b)))


def _write(path: str, standings: "Standings", numbers: Any) -> None:
    from reasoner.tables.writing import write_table

    frame = standings.scores.add_prefix("score.")
    frame.insert(0, "front", numbers + 1)
    write_table(
        path, [frame.reset_index(names="row" if frame.index.dtype.kind == "i" else "group")]
    )


def _show(priorities: "Priorities", standings: "Standings", numbers: Any, fronts: int) -> None:
    """A line for each distinct score, and why the first of each front is no further ahead."""
    import numpy as np
    import pandas as pd

    from reasoner.rulebook.scores import levels

    scores = standings.scores
    rows, notes = [["front", standings.kind, *scores.columns]], []
    ahead: list[int] = []
    for front in range(min(fronts, numbers.max() + 1)):
        places = np.flatnonzero(numbers == front)
        keys = pd.DataFrame({rule: levels(scores[rule].to_numpy()[places]) for rule in scores})
        kinds = keys.groupby(list(keys), sort=False).ngroup().to_numpy()
        for kind in range(min(_MOST_LINES, kinds.max() + 1)):
            alike = places[kinds == kind]
            names = ", ".join(map(str, scores.index[alike[:_MOST_NAMES]]))
            names += f" and {len(alike) - _MOST_NAMES:,} more" if len(alike) > _MOST_NAMES else ""
            rows.append([str(front + 1), names, *map(show_cost, scores.iloc[alike[0]])])
        if hidden := int((kinds >= _MOST_LINES).sum()):
            rows.append([str(front + 1), f"and {hidden:,} more", *[""] * scores.shape[1]])
        for place in ahead:
            if (found := _compare(priorities, standings, place, places[0])).verdict == "better":
                notes.append(f"Against {standings.title(places[0])}, {found.reason}.")
                break
        ahead = places[np.unique(kinds, return_index=True)[1]].tolist()
    say_table(rows, numeric=range(2, len(rows[0])))
    if behind := int((numbers >= fronts).sum()):
        notes.insert(0, f"Behind these: {behind:,} more. `-o OUT` gives every front.")
    if notes:
        say("\n".join(notes))
