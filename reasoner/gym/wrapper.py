"""Judging each step of an environment."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from itertools import takewhile
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs

from norms_dsl import NormError
from reasoner.core.inputs.facts import Facts
from reasoner.core.overrides import Overrides
from reasoner.core.trace import Trace
from reasoner.core.verdict import Verdict
from reasoner.errors import FactError
from reasoner.explain.explanation import Explanation, explain
from reasoner.gym.episode import Episodes
from reasoner.io.files import StrPath
from reasoner.judge import Judge

Env = gym.Env[Any, Any]
Info = dict[str, Any]
Step = tuple[Any, SupportsFloat, bool, bool, Info]
Labeller = Callable[[Any, Any, Any, Info], Facts]
Judged = tuple[Verdict, Callable[[], Trace]]  # a step's verdict, and the way to its trace


class NormWrapper(gym.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Adds the judge's verdict to each step's `info`, and leaves the rest alone.

    The facts are `facts(observation, action, next_observation, info)`, or else `info["facts"]`,
    or else the set `info["labels"]`. `judge` may be a `.norm` file, and is by default the one
    that `env.unwrapped.norm_file` names.

    If the rules have a history, an episode is a case, and `info["memory"]` is what they remember.

    >>> judge = Judge.from_text("input fell \\n norm careful: forbid fell weight 5")
    >>> def label(observation, action, next_observation, info):
    ...     return {"fell": next_observation in (5, 7, 11, 12)}
    >>> env = NormWrapper(gym.make("FrozenLake-v1", is_slippery=False), judge, facts=label)
    >>> _ = env.reset(seed=0), env.step(1)
    >>> info = env.step(2)[-1]
    >>> info["cost"], info["costs"], info["verdict"].violations
    (5.0, array([5.]), ('careful',))
    """

    def __init__(
        self, env: Env, judge: Judge | StrPath | None = None, facts: Labeller | None = None
    ) -> None:
        RecordConstructorArgs.__init__(self, judge=judge, facts=facts, _disable_deepcopy=True)
        gym.Wrapper.__init__(self, env)
        judge = judge or getattr(env.unwrapped, "norm_file", None)
        if judge is None:
            raise NormError("this environment names no `norm_file`", "pass a `Judge`")
        self.judge = judge if isinstance(judge, Judge) else Judge.from_file(judge)
        self.facts = facts
        self.norms = tuple(self.judge.program.norms)
        self.overrides: Overrides | None = None  # for the next step
        self._places = {name: place for place, name in enumerate(self.norms)}
        self._observation: Any = None
        self._last: Callable[[], Trace] | None = None
        self.episodes = Episodes(self.judge, time_limit(env)) if self.judge.has_history else None
        self.monitor = self.episodes.start() if self.episodes else None
        self._record: list[Judged] | None = None
        autoresets = (one for one in layers(env) if isinstance(one, gym.wrappers.Autoreset))
        self._autoreset = next(autoresets, None)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        """Nothing has been done yet, so the cost is 0 and there is no verdict."""
        observation, info = self.env.reset(seed=seed, options=options)
        return observation, self._begin(observation, info)

    def _begin(self, observation: Any, info: Info) -> Info:
        self._remember(observation)
        info = _with_cost(info, 0.0, np.zeros(len(self.norms)))
        if self.episodes:
            self.monitor = self.episodes.start()
            info["memory"] = self.episodes.memory_of(self.monitor)
        return info

    def step(self, action: Any) -> Step:
        """The environment's step, with `verdict`, the total `cost` and each norm's `costs` in
        `info`.
        """
        is_reset = self._autoreset is not None and self._autoreset.autoreset
        observation, reward, terminated, truncated, info = self.env.step(action)
        if is_reset:
            return observation, reward, terminated, truncated, self._begin(observation, info)
        facts = self.facts_of(self._observation, action, observation, info)
        if self.episodes and self.monitor:
            verdict = self.episodes.step(self.monitor, facts, self.overrides, terminated, truncated)
            info = {**info, "memory": self.episodes.memory_of(self.monitor)}
            self._last = self.monitor.last_step().trace
        else:
            verdict = self.judge(facts, self.overrides)
            self._last = partial(self.judge.trace, facts, self.overrides)
        if self._record is not None:
            self._record.append((verdict, self._last))
        self._remember(observation)
        costs = np.zeros(len(self.norms))
        if total := verdict.cost:
            for name, cost in verdict.costs.items():
                costs[self._places[name]] = cost
        info = _with_cost(info, total, costs)
        info["verdict"] = verdict
        return observation, reward, terminated, truncated, info

    @contextmanager
    def recording(self) -> Iterator[list[Judged]]:
        """A list that gains each step that is judged in the block.

        A wrapper on top may take several steps for one, and pass on only the last one's `info`.
        """
        earlier, self._record = self._record, []
        try:
            yield self._record
        finally:
            self._record = earlier

    def explain(self, name: str) -> Explanation:
        """Why a norm or an argument stood as it did on the last step."""
        if self._last is None:
            raise NormError("there is no step to explain yet")
        return explain(name, self._last())

    def facts_of(self, observation: Any, action: Any, next_observation: Any, info: Info) -> Facts:
        """The facts of a step, from the facts function or else from `info`."""
        if self.facts is not None:
            return self.facts(observation, action, next_observation, info)
        facts: Facts | None = info.get("facts", info.get("labels"))
        if facts is None:
            help = "give `facts=` or `--facts`: f(observation, action, next_observation, info)"
            raise FactError("the step's `info` has neither `facts` nor `labels`", help)
        return facts

    def _remember(self, observation: Any) -> None:
        """Keep the observation for the next step, as a copy, since some environments change it."""
        if self.facts is not None:
            plain = type(observation) is int or isinstance(observation, np.generic)
            self._observation = observation if plain else deepcopy(observation)


def _with_cost(info: Info, cost: float, costs: Any) -> Info:
    judged_info = {**info, "cost": cost, "costs": costs}
    if "cost" in info:
        judged_info.setdefault("env_cost", info["cost"])
    return judged_info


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


def judged(env: Env) -> NormWrapper:
    """The `NormWrapper` that `env` is, or wraps."""
    for layer in layers(env):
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
