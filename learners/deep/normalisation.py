"""Keeping a network's inputs and outputs near unit size, in whatever units they come.

Each change of scale is undone in the layer beside it, so that the network's answers stay the same.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

_MOST_DEVIATIONS = 10
_SHRINKING = 0.9  # a scale of values falls by no more than this factor at once


class InputScaler(nn.Module):
    """Standardises rows of `size` numbers, by the mean and variance of all the rows so far."""

    mean: Tensor
    variance: Tensor
    count: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("variance", torch.ones(size))
        self.register_buffer("count", torch.zeros(()))

    def forward(self, rows: Tensor) -> Tensor:
        """Return the rows standardised, and clipped to ten deviations."""
        scaled = (rows - self.mean) * self.variance.rsqrt()
        return scaled.clamp(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)

    @torch.no_grad()
    def update(self, rows: Tensor, readers: Iterable[nn.Linear], read: int) -> None:
        """Merge more rows into the running mean and variance.

        Args:
            rows: The new rows.
            readers: The layers that take the standardised rows. Their weights are adjusted to undo
                the change. Otherwise a policy that holds a position would drift, as the mean
                followed it.
            read: How many of a row's last numbers go straight to those layers, as their last
                inputs.
        """
        variance, mean = torch.var_mean(rows, 0, correction=0)
        share = len(rows) / (self.count + len(rows))
        shift = mean - self.mean
        variance = self.variance.lerp(variance + (1 - share) * shift**2, share)
        # An input that has not varied yet must not be blown up when it does.
        variance = torch.where(variance > 1e-12 * mean**2, variance, 1)
        if self.count and read:
            for layer in readers:
                weight = layer.weight[:, -read:]
                layer.bias.add_(weight @ (share * shift * self.variance.rsqrt())[-read:])
                weight *= (variance / self.variance).sqrt()[-read:]
        self.variance.copy_(variance)
        self.mean += share * shift
        self.count += len(rows)


class PopArt(nn.Module):
    """Turns a critic's `size` outputs into values, by the mean and spread of its latest targets.

    See van Hasselt et al., "Learning values across many orders of magnitude", 2016.
    """

    mean: Tensor
    scale: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("scale", torch.zeros(size))  # so every value is 0 at first

    def forward(self, outputs: Tensor) -> Tensor:
        """Convert the critic's outputs to values."""
        return outputs * self.scale + self.mean

    @torch.no_grad()
    def update(self, targets: Tensor, least_scale: Tensor, last_layer: nn.Linear) -> Tensor:
        """Change to the units of these targets, and return them as the critic should output them.

        Args:
            targets: A row of values for each step.
            least_scale: For each value, the least unit to use.
            last_layer: The critic's last layer, which is adjusted so that its values stay the same.
        """
        deviation, mean = torch.std_mean(targets, 0, correction=0)
        scale = deviation.maximum(self.scale * _SHRINKING).maximum(least_scale)
        last_layer.weight *= (self.scale / scale)[:, None]
        last_layer.bias.copy_((self(last_layer.bias) - mean) / scale)
        self.mean.copy_(mean)
        self.scale.copy_(scale)
        return (targets - mean) / scale
