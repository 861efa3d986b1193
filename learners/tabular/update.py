"""Lexicographic Q-learning, one step at a time. Every loop calls these functions.

Each channel bootstraps on its best value among the actions that pass the channels above it.
On its own maximum, as the thesis prints it, reward would count on violations that never come.

An agent that plans learns only its rewards in this way, to steer it between plans.

No constant here has the unit of a cost or of a reward, so scaling either changes nothing.
"""

import math

from learners.jit import compiled
from learners.objectives import GOALS, REWARD, RISKY, Event, Sizes, remember, signal
from learners.tabular.counting import count_gain, count_successor
from learners.tabular.q_tables import Tables, plans, step_size
from learners.tabular.selection import cutoff

# Exploration fades over this share of a run: random actions from one rate to the other,
# and the bonus for novelty from this many times the largest value to nothing.
_FADING, _FIRST_EPSILON, _LAST_EPSILON, _CURIOSITY = 0.8, 0.3, 0.1, 3.0
_NOVELTY_DISCOUNT = 0.95
_CONTENDING = (
    0.9  # where the safest action is not yet clear, this share of steps goes to finding it
)


@compiled
def learn(
    t: Tables,
    sizes: Sizes,
    seen: int,
    memory: int,
    action: int,
    reward: float,
    event: Event,
    next_seen: int,
    terminated: bool,
) -> int:
    """Update the tables with one step between two observations. Returns the next memory."""
    after, blamed, new, charged = remember(
        memory, event, t.blame[seen, action], t.pardon[seen, action], sizes
    )
    row, next_row = row_of(t, seen, memory), row_of(t, next_seen, after)
    gain_rate = count_try(t, row, action, reward, next_row, terminated)
    pair, greedy = t.pairs[row, action], t.greedy[row]
    passed = pair.passes
    pair.violating += event[RISKY] > 0
    if not terminated:
        count_successor(t, row, action, next_row, event[RISKY] > 0)
    for k in range(len(t.channels)):
        channel, estimate = t.channels[k], t.estimates[row, action, k]
        gain = signal(channel.kind, k, event, reward, blamed, new, charged)
        future = 0.0 if terminated else channel.discount * t.best[next_row, k]
        rate = step_size(pair.tries)
        if channel.kind == REWARD:
            gain, rate = pair.reward, gain_rate
        else:
            count_gain(t, row, action, k, gain, event)
            if plans(t):  # until the next plan, only a cost that came on every try counts
                if gain < 0 and estimate.mean <= gain:
                    estimate.value = min(estimate.value, gain)
                continue
            if channel.kind == GOALS:
                rate = step_size(pair.recent) if terminated else gain_rate
        estimate.value += rate * (gain + future - estimate.value)
        channel.span = max(channel.span, abs(estimate.value))
    refresh(t, row)
    # Other rows may have counted on this action, or on the greedy one, until now.
    withdrawn = passed and pair.recent > 1 and not pair.passes
    deposed = greedy != action and t.pairs[row, greedy].recent and not t.pairs[row, greedy].passes
    if withdrawn or deposed:
        t.channels[-1].stale = 1
    return after


@compiled
def row_of(t: Tables, seen: int, memory: int) -> int:
    """The row of the observation numbered `seen`, with this memory."""
    return seen * (len(t.pairs) // len(t.blame)) + memory


@compiled
def count_try(
    t: Tables, row: int, action: int, reward: float, next_row: int, terminated: bool
) -> float:
    """Count a try of an action, and return the step size for its reward and goal estimates.

    That is 1 for as long as the action has always had the same successor. An action's novelty is
    high if it is little tried, or leads to one that is.
    """
    pair, successor = t.pairs[row, action], -1 if terminated else next_row
    pair.varies |= pair.tries > 0 and pair.successor != successor
    pair.successor = successor
    pair.tries += 1
    pair.reward += (reward - pair.reward) / pair.tries
    pair.recent += 1
    rate = step_size(pair.recent) if pair.varies else 1.0
    onward = 0.0 if terminated else _NOVELTY_DISCOUNT * t.best[next_row, -1]
    pair.novelty += max(rate, 0.2) * (max(1 / math.sqrt(pair.recent + 1), onward) - pair.novelty)
    return rate


@compiled
def refresh(t: Tables, row: int) -> None:
    """Filter a row's actions channel by channel, and note its values and its greedy action."""
    actions, last = t.pairs.shape[1], len(t.channels) - 1
    for action in range(actions):
        t.pairs[row, action].passes = t.pairs[row, action].open
    for k in range(last):
        _filter(t, row, k)
    _pick(t, row)


@compiled
def _pick(t: Tables, row: int) -> None:
    actions, last = t.pairs.shape[1], len(t.channels) - 1
    greedy, highest, novelty = -1, -math.inf, 0.0
    for action in range(actions):
        pair = t.pairs[row, action]
        if pair.passes:
            novelty = max(novelty, pair.novelty)
            # Nothing is known of an action that was never tried, not even that it is safe.
            value = t.estimates[row, action, last].value if pair.tries else -math.inf
            if value > highest or greedy < 0:
                greedy, highest = action, value
    t.greedy[row], t.best[row, -1] = greedy, novelty
    t.best[row, last] = t.estimates[row, greedy, last].value


@compiled
def _filter(t: Tables, row: int, k: int) -> None:
    channel, highest, lowest = t.channels[k], -math.inf, math.inf
    for action in range(t.pairs.shape[1]):
        if t.pairs[row, action].passes:
            value = t.estimates[row, action, k].value
            lowest, highest = min(lowest, value), max(highest, value)
    t.best[row, k] = highest
    least = cutoff(channel.rule, channel.tolerance, highest, lowest)
    for action in range(t.pairs.shape[1] if lowest < least else 0):
        if t.estimates[row, action, k].value < least:
            t.pairs[row, action].passes = False


@compiled
def recompute_rewards(t: Tables) -> None:
    """Recompute the value of each action that has always had the same successor.

    When a noisy estimate falls, actions that only lead back to it keep the old, higher value.
    Training corrects that as it meets them, but a greedy run would go round such a loop for ever.
    """
    last = len(t.channels) - 1
    discount, negligible = t.channels[last].discount, 1e-9 * t.channels[last].span
    for sweep in range(int(10 / (1 - discount))):
        change = 0.0
        for row in range(len(t.pairs) - 1, -1, -1):  # later observations tend to lie further on
            for action in range(t.pairs.shape[1]):
                pair, estimate = t.pairs[row, action], t.estimates[row, action, last]
                if pair.tries and not pair.varies:
                    future = discount * t.best[pair.successor, last] if pair.successor >= 0 else 0.0
                    value = pair.reward + future if sweep else 0.0
                    change, estimate.value = max(change, abs(value - estimate.value)), value
            _pick(t, row)
        if sweep and change <= negligible:
            break


@compiled
def choose(t: Tables, row: int, progress: float, die: float, other_die: float) -> int:
    """The action to try when this share of the run is done. `die` and `other_die` are uniform on
    [0, 1).
    """
    actions, last = t.pairs.shape[1], len(t.channels) - 1
    early = max(0.0, 1 - progress / _FADING)
    if die < _LAST_EPSILON + (_FIRST_EPSILON - _LAST_EPSILON) * early:
        return _any_open(t, row, other_die)
    if t.pairs[row, t.greedy[row]].contends and die < _CONTENDING:
        return _least_tried_contender(t, row)
    if not early:
        return int(t.greedy[row])
    curiosity = _CURIOSITY * early * (t.channels[last].span or 1.0)
    chosen, highest, action = 0, -math.inf, int(other_die * actions)
    for _ in range(actions):  # from a random start, which breaks ties
        action = action + 1 if action + 1 < actions else 0
        if t.pairs[row, action].passes:
            score = t.estimates[row, action, last].value + curiosity * t.pairs[row, action].novelty
            if score > highest:
                chosen, highest = action, score
    return chosen


@compiled
def _least_tried_contender(t: Tables, row: int) -> int:
    chosen = t.greedy[row]
    for action in range(t.pairs.shape[1]):
        pair = t.pairs[row, action]
        if pair.open and pair.contends and pair.tries < t.pairs[row, chosen].tries:
            chosen = action
    return int(chosen)


@compiled
def _any_open(t: Tables, row: int, die: float) -> int:
    count = 0
    for action in range(t.pairs.shape[1]):
        count += t.pairs[row, action].open
    skip = int(die * count)
    for action in range(t.pairs.shape[1]):
        skip -= t.pairs[row, action].open
        if skip < 0:
            break
    return action
