"""The actor and the critic: two perceptrons, which share an encoder of observations."""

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
        """Narrow, smooth layers are steadier on few features. Wide ones learn more from many."""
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
        hidden = self.activation(self.first(features))
        outputs: Tensor = self.last(self.activation(self.second(hidden)))
        return outputs


class ActorCritic(nn.Module):
    """The `actor` gives the parameters of a distribution over actions. The `critic` gives the value
    of the reward, and then that of each rank's cost, in the units of `popart`.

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
        self.scaler, self.encoder = InputScaler(encoder.inputs), encoder
        self.actor = Perceptron(encoder.features, actor_width, outputs, activation)
        self.critic = Perceptron(encoder.features, critic_width, 1 + ranks, activation)
        self.popart = PopArt(1 + ranks)
        self.log_std = nn.Parameter(torch.full((deviations,), _FIRST_LOG_STD))

    @property
    def is_untrained(self) -> bool:
        return not self.popart.scale.any()

    def standardise(self, rows: Tensor) -> Tensor:
        """Rows on a unit scale, but for the numbers that the encoder takes as they are."""
        scaled: Tensor = self.scaler(rows)
        if raw := self.encoder.raw:
            scaled[:, :raw] = rows[:, :raw]
        return scaled

    def update_scaler(self, rows: Tensor) -> None:
        """Add these rows to the statistics by which `standardise` goes."""
        self.scaler.update(rows, (self.actor.first, self.critic.first), self.encoder.passed)

    def values(self, rows: Tensor) -> Tensor:
        """For rows that are standardised, the value of the reward and of each rank's cost."""
        values: Tensor = self.popart(self.critic(self.encoder(rows)))
        return values
