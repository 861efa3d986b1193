"""A network, with the way from observations to its inputs and from its outputs to actions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from learners.agent_files import spaces_of
from learners.deep.actions import BLOCKED, Categorical, distribution_over
from learners.deep.network import ACTOR, Network
from learners.deep.observations import Observations, Rows
from norms_dsl import NormError
from reasoner.gym.episode import Episodes
from reasoner.gym.wrapper import Env


class Choice(NamedTuple):
    """For some observations: their `rows`, what the masks add to the logits, and the result."""

    rows: Rows
    blocks: Rows
    draws: NDArray[Any]
    actions: list[Any]


class DeepPolicy:
    """For an environment's spaces, the memory of these `episodes`, and this many `ranks` of
    cost.
    """

    def __init__(
        self, env: Env, episodes: Episodes | None, ranks: int, seed: int, device: Any
    ) -> None:
        self.observations, self.ranks = Observations(env.observation_space, episodes), ranks
        self.distribution = distribution = distribution_over(env.action_space)
        self.spaces = spaces_of(env)
        self.memory_signature = episodes.signature if episodes else None
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            inputs, outputs = self.observations, max(distribution.outputs, ranks)
            self.network = Network(
                inputs.size, inputs.pictures, outputs, distribution.spreads, ranks
            )
        try:
            self.device = torch.device(device)
            self.network.to(self.device).bind()
        except (RuntimeError, AssertionError, TypeError) as error:
            raise NormError(
                f"cannot use the device `{device}`", str(error).splitlines()[0]
            ) from None

    def tensor(self, array: NDArray[Any]) -> torch.Tensor:
        return torch.from_numpy(array).to(self.device)

    def choose(
        self,
        observations: Sequence[Any],
        infos: Sequence[Any],
        masks: Sequence[Any],
        rng: np.random.Generator | None = None,
    ) -> Choice:
        """An action for each observation: a sample, or with no `rng` the likeliest."""
        rows, network = self.observations.rows(observations, infos), self.network
        with torch.inference_mode():
            outputs = network.forward(network.standardised(self.tensor(rows)))[-1].numpy(force=True)
        blocks = self._blocks(masks)
        outputs = outputs[ACTOR, : blocks.shape[1]].T + blocks
        if not np.isfinite(rows).all():
            raise NormError("an observation must be finite numbers, but one has others")
        draws = self.distribution.draw(outputs, network.spreads.numpy(force=True).T, rng)
        return Choice(rows, blocks, draws, self.distribution.actions(draws))

    def _blocks(self, masks: Sequence[Any]) -> Rows:
        blocks = np.zeros((len(masks), self.distribution.outputs), np.float32)
        for row, mask in enumerate(masks if isinstance(self.distribution, Categorical) else ()):
            if mask is not None:
                flags = np.hstack(mask) if isinstance(mask, tuple) else np.asarray(mask)
                if flags.shape != blocks.shape[1:] or not flags.any():
                    help = f"it needs {blocks.shape[1]} flags, and one that is on"
                    raise NormError(
                        f"cannot use the action mask {flags.astype(int).tolist()}", help
                    )
                blocks[row, flags == 0] = BLOCKED
        return blocks
