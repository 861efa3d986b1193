"""Encoders, which turn rows of observations into the features that the actor and critic take.

A *row* is one observation as a flat vector, followed by the rules' memory and what is left of the
budget. See `learners.deep.observations`.

`Observations` gives a row's layout: `size` is its length, `observed` is how many of its numbers are
the observation's, and `pictures` are the images with which it starts.
"""

from collections.abc import Callable

import torch
from gymnasium import spaces
from torch import Tensor, nn

from learners.deep.observations import Observations, Picture
from norms_dsl import NormError
from reasoner.gym.wrapper import Observation

MakeEncoder = Callable[[spaces.Space[Observation]], nn.Module]

_CHANNELS = 16  # of each convolution
_LAST_SIDE = 8  # a picture is halved until no side is longer than this


class RowEncoder(nn.Module):
    """Encodes the start of each row, and passes on the rest.

    Attributes:
        inputs: The length of a row.
        raw: How many of its first numbers must come as they are, and not standardised.
        passed: How many of its last numbers are passed on, as the last features.
        features: The length of the result.
    """

    inputs: int
    raw: int
    passed: int
    features: int


class PictureEncoder(RowEncoder):
    """The default: small convolutions for each picture, and nothing for other observations."""

    def __init__(self, observations: Observations) -> None:
        super().__init__()
        self._pictures = observations.pictures
        self.convolutions = nn.ModuleList(map(_convolutions, self._pictures))
        self.inputs = observations.size
        self.raw = 0
        self.passed = self.inputs - sum(picture.size for picture in self._pictures)
        self.features = self(torch.zeros(1, self.inputs)).shape[1]

    def forward(self, rows: Tensor) -> Tensor:
        """Return each picture's features, followed by the rest of the row as it is."""
        if not self._pictures:
            return rows
        features = [
            convolutions(rows.narrow(1, picture.start, picture.size).reshape(-1, *picture.shape))
            for convolutions, picture in zip(self.convolutions, self._pictures, strict=True)
        ]
        return torch.cat([*features, rows[:, self.inputs - self.passed :]], 1)


def _convolutions(picture: Picture) -> nn.Module:
    """Return convolutions that each halve a picture's sides until it is small, and flatten it."""
    layers: list[nn.Module] = []
    channels, *sides = picture.shape
    side = max(sides)
    while side > _LAST_SIDE:
        layers += [nn.Conv2d(channels, _CHANNELS, 3, stride=2, padding=1), nn.ReLU()]
        channels = _CHANNELS
        side = (side + 1) // 2
    return nn.Sequential(*layers, nn.Flatten())


class OwnEncoder(RowEncoder):
    """The user's own module, which gets observations in the shape of their space."""

    def __init__(self, observations: Observations, make_encoder: MakeEncoder) -> None:
        super().__init__()
        help = (
            "give a function or a class that makes a `torch.nn.Module` from the observation space"
        )
        if isinstance(make_encoder, nn.Module) or not callable(make_encoder):
            raise NormError(f"`encoder` is a `{type(make_encoder).__name__}` already made", help)
        module: object = make_encoder(observations.space)
        if not isinstance(module, nn.Module):
            raise NormError(f"`encoder` made a `{type(module).__name__}`, not a module", help)
        self.module = module
        self._observations = observations
        self.inputs = observations.size
        self.raw = observations.observed
        self.passed = self.inputs - self.raw

        # A trial batch of two shows how many features the module gives.
        tried = module.eval()(observations.tensors(torch.from_numpy(observations.examples(2))))
        if not isinstance(tried, Tensor) or tried.ndim != 2 or len(tried) != 2:
            found = tuple(tried.shape) if isinstance(tried, Tensor) else type(tried).__name__
            help = "it must give one row of features for each: end it with `torch.nn.Flatten()`"
            raise NormError(f"for a batch of 2 observations, the encoder gave `{found}`", help)
        self.features = tried.shape[1] + self.passed

    def forward(self, rows: Tensor) -> Tensor:
        """Return the module's features of the observation, and then the memory and the budget."""
        return torch.cat([self.module(self._observations.tensors(rows)), rows[:, self.raw :]], 1)
