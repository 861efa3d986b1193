"""A table's rows, or its groups of rows, with their scores under a rulebook."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from norms_cli.terminal import count, progress_bar, warn
from norms_dsl.source import NOWHERE
from norms_dsl.syntax.statements import Input
from reasoner import Judge, TableError
from reasoner.audit.run import Summary, audit_table
from reasoner.tables import Chunk, Table, read_chunks
from reasoner.tables.cells import CellReader, distinct_cells
from reasoner.tables.headers import loose
from reasoner.tables.inference import one_line

# A chunk, and a column of scores for each rule.
Scored = Iterator[tuple[Chunk, dict[str, Any]]]


class Grouping(NamedTuple):
    column: str
    combine: str
    exact: bool


@dataclass(frozen=True)
class Standings:
    """`scores` has a row for each entrant, under its row number or its group's name."""

    kind: str
    scores: pd.DataFrame

    def title(self, place: int) -> str:
        return f"{self.kind} {self.scores.index[place]}"


def judged(judge: Judge, rules: tuple[str, ...], table: Table, keep: list[str]) -> Scored:
    summary = Summary()
    for findings in audit_table(judge.engine, table, keep):
        summary.add(findings)
        yield findings.chunk, {rule: findings.costs[rule] for rule in rules}
    for rule in rules:
        if rows := summary.unknown[rule]:
            warn(f"the score of `{rule}` rests on an unknown reading in {count(rows, 'row')}")
        if rows := summary.statuses[rule]["undecided"]:
            warn(f"`{rule}` is undecided in {count(rows, 'row')}, where it scores 0")


def listed(ids: list[str], table: Table, keep: list[str]) -> Scored:
    """From a table that holds the scores themselves, in a column for each of these rules."""
    cells = CellReader([Input(NOWHERE, id, "number", True) for id in ids], table.decimal)
    for chunk in read_chunks(table, list(dict.fromkeys([*ids, *keep]))):
        columns = dict(zip(ids, cells.read(chunk), strict=True))
        for id, column in columns.items():
            if not (column >= 0).all():
                row = int(np.argmin(column >= 0))
                found = "missing or NaN" if np.isnan(column[row]) else f"{column[row]:g}"
                help = "a violation is a number that is 0 or more"
                raise TableError(f"{chunk.place(row, id)}: the score is {found}", help)
        yield chunk, columns


def read_standings(scored: Scored, grouping: Grouping | None) -> Standings:
    frames, names = [], dict[str, Counter[str]]()
    with progress_bar("scoring") as advance:
        for chunk, scores in scored:
            frames.append(frame := pd.DataFrame(scores))
            if grouping:
                frame.index = pd.Index(_groups(chunk, grouping, names), dtype=object)
            advance(chunk.progress, count(chunk.start + chunk.size, "row"))
    table = pd.concat(frames)
    if table.empty:
        raise TableError("there are no rows to rank")
    if grouping is None:
        return Standings("row", table.set_axis(range(1, len(table) + 1)))
    if merged := next((list(some) for some in names.values() if len(some) > 1), None):
        warn(f"`{merged[0]}` and `{merged[1]}` count as one group; `--exact-groups` parts them")
    table = table.groupby(level=0, sort=False).agg(grouping.combine)
    titles = [names[key].most_common(1)[0][0] for key in table.index]
    return Standings(grouping.column, table.set_axis(titles))


def _groups(chunk: Chunk, grouping: Grouping, names: dict[str, Counter[str]]) -> Any:
    """A key for each row's group. `names` gathers the spellings of each key."""
    codes, cells = distinct_cells(chunk.columns[grouping.column].to_series())
    keys: list[str] = []
    for cell, rows in zip(cells, np.bincount(codes), strict=True):
        name = "" if cell is None else one_line(cell)
        name = name.removesuffix(".0") if isinstance(cell, float) else name
        if not name:
            place = chunk.place(int(np.argmax(codes == len(keys))), grouping.column)
            raise TableError(f"{place}: there is no group", "name each row's group in that row")
        keys.append(key := name if grouping.exact else loose(name))
        names.setdefault(key, Counter())[name] += rows
    return np.array(keys, object)[codes]
