"""The judge over one of PettingZoo's parallel environments."""

from collections.abc import Mapping
from typing import Any

from pettingzoo import ParallelEnv
from pettingzoo.utils import BaseParallelWrapper

from norms_dsl import NormError
from reasoner.errors import UnknownNameError
from reasoner.explain.explanation import Explanation
from reasoner.gym.many.relay import Relay
from reasoner.gym.wrapper import Info, Labeller, StartLabeller, judge_for
from reasoner.io.files import StrPath
from reasoner.judge import Judge

Rules = Judge | StrPath | None


class ParallelNormWrapper(BaseParallelWrapper):  # type: ignore[misc]
    """Adds what `NormWrapper` does to each agent's `info`. Each has its own history and cost.

    `facts` is called for each agent that acts, and `start` for each that enters. They find its name
    in `info["agent"]`. `judge` may map agents to rules of their own.
    """

    def __init__(
        self,
        env: Any,
        judge: Rules | Mapping[Any, Rules] = None,
        facts: Labeller | None = None,
        start: StartLabeller | None = None,
    ) -> None:
        if not isinstance(env, ParallelEnv):
            help = "use its `parallel_env`, or `pettingzoo.utils.aec_to_parallel`"
            raise NormError("the judge needs PettingZoo's parallel API, not its AEC one", help)
        super().__init__(env)
        self._rules = judge if isinstance(judge, Mapping) else judge_for(env, judge)
        self._facts, self._start = facts, start
        self._relays: dict[Any, Relay] = {}
        self._live: set[Any] = set()
        for agent in getattr(env, "possible_agents", ()):  # an environment need not list them
            self._add_relay(agent)

    def __getattr__(self, name: str) -> Any:
        """PettingZoo's wrappers pass these on to `env`, which a copy in the making lacks."""
        if name == "env" or name.startswith("__"):
            raise AttributeError(name)
        return super().__getattr__(name)

    def _add_relay(self, agent: Any) -> None:
        if isinstance(rules := self._rules, Mapping) and agent not in rules:
            raise NormError(f"there are no rules for the agent `{agent}`")
        judge = judge_for(self.env, rules[agent] if isinstance(rules, Mapping) else rules)
        self._relays[agent] = Relay(judge, self._facts, self._start)

    def reset(self, seed: int | None = None, options: Info | None = None) -> tuple[Any, Any]:
        observations, infos = self.env.reset(seed=seed, options=options)
        self._live = set()
        return observations, self._with_newcomers(observations, dict(infos))

    def step(self, actions: Mapping[Any, Any]) -> tuple[Any, Any, Any, Any, Any]:
        *results, infos = self.env.step(actions)
        observations, rewards, terminated, truncated = results
        infos = dict(infos)
        for agent in (one for one in self._relays if one in self._live and one in observations):
            ends = bool(terminated[agent]), bool(truncated[agent])
            step = (
                observations[agent],
                rewards[agent],
                *ends,
                {**infos.get(agent, {}), "agent": agent},
            )
            infos[agent] = self._relays[agent].step(actions.get(agent), step)
        return (
            observations,
            rewards,
            terminated,
            truncated,
            self._with_newcomers(observations, infos),
        )

    def explain(self, name: str, agent: Any) -> Explanation:
        """Why a norm or an argument stood as it did on this agent's last step."""
        if agent not in self._relays:
            raise UnknownNameError.among(str(agent), "agent", list(map(str, self._relays)))
        return self._relays[agent].norms.explain(name)

    def _with_newcomers(self, observations: Any, infos: dict[Any, Info]) -> dict[Any, Info]:
        """An agent's history starts when it enters, or enters again."""
        for agent in (one for one in self.env.agents if one not in self._live):
            if agent not in self._relays:
                self._add_relay(agent)
            own = {**infos.get(agent, {}), "agent": agent}
            infos[agent] = self._relays[agent].reset(observations[agent], own)
        self._live = set(self.env.agents)
        return infos
