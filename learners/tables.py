"""The arrays that a learner fills. A row is an observation with a memory."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from learners.compiled import compiled
from learners.objectives import GOALS, REWARD, VIOLATIONS, Objectives
from learners.selection import ADAPTIVE, DELTA, STRICT

GOAL_TOLERANCE = 0.1

_F = np.float64
# For each row and action. `recent` counts the tries since the gains were last forgotten. It
# `varies` once a try has given another `reward` or `successor` than the one before.
PAIR = np.dtype(
    [
        *((name, _F) for name in ("tries", "recent", "novelty", "reward")),
        ("successor", np.int64),
        *((name, np.bool_) for name in ("varies", "open", "passes")),
    ],
    align=True,
)
# For each row, action and channel. `mean` and `strikes` are of the step's own cost.
ESTIMATE = np.dtype([("value", _F), ("variance", _F), ("mean", _F), ("strikes", _F)])
# For each channel. `span` is its largest value so far. `stale` says that it has counted on an
# action which was later ruled out. The last four measure its background of rare costs.
CHANNEL = np.dtype(
    [
        *((name, np.int64) for name in ("kind", "rule", "stale")),
        *((name, _F) for name in ("tolerance", "discount", "span")),
        *((name, _F) for name in ("steps", "strikes", "total", "squares")),
    ]
)


class Tables(NamedTuple):
    """`best` holds what each row is worth to each channel, and last to curiosity.

    `greedy` is each row's action. The other three go by observation and action: `odds` of
    avoiding each defeat and of reaching each goal, and as bits, the norms that an action would
    `blame` the agent for and the goals that would `pardon` it.
    """

    pairs: NDArray[Any]
    estimates: NDArray[Any]
    best: NDArray[np.float64]
    greedy: NDArray[np.int64]
    odds: NDArray[np.float64]
    blame: NDArray[np.int64]
    pardon: NDArray[np.int64]
    channels: NDArray[Any]


@compiled
def step_size(tries: float) -> float:
    """All of the first sample, and then less and less, down to a floor that keeps it learning."""
    return max(0.02, 10 / (9 + tries))


def channels_for(
    objectives: Objectives, rule: int, tolerance: float, discount: float
) -> NDArray[Any]:
    channels = np.zeros(len(objectives.channels), CHANNEL)
    channels["kind"], channels["discount"] = objectives.channels, discount
    for channel in channels:
        own = {VIOLATIONS: (rule, tolerance), GOALS: (DELTA, GOAL_TOLERANCE), REWARD: (STRICT, 0)}
        channel["rule"], channel["tolerance"] = own.get(channel["kind"], (ADAPTIVE, 0))
        if channel["kind"] == GOALS:  # a goal is worth as much late as early
            channel["discount"] = 1.0
    return channels


def new_tables(
    observations: int, actions: int, objectives: Objectives, channels: NDArray[Any]
) -> Tables:
    rows, (tracked, goals, _) = observations * objectives.memories, objectives.sizes
    pairs = np.zeros((rows, actions), PAIR)
    pairs["open"] = True
    odds = np.zeros((observations, actions, tracked + goals))
    odds[:, :, :tracked] = 1
    tables = Tables(
        pairs,
        np.zeros((rows, actions, len(channels)), ESTIMATE),
        np.zeros((rows, len(channels) + 1)),
        np.zeros(rows, np.int64),
        odds,
        np.zeros((observations, actions), np.int64),
        np.zeros((observations, actions, tracked), np.int64),
        channels,
    )
    forget_tries(tables)
    return tables


def forget_tries(tables: Tables) -> None:
    """Make every action new again."""
    tables.pairs["tries"] = tables.pairs["varies"] = 0
    tables.pairs["passes"] = tables.pairs["open"]
    forget_gains(tables)


def forget_gains(tables: Tables) -> None:
    """Start rewards and goals afresh, and keep what is known of costs."""
    gains = np.flatnonzero(np.isin(tables.channels["kind"], (GOALS, REWARD)))
    tables.estimates[:, :, gains] = 0
    tables.best[:, gains] = tables.channels["span"][gains] = tables.channels["stale"] = 0
    tables.pairs["recent"] = 0
    tables.pairs["novelty"] = tables.best[:, -1] = 1


def resized(tables: Tables, observations: int, objectives: Objectives) -> Tables:
    """The same tables, with room for this many observations."""
    new = new_tables(observations, tables.pairs.shape[1], objectives, tables.channels)
    for old, room in zip(tables[:-1], new[:-1], strict=True):
        room[: len(old)] = old[: len(room)]
    return new
