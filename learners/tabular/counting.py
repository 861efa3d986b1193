"""Counting what each action did: where it led, and what it cost.

A *row* is an observation with a memory, and a *channel* is one objective. A *link* counts one
transition. A *source* of cost is a single norm, or a channel against avoidance. `q_tables`
describes the arrays. An *event* is a step's verdict as an array of numbers.

`tables.pairs` has a record for each row and action, whose `link` starts its list of links.
`tables.hazards` has one for each source too, with its mean cost and its `strikes`: the tries that
had a cost. A channel's sources run from its `first` up to its `end`. A *rank* is a group of norms
of equal priority.
"""

from learners.jit import compiled
from learners.objectives import COSTS, DOUBT, VIOLATIONS, Event
from learners.tabular.q_tables import Tables


@compiled
def count_successor(tables: Tables, row: int, action: int, next_row: int, violates: bool) -> None:
    """Count a transition in the action's linked list. There must be a spare link for a new one."""
    links = tables.links
    pair = tables.pairs[row, action]
    link = pair.link
    while link and links[link].successor != next_row:
        link = links[link].next
    if not link:
        links[0].count += 1  # link 0 counts the links in use
        link = links[0].count
        links[link].pair = row * tables.pairs.shape[1] + action
        links[link].successor = next_row
        links[link].next = pair.link
        pair.link = link
    links[link].count += 1
    links[link].violating += violates


@compiled
def count_gain(tables: Tables, row: int, action: int, k: int, gain: float, event: Event) -> None:
    """Update an action's running means with a step's `gain` in channel `k`, and in its sources.

    A cost is a negative gain. The try must have been counted already.
    """
    channel = tables.channels[k]
    estimate = tables.estimates[row, action, k]
    tries = tables.pairs[row, action].tries
    if not gain and not estimate.mean:  # by far the commonest case
        return
    estimate.mean += (gain - estimate.mean) / tries
    first_norm = COSTS  # in an event, the norms' costs follow those of the ranks
    for other in range(len(tables.channels)):
        first_norm += _is_rank(tables.channels[other].kind)
    for source in range(channel.first, channel.end):
        cost = event[first_norm + source] if gain and _is_rank(channel.kind) else -gain
        hazard = tables.hazards[row, action, source]
        hazard.mean += (cost - hazard.mean) / tries
        hazard.strikes += cost > 0


@compiled
def _is_rank(kind: int) -> bool:
    """Whether a channel of this kind is for the violations or the doubt of a rank of norms."""
    return kind in (VIOLATIONS, DOUBT)
