"""Planning *routes*: deterministic policies that trade reward against risk, on a learner's counts.

The *risk* is the chance of an episode with a violation. At each price of a first violation, some
policy is best. The price is bisected, in the plane of reward and risk, until two neighbours lie on
either side of the bound. A policy that does not see the clock needs a discount, and no one discount
suits every time limit. So a few are tried, and the policies are compared by what they earn in a
whole episode. A *row* is the number of an observation in the learner's tables.

`tables.pairs` has a record for each row and action: its `tries`, how many of those were
`violating`, its mean `reward`, and whether the mask leaves it `open`. A transition is *clean* if it
had no violation. `class_rates` gives *pooled* rates of violation, which actions with like counts
share. `iterate` is value iteration, and returns values by row, and by row and action.
"""

from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from learners.risk import best_mixture
from learners.tabular.q_tables import Tables
from learners.tabular.rates import class_rates
from learners.tabular.replanning import (
    ROUNDING,
    counted_model,
    discounts_for,
    episode_total,
    greedy,
    iterate,
    only,
    sweeps_to_converge,
)
from reasoner.gym.experience import Flags
from reasoner.gym.mdp.transitions import Floats, Ints, Transitions


class _Route(NamedTuple):
    """A route, and what the counts predict for it.

    Attributes:
        actions: For each row, the action before the first violation, and the action after it.
        reward: The discounted return.
        hazard: The discounted chance of a first violation.
        return_: The undiscounted return of an episode.
        risk: The chance of a violation in an episode.
    """

    actions: Ints
    reward: float
    hazard: float
    return_: float
    risk: float


def routes_around(tables: Tables, start: Floats, horizon: int, bound: float) -> Ints:
    """Plan the routes that are worth a trial: the safest, and then those of the best mixture.

    Args:
        tables: The learner's counts.
        start: The chance that an episode starts at each row.
        horizon: The length of an episode.
        bound: The bound on the risk.

    Returns:
        The routes, in the form of `Mixture.routes`. No two have the same return and risk.
    """
    discounts = dict.fromkeys([tables.channels["discount"][-1], *discounts_for(horizon)])
    planners = [_Planner(tables, start, horizon, discount) for discount in discounts]
    routes = [route for planner in planners for route in planner.frontier(bound)]
    returns = [route.return_ for route in routes]
    risks = [route.risk for route in routes]
    shares, _ = best_mixture(returns, risks, max(bound, min(risks)))

    # Pooled rates can hide that one action has never violated, and raw ones trust too few tries.
    # So the safest route by each is tried.
    raw_rates = tables.pairs["violating"] / np.maximum(tables.pairs["tries"], 1)
    distinct: dict[tuple[float, float], Ints] = {}
    for route in (planners[0].safest(raw_rates), routes[0], *compress(routes, shares)):
        distinct.setdefault((route.return_, route.risk), route.actions)
    return np.array(list(distinct.values()))


class _Planner:
    """Plans routes under one discount.

    After a violation an episode has nothing more to lose, so every route then goes for the most
    reward. Planning therefore runs on the clean transitions alone, and what follows a violation is
    counted as part of that step's reward.
    """

    def __init__(self, tables: Tables, start: Floats, horizon: int, discount: float) -> None:
        self._start = start
        self._horizon = horizon
        self._discount = discount
        tries = tables.pairs["tries"].copy()
        self._known = tables.pairs["open"] & (tries > 0)
        self._rates = class_rates(tables.pairs["violating"].copy(), tries)
        self._clean = counted_model(tables, violating=False)
        self._violating = counted_model(tables, violating=True)
        self._step_rewards = tables.pairs["reward"].copy()
        values, action_values = self._solve(counted_model(tables), self._step_rewards, self._known)
        self._after_violation = greedy(action_values, self._known)
        self._rewards = self._step_rewards + discount * self._violating.back_up(values)

    def frontier(self, bound: float) -> list[_Route]:
        """Return the safest route, the best paid, and those that the bisection finds between."""
        low = self.safest(self._rates)
        high = self._best_route(self._rewards, self._known)
        routes = [low, high]
        while high.risk > bound and high.reward > low.reward and high.hazard > low.hazard:
            price = (high.reward - low.reward) / (high.hazard - low.hazard)  # at which they tie
            new = self._best_route(self._rewards - price * self._rates, self._known)
            gain = new.reward - low.reward - price * (new.hazard - low.hazard)
            if gain <= 1000 * ROUNDING * (abs(new.reward) + price):
                break
            if new.risk <= bound:
                low = new
            else:
                high = new
            routes.append(new)
        return routes

    def safest(self, rates: Floats) -> _Route:
        """Return the best paid of the routes with the least risk, by these rates of violation."""
        _, minus_risks = iterate(self._clean, -rates, self._known, 1.0, self._horizon)
        best = minus_risks.max(axis=1, keepdims=True, where=self._known, initial=-1.0)
        return self._best_route(self._rewards, self._known & (minus_risks >= best * (1 + ROUNDING)))

    def _best_route(self, gains: Floats, allowed: Flags) -> _Route:
        """Find the route that maximises the discounted `gains` by allowed actions, and rate it."""
        _, action_values = self._solve(self._clean, gains, allowed)
        actions = greedy(action_values, allowed)
        taken = only(actions, allowed.shape[1])
        rewards, _ = self._solve(self._clean, self._rewards, taken)
        hazards, _ = self._solve(self._clean, self._rates, taken)
        return _Route(
            actions=np.stack([actions, self._after_violation], axis=1),
            reward=float(self._start @ rewards),
            hazard=float(self._start @ hazards),
            return_=float(self._start @ self._returns(actions)),
            risk=episode_total(self._clean, self._rates, taken, self._start, self._horizon),
        )

    def _returns(self, actions: Ints) -> Floats:
        """Each row's undiscounted return, if `actions` are taken until the first violation."""
        later_actions = self._after_violation
        clean = _matrix(self._clean, actions)
        violating = _matrix(self._violating, actions)
        later = _matrix(self._clean, later_actions) + _matrix(self._violating, later_actions)
        rows = np.arange(len(actions))
        rewards = self._step_rewards[rows, actions]
        later_rewards = self._step_rewards[rows, later_actions]

        before = np.zeros(len(actions))  # each row's value before a violation
        after = np.zeros(len(actions))  # and after one
        for _ in range(self._horizon):
            before = rewards + clean @ before + violating @ after
            after = later_rewards + later @ after
        return before

    def _solve(self, counted: Transitions, gains: Floats, allowed: Flags) -> tuple[Floats, Floats]:
        """Return the converged discounted value of each row, and of each row and action."""
        return iterate(counted, gains, allowed, self._discount, sweeps_to_converge(self._discount))


def _matrix(counted: Transitions, actions: Ints) -> csr_array:
    """The sparse matrix of chances from row to row, if each row takes its entry in `actions`."""
    action_count = (len(counted.first) - 1) // len(actions)
    rows, transition_actions = np.divmod(counted.pair, action_count)
    taken = transition_actions == actions[rows]
    positions = rows[taken], counted.successor[taken]
    return csr_array((counted.probability[taken], positions), shape=(len(actions), len(actions)))
