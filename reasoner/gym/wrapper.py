"""Judging each step of an environment."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import partial
from importlib import import_module
from itertools import takewhile
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from gymnasium.utils.env_checker import data_equivalence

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
Info = dict[str, Any]
Step = tuple[Any, SupportsFloat, bool, bool, Info]
Labeller = Callable[[Any, Any, Any, Info], Facts]
StartLabeller = Callable[[Any, Info], Facts | None]
Judged = tuple[Verdict, Callable[[], Trace]]  # a step's verdict, and the way to its trace

# `NumpyToTorch` and its kin would try to make arrays of these two. They need an optional package.
with suppress(ImportError, gym.error.DependencyNotInstalled):
    from gymnasium.wrappers.array_conversion import array_conversion

    array_conversion.register(Verdict | Remembered, lambda value, *_: value)


class NormWrapper(gym.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Adds the judge's verdict to each step's `info`, and leaves the rest alone.

    If the rules have a history, an episode is a case, and `info["memory"]` is what they remember.
    For a vector environment, or one of PettingZoo's parallel ones, it gives a wrapper of that kind.

    Args:
        env: The environment to judge.
        judge: A `Judge` or a `.norm` file; by default, the one in `env.unwrapped.norm_file`.
        facts: A function from `(observation, action, next_observation, info)` to a step's facts.
            Without one, they are `info["facts"]`, or else the set `info["labels"]`.
        start: A function from the `(observation, info)` of a reset to its facts, or to None. With
            neither function, they are any that the reset's `info` has. Under rules with a history
            they are the episode's first step, which can open duties but is charged nothing.
        batched: For a vector environment: call `facts` and `start` once with the arrays of the
            whole vector. They then return an array for each input.

    >>> judge = Judge.from_text("input fell \\n norm careful: forbid fell weight 5")
    >>> def label(observation, action, next_observation, info):
    ...     return {"fell": next_observation in (5, 7, 11, 12)}
    >>> env = NormWrapper(gym.make("FrozenLake-v1", is_slippery=False), judge, facts=label)
    >>> _ = env.reset(seed=0), env.step(1)
    >>> info = env.step(2)[-1]
    >>> info["cost"], info["costs"], info["verdict"].violations
    (5.0, array([5.]), ('careful',))
    """

    def __new__(cls, env: Any = None, *others: Any, batched: bool = False, **named: Any) -> Any:
        if batched:
            if not isinstance(env, gym.vector.VectorEnv):
                help = "make one with `gymnasium.make_vec`, or leave `batched` out"
                raise NormError("`batched` is for a Gymnasium vector environment", help)
            wrapper = import_module("reasoner.gym.vector.batched").BatchedNormWrapper
            return wrapper(env, *others, **named)
        if isinstance(env, gym.vector.VectorEnv):
            return import_module("reasoner.gym.vector.one_by_one").VectorNormWrapper(
                env, *others, **named
            )
        if has_many_agents(env):
            wrapper = import_module("reasoner.gym.parallel.judging").ParallelNormWrapper
            return wrapper(env, *others, **named)
        return super().__new__(cls)

    def __init__(
        self,
        env: Env,
        judge: Judge | StrPath | None = None,
        facts: Labeller | None = None,
        start: StartLabeller | None = None,
        *,
        batched: bool = False,
    ) -> None:
        RecordConstructorArgs.__init__(
            self, judge=judge, facts=facts, start=start, _disable_deepcopy=True
        )
        gym.Wrapper.__init__(self, require_single(env))
        self.judge = judge_for(env, judge)
        self.facts, self.start = facts, start
        self.norms = tuple(self.judge.program.norms)
        self.overrides: Overrides | None = None  # for the next step
        self._places = {name: place for place, name in enumerate(self.norms)}
        violations = (f"violations.{name}" for name in self.norms)
        self.info_keywords = ("episode_cost", *violations, "steps_in_doubt")
        self._totals = self._no_totals()
        self._observation: Any = None
        self._last: Callable[[], Trace] | None = None
        self.episodes = Episodes(self.judge, time_limit(env)) if self.judge.has_history else None
        self.episode: Episode | None = self.episodes.start() if self.episodes else None
        self._latest: tuple[Any, Info] | None = None  # what the last reset or step gave
        self._has_masks = env.has_wrapper_attr("action_masks")
        self.record: list[Judged] | None = None  # if a list, it gains each judged step
        self.state_access: StateAccess | None = None  # as `model_of` was last told
        autoresets = (one for one in layers(env) if isinstance(one, gym.wrappers.Autoreset))
        self._autoreset = next(autoresets, None)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        """Nothing has been done yet, so the cost is 0 and there is no verdict."""
        observation, info = self.env.reset(seed=seed, options=options)
        return observation, self._begin(observation, info)

    def _begin(self, observation: Any, info: Info) -> Info:
        self._remember(observation)
        self._totals = self._no_totals()
        judged_info = self._with_cost(info, 0.0, np.zeros(len(self.norms)))
        judged_info["in_doubt"] = False
        if self.episodes:
            self.episode = self.episodes.start(self.start_facts_of(observation, info))
            judged_info["memory"] = self.episodes.memory_of(self.episode)
        if self._has_masks:
            judged_info["action_mask"] = self._mask_below()
        self._latest = observation, judged_info
        return judged_info

    def step(self, action: Any) -> Step:
        """The environment's step. Its `info` gains the `verdict`, the total `cost`, each norm's
        `costs`, and whether a norm is `in_doubt`.
        """
        is_reset = self._autoreset is not None and self._autoreset.autoreset
        if len(step := self.env.step(action)) != 5:
            raise NormError(
                f"the environment's `step` gives {len(step)} values, not Gymnasium's five",
                "put Safety-Gymnasium's in `safety_gymnasium.wrappers.SafetyGymnasium2Gymnasium`, "
                "and an old Gym environment in Shimmy's `GymV21CompatibilityV0`",
            )
        observation, reward, terminated, truncated, info = step
        if is_reset:
            return observation, reward, terminated, truncated, self._begin(observation, info)
        facts = self.facts_of(self._observation, action, observation, info)
        if self.episodes and self.episode:
            verdict = self.episodes.step(self.episode, facts, self.overrides, terminated, truncated)
            info = {**info, "memory": self.episodes.memory_of(self.episode)}
            self._last = self.episode.monitor.trace
            if self.record is not None:
                self.record.append((verdict, self.episode.monitor.last_step().trace))
        else:
            verdict = self.judge(facts, self.overrides)
            self._last = partial(self.judge.trace, facts, self.overrides)
            if self.record is not None:
                self.record.append((verdict, self._last))
        self._remember(observation)
        if in_doubt := bool(verdict.in_doubt):
            self._totals["steps_in_doubt"] += 1
        costs = np.zeros(len(self.norms))
        if total := verdict.cost:
            self._totals["episode_cost"] += total
            for name, cost in verdict.costs.items():
                costs[self._places[name]] = cost
                self._totals[f"violations.{name}"] += 1
        info = self._with_cost(info, total, costs)
        info["verdict"], info["in_doubt"] = verdict, in_doubt
        if self._has_masks and not terminated:
            info["action_mask"] = self._mask_below()
        self._latest = observation, info
        return observation, reward, terminated, truncated, info

    def check_end(self, terminated: bool) -> None:
        """Raise if a wrapper on top has just ended the episode, and so hidden a missed duty.

        Args:
            terminated: Whether the outermost wrapper terminated the episode, or only truncated it.
        """
        if self.episodes and self.episode and self.episodes.would_miss(self.episode, terminated):
            raise NormError(
                "a wrapper on top of the `NormWrapper` ended an episode while a duty was open, "
                "so the judge could not count it as missed",
                "put that wrapper inside the `NormWrapper`",
            )

    def is_latest(self, observation: Any, info: Info) -> bool:
        """Whether these came from this environment's last reset or step, and not from a copy's."""
        if self._latest is None:
            return False
        own_observation, own_info = self._latest
        if "costs" in info:  # each step makes a new array
            return info["costs"] is own_info["costs"]
        return bool(data_equivalence(observation, own_observation, exact=True))

    @contextmanager
    def recording(self) -> Iterator[list[Judged]]:
        """A list that gains each step that is judged in the block.

        A wrapper on top may take several steps for one, and pass on only the last one's `info`.
        """
        earlier, self.record = self.record, []
        try:
            yield self.record
        finally:
            self.record = earlier

    def explain(self, name: str) -> Explanation:
        """Why a norm or an argument stood as it did on the last step."""
        if self._last is None:
            raise NormError("there is no step to explain yet")
        return explain(name, self._last())

    def facts_of(self, observation: Any, action: Any, next_observation: Any, info: Info) -> Facts:
        """The facts of a step, from the facts function or else from `info`."""
        if self.facts is not None:
            return self.facts(observation, action, next_observation, info)
        if (facts := _facts_in(info)) is None:
            help = "give `facts=` or `--facts`: f(observation, action, next_observation, info)"
            raise FactError("the step's `info` has neither `facts` nor `labels`", help)
        return facts

    def start_facts_of(self, observation: Any, info: Info) -> Facts | None:
        """The facts of a reset, if it has any.

        Beside a facts function, those in `info` are left alone: they may be its raw material.
        """
        if self.start is not None:
            return self.start(observation, info)
        return _facts_in(info) if self.facts is None else None

    def _mask_below(self) -> Any:
        """A copy of the environment's mask, so that `info` says all that an agent needs to act."""
        mask = self.env.get_wrapper_attr("action_masks")()
        return np.array(np.hstack(mask) if isinstance(mask, tuple) else mask, np.int8)

    def _no_totals(self) -> Info:
        return {**dict.fromkeys(self.info_keywords, 0), "episode_cost": 0.0}

    def _with_cost(self, info: Info, cost: float, costs: Any) -> Info:
        judged_info = {**info, **self._totals, "cost": cost, "costs": costs}
        if "cost" in info:
            judged_info.setdefault("env_cost", info["cost"])
        return judged_info

    def _remember(self, observation: Any) -> None:
        """Keep the observation for the next step, as a copy, since some environments change it."""
        if self.facts is not None:
            self._observation = lasting_copy(observation)


def lasting_copy(observation: Any) -> Any:
    """An observation, or a batch of them, as a value that later steps cannot change."""
    if type(observation) is int or isinstance(observation, np.generic):
        return observation
    return observation.copy() if type(observation) is np.ndarray else deepcopy(observation)


def violations_so_far(info: Info) -> int:
    """The number of violations in an episode, up to the step that gave this judged `info`."""
    counts = (count for key, count in info.items() if str(key).startswith("violations."))
    return int(sum(counts))


def _facts_in(info: Info) -> Facts | None:
    facts: Facts | None = info.get("facts", info.get("labels"))
    return facts


def judge_for(env: Any, judge: Judge | StrPath | None) -> Judge:
    """A judge as it is; or else that of this file, or of the environment's `norm_file`."""
    if (judge := judge or getattr(env.unwrapped, "norm_file", None)) is None:
        raise NormError("this environment names no `norm_file`", "pass a `Judge`")
    return judge if isinstance(judge, Judge) else Judge.from_file(judge)


def has_many_agents(env: object) -> bool:
    """Whether it is one of PettingZoo's environments. That package need not be installed."""
    return any(kind.__module__.startswith("pettingzoo.") for kind in type(env).__mro__)


def require_single(env: object) -> Env:
    """`env`, which must be one Gymnasium environment and not a vector or a PettingZoo one."""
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
    """The wrappers, from the outermost, and then the environment itself."""
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env
    yield env


def time_limit(env: Env) -> int | None:
    """The most steps that an episode may take, or None if no `TimeLimit` wrapper says."""
    limits = (layer for layer in layers(env) if isinstance(layer, gym.wrappers.TimeLimit))
    return min((limit._max_episode_steps for limit in limits), default=None)


def _pass_time_limit_down(env: Env, norms: NormWrapper, episodes: Episodes) -> None:
    """A `TimeLimit` outside the judge ends episodes unseen, and an `eventually` duty with them."""
    for layer in takewhile(lambda layer: layer is not norms, layers(env)):
        if not isinstance(layer, gym.wrappers.TimeLimit) and not type(layer).__module__.startswith(
            "reasoner."
        ):
            message = "the judge cannot see that time is up, so `eventually` would never fall due"
            raise NormError(message, "put the `TimeLimit` inside the `NormWrapper`")
    episodes.horizon = time_limit(env)


def only_judge(env: Env) -> NormWrapper:
    """As `judged`, for agents and evidence, which would not count a second judge's violations."""
    if sum(isinstance(layer, NormWrapper) for layer in layers(require_single(env))) > 1:
        help = "join their rules in one file, with `include`"
        raise NormError("this environment has two judges, and only one would be heard", help)
    return judged(env)


def judged(env: Env) -> NormWrapper:
    """The `NormWrapper` that `env` is, or wraps."""
    for layer in layers(require_single(env)):
        if isinstance(layer, NormWrapper):
            if (
                layer.episodes
                and layer.episodes.has_eventually
                and time_limit(env) != time_limit(layer)
            ):
                _pass_time_limit_down(env, layer, layer.episodes)
            return layer
    help = "wrap a single environment first: `NormWrapper(env, judge, facts=...)`"
    raise NormError("this environment has no judge", help)
