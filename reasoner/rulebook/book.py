"""`Rulebook`: rules that score realisations, and the priorities among the rules.

A *realisation* is one outcome to rank. Its *score* on a rule is how much it violates that rule. A
norm's score is *in doubt* if it could change, as where a reading is missing. A *rank* is a group of
rules of equal priority.
"""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Self, TypeVar

import numpy as np
import pandas as pd

from norms_dsl.diagnostics import count, require_type
from reasoner.core.priorities.comparison import Comparison, compare
from reasoner.core.priorities.order import Pair, Priorities, priorities_to_dot
from reasoner.errors import RulebookError
from reasoner.io.dot import draw
from reasoner.io.files import StrPath, require_path
from reasoner.judge import Judge
from reasoner.rulebook.aggregation import Aggregate, Weights, combiner
from reasoner.rulebook.fronts import number_fronts
from reasoner.rulebook.scenic import read_graph
from reasoner.rulebook.scores import (
    Realisations,
    Rule,
    Scored,
    Scorer,
    Scores,
    as_given,
    by_functions,
    by_judge,
)

__all__ = ["Comparison", "Rulebook", "RulebookError"]

Chains = Iterable[Sequence[str]]
RuleId = TypeVar("RuleId")  # of a `.graph` file, as a string or a number


class Rulebook:
    """Orders realisations by their violations, where no lower rule makes up for a higher one.

    >>> book = Rulebook(["no_harm", "comfort"], above=[("no_harm", "comfort")])
    >>> print(book.compare((1, 0), (0, 5)))
    B wins on `no_harm`, which outranks `comfort`, where it loses
    >>> book.fronts([(1, 0), (0, 5), (0, 7), (0, 5)])
    [[1, 3], [2], [0]]

    A realisation is one outcome to rank, and its score on a rule is how much it violates that rule.
    One is at least as good as another if, for each rule on which it is worse, it is better on a
    rule that outranks that one. A rulebook never changes: its operations return new ones.

    Args:
        rules: A mapping from each rule's name to a function that scores a realisation. If it is
            only a list of names, a realisation is its own scores, by name or in that order.
        above: Chains of rules, in each of which a rule outranks the next.
        equal: Groups of rules of equal rank. Rules that neither argument relates are unrelated.

    Attributes:
        priorities: The order among the rules.

    Raises:
        NormError: If a rule is listed twice, or the priorities name an unknown rule or form a
            cycle.
    """

    def __init__(
        self, rules: Mapping[str, Rule] | Sequence[str], above: Chains = (), equal: Chains = ()
    ) -> None:
        help = "for a `.norm` file or a judge, call `Rulebook.from_file` or `Rulebook.from_judge`"
        require_type(rules, Iterable, "a list or a mapping of rules", help)
        names = list(rules)
        if not names or isinstance(rules, str) or not all(isinstance(name, str) for name in names):
            raise RulebookError("a rulebook needs a list of rules, each named by a string")
        if len(set(names)) < len(names):
            raise RulebookError(f"rule `{max(names, key=names.count)}` is listed twice")
        self.priorities = Priorities.of(names, _pairs(above), _pairs(equal))
        self._score = by_functions(dict(rules)) if isinstance(rules, Mapping) else as_given(names)

    @classmethod
    def from_judge(cls, judge: Judge) -> Self:
        """Return the rulebook whose rules are a judge's bans and duties, scored by their costs.

        A realisation is then the facts of one situation, or a trajectory (a list of facts or a
        DataFrame) whose costs add up. The file's `priority` lines give the order.

        Args:
            judge: The judge of a `.norm` file.

        Returns:
            A rulebook with a rule for each ban and duty, under that norm's name.

        Raises:
            RulebookError: If the judge has no ban or duty.
        """
        require_type(judge, Judge, "a `Judge`", "for a `.norm` file, call `Rulebook.from_file`")
        priorities = Priorities.of_program(judge.program)
        if not priorities.ranks:
            raise RulebookError(f"`{judge.program.paths[-1]}` has no ban or duty to rank by")
        return cls._from_parts(priorities, by_judge(judge, list(priorities.places)))

    @classmethod
    def from_file(cls, path: StrPath) -> Self:
        """Return the rulebook of a `.norm` file, as `from_judge` makes it.

        Args:
            path: The `.norm` file.

        Returns:
            A rulebook with a rule for each of the file's bans and duties.

        Raises:
            NormError: If the file cannot be read, has an error, or has no ban or duty.
        """
        require_path("path", path)
        return cls.from_judge(Judge.from_file(path))

    @classmethod
    def from_graph(cls, path: StrPath, rules: Mapping[RuleId, Rule] | None = None) -> Self:
        """Return the rulebook of a ScenicRules `.graph` file.

        The rules of one level become a single rule, their mean, with a name such as `2+3`.

        Args:
            path: The file.
            rules: A scoring function for each id in the file. Without them, a realisation is its
                own scores.

        Raises:
            RulebookError: If the file is malformed, or one of its rules has no function.
        """
        require_path("path", path)
        require_type(rules, Mapping | None, "a mapping", "give a function for each rule's id")
        ids, levels, above = read_graph(path)
        functions = {str(id): rule for id, rule in (rules or {}).items()}
        missing = [id for id in ids if id not in functions]
        if rules is not None and missing:
            raise RulebookError(f"there is no function for rule `{missing[0]}` of `{path}`")
        # As in ScenicRules, a priority within one level is void.
        ties = Priorities.of(ids, (), _pairs(levels))
        above = [(high, low) for high, low in above if not ties.are_level(high, low)]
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
        """The rules' names, in an order in which each comes before those that it outranks."""
        return tuple(self.priorities.places)

    def scores(self, realisations: Iterable[object]) -> pd.DataFrame:
        """Score each realisation on each rule. This warns if a score is in doubt.

        Args:
            realisations: A sequence of realisations, or a DataFrame with a row for each.

        Returns:
            A row for each realisation, and a column for each rule.

        Raises:
            RulebookError: If there are no realisations, or a score is not a number of 0 or more.
        """
        return pd.DataFrame(self._scores_with_warning(realisations), columns=list(self.rules))

    def keeps(self, realisations: Iterable[object]) -> pd.DataFrame:
        """Say whether each realisation keeps each rule, with a score of 0 that is not in doubt.

        Args:
            realisations: A sequence of realisations, or a DataFrame with a row for each.

        Returns:
            A row for each realisation, and a column of booleans for each rule.
        """
        scores, in_doubt = self._scored(realisations)
        keeps = {rule: scores[rule] == 0 for rule in self.rules}
        for rule, is_in_doubt in in_doubt.items():
            keeps[rule] &= ~is_in_doubt
        return pd.DataFrame(keeps)

    def compare(
        self, first: object, second: object, names: tuple[str, str] = ("A", "B")
    ) -> Comparison:
        """Compare two realisations.

        Args:
            first: The realisation that the verdict is about.
            second: The one that it is compared with.
            names: What the reason calls the two.

        Returns:
            Whether `first` is better, worse, equivalent or incomparable, and why.
        """
        scores, in_doubt = self._scored([first, second])
        first_scores = {rule: column[0] for rule, column in scores.items()}
        second_scores = {rule: column[1] for rule, column in scores.items()}
        first_doubts = [rule for rule, column in in_doubt.items() if column[0]]
        second_doubts = [rule for rule, column in in_doubt.items() if column[1]]
        comparison = compare(self.priorities, first_scores, second_scores, names)
        return comparison.doubting(names, [first_doubts, second_doubts])

    def best(self, realisations: Iterable[object]) -> list[int]:
        """Find the realisations that no other is better than. This warns if a score is in doubt.

        Args:
            realisations: A sequence of realisations, or a DataFrame with a row for each.

        Returns:
            Their positions, from 0.

        Raises:
            RulebookError: If there are no realisations, or a score is not a number of 0 or more.
        """
        numbers = number_fronts(self.priorities, self._scores_with_warning(realisations), limit=1)
        return list(map(int, np.flatnonzero(numbers == 0)))

    def fronts(self, realisations: Iterable[object], limit: int | None = None) -> list[list[int]]:
        """Sort realisations into fronts: the best, then the best of the rest, and so on.

        This warns if a score is in doubt.

        Args:
            realisations: A sequence of realisations, or a DataFrame with a row for each.
            limit: The most fronts to return, 1 or more. By default, all of them.

        Returns:
            For each front, the positions of its members, from 0.

        Raises:
            RulebookError: If there are no realisations, or a score is not a number of 0 or more.
        """
        numbers = number_fronts(self.priorities, self._scores_with_warning(realisations), limit)
        front_ends = np.cumsum(np.bincount(numbers))
        fronts = np.split(np.argsort(numbers, kind="stable"), front_ends[:-1])
        return [front.tolist() for front in fronts[:limit]]

    def refine(self, above: Chains = (), equal: Chains = ()) -> Self:
        """Return a rulebook with more priorities.

        One of two rules of equal rank may be put above the other. Any others of their rank are
        then unrelated to both.

        Args:
            above: Chains of rules, in each of which a rule outranks the next.
            equal: Groups of rules of equal rank.

        Raises:
            RulebookError: If a strict priority would not stay strict.
        """
        old = self.priorities
        new_strict = _pairs(above)
        new_ties = _pairs(equal)
        reversed_ties = [(second, first) for first, second in new_ties]
        for high, low in (*new_strict, *new_ties, *reversed_ties):
            if old.outranks(low, high):
                raise _refusal("refine", f"`{low}` outranks `{high}`, and that must stay strict")
        untied = {rule for pair in new_strict if old.are_level(*pair) for rule in pair}
        kept_ties = _pairs([rule for rule in rank if rule not in untied] for rank in old.ranks)
        try:
            new = Priorities.of(self.rules, old.strict_pairs() + new_strict, kept_ties + new_ties)
        except RulebookError as error:
            cause = f"a strict priority would not stay so: {error.message}"
            raise _refusal("refine", cause) from None
        return self._from_parts(new, self._score)

    def aggregate(
        self,
        rules: Sequence[str],
        name: str,
        weights: Weights | None = None,
        function: Aggregate | None = None,
    ) -> Self:
        """Return a rulebook in which some rules of equal rank are one rule, and so trade off.

        Args:
            rules: Two or more rules of equal rank.
            name: The name of the rule that replaces them.
            weights: Positive weights for the sum of their scores, in order or by name. By default,
                each is 1.
            function: A function of two rules' scores, in place of the sum. It must strictly
                increase in both. That is checked on a grid now, and on all the scores that it
                later gets.

        Raises:
            RulebookError: If one of those conditions fails, or another rule has that name.
        """
        require_type(rules, Iterable, "a list of rules", "give the names of two or more")
        require_type(name, str, "the new rule's name", "give it as a string")
        if function is not None and not callable(function):
            raise _refusal("aggregate", f"expected a function, but got `{type(function).__name__}`")
        old = self.priorities
        rules = list(rules)
        if len(rules) < 2 or len(set(rules)) < len(rules):
            raise _refusal("aggregate", "it takes two or more different rules")
        for first, second in pairwise(rules):
            if not old.are_level(first, second):
                help = "if they are unrelated, `refine(equal=...)` first"
                raise _refusal("aggregate", f"`{first}` and `{second}` are not of equal rank", help)
        if name in old.places and name not in rules:
            raise _refusal("aggregate", f"there is already a rule `{name}`")
        combine = combiner(rules, name, weights, function)

        def score(realisations: Realisations) -> Scored:
            scores, old_doubts = self._score(realisations)
            combined = combine([scores.pop(rule) for rule in rules])
            in_doubt = {rule: column for rule, column in old_doubts.items() if rule not in rules}
            if part_doubts := [old_doubts[rule] for rule in rules if rule in old_doubts]:
                in_doubt[name] = np.logical_or.reduce(part_doubts)
            return Scored(scores | {name: combined}, in_doubt)

        ranks = []
        for rank in old.ranks:
            renamed = [name if rule in rules else rule for rule in rank]
            ranks.append(tuple(dict.fromkeys(renamed)))
        return self._from_parts(Priorities(tuple(ranks), old.below), score)

    def augment(
        self, name: str, rule: Rule | None = None, below: Iterable[str] | None = None
    ) -> Self:
        """Return a rulebook with one more rule, which ranks strictly below all the others.

        Args:
            name: The new rule's name.
            rule: Its scoring function. Without one, each realisation gives the score under `name`.
            below: The rules to put directly above it. By default, all of them.

        Raises:
            RulebookError: If another rule has that name, or would not outrank the new one.
        """
        require_type(name, str, "the new rule's name", "give it as a string")
        require_type(below, Iterable | None, "a list of rules", "name those above the new one")
        old = self.priorities
        if name in old.places:
            raise _refusal("augment", f"there is already a rule `{name}`")
        above = [(high, name) for high in (self.rules if below is None else below)]
        new = Priorities.of([*self.rules, name], old.strict_pairs() + above, _pairs(old.ranks))
        for other in self.rules:
            if not new.outranks(other, name):
                demand = f"`{name}` must rank strictly below all the others"
                raise _refusal("augment", f"{demand}, and `{other}` is not above it")
        score_new_rule = as_given([name]) if rule is None else by_functions({name: rule})

        def score(realisations: Realisations) -> Scored:
            scores, in_doubt = self._score(realisations)
            return Scored(scores | score_new_rule(realisations).scores, in_doubt)

        return self._from_parts(new, score)

    def to_dot(self) -> str:
        """Return the priorities as a Graphviz graph, in which an arrow points to the lower rank."""
        return priorities_to_dot(self.priorities)

    def draw(self, path: StrPath) -> None:
        """Save a picture of the priorities.

        Args:
            path: The file, whose name ends in `.svg`, `.png`, `.pdf` or `.dot`.
        """
        require_path("path", path)
        draw(self.to_dot(), path)

    def _repr_html_(self) -> str:
        from reasoner.io import notebook

        return notebook.page(notebook.text(repr(self)), notebook.picture(self.to_dot()))

    def __repr__(self) -> str:
        return f"<Rulebook of {', '.join(self.rules)}>"

    @classmethod
    def _from_parts(cls, priorities: Priorities, score: Scorer) -> Self:
        """Make a rulebook from priorities and a scorer that are already checked."""
        book = cls.__new__(cls)
        book.priorities = priorities
        book._score = score
        return book

    def _scores_with_warning(self, realisations: Iterable[object]) -> dict[str, Scores]:
        """Return each rule's scores, and warn of any in doubt, for results that cannot say so."""
        scores, in_doubt = self._scored(realisations)
        for rule, column in in_doubt.items():
            if column.any():
                how_many = count(int(column.sum()), "realisation")
                where = f"{how_many}, first at index {column.argmax()}"
                warnings.warn(f"the score of `{rule}` is in doubt for {where}", stacklevel=3)
        return scores

    def _scored(self, realisations: Iterable[object]) -> Scored:
        """Check that a user gave a non-empty sequence or table of realisations, and score them."""
        help = "give a list of them, or a DataFrame with a row for each"
        require_type(realisations, Iterable, "several realisations", help)
        if isinstance(realisations, Mapping):
            help = "pass `list(realisations.values())`; results are positions in that list"
            raise RulebookError("the realisations must be a sequence, not a mapping", help)
        if not isinstance(realisations, np.ndarray | pd.DataFrame):
            realisations = list(realisations)
        if not len(realisations):
            raise RulebookError("there is nothing to rank: there are no realisations")
        return self._score(realisations)


def _pairs(chains: Chains) -> list[Pair]:
    """Return each pair of neighbours in each chain: (a, b, c) gives (a, b) and (b, c)."""
    message = 'priorities are a list of tuples of rules, as in `[("a", "b")]`'
    if not isinstance(chains, Iterable):
        raise RulebookError(message)
    chains = list(chains)
    if any(isinstance(chain, str) or not isinstance(chain, Iterable) for chain in chains):
        raise RulebookError(message)
    return [pair for chain in chains for pair in pairwise(chain)]


def _refusal(operation: str, cause: str, help: str | None = None) -> RulebookError:
    """Return the error for an operation, such as "refine", whose condition is not met."""
    return RulebookError(f"cannot {operation}: {cause}", help)
