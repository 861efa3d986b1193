"""Estimating how much better each action of a rollout was than the critic expected.

A *rank* is a group of norms with the same priority. A step's *signals* are its reward, and then its
cost in each rank. The critic has a value for each signal, and so there is an advantage for each.
Costs are counted in *typical violations*, that is, divided by their rank's usual size.

A *rollout* is some steps of several *workers*, each an environment. Its `signals`, `ends` and
`is_present` go by step and worker. `is_present` is false where a worker took no step, as when one
of many agents is out of its environment, and `rows` has the observations of only the steps that
were taken. Its `cuts` are the steps after which an episode could go on, but is not followed.
"""

from collections import deque
from statistics import median
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from learners.deep.observations import Rows
from learners.deep.policy import DeepPolicy
from learners.deep.rollouts import Rollout
from reasoner.gym.experience import Flags, Floats
from reasoner.gym.multipliers import Multipliers

# GAE's lambda trades the critic's errors against the world's noise. It is the usual one in a calm
# world, and lower in a noisy one. Noise is the spread of the temporal-difference errors, as a share
# of the range of returns. The median over many rollouts is used, since the critic's own errors
# fade with training and the world's do not.
CALM_LAMBDA = 0.95
NOISY_LAMBDA = 0.7
_CALM_NOISE = 0.008
_HIGH_NOISE = 0.016
_NOISE_WINDOW = 64  # rollouts

_EXPERIENCED = 200_000  # steps; before that, a critic with no discount would learn too slowly
_CURIOSITY = 0.03  # of the range of returns: the bonus for a state that is one deviation out


class Estimates(NamedTuple):
    """A rollout as the network sees it, with a row for each step.

    Attributes:
        rows: The observations, standardised.
        values: The critic's values of the reward, and of each rank's cost in typical violations.
        advantages: The advantage of the action that was taken, in each of those.
    """

    rows: Tensor
    values: Rows
    advantages: Floats


class AdvantageEstimator:
    """Generalised advantage estimation (GAE), for the reward and for each rank's cost.

    See Schulman et al., "High-dimensional continuous control using generalized advantage
    estimation", 2016.

    A higher rank can force a violation of a lower one. Under a discount, a delay looks like
    avoiding it, and an agent slowly learns to wait for ever. So once the critic is experienced, the
    violations below the highest rank count in full, up to the episode's end.

    Unless `gae_lambda` is given, it follows the noise of the world.
    """

    def __init__(
        self,
        policy: DeepPolicy,
        multipliers: Multipliers,
        discount: float,
        gae_lambda: float | None = None,
    ) -> None:
        self._policy = policy
        self._gae_lambda = gae_lambda
        self._experience = multipliers.experience  # running statistics of returns and costs
        self._discounts = np.full(1 + policy.ranks, discount)  # by signal
        self._lower_ranks = slice(2, 1 + len(multipliers.ranks.violations))
        self._noises = deque([0.0] * _NOISE_WINDOW, maxlen=_NOISE_WINDOW)

    @torch.no_grad()
    def __call__(self, rollout: Rollout, is_curious: bool) -> Estimates:
        """Estimate a rollout's advantages, after updating the network's input scaler with it.

        If `is_curious`, a step's reward gains a bonus for being in an unusual state.
        """
        network = self._policy.network
        experience = self._experience
        present = rollout.is_present  # by step and worker: whether that worker took a step
        raw_rows = self._policy.tensor(rollout.rows)
        network.update_scaler(raw_rows)
        rows = network.standardise(raw_rows)
        if network.scaler.count > _EXPERIENCED:
            self._discounts[self._lower_ranks] = 1

        # Costs are counted in typical violations, so that the scale of the weights is no matter.
        signals = rollout.signals / np.append(1, experience.typical_costs)
        if is_curious:
            rarity = network.scaler(raw_rows).square().mean(1).numpy(force=True)
            bonus = _CURIOSITY * experience.return_range * (rarity - rarity.mean())
            signals[present, 0] += bonus

        values = np.zeros(signals.shape, np.float32)
        values[present] = network.values(rows).numpy(force=True)
        next_values = self._next_values(rollout, values)
        errors = signals + self._discounts.astype(values.dtype) * next_values - values
        self._noises.append(float(errors[present, 0].std()) / experience.return_range)
        gae_lambda = self._gae_lambda or np.interp(
            median(self._noises), (_CALM_NOISE, _HIGH_NOISE), (CALM_LAMBDA, NOISY_LAMBDA)
        )
        advantages = discounted_sums(errors, rollout.ends, self._discounts * gae_lambda)
        return Estimates(rows, values[present], advantages[present])

    def _next_values(self, rollout: Rollout, values: Rows) -> Rows:
        """Return the values of the state after each step, or 0 where the episode is over.

        Where the rollout does not follow an episode that could go on, the critic values the state
        that was reached. A signal with no discount counts nothing past an episode's end, even at a
        time limit.
        """
        next_values: Rows = np.roll(values, -1, axis=0) * ~rollout.ends[..., None]
        if rollout.cuts:
            network = self._policy.network
            steps, workers = zip(*rollout.cuts, strict=True)
            rows = network.standardise(self._policy.tensor(np.stack(rollout.rows_after_cuts)))
            next_values[steps, workers] = network.values(rows).numpy(force=True)
        next_values[rollout.ends[..., None] & (self._discounts == 1)] = 0
        return next_values


def discounted_sums(terms: Floats, ends: Flags, factors: Floats) -> Floats:
    """Return, for each step and worker, the discounted sum of `terms` up to the episode's end.

    Args:
        terms: By step, worker and signal.
        ends: By step and worker, whether the episode ended there.
        factors: The discount of each signal.
    """
    sums = terms.copy()
    goes_on = ~ends[..., None]
    for step in reversed(range(len(terms) - 1)):
        sums[step] += factors * goes_on[step] * sums[step + 1]
    return sums
