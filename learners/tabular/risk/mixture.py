"""A random policy: it draws one route at the start of each episode, and follows that."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from learners.jit import compiled

Ints = NDArray[np.int64]


class Mixture(NamedTuple):
    """Each of the `routes` is drawn with its chance in `shares`.

    A route has two actions for each row of the tables: one for before the episode's first
    violation, and one for after. Where it has none, which is -1, the first open action of
    `fallback` is taken. An agent's memory is twice the number of its route, plus 1 after a
    violation.

    Trials of this many `steps` showed the `limit` for its risk, and its mean `return_`.
    """

    routes: Ints
    shares: NDArray[np.float64]
    fallback: Ints
    limit: float
    return_: float
    steps: int

    def decide(self, row: int | None, memory: int, mask: Any) -> int:
        route, has_violated = divmod(memory, 2)
        is_open = (
            np.ones(len(self.fallback), np.bool_) if mask is None else np.array(mask, np.bool_)
        )
        row = len(self.routes[route]) if row is None else row
        return follow(self.routes[route], self.fallback, row, bool(has_violated), is_open)


@compiled
def follow(route: Ints, fallback: Ints, row: int, has_violated: bool, is_open: Any) -> int:
    """The action that a route takes at a row."""
    action = route[row, int(has_violated)] if row < len(route) else -1
    for other in fallback:
        if action < 0 or not is_open[action]:
            action = other
    return int(action)
