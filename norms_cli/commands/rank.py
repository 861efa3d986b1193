"""`norm rank`: a table's rows, or groups of rows, ordered by a rulebook.

A *rulebook* is rules with priorities among them, and each row has a score for each rule. The first
*front* is the rows that no other beats, the second is the best of the rest, and so on. Fronts are
numbered from 0 in the code, and from 1 in the output.
"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from norms_cli.options import common
from norms_cli.options.declaring import option
from norms_cli.terminal import FINE, NO_ANSWER, progress_bar, say, say_json, say_table, warn
from reasoner import Judge
from reasoner.explain.text import show_cost
from reasoner.io.files import refuse_to_overwrite

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from reasoner.rulebook import Ranking

_MOST_LINES, _MOST_NAMES = 10, 4


@click.command("rank")
@click.argument("file")
@click.argument("table", nargs=-1)
@option("--group COLUMN", "Rank the groups of rows that this column names.")
@option("--combine", "How a group's score is made.", ["sum", "max", "mean"], default="sum")
@common.exact_groups
@common.loose_groups
@common.order
@option("--fronts N", "Show this many.", click.IntRange(1), default=3)
@option("--compare A B", "Compare just two rows, or groups.", nargs=2)
@option("-o --output OUT", "Write each one's front and scores.")
@option("--graph OUT.svg", "Draw the priorities; this needs no table.")
@common.reading
@common.time_limit(common.HOUR)
@common.semantics
@common.json
def command(
    file: str,
    table: tuple[str, ...],
    group: str | None,
    combine: str,
    exact_groups: bool,
    loose_groups: bool,
    order: str | None,
    fronts: int,
    compare: tuple[str, str] | None,
    output: str | None,
    graph: str | None,
    semantics: str | None,
    as_json: bool,
    reading: common.Reading,
) -> None:
    """Order a table's rows by the `priority` lines of a .norm file.

    FILE may also be a ScenicRules .graph file; TABLE then has a column of scores for each rule.
    Exits 3 if a score is in doubt.
    """
    from reasoner.rulebook import Rulebook, rank
    from reasoner.tables.writing import write_table

    judge = None if Path(file).suffix.lower() == ".graph" else Judge.from_file(file, semantics)
    book = Rulebook.from_judge(judge) if judge else Rulebook.from_graph(file)
    for path in (output, graph):
        refuse_to_overwrite(path, *(judge.program.paths if judge else [file]), *table)
    if not table and (graph is None or output or compare or as_json):
        raise click.UsageError("Missing argument 'TABLE'.")
    if graph:
        book.draw(graph)
    if not table:
        return

    with progress_bar("scoring", "row") as progress:
        ranking = rank(
            judge or file,
            reading.table(table),
            group=group,
            combine=combine,
            exact_groups=exact_groups,
            loose_groups=loose_groups,
            order=order,
            progress=progress,
        )
    for warning in ranking.warnings:
        warn(warning)
    changes_groups = exact_groups and not (judge and judge.has_history)
    if not group and (changes_groups or combine != "sum"):
        warn("--combine and --exact-groups change nothing without --group")
    in_doubt = ranking.doubts.any(axis=1).to_numpy()
    found = compare and ranking.compare(*compare)
    if output or not compare:
        with progress_bar("ranking") as advance:
            numbers = ranking.front_numbers(None if output else fronts, advance)
    if output:
        names = {"group" if group else "row": ranking.scores.index.to_series()}
        scores = dict(ranking.scores.add_prefix("score.").items())
        write_table(output, [{**names, "front": numbers + 1, **scores, "in_doubt": in_doubt}])
    if compare and found:
        relation = {"equivalent": "to", "incomparable": "with"}.get(found.verdict, "than")
        first, second = map(ranking.title, compare)
        verdict = f"{first} is {found.verdict} {relation} {second}: {found.reason}."
        if as_json:
            say_json(vars(found))
        else:
            say(verdict)
    elif as_json:
        places = range(min(fronts, numbers.max() + 1))
        members = [ranking.scores.index[numbers == front].tolist() for front in places]
        doubted = ranking.scores.index[in_doubt].tolist()
        behind = int((numbers >= fronts).sum())
        say_json({"best": members[0], "fronts": members, "behind": behind, "in_doubt": doubted})
    else:
        _show(ranking, numbers, fronts)
    raise SystemExit(NO_ANSWER if ranking.in_doubt else FINE)


def _show(ranking: "Ranking", numbers: "NDArray[np.intp]", fronts: int) -> None:
    """Print the first fronts, with a line for each distinct set of scores.

    A note says why the first member of each later front is beaten by one of the front before it.

    Args:
        ranking: The scores.
        numbers: The front of each row or group.
        fronts: How many fronts to show.
    """
    import numpy as np
    import pandas as pd

    from reasoner.rulebook.scores import levels

    scores = ranking.scores
    rows = [["front", ranking.kind, *scores.columns]]
    notes = []
    ahead: list[int] = []  # a member of the front before, for each distinct set of scores
    for front in range(min(fronts, numbers.max() + 1)):
        members = np.flatnonzero(numbers == front)
        keys = pd.DataFrame({rule: levels(scores[rule].to_numpy()[members]) for rule in scores})
        # Members with the same scores are of one kind, and share a line.
        kinds = keys.groupby(list(keys), sort=False).ngroup().to_numpy()
        for kind in range(min(_MOST_LINES, kinds.max() + 1)):
            alike = members[kinds == kind]
            names = ", ".join(map(str, scores.index[alike[:_MOST_NAMES]]))
            if len(alike) > _MOST_NAMES:
                names += f" and {len(alike) - _MOST_NAMES:,} more"
            rows.append([str(front + 1), names, *map(show_cost, scores.iloc[alike[0]])])
        if hidden := int((kinds >= _MOST_LINES).sum()):
            rows.append([str(front + 1), f"and {hidden:,} more", *[""] * scores.shape[1]])
        for rival in ahead:
            rival_name, first_name = scores.index[[rival, members[0]]]
            comparison = ranking.compare(rival_name, first_name)
            if comparison.verdict == "better":
                title = ranking.title(scores.index[members[0]])
                notes.append(f"Against {title}, {comparison.reason}.")
                break
        _, first_of_each_kind = np.unique(kinds, return_index=True)
        ahead = members[first_of_each_kind].tolist()
    say_table(rows, numeric=range(2, len(rows[0])))
    if behind := int((numbers >= fronts).sum()):
        notes.insert(0, f"Behind these: {behind:,} more. `-o OUT` gives every front.")
    if notes:
        say("\n".join(notes))
