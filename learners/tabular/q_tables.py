"""The arrays that a learner fills. A row is an observation with a memory."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from learners.jit import compiled
from learners.objectives import GOALS, REWARD, VIOLATIONS, Objectives
from learners.tabular.selection import ADAPTIVE, DELTA, STRICT

GOAL_TOLERANCE = 0.1

_F = np.float64
# For each row and action: its mean `reward` and last `successor`, and whether that ever `varies`.
# `recent` counts the tries since the gains were last forgotten.
PAIR = np.dtype(
    [
        *((name, _F) for name in ("tries", "recent", "novelty", "reward")),
        ("successor", np.int64),
        *((name, np.bool_) for name in ("varies", "open", "passes")),
    ],
    align=True,
)
# For each row, action and channel. `charge` is the part of `value` that is the step's own cost.
ESTIMATE = np.dtype([("value", _F), ("variance", _F), ("charge", _F)])
# For each channel. `span` is its largest value so far, and `unit` its smallest cost. `stale` says
# that it has counted on an action which was later ruled out. Its sources run from `first` to `end`.
CHANNEL = np.dtype(
    [
        *((name, np.int64) for name in ("kind", "rule", "stale", "first", "end")),
        *((name, _F) for name in ("tolerance", "discount", "span", "unit")),
    ]
)
# A source of cost is a norm, or a channel against avoidance. For each row, action and source:
HAZARD = np.dtype([("mean", _F), ("strikes", _F)])
# For each source, over the steps that measure its background:
BACKGROUND = np.dtype([(name, _F) for name in ("steps", "strikes", "total", "squares")])


class Tables(NamedTuple):
    """All that a tabular agent has learned. The comments above describe the record types.

    `best` holds each row's value in each channel, and last its novelty. `greedy` is each row's
    action.

    `odds`, `blame` and `pardon` go by observation and action. `odds` are the chances of avoiding
    each tracked norm's defeat and of reaching each goal. `blame` has a bit for each norm whose
    exception the action brings about, and `pardon` a bit for each goal that excuses this.
    """

    pairs: NDArray[Any]
    estimates: NDArray[Any]
    hazards: NDArray[Any]
    best: NDArray[np.float64]
    greedy: NDArray[np.int64]
    odds: NDArray[np.float64]
    blame: NDArray[np.int64]
    pardon: NDArray[np.int64]
    backgrounds: NDArray[Any]
    channels: NDArray[Any]


@compiled
def step_size(tries: float, floor: float = 0.02) -> float:
    """The learning rate after this many tries: 1 at first, and falling to `floor`."""
    return max(floor, 10 / (9 + tries))


def channels_for(
    objectives: Objectives, rule: int, tolerance: float, discount: float
) -> NDArray[Any]:
    channels = np.zeros(len(objectives.channels), CHANNEL)
    channels["kind"], channels["discount"] = objectives.channels, discount
    channels["end"], channels["unit"] = np.cumsum(objectives.sources), np.inf
    channels["first"] = channels["end"] - objectives.sources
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
        np.zeros((rows, actions, sum(objectives.sources)), HAZARD),
        np.zeros((rows, len(channels) + 1)),
        np.zeros(rows, np.int64),
        odds,
        np.zeros((observations, actions), np.int64),
        np.zeros((observations, actions, tracked), np.int64),
        np.zeros(sum(objectives.sources), BACKGROUND),
        channels,
    )
    forget_tries(tables)
    return tables


def forget_tries(tables: Tables) -> None:
    """Reset every action to untried."""
    tables.pairs["tries"] = tables.pairs["varies"] = tables.pairs["reward"] = 0
    tables.pairs["passes"] = tables.pairs["open"]
    forget_gains(tables)


def forget_gains(tables: Tables) -> None:
    """Reset the estimates of rewards and goals, and keep those of costs."""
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
