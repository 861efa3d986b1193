"""What evidence needs of a policy: one method. `as_policy` adapts whatever else users have."""

import math
from collections.abc import Callable
from inspect import signature
from operator import methodcaller
from types import SimpleNamespace
from typing import Any, NamedTuple, Protocol, cast

import gymnasium
import numpy as np

from norms_dsl import NormError
from reasoner.gym.memory import require_memory
from reasoner.gym.wrapper import Env, Info, NormWrapper, has_many_agents, layers, require_single

MAX_STEPS = 10_000  # of an episode that is evaluated, in an environment with no time limit
DISCOUNT = 0.99  # unless an agent is given another
WORKERS = 16  # the environments in which a deep agent trains at once

Progress = Callable[[int, int], None]  # takes the steps that are done, and all of them


class CurvePoint(NamedTuple):
    """The mean return and cost of the episodes that ended since the last point. They explore."""

    step: int
    episodes: int
    return_: float
    cost: float


class Policy(Protocol):
    """Anything that picks an action."""

    def act(self, observation: Any, info: Info | None = None, /) -> Any:
        """The action for `observation`, which came with `info` from `reset` or `step`."""


class Predicting:
    """A model with Stable-Baselines3's `predict`. A recurrent one gets its `state` back, and
    one that takes `action_masks` gets the mask.
    """

    def __init__(self, model: Any) -> None:
        self._model = model
        self.state: Any = None
        self._takes_masks = "action_masks" in signature(model.predict).parameters

    def act(self, observation: Any, info: Info | None = None, /) -> Any:
        goes_on = self.state is not None and "verdict" in (info or {})
        memory = {"state": self.state, "episode_start": np.array([False])} if goes_on else {}
        if self._takes_masks and info and "action_mask" in dict(info):
            memory["action_masks"] = np.asarray(info["action_mask"], np.bool_)
        action, self.state = self._model.predict(observation, deterministic=True, **memory)
        return action


def as_policy(policy: Any) -> Policy:
    """A `Policy` as it is; else one for Stable-Baselines3's `predict`, or a function of
    observations.
    """
    if hasattr(policy, "act"):
        return cast(Policy, policy)
    if hasattr(policy, "predict"):
        return Predicting(policy)
    if not callable(policy):
        help = "give an agent with `act` or `predict`, or a function from observations to actions"
        raise NormError(f"a `{type(policy).__name__}` is not a policy", help)
    return SimpleNamespace(act=lambda seen, info=None: policy(seen))


def env_of(policy: Any, env: Env | None) -> Env:
    """`env`, or else the Gymnasium environment that the policy was made with."""
    if env is not None:
        require_single(env)
    elif has_many_agents(env := getattr(policy, "env", None)):
        raise NormError("this is for one agent, and not for a society", "use `evaluate`")
    elif not isinstance(env, gymnasium.Env):
        raise NormError("this policy needs an environment to be run in", "pass `env=`")
    require_memory(env, getattr(getattr(policy, "policy", None), "memory_signature", None))
    return env


def mask_reader(env: Env) -> Callable[[Info], Any]:
    """A function from a step's `info` to the action mask, or to None.

    The mask is that of `action_masks()`, as in sb3-contrib, or else `info["action_mask"]`.
    """
    if not env.has_wrapper_attr("action_masks"):
        return methodcaller("get", "action_mask")
    method = env.get_wrapper_attr("action_masks")
    return lambda info: method()


class MaskFinder:
    """Finds the action mask for an observation that may come from any copy of `env`.

    `env.action_masks()` describes `env` alone, so it is asked only about that one's own last step.
    """

    def __init__(self, env: Env) -> None:
        self._env, self.has_masks = env, env.has_wrapper_attr("action_masks")
        judges = (layer for layer in layers(env) if isinstance(layer, NormWrapper))
        self._norms = next(judges, None)

    def __call__(self, observation: Any, info: Info) -> Any:
        """The mask, or None if there is none or it cannot be known."""
        if not self.has_masks:
            return info.get("action_mask")
        if self._norms is None:
            is_own = "action_mask" not in info
        else:
            is_own = self._norms.is_latest(observation, info)
        return self._env.get_wrapper_attr("action_masks")() if is_own else info.get("action_mask")


def finite_reward(reward: Any) -> float:
    try:
        if math.isfinite(number := float(reward)):
            return number
    except TypeError:
        pass
    help = "weigh a vector with MO-Gymnasium's `LinearReward`" if np.ndim(reward) else None
    raise NormError(f"a reward must be one finite number, but a step gave `{reward}`", help)


def checked_budget(budget: int) -> int:
    """A budget of violations as an `int`. Raises `NormError` unless it is a whole number from 0."""
    if not isinstance(budget, int | np.integer) or budget < 0:
        raise NormError(f"a budget is a number of violations, 0 or more, not `{budget}`")
    return int(budget)


def checked_seed(seed: int | None) -> int | None:
    """A seed as it is. Raises `NormError` if it is negative."""
    if seed is not None and seed < 0:
        raise NormError(f"a seed must be 0 or more, not {seed}")
    return seed


def checked_steps(steps: float) -> int:
    if not (steps >= 1 and float(steps).is_integer()):
        raise NormError(f"the number of steps must be a whole number from 1, not {steps}")
    return int(steps)
