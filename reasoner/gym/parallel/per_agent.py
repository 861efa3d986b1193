"""One of our wrappers over a parallel environment: each agent gets one of its own."""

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
    """Passes each agent's results through the wrapper that `wrap` puts on its seat."""

    def __init__(self, env: Parallel, wrap: Callable[[Seat], Env]) -> None:
        super().__init__(env)
        self._seating, self._wrap = Seating(env), wrap
        self._wrappers: dict[Agent, Env] = {}
        for agent in listed_agents(env):
            self.wrapper_of(agent)

    def wrapper_of(self, agent: Agent) -> Env:
        """This agent's own wrapper."""
        if agent not in self._wrappers:
            self._wrappers[agent] = self._wrap(self._seating.seat(agent))
        return self._wrappers[agent]

    def observation_space(self, agent: Agent) -> Space[Observation]:
        return self.wrapper_of(agent).observation_space

    def reset(self, seed: int | None = None, options: Info | None = None) -> JointStart:
        observations, infos = map(dict, self._seating.reset(seed, options))
        self._seed = seed
        self._start_newcomers(observations, infos)
        return observations, infos

    def step(self, actions: dict[Agent, Action]) -> JointStep:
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
        for seat in self._seating.entered:
            agent, seed = seat.agent, self._seed
            if seed is not None:  # two agents must not draw the same numbers
                seed += zlib.crc32(ascii(agent).encode())
            observations[agent], infos[agent] = self.wrapper_of(agent).reset(seed=seed)
