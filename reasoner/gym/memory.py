"""Adding the rules' memory to the observation, for learners that see nothing else.

Rules with a deadline, or with a term that looks back, depend on earlier steps. Their *memory* is
the summary of those steps that a `NormWrapper` puts in `info["memory"]`.

`Episodes` handles such rules. Its `digits` encode a memory as whole numbers, and its `sizes` say
how many values each digit can take.
"""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs

from norms_dsl import NormError
from reasoner.gym.episode import Remembered
from reasoner.gym.wrapper import (
    Action,
    Env,
    Info,
    Observation,
    Start,
    Step,
    Wrapper,
    has_many_agents,
    judged,
    require_single,
)


class MemoryWrapper(Wrapper, RecordConstructorArgs):
    """Adds what the rules remember of the episode to each observation.

    The observation becomes a `Dict` of the old `observation` and the `memory`, as whole numbers.
    If it is a `Dict` already, it gains the key `memory`. Over a PettingZoo parallel environment,
    each agent sees its own memory.

    Args:
        env: An environment under a `NormWrapper`.

    Raises:
        NormError: If the memory is not finite. The message names the term that is the cause.
    """

    def __new__(cls, env: object = None) -> Any:
        """For a PettingZoo environment, return a wrapper that gives each agent one of these."""
        if not has_many_agents(env):
            return super().__new__(cls)
        from reasoner.gym.parallel.per_agent import PerAgentWrapper

        return PerAgentWrapper(env, cls)

    def __init__(self, env: Env) -> None:
        RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, require_single(env))
        self._episodes = judged(env).episodes
        self._sizes = self._episodes.sizes() if self._episodes else [1]
        inner = env.observation_space
        if isinstance(inner, gym.spaces.Dict) and "memory" not in inner.spaces:
            self._extends_dict = True
            parts = dict(inner.spaces)
        else:
            self._extends_dict = False
            parts = {"observation": inner}
        parts["memory"] = gym.spaces.MultiDiscrete(self._sizes)
        self.observation_space = gym.spaces.Dict(parts)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> Start:
        """Reset the environment, and add the memory to the first observation.

        Args:
            seed: The seed for the environment's random numbers, or None to leave them as they are.
            options: Passed on to the inner environment's `reset`.

        Returns:
            The observation, as a dict with the key `memory`, and the inner environment's `info`.
        """
        observation, info = self.env.reset(seed=seed, options=options)
        return self.show(observation, info.get("memory")), info

    def step(self, action: Action) -> Step:
        """Take a step, and add the memory to its observation.

        Args:
            action: A member of the action space.

        Returns:
            Gymnasium's five values. The observation is a dict, whose `memory` is what the rules
            remember after this step.
        """
        observation, reward, terminated, truncated, info = self.env.step(action)
        return self.show(observation, info.get("memory")), reward, terminated, truncated, info

    def show(self, observation: Observation, memory: Remembered | None) -> Observation:
        """Combine an observation and a memory into an observation of this wrapper.

        Args:
            observation: An observation of the inner environment.
            memory: The `info["memory"]` that came with it, or None if the rules have no history.
        """
        digits = [0]
        if self._episodes:
            if memory is None:
                help = "put the `MemoryWrapper` under any wrapper that replaces `info`"
                raise NormError("the step's `info` has no `memory`", help)
            # A time limit that is added later appends a digit, for which the space has no room.
            digits = self._episodes.digits(memory)[: len(self._sizes)]
        parts = observation if self._extends_dict else {"observation": observation}
        return {**parts, "memory": np.array(digits, np.int64)}


def memory_signature(env: Env) -> str | None:
    """A digest of what this environment's rules remember, or None if they have no history."""
    episodes = judged(env).episodes
    return episodes.signature if episodes else None


def require_memory(env: Env, signature: str | None) -> None:
    """Raise `NormError` unless the rules remember the same things as when an agent was trained.

    Args:
        env: The environment in which the agent is to act.
        signature: The `memory_signature` from its training. None means that the agent goes by the
            observation alone, so any rules will do.
    """
    if signature is not None and signature != memory_signature(env):
        raise NormError(
            "this agent acts on what its rules remember, and these rules remember other things",
            "weights, and norms with no history, may change; deadlines, terms that look back, "
            "what those depend on, and the time limit under `eventually` may not",
        )
