"""A judged environment as arrays: every state that can be reached, and every transition.

Rules have a *history* if they have a deadline or look back, and their *memory* is what they keep of
an episode's earlier steps. *Overrides* switch norms on or off.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from norms_dsl import NormError
from reasoner.core.overrides import Overrides
from reasoner.core.verdict import Verdict
from reasoner.gym.episode import Episode, Remembered
from reasoner.gym.mdp.transitions import Transitions
from reasoner.gym.wrapper import Observation

DEFAULT_HORIZON = 1000  # steps, for an environment with no time limit


class NoModelError(NormError):
    """The environment offers no finite model that can be trusted."""


class Standpoint(NamedTuple):
    """The real situation that a state of a model stands for.

    Attributes:
        state: The environment's own state.
        overrides: The overrides for the next step.
        episode: An episode that has the state's memory, if the rules have a history.
    """

    state: Hashable
    overrides: Overrides | None
    episode: Episode | None


@dataclass(frozen=True, eq=False)
class Model:
    """A finite Markov decision process, with the judge's verdict on each transition.

    States, actions and transitions are numbered from 0. `model_of` makes one.

    Attributes:
        observations: For each state, what the agent observes.
        masks: For each state and action, whether the action is allowed.
        ended: For each state, whether the episode is over. Such a state has no transitions.
        start: For each state, the probability that an episode starts there.
        first: The transitions of state `s` and action `a` run from `first[s * actions + a]` up to
            the next entry. A masked action has some only if the environment would accept it.
        probability: For each transition, its probability given its state and action.
        successor: For each transition, the next state.
        reward: For each transition, the reward.
        terminated: For each transition, whether it ends the episode.
        verdict: For each transition, an index into `verdicts`.
        verdicts: The verdicts that occur.
        horizon: The time limit, if any.
        memories: For each state, its `info["memory"]`, or None if the rules have no history.
        standpoints: For each state, the environment's state, the overrides and the episode.
        out_of_time: For each state, whether no episode can reach it before its last step. Such a
            state counts as `ended`, and what could follow it is not listed.
        assumptions: Sentences on what the model takes on trust, and how that was tested.
    """

    observations: list[Observation]
    masks: NDArray[np.bool_]
    ended: NDArray[np.bool_]
    start: NDArray[np.float64]
    first: NDArray[np.int64]
    probability: NDArray[np.float64]
    successor: NDArray[np.int64]
    reward: NDArray[np.float64]
    terminated: NDArray[np.bool_]
    verdict: NDArray[np.int64]
    verdicts: list[Verdict]
    horizon: int | None
    memories: list[Remembered | None]
    standpoints: list[Standpoint]
    out_of_time: NDArray[np.bool_]
    assumptions: tuple[str, ...] = ()

    def transitions(self, state: int, action: int) -> range:
        """List the transitions that an action can make from a state.

        Args:
            state: The state's number.
            action: The action's number.

        Returns:
            The transitions' indices in `probability`, `successor`, `reward`, `terminated` and
            `verdict`.
        """
        pair = state * self.masks.shape[1] + action
        return range(self.first[pair], self.first[pair + 1])

    @property
    def pairs(self) -> NDArray[np.int64]:
        """For each transition, `state * actions + action`."""
        return np.repeat(np.arange(self.masks.size), np.diff(self.first))

    @property
    def table(self) -> Transitions:
        """The transitions as a sparse table, on which Bellman backups can be done."""
        return Transitions(self.first, self.pairs, self.successor, self.probability)


class ModelChanger(ABC):
    """A wrapper that changes what the environment does, and can give the model of the result."""

    @abstractmethod
    def model(self) -> Model:
        """The model of the wrapped environment. Raises `NoModelError` if there is none."""


def plain(observation: Observation) -> Hashable:
    """An observation as nested tuples, which can be hashed and compared."""
    if isinstance(observation, dict):
        return tuple((name, plain(observation[name])) for name in sorted(observation))
    if isinstance(observation, np.ndarray | np.generic):
        observation = observation.tolist()
    return tuple(map(plain, observation)) if isinstance(observation, tuple | list) else observation
