"""A shield for each agent of a PettingZoo parallel environment.

Each shield goes over the agent's *seat*: its view of the environment, as a Gymnasium one.

`foresee(observation, action)` is the user's forecast of the next step's facts. A shield blocks the
actions that it forecasts to be unsafe, and `admit` replaces such an action by an allowed one.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Protocol, cast

import numpy as np
from numpy.typing import NDArray

from norms_dsl import NormError
from reasoner.gym.mdp.model import NoModelError
from reasoner.gym.parallel.judging import Agent, JointStep, Parallel
from reasoner.gym.parallel.per_agent import PerAgentWrapper
from reasoner.gym.parallel.seats import Seat
from reasoner.gym.shield.lookahead import Foresee
from reasoner.gym.wrapper import Action, Env

MakeShield = Callable[[Env, Foresee], Env]


class _Shield(Protocol):
    """The methods of `ShieldWrapper` that are used here. Its module imports this one."""

    def admit(self, action: Action) -> Action: ...

    def action_masks(self) -> NDArray[np.bool_]: ...

    def why(self, action: Action) -> str: ...


class ParallelShield(PerAgentWrapper):
    """Replaces each agent's blocked action before the joint step. `ShieldWrapper` makes one."""

    def __init__(
        self, env: Parallel, foresee: Foresee | Mapping[Agent, Foresee] | None, make: MakeShield
    ) -> None:
        if foresee is None:
            raise NoModelError(
                "there is no exact shield for many agents, since each depends on the others",
                "give `foresee(observation, action)`, for a shield that looks one step ahead",
            )
        super().__init__(env, partial(_shielded, make, foresee))

    def step(self, actions: dict[Agent, Action]) -> JointStep:
        """Replace any blocked actions, take the joint step, and set each `info["shielded"]`."""
        acting = [agent for agent in self.env.agents if agent in actions]
        admitted = {agent: self._shield_of(agent).admit(actions[agent]) for agent in acting}
        step = super().step(actions | admitted)
        infos = step[-1]
        for agent, action in admitted.items():
            infos[agent]["shielded"] = bool(action != actions[agent])
        return step

    def action_mask(self, agent: Agent) -> NDArray[np.bool_]:
        """A flag for each of this agent's actions, true if it is allowed now."""
        return self._shield_of(agent).action_masks()

    def why(self, action: Action, agent: Agent) -> str:
        """Why this agent's action is blocked now, or that it is allowed."""
        return self._shield_of(agent).why(action)

    def _shield_of(self, agent: Agent) -> _Shield:
        return cast(_Shield, self.wrapper_of(agent))


def _shielded(make: MakeShield, foresee: Foresee | Mapping[Agent, Foresee], seat: Seat) -> Env:
    """Put a shield on one agent's seat, with that agent's `foresee` function."""
    if not isinstance(foresee, Mapping):
        return make(seat, foresee)
    if seat.agent not in foresee:
        raise NormError(f"there is no `foresee` for the agent `{seat.agent}`")
    return make(seat, foresee[seat.agent])
