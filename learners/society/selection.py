"""Choosing, by trials, what a society's deep learners keep at the end of a run.

A *trial* is some episodes in which every agent acts greedily. A *stay* is the totals of one agent's
episode. A *rank* is a group of norms with the same priority.
"""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from copy import deepcopy

import numpy as np
from torch import Tensor

from learners.deep.rollouts import Episode
from learners.deep.selection import safest_best_paid
from learners.society.deep import DeepLearner
from learners.society.worlds import Learner, Stay


class Candidates:
    """Snapshots of some learners' weights in a run, each with a greedy trial of them together."""

    def __init__(self, learners: Collection[DeepLearner]) -> None:
        self._networks = [learner.policy.network for learner in learners]
        self._ranks = max(len(learner.ranks) for learner in learners)
        self._weights: list[list[dict[str, Tensor]]] = []
        self._trials: list[list[Episode]] = []

    def add(self, stays: Sequence[Stay]) -> None:
        """Keep the present weights, under which the agents had these stays."""
        self._weights.append([deepcopy(network.state_dict()) for network in self._networks])
        episodes = []
        for stay in stays:
            costs = np.pad(stay.costs, (0, self._ranks - len(stay.costs)))
            episodes.append(Episode(costs=costs, charges=costs, return_=stay.return_))
        self._trials.append(episodes)

    def keep_best(self) -> None:
        """Restore the snapshot with the highest return among those that violate least.

        Where agents have different rules, their highest ranks count as one rank, and so on down.
        """
        best = self._weights[safest_best_paid(self._trials, self._ranks)]
        for network, weights in zip(self._networks, best, strict=True):
            network.load_state_dict(weights)


def add_safety_critics(
    learners: Collection[DeepLearner],
    try_out: Callable[[], Mapping[Learner, list[Stay]]],
    new_seed: Callable[[], int],
) -> None:
    """Give a safety critic to each learner that could use one, unless it clearly does harm.

    Args:
        learners: The learners, at the end of their training.
        try_out: It makes a trial, from the same starts each time, and gives each learner's stays.
        new_seed: It gives the seed for each critic.
    """
    learners = [learner for learner in learners if learner.could_use_a_safety_critic]
    if not learners:
        return
    without_critics = try_out()
    for learner in learners:
        learner.use_safety_critic(new_seed())
    with_critics = try_out()
    for learner in learners:
        if does_harm(without_critics.get(learner, []), with_critics.get(learner, [])):
            learner.safety_critic = None


def does_harm(before: Sequence[Stay], after: Sequence[Stay]) -> bool:
    """Whether a change made a team's stays clearly worse: rank by rank, and then by return.

    A gap is clear if chance would seldom give it, had nothing changed. It is measured against the
    spread of the steadier trial, since one ruined episode widens its own trial's spread enough to
    hide in it.
    """
    if not before or not after:
        return False
    losses_before, losses_after = (
        np.array([[*stay.costs, -stay.return_] for stay in stays]).T for stays in (before, after)
    )
    for old, new in zip(losses_before, losses_after, strict=True):
        error = min(old.std(), new.std()) * math.sqrt(1 / len(old) + 1 / len(new))
        gap = new.mean() - old.mean()
        if abs(gap) > 2 * error and not math.isclose(new.mean(), old.mean()):
            return bool(gap > 0)
    return False
