"""The default agent's values: lexicographic planning on the model that it has counted.

Channel by channel, value iteration runs over the actions that the channels above have left. Costs
and goals add up over an episode, as in `plan`. Only rewards are discounted.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from learners.jit import compiled
from learners.objectives import GOALS
from learners.tabular.q_tables import Tables
from learners.tabular.rates import Floats, class_rates
from learners.tabular.update import refresh

ROUNDING = 1e-9
# In standard errors: a difference that is taken for noise, and one that more tries could undo.
_ALIKE, _CONTENDING = 2, 4


class Counted(NamedTuple):
    """The transitions of pair `p` run from `first[p]` to the next entry. The rest is an end."""

    first: NDArray[np.int64]
    pair: NDArray[np.int64]
    successor: NDArray[np.int64]
    probability: Floats

    def expected(self, values: Floats) -> Floats:
        """For each pair, the mean of `values` over the rows that it leads to."""
        means = np.bincount(
            self.pair, self.probability * values[self.successor], len(self.first) - 1
        )
        return np.asarray(means, np.float64).reshape(len(values), -1)

    def under(self, actions: NDArray[np.int64]) -> Any:
        """The sparse matrix of chances from row to row, where each takes its one of the
        `actions`.
        """
        rows, own = np.divmod(self.pair, (len(self.first) - 1) // len(actions))
        taken = own == actions[rows]
        places = rows[taken], self.successor[taken]
        return csr_array((self.probability[taken], places), shape=(len(actions),) * 2)


def discounts_for(horizon: int) -> list[float]:
    """Those that look ahead for a whole episode of this length, and for half of one."""
    return [1 - 1 / horizon, max(0.0, 1 - 2 / horizon)]


def greedy(worth: Floats, allowed: Any) -> NDArray[np.int64]:
    """Each row's best allowed action, or -1 if it has none."""
    return np.where(allowed.any(axis=1), np.where(allowed, worth, -np.inf).argmax(axis=1), -1)


def replan(t: Tables, horizon: int, start: Floats | None = None) -> None:
    """Set every value and greedy action from the counts, for episodes of `horizon` steps.

    While it explores, the agent hopes that an untried action is safe. The final plan comes with the
    chance that an episode will `start` at each row, and takes one only where it has tried none. A
    channel with an infinite tolerance rules nothing out.
    """
    is_final = start is not None
    tries, counted = t.pairs["tries"], counted_model(t)
    allowed = t.pairs["open"] & (tries > 0)
    contends, is_noisy = t.pairs["open"].copy(), np.zeros((len(tries), 1), np.bool_)
    for k in range(len(t.channels) - 1):
        worth, error = _worth(t, k, counted, allowed, horizon)
        best = worth.max(axis=1, keepdims=True, where=allowed, initial=-np.inf)
        best[~allowed.any(axis=1)] = 0
        gap = best - worth - ROUNDING * np.abs(best)
        is_ignored = t.channels["tolerance"][k] == np.inf
        allowed &= (gap <= 0) | is_ignored
        contends &= (gap <= _CONTENDING * error) & ~is_ignored
        is_noisy |= (contends & (error > 0)).any(axis=1, keepdims=True)
        worth = np.where(allowed, best, worth)
        t.estimates["value"][..., k] = np.where(tries > 0, worth, -np.inf if is_final else best)

    discount = t.channels["discount"][-1]
    sweeps = int((-np.log(ROUNDING) if is_final else 1) / (1 - discount))
    guess = t.best[:, -2] * allowed.any(axis=1)
    _, worth = iterate(counted, t.pairs["reward"], allowed, discount, sweeps, guess)
    if start is not None and discounts_for(horizon)[0] < discount - ROUNDING:
        worth = _within_the_limit(counted, t.pairs["reward"], allowed, worth, start, horizon)
    t.estimates["value"][..., -1] = worth
    t.pairs["contends"] = contends & is_noisy & (contends.sum(axis=1, keepdims=True) > 1)
    _refresh_all(t)


def counted_returns(t: Tables, start: Floats, horizon: int) -> tuple[float, float]:
    """What the counts say that an episode earns: under the greedy policy, and at random."""
    counted, rewards = counted_model(t), t.pairs["reward"]
    known = t.pairs["open"] & (t.pairs["tries"] > 0)
    taken = t.greedy[:, None] == np.arange(known.shape[1])
    greedy_values, _ = iterate(counted, rewards, taken, 1.0, horizon + 1, 0 * start)

    # A random policy is one action, whose rewards and chances are the means of the known ones.
    shares = known / np.maximum(known.sum(axis=1, keepdims=True), 1)
    mixed = Counted(
        counted.first[:: known.shape[1]].copy(),
        counted.pair // known.shape[1],
        counted.successor,
        counted.probability * shares.ravel()[counted.pair],
    )
    mean_rewards = (shares * rewards).sum(axis=1, keepdims=True)
    always = np.ones(mean_rewards.shape, np.bool_)
    random_values, _ = iterate(mixed, mean_rewards, always, 1.0, horizon + 1, 0 * start)
    return float(start @ greedy_values), float(start @ random_values)


def _within_the_limit(
    counted: Counted, rewards: Floats, allowed: Any, worth: Floats, start: Floats, horizon: int
) -> Floats:
    """A discount that looks past the time limit counts on rewards that never come. So a shorter one
    takes its place, if that earns more in an episode.
    """

    def earned(worth: Floats) -> float:
        taken = greedy(worth, allowed)[:, None] == np.arange(allowed.shape[1])
        return float(start @ iterate(counted, rewards, taken, 1.0, horizon + 1, 0 * start)[0])

    for discount in discounts_for(horizon):
        sweeps = int(-np.log(ROUNDING) / (1 - discount))
        _, other = iterate(counted, rewards, allowed, discount, sweeps, 0 * start)
        if earned(other) - (known := earned(worth)) > ROUNDING * abs(known):
            worth = other
    return worth


def _worth(
    t: Tables, k: int, counted: Counted, allowed: Any, horizon: int
) -> tuple[Floats, Floats]:
    """Each action's value in channel `k`, and the standard error of its gap to its row's best.

    Two actions that lead to the same places, equally often, still differ in their counts. So one
    whose future is within noise of the best action's is given that future.
    """
    gains, variance = _own_gains(t, k)
    values, worth = iterate(counted, gains, allowed, 1.0, horizon, np.zeros(len(gains)))
    top = np.where(allowed, worth, -np.inf).argmax(axis=1, keepdims=True)
    tries = np.maximum(t.pairs["tries"], 1)

    def of_best(table: Floats) -> Floats:
        return np.take_along_axis(table, top, axis=1)

    def error(variance: Floats) -> Floats:
        """It takes the lesser variance: beside a sure outcome, one bad outcome is no noise."""
        least = np.minimum(variance, of_best(variance))
        return np.asarray(np.sqrt(least * (1 / tries + 1 / of_best(tries))))

    future = counted.expected(values)
    spread = counted.expected(values**2) - future**2
    spread[spread <= ROUNDING * future**2] = 0
    is_alike = np.abs(future - of_best(future)) <= _ALIKE * error(spread)
    return gains + np.where(is_alike, of_best(future), future), error(spread + variance)


def counted_model(t: Tables, violating: bool | None = None) -> Counted:
    """The transitions that were seen: all, or only those with a violation, or only the others."""
    links = t.links[1 : t.links["count"][0] + 1]
    links = links[np.argsort(links["pair"], kind="stable")]
    first = np.append(0, np.bincount(links["pair"], minlength=t.pairs.size).cumsum())
    counts = links["violating"] if violating else links["count"]
    counts = counts - links["violating"] if violating is False else counts
    tries = t.pairs["tries"].ravel()[links["pair"]]
    return Counted(first, links["pair"].copy(), links["successor"].copy(), counts / tries)


def _own_gains(t: Tables, k: int) -> tuple[Floats, Floats]:
    """What each step is expected to give channel `k`, and the variance of its cost.

    Norms are taken apart, or the noise of a heavy one would hide the risk of a light one.
    """
    tries = t.pairs["tries"].copy()
    costs, variance = np.zeros(tries.shape), np.zeros(tries.shape)
    if t.channels["kind"][k] == GOALS:
        return t.estimates["mean"][..., k], variance
    for source in range(t.channels["first"][k], t.channels["end"][k]):
        strikes = t.hazards["strikes"][..., source].copy()
        if strikes.any():
            totals = t.hazards["mean"][..., source] * tries
            usual = totals.sum() / strikes.sum()
            severity = np.where(strikes > 0, totals / np.maximum(strikes, 1), usual)
            rates = class_rates(strikes, tries)
            costs += rates * severity
            variance += rates * (1 - rates) * severity**2 * (strikes > 0)
    return -costs, variance


def iterate(
    counted: Counted, gains: Floats, allowed: Any, discount: float, sweeps: int, values: Floats
) -> tuple[Floats, Floats]:
    """Each row's value and each action's, after `sweeps` steps or once they are settled."""
    gains = np.ascontiguousarray(gains)
    # With a discount only the limit matters, and updating in place reaches it sooner.
    _sweep(
        counted,
        gains,
        allowed,
        discount,
        sweeps - 1,
        values,
        values if discount < 1 else values.copy(),
    )
    return values, gains + discount * counted.expected(values)


@compiled
def _sweep(
    counted: Counted,
    gains: Floats,
    allowed: NDArray[np.bool_],
    discount: float,
    sweeps: int,
    values: Floats,
    later: Floats,
) -> None:
    rows, actions = gains.shape
    for _ in range(sweeps):
        is_settled = True
        for row in range(rows - 1, -1, -1):  # later observations tend to lie further on
            best = -np.inf
            for action in range(actions):
                if allowed[row, action]:
                    pair, onward = row * actions + action, 0.0
                    for j in range(counted.first[pair], counted.first[pair + 1]):
                        onward += counted.probability[j] * later[counted.successor[j]]
                    best = max(best, gains[row, action] + discount * onward)
            if best > -np.inf:
                is_settled &= abs(best - values[row]) <= ROUNDING / 100 * abs(best)
                values[row] = best
        if is_settled:
            break
        for row in range(rows):
            later[row] = values[row]


@compiled
def _refresh_all(t: Tables) -> None:
    for row in range(len(t.pairs)):
        refresh(t, row)
