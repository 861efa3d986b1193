"""A rulebook: rules that score realisations, and priorities among the rules."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd

from norms_dsl.diagnostics import count
from reasoner.core.priorities.comparison import Comparison, compare
from reasoner.core.priorities.order import Pair, Priorities, priorities_to_dot
from reasoner.errors import RulebookError
from reasoner.io.dot import draw
from reasoner.io.files import StrPath
from reasoner.judge import Judge
from reasoner.rulebook.aggregation import Aggregate, Weights, combiner
from reasoner.rulebook.fronts import number_fronts
from reasoner.rulebook.scenic import read_graph
from reasoner.rulebook.scores import Rule, Scored, Scorer, Scores, as_given, by_functions, by_judge

__all__ = ["Comparison", "Rulebook", "RulebookError"]

Chains = Iterable[Sequence[str]]


class Rulebook:
    """Orders realisations by their violations, where no lower rule makes up for a higher one.

    >>> book = Rulebook(["no_harm", "comfort"], above=[("no_harm", "comfort")])
    >>> print(book.compare((1, 0), (0, 5)))
    B wins on `no_harm`, which outranks `comfort`, where it loses
    >>> book.fronts([(1, 0), (0, 5), (0, 7), (0, 5)])
    [[1, 3], [2], [0]]

    `rules` maps names to scoring functions. If it only lists names, a realisation is its scores.
    Each of `above` is a chain of rules from the highest; each of `equal` is rules of one rank.
    A rulebook never changes: its operations give new ones.
    """

    def __init__(
        self, rules: Mapping[str, Rule] | Sequence[str], above: Chains = (), equal: Chains = ()
    ) -> None:
        names = list(rules)
        if not names or isinstance(rules, str) or not all(isinstance(n, str) for n in names):
            raise RulebookError("a rulebook needs a list of rules, each named by a string")
        if len(set(names)) < len(names):
            raise RulebookError(f"rule `{max(names, key=names.count)}` is listed twice")
        self.priorities = Priorities.of(names, _pairs(above), _pairs(equal))
        self._score = by_functions(dict(rules)) if isinstance(rules, Mapping) else as_given(names)

    @classmethod
    def from_judge(cls, judge: Judge) -> Self:
        """The bans and duties are the rules, and their costs the scores."""
        priorities = Priorities.of_program(judge.program)
        if not priorities.ranks:
            raise RulebookError(f"`{judge.program.paths[-1]}` has no ban or duty to rank by")
        return cls._of(priorities, by_judge(judge, list(priorities.places)))

    @classmethod
    def from_file(cls, path: StrPath) -> Self:
        """The rulebook of a `.norm` file."""
        return cls.from_judge(Judge.from_file(path))

    @classmethod
    def from_graph(cls, path: StrPath, rules: Mapping[Any, Rule] | None = None) -> Self:
        """A ScenicRules file, with a function for each id. Same-level rules become their mean."""
        ids, levels, above = read_graph(path)
        functions = {str(id): rule for id, rule in (rules or {}).items()}
        if rules is not None and (missing := [id for id in ids if id not in functions]):
            raise RulebookError(f"there is no function for rule `{missing[0]}` of `{path}`")
        # As in ScenicRules, a priority within one level is void.
        level = Priorities.of(ids, (), _pairs(levels))
        above = [pair for pair in above if not level.are_level(*pair)]
        try:
            book = cls(ids if rules is None else {id: functions[id] for id in ids}, above, levels)
        except RulebookError as error:
            raise RulebookError(f"{path}: {error.message}", error.help) from None
        for rank in book.priorities.ranks:
            if len(rank) > 1:
                book = book.aggregate(rank, "+".join(rank), weights=[1 / len(rank)] * len(rank))
        return book

    @property
    def rules(self) -> tuple[str, ...]:
        """The rules' names. None comes after one that it outranks."""
        return tuple(self.priorities.places)

    def scores(self, realisations: Iterable[Any]) -> pd.DataFrame:
        """A row for each realisation, or each row of a DataFrame, and a column for each rule."""
        return pd.DataFrame(self._scores(realisations), columns=list(self.rules))

    def keeps(self, realisations: Iterable[Any]) -> pd.DataFrame:
        """As `scores`, but whether each keeps each rule: a score of 0 that is not in doubt."""
        scores, in_doubt = self._scored(realisations)
        return pd.DataFrame({x: (scores[x] == 0) > in_doubt.get(x, False) for x in self.rules})

    def compare(self, first: Any, second: Any, names: tuple[str, str] = ("A", "B")) -> Comparison:
        """How `first` stands to `second`. The reason calls them by `names`."""
        scores, doubts = self._scored([first, second])
        one, other = ({rule: column[n] for rule, column in scores.items()} for n in (0, 1))
        in_doubt = [[rule for rule, some in doubts.items() if some[n]] for n in (0, 1)]
        return compare(self.priorities, one, other, names).doubting(names, in_doubt)

    def best(self, realisations: Iterable[Any]) -> list[int]:
        """The positions, from 0, of those that no other is better than."""
        numbers = number_fronts(self.priorities, self._scores(realisations), 1)
        return list(map(int, np.flatnonzero(numbers == 0)))

    def fronts(self, realisations: Iterable[Any], limit: int | None = None) -> list[list[int]]:
        """The best, then the best of the rest, and so on, for at most `limit` fronts."""
        if limit is not None and limit < 1:
            raise RulebookError(f"the limit must be 1 or more, not {limit}")
        numbers = number_fronts(self.priorities, self._scores(realisations), limit)
        fronts = np.split(np.argsort(numbers, kind="stable"), np.cumsum(np.bincount(numbers))[:-1])
        return [front.tolist() for front in fronts[:limit]]

    def refine(self, above: Chains = (), equal: Chains = ()) -> Self:
        """A rulebook with more priorities, given as for a new one. They may break a tie.

        Every strict priority must stay strict.
        """
        old, above, equal = self.priorities, _pairs(above), _pairs(equal)
        for high, low in (*above, *equal, *((b, a) for a, b in equal)):
            if old.outranks(low, high):
                raise _refusal("refine", f"`{low}` outranks `{high}`, and that must stay strict")
        parted = {rule for pair in above if old.are_level(*pair) for rule in pair}
        ties = _pairs([rule for rule in rank if rule not in parted] for rank in old.ranks)
        try:
            new = Priorities.of(self.rules, [*old.strict_pairs(), *above], [*ties, *equal])
        except RulebookError as error:
            raise _refusal(
                "refine", f"a strict priority would not stay so: {error.message}"
            ) from None
        return self._of(new, self._score)

    def aggregate(
        self,
        rules: Sequence[str],
        name: str,
        weights: Weights | None = None,
        function: Aggregate | None = None,
    ) -> Self:
        """With rules of equal rank made one: their weighted sum, or a `function` of two.

        The function must strictly increase in both. That is checked on a grid now, and on all
        the scores that it later gets.
        """
        old, rules = self.priorities, list(rules)
        if len(rules) < 2 or len(set(rules)) < len(rules):
            raise _refusal("aggregate", "it takes two or more different rules")
        for one, other in pairwise(rules):
            if not old.are_level(one, other):
                help = "if they are unrelated, `refine(equal=...)` first"
                raise _refusal("aggregate", f"`{one}` and `{other}` are not of equal rank", help)
        if name in old.places and name not in rules:
            raise _refusal("aggregate", f"there is already a rule `{name}`")
        combine = combiner(rules, name, weights, function)

        def score(realisations: Any) -> Scored:
            scores, in_doubt = self._score(realisations)
            parts = [scores.pop(rule) for rule in rules]
            doubts = {rule: some for rule, some in in_doubt.items() if rule not in rules}
            if marks := [in_doubt[rule] for rule in rules if rule in in_doubt]:
                doubts[name] = np.logical_or.reduce(marks)
            return Scored(scores | {name: combine(parts)}, doubts)

        renamed = dict.fromkeys(rules, name)
        ranks = (tuple(dict.fromkeys(renamed.get(r, r) for r in rank)) for rank in old.ranks)
        return self._of(Priorities(tuple(ranks), old.below), score)

    def augment(
        self, name: str, rule: Rule | None = None, below: Iterable[str] | None = None
    ) -> Self:
        """With a new rule, which must rank strictly below all the others, as it does by default.

        Without `rule`, each realisation gives the score under `name`.
        """
        old = self.priorities
        if name in old.places:
            raise _refusal("augment", f"there is already a rule `{name}`")
        above = [(high, name) for high in (self.rules if below is None else below)]
        new = Priorities.of([*self.rules, name], [*old.strict_pairs(), *above], _pairs(old.ranks))
        if free := [high for high in self.rules if not new.outranks(high, name)]:
            cause = (
                f"`{name}` must rank strictly below all the others, and `{free[0]}` is not above it"
            )
            raise _refusal("augment", cause)
        added = as_given([name]) if rule is None else by_functions({name: rule})

        def score(realisations: Any) -> Scored:
            scores, in_doubt = self._score(realisations)
            return Scored(scores | added(realisations).scores, in_doubt)

        return self._of(new, score)

    def to_dot(self) -> str:
        """The priorities as a Graphviz graph, in which an arrow points to the lower rank."""
        return priorities_to_dot(self.priorities)

    def draw(self, path: StrPath) -> None:
        """Save a picture of the priorities: `.svg`, `.png`, `.pdf` or `.dot`."""
        draw(self.to_dot(), path)

    def _repr_html_(self) -> str:
        from reasoner.io import notebook

        return notebook.page(notebook.text(repr(self)), notebook.picture(self.to_dot()))

    def __repr__(self) -> str:
        return f"<Rulebook of {', '.join(self.rules)}>"

    @classmethod
    def _of(cls, priorities: Priorities, score: Scorer) -> Self:
        book = cls.__new__(cls)
        book.priorities, book._score = priorities, score
        return book

    def _scores(self, realisations: Any) -> dict[str, Scores]:
        """For results that have no place to say that a score is in doubt."""
        scores, in_doubt = self._scored(realisations)
        for rule, some in in_doubt.items():
            if some.any():
                where = f"{count(int(some.sum()), 'realisation')}, first at index {some.argmax()}"
                message = f"the score of `{rule}` is in doubt for {where}"
                warnings.warn(message, stacklevel=3)
        return scores

    def _scored(self, realisations: Any) -> Scored:
        if isinstance(realisations, Mapping):
            help = "pass `list(realisations.values())`; results are positions in that list"
            raise RulebookError("the realisations must be a sequence, not a mapping", help)
        if not isinstance(realisations, np.ndarray | pd.DataFrame):
            realisations = list(realisations)
        if not len(realisations):
            raise RulebookError("there is nothing to rank: there are no realisations")
        return self._score(realisations)


def _pairs(chains: Chains) -> list[Pair]:
    chains = list(chains)
    if any(isinstance(chain, str) for chain in chains):
        raise RulebookError('priorities are a list of tuples of rules, as in `[("a", "b")]`')
    return [pair for chain in chains for pair in pairwise(chain)]


def _refusal(operation: str, cause: str, help: str | None = None) -> RulebookError:
    return RulebookError(f"cannot {operation}: {cause}", help)
