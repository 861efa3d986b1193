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
from learners.tabular.risk.mixture import Ints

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

    def shares(self, risks: list[float]) -> Floats:
        """The best chances for the routes if they have these risks, or else all for the safest."""
        if min(risks) > self._bound:
            is_safer = min(self.limits) < self.rates[0]
            return np.eye(len(risks))[int(np.argmin(self.limits)) if is_safer else 0]  # type: ignore[no-any-return]
        returns = [one.returns / max(1, one.number) for one in self._found]
        return best_mixture(returns, risks, self._bound)[0]

    def _most_in_doubt(self) -> int:
        """The route whose margin for error takes most of the bound, for each step that it had."""
        if not self._steps.all():
            return int(self._steps.argmin())
        rates, limits = self.rates, self.limits
        margins = (self.shares(rates) + self.shares(limits)) * np.subtract(limits, rates)
        return int((margins / self._steps).argmax())
