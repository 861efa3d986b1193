"""The adaptive rule: strict where costs can be avoided, and deaf to those that cannot.

A fixed tolerance fails both ways. A small one takes the noise of rare, unavoidable violations for
real differences, and the agent stops delivering. A large one accepts any risk below it.

So each channel measures its *background*: the cost of steps that took the action which looked
safest beforehand. An action is charged only what that cannot explain. With no background, and a
safe action at hand, one violation is enough to rule an action out.
"""

import math

from learners.compiled import compiled
from learners.tables import Tables, step_size

_RARE = 0.02  # an action that costs more often than this is a hazard, not background
_TRIED = 10  # until then, looking safest says little
_SURE = 4.0  # standard errors
_BACKGROUND_STEPS = 2  # of slack, for a background that is a little uneven
_ALIKE = 0.02  # costs that are certain count as equal within this share


@compiled
def excess_cost(t: Tables, row: int, action: int, k: int, cost: float) -> float:
    """Note a step's cost. Returns the action's mean cost, less what the background explains."""
    channel, estimate = t.channels[k], t.estimates[row, action, k]
    tries = t.pairs[row, action].tries
    if tries > _TRIED and estimate.strikes <= _RARE * tries and _looks_safest(t, row, action, k):
        channel.steps += 1
        channel.strikes += cost > 0
        channel.total += cost
        channel.squares += cost * cost
    estimate.mean += (cost - estimate.mean) / tries
    estimate.strikes += cost > 0
    mean: float = estimate.mean
    if not channel.strikes or not mean:
        return mean
    at_most = (1 + 2 / math.sqrt(channel.strikes)) / channel.steps  # it is itself an estimate
    noise = math.sqrt(at_most * channel.squares / tries)
    return float(max(0.0, mean - at_most * channel.total - _SURE * noise))


@compiled
def _looks_safest(t: Tables, row: int, action: int, k: int) -> bool:
    mean = t.estimates[row, action, k].mean
    for other in range(t.pairs.shape[1] if mean else 0):
        if t.pairs[row, other].open and t.estimates[row, other, k].mean < mean:
            return False
    return True


@compiled
def allowance(t: Tables, k: int, highest: float) -> float:
    """How far below the best value any action may be."""
    background = t.channels[k].total / max(t.channels[k].steps, 1)
    return float(_BACKGROUND_STEPS * background - _ALIKE * highest)


@compiled
def doubt(t: Tables, row: int, k: int, action: int, top: int) -> float:
    """Where even the `top` action has a cost: how much of the gap to it could be noise."""
    variance = 0.0
    for one in (action, top):
        variance += t.estimates[row, one, k].variance * step_size(t.pairs[row, one].tries + 1) / 2
    return float(min(3 * math.sqrt(variance), -t.estimates[row, top, k].value))
