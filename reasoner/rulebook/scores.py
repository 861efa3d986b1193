"""Realisations, to a table of violations: a row for each, and a column for each rule."""

from collections.abc import Callable, Iterable, Mapping, Sequence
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
Rule = Callable[[Any], float]


class Scored(NamedTuple):
    """Each rule's column of `scores`; and for norms, a column of which are `in_doubt`."""

    scores: dict[str, Scores]
    in_doubt: Mapping[str, NDArray[np.bool_]] = {}


Scorer = Callable[[Any], Scored]  # it takes a sequence or a DataFrame of realisations


def by_functions(rules: Mapping[str, Rule]) -> Scorer:
    def score(realisations: Any) -> Scored:
        is_frame = isinstance(realisations, pd.DataFrame)
        each = realisations.to_dict("records") if is_frame else realisations
        return Scored({name: checked(name, list(map(rule, each))) for name, rule in rules.items()})

    return score


def as_given(rules: Sequence[str]) -> Scorer:
    """Each realisation is its own scores: by name, or in the order of `rules`."""

    def score(realisations: Any) -> Scored:
        if isinstance(realisations, pd.DataFrame):
            places = match_columns(list(realisations.columns), rules)
            columns: Any = [realisations.iloc[:, places[rule]].to_numpy() for rule in rules]
        elif getattr(realisations, "shape", ())[1:] == (len(rules),):
            columns = realisations.T
        else:
            columns = list(zip(*(_in_order(one, rules) for one in realisations), strict=True))
        return Scored({x: checked(x, column) for x, column in zip(rules, columns, strict=True)})

    return score


def _in_order(scores: Any, rules: Sequence[str]) -> Sequence[Any]:
    if isinstance(scores, Mapping | pd.Series):
        named = {str(name): score for name, score in scores.items()}
        if missing := [rule for rule in rules if rule not in named]:
            raise RulebookError(f"a realisation has no score for {listing(missing)}")
        return [named[rule] for rule in rules]
    if isinstance(scores, str) or not isinstance(scores, Iterable) or len([*scores]) != len(rules):
        raise RulebookError(f"a realisation here is {len(rules)} scores, for {listing(rules)}")
    return list(scores)


def by_judge(judge: Judge, rules: Sequence[str]) -> Scorer:
    """A realisation is a situation's facts, or a trajectory of them, whose costs add up."""

    def of_rows(rows: pd.DataFrame, closed: bool) -> Any:
        """For each rule and row: the cost, and then whether it is in doubt."""
        parts = [
            [[batch.costs[x] for x in rules], [batch.rows_in_doubt(x) for x in rules]]
            for _, batch, *_ in judge.findings(rows, closed=closed)
        ]
        return np.concatenate(parts, axis=2)

    def of_one(realisation: Any) -> Any:
        if isinstance(realisation, pd.DataFrame):
            return of_rows(realisation, closed=True).sum(axis=2)
        is_list = isinstance(realisation, list | tuple) and realisation
        steps = realisation if is_list and not isinstance(realisation[0], str) else [realisation]
        take = judge.simulated_monitor() if judge.has_history else judge
        verdicts = list(map(take, steps))
        costs, doubts = [x.costs for x in verdicts], {n for x in verdicts for n in x.in_doubt}
        if isinstance(take, Monitor):  # a trajectory is complete
            costs += ({duty.norm: duty.cost} for duty in take.close())
        return [sum(one.get(x, 0.0) for one in costs) for x in rules], [x in doubts for x in rules]

    def score(realisations: Any) -> Scored:
        if isinstance(realisations, pd.DataFrame):
            costs, doubts = of_rows(realisations, closed=False)
        else:
            costs, doubts = np.array(list(map(of_one, realisations))).transpose(1, 2, 0)
        return Scored(*(dict(zip(rules, one, strict=True)) for one in (costs, doubts > 0)))

    return score


def checked(rule: str, scores: Any) -> Scores:
    """A rule's scores as floats, each 0 or more."""
    if not (isinstance(scores, np.ndarray) and scores.dtype.kind in "biuf"):
        for place, score in enumerate(scores):
            if not isinstance(score, Real | np.bool_):
                raise _refusal(rule, place, f"`{str(score)[:60]}`, a {type(score).__name__}")
        scores = list(map(nearest_float, scores))
    floats = np.asarray(scores, np.float64)
    if not (floats >= 0).all():
        place = int(np.argmin(floats >= 0))
        raise _refusal(rule, place, "NaN" if np.isnan(floats[place]) else f"{floats[place]:g}")
    return floats


def _refusal(rule: str, place: int, score: str) -> RulebookError:
    return RulebookError(
        f"rule `{rule}` scores {score} on the realisation at index {place}",
        "a violation is a number that is 0 or more",
    )


def levels(scores: Scores) -> NDArray[np.int32]:
    """Each score's place among the distinct rounded ones.

    >>> levels(np.array([0.1 + 0.2, 7, 0.3, 0])).tolist()
    [1, 2, 1, 0]
    """
    distinct, places = np.unique(scores, return_inverse=True)
    rises = np.ones(len(distinct), np.int32)
    for close in np.flatnonzero(distinct[1:] * (1 - 1e-10) <= distinct[:-1]).tolist():
        rises[close + 1] = rounded(distinct[close]) != rounded(distinct[close + 1])
    return np.asarray(np.cumsum(rises, dtype=np.int32)[places] - 1)
