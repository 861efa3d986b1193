"""Trying routes on fresh episodes, to learn how often each may be taken within a bound on the risk.

A *route* is a deterministic policy, and its *risk* is the chance of an episode with a violation. A
route's risk on the counts from which it was planned is too low, since planning picks what was
lucky. So each route's risk is bounded by its own episodes alone, which takes no model on trust.

A `Mixture` draws one route for each episode, by their *shares*. A *loop* takes the steps, a
`Segment` at a time, and its `tally` keeps the totals of the episodes that have ended.
"""

from collections.abc import Iterator
from operator import add

import numpy as np

from learners.risk import best_mixture, upper_limit
from learners.tabular.loops import EpisodeTotals, ModelLoop, Segment, StepLoop, take_episodes
from learners.tabular.risk.mixture import Mixture
from learners.tabular.schedule import LONGEST_SEGMENT
from reasoner.gym.mdp.transitions import Floats, Ints

CONFIDENCE = 0.995  # for each route; a mixture has two

_ROUNDS = 25  # each tries one route


class Trials:
    """The results of trying some routes so far.

    Args:
        routes: The routes, as in a `Mixture`. The first is the safest by the counts.
        fallback: The actions to take where a route has none, in order of preference.
        bound: The bound on the risk.
    """

    def __init__(self, routes: Ints, fallback: Ints, bound: float) -> None:
        self._routes = routes
        self._fallback = fallback
        self._bound = bound
        self._totals = [EpisodeTotals()] * len(routes)
        self._steps = np.zeros(len(routes))

    def run(
        self, loop: StepLoop | ModelLoop, steps: int, rng: np.random.Generator
    ) -> Iterator[tuple[int, EpisodeTotals]]:
        """Take `steps` steps in rounds, each on the route whose risk most needs to be measured.

        Yields:
            For each segment of a round, its number of steps and the episodes that ended in it.
        """
        round_sizes = np.diff(np.linspace(0, steps, _ROUNDS + 1, dtype=int)).tolist()
        previous_route = None
        for size in filter(None, round_sizes):
            route = self._next_route()
            if route != previous_route:
                loop.restart()
            previous_route = route
            self._steps[route] += size
            for done in range(0, size, LONGEST_SEGMENT):
                uniforms = rng.random((min(size - done, LONGEST_SEGMENT), 3))
                loop.run(Segment(uniforms, route=self._routes[route], fallback=self._fallback))
                ended = take_episodes(loop.tally)
                self._totals[route] = EpisodeTotals(*map(add, self._totals[route], ended))
                yield len(uniforms), ended

    @property
    def rates(self) -> list[float]:
        """For each route, the share of its episodes that had a violation."""
        return [totals.violating / max(1, totals.number) for totals in self._totals]

    @property
    def limits(self) -> list[float]:
        """For each route, the upper confidence limit of its risk."""
        return [upper_limit(totals.violating, totals.number, CONFIDENCE) for totals in self._totals]

    def mixture(self) -> Mixture:
        """Return the best-paid mixture that is shown to keep the bound, or the safest route."""
        limits = self.limits
        shares = self._shares(limits)
        return Mixture(
            routes=self._routes[shares > 0],
            shares=shares[shares > 0],
            fallback=self._fallback,
            limit=float(shares @ limits),
            return_=float(shares @ self._returns),
            steps=int(self._steps.sum()),
        )

    def refute_the_bound(self) -> bool:
        """Whether the lower confidence limit of every route's risk is over the bound."""
        return all(
            1 - upper_limit(totals.number - totals.violating, totals.number, CONFIDENCE)
            > self._bound
            for totals in self._totals
        )

    @property
    def _returns(self) -> list[float]:
        """For each route, the mean return of its episodes."""
        return [totals.returns / max(1, totals.number) for totals in self._totals]

    def _shares(self, risks: list[float]) -> Floats:
        """Return the best chance with which to draw each route, if they have these risks.

        If none keeps the bound, the route with the lowest observed rate is always drawn.
        """
        if min(risks) <= self._bound:
            return best_mixture(self._returns, risks, self._bound)[0]
        rates = [
            rate if totals.number else 1
            for rate, totals in zip(self.rates, self._totals, strict=True)
        ]
        shares = np.zeros(len(risks))
        shares[np.argmin(rates)] = 1
        return shares

    def _next_route(self) -> int:
        """Choose the route to try next. Untried routes come first.

        After those, it is the one whose margin for error, weighted by its share of the mixture,
        is the largest for each step that it has had.
        """
        if not self._steps.all():
            return int(self._steps.argmin())
        rates = self.rates
        limits = self.limits
        margins = (self._shares(rates) + self._shares(limits)) * np.subtract(limits, rates)
        return int((margins / self._steps).argmax())
