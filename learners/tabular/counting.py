"""Counting what each action did: where it led, and what it cost."""

from learners.jit import compiled
from learners.objectives import COSTS, DOUBT, VIOLATIONS, Event
from learners.tabular.q_tables import Tables


@compiled
def count_successor(t: Tables, row: int, action: int, next_row: int, violates: bool) -> None:
    """Count a transition. There must be a spare link, in case it is new."""
    pair = t.pairs[row, action]
    link = pair.link
    while link and t.links[link].successor != next_row:
        link = t.links[link].next
    if not link:
        t.links[0].count += 1
        link = t.links[0].count
        t.links[link].pair, t.links[link].successor = row * t.pairs.shape[1] + action, next_row
        t.links[link].next, pair.link = pair.link, link
    t.links[link].count += 1
    t.links[link].violating += violates


@compiled
def count_gain(t: Tables, row: int, action: int, k: int, gain: float, event: Event) -> None:
    """Count what a step gave channel `k`, in all and source by source."""
    channel, estimate, tries = (
        t.channels[k],
        t.estimates[row, action, k],
        t.pairs[row, action].tries,
    )
    if not gain and not estimate.mean:  # by far the commonest case
        return
    estimate.mean += (gain - estimate.mean) / tries
    first_norm = COSTS
    for other in range(len(t.channels)):
        first_norm += _is_rank(t.channels[other].kind)
    for source in range(channel.first, channel.end):
        cost = event[first_norm + source] if gain and _is_rank(channel.kind) else -gain
        hazard = t.hazards[row, action, source]
        hazard.mean += (cost - hazard.mean) / tries
        hazard.strikes += cost > 0


@compiled
def _is_rank(kind: int) -> bool:
    return kind in (VIOLATIONS, DOUBT)
