"""A safety critic, which rules out the actions that are likely to lead to a violation soon.

PPO learns from each step once, so it has few examples of the violations that its policy still
makes. This critic learns from all the steps of training at once, when they are over. It estimates
each action's discounted cost, if the policy acts from then on, by fitted Q evaluation.

A *rank* is a group of norms with the same priority. Costs are counted in *typical violations*, that
is, divided by their rank's mean cost on the steps that have one. A *row* is one observation as a
flat vector.
"""

import math

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from learners.deep.network import Perceptron
from learners.deep.normalisation import InputScaler
from learners.deep.observations import Rows
from learners.deep.policy import DeepPolicy
from learners.society.replay import Steps
from reasoner.gym.experience import Flags
from reasoner.gym.wrapper import Env

# The critic looks only a few steps ahead. Its estimates are then quick to learn and precise, and
# what lies further off is left to the policy.
_DISCOUNT = 0.85
_EPOCHS = 16  # each one passes costs back by one more step
_WIDTH = 128
_MINIBATCH_SIZE = 512
_LEARNING_RATE = 3e-3
_WEIGHT_DECAY = 0.05

# An action is ruled out only if its cost is over this factor times the least, plus the tolerance.
# The factor allows for the critic's errors where every action has a cost. It also keeps a violation
# that must come from being put off for ever: it is more than the discount takes off in two steps,
# as when an agent steps back and then forward again.
_FACTOR = 1.5
_TOLERANCE = 0.003

_LEAST_MEAN_COST = 1e-6  # so that a rank that has never had a cost has a logarithm


def suits_a_safety_critic(env: Env, policy: DeepPolicy) -> bool:
    """Whether the actions can be listed, and the observations need no convolutions."""
    return isinstance(env.action_space, spaces.Discrete) and not policy.observations.pictures


class SafetyCritic(nn.Module):
    """An untrained critic for the observations, actions and ranks of this policy."""

    def __init__(self, policy: DeepPolicy) -> None:
        super().__init__()
        self._actions = policy.distribution.outputs
        self.scaler = InputScaler(policy.observations.size)
        self.layers = Perceptron(
            policy.observations.size, _WIDTH, self._actions * policy.ranks, "relu"
        )
        # With biases of 0, every unit would stay off for an observation that never varies.
        nn.init.uniform_(self.layers.first.bias, -0.5, 0.5)

    def forward(self, rows: Tensor) -> Tensor:
        """Return the logarithm of the estimated cost, by row, action and rank."""
        outputs: Tensor = self.layers(self.scaler(rows))
        return outputs.reshape(len(rows), self._actions, -1)

    @property
    def steps_learned(self) -> int:
        """The number of steps that it learned from."""
        return int(self.scaler.count)

    @torch.no_grad()
    def allowed(self, rows: Rows, is_open: Flags) -> Flags:
        """Return, by row and action, whether it is open and the critic does not rule it out."""
        return safest(self(torch.from_numpy(rows)).exp().numpy(), is_open)

    def fit(self, steps: Steps, policy: DeepPolicy) -> None:
        """Learn from these steps what each action costs, if `policy` acts after it."""
        rows, offsets, samples, costs, goes_on = map(torch.from_numpy, steps)
        typical_costs = costs.sum(0) / costs.count_nonzero(0)
        costs = (costs / typical_costs).nan_to_num()
        with torch.no_grad():
            network = policy.network
            logits = network.actor(network.encoder(network.standardise(rows))) + offsets
            probabilities = logits.softmax(1)
            self.scaler.update(rows, readers=(), read=0)
            log_means = costs.mean(0).clamp(min=_LEAST_MEAN_COST).log()
            self.layers.last.bias.copy_(log_means.repeat(self._actions))

        optimiser = torch.optim.AdamW(
            self.parameters(), _LEARNING_RATE, weight_decay=_WEIGHT_DECAY, fused=True
        )
        minibatches = math.ceil(len(rows) / _MINIBATCH_SIZE)
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, _EPOCHS * minibatches)
        highest_values = costs.amax(0) / (1 - _DISCOUNT)
        for _ in range(_EPOCHS):
            with torch.no_grad():
                action_values = self(rows).exp().minimum(highest_values)
                values = torch.einsum("sa,sar->sr", probabilities, action_values)
                targets = costs + _DISCOUNT * goes_on[:, None] * values.roll(-1, 0)
            for minibatch in torch.randperm(len(rows)).tensor_split(minibatches):
                loss = self._loss(rows[minibatch], samples[minibatch], targets[minibatch])
                optimiser.zero_grad()
                loss.backward()  # type: ignore[no-untyped-call]
                optimiser.step()
                schedule.step()

    def _loss(self, rows: Tensor, samples: Tensor, targets: Tensor) -> Tensor:
        """Poisson's loss, which is least at the targets' mean, and tells small costs apart."""
        log_costs = self(rows).take_along_dim(samples[:, :, None], 1)[:, 0]
        return nn.functional.poisson_nll_loss(log_costs, targets)


def safest(costs: Rows, is_open: Flags) -> Flags:
    """Narrow the open actions, rank by rank, to those whose cost is near the least.

    Args:
        costs: By row, action and rank, from the highest rank.
        is_open: By row and action. Each row has an open action.

    Returns:
        By row and action, whether it is still open. Each row keeps at least one.
    """
    for rank in range(costs.shape[2]):
        least = np.where(is_open, costs[:, :, rank], np.inf).min(axis=1, keepdims=True)
        is_open = is_open & (costs[:, :, rank] <= _FACTOR * least + _TOLERANCE)
    return is_open
