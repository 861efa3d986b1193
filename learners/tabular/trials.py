"""Trying routes on fresh episodes, to learn how often each may be taken within a bound.

A plan's risk on the counts from which it was made is too low, since it picks what was lucky. So
each route's risk is bounded by its own episodes alone, which takes no model on trust.
"""

from collections.abc import Iterator
from operator import add

import numpy as np

from learners.risk import best_mixture, upper_limit
from learners.tabular.loops import Episodes, ModelLoop, StepLoop, Stretch, take_episodes
from learners.tabular.rates import Floats
from learners.tabular.risk.mixture import Ints, Mixture

CONFIDENCE = 0.995  # for each route; a mixture has two

_ROUNDS = 25
_LONGEST_STRETCH = 2**16


class Trials:
    """What the `routes` have done so far. The first is the safest by the counts."""

    def __init__(self, routes: Ints, fallback: Ints, bound: float) -> None:
        self._routes, self._fallback, self._bound = routes, fallback, bound
        self._found, self._steps = [Episodes()] * len(routes), np.zeros(len(routes))

    def run(
        self, loop: StepLoop | ModelLoop, steps: int, rng: np.random.Generator
    ) -> Iterator[tuple[int, Episodes]]:
        """Take this many steps, in rounds. Gives the steps and the episodes of each stretch."""
        last = None
        for size in filter(None, np.diff(np.linspace(0, steps, _ROUNDS + 1, dtype=int)).tolist()):
            if (route := self._most_in_doubt()) != last:
                loop.restart()
            last, self._steps[route] = route, self._steps[route] + size
            for done in range(0, size, _LONGEST_STRETCH):
                dice = rng.random((min(size - done, _LONGEST_STRETCH), 3))
                loop.run(Stretch(dice, route=self._routes[route], fallback=self._fallback))
                new = take_episodes(loop.tally)
                self._found[route] = Episodes(*map(add, self._found[route], new))
                yield len(dice), new

    @property
    def rates(self) -> list[float]:
        """For each route, the share of its episodes that had a violation."""
        return [one.violating / max(1, one.number) for one in self._found]

    @property
    def limits(self) -> list[float]:
        """For each route, the upper confidence limit of its risk."""
        return [upper_limit(one.violating, one.number, CONFIDENCE) for one in self._found]

    def mixture(self) -> Mixture:
        """The best that they have shown to keep the bound; or else the safest route."""
        shares = self._shares(limits := self.limits)
        figures = float(shares @ limits), float(shares @ self._returns), int(self._steps.sum())
        return Mixture(self._routes[shares > 0], shares[shares > 0], self._fallback, *figures)

    def refute_the_bound(self) -> bool:
        """Whether every route has shown a risk over the bound."""
        cleans = ((one.number - one.violating, one.number) for one in self._found)
        return all(1 - upper_limit(*clean, CONFIDENCE) > self._bound for clean in cleans)

    @property
    def _returns(self) -> list[float]:
        return [one.returns / max(1, one.number) for one in self._found]

    def _shares(self, risks: list[float]) -> Floats:
        """The best chances for the routes if they have these risks, or else all for the safest."""
        if min(risks) <= self._bound:
            return best_mixture(self._returns, risks, self._bound)[0]
        rates = [x if one.number else 1 for x, one in zip(self.rates, self._found, strict=True)]
        return np.array(np.arange(len(risks)) == np.argmin(rates), np.float64)

    def _most_in_doubt(self) -> int:
        """The route whose margin for error takes most of the bound, for each step that it had."""
        if not self._steps.all():
            return int(self._steps.argmin())
        rates, limits = self.rates, self.limits
        margins = (self._shares(rates) + self._shares(limits)) * np.subtract(limits, rates)
        return int((margins / self._steps).argmax())
