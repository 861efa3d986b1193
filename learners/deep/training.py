"""A run of training: rollouts and updates, under a schedule.

Early in a run, prices stay affordable, so that the agent goes on doing its job while it learns to
do that lawfully. That patience then runs out, and late in the run they rise as far as it takes.
Until then, an agent that is stuck becomes curious. All along, the learning rate and the exploration
fall to nothing.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch

from learners.deep import ppo
from learners.deep.advantages import AdvantageEstimator
from learners.deep.policy import DeepPolicy
from learners.deep.rollouts import Episode, Rollout, Worker, roll_out
from learners.risk import upper_limit
from reasoner.gym.experience import Floats
from reasoner.gym.multipliers import Multipliers

WORKERS, ROLLOUT_LENGTH = 16, 128
ENTROPY_COEFFICIENT = 0.02  # at the start of a run

_RATE_TIMES_WIDTH = 0.128  # a wider layer moves further at the same learning rate
_EARLY, _LATE = 0.4, 0.8  # shares of a run, between which its patience runs out
_PRICE_GROWTH = 1e6  # the factor by which a price could rise over a whole run, at full speed


def rounds_in(steps: int) -> int:
    """The number of rollouts in a run of this many steps."""
    return math.ceil(steps / (WORKERS * ROLLOUT_LENGTH))


def first_learning_rate(policy: DeepPolicy) -> float:
    """Adam's learning rate at the start of a run."""
    return _RATE_TIMES_WIDTH / policy.network.architecture.actor_width


def deliberate_rates(episodes: Sequence[Episode], multipliers: Multipliers) -> Floats:
    """For each rank, the share of some greedy episodes with a violation that could be avoided.

    A share that is clearly over the aim counts as 1, however small it is. A rare violation needs
    the highest price, so that price must not be the slowest to rise.
    """
    charges = np.array([episode.charges for episode in episodes])
    counts, size = multipliers.experience.is_avoidable(charges).sum(axis=0), len(episodes)
    least = np.array([1 - upper_limit(size - count, size, 0.95) for count in counts.tolist()])
    return np.where(least > multipliers.aim, 1.0, counts / size)


def train(
    policy: DeepPolicy,
    workers: Sequence[Worker],
    multipliers: Multipliers,
    steps: int,
    discount: float,
    rng: np.random.Generator,
    greedy_rates: Floats,
) -> Iterator[Rollout]:
    """Train a policy, and yield each rollout once it has been learned from.

    Args:
        policy: The policy, which is changed in place.
        workers: Its environments, which start new episodes.
        multipliers: The prices, which are changed in place.
        steps: The steps to take, in all the workers together.
        discount: For rewards and costs.
        rng: For the episodes and the actions.
        greedy_rates: The `deliberate_rates` of the latest greedy episodes. The caller keeps them
            up to date between two rollouts.
    """
    rounds, experience = rounds_in(steps), multipliers.experience
    lengths = np.diff(np.linspace(0, math.ceil(steps / len(workers)), rounds + 1, dtype=int))
    optimiser = torch.optim.Adam(policy.network.parameters(), eps=1e-5, fused=True)
    estimate = AdvantageEstimator(policy, multipliers, discount)
    is_first_run, speed = policy.network.is_untrained, math.log(_PRICE_GROWTH) / rounds
    for worker in workers:
        worker.reset(int(rng.integers(2**31)))

    for done, length in enumerate(lengths.tolist()):
        rollout = roll_out(workers, policy, length, rng)
        experience.add(rollout.signals, rollout.ends)
        is_early, left = done + 1 < _EARLY * rounds, 1 - done / rounds
        patience = float(np.interp(done / rounds, (_EARLY, _LATE), (1, 0)))
        estimates = estimate(rollout, is_curious=patience > 0 and experience.is_stuck)

        if is_first_run and is_early and experience.has_found_nothing:
            # With no reward in sight, any price would only teach it to keep still.
            prices = np.zeros(policy.ranks)
            experience.take_violation_rates()
        else:
            spreads = estimates.advantages.std(axis=0)
            multipliers.adjust(speed, spreads, greedy_rates, patience)
            prices = multipliers.prices

        optimiser.param_groups[0]["lr"] = first_learning_rate(policy) * left
        batch = ppo.batch_of(policy, rollout, estimates, prices, experience.return_range)
        ppo.update(policy, optimiser, batch, ENTROPY_COEFFICIENT * left)
        yield rollout
