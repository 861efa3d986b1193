"""Ranking the rows of a table, or its groups of rows, by the rulebook of a file.

A *front* is the best rows, or the best of those not in an earlier front. A score is *in doubt* if
it could change, as where a reading is missing. A table is read a *chunk* of rows at a time.
"""

import os
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from norms_dsl.diagnostics import NormError, count, require_type, suggest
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
from reasoner.tables.table import Table, opened

_ScoredChunks = Iterator[tuple[Chunk, Scored]]
_FRONTS_SHOWN = 10  # in a notebook; to number them all could be slow


@dataclass(frozen=True)
class Ranking:
    """The scores of a table's rows or groups, and their order under a rulebook. `rank` makes one.

    Attributes:
        priorities: The order among the rules.
        kind: `row`, or the name of the column of groups.
        scores: A column for each rule. The index is the row's number, from 1, or the group's name.
        warnings: Sentences that say why a score is in doubt, and which groups' names were merged.
        in_doubt: Whether any score is in doubt, as where a reading is missing.
        doubts: Whether each score is in doubt, with the index of `scores`.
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
        """Return the number of each row's or group's front, from 0, in the order of `scores`.

        Args:
            limit: How many fronts to tell apart. All that are behind those get the number `limit`.
            progress: Called now and then with the share of the work that is done.
        """
        columns = {rule: self.scores[rule].to_numpy() for rule in self.priorities.places}
        return number_fronts(self.priorities, columns, limit, progress)

    def fronts(self, limit: int | None = None) -> list[list[Any]]:
        """Sort the rows or groups into fronts: the best, then the best of the rest, and so on.

        Args:
            limit: The most fronts to return, 1 or more. By default, all of them.

        Returns:
            For each front, its rows' numbers or its groups' names.
        """
        members = self.scores.index.to_series().groupby(self.front_numbers(limit))
        return [front.tolist() for _, front in members][:limit]

    def compare(self, first: object, second: object) -> Comparison:
        """Compare two rows or groups.

        Args:
            first: The number of the row, or the name of the group, that the verdict is about.
            second: The one that it is compared with.

        Returns:
            Whether `first` is better, worse, equivalent or incomparable, and why.

        Raises:
            NormError: If there is no such row or group.
        """
        titles = (self.title(first), self.title(second))
        scores = []
        doubts = []
        for name in (first, second):
            position = self._position(name)
            own_scores, own_doubts = self.scores.iloc[position], self.doubts.iloc[position]
            scores.append({str(rule): score for rule, score in own_scores.items()})
            doubts.append([str(rule) for rule, is_in_doubt in own_doubts.items() if is_in_doubt])
        return compare(self.priorities, scores[0], scores[1], titles).doubting(titles, doubts)

    def title(self, name: object) -> str:
        """Return a row or a group as a sentence names it, such as `row 3` or `route bridge`.

        Args:
            name: A row's number, from 1, or a group's name, which may differ in case or spacing.

        Returns:
            The `kind`, followed by the number or the name as `scores` has it.
        """
        return f"{self.kind} {self.scores.index[self._position(name)]}"

    def _repr_html_(self) -> str:
        from reasoner.io import notebook

        fronts = self.front_numbers(_FRONTS_SHOWN)
        rows = []
        for position in np.argsort(fronts, kind="stable")[: notebook.MOST_ROWS + 1]:
            front = fronts[position] + 1 if fronts[position] < _FRONTS_SHOWN else "later"
            doubts = self.doubts.iloc[position].to_dict()
            cells = [
                f"{score:g} (in doubt)" if doubts.get(rule) else f"{score:g}"
                for rule, score in self.scores.iloc[position].items()
            ]
            rows.append([front, self.scores.index[position], *cells])
        return notebook.page(
            notebook.table(["front", self.kind, *self.scores.columns], rows),
            *(notebook.text(f"Warning: {warning}.") for warning in self.warnings),
        )

    def _position(self, name: object) -> int:
        """Return where a row or group is in `scores`. Its name may differ in case or spacing."""
        index = self.scores.index
        if isinstance(name, Hashable) and name in index:
            position = index.get_loc(name)
            assert isinstance(position, int | np.integer), "the index has no repeats"
            return int(position)
        known = list(map(str, index))
        wanted = loose(str(name))
        for position, label in enumerate(known):
            if loose(label) == wanted:
                return position
        ends = f"the first is `{known[0]}`, and the last `{known[-1]}`"
        raise NormError(f"there is no {self.kind} `{name}`", suggest(str(name), known) or ends)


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
    """Score the rows of a table, or its groups of rows, so that they can be ranked.

    Groups' names that differ only in spacing are one group. Names that differ in letter case are
    an error, unless `exact_groups` or `loose_groups` says what they mean.

    Args:
        rules: A judge, a `.norm` file, or a ScenicRules `.graph` file. For the last, the table has
            a column of scores for each rule.
        table: A file, several files, a `Table` or a DataFrame.
        group: The column that names each row's group. By default, each row is ranked by itself.
        combine: How a group's score is made from its rows': `sum`, `max` or `mean`.
        exact_groups: Whether names that differ in letter case or spacing are different groups.
        progress: Called with the share of the table that is read, or None if that is not known,
            and the number of rows so far.
        loose_groups: Whether names that differ in letter case are one group.
        order: The order of an event log's rows, as in `Judge.audit`.

    Returns:
        The scores, with methods that find the fronts and compare two rows or groups.

    Raises:
        TableError: If the table cannot be read, is empty, or does not fit the rules.
        RulebookError: If the rules make no rulebook, or `combine` is none of the three.
    """
    settings = LogSettings(exact_groups=exact_groups, loose_groups=loose_groups, order=order)
    settings.check()
    if combine not in ("sum", "max", "mean"):
        raise RulebookError(f"cannot combine scores by `{combine}`", "write `sum`, `max` or `mean`")
    if isinstance(rules, Rulebook):
        help = "give its judge or its file; or for realisations in memory, call its own `fronts`"
        raise RulebookError("`rank` does not take a `Rulebook`", help)
    help = "give a judge, or the path of a `.norm` or `.graph` file"
    require_type(rules, Judge | str | os.PathLike, "a `Judge` or a path", help)
    require_type(group, str | None, "the name of a column", "give `group` as one string")
    if not isinstance(rules, Judge) and Path(rules).suffix.lower() != ".graph":
        rules = Judge.from_file(rules)
    book = Rulebook.from_judge(rules) if isinstance(rules, Judge) else Rulebook.from_graph(rules)

    keep = [group] if group else []
    summary = Summary()
    group_names = _GroupNames(settings.groups)
    with opened(table) as source:
        if isinstance(rules, Judge):
            chunks = _scores_by_judge(rules, book.rules, source, keep, settings, summary)
        else:
            chunks = _scores_in_table(read_graph(rules).rules, source, keep)
        scores, doubts = _collect(chunks, group, group_names, progress)

    warnings = _doubt_warnings(book.rules, summary) if isinstance(rules, Judge) else []
    in_doubt = bool(warnings)
    if not loose_groups:
        warnings += group_names.merge_warnings()
    labels: range | list[str] = range(1, len(scores) + 1)
    if group:
        scores = scores.groupby(level=0, sort=False).agg(combine)
        doubts = doubts.groupby(level=0, sort=False).any()
        labels = [group_names.commonest_spelling(key) for key in scores.index]
    if not isinstance(rules, Judge):  # as in ScenicRules, a level's mean is taken after grouping
        scores = book.scores(scores)
    return Ranking(
        priorities=book.priorities,
        kind=group or "row",
        scores=scores.set_axis(labels),
        warnings=warnings,
        in_doubt=in_doubt,
        doubts=doubts.set_axis(labels),
    )


def _collect(
    chunks: _ScoredChunks,
    group: str | None,
    group_names: "_GroupNames",
    progress: RowProgress | None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Join the chunks into a table of scores, and a table that says which are in doubt.

    If there is a `group` column, both are indexed by the key of each row's group.
    """
    score_frames = []
    doubt_frames = []
    for chunk, scored in chunks:
        keys = pd.Index(group_names.keys_in(chunk, group), dtype=object) if group else None
        frame = pd.DataFrame(scored.scores, index=keys)
        score_frames.append(frame)
        doubt_frames.append(pd.DataFrame(scored.in_doubt, index=frame.index))
        if progress:
            progress(chunk.progress, chunk.start + chunk.size)
    scores = pd.concat(score_frames)
    if scores.empty:
        raise TableError("there are no rows to rank")
    return scores, pd.concat(doubt_frames)


def _scores_by_judge(
    judge: Judge,
    rules: Sequence[str],
    table: Table | pd.DataFrame,
    keep: list[str],
    settings: LogSettings,
    summary: Summary,
) -> _ScoredChunks:
    """Audit a table, and yield each chunk with the costs of the norms that `rules` names.

    The chunks also have the columns in `keep`. Each is counted into the `summary`.
    """
    for findings in judge.findings(table, keep, **settings._asdict()):
        summary.add(findings)
        costs = {rule: findings.batch.costs[rule] for rule in rules}
        in_doubt = {rule: findings.batch.rows_in_doubt(rule) for rule in rules}
        yield findings.chunk, Scored(costs, in_doubt)


def _doubt_warnings(rules: Sequence[str], summary: Summary) -> list[str]:
    """Return a sentence for each reason why a rule's score is in doubt in some rows of an audit."""
    warnings = []
    for rule in rules:
        if rows := summary.unknown[rule]:
            warnings.append(
                f"the score of `{rule}` rests on an unknown reading in {count(rows, 'row')}"
            )
        if rows := summary.in_doubt[rule] - summary.unknown[rule]:
            warnings.append(
                f"`{rule}` is broken but undecided in {count(rows, 'row')}, where it scores 0"
            )
    return warnings


def _scores_in_table(
    rules: list[str], table: Table | pd.DataFrame, keep: list[str]
) -> _ScoredChunks:
    """Yield each chunk of a table that holds the scores themselves, in a column for each rule.

    The chunks also have the columns in `keep`.
    """
    cells = CellReader(Input(NOWHERE, rule, "number", optional=True) for rule in rules)
    for chunk in read_chunks(table, [*rules, *keep]):
        columns = dict(zip(rules, cells.read(chunk), strict=True))
        for rule, column in columns.items():
            if not (column >= 0).all():
                row = int(np.argmin(column >= 0))
                found = "missing or NaN" if np.isnan(column[row]) else f"{column[row]:g}"
                help = "a violation is a number that is 0 or more"
                raise TableError(f"{chunk.place(row)}, column `{rule}`: the score is {found}", help)
        yield chunk, Scored(columns)


class _GroupNames:
    """Gives each group's name a key, which all the spellings of that name share.

    Args:
        matching: With "exact", each spelling is its own group. With "loose", letter case and
            spacing do not count. With "strict", spacing does not count, and another letter case is
            an error.
    """

    def __init__(self, matching: Groups) -> None:
        self._matching = matching
        self._spellings: dict[str, Counter[str]] = {}  # for each key, the rows with each spelling

    def keys_in(self, chunk: Chunk, column: str) -> NDArray[np.object_]:
        """Return the key of each row's group, and count the spellings.

        Raises:
            TableError: If a row has no group, or under "strict" has one in another letter case.
        """
        codes, cells = chunk.columns[column].distinct()  # each row's code is an index into `cells`

        def place_of(code: int) -> str:
            first_row = int(np.argmax(codes == code))
            return f"{chunk.place(first_row)}, column `{column}`"

        keys = []
        for code, (cell, rows) in enumerate(zip(cells, np.bincount(codes), strict=True)):
            name = "" if cell is None else one_line(cell)
            if isinstance(cell, float):
                name = name.removesuffix(".0")
            if not name:
                help = "name each row's group in that row"
                raise TableError(f"{place_of(code)}: there is no group", help)
            key = name if self._matching == "exact" else loose(name)
            spellings = self._spellings.setdefault(key, Counter())
            first = next(iter(spellings), name)
            if self._matching == "strict" and _letters(first) != _letters(name):
                message, _ = two_spellings(column, first, name)
                help = "if they are two, give `--exact-groups`; if they are one, `--loose-groups`"
                raise TableError(f"{place_of(code)}: {message}", help)
            spellings[name] += rows
            keys.append(key)
        return np.asarray(np.array(keys, object)[codes])

    def commonest_spelling(self, key: str) -> str:
        """Return the spelling that most rows of this group have."""
        name, _ = self._spellings[key].most_common(1)[0]
        return name

    def merge_warnings(self) -> list[str]:
        """Return a warning about the first group that has several spellings, if any has."""
        for spellings in self._spellings.values():
            if len(spellings) > 1:
                first, second, *_ = spellings
                return [f"`{first}` and `{second}` count as one group; `--exact-groups` parts them"]
        return []


def _letters(name: str) -> list[str]:
    return list(filter(str.isalpha, name))
