"""The rules' memory of an episode, for learners that go by the observation alone."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs

from norms_dsl import NormError
from reasoner.gym.wrapper import Env, Info, Step, has_many_agents, judged, require_single


class MemoryWrapper(gym.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """The observation becomes a `Dict`: the old `observation`, and the `memory` as whole numbers.

    If it is a `Dict` already, it gains the key `memory`. Raises `NormError`, naming a term, if the
    memory is not finite. Over a PettingZoo parallel environment, each agent sees its own memory.
    """

    def __new__(cls, env: Any = None) -> Any:
        if not has_many_agents(env):
            return super().__new__(cls)
        from reasoner.gym.parallel.per_agent import PerAgentWrapper

        return PerAgentWrapper(env, cls)

    def __init__(self, env: Env) -> None:
        RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, require_single(env))
        self._episodes, inner = judged(env).episodes, env.observation_space
        self._sizes = self._episodes.sizes() if self._episodes else [1]
        self._is_flat = isinstance(inner, gym.spaces.Dict) and "memory" not in inner.spaces
        parts = (
            dict(inner.spaces)
            if isinstance(inner, gym.spaces.Dict) and self._is_flat
            else {"observation": inner}
        )
        self.observation_space = gym.spaces.Dict(
            parts | {"memory": gym.spaces.MultiDiscrete(self._sizes)}
        )

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self.show(observation, info.get("memory")), info

    def step(self, action: Any) -> Step:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return self.show(observation, info.get("memory")), reward, terminated, truncated, info

    def show(self, observation: Any, memory: Any) -> dict[str, Any]:
        """The observation that it gives for an inner one and the `memory` in a step's `info`."""
        digits = self._episodes.digits(memory)[: len(self._sizes)] if self._episodes else [0]
        parts = observation if self._is_flat else {"observation": observation}
        return {**parts, "memory": np.array(digits, np.int64)}


def memory_signature(env: Env) -> str | None:
    """`Episodes.signature` for this environment's rules, or None if they have no history."""
    episodes = judged(env).episodes
    return episodes.signature if episodes else None


def require_memory(env: Env, signature: str | None) -> None:
    """Raise unless the rules remember what they did for an agent with this `memory_signature`.

    An agent without one goes by the observation alone, so it can be judged by any rules.
    """
    if signature is not None and signature != memory_signature(env):
        raise NormError(
            "this agent acts on what its rules remember, and these rules remember other things",
            "weights, and norms with no history, may change; deadlines, terms that look back, "
            "what those depend on, and the time limit under `eventually` may not",
        )
