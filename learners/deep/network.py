"""The actor and the critic: two perceptrons, which share an encoder of observations.

A *row* is one observation as a flat vector. A *rank* is a group of norms with the same priority.
`PopArt` holds the mean and scale that turn the critic's outputs into values. An encoder takes the
first `raw` numbers of a row unstandardised, and hands on the last `passed` ones unchanged.
"""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from learners.deep.encoders import RowEncoder
from learners.deep.normalisation import InputScaler, PopArt

_ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh}
_FEW_FEATURES = 16
_FIRST_LOG_STD = -0.5


class Architecture(NamedTuple):
    """The widths of the two hidden layers in each perceptron, and their activation."""

    actor_width: int
    critic_width: int
    activation: str

    @classmethod
    def for_features(cls, features: int) -> "Architecture":
        """Return the default architecture for an encoder that gives this many features.

        Narrow tanh layers are steadier on few features. Wide ReLU layers learn more from many.
        """
        return cls(64, 64, "tanh") if features <= _FEW_FEATURES else cls(128, 128, "relu")


class Perceptron(nn.Module):
    """Two hidden layers, initialised orthogonally as is usual for PPO. Its outputs start near 0."""

    def __init__(self, inputs: int, width: int, outputs: int, activation: str) -> None:
        super().__init__()
        sizes = pairwise([inputs, width, width, outputs])
        self.first, self.second, self.last = (nn.Linear(*size) for size in sizes)
        self.activation = _ACTIVATIONS[activation]()
        for layer, gain in ((self.first, 2**0.5), (self.second, 2**0.5), (self.last, 0.01)):
            nn.init.orthogonal_(layer.weight, gain)
            nn.init.zeros_(layer.bias)

    def forward(self, features: Tensor) -> Tensor:
        """Return the outputs for a batch of features."""
        hidden = self.activation(self.first(features))
        outputs: Tensor = self.last(self.activation(self.second(hidden)))
        return outputs


class ActorCritic(nn.Module):
    """The policy's network: an actor and a critic, which share an encoder.

    The `actor` gives the parameters of a distribution over actions. The `critic` gives the value of
    the reward, and then that of the cost in each rank of priority, in the units of `popart`.

    Both take the features that `encoder` makes of rows that have been through `standardise`.

    Args:
        encoder: It turns rows into features.
        outputs: The number of the actor's outputs.
        deviations: The number of standard deviations in a Gaussian policy, or 0.
        ranks: The number of ranks of cost.
        architecture: The shape of both perceptrons.
    """

    def __init__(
        self,
        encoder: RowEncoder,
        outputs: int,
        deviations: int,
        ranks: int,
        architecture: Architecture | None,
    ) -> None:
        super().__init__()
        self.architecture = architecture or Architecture.for_features(encoder.features)
        actor_width, critic_width, activation = self.architecture
        self.scaler = InputScaler(encoder.inputs)
        self.encoder = encoder
        self.actor = Perceptron(encoder.features, actor_width, outputs, activation)
        self.critic = Perceptron(encoder.features, critic_width, 1 + ranks, activation)
        self.popart = PopArt(1 + ranks)
        self.log_std = nn.Parameter(torch.full((deviations,), _FIRST_LOG_STD))

    @property
    def is_untrained(self) -> bool:
        """Whether it has had no update yet. The first one gives the values a scale."""
        return not self.popart.scale.any()

    def standardise(self, rows: Tensor) -> Tensor:
        """Return the rows standardised, except for the numbers that the encoder takes raw."""
        scaled: Tensor = self.scaler(rows)
        if raw := self.encoder.raw:
            scaled[:, :raw] = rows[:, :raw]
        return scaled

    def update_scaler(self, rows: Tensor) -> None:
        """Add these rows to the running mean and variance that `standardise` uses."""
        self.scaler.update(rows, (self.actor.first, self.critic.first), self.encoder.passed)

    def values(self, rows: Tensor) -> Tensor:
        """For rows that are standardised, the value of the reward and of each rank's cost."""
        values: Tensor = self.popart(self.critic(self.encoder(rows)))
        return values
