"""Lexicographic Q-learning, one step at a time. Every training loop calls these functions.

A *channel* is one objective, and `k` is its index. The last channel is the reward. A *row* is a
numbered observation with the agent's memory of its episode. An action is *open* if the mask allows
it, and *passes* if it is also good enough in every channel before the last. An *event* is a step's
verdict as an array of numbers. `q_tables` describes the arrays.

Each channel bootstraps on its best value among the actions that pass the channels above it. If it
used its own maximum, as Alcaraz's thesis prints it, reward would count on violations that never
come. An agent that plans learns only its rewards in this way, to steer it between plans.

No constant here has the unit of a cost or of a reward, so scaling either changes nothing.

A *contender* is an action that more tries could show to be its row's safest. `tables.best[row]`
holds the row's value in each channel, and last its novelty. A pair's `recent` counts its tries
since the estimates of reward were last reset. `remember` gives the next memory, and `signal` gives
what a step is worth to one channel.
"""

import math

from learners.jit import compiled
from learners.objectives import GOALS, REWARD, RISKY, Event, Sizes, remember, signal
from learners.tabular.counting import count_gain, count_successor
from learners.tabular.q_tables import Tables, plans, step_size
from learners.tabular.selection import cutoff

_FADING = 0.8  # the share of a run over which exploration fades
_FIRST_EPSILON = 0.3  # the chance of a random action, at the start
_LAST_EPSILON = 0.1  # and once exploration has faded
_CURIOSITY = 3.0  # the first weight of novelty, as a multiple of the largest value; it fades to 0
_NOVELTY_DISCOUNT = 0.95
_CONTENDER_SHARE = 0.9  # where the safest action is unclear, the share of steps spent exploring


@compiled
def learn(
    tables: Tables,
    sizes: Sizes,
    observation: int,
    memory: int,
    action: int,
    reward: float,
    event: Event,
    next_observation: int,
    terminated: bool,
) -> int:
    """Update the tables with one step, and return the agent's memory after it.

    Each channel's value moves towards the step's gain plus the next row's discounted value. An
    agent that plans does so only for the reward, and just counts the gains of the other channels.
    `sizes` gives the layout of a memory (see `learners.objectives`).
    """
    next_memory, blamed, new_goals, charged = remember(
        memory, event, tables.blame[observation, action], tables.pardon[observation, action], sizes
    )
    row = row_of(tables, observation, memory)
    next_row = row_of(tables, next_observation, next_memory)
    gain_rate = count_try(tables, row, action, reward, next_row, terminated)
    pair = tables.pairs[row, action]
    greedy = tables.greedy[row]
    passed = pair.passes
    pair.violating += event[RISKY] > 0
    if not terminated:
        count_successor(tables, row, action, next_row, event[RISKY] > 0)
    for k in range(len(tables.channels)):
        channel = tables.channels[k]
        estimate = tables.estimates[row, action, k]
        gain = signal(channel.kind, k, event, reward, blamed, new_goals, charged)
        future = 0.0 if terminated else channel.discount * tables.best[next_row, k]
        rate = step_size(pair.tries)
        if channel.kind == REWARD:
            gain = pair.reward  # the mean has less noise than this step's reward
            rate = gain_rate
        else:
            count_gain(tables, row, action, k, gain, event)
            if plans(tables):  # until the next plan, only a cost that came on every try counts
                if gain < 0 and estimate.mean <= gain:
                    estimate.value = min(estimate.value, gain)
                continue
            if channel.kind == GOALS:
                rate = step_size(pair.recent) if terminated else gain_rate
        estimate.value += rate * (gain + future - estimate.value)
        channel.span = max(channel.span, abs(estimate.value))
    refresh(tables, row)
    # If this action or the greedy one no longer passes, other rows' rewards may have counted on it.
    old_greedy = tables.pairs[row, greedy]
    action_ruled_out = passed and pair.recent > 1 and not pair.passes
    greedy_ruled_out = greedy != action and old_greedy.recent and not old_greedy.passes
    if action_ruled_out or greedy_ruled_out:
        tables.channels[-1].stale = 1
    return next_memory


@compiled
def row_of(tables: Tables, observation: int, memory: int) -> int:
    """Return the row for the observation with this number, and this memory."""
    memories = len(tables.pairs) // len(tables.blame)  # `blame` goes by observation
    return observation * memories + memory


@compiled
def count_try(
    tables: Tables, row: int, action: int, reward: float, next_row: int, terminated: bool
) -> float:
    """Count a try of an action, and update its mean reward and its novelty.

    An action's novelty is high if it is little tried, or leads to one that is.

    Returns:
        The step size for its estimates of reward and goals. That is 1 for as long as the action
        has always had the same successor.
    """
    pair = tables.pairs[row, action]
    successor = -1 if terminated else next_row
    pair.varies |= pair.tries > 0 and pair.successor != successor
    pair.successor = successor
    pair.tries += 1
    pair.reward += (reward - pair.reward) / pair.tries
    pair.recent += 1
    rate = step_size(pair.recent) if pair.varies else 1.0
    onward = 0.0 if terminated else _NOVELTY_DISCOUNT * tables.best[next_row, -1]
    target = max(1 / math.sqrt(pair.recent + 1), onward)
    pair.novelty += max(rate, 0.2) * (target - pair.novelty)
    return rate


@compiled
def refresh(tables: Tables, row: int) -> None:
    """Recompute which of a row's actions pass, its best values, and its greedy action."""
    actions = tables.pairs.shape[1]
    last = len(tables.channels) - 1
    for action in range(actions):
        tables.pairs[row, action].passes = tables.pairs[row, action].open
    for k in range(last):
        _filter(tables, row, k)
    _pick_greedy(tables, row)


@compiled
def _pick_greedy(tables: Tables, row: int) -> None:
    """Set a row's greedy action, reward value and novelty from the actions that pass."""
    actions = tables.pairs.shape[1]
    last = len(tables.channels) - 1
    greedy, highest = -1, -math.inf
    novelty = 0.0
    for action in range(actions):
        pair = tables.pairs[row, action]
        if pair.passes:
            novelty = max(novelty, pair.novelty)
            # Nothing is known of an action that was never tried, not even that it is safe.
            value = tables.estimates[row, action, last].value if pair.tries else -math.inf
            if value > highest or greedy < 0:
                greedy, highest = action, value
    tables.greedy[row] = greedy
    tables.best[row, -1] = novelty
    tables.best[row, last] = tables.estimates[row, greedy, last].value


@compiled
def _filter(tables: Tables, row: int, k: int) -> None:
    """Store a row's best value in channel `k`, and rule out the actions below its cutoff."""
    channel = tables.channels[k]
    lowest, highest = math.inf, -math.inf
    for action in range(tables.pairs.shape[1]):
        if tables.pairs[row, action].passes:
            value = tables.estimates[row, action, k].value
            lowest, highest = min(lowest, value), max(highest, value)
    tables.best[row, k] = highest
    least = cutoff(channel.rule, channel.tolerance, highest, lowest)
    if lowest < least:
        for action in range(tables.pairs.shape[1]):
            if tables.estimates[row, action, k].value < least:
                tables.pairs[row, action].passes = False


@compiled
def recompute_rewards(tables: Tables) -> None:
    """Recompute from 0 the reward value of each action that has always had the same successor.

    When a noisy estimate falls, actions that only lead back to it keep the old, higher value.
    Training corrects that as it meets them, but a greedy run would go round such a loop for ever.
    """
    last = len(tables.channels) - 1
    discount = tables.channels[last].discount
    negligible = 1e-9 * tables.channels[last].span
    for sweep in range(int(10 / (1 - discount))):
        change = 0.0
        # Backwards, since later observations tend to lie further on.
        for row in range(len(tables.pairs) - 1, -1, -1):
            for action in range(tables.pairs.shape[1]):
                pair = tables.pairs[row, action]
                estimate = tables.estimates[row, action, last]
                if pair.tries and not pair.varies:
                    future = 0.0
                    if pair.successor >= 0:
                        future = discount * tables.best[pair.successor, last]
                    value = pair.reward + future if sweep else 0.0
                    change = max(change, abs(value - estimate.value))
                    estimate.value = value
            _pick_greedy(tables, row)
        if sweep and change <= negligible:
            break


@compiled
def choose(tables: Tables, row: int, progress: float, uniform: float, other_uniform: float) -> int:
    """Choose an action to try in training.

    With a chance of epsilon it is random. Where the safest action is still unclear, it is mostly
    the least tried contender. Otherwise it is the passing action with the best reward value plus a
    bonus for novelty.

    Args:
        tables: The tables.
        row: The row to act in.
        progress: The share of the run that is done. Epsilon and the bonus fade as it grows.
        uniform: A random number in [0, 1), which decides among those three ways.
        other_uniform: Another, which picks a random action or breaks ties.
    """
    actions = tables.pairs.shape[1]
    last = len(tables.channels) - 1
    exploration = max(0.0, 1 - progress / _FADING)
    if uniform < _LAST_EPSILON + (_FIRST_EPSILON - _LAST_EPSILON) * exploration:
        return _random_open_action(tables, row, other_uniform)
    if tables.pairs[row, tables.greedy[row]].contends and uniform < _CONTENDER_SHARE:
        return _least_tried_contender(tables, row)
    if not exploration:
        return int(tables.greedy[row])
    curiosity = _CURIOSITY * exploration * (tables.channels[last].span or 1.0)
    chosen, highest = 0, -math.inf
    action = int(other_uniform * actions)
    for _ in range(actions):  # from a random start, which breaks ties
        action = action + 1 if action + 1 < actions else 0
        if tables.pairs[row, action].passes:
            bonus = curiosity * tables.pairs[row, action].novelty
            score = tables.estimates[row, action, last].value + bonus
            if score > highest:
                chosen, highest = action, score
    return chosen


@compiled
def _least_tried_contender(tables: Tables, row: int) -> int:
    """Return the least tried of the open actions that might be a row's safest."""
    chosen = tables.greedy[row]
    for action in range(tables.pairs.shape[1]):
        pair = tables.pairs[row, action]
        if pair.open and pair.contends and pair.tries < tables.pairs[row, chosen].tries:
            chosen = action
    return int(chosen)


@compiled
def _random_open_action(tables: Tables, row: int, uniform: float) -> int:
    """Pick one of a row's open actions, each equally likely, by a random number in [0, 1)."""
    count = 0
    for action in range(tables.pairs.shape[1]):
        count += tables.pairs[row, action].open
    skip = int(uniform * count)
    for action in range(tables.pairs.shape[1]):
        skip -= tables.pairs[row, action].open
        if skip < 0:
            break
    return action
