"""The best realisations, and the fronts behind them. Memory grows only as the table does.

Sorted lexicographically, with the highest rules first, a realisation comes after all that beat it.
"""

from bisect import bisect_left
from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray

from reasoner.core.priorities.order import Priorities
from reasoner.rulebook.scores import Scores, levels

Levels = NDArray[np.int32]  # a line for each rule, and a column for each realisation
Beats = Callable[[Levels, Levels], NDArray[np.bool_]]
Progress = Callable[[float], None]


def number_fronts(
    priorities: Priorities,
    scores: Mapping[str, Scores],
    limit: int | None = None,
    progress: Progress = lambda share: None,
) -> NDArray[np.intp]:
    """Each realisation's front, from 0. All those behind the first `limit` fronts get `limit`."""
    columns = {rule: levels(scores[rule]) for rule in priorities.places}
    rules = [rule for rule, column in columns.items() if column.any()] or list(columns)[:1]
    table = np.array([columns[rule] for rule in rules])
    order = np.lexsort(table[::-1])
    table = table.take(order, axis=1)
    is_new = np.concatenate([[True], np.any(table[:, 1:] != table[:, :-1], axis=0)])
    table = table.compress(is_new, axis=1)

    over = np.array([[priorities.outranks(high, low) for high in rules] for low in rules], "f4")

    def beats(winners: Levels, losers: Levels) -> NDArray[np.bool_]:
        """Of distinct realisations, one wins if each of its losses is under one of its wins."""
        excused = over @ (winners < losers).astype(np.float32) > 0
        return np.asarray(~((winners > losers) & ~excused).any(axis=0))

    fronts = (
        _place(table, beats, progress) if limit is None else _peel(table, beats, limit, progress)
    )
    numbers = np.empty(len(order), np.intp)
    numbers[order] = fronts[np.cumsum(is_new) - 1]
    return numbers


def _peel(table: Levels, beats: Beats, limit: int, progress: Progress) -> NDArray[np.intp]:
    """The first that is left is unbeaten; strike out all that it beats. Quick for a few fronts."""
    fronts = np.full(table.shape[1], limit)
    for front in range(limit):
        places = np.flatnonzero(fronts == limit)
        left = table.take(places, axis=1)
        if not len(places):
            break
        while len(places):
            fronts[places[0]] = front
            winner, left, places = left[:, :1], left[:, 1:], places[1:]
            if (beaten := beats(winner, left)).any():
                left, places = left.compress(~beaten, axis=1), places[~beaten]
            progress((front + 1 - len(places) / len(fronts)) / limit)
    return fronts


def _place(table: Levels, beats: Beats, progress: Progress) -> NDArray[np.intp]:
    """Put each in the first front where none beats it (Zhang et al.'s ENS, by bisection)."""
    members: list[Levels] = []
    fronts = np.empty(table.shape[1], np.intp)
    for place in range(len(fronts)):
        one = table[:, place : place + 1]
        front = len(members)
        if members and not beats(members[-1], one).any():
            front = bisect_left(members, True, hi=front - 1, key=lambda f: not beats(f, one).any())
            members[front] = np.hstack([members[front], one])
        else:
            members.append(one)
        fronts[place] = front
        if not place % 256:
            progress(place / len(fronts))
    return fronts
