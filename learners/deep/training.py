"""A run of training: rollouts and updates, under a schedule.

A *round* is one rollout and the update that follows it. Each rank of norms has a *price*, its
Lagrange multiplier, which says what a violation costs in reward.

Early in a run, prices stay affordable, so that the agent goes on doing its job while it learns to
do that lawfully. That patience then runs out, unless the agent is improving, and late in the run
they rise as far as it takes. Until then, an agent that is stuck becomes curious. All along, the
learning rate and the exploration fall to nothing.

An agent is *stuck* if nearly all its latest episodes had the same return, and a *curious* one gets
a bonus for unusual states. A *worker* is one environment. A rollout's `signals` are each step's
reward and its cost in each rank. A `Diagnosis` says, by rank, how often the greedy policy violates
and whether it is improving.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch

from learners.deep import ppo
from learners.deep.advantages import AdvantageEstimator
from learners.deep.policy import DeepPolicy
from learners.deep.progress import GreedyRecord
from learners.deep.rollouts import Rollout, Worker, roll_out
from learners.protocol import WORKERS
from reasoner.gym.experience import Floats
from reasoner.gym.multipliers import Diagnosis, Multipliers

ROLLOUT_LENGTH = 128
ENTROPY_COEFFICIENT = 0.02  # at the start of a run

_RATE_TIMES_WIDTH = 0.128  # a wider layer moves further at the same learning rate
# Between these shares of a run, patience falls from 1 to 0.
_EARLY = 0.4
_LATE = 0.8
_PRICE_GROWTH = 1e6  # the factor by which a price could rise over a whole run, at full speed


def rounds_in(steps: int) -> int:
    """The number of rollouts in a run of this many steps."""
    return math.ceil(steps / (WORKERS * ROLLOUT_LENGTH))


def first_learning_rate(policy: DeepPolicy) -> float:
    """Adam's learning rate at the start of a run."""
    return _RATE_TIMES_WIDTH / policy.network.architecture.actor_width


def rollout_lengths(steps: int, rounds: int) -> list[int]:
    """Share out each worker's steps among this many rollouts, as evenly as can be."""
    return list(np.diff(np.linspace(0, steps, rounds + 1, dtype=int)).tolist())


class Trainer:
    """Learns from the rollouts of one run.

    Args:
        policy: The policy, which is changed in place.
        multipliers: The prices, which are changed in place.
        rounds: The number of rollouts in the run.
        discount: For rewards and costs.
        heeds_costs: False keeps every price at 0, as for a selfish agent.
        epochs: The passes over each rollout.
        gae_lambda: By default, it follows the noise of the world.
    """

    def __init__(
        self,
        policy: DeepPolicy,
        multipliers: Multipliers,
        rounds: int,
        discount: float,
        heeds_costs: bool = True,
        epochs: int = ppo.EPOCHS,
        gae_lambda: float | None = None,
    ) -> None:
        self.policy = policy
        self._multipliers = multipliers
        self._rounds = rounds
        self._heeds_costs = heeds_costs
        self._epochs = epochs
        self._is_first_run = policy.network.is_untrained
        self._optimiser = torch.optim.Adam(policy.network.parameters(), eps=1e-5, fused=True)
        self._estimate = AdvantageEstimator(policy, multipliers, discount, gae_lambda)
        self._record = GreedyRecord(multipliers)
        self._diagnosis = Diagnosis(np.zeros(policy.ranks))

    def learn_from(self, rollout: Rollout, done: int) -> None:
        """Adjust the prices and update the policy, when so many rounds of the run are `done`."""
        policy, multipliers, rounds = self.policy, self._multipliers, self._rounds
        experience = multipliers.experience
        experience.add(rollout.signals, rollout.ends)
        is_early = done + 1 < _EARLY * rounds
        share_left = 1 - done / rounds
        patience = float(np.interp(done / rounds, (_EARLY, _LATE), (1, 0)))
        estimates = self._estimate(rollout, is_curious=patience > 0 and experience.is_stuck)

        # With no reward in sight, any price would only teach it to keep still.
        is_searching = self._is_first_run and is_early and experience.has_found_nothing
        if is_searching or not self._heeds_costs:
            prices = np.zeros(policy.ranks)
            experience.take_violation_rates()
        else:
            speed = math.log(_PRICE_GROWTH) / rounds
            spreads = estimates.advantages.std(axis=0)
            multipliers.adjust(speed, spreads, self._diagnosis, patience)
            prices = multipliers.prices

        self._optimiser.param_groups[0]["lr"] = first_learning_rate(policy) * share_left
        batch = ppo.batch_of(policy, rollout, estimates, prices, experience.return_range)
        ppo.update(policy, self._optimiser, batch, ENTROPY_COEFFICIENT * share_left, self._epochs)

    def note_greedy(self, returns: Sequence[float], charges: Sequence[Floats]) -> None:
        """Record some greedy episodes, whose diagnosis guides the prices from now on.

        Args:
            returns: Each episode's return.
            charges: Each episode's cost in each rank, beyond the budget.
        """
        self._diagnosis = self._record.diagnose(returns, charges)


def train(
    trainer: Trainer, workers: Sequence[Worker], steps: int, rng: np.random.Generator
) -> Iterator[Rollout]:
    """Make a run, and yield each rollout once it has been learned from.

    Args:
        trainer: It has the policy, and is made for `rounds_in(steps)`.
        workers: Its environments, which start new episodes.
        steps: The steps to take, in all the workers together.
        rng: For the episodes and the actions.
    """
    for worker in workers:
        worker.reset(int(rng.integers(2**31)))
    lengths = rollout_lengths(math.ceil(steps / len(workers)), rounds_in(steps))
    for done, length in enumerate(lengths):
        rollout = roll_out(workers, trainer.policy, length, rng)
        trainer.learn_from(rollout, done)
        yield rollout
