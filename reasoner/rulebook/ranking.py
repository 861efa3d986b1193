"""A table's rows, or its groups of rows, ranked by the rulebook of a file."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from norms_dsl.diagnostics import NormError, count, suggest
from norms_dsl.source import NOWHERE
from norms_dsl.syntax.statements import Input
from reasoner.audit.summary import Summary
from reasoner.core.inputs.spelling import loose, one_line
from reasoner.core.inputs.texts import two_spellings
from reasoner.core.priorities.comparison import Comparison, compare
from reasoner.core.priorities.order import Priorities
from reasoner.errors import RulebookError, TableError
from reasoner.history.settings import Groups, LogSettings
from reasoner.io.files import StrPath
from reasoner.judge import Judge
from reasoner.rulebook.book import Rulebook
from reasoner.rulebook.fronts import Progress, number_fronts
from reasoner.rulebook.scenic import read_graph
from reasoner.rulebook.scores import Scored
from reasoner.tables import RowProgress, TableLike
from reasoner.tables.cells import CellReader
from reasoner.tables.chunk import Chunk
from reasoner.tables.reading import read_chunks
from reasoner.tables.table import opened

_Scored = Iterator[tuple[Chunk, Scored]]
_FRONTS_SHOWN = 10  # in a notebook; to number them all could be slow


@dataclass(frozen=True)
class Ranking:
    """The `scores` of a table's rows or groups, with a column for each rule.

    Their index is the row's number, from 1, or the group's name; `kind` is `row`, or the name of
    the column of groups. `warnings` say which names were merged, and why a score is `in_doubt` if
    one is. `doubts` says which are, with the index of `scores`.
    """

    priorities: Priorities
    kind: str
    scores: pd.DataFrame
    warnings: list[str]
    in_doubt: bool
    doubts: pd.DataFrame

    def front_numbers(
        self, limit: int | None = None, progress: Progress = lambda share: None
    ) -> NDArray[np.intp]:
        """Each one's front, from 0. All that are behind the first `limit` fronts get `limit`."""
        columns = {rule: self.scores[rule].to_numpy() for rule in self.priorities.places}
        return number_fronts(self.priorities, columns, limit, progress)

    def fronts(self, limit: int | None = None) -> list[list[Any]]:
        """The best rows or groups, then the best of the rest, and so on, for `limit` fronts."""
        members = self.scores.index.to_series().groupby(self.front_numbers(limit))
        return [front.tolist() for _, front in members][:limit]

    def compare(self, first: object, second: object) -> Comparison:
        """How one row or group stands to another. Each is given by its number or its name."""
        names = self._find(first), self._find(second)
        one, other = ({str(rule): s for rule, s in self.scores.loc[n].items()} for n in names)
        titles = self.title(first), self.title(second)
        doubts = [[str(rule) for rule, x in self.doubts.loc[n].items() if x] for n in names]
        return compare(self.priorities, one, other, titles).doubting(titles, doubts)

    def title(self, name: object) -> str:
        """A row or a group as a sentence names it, such as `row 3` or `route bridge`."""
        return f"{self.kind} {self._find(name)}"

    def _repr_html_(self) -> str:
        from reasoner.io import notebook

        fronts = self.front_numbers(_FRONTS_SHOWN)
        rows = []
        for place in np.argsort(fronts, kind="stable")[: notebook.MOST_ROWS + 1]:
            front = fronts[place] + 1 if fronts[place] < _FRONTS_SHOWN else "later"
            scores = self.scores.iloc[place].items()
            doubts = self.doubts.iloc[place].to_dict()
            cells = (f"{x:g} (in doubt)" if doubts.get(rule) else f"{x:g}" for rule, x in scores)
            rows.append([front, self.scores.index[place], *cells])
        return notebook.page(
            notebook.table(["front", self.kind, *self.scores.columns], rows),
            *(notebook.text(f"Warning: {warning}.") for warning in self.warnings),
        )

    def _find(self, name: Any) -> Any:
        if name in self.scores.index:
            return name
        names = {str(one): one for one in self.scores.index}
        if (found := next((one for one in names if loose(one) == loose(str(name))), None)) is None:
            ends = f"the first is `{self.scores.index[0]}`, and the last `{self.scores.index[-1]}`"
            raise NormError(f"there is no {self.kind} `{name}`", suggest(str(name), names) or ends)
        return names[found]


def rank(
    rules: Judge | StrPath,
    table: TableLike,
    group: str | None = None,
    combine: str = "sum",
    exact_groups: bool = False,
    progress: RowProgress | None = None,
    *,
    loose_groups: bool = False,
    order: str | None = None,
) -> Ranking:
    """Score each row of `table`, or each group of rows that the column `group` names.

    `rules` is a judge, a `.norm` file, or a ScenicRules `.graph` file, for which the table has a
    column of scores for each rule. A group's score is the `sum`, `max` or `mean` of its rows', as
    `combine` says. Names that differ only in spacing are one group. Those that differ in letter
    case are an error, unless `exact_groups` makes them two or `loose_groups` one. `order` is for
    an event log, as in `Judge.audit`.
    """
    settings = LogSettings(exact_groups=exact_groups, loose_groups=loose_groups, order=order)
    settings.check()
    if combine not in ("sum", "max", "mean"):
        raise RulebookError(f"cannot combine scores by `{combine}`", "write `sum`, `max` or `mean`")
    if isinstance(rules, Rulebook):
        help = "give its judge or its file; or for realisations in memory, call its own `fronts`"
        raise RulebookError("`rank` does not take a `Rulebook`", help)
    if not isinstance(rules, Judge) and Path(rules).suffix.lower() != ".graph":
        rules = Judge.from_file(rules)
    book = Rulebook.from_judge(rules) if isinstance(rules, Judge) else Rulebook.from_graph(rules)
    keep, warnings, frames = [group] if group else [], list[str](), []
    spellings: dict[str, Counter[str]] = {}
    marked: list[pd.DataFrame] = []
    with opened(table) as source:
        scored = (
            _judged(rules, book.rules, source, keep, settings, warnings)
            if isinstance(rules, Judge)
            else _listed(read_graph(rules).rules, source, keep)
        )
        for chunk, (columns, marks) in scored:
            groups = _groups(chunk, group, settings.groups, spellings) if group else None
            frames.append(pd.DataFrame(columns, groups))
            marked.append(pd.DataFrame(marks, frames[-1].index))
            if progress:
                progress(chunk.progress, chunk.start + chunk.size)
        if (scores := pd.concat(frames)).empty:
            raise TableError("there are no rows to rank")
    in_doubt, doubts = bool(warnings), pd.concat(marked)
    merged = next((list(some) for some in spellings.values() if len(some) > 1), None)
    if merged and not loose_groups:
        warnings.append(
            f"`{merged[0]}` and `{merged[1]}` count as one group; `--exact-groups` parts them"
        )
    names: Any = range(1, len(scores) + 1)
    if group:
        scores = scores.groupby(level=0, sort=False).agg(combine)
        doubts = doubts.groupby(level=0, sort=False).any()
        names = [spellings[key].most_common(1)[0][0] for key in scores.index]
    if not isinstance(rules, Judge):  # as in ScenicRules, a level's mean is taken after grouping
        scores = book.scores(scores)
    scores, doubts = scores.set_axis(names), doubts.set_axis(names)
    return Ranking(book.priorities, group or "row", scores, warnings, in_doubt, doubts)


def _judged(
    judge: Judge,
    rules: tuple[str, ...],
    table: Any,
    keep: list[str],
    settings: LogSettings,
    warnings: list[str],
) -> _Scored:
    summary = Summary()
    for chunk, batch, *_ in map(summary.add, judge.findings(table, keep, **settings._asdict())):
        yield (
            chunk,
            Scored({x: batch.costs[x] for x in rules}, {x: batch.rows_in_doubt(x) for x in rules}),
        )
    for rule in rules:
        if rows := summary.unknown[rule]:
            warnings.append(
                f"the score of `{rule}` rests on an unknown reading in {count(rows, 'row')}"
            )
        if rows := summary.in_doubt[rule] - summary.unknown[rule]:
            warnings.append(
                f"`{rule}` is broken but undecided in {count(rows, 'row')}, where it scores 0"
            )


def _listed(ids: list[str], table: Any, keep: list[str]) -> _Scored:
    """From a table that holds the scores themselves, in a column for each of these rules."""
    cells = CellReader(Input(NOWHERE, id, "number", True) for id in ids)
    for chunk in read_chunks(table, [*ids, *keep]):
        columns = dict(zip(ids, cells.read(chunk), strict=True))
        for id, column in columns.items():
            if not (column >= 0).all():
                row = int(np.argmin(column >= 0))
                found = "missing or NaN" if np.isnan(column[row]) else f"{column[row]:g}"
                help = "a violation is a number that is 0 or more"
                raise TableError(f"{chunk.place(row)}, column `{id}`: the score is {found}", help)
        yield chunk, Scored(columns)


def _letters(name: str) -> list[str]:
    return list(filter(str.isalpha, name))


def _groups(chunk: Chunk, column: str, groups: Groups, spellings: dict[str, Counter[str]]) -> Any:
    """A key for each row's group. `spellings` counts the ways in which each key is written."""
    codes, cells = chunk.columns[column].distinct()
    keys: list[str] = []
    for cell, rows in zip(cells, np.bincount(codes), strict=True):
        name = "" if cell is None else one_line(cell)
        name = name.removesuffix(".0") if isinstance(cell, float) else name
        key = name if groups == "exact" else loose(name)
        first = next(iter(spellings.get(key, ())), name)
        if not name or (groups == "strict" and _letters(first) != _letters(name)):
            place = f"{chunk.place(int(np.argmax(codes == len(keys))))}, column `{column}`"
            if not name:
                raise TableError(f"{place}: there is no group", "name each row's group in that row")
            help = "if they are two, give `--exact-groups`; if they are one, `--loose-groups`"
            raise TableError(f"{place}: {two_spellings(column, first, name)[0]}", help)
        keys.append(key)
        spellings.setdefault(key, Counter())[name] += rows
    return pd.Index(np.array(keys, object)[codes], dtype=object)
