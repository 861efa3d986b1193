"""Judging a PettingZoo parallel environment, in which all the agents act at once.

Each agent is judged separately, by a `Relay` that replays its part of each joint step to an
ordinary `NormWrapper`. An agent is *live* from when it enters `env.agents` until it leaves.
"""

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
    Observation,
    Rules,
    SingleNormWrapper,
    StartLabeller,
    check_labellers,
    judge_for,
)

Agent = Hashable  # its name in the environment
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
        """Pass unknown attributes on to `env`, except while a copy is being made and has none."""
        if name == "env" or name.startswith("__"):
            raise AttributeError(name)
        return super().__getattr__(name)


class ParallelNormWrapper(ParallelWrapper):
    """Adds to each agent's `info` what `NormWrapper` adds. Each has its own history and cost.

    Args:
        env: The environment.
        judge: The rules for all agents, or a mapping from each agent to its own.
        facts: As for `NormWrapper`. It is called for each live agent, whose name it finds in
            `info["agent"]`.
        start: The same, for each agent that enters.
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
        check_labellers(facts, start)
        self.facts = facts
        self.start = start
        self._turn_based = _turn_based_layer(env)
        self._relays: dict[Agent, Relay] = {}
        self._live: dict[Agent, None] = {}  # a set that keeps its order
        for agent in listed_agents(env):
            self.norms_of(agent)

    def norms_of(self, agent: Agent) -> SingleNormWrapper:
        """Return the `NormWrapper` that judges this agent's steps, making it on first use."""
        if agent not in self._relays:
            if not isinstance(self._rules, Mapping):
                judge = self._rules
            elif agent in self._rules:
                judge = judge_for(self.env, self._rules[agent])
            else:
                raise NormError(f"there are no rules for the agent `{agent}`")
            self._relays[agent] = Relay(judge, self.facts, self.start)
        return self._relays[agent].norms

    def reset(self, seed: int | None = None, options: Info | None = None) -> JointStart:
        """Reset the environment, and start a history for each agent that is in it."""
        observations, infos = self.env.reset(seed=seed, options=options)
        self._live = {}
        return observations, self._with_newcomers(observations, dict(infos))

    def step(self, actions: dict[Agent, Action]) -> JointStep:
        """Take a joint step, and judge it for each live agent.

        An agent that leaves without being truncated counts as terminated.
        """
        taken = actions
        if self._turn_based and self._live:  # only the mover's action has any effect
            mover = self._turn_based.aec_env.agent_selection
            taken = {mover: actions.get(mover)}
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        infos = dict(infos)
        staying = set(self.env.agents)
        for agent in self._live:
            if agent not in observations:
                raise NormError(
                    f"the step has no observation for `{agent}`, so its action cannot be judged",
                    "an agent gets an observation, a reward and its end at the step when it leaves",
                )
            is_truncated = bool(truncated[agent])
            is_terminated = bool(terminated[agent]) or not (is_truncated or agent in staying)
            info = _agent_info(agent, observations, infos, not (is_terminated or is_truncated))
            step = observations[agent], rewards[agent], is_terminated, is_truncated, info
            infos[agent] = self._relays[agent].step(taken.get(agent), step)
        infos = self._with_newcomers(observations, infos)
        return observations, rewards, terminated, truncated, infos

    def explain(self, name: str, agent: Agent) -> Explanation:
        """Explain the status that a norm or an argument had on this agent's last step."""
        if agent not in self._relays:
            raise UnknownNameError.among(str(agent), "agent", list(map(str, self._relays)))
        return self._relays[agent].norms.explain(name)

    def _with_newcomers(
        self, observations: dict[Agent, Observation], infos: dict[Agent, Info]
    ) -> dict[Agent, Info]:
        """Start a history for each agent that has just entered, and update its entry in `infos`."""
        for agent in self.env.agents:
            if agent not in self._live:
                self.norms_of(agent)
                info = _agent_info(agent, observations, infos, is_staying=True)
                infos[agent] = self._relays[agent].reset(observations[agent], info)
        self._live = dict.fromkeys(self.env.agents)
        return infos


def _agent_info(
    agent: Agent, observations: dict[Agent, Observation], infos: dict[Agent, Info], is_staying: bool
) -> Info:
    """An agent's `info` with its name, whether it has left, and its mask if it is staying."""
    info = {**infos.get(agent, {}), "agent": agent, "has_left": not is_staying}
    return with_mask(info, observations[agent]) if is_staying else info


def with_mask(info: Info, observation: Observation) -> Info:
    """Return `info`, with the observation's `action_mask` added if it lacks one.

    Many PettingZoo environments put the mask in the observation.
    """
    if "action_mask" not in info and isinstance(observation, dict) and "action_mask" in observation:
        return {**info, "action_mask": observation["action_mask"]}
    return info


def listed_agents(env: Parallel) -> list[Agent]:
    """Return `env.possible_agents`, or an empty list if the environment does not list them."""
    return list(getattr(env, "possible_agents", ()))


def parallel_judge(env: Parallel) -> ParallelNormWrapper:
    """Return the `ParallelNormWrapper` that `env` is or wraps.

    Raises:
        NormError: If there is none or more than one, or if the agents take turns.
    """
    if _turn_based_layer(_require_parallel(env)):
        raise _turn_taking_error()
    judges = [layer for layer in _layers(env) if isinstance(layer, ParallelNormWrapper)]
    if not judges:
        help = "wrap it first: `NormWrapper(env, judge, facts=...)`"
        raise NormError("this environment has no judge", help)
    if len(judges) > 1:
        help = "join their rules in one file, with `include`"
        raise NormError("this environment has two judges, and only one would be heard", help)
    return judges[0]


def _require_parallel(env: object) -> Parallel:
    """Return `env` if it has PettingZoo's parallel API, or else raise with advice that fits it."""
    if isinstance(env, ParallelEnv):
        return env
    if not hasattr(env, "agent_iter"):
        message = f"this needs a PettingZoo parallel environment, not a `{type(env).__name__}`"
        raise NormError(message)
    if not getattr(env, "metadata", {}).get("is_parallelizable"):
        raise _turn_taking_error()
    help = "use its `parallel_env`, or `pettingzoo.utils.aec_to_parallel`"
    raise NormError("the judge needs PettingZoo's parallel API, not its AEC one", help)


def _turn_taking_error() -> NormError:
    return NormError(
        "the agents of this environment take turns, but PettingZoo's parallel API is needed",
        "if its state changes only after a whole round, set `is_parallelizable` in its "
        "`metadata`, and use `pettingzoo.utils.aec_to_parallel`",
    )


def _turn_based_layer(env: Parallel) -> Parallel | None:
    """Find the layer that makes a turn-based environment look parallel, if there is one."""
    for layer in _layers(env):
        if isinstance(layer, turn_based_aec_to_parallel_wrapper):
            return layer
    return None


def _layers(env: object) -> Iterator[object]:
    """The wrappers and conversions, from the outermost, and then the environment itself."""
    while env is not None:
        yield env
        members = getattr(env, "__dict__", {})
        env = members.get("aec_env", members.get("env"))
