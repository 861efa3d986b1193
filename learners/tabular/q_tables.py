"""The arrays that a learner fills. A row is an observation with a memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from learners.jit import compiled
from learners.objectives import DOUBT, GOALS, REWARD, VIOLATIONS, Objectives
from learners.tabular.selection import ADAPTIVE, DELTA, STRICT

GOAL_TOLERANCE = 0.1

_F = np.float64
# For each row and action: its mean `reward` and last `successor`, and whether that ever `varies`.
# `recent` counts the tries since the gains were last forgotten. `link` starts its list of links.
# `violating` counts the tries that count against a bound on the risk, here and in a link.
# It `contends` if more tries could show that it is the safest, or that it is not.
PAIR = np.dtype(
    [
        *((name, _F) for name in ("tries", "recent", "novelty", "reward", "violating")),
        *((name, np.int64) for name in ("successor", "link")),
        *((name, np.bool_) for name in ("varies", "open", "passes", "contends")),
    ],
    align=True,
)
# For each row, action and channel: its `value`, and the `mean` of what the step itself gave.
ESTIMATE = np.dtype([("value", _F), ("mean", _F)])
# For each channel. `span` is its largest value so far. `stale` says that it has counted on an
# action which was later ruled out. Its sources run from `first` to `end`.
CHANNEL = np.dtype(
    [
        *((name, np.int64) for name in ("kind", "rule", "stale", "first", "end")),
        *((name, _F) for name in ("tolerance", "discount", "span")),
    ]
)
# A source of cost is a norm, or a channel against avoidance. For each row, action and source: the
# `mean` cost of a try, and the number of tries that had one.
HAZARD = np.dtype([("mean", _F), ("strikes", _F)])
# For each transition that was seen: how often a `pair`, numbered row by row, led to the row
# `successor`; and that pair's `next` link. Link 0 ends a list, and its `count` is of the others.
LINK = np.dtype([(name, np.int64) for name in ("pair", "successor", "count", "violating", "next")])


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
    links: NDArray[Any]
    channels: NDArray[Any]


@compiled
def step_size(tries: float, floor: float = 0.02) -> float:
    """The learning rate after this many tries: 1 at first, and falling to `floor`."""
    return max(floor, 10 / (9 + tries))


def channels_for(
    objectives: Objectives, rule: int, tolerance: float, discount: float
) -> NDArray[Any]:
    channels = np.zeros(len(objectives.channels), CHANNEL)
    channels["kind"], channels["discount"], channels["rule"] = objectives.channels, discount, rule
    channels["end"] = np.cumsum(objectives.sources)
    channels["first"] = channels["end"] - objectives.sources
    for channel in channels:
        own = {
            VIOLATIONS: (rule, tolerance),
            DOUBT: (rule, tolerance),
            GOALS: (DELTA, GOAL_TOLERANCE),
        }
        if rule != ADAPTIVE:
            channel["rule"], channel["tolerance"] = own.get(channel["kind"], (STRICT, 0))
        if channel["kind"] == GOALS:  # a goal is worth as much late as early
            channel["discount"] = 1.0
    return channels


@contextmanager
def ignoring_violations(channels: NDArray[Any]) -> Iterator[None]:
    """In the block, violations and doubt are still counted, but rule out no action."""
    before, are_violations = channels.copy(), np.isin(channels["kind"], (VIOLATIONS, DOUBT))
    channels["rule"][are_violations], channels["tolerance"][are_violations] = DELTA, np.inf
    try:
        yield
    finally:
        channels[["rule", "tolerance"]] = before[["rule", "tolerance"]]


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
        np.zeros(1, LINK),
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
    for old, room in zip(tables[:-2], new[:-2], strict=True):
        room[: len(old)] = old[: len(room)]
    return new._replace(links=tables.links)


def with_spare_links(tables: Tables, spare: int) -> Tables:
    """The same tables, with room for just this many more links."""
    used = tables.links[: tables.links["count"][0] + 1]
    return tables._replace(links=np.concatenate([used, np.zeros(spare, LINK)]))


@compiled
def plans(t: Tables) -> bool:
    """Whether the values come from planning on counts, and not from Q-learning."""
    return bool(t.channels[-1].rule == ADAPTIVE)
