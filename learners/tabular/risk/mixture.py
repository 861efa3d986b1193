"""A random policy that draws one *route*, a deterministic policy, at the start of each episode.

A *row* is the number of an observation in the agent's tables.

An action is *open* if the action mask allows it. The *risk* is the chance of an episode with a
violation, and *trials* are the fresh episodes in which it was measured.
"""

from typing import NamedTuple

import numpy as np

from learners.jit import compiled
from reasoner.gym.experience import Flags
from reasoner.gym.mdp.transitions import Floats, Ints
from reasoner.gym.wrapper import Mask


class Mixture(NamedTuple):
    """Some routes, and the chance with which each is drawn.

    Attributes:
        routes: For each route and row, two actions: one for before the episode's first violation,
            and one for after. -1 means that the route has none there.
        shares: Each route's chance.
        fallback: All the actions, in order of preference, for where a route has no open one.
        limit: The upper confidence limit that trials showed for the mixture's risk.
        return_: Its mean return in those trials.
        steps: The number of steps that they took.
    """

    routes: Ints
    shares: Floats
    fallback: Ints
    limit: float
    return_: float
    steps: int

    def decide(self, row: int | None, memory: int, mask: Mask) -> int:
        """Return the number of the action to take.

        Args:
            row: The observation's row, or None if it has none.
            memory: Twice the number of this episode's route, plus 1 after a violation.
            mask: A flag for each action, or None if all are open.
        """
        route, has_violated = divmod(memory, 2)
        if mask is None:
            is_open = np.ones(len(self.fallback), np.bool_)
        else:
            is_open = np.array(mask, np.bool_)
        if row is None:
            row = len(self.routes[route])  # past the end, where a route has no action
        return follow(self.routes[route], self.fallback, row, bool(has_violated), is_open)


@compiled
def follow(route: Ints, fallback: Ints, row: int, has_violated: bool, is_open: Flags) -> int:
    """Return a route's action at a row if it has an open one, or else the first open fallback."""
    action = route[row, int(has_violated)] if row < len(route) else -1
    for other in fallback:
        if action < 0 or not is_open[action]:
            action = other
    return int(action)
