"""Policies that trade reward against risk, planned on what a learner has counted.

At each price of a first violation, some policy is best. The price is bisected, in the plane of
reward and risk, until two neighbours lie on either side of the bound. A policy that does not see
the clock needs a discount, and no one discount suits every time limit. So a few are tried, and the
policies are compared by what they earn in a whole episode.
"""

from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from learners.risk import best_mixture
from learners.tabular.q_tables import Tables
from learners.tabular.rates import Floats, class_rates
from learners.tabular.replanning import (
    ROUNDING,
    Counted,
    counted_model,
    discounts_for,
    greedy,
    iterate,
)
from learners.tabular.risk.mixture import Ints


class _Route(NamedTuple):
    """Its `actions`; its discounted `reward` and `hazard`; an episode's `return_` and `risk`."""

    actions: Ints
    reward: float
    hazard: float
    return_: float
    risk: float


def routes_around(t: Tables, start: Floats, horizon: int, bound: float) -> Ints:
    """In the form of a `Mixture`'s: the safest routes, and then the best that could be mixed.

    `start` is the chance that an episode starts at each row.
    """
    discounts = dict.fromkeys([t.channels["discount"][-1], *discounts_for(horizon)])
    planners = [_Planner(t, start, horizon, discount) for discount in discounts]
    raw_rates = t.pairs["violating"] / np.maximum(t.pairs["tries"], 1)
    routes = [route for planner in planners for route in planner.frontier(bound)]
    returns, risks = ([getattr(one, x) for one in routes] for x in ("return_", "risk"))
    shares, _ = best_mixture(returns, risks, max(bound, min(risks)))
    # Pooled rates can hide that one action has never violated, and raw ones trust too few tries.
    chosen = [planners[0].safest(raw_rates), routes[0], *compress(routes, shares)]
    distinct = {(one.return_, one.risk): one.actions for one in reversed(chosen)}
    return np.array([distinct[key] for key in dict.fromkeys((x.return_, x.risk) for x in chosen)])


class _Planner:
    """Plans under one discount. Once the risk has come true, every route goes for the most
    reward.
    """

    def __init__(self, t: Tables, start: Floats, horizon: int, discount: float) -> None:
        tries, self._start, self._horizon = t.pairs["tries"].copy(), start, horizon
        self._known, self._discount = t.pairs["open"] & (tries > 0), discount
        self._rates = class_rates(t.pairs["violating"].copy(), tries)
        self._clean, self._violating = counted_model(t, False), counted_model(t, True)
        self._own_rewards, counted = t.pairs["reward"].copy(), counted_model(t)
        values, worth = self._solve(self._own_rewards, self._known, counted)
        self._lawless = greedy(worth, self._known)
        self._rewards = self._own_rewards + discount * self._violating.expected(values)

    def frontier(self, bound: float) -> list[_Route]:
        """The safest route, and those that the bisection meets."""
        routes = [low := self.safest(self._rates), high := self._route(self._rewards, self._known)]
        while high.risk > bound and high.reward > low.reward and high.hazard > low.hazard:
            price = (high.reward - low.reward) / (high.hazard - low.hazard)
            new = self._route(self._rewards - price * self._rates, self._known)
            gain = new.reward - low.reward - price * (new.hazard - low.hazard)
            if gain <= 1000 * ROUNDING * (abs(new.reward) + price):
                break
            low, high = (new, high) if new.risk <= bound else (low, new)
            routes.append(new)
        return routes

    def safest(self, rates: Floats) -> _Route:
        _, worth = iterate(self._clean, -rates, self._known, 1.0, self._horizon, self._zeros())
        best = worth.max(axis=1, keepdims=True, where=self._known, initial=-1.0)
        return self._route(self._rewards, self._known & (worth >= best * (1 + ROUNDING)))

    def _route(self, gains: Floats, allowed: Any) -> _Route:
        actions = greedy(self._solve(gains, allowed)[1], allowed)
        taken = actions[:, None] == np.arange(allowed.shape[1])
        reward, hazard = (self._solve(one, taken)[0] for one in (self._rewards, self._rates))
        risk, _ = iterate(self._clean, self._rates, taken, 1.0, self._horizon + 1, self._zeros())
        figures = (float(self._start @ x) for x in (reward, hazard, self._returns(actions), risk))
        return _Route(np.stack([actions, self._lawless], axis=1), *figures)

    def _returns(self, actions: Ints) -> Floats:
        """What an episode earns from each row, with no discount."""
        clean, violating = (one.under(actions) for one in (self._clean, self._violating))
        later = sum(one.under(self._lawless) for one in (self._clean, self._violating))
        own = [
            np.take_along_axis(self._own_rewards, x[:, None], 1)[:, 0]
            for x in (actions, self._lawless)
        ]
        before, after = self._zeros(), self._zeros()
        for _ in range(self._horizon):
            before, after = own[0] + clean @ before + violating @ after, own[1] + later @ after
        return before

    def _solve(self, gains: Floats, allowed: Any, counted: Counted | None = None) -> Any:
        sweeps = int(-np.log(ROUNDING) / (1 - self._discount))
        return iterate(
            counted or self._clean, gains, allowed, self._discount, sweeps, self._zeros()
        )

    def _zeros(self) -> Floats:
        return np.zeros(len(self._start))
