"""The deep policy, which chooses actions for observations with a network.

A *row* is one observation as a flat vector. A *rank* is a group of norms with the same priority.
The critic values each rank's violations, and then its *doubt*: steps on which a missing reading or
a tie leaves open whether a norm was violated.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from learners.agent_files import spaces_of
from learners.deep.actions import Samples, distribution_over
from learners.deep.encoders import MakeEncoder, OwnEncoder, PictureEncoder, RowEncoder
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
        env: The environment, for its observation and action spaces.
        episodes: If the rules have a history, what gives the memory that the policy also sees.
        ranks: The number of ranks of priority whose costs the critic values.
        seed: For the first weights.
        device: The PyTorch device for the network.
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
            env.observation_space, episodes, budget, is_raw=encoder is not None
        )
        self.distribution = distribution_over(env.action_space)
        self.ranks = ranks
        self.spaces = spaces_of(env)
        self.memory_signature = episodes.signature if episodes else None
        with seeded_torch(seed):
            if encoder is None:
                row_encoder: RowEncoder = PictureEncoder(self.observations)
            else:
                row_encoder = OwnEncoder(self.observations, encoder)
            self.network = ActorCritic(
                row_encoder,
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
        """Whether the encoder is the user's own module."""
        return isinstance(self.network.encoder, OwnEncoder)

    def ranks_under(self, judge: Judge) -> Ranks:
        """Return a judge's ranks of cost, as this policy's critic values them.

        The ranks of doubt are left out if the critic has outputs only for violations. Raises
        `NormError` if the numbers of ranks do not match.
        """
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
        rows = self.observations.rows(observations, infos)
        network = self.network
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
    """Within the block, have PyTorch use one thread if the policy's network is small.

    Small matrix products are quicker that way. With convolutions or the user's own encoder, the
    number of threads stays as it is.
    """
    threads = torch.get_num_threads()
    has_encoder = policy.observations.pictures or policy.has_own_encoder
    torch.set_num_threads(threads if has_encoder else 1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
