"""`norm rank`: a table's rows, or groups of rows, ordered by a rulebook."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from norms_cli.options import common
from norms_cli.options.declaring import option
from norms_cli.terminal import FINE, NO_ANSWER, progress_bar, say, say_json, say_table, warn
from reasoner import Judge
from reasoner.explain.text import show_cost
from reasoner.io.files import refuse_to_overwrite

if TYPE_CHECKING:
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
    fronts: int,
    compare: tuple[str, str] | None,
    output: str | None,
    graph: str | None,
    semantics: str | None,
    as_json: bool,
    reading: common.Reading,
    **grouping: Any,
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
        ranking = rank(judge or file, reading.table(table), **grouping, progress=progress)
    for warning in ranking.warnings:
        warn(warning)
    changes_groups = grouping["exact_groups"] and not (judge and judge.has_history)
    if not grouping["group"] and (changes_groups or grouping["combine"] != "sum"):
        warn("--combine and --exact-groups change nothing without --group")
    in_doubt = ranking.doubts.any(axis=1).to_numpy()
    found = compare and ranking.compare(*compare)
    if output or not compare:
        with progress_bar("ranking") as advance:
            numbers = ranking.front_numbers(None if output else fronts, advance)
    if output:
        names = {"group" if grouping["group"] else "row": ranking.scores.index.to_series()}
        scores = dict(ranking.scores.add_prefix("score.").items())
        write_table(output, [{**names, "front": numbers + 1, **scores, "in_doubt": in_doubt}])
    if compare and found:
        relation = {"equivalent": "to", "incomparable": "with"}.get(found.verdict, "than")
        first, second = map(ranking.title, compare)
        verdict = f"{first} is {found.verdict} {relation} {second}: {found.reason}."
        say_json(vars(found)) if as_json else say(verdict)
    elif as_json:
        places = range(min(fronts, numbers.max() + 1))
        members = [ranking.scores.index[numbers == front].tolist() for front in places]
        doubted = ranking.scores.index[in_doubt].tolist()
        behind = int((numbers >= fronts).sum())
        say_json({"best": members[0], "fronts": members, "behind": behind, "in_doubt": doubted})
    else:
        _show(ranking, numbers, fronts)
    raise SystemExit(NO_ANSWER if ranking.in_doubt else FINE)


def _show(ranking: "Ranking", numbers: Any, fronts: int) -> None:
    """A line for each distinct score, and why the first of each front is no further ahead."""
    import numpy as np
    import pandas as pd

    from reasoner.rulebook.scores import levels

    scores = ranking.scores
    rows, notes = [["front", ranking.kind, *scores.columns]], []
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
            if (found := ranking.compare(*scores.index[[place, places[0]]])).verdict == "better":
                notes.append(f"Against {ranking.title(scores.index[places[0]])}, {found.reason}.")
                break
        ahead = places[np.unique(kinds, return_index=True)[1]].tolist()
    say_table(rows, numeric=range(2, len(rows[0])))
    if behind := int((numbers >= fronts).sum()):
        notes.insert(0, f"Behind these: {behind:,} more. `-o OUT` gives every front.")
    if notes:
        say("\n".join(notes))
