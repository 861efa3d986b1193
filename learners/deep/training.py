"""A run of training: rollouts and updates, under a schedule.

The first part of a run is for finding a good way to do the job. Prices stay affordable, and an
agent that is stuck becomes curious. After that, prices rise as far as it takes, while the learning
rate and the exploration fall to nothing.
"""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch

from learners.deep import ppo
from learners.deep.advantages import AdvantageEstimator
from learners.deep.policy import DeepPolicy
from learners.deep.rollouts import Rollout, Worker, roll_out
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


def train(
    policy: DeepPolicy,
    workers: Sequence[Worker],
    multipliers: Multipliers,
    steps: int,
    discount: float,
    rng: np.random.Generator,
    greedy_rates: Callable[[], Floats],
) -> Iterator[Rollout]:
    """Train a policy, and yield each rollout once it has been learned from.

    Args:
        policy: The policy, which is changed in place.
        workers: Its environments, which start new episodes.
        multipliers: The prices, which are changed in place.
        steps: The steps to take, in all the workers together.
        discount: For rewards and costs.
        rng: For the episodes and the actions.
        greedy_rates: Gives the share of the latest greedy episodes that violated each rank.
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
        estimates = estimate(rollout, is_curious=is_early and experience.is_stuck)

        if is_first_run and is_early and experience.has_found_nothing:
            # With no reward in sight, any price would only teach it to keep still.
            prices = np.zeros(policy.ranks)
            experience.take_violation_rates()
        else:
            patience = float(np.interp(done / rounds, (_EARLY, _LATE), (1, 0)))
            multipliers.adjust(speed, estimates.advantages.std(axis=0), greedy_rates(), patience)
            prices = multipliers.prices

        optimiser.param_groups[0]["lr"] = first_learning_rate(policy) * left
        batch = ppo.batch_of(policy, rollout, estimates, prices, experience.return_range)
        ppo.update(policy, optimiser, batch, ENTROPY_COEFFICIENT * left)
        yield rollout
