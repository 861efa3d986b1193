"""An environment that is defined by its transitions, so that it can also be planned in."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import gymnasium as gym
import numpy as np

from norms_dsl import NormError
from reasoner.core.inputs.facts import Facts
from reasoner.gym.wrapper import Action, Info, Observation, Start, Step

S = TypeVar("S", bound=Hashable)


class Outcome(NamedTuple):
    """One possible result of taking an action in a state.

    Attributes:
        probability: Its probability.
        state: The next state, which must be hashable.
        reward: The step's reward.
        terminated: Whether the episode ends here.
        facts: The step's facts, or None to leave them to the `NormWrapper`'s facts function.
    """

    probability: float
    state: Any
    reward: float
    terminated: bool
    facts: Facts | None


class FiniteEnv(gym.Env[Observation, Action], ABC, Generic[S]):
    """An environment that is defined by listing its transitions, so that it has an exact model.

    A subclass sets `observation_space` and `action_space`, and defines `starts`, `outcomes` and
    `observe`. It inherits `reset` and `step`. The actions must be `Discrete`, from 0.

    Attributes:
        state: The current state, a hashable value.
        accepts_masked_actions: Whether `outcomes` may be asked about an action that is masked.
        gives_all_facts: Whether the facts from `outcomes` and `start_facts` are final, so that a
            model uses them without calling the `NormWrapper`'s functions.
    """

    state: S
    accepts_masked_actions = False
    gives_all_facts = False

    @abstractmethod
    def starts(self) -> Sequence[tuple[float, S]]:
        """List the states in which an episode can start, as `(probability, state)` pairs."""

    @abstractmethod
    def outcomes(self, state: S, action: int) -> Sequence[Outcome]:
        """List each `Outcome` of this action in this state. Their probabilities must sum to 1.

        Args:
            state: The state before the step.
            action: The action's number, from 0.

        Returns:
            Each possible result, with its probability, next state, reward, whether the episode
            ends, and its facts.
        """

    @abstractmethod
    def observe(self, state: S) -> Observation:
        """Return the observation that the agent gets in this state.

        Args:
            state: A state of the environment.

        Returns:
            A member of `observation_space`.
        """

    def action_mask(self, state: S) -> Sequence[bool] | None:
        """Say which actions are allowed in a state.

        Args:
            state: A state of the environment.

        Returns:
            A flag for each action, true if it is allowed; or None, the default, to allow all.
        """
        return None

    def start_facts(self, state: S) -> Facts | None:
        """Give the facts of a reset. A model asks only if the environment `gives_all_facts`.

        Args:
            state: One of the states that `starts` lists.

        Returns:
            The values of the rules' inputs at the reset; or None, the default, if it has none.
        """
        return None

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> Start:
        """Start an episode in a state that is drawn from `starts`.

        Args:
            seed: The seed for the environment's random numbers, or None to leave them as they are.
            options: Not used.

        Returns:
            The first observation, and the `info` that `info_of` gives.
        """
        super().reset(seed=seed)
        starts = self.starts()
        self.state = starts[self._draw([probability for probability, _ in starts])][1]
        return self.observe(self.state), self.info_of(self.state)

    def step(self, action: int) -> Step:
        """Draw one of the action's `outcomes`, and move to its state.

        Args:
            action: The action's number, from 0.

        Returns:
            Gymnasium's five values, with the outcome's facts in `info["facts"]`.

        Raises:
            NormError: If the action is not in the action space.
        """
        if not self.action_space.contains(action):
            raise NormError(f"`{action}` is not an action of {self.action_space}")
        outcomes = self.outcomes(self.state, int(action))
        outcome = outcomes[self._draw([outcome.probability for outcome in outcomes])]
        self.state = outcome.state
        if self.render_mode == "human":
            self.render()
        info = self.info_of(self.state) | {"facts": outcome.facts}
        return self.observe(self.state), outcome.reward, outcome.terminated, False, info

    def info_of(self, state: S) -> Info:
        """Return the `info` that comes with this state: by default, its action mask if any."""
        mask = self.action_mask(state)
        return {} if mask is None else {"action_mask": np.array(mask, np.int8)}

    def _draw(self, probabilities: list[float]) -> int:
        """Draw an index by these probabilities. A sure outcome uses up no random number."""
        if len(probabilities) == 1:
            return 0
        return int(self.np_random.choice(len(probabilities), p=probabilities))
