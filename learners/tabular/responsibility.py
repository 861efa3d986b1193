"""Which actions bring an exception about (Definition 22 of the thesis), and which are pardoned.

The thesis is Alcaraz's, on π-NoCCHIO. An *exception* defeats a norm, so that breaking it is no
violation. The *tracked* norms are those whose exceptions the agent answers for. An action is
*blamed* if it makes such an exception likelier than another action would, and is *pardoned* if it
is needed for a goal.

Both follow from two kinds of *odds*, which are probabilities under the best play: for each tracked
norm, that it is never defeated (the thesis's Q_D, plus 1); and then for each goal, that it is
reached with full compliance. An *event* is a step's verdict as an array of numbers.

In an event, `BROKEN` and `EXCUSED` index sets of bits for the tracked norms that were not kept, and
that were defeated or undecided. `REACHED` indexes the bits of the goals reached, and `COUNT` the
number of violations. A *row* is an observation with the agent's memory, which is always 0 here. An
action is `open` if the mask allows it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from learners.jit import compiled
from learners.objectives import BROKEN, COUNT, EXCUSED, REACHED, Event, Objectives
from learners.tabular.q_tables import Tables, step_size
from learners.tabular.update import count_try, refresh, row_of
from reasoner.gym import Model
from reasoner.gym.mdp.transitions import Floats

_LEARNED_TOLERANCE = 0.05  # learned odds that differ by less are taken to be equal
WELL_TRIED = 100  # the tries after which learned odds of 1 are taken to be exact
ROUNDING = 1e-10

Bits = NDArray[np.int64]


@compiled
def _odds_after(k: int, tracked: int, event: Event, terminated: bool, onward: float) -> float:
    """Return the odds with index `k` for one step, given the odds `onward` from its next state.

    Indices below `tracked` are for norms, and the rest are for goals.
    """
    if k < tracked:
        if int(event[EXCUSED]) >> k & 1:
            return 0.0
        return 1.0 if terminated else onward
    if event[BROKEN] or event[COUNT]:  # compliance is no longer full
        return 0.0
    if int(event[REACHED]) >> (k - tracked) & 1:
        return 1.0
    return 0.0 if terminated else onward


@compiled
def survey(
    tables: Tables,
    tracked: int,
    observation: int,
    action: int,
    event: Event,
    next_observation: int,
    terminated: bool,
) -> None:
    """Update the learned odds with one step between two numbered observations, by Q-learning.

    No rewards or costs are learned, so novelty alone steers the agent meanwhile.
    """
    row = row_of(tables, observation, 0)
    next_row = row_of(tables, next_observation, 0)
    count_try(tables, row, action, 0.0, next_row, terminated)
    rate = step_size(tables.pairs[row, action].tries, 0.0)
    for k in range(tables.odds.shape[2]):
        onward = -1.0
        for other in range(tables.pairs.shape[1]):
            if tables.pairs[next_row, other].open and tables.pairs[next_row, other].tries:
                onward = max(onward, tables.odds[next_observation, other, k])
        if onward < 0:  # nothing has been tried there
            onward = 1.0 if k < tracked else 0.0
        target = _odds_after(k, tracked, event, terminated, onward)
        tables.odds[observation, action, k] += rate * (target - tables.odds[observation, action, k])
    refresh(tables, row)


def exact_odds(model: Model, objectives: Objectives, sweeps: int) -> Floats:
    """Compute all the odds for each state and action of a model, over `sweeps` steps."""
    tracked, goals, _ = objectives.sizes
    events = objectives.events(model.verdicts)
    odds = np.zeros((*model.masks.shape, tracked + goals))
    for k in range(tracked + goals):
        odds[:, :, k] = _solve_odds(model, events, k, tracked, sweeps)
    return odds


def _solve_odds(model: Model, events: Floats, k: int, tracked: int, sweeps: int) -> Floats:
    """Compute the odds with index `k` for each state and action, by backward induction."""
    when_time_is_up = float(k < tracked)  # no norm is defeated any more, and no goal is reached

    def by_transition(terminated: bool, onward: float) -> Floats:
        by_verdict = [_odds_after(k, tracked, event, terminated, onward) for event in events]
        return np.array(by_verdict)[model.verdict]

    def best_play(action_odds: Floats) -> Floats:
        best: Floats = action_odds.max(axis=1, where=model.masks, initial=0)
        best[model.out_of_time] = when_time_is_up
        return best

    # A step's odds are linear in those that follow it: a gain, plus a discount times those.
    if_lost = by_transition(terminated=False, onward=0.0)
    if_sure = by_transition(terminated=False, onward=1.0)
    return model.table.backward_induction(
        values=np.full(len(model.masks), when_time_is_up),
        choose=best_play,
        steps=sweeps,
        gains=np.where(model.terminated, by_transition(terminated=True, onward=0.0), if_lost),
        discount=np.where(model.terminated, 0, if_sure - if_lost),
    )


def assign_blame(
    odds: Floats, tries: NDArray[np.number[Any]], objectives: Objectives
) -> tuple[Bits, Bits]:
    """Find the actions that bring about each tracked norm's exception, and their pardons.

    Lex-O pardons a step for a goal that can be reached after it with full compliance, but not
    after any action that is less likely to bring the exception about. As the thesis prints it,
    any harmless step earns a pardon.

    Learned odds are compared with a tolerance, unless a well-tried action has always avoided the
    exception: a small chance of it can be taken again and again.

    Args:
        odds: The odds of each state and action.
        tries: How often each was tried, or infinity for exact odds. An untried one is not blamed.
        objectives: The tracked norms, the goals, and the kind of agent.

    Returns:
        For each state and action, a bit for each norm that it is blamed for; and for each state,
        action and norm, a bit for each goal that pardons it.
    """
    tracked, goals, _ = objectives.sizes
    known = tries > 0
    tolerance = ROUNDING if np.isinf(tries).any() else _LEARNED_TOLERANCE
    odds = np.where(known[:, :, None], odds, -1.0)
    blame = np.zeros(known.shape, np.int64)
    pardon = np.zeros((*known.shape, tracked), np.int64)
    for norm in range(tracked):
        avoids = odds[:, :, norm]
        certain = ((avoids == 1) & (tries >= WELL_TRIED)).any(axis=1, keepdims=True)
        margin = np.where(certain, ROUNDING, tolerance)
        blame |= (known & (avoids < avoids.max(axis=1, keepdims=True) - margin)) << norm
        if objectives.avoidance != "lex-o":
            continue
        for action in range(known.shape[1]):
            better = avoids > avoids[:, [action]] + margin
            for goal in range(goals):
                reaches = odds[:, :, tracked + goal]
                otherwise = np.where(better, reaches, 0).max(axis=1)
                pardon[:, action, norm] |= (reaches[:, action] > otherwise + tolerance) << goal
    return blame, pardon
