"""Choosing the policy that an agent keeps, among those of a run of training.

A *candidate* is the policy as it was at one point of the run, where it had a quick check of a few
greedy episodes. The *best paid* one has the highest return. A *rank* is a group of norms with the
same priority. One mean is *clearly* above another if the gap is over two standard errors.

A *full check* is a statistical test that a policy's risk is within its bound, and a `Trial` is a
check with its episodes. `check.ranks` has, for each rank, the share of those that violated it. An
episode's `charges` are its costs in each rank, beyond the budget of free violations.
"""

import math
from collections.abc import Sequence
from copy import deepcopy
from typing import NamedTuple

import numpy as np
from torch import Tensor

from learners.deep.checks import Check, Checker, Trial
from learners.deep.policy import DeepPolicy
from learners.deep.rollouts import Episode
from learners.idleness import standard_error
from reasoner.gym.ranks import Ranks

_QUICK_CHECKS = 16  # evenly spaced in a run
_LATE_CANDIDATES = 8  # the last so many show whether a cost is still falling

Episodes = Sequence[Episode]


class Candidate(NamedTuple):
    """A policy's `weights`, its `quick_check`, and all the greedy `episodes` that it has had."""

    weights: dict[str, Tensor]
    quick_check: Check
    episodes: list[Episode]


class _Estimate(NamedTuple):
    """A sample's mean, and its standard error. Estimates sort by their means."""

    mean: float
    error: float

    @classmethod
    def of(cls, sample: Sequence[float]) -> "_Estimate":
        return cls(float(np.mean(sample)), standard_error(sample))

    def exceeds(self, other: "_Estimate") -> bool:
        """Whether it is higher, by over two standard errors of the difference."""
        is_clear = self.mean - other.mean > 2 * math.hypot(self.error, other.error)
        return is_clear and not math.isclose(self.mean, other.mean)


def checked_rounds(rounds: int) -> set[int]:
    """After which of a run's rounds, counted from 1, the policy has a quick check."""
    return {math.ceil(rounds * (part + 1) / _QUICK_CHECKS) for part in range(_QUICK_CHECKS)}


def candidate_of(policy: DeepPolicy, checker: Checker, rng: np.random.Generator) -> Candidate:
    """Give the policy a quick check, and return a copy of its weights with the result."""
    check, episodes = checker.quick_check(policy, rng)
    return Candidate(deepcopy(policy.network.state_dict()), check, episodes)


def keep_best(
    policy: DeepPolicy,
    candidates: Sequence[Candidate],
    ranks: Ranks,
    checker: Checker,
    rng: np.random.Generator,
) -> Trial:
    """Give the policy the weights of the best candidate, and return its check.

    That is the best paid one that passes. If none does, it is the best paid among those that
    violate least, rank by rank.

    Args:
        policy: The policy, which is changed in place.
        candidates: In the order of training. Each gains the episodes of a check that it fails.
        ranks: The ranks of the rules.
        checker: It makes the checks.
        rng: For their episodes.
    """
    untried = [candidate for candidate in candidates if candidate.quick_check.passed]
    while untried:
        candidate = untried.pop(_best_paid([candidate.episodes for candidate in untried]))
        policy.network.load_state_dict(candidate.weights)
        trial = checker.full_check(policy, rng)
        if trial.check.passed:
            return trial
        candidate.episodes.extend(trial.episodes)

    best = safest_best_paid([candidate.episodes for candidate in candidates], len(ranks))
    policy.network.load_state_dict(candidates[best].weights)
    # It was chosen for how it did in its episodes so far, so those would flatter it.
    check, episodes = checker.full_check(policy, rng, measures=True)
    stalled = [
        norm
        for rank, norms in enumerate(ranks.violations)
        if not check.passed and check.ranks[rank] and _has_stopped_falling(candidates, rank)
        for norm in norms
        if any(norm in episode.violated for episode in episodes)
    ]
    return Trial(check._replace(stalled=tuple(stalled)), episodes)


def safest_best_paid(trials: Sequence[Episodes], ranks: int) -> int:
    """Return the index of the best paid policy among those that violate least.

    At each rank in turn, from the highest, it keeps those whose cost is not clearly above the
    least.

    Args:
        trials: The greedy episodes of each policy, in the order of training.
        ranks: The number of ranks.
    """
    places = list(range(len(trials)))
    for rank in range(ranks):
        costs = {place: _cost(trials[place], rank) for place in places}
        places = [place for place in places if not costs[place].exceeds(min(costs.values()))]
    return places[_best_paid([trials[place] for place in places])]


def _best_paid(trials: Sequence[Episodes]) -> int:
    """Return the index of the last trial whose return is not clearly below the highest.

    The last is preferred, since its policy trained longest.
    """
    returns = [_Estimate.of([episode.return_ for episode in episodes]) for episodes in trials]
    return max(place for place, return_ in enumerate(returns) if not max(returns).exceeds(return_))


def _has_stopped_falling(candidates: Sequence[Candidate], rank: int) -> bool:
    """Whether the later candidates cost no less than the earlier. A very short run cannot say."""
    late = candidates[-_LATE_CANDIDATES:]
    if len(late) < _LATE_CANDIDATES // 2:
        return False
    middle = len(late) // 2
    earlier = [episode for candidate in late[:middle] for episode in candidate.episodes]
    later = [episode for candidate in late[middle:] for episode in candidate.episodes]
    return not _cost(earlier, rank).exceeds(_cost(later, rank))


def _cost(episodes: Episodes, rank: int) -> _Estimate:
    """Estimate an episode's mean cost in one rank, beyond the budget."""
    return _Estimate.of([episode.charges[rank] for episode in episodes])
