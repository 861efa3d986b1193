"""The `Policy` protocol, adapters to it, and argument checks that all learners share.

To evaluate or certify a policy needs only its `act` method. An action mask marks the actions that
are allowed in a state.
"""

import math
from collections.abc import Callable
from inspect import signature
from numbers import Real
from operator import methodcaller
from types import SimpleNamespace
from typing import Any, NamedTuple, Protocol, cast

import gymnasium
import numpy as np

from norms_dsl import NormError
from reasoner.gym.memory import require_memory
from reasoner.gym.wrapper import (
    Action,
    Env,
    Info,
    Mask,
    Observation,
    SingleNormWrapper,
    has_many_agents,
    layers,
    require_single,
)

MAX_STEPS = 10_000  # of an episode that is evaluated, in an environment with no time limit
DISCOUNT = 0.99  # unless an agent is given another
WORKERS = 16  # the environments in which a deep agent trains at once

Progress = Callable[[int, int], None]  # takes the steps that are done, and all of them


class CurvePoint(NamedTuple):
    """One point of a learning curve, from training episodes, in which the agent explores.

    Attributes:
        step: The number of training steps so far.
        episodes: The number of episodes that ended since the last point.
        return_: Their mean return.
        cost: Their mean cost.
    """

    step: int
    episodes: int
    return_: float
    cost: float


class Policy(Protocol):
    """Anything that picks an action."""

    def act(self, observation: Observation, info: Info | None = None, /) -> Action:
        """Choose an action.

        Args:
            observation: What `reset` or `step` last gave.
            info: The `info` that came with it.

        Returns:
            A member of the environment's action space.
        """


class Predicting:
    """Adapts a model with Stable-Baselines3's `predict` to the `Policy` protocol.

    A recurrent model gets its `state` back within an episode, and a maskable one gets the mask.
    """

    def __init__(self, model: Any) -> None:
        self._model = model
        self.state: object = None
        self._takes_masks = "action_masks" in signature(model.predict).parameters

    def act(self, observation: Observation, info: Info | None = None, /) -> Action:
        """Return the model's deterministic action."""
        options: dict[str, object] = {}
        # Only a step's info has a verdict, so without one a new episode has begun.
        if self.state is not None and "verdict" in (info or {}):
            options = {"state": self.state, "episode_start": np.array([False])}
        # `certify` records each key that is sought in `info` in vain. The copy keeps this one out.
        if self._takes_masks and info and "action_mask" in dict(info):
            options["action_masks"] = np.asarray(info["action_mask"], np.bool_)
        action, self.state = self._model.predict(observation, deterministic=True, **options)
        return action


def as_policy(policy: object) -> Policy:
    """Return a `Policy` for an object with `act` or `predict`, or a function of observations."""
    if hasattr(policy, "act"):
        return cast(Policy, policy)
    if hasattr(policy, "predict"):
        return Predicting(policy)
    if not callable(policy):
        help = "give an agent with `act` or `predict`, or a function from observations to actions"
        raise NormError(f"a `{type(policy).__name__}` is not a policy", help)
    return SimpleNamespace(act=lambda observation, info=None: policy(observation))


def env_of(policy: object, env: Env | None) -> Env:
    """Return the environment to run a policy in: `env`, or else the policy's own.

    Raises:
        NormError: If that is not one Gymnasium environment, or its rules remember other things than
            those that the policy was trained under.
    """
    if env is None:
        env = getattr(policy, "env", None)
        if has_many_agents(env):
            raise NormError("this is for one agent, and not for a society", "use `evaluate`")
        if not isinstance(env, gymnasium.Env):
            raise NormError("this policy needs an environment to be run in", "pass `env=`")
    require_single(env)
    require_memory(env, getattr(getattr(policy, "policy", None), "memory_signature", None))
    return env


def mask_reader(env: Env) -> Callable[[Info], Mask]:
    """Return a function that takes a step's `info` and gives the action mask, or None.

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
        judges = (layer for layer in layers(env) if isinstance(layer, SingleNormWrapper))
        self._norms = next(judges, None)

    def __call__(self, observation: Observation, info: Info) -> Mask:
        """Return the mask, or None if there is none or it cannot be known."""
        if not self.has_masks:
            return info.get("action_mask")
        if self._norms is None:
            is_own = "action_mask" not in info
        else:
            is_own = self._norms.is_latest(observation, info)
        return self._env.get_wrapper_attr("action_masks")() if is_own else info.get("action_mask")


def finite_reward(reward: Any) -> float:
    """Return a step's reward as a float. Raises `NormError` unless it is one finite number."""
    try:
        number = float(reward)
        if math.isfinite(number):
            return number
    except TypeError:
        pass
    help = "weigh a vector with MO-Gymnasium's `LinearReward`" if np.ndim(reward) else None
    raise NormError(f"a reward must be one finite number, but a step gave `{reward}`", help)


def checked_budget(budget: int) -> int:
    """Return a budget of violations as an `int`. Raises `NormError` unless it is one from 0."""
    if not isinstance(budget, int | np.integer) or budget < 0:
        raise NormError(f"a budget is a number of violations, 0 or more, not `{budget}`")
    return int(budget)


def checked_seed(seed: int | None) -> int | None:
    """Return the seed unchanged. Raises `NormError` unless it is None or a number from 0."""
    if seed is not None and not (isinstance(seed, Real) and seed >= 0):
        raise NormError(f"a seed must be 0 or more, not {seed}")
    return seed


def checked_steps(steps: float) -> int:
    """Return a number of steps, such as `1e5`, as an `int`. It must be whole and positive."""
    if not (isinstance(steps, Real) and steps >= 1 and float(steps).is_integer()):
        raise NormError(f"the number of steps must be a whole number from 1, not {steps}")
    return int(steps)
