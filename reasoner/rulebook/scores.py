"""Scoring realisations: how much each one violates each rule.

A *realisation* is one outcome to rank. A *score* is a number that is 0 or more, and lower is
better. A norm's score is *in doubt* if it could change, as where a reading is missing. A *scorer*
takes many realisations, and returns a column of scores for each rule.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from norms_dsl.diagnostics import listing
from norms_dsl.numbers import nearest_float
from reasoner.core.priorities.comparison import rounded
from reasoner.errors import RulebookError
from reasoner.history.monitor.monitor import Monitor
from reasoner.judge import Judge
from reasoner.tables.headers import match_columns

Scores = NDArray[np.float64]
Rule = Callable[[Any], float]  # a user's function, from one realisation to its score
Realisations = list[object] | NDArray[np.generic] | pd.DataFrame  # an item or a row for each


class Scored(NamedTuple):
    """The result of a scorer. Each column has an entry for every realisation.

    Attributes:
        scores: A column of scores for each rule.
        in_doubt: For each rule that is a norm, a column that says which scores are in doubt.
    """

    scores: dict[str, Scores]
    in_doubt: Mapping[str, NDArray[np.bool_]] = {}


Scorer = Callable[[Realisations], Scored]


def by_functions(rules: Mapping[str, Rule]) -> Scorer:
    """Return a scorer that calls each rule's function. A DataFrame's rows are passed as dicts."""
    for name, rule in rules.items():
        if not callable(rule):
            message = f"rule `{name}` needs a function, but got `{type(rule).__name__}`"
            raise RulebookError(message, "give a function from a realisation to its score")

    def score(realisations: Realisations) -> Scored:
        items: Iterable[object] = realisations
        if isinstance(realisations, pd.DataFrame):
            items = realisations.to_dict("records")
        return Scored(
            {name: checked_scores(name, list(map(rule, items))) for name, rule in rules.items()}
        )

    return score


def as_given(rules: Sequence[str]) -> Scorer:
    """Return a scorer for realisations that are their own scores, by name or in `rules`' order."""

    def score(realisations: Realisations) -> Scored:
        columns: Iterable[Collection[object]]
        if isinstance(realisations, pd.DataFrame):
            places = match_columns(list(realisations.columns), rules)
            columns = [realisations.iloc[:, places[rule]].to_numpy() for rule in rules]
        elif isinstance(realisations, np.ndarray) and realisations.shape[1:] == (len(rules),):
            columns = realisations.T
        else:
            rows = [_scores_in_order(realisation, rules) for realisation in realisations]
            columns = zip(*rows, strict=True)
        by_rule = zip(rules, columns, strict=True)
        return Scored({rule: checked_scores(rule, column) for rule, column in by_rule})

    return score


def _scores_in_order(realisation: object, rules: Sequence[str]) -> list[object]:
    """Return the scores of a realisation that is a mapping or a sequence, in `rules`' order."""
    if isinstance(realisation, Mapping | pd.Series):
        named = {str(name): score for name, score in realisation.items()}
        if missing := [rule for rule in rules if rule not in named]:
            raise RulebookError(f"a realisation has no score for {listing(missing)}")
        return [named[rule] for rule in rules]
    if isinstance(realisation, Iterable) and not isinstance(realisation, str):
        scores = list(realisation)
        if len(scores) == len(rules):
            return scores
    raise RulebookError(f"a realisation here is {len(rules)} scores, for {listing(rules)}")


def by_judge(judge: Judge, rules: Sequence[str]) -> Scorer:
    """Return a scorer whose scores are the costs of the judge's norms named in `rules`.

    A realisation is the facts of one situation, or a trajectory of them, whose costs add up.
    """

    def score(realisations: Realisations) -> Scored:
        if isinstance(realisations, pd.DataFrame):
            costs, doubts = _judge_rows(judge, rules, realisations, closed=False)
        else:
            judged = [_judge_realisation(judge, rules, realisation) for realisation in realisations]
            costs = np.array([own_costs for own_costs, _ in judged], np.float64).T
            doubts = np.array([own_doubts for _, own_doubts in judged]).T
        return Scored(dict(zip(rules, costs, strict=True)), dict(zip(rules, doubts, strict=True)))

    return score


def _judge_rows(
    judge: Judge, rules: Sequence[str], rows: pd.DataFrame, closed: bool
) -> tuple[Scores, NDArray[np.bool_]]:
    """Return the costs of a table's rows, and which are in doubt, each indexed by [rule, row].

    If `closed`, the table's cases are complete, so duties that are open at its end are missed.
    """
    costs = []
    doubts = []
    for findings in judge.findings(rows, closed=closed):
        costs.append([findings.batch.costs[rule] for rule in rules])
        doubts.append([findings.batch.rows_in_doubt(rule) for rule in rules])
    return np.concatenate(costs, axis=1, dtype=np.float64), np.concatenate(doubts, axis=1) > 0


def _judge_realisation(
    judge: Judge, rules: Sequence[str], realisation: Any
) -> tuple[list[float], list[bool]]:
    """Return each rule's total cost for one realisation, and whether each is in doubt.

    The realisation is one situation's facts, or a trajectory as a list of facts or a DataFrame.
    """
    if isinstance(realisation, pd.DataFrame):
        row_costs, row_doubts = _judge_rows(judge, rules, realisation, closed=True)
        return list(row_costs.sum(axis=1)), [bool(doubts.any()) for doubts in row_doubts]
    # An empty list, or a list of strings, is the true flags of one situation.
    is_sequence = isinstance(realisation, list | tuple)
    is_trajectory = is_sequence and realisation and not isinstance(realisation[0], str)
    steps = realisation if is_trajectory else [realisation]

    judge_step = judge.simulated_monitor() if judge.has_history else judge
    verdicts = list(map(judge_step, steps))
    charges = [verdict.costs for verdict in verdicts]
    if isinstance(judge_step, Monitor):  # a trajectory is complete, so its open duties are missed
        charges += ({duty.norm: duty.cost} for duty in judge_step.close())
    in_doubt = {norm for verdict in verdicts for norm in verdict.in_doubt}
    totals = [sum(costs.get(rule, 0.0) for costs in charges) for rule in rules]
    return totals, [rule in in_doubt for rule in rules]


def checked_scores(rule: str, scores: Collection[Any]) -> Scores:
    """Return a rule's scores as floats. Raise `RulebookError` unless each is 0 or more."""
    if not (isinstance(scores, np.ndarray) and scores.dtype.kind in "biuf"):
        for index, score in enumerate(scores):
            if not isinstance(score, Real | np.bool_):
                raise _bad_score(rule, index, f"`{str(score)[:60]}`, a {type(score).__name__}")
        scores = list(map(nearest_float, scores))
    floats = np.asarray(scores, np.float64)
    if not (floats >= 0).all():
        index = int(np.argmin(floats >= 0))
        raise _bad_score(rule, index, "NaN" if np.isnan(floats[index]) else f"{floats[index]:g}")
    return floats


def _bad_score(rule: str, index: int, shown: str) -> RulebookError:
    return RulebookError(
        f"rule `{rule}` scores {shown} on the realisation at index {index}",
        "a violation is a number that is 0 or more",
    )


def levels(scores: Scores) -> NDArray[np.int32]:
    """Return each score's dense rank, from 0. Scores that are equal once rounded share a rank.

    >>> levels(np.array([0.1 + 0.2, 7, 0.3, 0])).tolist()
    [1, 2, 1, 0]
    """
    distinct, indices = np.unique(scores, return_inverse=True)
    starts_level = np.ones(len(distinct), np.int32)
    # Rounding is slow, so it is done only for neighbours that are close enough to tie.
    for close in np.flatnonzero(distinct[1:] * (1 - 1e-10) <= distinct[:-1]).tolist():
        starts_level[close + 1] = rounded(distinct[close]) != rounded(distinct[close + 1])
    return np.asarray(np.cumsum(starts_level, dtype=np.int32)[indices] - 1)
