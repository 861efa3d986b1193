"""An environment that is defined by its transitions, so that it can also be planned in."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import gymnasium as gym
import numpy as np

from norms_dsl import NormError
from reasoner.core.inputs.facts import Facts
from reasoner.gym.wrapper import Info, Step

S = TypeVar("S", bound=Hashable)


class Outcome(NamedTuple):
    """One thing that an action can lead to: the next `state`, the `reward`, and the step's
    `facts`.
    """

    probability: float
    state: Any
    reward: float
    terminated: bool
    facts: Facts | None  # None leaves them to the wrapper's facts function


class FiniteEnv(gym.Env[Any, Any], ABC, Generic[S]):
    """A subclass gives its spaces and three methods. Actions are `Discrete`, from 0."""

    state: S
    accepts_masked_actions = False  # whether `outcomes` may be asked about them
    gives_all_facts = (
        False  # whether its facts, and `start_facts`, are those of the judge's functions
    )

    @abstractmethod
    def starts(self) -> Sequence[tuple[float, S]]:
        """Each state in which an episode can start, as a pair of its probability and itself."""

    @abstractmethod
    def outcomes(self, state: S, action: int) -> Sequence[Outcome]:
        """Each `Outcome` of taking this action in this state. Their probabilities sum to 1."""

    @abstractmethod
    def observe(self, state: S) -> Any:
        """What the agent sees of a state."""

    def action_mask(self, state: S) -> Sequence[bool] | None:
        """A flag for each action, true if it is allowed in this state; or None to allow all."""
        return None

    def start_facts(self, state: S) -> Facts | None:
        """The facts of a reset into this state, if it `gives_all_facts`."""
        return None

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        super().reset(seed=seed)
        starts = self.starts()
        self.state = starts[self._draw([probability for probability, _ in starts])][1]
        return self.observe(self.state), self.info_of(self.state)

    def step(self, action: int) -> Step:
        if not self.action_space.contains(action):
            raise NormError(f"`{action}` is not an action of {self.action_space}")
        outcomes = self.outcomes(self.state, int(action))
        outcome = outcomes[self._draw([one.probability for one in outcomes])]
        self.state = outcome.state
        if self.render_mode == "human":
            self.render()
        info = self.info_of(self.state) | {"facts": outcome.facts}
        return self.observe(self.state), outcome.reward, outcome.terminated, False, info

    def info_of(self, state: S) -> Info:
        """What a state adds to `info`, such as an action mask."""
        mask = self.action_mask(state)
        return {} if mask is None else {"action_mask": np.array(mask, np.int8)}

    def _draw(self, probabilities: list[float]) -> int:
        if len(probabilities) == 1:
            return 0
        return int(self.np_random.choice(len(probabilities), p=probabilities))
