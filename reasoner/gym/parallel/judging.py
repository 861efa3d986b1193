"""The judge over one of PettingZoo's parallel environments."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any, TypeAlias

from pettingzoo import ParallelEnv
from pettingzoo.utils import BaseParallelWrapper
from pettingzoo.utils.conversions import turn_based_aec_to_parallel_wrapper

from norms_dsl import NormError
from reasoner.errors import UnknownNameError
from reasoner.explain.explanation import Explanation
from reasoner.gym.relay import Relay
from reasoner.gym.wrapper import (
    Action,
    Info,
    Labeller,
    NormWrapper,
    Observation,
    StartLabeller,
    judge_for,
)
from reasoner.io.files import StrPath
from reasoner.judge import Judge

Agent = Hashable  # its name in the environment
Rules = Judge | StrPath | None
Parallel: TypeAlias = ParallelEnv
JointStart = tuple[dict[Agent, Observation], dict[Agent, Info]]
JointStep = tuple[
    dict[Agent, Observation],
    dict[Agent, float],  # the rewards
    dict[Agent, bool],  # terminated
    dict[Agent, bool],  # truncated
    dict[Agent, Info],
]


class ParallelWrapper(BaseParallelWrapper):  # type: ignore[misc]
    """PettingZoo's base class of wrappers, in a form that can be copied and pickled."""

    def __getattr__(self, name: str) -> Any:
        """PettingZoo's wrappers pass these on to `env`, which a copy in the making lacks."""
        if name == "env" or name.startswith("__"):
            raise AttributeError(name)
        return super().__getattr__(name)


class ParallelNormWrapper(ParallelWrapper):
    """Adds what `NormWrapper` does to each agent's `info`. Each has its own history and cost.

    `facts` is called for each agent that acts, and `start` for each that enters. They find its name
    in `info["agent"]`. `judge` may map agents to rules of their own.
    """

    def __init__(
        self,
        env: Parallel,
        judge: Rules | Mapping[Agent, Rules] = None,
        facts: Labeller | None = None,
        start: StartLabeller | None = None,
    ) -> None:
        super().__init__(_require_parallel(env))
        self._rules = judge if isinstance(judge, Mapping) else judge_for(env, judge)
        self.facts, self.start, self._turns = facts, start, _turn_based_layer(env)
        self._relays: dict[Agent, Relay] = {}
        self._live: dict[Agent, None] = {}  # a set that keeps its order
        for agent in listed_agents(env):
            self.norms_of(agent)

    def norms_of(self, agent: Agent) -> NormWrapper:
        """The `NormWrapper` that judges this agent's steps."""
        if agent not in self._relays:
            if isinstance(rules := self._rules, Mapping) and agent not in rules:
                raise NormError(f"there are no rules for the agent `{agent}`")
            judge = judge_for(self.env, rules[agent] if isinstance(rules, Mapping) else rules)
            self._relays[agent] = Relay(judge, self.facts, self.start)
        return self._relays[agent].norms

    def reset(self, seed: int | None = None, options: Info | None = None) -> JointStart:
        observations, infos = self.env.reset(seed=seed, options=options)
        self._live = {}
        return observations, self._with_newcomers(observations, dict(infos))

    def step(self, actions: dict[Agent, Action]) -> JointStep:
        taken = actions
        if self._turns and self._live:  # it ignores the actions of those who wait
            mover = self._turns.aec_env.agent_selection
            taken = {mover: actions.get(mover)}
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        infos, staying = dict(infos), set(self.env.agents)
        for agent in self._live:
            if agent not in observations:
                raise NormError(
                    f"the step has no observation for `{agent}`, so its action cannot be judged",
                    "an agent gets an observation, a reward and its end at the step when it leaves",
                )
            is_truncated = bool(truncated[agent])
            is_terminated = bool(terminated[agent]) or not (is_truncated or agent in staying)
            info = _own_info(agent, observations, infos, not (is_terminated or is_truncated))
            step = observations[agent], rewards[agent], is_terminated, is_truncated, info
            infos[agent] = self._relays[agent].step(taken.get(agent), step)
        infos = self._with_newcomers(observations, infos)
        return observations, rewards, terminated, truncated, infos

    def explain(self, name: str, agent: Agent) -> Explanation:
        """Why a norm or an argument stood as it did on this agent's last step."""
        if agent not in self._relays:
            raise UnknownNameError.among(str(agent), "agent", list(map(str, self._relays)))
        return self._relays[agent].norms.explain(name)

    def _with_newcomers(
        self, observations: dict[Agent, Observation], infos: dict[Agent, Info]
    ) -> dict[Agent, Info]:
        """An agent's history starts when it enters, or enters again."""
        for agent in self.env.agents:
            if agent not in self._live:
                self.norms_of(agent)
                info = _own_info(agent, observations, infos, True)
                infos[agent] = self._relays[agent].reset(observations[agent], info)
        self._live = dict.fromkeys(self.env.agents)
        return infos


def _own_info(
    agent: Agent, observations: dict[Agent, Observation], infos: dict[Agent, Info], goes_on: bool
) -> Info:
    """An agent's `info`, as its facts function and its judge get it."""
    info = {**infos.get(agent, {}), "agent": agent, "has_left": not goes_on}
    return with_mask(info, observations[agent]) if goes_on else info


def with_mask(info: Info, observation: Observation) -> Info:
    """An `info` with the action mask. Many of PettingZoo's environments put it in observations."""
    if "action_mask" not in info and isinstance(observation, dict) and "action_mask" in observation:
        return {**info, "action_mask": observation["action_mask"]}
    return info


def listed_agents(env: Parallel) -> list[Agent]:
    """The `possible_agents`. An environment need not list them."""
    return list(getattr(env, "possible_agents", ()))


def parallel_judge(env: Parallel) -> ParallelNormWrapper:
    """The one judge that `env` is, or wraps. All of its agents must act at once."""
    if _turn_based_layer(_require_parallel(env)):
        raise _takes_turns()
    judges = [layer for layer in _layers(env) if isinstance(layer, ParallelNormWrapper)]
    if not judges:
        help = "wrap it first: `NormWrapper(env, judge, facts=...)`"
        raise NormError("this environment has no judge", help)
    if len(judges) > 1:
        help = "join their rules in one file, with `include`"
        raise NormError("this environment has two judges, and only one would be heard", help)
    return judges[0]


def _require_parallel(env: object) -> Parallel:
    if isinstance(env, ParallelEnv):
        return env
    if not hasattr(env, "agent_iter"):
        message = f"this needs a PettingZoo parallel environment, not a `{type(env).__name__}`"
        raise NormError(message)
    if not getattr(env, "metadata", {}).get("is_parallelizable"):
        raise _takes_turns()
    help = "use its `parallel_env`, or `pettingzoo.utils.aec_to_parallel`"
    raise NormError("the judge needs PettingZoo's parallel API, not its AEC one", help)


def _takes_turns() -> NormError:
    return NormError(
        "the agents of this environment take turns, but PettingZoo's parallel API is needed",
        "if its state changes only after a whole round, set `is_parallelizable` in its "
        "`metadata`, and use `pettingzoo.utils.aec_to_parallel`",
    )


def _turn_based_layer(env: Parallel) -> Any:
    """PettingZoo's conversion in which one agent moves at each step, if `env` has it."""
    layers = (x for x in _layers(env) if isinstance(x, turn_based_aec_to_parallel_wrapper))
    return next(layers, None)


def _layers(env: object) -> Iterator[object]:
    """The wrappers and conversions, from the outermost, and then the environment itself."""
    while env is not None:
        yield env
        members = getattr(env, "__dict__", {})
        env = members.get("aec_env", members.get("env"))
