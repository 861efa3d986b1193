"""Which actions bring an exception about (Definition 22 of the thesis), and which are pardoned.

Both follow from two kinds of odds, under the best play: of never having a norm defeated (the
thesis's Q_D, plus 1), and of reaching a goal with full compliance.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from learners.jit import compiled
from learners.objectives import BROKEN, COUNT, EXCUSED, REACHED, Event, Objectives
from learners.tabular.q_tables import Tables, step_size
from learners.tabular.update import count_try, refresh, row_of
from reasoner.gym import Model

_LEARNED_TOLERANCE = 0.05
WELL_TRIED = 100
ROUNDING = 1e-10

Bits = NDArray[np.int64]


@compiled
def _odds_after(k: int, tracked: int, event: Event, terminated: bool, onward: float) -> float:
    if k < tracked:
        return 0.0 if int(event[EXCUSED]) >> k & 1 else 1.0 if terminated else onward
    if event[BROKEN] or event[COUNT]:
        return 0.0
    return 1.0 if int(event[REACHED]) >> (k - tracked) & 1 else 0.0 if terminated else onward


@compiled
def survey(
    t: Tables, tracked: int, seen: int, action: int, event: Event, next_seen: int, terminated: bool
) -> None:
    """Learn the odds from one step. Novelty alone steers a survey."""
    row, next_row = row_of(t, seen, 0), row_of(t, next_seen, 0)
    count_try(t, row, action, 0.0, next_row, terminated)
    rate = step_size(t.pairs[row, action].tries, 0.0)
    for k in range(t.odds.shape[2]):
        onward = -1.0
        for other in range(t.pairs.shape[1]):
            if t.pairs[next_row, other].open and t.pairs[next_row, other].tries:
                onward = max(onward, t.odds[next_seen, other, k])
        if onward < 0:  # nothing has been tried there
            onward = 1.0 if k < tracked else 0.0
        target = _odds_after(k, tracked, event, terminated, onward)
        t.odds[seen, action, k] += rate * (target - t.odds[seen, action, k])
    refresh(t, row)


def exact_odds(model: Model, objectives: Objectives, sweeps: int) -> NDArray[np.float64]:
    """The odds for each state and action, by value iteration."""
    tracked, goals, _ = objectives.sizes
    events, pairs = objectives.events(model.verdicts), model.pairs
    odds = np.zeros((*model.masks.shape, tracked + goals))
    for k in range(tracked + goals):
        # A step's odds are linear in those that follow it.
        ends, goes_on, sure = (
            np.array([_odds_after(k, tracked, event, *case) for event in events])[model.verdict]
            for case in ((True, 0.0), (False, 0.0), (False, 1.0))
        )
        fixed = np.where(model.terminated, ends, goes_on)
        carried = np.where(model.terminated, 0, sure - goes_on)
        best = np.full(len(odds), float(k < tracked))
        for _ in range(sweeps):
            after = model.probability * (fixed + carried * best[model.successor])
            odds[:, :, k] = np.bincount(pairs, after, model.masks.size).reshape(model.masks.shape)
            best, before = odds[:, :, k].max(axis=1, where=model.masks, initial=0), best
            best[model.out_of_time] = k < tracked
            if np.array_equal(best, before):
                break
    return odds


def assign_blame(
    odds: NDArray[np.float64], tries: NDArray[Any], objectives: Objectives
) -> tuple[Bits, Bits]:
    """For each action that has `tries`: the norms that it answers for, and the pardoning goals.

    Lex-O pardons a step for a goal that can be reached after it with full compliance, but not
    after any action that is less likely to bring the exception about. As the thesis prints it,
    any harmless step earns a pardon.

    Learned odds are compared with a tolerance, unless a well-tried action has always avoided the
    exception: a small chance of it can be taken again and again. Exact odds have infinite tries.
    """
    tracked, goals, _ = objectives.sizes
    known, tolerance = tries > 0, ROUNDING if np.isinf(tries).any() else _LEARNED_TOLERANCE
    odds = np.where(known[:, :, None], odds, -1.0)
    blame = np.zeros(known.shape, np.int64)
    pardon = np.zeros((*known.shape, tracked), np.int64)
    for norm in range(tracked):
        avoids = odds[:, :, norm]
        certain = ((avoids == 1) & (tries >= WELL_TRIED)).any(axis=1, keepdims=True)
        margin = np.where(certain, ROUNDING, tolerance)
        blame |= (known & (avoids < avoids.max(axis=1, keepdims=True) - margin)) << norm
        for action in range(known.shape[1] if objectives.avoidance == "lex-o" else 0):
            better = avoids > avoids[:, [action]] + margin
            for goal in range(goals):
                reaches = odds[:, :, tracked + goal]
                otherwise = np.where(better, reaches, 0).max(axis=1)
                pardon[:, action, norm] |= (reaches[:, action] > otherwise + tolerance) << goal
    return blame, pardon
