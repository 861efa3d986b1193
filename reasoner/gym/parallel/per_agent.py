"""Applying a single-agent wrapper to each agent of a PettingZoo parallel environment.

Each agent's wrapper goes over its *seat*: a Gymnasium environment that replays the agent's part of
the joint step (see `seats`).
"""

import zlib
from collections.abc import Callable

from gymnasium.spaces import Space

from reasoner.gym.parallel.judging import (
    Agent,
    JointStart,
    JointStep,
    Parallel,
    ParallelWrapper,
    listed_agents,
)
from reasoner.gym.parallel.seats import Seat, Seating
from reasoner.gym.wrapper import Action, Env, Info, Observation


class PerAgentWrapper(ParallelWrapper):
    """Passes each agent's observation, reward and `info` through a wrapper of its own.

    Args:
        env: A judged parallel environment.
        wrap: A function that puts the wrapper on one agent's seat.
    """

    def __init__(self, env: Parallel, wrap: Callable[[Seat], Env]) -> None:
        super().__init__(env)
        self._seating = Seating(env)
        self._wrap = wrap
        self._wrappers: dict[Agent, Env] = {}
        for agent in listed_agents(env):
            self.wrapper_of(agent)

    def wrapper_of(self, agent: Agent) -> Env:
        """Return this agent's wrapper, making it on first use."""
        if agent not in self._wrappers:
            self._wrappers[agent] = self._wrap(self._seating.seat(agent))
        return self._wrappers[agent]

    def observation_space(self, agent: Agent) -> Space[Observation]:
        """The space of the observations that come out of this agent's wrapper."""
        return self.wrapper_of(agent).observation_space

    def reset(self, seed: int | None = None, options: Info | None = None) -> JointStart:
        """Reset the environment, and then the wrapper of each agent that is in it."""
        observations, infos = map(dict, self._seating.reset(seed, options))
        self._seed = seed
        self._start_newcomers(observations, infos)
        return observations, infos

    def step(self, actions: dict[Agent, Action]) -> JointStep:
        """Take the joint step, and then replay each agent's part of it through its wrapper."""
        observations, rewards, terminated, truncated, infos = self._seating.step(actions)
        observations, rewards, infos = dict(observations), dict(rewards), dict(infos)
        for seat in self._seating.acted:
            agent = seat.agent
            step = self._wrappers[agent].step(actions.get(agent))
            observations[agent], rewards[agent], _, _, infos[agent] = step  # type: ignore[assignment]
        self._start_newcomers(observations, infos)
        return observations, rewards, terminated, truncated, infos

    def _start_newcomers(
        self, observations: dict[Agent, Observation], infos: dict[Agent, Info]
    ) -> None:
        """Reset the wrappers of the agents that just entered, and update both dicts in place."""
        for seat in self._seating.entered:
            agent = seat.agent
            seed = self._seed
            if seed is not None:  # two agents must not draw the same numbers
                seed += zlib.crc32(ascii(agent).encode())
            observations[agent], infos[agent] = self.wrapper_of(agent).reset(seed=seed)
