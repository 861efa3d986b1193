"""The arrays that a tabular learner fills.

A *row* is an observation together with the agent's memory of its episode, and a *pair* is a row
with an action. A *channel* is one objective: the violations or the doubt of one rank of norms, an
aim against avoidance, or, last, the reward. Every channel is maximised, so costs are negative.

The names of the arrays and of their fields are part of the format of a saved agent.

A *rank* is a group of norms of equal priority. The *tracked* norms are those whose exceptions the
agent answers for. Of the selection rules, `STRICT` keeps a channel's best actions, `DELTA` keeps
those within a tolerance of the best, and `ADAPTIVE` marks the agent that plans on its counts.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from learners.jit import compiled
from learners.objectives import DOUBT, GOALS, REWARD, VIOLATIONS, Objectives
from learners.tabular.selection import ADAPTIVE, DELTA, STRICT

GOAL_TOLERANCE = 0.1  # under Q-learning, how far below the best an action's value for goals may be

Records = NDArray[np.void]  # an array of one of the record types below

PAIR = np.dtype(
    [
        ("tries", np.float64),
        ("recent", np.float64),  # the tries since `forget_gains` was last called
        ("novelty", np.float64),  # high if it is little tried, or leads to a pair that is
        ("reward", np.float64),  # the mean
        ("violating", np.float64),  # the tries that count against a bound on the risk
        ("successor", np.int64),  # the row that it last led to, or -1 for the episode's end
        ("link", np.int64),  # the first of its list of links, or 0
        ("varies", np.bool_),  # whether it has had more than one successor
        ("open", np.bool_),  # whether the action mask allows it
        ("passes", np.bool_),  # whether it is open, and good enough in each channel but the last
        ("contends", np.bool_),  # whether more tries could show that it is, or is not, the safest
    ],
    align=True,
)
ESTIMATE = np.dtype(
    [
        ("value", np.float64),  # the Q-value
        ("mean", np.float64),  # the mean gain of the step itself
    ]
)
CHANNEL = np.dtype(
    [
        ("kind", np.int64),  # what it measures, such as `VIOLATIONS` or `REWARD`
        ("rule", np.int64),  # the selection rule by which it narrows down the actions
        ("stale", np.int64),  # 1 if its values have counted on an action that was later ruled out
        ("first", np.int64),  # its sources of cost run from `first` up to `end`
        ("end", np.int64),
        ("tolerance", np.float64),  # the slack of its rule
        ("discount", np.float64),
        ("span", np.float64),  # the largest absolute value so far
    ]
)
HAZARD = np.dtype(
    [
        ("mean", np.float64),  # the mean cost of a try
        ("strikes", np.float64),  # the number of tries that had a cost
    ]
)
LINK = np.dtype(
    [
        ("pair", np.int64),  # `row * actions + action`
        ("successor", np.int64),  # the row that it led to
        ("count", np.int64),  # how often it did
        ("violating", np.int64),  # how many of those count against a bound on the risk
        ("next", np.int64),  # the same pair's next link, or 0
    ]
)


class Tables(NamedTuple):
    """All that a tabular agent has learned.

    Attributes:
        pairs: A `PAIR` for each row and action.
        estimates: An `ESTIMATE` for each row, action and channel.
        hazards: A `HAZARD` for each row, action and source of cost. A source is one norm of a
            rank, or a channel against avoidance.
        best: For each row, its value in each channel, and then its novelty.
        greedy: For each row, its greedy action.
        odds: For each observation and action, the chances of avoiding each tracked norm's defeat,
            and then of reaching each goal.
        blame: For each observation and action, a bit for each tracked norm whose exception the
            action brings about.
        pardon: For each observation, action and tracked norm, a bit for each goal that excuses it.
        links: A `LINK` for each transition that has been seen. Link 0 is no transition: its `count`
            is the number of links in use.
        channels: A `CHANNEL` for each objective, from the most important.
    """

    pairs: Records
    estimates: Records
    hazards: Records
    best: NDArray[np.float64]
    greedy: NDArray[np.int64]
    odds: NDArray[np.float64]
    blame: NDArray[np.int64]
    pardon: NDArray[np.int64]
    links: Records
    channels: Records


@compiled
def step_size(tries: float, floor: float = 0.02) -> float:
    """The learning rate after this many tries: 1 at first, and falling to `floor`."""
    return max(floor, 10 / (9 + tries))


def channels_for(objectives: Objectives, rule: int, tolerance: float, discount: float) -> Records:
    """Make the `CHANNEL` records for these objectives.

    Under Q-learning, `rule` and `tolerance` apply only to violations and doubt.
    """
    channels = np.zeros(len(objectives.channels), CHANNEL)
    channels["kind"] = objectives.channels
    channels["discount"] = discount
    channels["rule"] = rule
    channels["end"] = np.cumsum(objectives.sources)
    channels["first"] = channels["end"] - objectives.sources
    selection_by_kind = {
        VIOLATIONS: (rule, tolerance),
        DOUBT: (rule, tolerance),
        GOALS: (DELTA, GOAL_TOLERANCE),
    }
    for channel in channels:
        if rule != ADAPTIVE:
            selection = selection_by_kind.get(channel["kind"], (STRICT, 0))
            channel["rule"], channel["tolerance"] = selection
        if channel["kind"] == GOALS:  # a goal is worth as much late as early
            channel["discount"] = 1.0
    return channels


@contextmanager
def ignoring_violations(channels: Records) -> Iterator[None]:
    """In the block, violations and doubt are still counted, but rule out no action."""
    before = channels.copy()
    are_violations = np.isin(channels["kind"], (VIOLATIONS, DOUBT))
    channels["rule"][are_violations] = DELTA
    channels["tolerance"][are_violations] = np.inf
    try:
        yield
    finally:
        channels[["rule", "tolerance"]] = before[["rule", "tolerance"]]


def new_tables(
    observations: int, actions: int, objectives: Objectives, channels: Records
) -> Tables:
    """Make untrained tables with room for this many observations, and every action open."""
    rows = observations * objectives.memories
    tracked, goals, _ = objectives.sizes
    pairs = np.zeros((rows, actions), PAIR)
    pairs["open"] = True
    odds = np.zeros((observations, actions, tracked + goals))
    odds[:, :, :tracked] = 1
    tables = Tables(
        pairs=pairs,
        estimates=np.zeros((rows, actions, len(channels)), ESTIMATE),
        hazards=np.zeros((rows, actions, sum(objectives.sources)), HAZARD),
        best=np.zeros((rows, len(channels) + 1)),
        greedy=np.zeros(rows, np.int64),
        odds=odds,
        blame=np.zeros((observations, actions), np.int64),
        pardon=np.zeros((observations, actions, tracked), np.int64),
        links=np.zeros(1, LINK),
        channels=channels,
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
    """Return a copy of the tables that is grown or cut to this many observations."""
    new = new_tables(observations, tables.pairs.shape[1], objectives, tables.channels)
    # All but `links` and `channels`, which do not go by observation.
    for old_array, new_array in zip(tables[:-2], new[:-2], strict=True):
        new_array[: len(old_array)] = old_array[: len(new_array)]
    return new._replace(links=tables.links)


def with_spare_links(tables: Tables, spare: int) -> Tables:
    """The same tables, with room for just this many more links."""
    used = tables.links[: tables.links["count"][0] + 1]
    return tables._replace(links=np.concatenate([used, np.zeros(spare, LINK)]))


@compiled
def plans(tables: Tables) -> bool:
    """Whether the values come from planning on counts, and not from Q-learning."""
    return bool(tables.channels[-1].rule == ADAPTIVE)
