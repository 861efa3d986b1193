"""The adaptive rule: it is strict about costs that can be avoided, and ignores those that cannot.

A fixed tolerance fails both ways. A small one takes the noise of rare, unavoidable violations for
real differences, and the agent stops delivering. A large one accepts any risk below it.

So each norm has a *background*: its cost on the steps that took the action which looked safest
beforehand. An action is charged only what that cannot explain. With no background, and a safe
action at hand, one violation is enough to rule an action out. Norms are measured apart, or the
noise of a heavy one would hide the risk of a light one.
"""

import math

from learners.jit import compiled
from learners.objectives import VIOLATIONS, Event
from learners.tabular.q_tables import Tables, step_size

_RARE = 0.02  # an action that costs more often than this is a hazard, not background
_TRIED = 10  # until then, looking safest says little
_SURE = 4.0  # standard errors
_UNEVEN = 2  # a background may be this many times as strong in some places
_ALIKE = 0.02  # costs that are certain count as equal within this share


@compiled
def excess_cost(t: Tables, row: int, action: int, k: int, cost: float, event: Event) -> float:
    """Note a step's cost. Returns the action's mean cost, less what the backgrounds explain."""
    channel, excess = t.channels[k], 0.0
    for source in range(channel.first, channel.end):
        own = cost
        if cost and channel.kind == VIOLATIONS:
            own = event[len(event) - _norms(t) + source]
        if own:
            channel.unit = min(channel.unit, own)
        excess += _excess(t, row, action, source, own)
    return excess


@compiled
def _norms(t: Tables) -> int:
    count = 0
    for k in range(len(t.channels)):
        count = t.channels[k].end if t.channels[k].kind == VIOLATIONS else count
    return count


@compiled
def _excess(t: Tables, row: int, action: int, source: int, cost: float) -> float:
    background, hazard = t.backgrounds[source], t.hazards[row, action, source]
    tries = t.pairs[row, action].tries
    if not cost and not hazard.mean:  # by far the commonest case
        background.steps += tries > _TRIED
        return 0.0
    if tries > _TRIED and hazard.strikes <= _RARE * tries and _looks_safest(t, row, action, source):
        background.steps += 1
        background.strikes += cost > 0
        background.total += cost
        background.squares += cost * cost
    hazard.mean += (cost - hazard.mean) / tries
    hazard.strikes += cost > 0
    if not background.strikes:
        return float(hazard.mean)
    at_most = (1 + 2 / math.sqrt(background.strikes)) / background.steps  # it is an estimate too
    noise = math.sqrt(at_most * background.squares / tries)
    return float(max(0.0, hazard.mean - _UNEVEN * at_most * background.total - _SURE * noise))


@compiled
def _looks_safest(t: Tables, row: int, action: int, source: int) -> bool:
    mean = t.hazards[row, action, source].mean
    for other in range(t.pairs.shape[1]):
        if t.pairs[row, other].open and t.hazards[row, other, source].mean < mean:
            return False
    return True


@compiled
def allowance(t: Tables, k: int, highest: float) -> float:
    """How far below the best value any action may be: what a false alarm leaves behind."""
    channel, slack = t.channels[k], -_ALIKE * highest
    for source in range(channel.first, channel.end):
        if t.backgrounds[source].strikes:
            slack += channel.unit * t.backgrounds[source].strikes / t.backgrounds[source].steps
    return float(slack)


@compiled
def doubt(t: Tables, row: int, k: int, action: int, top: int) -> float:
    """Where even the `top` action has a cost: how much of the gap to it could be noise."""
    variance = 0.0
    for one in (action, top):
        variance += t.estimates[row, one, k].variance * step_size(t.pairs[row, one].tries + 1) / 2
    return float(min(3 * math.sqrt(variance), -t.estimates[row, top, k].value))
