"""A judged environment as arrays: every state that can be reached, and every transition."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from norms_dsl import NormError
from reasoner.core.overrides import Overrides
from reasoner.core.verdict import Verdict
from reasoner.gym.episode import Episode

DEFAULT_HORIZON = 1000  # steps, for an environment with no time limit


class NoModelError(NormError):
    """The environment offers no finite model that can be trusted."""


class Standpoint(NamedTuple):
    """The environment's own `state`, the `overrides` for the next step, and the `episode`."""

    state: Any
    overrides: Overrides | None
    episode: Episode | None


@dataclass(frozen=True, eq=False)
class Model:
    """A finite MDP, with a verdict on each transition.

    `observations`, `masks`, `ended` and `start` go by state. The other arrays go by transition, and
    those of state s and action a run from `first[s * actions + a]` to the next entry. An `ended`
    state has none, and a masked action has some only if the environment would accept it. `verdict`
    indexes `verdicts`. `horizon` is the time limit, if any. `memories` has each state's
    `info["memory"]`, or None if the rules have no history. `standpoints` say which real situation
    each state is.

    A state that no episode can reach before its last step is `out_of_time`. It counts as `ended`,
    and what could follow it is not listed. `assumptions` are sentences on what the model takes on
    trust, and how that was tested.
    """

    observations: list[Any]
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
    memories: list[Any]
    standpoints: list[Standpoint]
    out_of_time: NDArray[np.bool_]
    assumptions: tuple[str, ...] = ()

    def transitions(self, state: int, action: int) -> range:
        """The numbers of the transitions that this action can make from this state."""
        pair = state * self.masks.shape[1] + action
        return range(self.first[pair], self.first[pair + 1])

    @property
    def pairs(self) -> NDArray[np.int64]:
        """For each transition, `state * actions + action`."""
        return np.repeat(np.arange(self.masks.size), np.diff(self.first))


class ModelChanger(ABC):
    """A wrapper that changes what the environment does, and can give the model of the result."""

    @abstractmethod
    def model(self) -> Model:
        """The model of the wrapped environment. Raises `NoModelError` if there is none."""


def plain(observation: Any) -> Hashable:
    """An observation as nested tuples, which can be hashed and compared."""
    if isinstance(observation, dict):
        return tuple((name, plain(observation[name])) for name in sorted(observation))
    if isinstance(observation, np.ndarray | np.generic):
        observation = observation.tolist()
    return tuple(map(plain, observation)) if isinstance(observation, tuple | list) else observation
