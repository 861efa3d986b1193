"""One update of proximal policy optimisation, on the reward less the priced costs.

A *rank* is a group of norms with the same priority, and its *price* is its Lagrange multiplier.

See Schulman et al., "Proximal policy optimization algorithms", 2017. The critic learns the reward
and each rank's cost apart, so a change of price spoils nothing that it has learned.

A *typical violation* is a rank's mean cost on the steps that have one. `log_barrier` is the mean
log probability of all discrete actions. `popart` holds the mean and scale of the critic's outputs.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from learners.deep.advantages import Estimates
from learners.deep.policy import DeepPolicy
from learners.deep.rollouts import Rollout
from reasoner.gym.experience import Floats

EPOCHS = 8
MINIBATCH_SIZE = 256
CLIP_RANGE = 0.2
MAX_GRADIENT_NORM = 0.5
# An action that has died out must be able to come back, when a rising price makes it the best.
BARRIER_COEFFICIENT = 0.002

# Differences under these sizes are noise, and are not blown up to unit size.
_LEAST_REWARD_SCALE = 0.01  # of the range of returns
_LEAST_COST_SCALE = 0.1  # of a typical violation


class Batch(NamedTuple):
    """Steps to learn from. Each tensor has a row for each step.

    Attributes:
        rows: The observations, standardised.
        offsets: What the action masks add to the actor's outputs.
        samples: The actions that were taken.
        old_log_probs: Their log probabilities under the policy that took them.
        advantages: The reward's advantage, less those of the priced costs; standardised.
        targets: What the critic should output.
    """

    rows: Tensor
    offsets: Tensor
    samples: Tensor
    old_log_probs: Tensor
    advantages: Tensor
    targets: Tensor


def ppo_loss(policy: DeepPolicy, batch: Batch, entropy_coefficient: float) -> Tensor:
    """The clipped surrogate loss, plus the critic's squared error, less a bonus for exploring."""
    network = policy.network
    features = network.encoder(batch.rows)
    log_probs, entropy, log_barrier = policy.distribution.evaluate(
        network.actor(features) + batch.offsets, network.log_std, batch.samples
    )
    ratio = (log_probs - batch.old_log_probs).exp()
    clipped_ratio = ratio.clamp(1 - CLIP_RANGE, 1 + CLIP_RANGE)
    surrogate = torch.min(ratio * batch.advantages, clipped_ratio * batch.advantages)
    bonus = entropy_coefficient * entropy + BARRIER_COEFFICIENT * log_barrier
    value_loss = nn.functional.mse_loss(network.critic(features), batch.targets)
    return value_loss - (surrogate + bonus).mean()


def update(
    policy: DeepPolicy,
    optimiser: torch.optim.Optimizer,
    batch: Batch,
    entropy_coefficient: float,
    epochs: int,
) -> None:
    """Take so many epochs of gradient steps on a batch."""
    network = policy.network.train()
    actor_parameters = [*network.actor.parameters(), network.log_std]
    try:
        for _ in range(epochs):
            order = torch.randperm(len(batch.rows)).to(policy.device)
            # Parts of even size: an encoder with batch normalisation could not take a lone step.
            parts = math.ceil(len(order) / MINIBATCH_SIZE)
            shuffled = [tensor[order].tensor_split(parts) for tensor in batch]
            for minibatch in zip(*shuffled, strict=True):
                loss = ppo_loss(policy, Batch(*minibatch), entropy_coefficient)
                optimiser.zero_grad()
                loss.backward()  # type: ignore[no-untyped-call]
                nn.utils.clip_grad_norm_(actor_parameters, MAX_GRADIENT_NORM, foreach=True)
                optimiser.step()
    finally:
        network.eval()


@torch.no_grad()
def batch_of(
    policy: DeepPolicy, rollout: Rollout, estimates: Estimates, prices: Floats, return_range: float
) -> Batch:
    """Prepare a rollout for `update`. The critic's units change to those of the new targets.

    Args:
        policy: The policy that made the rollout.
        rollout: Its steps.
        estimates: Their values and advantages.
        prices: For each rank, what a typical violation costs, as a share of the `return_range`.
        return_range: The best discounted return that has been seen, less the worst.
    """
    network = policy.network
    rows, values, advantages = estimates
    offsets, samples = policy.tensor(rollout.offsets), policy.tensor(rollout.samples)
    outputs = network.actor(network.encoder(rows)) + offsets
    old_log_probs = policy.distribution.evaluate(outputs, network.log_std, samples).log_prob

    least_reward_scale = _LEAST_REWARD_SCALE * return_range
    priced = advantages @ np.append(1, -prices * return_range)
    priced = (priced - priced.mean()) / max(priced.std(), least_reward_scale)
    targets = network.popart.update(
        policy.tensor((advantages + values).astype(np.float32)),
        rows.new_tensor([least_reward_scale, *[_LEAST_COST_SCALE] * policy.ranks]),
        network.critic.last,
    )
    return Batch(
        rows, offsets, samples, old_log_probs, policy.tensor(priced.astype(np.float32)), targets
    )
