"""Policies that trade reward against risk, planned on what a learner has counted.

At each price of a first violation, some policy is best. The price is bisected, in the plane of
reward and risk, until two neighbours lie on either side of the bound.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from learners.tabular.q_tables import Tables
from learners.tabular.rates import Floats, class_rates
from learners.tabular.replanning import ROUNDING, counted_model, iterate
from learners.tabular.risk.mixture import Ints


class _Route(NamedTuple):
    """Its `actions` by row; its discounted `reward` and `hazard`; and its `risk` in an episode."""

    actions: Ints
    reward: float
    hazard: float
    risk: float


def routes_around(t: Tables, starts: Mapping[int, float], horizon: int, bound: float) -> Ints:
    """The safest route, and then the best on each side of the bound, in the form of a `Mixture`."""
    planner = _Planner(t, starts, horizon)
    safest = low = planner.safest()
    high = planner.at_price(0)
    while high.risk > bound and high.reward > low.reward and high.hazard > low.hazard:
        price = (high.reward - low.reward) / (high.hazard - low.hazard)
        new = planner.at_price(price)
        gain = new.reward - low.reward - price * (new.hazard - low.hazard)
        if gain <= 1000 * ROUNDING * (abs(new.reward) + price):
            break
        low, high = (new, high) if new.risk <= bound else (low, new)
    distinct = {one[1:]: one.actions for one in (high, low, safest)}
    return np.array([np.stack([x, planner.lawless], axis=1) for x in reversed(distinct.values())])


class _Planner:
    """`lawless` are the actions for the most reward, which are taken once the risk has come
    true.
    """

    def __init__(self, t: Tables, starts: Mapping[int, float], horizon: int) -> None:
        tries, self._horizon = t.pairs["tries"].copy(), horizon
        self._known, self._discount = t.pairs["open"] & (tries > 0), t.channels["discount"][-1]
        self._start = np.bincount(list(starts), list(starts.values()), len(tries))
        self._start = self._start / self._start.sum()
        self._rates = class_rates(t.pairs["violating"].copy(), tries)
        self._counted = counted_model(t)
        values, worth = self._solve(t.pairs["reward"], self._known)
        self.lawless = self._best(worth, self._known)
        onward = counted_model(t, violating=True).expected(values)
        self._counted = counted_model(t, violating=False)
        self._rewards = t.pairs["reward"] + self._discount * onward

    def at_price(self, price: float) -> _Route:
        return self._route(self._rewards - price * self._rates, self._known)

    def safest(self) -> _Route:
        _, worth = self._solve(-self._rates, self._known, is_discounted=False)
        best = worth.max(axis=1, keepdims=True, where=self._known, initial=-1.0)
        return self._route(self._rewards, self._known & (worth >= best * (1 + ROUNDING)))

    def _route(self, gains: Floats, allowed: np.ndarray) -> _Route:
        actions = self._best(self._solve(gains, allowed)[1], allowed)
        taken = actions[:, None] == np.arange(allowed.shape[1])
        measures = (self._rewards, True), (self._rates, True), (self._rates, False)
        values = (self._solve(gains, taken, is_discounted)[0] for gains, is_discounted in measures)
        return _Route(actions, *(float(self._start @ one) for one in values))

    def _solve(
        self, gains: Floats, allowed: np.ndarray, is_discounted: bool = True
    ) -> tuple[Floats, Floats]:
        discount = self._discount if is_discounted else 1.0
        sweeps = int(-np.log(ROUNDING) / (1 - discount)) if is_discounted else self._horizon + 1
        return iterate(self._counted, gains, allowed, discount, sweeps, np.zeros(len(gains)))

    def _best(self, worth: Floats, allowed: np.ndarray) -> Ints:
        return np.where(allowed.any(axis=1), np.where(allowed, worth, -np.inf).argmax(axis=1), -1)
