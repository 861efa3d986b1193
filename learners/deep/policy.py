"""A network, with the way from observations to its inputs and from its outputs to actions."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from learners.agent_files import spaces_of
from learners.deep.actions import Samples, distribution_over
from learners.deep.encoders import MakeEncoder, OwnEncoder, PictureEncoder
from learners.deep.network import ActorCritic, Architecture
from learners.deep.observations import Observations, Rows
from norms_dsl import NormError
from reasoner.gym.episode import Episodes
from reasoner.gym.ranks import Ranks
from reasoner.gym.wrapper import Action, Env, Info, Mask, Observation
from reasoner.judge import Judge

Device = str | torch.device


class Choice(NamedTuple):
    """What a policy chose for some observations.

    Attributes:
        rows: The observations, as the network takes them.
        offsets: What the action masks added to the actor's outputs.
        samples: The actions, as the distribution gives them.
        actions: The actions, as the environment takes them.
    """

    rows: Rows
    offsets: Rows
    samples: Samples
    actions: list[Action]


class DeepPolicy:
    """A new network for an environment.

    Args:
        env: It has the spaces.
        episodes: Those whose memory the policy sees, if the rules have a history.
        ranks: The number of ranks of cost.
        seed: For the first weights.
        device: PyTorch's.
        budget: The violations that are free in an episode.
        encoder: Makes the user's own encoder, if there is one.
        architecture: The shape of the actor and the critic, if not the default.
    """

    def __init__(
        self,
        env: Env,
        episodes: Episodes | None,
        ranks: int,
        seed: int,
        device: Device = "cpu",
        budget: int = 0,
        encoder: MakeEncoder | None = None,
        architecture: Architecture | None = None,
    ) -> None:
        self.observations = Observations(
            env.observation_space, episodes, budget, encoder is not None
        )
        self.distribution = distribution_over(env.action_space)
        self.ranks, self.spaces = ranks, spaces_of(env)
        self.memory_signature = episodes.signature if episodes else None
        with seeded_torch(seed):
            self.network = ActorCritic(
                PictureEncoder(self.observations)
                if encoder is None
                else OwnEncoder(self.observations, encoder),
                self.distribution.outputs,
                self.distribution.deviations,
                ranks,
                architecture,
            ).eval()
        try:
            self.device = torch.device(device)
            self.network.to(self.device)
        except (RuntimeError, AssertionError, TypeError) as error:
            reason = str(error).splitlines()[0]
            raise NormError(f"cannot use the device `{device}`", reason) from None

    @property
    def has_own_encoder(self) -> bool:
        return isinstance(self.network.encoder, OwnEncoder)

    def ranks_under(self, judge: Judge) -> Ranks:
        """The ranks of cost that its critic values. Raises `NormError` if the rules have others."""
        ranks = Ranks.of(judge)
        if self.ranks == len(ranks.violations):  # it has no critic of doubt
            ranks = replace(ranks, doubts=())
        if len(ranks) != self.ranks:
            raise NormError("the rules have another number of ranks than the agent was made for")
        return ranks

    def tensor(self, array: NDArray[np.generic]) -> torch.Tensor:
        """An array on the network's device."""
        return torch.from_numpy(array).to(self.device)

    def act(self, observation: Observation, info: Info, mask: Mask) -> Action:
        """The greedy action for one observation. A discrete one is a plain `int`."""
        (action,) = self.choose([observation], [info], [mask]).actions
        return int(action) if isinstance(action, np.integer) else action

    def choose(
        self,
        observations: Sequence[Observation],
        infos: Sequence[Info],
        masks: Sequence[Mask],
        rng: np.random.Generator | None = None,
    ) -> Choice:
        """An action for each observation: a sample, or with no `rng` the likeliest."""
        rows, network = self.observations.rows(observations, infos), self.network
        with torch.no_grad():
            outputs = network.actor(network.encoder(network.standardise(self.tensor(rows))))
        offsets = self.distribution.offsets(masks)
        samples = self.distribution.sample(
            outputs.numpy(force=True) + offsets, network.log_std.numpy(force=True), rng
        )
        return Choice(rows, offsets, samples, self.distribution.actions(samples))


@contextmanager
def seeded_torch(seed: int) -> Iterator[None]:
    """Seed PyTorch's generator for a block, and then put it back as the user had it."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


@contextmanager
def threads_for(policy: DeepPolicy) -> Iterator[None]:
    """Products this small are quicker on one thread. An encoder keeps PyTorch's own number."""
    threads = torch.get_num_threads()
    has_encoder = policy.observations.pictures or policy.has_own_encoder
    torch.set_num_threads(threads if has_encoder else 1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
