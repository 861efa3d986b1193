"""The policy's distribution over actions. The actor network gives its parameters, the `outputs`.

A *sample* is an action as a row of numbers: the index of each part of a discrete action, or a
continuous one on a scale from -1 to 1. Acting uses NumPy, which is quicker on a few rows.

`Rows` is a matrix of floats, with a row for each observation. A `Mask` has a flag for each action
that is allowed, or is None if all are.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from torch import Tensor

from learners.deep.observations import Rows
from norms_dsl import NormError
from reasoner.gym.wrapper import Action, Mask

Samples = NDArray[np.int64 | np.float32]

_BLOCKED = -1e9  # added to the logit of an action that a mask does not allow
_LEAST_OPEN_LOG_PROB = -100  # anything less is that of a blocked action


class Evaluation(NamedTuple):
    """A value for each step of a batch.

    Attributes:
        log_prob: The log probability of the action that was taken.
        entropy: The entropy of the distribution.
        log_barrier: The mean log probability of all discrete actions. Unlike the entropy, it still
            has a gradient where an action has all but died out.
    """

    log_prob: Tensor
    entropy: Tensor
    log_barrier: Tensor


class Categorical:
    """For `Discrete`, `MultiDiscrete` and `MultiBinary`: a softmax for each part of an action.

    Attributes:
        outputs: The number of logits.
        deviations: The number of standard deviations that it needs, which is none.
    """

    deviations = 0

    def __init__(self, space: spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary) -> None:
        self._space = space
        if isinstance(space, spaces.MultiBinary):
            sizes = np.full(space.shape, 2)
        else:
            sizes = np.asarray(space.n if isinstance(space, spaces.Discrete) else space.nvec)
        self._sizes: list[int] = sizes.ravel().tolist()
        self._starts = np.cumsum(self._sizes)[:-1]
        self.outputs = sum(self._sizes)

    def offsets(self, masks: Sequence[Mask]) -> Rows:
        """Return what each mask adds to the logits, so that a blocked action is never taken."""
        offsets = np.zeros((len(masks), self.outputs), np.float32)
        for row, mask in enumerate(masks):
            if mask is None:
                continue
            flags = np.hstack(mask) if isinstance(mask, tuple) else np.asarray(mask)
            if flags.shape != (self.outputs,) or not flags.any():
                help = f"it needs {self.outputs} flags, and one that is on"
                raise NormError(f"cannot use the action mask {flags.astype(int).tolist()}", help)
            offsets[row, flags == 0] = _BLOCKED
        return offsets

    def sample(self, outputs: Rows, log_std: Rows, rng: np.random.Generator | None) -> Samples:
        """Sample an action for each row of logits, by the Gumbel-max trick.

        With no `rng`, return the likeliest actions. `log_std` is not used.
        """
        logits = outputs + rng.gumbel(size=outputs.shape) if rng else outputs
        if len(self._sizes) == 1:
            return np.asarray(logits.argmax(axis=1, keepdims=True))
        parts = np.split(logits, self._starts, axis=1)
        return np.stack([part.argmax(axis=1) for part in parts], axis=1)

    def actions(self, samples: Samples) -> list[Action]:
        """Convert samples to members of the action space."""
        space = self._space
        shape = space.shape or ()
        values = samples.reshape(-1, *shape) + getattr(space, "start", 0)
        return list(values.astype(space.dtype) if shape else values)

    def evaluate(self, outputs: Tensor, log_std: Tensor, samples: Tensor) -> Evaluation:
        """Return each sample's log probability, and its distribution's entropy and log barrier."""
        parts = [logits.log_softmax(1) for logits in torch.split(outputs, self._sizes, 1)]
        log_probs = torch.cat(parts, 1) if len(parts) > 1 else parts[0]
        columns = samples + samples.new_tensor([0, *self._starts])
        return Evaluation(
            log_prob=log_probs.gather(1, columns).sum(1),
            entropy=-(log_probs.exp() * log_probs).sum(1),
            log_barrier=log_probs.clamp(min=_LEAST_OPEN_LOG_PROB).mean(1),
        )


class Gaussian:
    """For a `Box`: a normal distribution for each number of an action.

    Attributes:
        outputs: The number of means.
        deviations: The number of standard deviations, which do not depend on the observation.
    """

    def __init__(self, space: spaces.Box) -> None:
        self._space = space
        self.outputs = self.deviations = int(np.prod(space.shape))
        # Many environments write the largest float for "no bound".
        largest = np.finfo(np.float16 if space.dtype == np.float16 else np.float32).max
        is_bounded = space.bounded_below & space.bounded_above
        is_bounded &= (space.low > -largest) & (space.high < largest)
        low, high = np.where(is_bounded, space.low, -1.0), np.where(is_bounded, space.high, 1.0)
        self._middle = low / 2 + high / 2
        self._half_width = high / 2 - low / 2

    def offsets(self, masks: Sequence[Mask]) -> Rows:
        """Zeros, since a continuous action has no mask."""
        return np.zeros((len(masks), self.outputs), np.float32)

    def sample(self, outputs: Rows, log_std: Rows, rng: np.random.Generator | None) -> Samples:
        """Sample around the means; or with no `rng`, give the means."""
        if rng is None:
            return outputs
        noise = np.exp(log_std) * rng.standard_normal(outputs.shape, np.float32)
        return np.asarray(outputs + noise, np.float32)

    def actions(self, samples: Samples) -> list[Action]:
        """Convert samples to members of the action space, by scaling and clipping to its bounds."""
        space = self._space
        values = self._middle + self._half_width * samples.reshape(-1, *space.shape)
        values = values if np.issubdtype(space.dtype, np.floating) else values.round()
        return list(values.clip(space.low, space.high).astype(space.dtype))

    def evaluate(self, outputs: Tensor, log_std: Tensor, samples: Tensor) -> Evaluation:
        """Return each sample's log probability and its distribution's entropy. The barrier is 0."""
        normal = torch.distributions.Normal(outputs, log_std.exp(), validate_args=False)
        return Evaluation(
            log_prob=normal.log_prob(samples).sum(1),  # type: ignore[no-untyped-call]
            entropy=normal.entropy().sum(1),  # type: ignore[no-untyped-call]
            log_barrier=outputs.new_zeros(len(outputs)),
        )


Distribution = Categorical | Gaussian


def distribution_over(space: spaces.Space[Action]) -> Distribution:
    """The kind of distribution that suits an action space. Raises `NormError` if none does."""
    if isinstance(space, spaces.Box):
        return Gaussian(space)
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        return Categorical(space)
    help = "make them a `Box`, `Discrete` or `MultiDiscrete`, with `TransformAction`"
    raise NormError(f"a network cannot give actions from a `{type(space).__name__}`", help)
