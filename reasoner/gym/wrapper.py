"""Judging each step of a single Gymnasium environment, and finding the judge among its wrappers.

A step's *facts* are the values of the rules' inputs. The judge turns them into a *verdict*: which
norms are violated, at what cost, and which are *in doubt* because a reading is missing or
arguments are tied. Rules have a *history* if they have a deadline or look back at earlier steps.
An environment is *judged* if it is a `NormWrapper` or wraps one.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import partial
from itertools import takewhile
from os import PathLike
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from gymnasium.utils.env_checker import data_equivalence
from numpy.typing import NDArray

from norms_dsl import NormError
from reasoner.core.inputs.facts import Facts
from reasoner.core.overrides import Overrides
from reasoner.core.trace import Trace
from reasoner.core.verdict import Verdict
from reasoner.errors import FactError
from reasoner.explain.explanation import Explanation, explain
from reasoner.gym.episode import Episode, Episodes, Remembered
from reasoner.gym.state_access import StateAccess
from reasoner.io.files import StrPath
from reasoner.judge import Judge

Observation = Any  # a member of an environment's observation space
Action = Any  # a member of its action space
Mask = Any  # flags for the actions that are open, in any of Gymnasium's forms; or None
Env = gym.Env[Observation, Action]
Wrapper = gym.Wrapper[Observation, Action, Observation, Action]
Info = dict[str, Any]
Start = tuple[Observation, Info]  # what `reset` returns
Step = tuple[Observation, SupportsFloat, bool, bool, Info]  # what `step` returns
Rules = Judge | StrPath | None  # a judge, a `.norm` file, or None for the environment's own file
Labeller = Callable[[Observation, Action, Observation, Info], Facts]  # gives a step's facts
StartLabeller = Callable[[Observation, Info], Facts | None]  # gives a reset's facts
Judged = tuple[Verdict, Callable[[], Trace]]  # a step's verdict, and a function for its trace

# Stop wrappers such as `NumpyToTorch` from trying to turn verdicts and memories into arrays.
# Those wrappers need an optional package.
with suppress(ImportError, gym.error.DependencyNotInstalled):
    from gymnasium.wrappers.array_conversion import array_conversion

    array_conversion.register(Verdict | Remembered, lambda value, *_: value)


class SingleNormWrapper(Wrapper, RecordConstructorArgs):
    """Judges each step of a single environment, and adds the verdict to the step's `info`.

    Users get the subclass in `dispatch`, which also accepts vector and PettingZoo environments, and
    which documents the arguments and the public attributes.

    Attributes:
        episodes: The handler of episodes, if the rules have a history; otherwise None.
        episode: The current episode, if the rules have a history; otherwise None.
        record: While this is a list, each judged step is appended to it. See `recording`.
        state_access: The functions that were last given to `model_of`, if any.
    """

    def __init__(
        self,
        env: Env,
        judge: Rules = None,
        facts: Labeller | None = None,
        start: StartLabeller | None = None,
    ) -> None:
        RecordConstructorArgs.__init__(
            self, judge=judge, facts=facts, start=start, _disable_deepcopy=True
        )
        gym.Wrapper.__init__(self, require_single(env))
        self.judge = judge_for(env, judge)
        check_labellers(facts, start)
        self.facts = facts
        self.start = start
        self.norms = tuple(self.judge.program.norms)
        self.overrides: Overrides | None = None
        violation_keys = (f"violations.{name}" for name in self.norms)
        self.info_keywords = ("episode_cost", *violation_keys, "steps_in_doubt")
        self.episodes = Episodes(self.judge, time_limit(env)) if self.judge.has_history else None
        self.episode: Episode | None = self.episodes.start() if self.episodes else None
        self.record: list[Judged] | None = None
        self.state_access: StateAccess | None = None

        self._norm_indices = {name: index for index, name in enumerate(self.norms)}
        self._totals = self._zero_totals()
        self._previous_observation: Observation = None
        self._last_trace: Callable[[], Trace] | None = None
        self._latest: tuple[Observation, Info] | None = None  # from the last reset or step
        self._has_masks = env.has_wrapper_attr("action_masks")
        autoresets = (layer for layer in layers(env) if isinstance(layer, gym.wrappers.Autoreset))
        self._autoreset = next(autoresets, None)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> Start:
        """Start an episode.

        Args:
            seed: The seed for the environment's random numbers, or None to leave them as they are.
            options: Passed on to the inner environment's `reset`.

        Returns:
            The observation and the `info`. No action has been taken yet, so `info` has a `cost`
            of 0 and no `verdict`.
        """
        observation, info = self.env.reset(seed=seed, options=options)
        return observation, self._begin_episode(observation, info)

    def _begin_episode(self, observation: Observation, info: Info) -> Info:
        """Clear the totals and the rules' history, and return the reset's `info` with ours."""
        self._keep_observation(observation)
        self._totals = self._zero_totals()
        judged_info = self._with_cost(info, 0.0, np.zeros(len(self.norms)))
        judged_info["in_doubt"] = False
        if self.episodes:
            self.episode = self.episodes.start(self.start_facts_of(observation, info))
            judged_info["memory"] = self.episodes.memory_of(self.episode)
        if self._has_masks:
            judged_info["action_mask"] = self._inner_mask()
        self._latest = observation, judged_info
        return judged_info

    def step(self, action: Action) -> Step:
        """Take a step in the environment, and judge it.

        Args:
            action: A member of the action space.

        Returns:
            Gymnasium's five values. `info` gains the `verdict`, the total `cost`, an array of each
            norm's `costs`, whether any norm is `in_doubt`, and the episode's running totals.

        Raises:
            FactError: If the step has no facts, or they do not fit the rules' inputs.
        """
        is_reset = self._autoreset is not None and self._autoreset.autoreset
        step = self.env.step(action)
        if len(step) != 5:
            raise NormError(
                f"the environment's `step` gives {len(step)} values, not Gymnasium's five",
                "put Safety-Gymnasium's in `safety_gymnasium.wrappers.SafetyGymnasium2Gymnasium`, "
                "and an old Gym environment in Shimmy's `GymV21CompatibilityV0`",
            )
        observation, reward, terminated, truncated, info = step
        if is_reset:  # an `Autoreset` below has ignored the action, and started a new episode
            return (
                observation,
                reward,
                terminated,
                truncated,
                self._begin_episode(observation, info),
            )
        facts = self.facts_of(self._previous_observation, action, observation, info)
        if self.episodes and self.episode:
            verdict = self.episodes.step(self.episode, facts, self.overrides, terminated, truncated)
            info = {**info, "memory": self.episodes.memory_of(self.episode)}
            self._last_trace = self.episode.monitor.trace
            if self.record is not None:
                self.record.append((verdict, self.episode.monitor.last_step().trace))
        else:
            verdict = self.judge(facts, self.overrides)
            self._last_trace = partial(self.judge.trace, facts, self.overrides)
            if self.record is not None:
                self.record.append((verdict, self._last_trace))
        self._keep_observation(observation)
        in_doubt = bool(verdict.in_doubt)
        if in_doubt:
            self._totals["steps_in_doubt"] += 1
        costs = np.zeros(len(self.norms))
        if total := verdict.cost:
            self._totals["episode_cost"] += total
            for name, cost in verdict.costs.items():
                costs[self._norm_indices[name]] = cost
                self._totals[f"violations.{name}"] += 1
        info = self._with_cost(info, total, costs)
        info["verdict"] = verdict
        info["in_doubt"] = in_doubt
        if self._has_masks and not terminated:
            info["action_mask"] = self._inner_mask()
        self._latest = observation, info
        return observation, reward, terminated, truncated, info

    def check_end(self, terminated: bool) -> None:
        """Check that no duty went uncounted because an outer wrapper ended the episode.

        Args:
            terminated: Whether the outermost wrapper terminated the episode, or only truncated it.

        Raises:
            NormError: If a duty is still open that this end of the episode would have missed.
        """
        if self.episodes and self.episode and self.episodes.would_miss(self.episode, terminated):
            raise NormError(
                "a wrapper on top of the `NormWrapper` ended an episode while a duty was open, "
                "so the judge could not count it as missed",
                "put that wrapper inside the `NormWrapper`",
            )

    def is_latest(self, observation: Observation, info: Info) -> bool:
        """Whether this observation and `info` are from this wrapper's last reset or step.

        They are not if they are older, or came from a copy of the environment.
        """
        if self._latest is None:
            return False
        own_observation, own_info = self._latest
        if "costs" in info:  # each step makes a new array
            return info["costs"] is own_info["costs"]
        return bool(data_equivalence(observation, own_observation, exact=True))

    @contextmanager
    def recording(self) -> Iterator[list[Judged]]:
        """Collect the steps that are judged inside a `with` block, in the list that it yields.

        An outer wrapper may take several steps for one action, and pass on only the last `info`.
        """
        earlier, self.record = self.record, []
        try:
            yield self.record
        finally:
            self.record = earlier

    def explain(self, name: str) -> Explanation:
        """Explain the status that a norm or an argument had on the last step.

        Args:
            name: The name of the norm or the argument.

        Raises:
            NormError: If no step has been taken yet, or the rules have no such name.
        """
        if self._last_trace is None:
            raise NormError("there is no step to explain yet")
        return explain(name, self._last_trace())

    def facts_of(
        self, observation: Observation, action: Action, next_observation: Observation, info: Info
    ) -> Facts:
        """The facts of a step, from the facts function or else from `info`."""
        if self.facts is not None:
            return self.facts(observation, action, next_observation, info)
        if (facts := _facts_in(info)) is None:
            help = "give `facts=` or `--facts`: f(observation, action, next_observation, info)"
            raise FactError("the step's `info` has neither `facts` nor `labels`", help)
        return facts

    def start_facts_of(self, observation: Observation, info: Info) -> Facts | None:
        """The facts of a reset: from the `start` function, or else from `info`; or None.

        If there is a `facts` function but no `start`, any facts in `info` are ignored, since they
        may be raw values that the function is meant to convert.
        """
        if self.start is not None:
            return self.start(observation, info)
        return _facts_in(info) if self.facts is None else None

    def _inner_mask(self) -> NDArray[np.int8]:
        """A flat copy of the inner environment's `action_masks()`, to be put in `info`."""
        mask = self.env.get_wrapper_attr("action_masks")()
        return np.array(np.hstack(mask) if isinstance(mask, tuple) else mask, np.int8)

    def _zero_totals(self) -> Info:
        """The running totals of an episode that has had no steps."""
        return {**dict.fromkeys(self.info_keywords, 0), "episode_cost": 0.0}

    def _with_cost(self, info: Info, cost: float, costs: NDArray[np.float64]) -> Info:
        """A copy of `info` with the costs and totals. An existing `cost` is kept as `env_cost`."""
        judged_info = {**info, **self._totals, "cost": cost, "costs": costs}
        if "cost" in info:
            judged_info.setdefault("env_cost", info["cost"])
        return judged_info

    def _keep_observation(self, observation: Observation) -> None:
        """Save a copy for the next call of `facts`, since some environments reuse their arrays."""
        if self.facts is not None:
            self._previous_observation = lasting_copy(observation)


def lasting_copy(observation: Observation) -> Observation:
    """Copy an observation, or a batch of them, so that later steps cannot change it."""
    if type(observation) is int or isinstance(observation, np.generic):
        return observation
    return observation.copy() if type(observation) is np.ndarray else deepcopy(observation)


def violations_so_far(info: Info) -> int:
    """The number of violations in an episode, up to the step that gave this judged `info`."""
    counts = (count for key, count in info.items() if str(key).startswith("violations."))
    return int(sum(counts))


def _facts_in(info: Info) -> Facts | None:
    """`info["facts"]`, or else `info["labels"]`, or else None."""
    facts: Facts | None = info.get("facts", info.get("labels"))
    return facts


def judge_for(env: object, judge: Rules) -> Judge:
    """Return `judge` if it is a `Judge`; otherwise load that file, or the environment's own.

    Args:
        env: An environment of any kind. Without a `judge`, its `unwrapped.norm_file` is loaded.
        judge: What the user gave for the rules.
    """
    rules = judge or getattr(getattr(env, "unwrapped", env), "norm_file", None)
    if rules is None:
        raise NormError("this environment names no `norm_file`", "pass a `Judge`")
    if isinstance(rules, Judge):
        return rules
    if not isinstance(rules, str | PathLike):
        raise NormError(
            f"the rules must be a `Judge` or a `.norm` file, not a `{type(rules).__name__}`",
            "write `NormWrapper(env, judge, facts=...)`",
        )
    return Judge.from_file(rules)


def check_function(function: object, name: str, parameters: str) -> None:
    """Raise `NormError` unless the argument called `name` is a function or None.

    Args:
        function: The argument's value.
        name: The argument's name.
        parameters: The parameters that the function should take, for the error's help.
    """
    if function is not None and not callable(function):
        raise NormError(
            f"`{name}` must be a function, not a `{type(function).__name__}`",
            f"it is called as `{name}({parameters})`",
        )


def check_labellers(facts: object, start: object) -> None:
    """Raise `NormError` unless a wrapper's `facts` and `start` are each a function or None."""
    check_function(facts, "facts", "observation, action, next_observation, info")
    check_function(start, "start", "observation, info")


def check_mask(mask: NDArray[np.bool_], actions: int) -> None:
    """Raise `NormError` unless a mask has a flag for each of the `actions`, and allows one."""
    if mask.shape != (actions,) or not mask.any():
        help = f"it needs a flag for each of the {actions} actions, and one that is on"
        raise NormError(f"cannot use the action mask {mask.astype(int).tolist()}", help)


def has_many_agents(env: object) -> bool:
    """Whether `env` is a PettingZoo environment. This works without importing PettingZoo."""
    return any(kind.__module__.startswith("pettingzoo.") for kind in type(env).__mro__)


def require_single(env: object) -> Env:
    """Return `env`, or raise `NormError` if it is not a single Gymnasium environment."""
    if not isinstance(env, gym.Env):
        help = "for a vector, wrap each environment before it is put in"
        if has_many_agents(env):
            help = (
                "many agents have `Society`, `evaluate`, `NormWrapper`, `PenaltyWrapper`, "
                "`MemoryWrapper` and `ShieldWrapper`"
            )
        message = f"this needs a single Gymnasium environment, not a `{type(env).__name__}`"
        raise NormError(message, help)
    return env


def layers(env: Env) -> Iterator[Env]:
    """Yield the wrappers of `env`, from the outermost, and then the unwrapped environment."""
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env
    yield env


def time_limit(env: Env) -> int | None:
    """The most steps that an episode may take, or None if no `TimeLimit` wrapper says."""
    limits = (layer for layer in layers(env) if isinstance(layer, gym.wrappers.TimeLimit))
    return min((limit._max_episode_steps for limit in limits), default=None)


def is_our_wrapper(layer: Env) -> bool:
    """Whether this layer's class is one of normkit's, and not a user's subclass of one."""
    return type(layer).__module__.startswith("reasoner.")


def _pass_time_limit_down(env: Env, norms: SingleNormWrapper, episodes: Episodes) -> None:
    """Tell the judge about a `TimeLimit` that is outside it, whose truncations it cannot see.

    An `eventually` duty falls due when time is up, so the judge then counts the steps itself.
    That is refused if an unknown wrapper lies outside the judge, since it may change the count.
    """
    for layer in takewhile(lambda layer: layer is not norms, layers(env)):
        if not isinstance(layer, gym.wrappers.TimeLimit) and not is_our_wrapper(layer):
            message = "the judge cannot see that time is up, so `eventually` would never fall due"
            raise NormError(message, "put the `TimeLimit` inside the `NormWrapper`")
    episodes.horizon = time_limit(env)


def only_judge(env: Env) -> SingleNormWrapper:
    """Like `judged`, but raise `NormError` if there are two `NormWrapper` layers.

    Agents and evidence use this, since they would not count the second judge's violations.
    """
    if sum(isinstance(layer, SingleNormWrapper) for layer in layers(require_single(env))) > 1:
        help = "join their rules in one file, with `include`"
        raise NormError("this environment has two judges, and only one would be heard", help)
    return judged(env)


def judged(env: Env) -> SingleNormWrapper:
    """Return the outermost `NormWrapper` that `env` is or wraps, or raise `NormError`.

    If its rules have an `eventually` duty, this also tells it of any `TimeLimit` outside it.
    """
    for layer in layers(require_single(env)):
        if isinstance(layer, SingleNormWrapper):
            if (
                layer.episodes
                and layer.episodes.has_eventually
                and time_limit(env) != time_limit(layer)
            ):
                _pass_time_limit_down(env, layer, layer.episodes)
            return layer
    help = "wrap a single environment first: `NormWrapper(env, judge, facts=...)`"
    raise NormError("this environment has no judge", help)
