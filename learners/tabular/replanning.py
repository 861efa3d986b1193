"""The default agent's values: lexicographic planning on the transitions that it has counted.

A *row* is a state of the agent, and a *channel* is one objective (see `q_tables`). Channel by
channel, value iteration runs over the actions that the channels above have left. Costs, which are
negative gains, and goals add up over an episode, as in `plan`. Only rewards are discounted.

`tables.pairs` has a record for each row and action, with its `tries`, its mean `reward`, and
whether the mask leaves it `open`. A *link* counts one transition that was seen. `counted` is those
as a sparse table, whose `back_up(values)` gives the expected value of the next row, by row and
action. `class_rates` estimates rates of violation, pooling actions whose counts are alike.
"""

import numpy as np

from learners.jit import compiled
from learners.objectives import GOALS
from learners.tabular.q_tables import Tables
from learners.tabular.rates import class_rates
from learners.tabular.update import refresh
from reasoner.gym.experience import Flags
from reasoner.gym.mdp.transitions import Floats, Ints, Transitions

ROUNDING = 1e-9  # values that differ by less than this share are equal
_ALIKE = 2  # in standard errors, a difference that is taken for noise
_CONTENDING = 4  # in standard errors, a difference that more tries could undo


def discounts_for(horizon: int) -> list[float]:
    """The discounts that look ahead for a whole episode of this length, and for half of one."""
    return [1 - 1 / horizon, max(0.0, 1 - 2 / horizon)]


def sweeps_to_converge(discount: float) -> int:
    """The sweeps of value iteration after which this discount leaves only a rounding error."""
    return int(-np.log(ROUNDING) / (1 - discount))


def greedy(action_values: Floats, allowed: Flags) -> Ints:
    """Return each row's best allowed action, or -1 if it has none."""
    best = np.where(allowed, action_values, -np.inf).argmax(axis=1)
    return np.where(allowed.any(axis=1), best, -1)


def only(actions: Ints, action_count: int) -> Flags:
    """Return the mask that allows, in each row, only that row's entry in `actions`."""
    mask: Flags = actions[:, None] == np.arange(action_count)
    return mask


def replan(tables: Tables, horizon: int, start: Floats | None = None) -> None:
    """Set every value and greedy action from the counts.

    Args:
        tables: The tables, which are changed in place.
        horizon: The length of an episode.
        start: For the final plan, the chance that an episode starts at each row. That plan takes
            an untried action only where none has been tried. Without `start`, the plan is for
            exploring, and assumes that an untried action is as safe as the best.
    """
    is_final = start is not None
    counted = counted_model(tables)
    allowed = _plan_constraints(tables, counted, horizon, is_final)

    rewards = tables.pairs["reward"]
    discount = tables.channels["discount"][-1]
    sweeps = sweeps_to_converge(discount) if is_final else int(1 / (1 - discount))
    guess = tables.best[:, -2] * allowed.any(axis=1)  # the rows' present values for the reward
    _, action_values = iterate(counted, rewards, allowed, discount, sweeps, guess)
    if start is not None and discounts_for(horizon)[0] < discount - ROUNDING:
        action_values = _fit_to_time_limit(counted, rewards, allowed, action_values, start, horizon)
    tables.estimates["value"][..., -1] = action_values
    _refresh_all(tables)


def _plan_constraints(tables: Tables, counted: Transitions, horizon: int, is_final: bool) -> Flags:
    """Set the values of every channel before the reward, and return the actions that are left.

    Each channel keeps only its best actions, unless its tolerance is infinite. This also marks the
    actions that contend: those so near the best that more tries could change the choice.
    """
    tries = tables.pairs["tries"]
    allowed: Flags = tables.pairs["open"] & (tries > 0)
    contends = tables.pairs["open"].copy()
    is_noisy = np.zeros((len(tries), 1), np.bool_)
    for k in range(len(tables.channels) - 1):
        action_values, error = _channel_values(tables, k, counted, allowed, horizon)
        best = action_values.max(axis=1, keepdims=True, where=allowed, initial=-np.inf)
        best[~allowed.any(axis=1)] = 0
        gap = best - action_values - ROUNDING * np.abs(best)
        is_ignored = tables.channels["tolerance"][k] == np.inf
        allowed &= (gap <= 0) | is_ignored
        contends &= (gap <= _CONTENDING * error) & ~is_ignored
        is_noisy |= (contends & (error > 0)).any(axis=1, keepdims=True)
        action_values = np.where(allowed, best, action_values)  # so that they tie exactly
        untried_value = -np.inf if is_final else best
        tables.estimates["value"][..., k] = np.where(tries > 0, action_values, untried_value)
    tables.pairs["contends"] = contends & is_noisy & (contends.sum(axis=1, keepdims=True) > 1)
    return allowed


def counted_returns(tables: Tables, start: Floats, horizon: int) -> tuple[float, float]:
    """Estimate from the counts an episode's return under the greedy policy, and a random one.

    `start` is the chance that an episode starts at each row.
    """
    counted = counted_model(tables)
    rewards = tables.pairs["reward"]
    known = tables.pairs["open"] & (tables.pairs["tries"] > 0)
    actions = known.shape[1]
    greedy_return = episode_total(counted, rewards, only(tables.greedy, actions), start, horizon)

    # A random policy is one action, whose rewards and chances are the means of the known ones.
    shares = known / np.maximum(known.sum(axis=1, keepdims=True), 1)
    mixed = Transitions(
        first=counted.first[::actions].copy(),
        pair=counted.pair // actions,
        successor=counted.successor,
        probability=counted.probability * shares.ravel()[counted.pair],
    )
    mean_rewards = (shares * rewards).sum(axis=1, keepdims=True)
    always = np.ones(mean_rewards.shape, np.bool_)
    return greedy_return, episode_total(mixed, mean_rewards, always, start, horizon)


def episode_total(
    counted: Transitions, gains: Floats, taken: Flags, start: Floats, horizon: int
) -> float:
    """The expected undiscounted sum of `gains` in an episode that takes the `taken` actions.

    `start` is the chance that the episode starts at each row, and `horizon` is its length.
    """
    values, _ = iterate(counted, gains, taken, 1.0, horizon + 1)
    return float(start @ values)


def _fit_to_time_limit(
    counted: Transitions,
    rewards: Floats,
    allowed: Flags,
    action_values: Floats,
    start: Floats,
    horizon: int,
) -> Floats:
    """Return `action_values`, or those of a shorter discount if they earn more in an episode.

    A discount that looks past the time limit counts on rewards that never come.
    """

    def earned(action_values: Floats) -> float:
        taken = only(greedy(action_values, allowed), allowed.shape[1])
        return episode_total(counted, rewards, taken, start, horizon)

    for discount in discounts_for(horizon):
        _, candidate = iterate(counted, rewards, allowed, discount, sweeps_to_converge(discount))
        best_so_far = earned(action_values)
        if earned(candidate) - best_so_far > ROUNDING * abs(best_so_far):
            action_values = candidate
    return action_values


def _channel_values(
    tables: Tables, k: int, counted: Transitions, allowed: Flags, horizon: int
) -> tuple[Floats, Floats]:
    """Return each action's value in channel `k`, and the standard error of its gap to the best.

    Two actions that lead to the same rows, equally often, still differ in their counts. So one
    whose future is within noise of the best action's is given that future.
    """
    gains, variance = _step_gains(tables, k)
    values, action_values = iterate(counted, gains, allowed, 1.0, horizon)
    best_actions = np.where(allowed, action_values, -np.inf).argmax(axis=1, keepdims=True)
    tries = np.maximum(tables.pairs["tries"], 1)

    def of_best(by_action: Floats) -> Floats:
        return np.take_along_axis(by_action, best_actions, axis=1)

    def standard_error(variance: Floats) -> Floats:
        # The lesser variance is used: next to a sure outcome, even one bad outcome is not noise.
        least = np.minimum(variance, of_best(variance))
        return np.asarray(np.sqrt(least * (1 / tries + 1 / of_best(tries))))

    future = counted.back_up(values)
    future_variance = counted.back_up(values**2) - future**2
    future_variance[future_variance <= ROUNDING * future**2] = 0
    is_alike = np.abs(future - of_best(future)) <= _ALIKE * standard_error(future_variance)
    future = np.where(is_alike, of_best(future), future)
    return gains + future, standard_error(future_variance + variance)


def counted_model(tables: Tables, violating: bool | None = None) -> Transitions:
    """Return the transitions that were seen, with their observed frequencies.

    Args:
        tables: The tables.
        violating: True to count only the steps that count against a bound on the risk, False to
            count only the others, or None to count all.
    """
    links = tables.links[1 : tables.links["count"][0] + 1]
    links = links[np.argsort(links["pair"], kind="stable")]
    if violating is None:
        counts = links["count"]
    elif violating:
        counts = links["violating"]
    else:
        counts = links["count"] - links["violating"]
    tries = tables.pairs["tries"].ravel()[links["pair"]]
    return Transitions.from_sorted(
        links["pair"].copy(), links["successor"].copy(), counts / tries, tables.pairs.size
    )


def _step_gains(tables: Tables, k: int) -> tuple[Floats, Floats]:
    """Return each action's expected immediate gain in channel `k`, and the variance of its cost.

    Each norm is estimated separately, or the noise of a heavy one would hide a light one's risk.
    """
    tries = tables.pairs["tries"].copy()
    costs = np.zeros(tries.shape)
    variance = np.zeros(tries.shape)
    if tables.channels["kind"][k] == GOALS:
        return tables.estimates["mean"][..., k], variance
    for source in range(tables.channels["first"][k], tables.channels["end"][k]):
        strikes = tables.hazards["strikes"][..., source].copy()  # the tries that had a cost
        if strikes.any():
            totals = tables.hazards["mean"][..., source] * tries
            mean_severity = totals.sum() / strikes.sum()
            severity = np.where(strikes > 0, totals / np.maximum(strikes, 1), mean_severity)
            rates = class_rates(strikes, tries)
            costs += rates * severity
            variance += rates * (1 - rates) * severity**2 * (strikes > 0)
    return -costs, variance


def iterate(
    counted: Transitions,
    gains: Floats,
    allowed: Flags,
    discount: float,
    sweeps: int,
    values: Floats | None = None,
) -> tuple[Floats, Floats]:
    """Run value iteration, and stop early if the values settle.

    Args:
        counted: The transitions.
        gains: The immediate gain of each row and action.
        allowed: The actions that each row may choose from.
        discount: The discount.
        sweeps: The most steps to look ahead.
        values: The rows' first values, which are overwritten; by default, zeros.

    Returns:
        Each row's value over `sweeps - 1` steps, and each row and action's over `sweeps`.
    """
    gains = np.ascontiguousarray(gains)
    if values is None:
        values = np.zeros(len(gains))
    # With a discount only the limit matters, and updating in place reaches it sooner.
    previous = values if discount < 1 else values.copy()
    _sweep(counted, gains, allowed, discount, sweeps - 1, values, previous)
    return values, gains + discount * counted.back_up(values)


@compiled
def _sweep(
    counted: Transitions,
    gains: Floats,
    allowed: Flags,
    discount: float,
    sweeps: int,
    values: Floats,
    previous: Floats,
) -> None:
    """The loop of `iterate`. Each sweep reads `previous` and writes `values`, which may be one.

    It does not use `Transitions.back_up`, which cannot update in place.
    """
    rows, actions = gains.shape
    for _ in range(sweeps):
        is_settled = True
        for row in range(rows - 1, -1, -1):  # later observations tend to lie further on
            best = -np.inf
            for action in range(actions):
                if allowed[row, action]:
                    pair = row * actions + action
                    future = 0.0
                    for link in range(counted.first[pair], counted.first[pair + 1]):
                        future += counted.probability[link] * previous[counted.successor[link]]
                    best = max(best, gains[row, action] + discount * future)
            if best > -np.inf:
                is_settled &= abs(best - values[row]) <= ROUNDING / 100 * abs(best)
                values[row] = best
        if is_settled:
            break
        for row in range(rows):
            previous[row] = values[row]


@compiled
def _refresh_all(tables: Tables) -> None:
    """Recompute every row's best values and greedy action from its actions' values."""
    for row in range(len(tables.pairs)):
        refresh(tables, row)
