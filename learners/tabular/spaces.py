"""Discrete observations as keys, and discrete actions as numbers from 0."""

from collections.abc import Callable
from functools import reduce
from itertools import chain
from typing import Any

import numpy as np
from gymnasium import spaces

from learners.protocol import mask_reader
from norms_dsl import NormError
from reasoner.gym.wrapper import Env, Info

MAX_ACTIONS = 10_000

Key = tuple[int, ...]


def key_function(space: spaces.Space[Any]) -> Callable[[Any], Key]:
    """The function from an observation to its whole numbers."""
    if isinstance(space, spaces.Discrete):
        return lambda observation: (int(observation),)
    whole = isinstance(space, spaces.Box) and space.dtype is not None and space.dtype.kind in "biu"
    if whole or isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary):
        return lambda observation: tuple(np.asarray(observation).ravel().tolist())
    if isinstance(space, spaces.Tuple | spaces.Dict):
        named = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
        parts = [(name, key_function(part)) for name, part in named]
        return lambda whole: tuple(chain.from_iterable(key(whole[name]) for name, key in parts))
    if isinstance(space, spaces.Box):
        raise NormError(
            "the observations are continuous, but a table needs discrete ones",
            "use `DeepNormativeAgent`, or discretise them with "
            "`gymnasium.wrappers.DiscretizeObservation(env, bins=10)`; "
            "if they are unbounded, bin them with `TransformObservation` and `numpy.digitize`",
        )
    help = (
        "keep what is discrete, with `gymnasium.wrappers.FilterObservation` or a wrapper of yours"
    )
    raise NormError(f"a table cannot hold observations from a `{type(space).__name__}`", help)


def actions_of(space: spaces.Space[Any]) -> list[Any]:
    """Every action, in the order of its number."""
    if isinstance(space, spaces.Discrete):
        sizes, starts = [int(space.n)], int(space.start)
    elif isinstance(space, spaces.MultiDiscrete):
        sizes = space.nvec.ravel().tolist()
    else:
        help = "use `DeepNormativeAgent`, or `gymnasium.wrappers.DiscretizeAction(env, bins=5)`"
        raise NormError(f"the actions must be discrete, but they come from {space}", help)
    if np.prod(sizes, dtype=float) > MAX_ACTIONS:
        raise NormError(f"there are more actions than the limit of {MAX_ACTIONS:,}")
    if isinstance(space, spaces.Discrete):
        return list(range(starts, starts + sizes[0]))
    return [space.start + np.reshape(one, space.shape) for one in np.ndindex(*sizes)]


def mask_function(env: Env) -> Callable[[Info], Any]:
    """A function from `info` to a flag for each numbered action, or to None."""
    read = mask_reader(env)
    if isinstance(space := env.action_space, spaces.MultiDiscrete):
        return lambda info: joint_mask(read(info), space)
    return read


def joint_mask(mask: Any, space: spaces.Space[Any]) -> Any:
    """A flag for each joint action, if `mask` has one for each value of each part of an action."""
    if mask is None or not isinstance(space, spaces.MultiDiscrete):
        return mask
    sizes = space.nvec.ravel()
    if len(flags := np.hstack(mask).astype(np.bool_)) != sizes.sum():
        return mask
    return reduce(np.logical_and.outer, np.split(flags, sizes.cumsum()[:-1])).ravel()


def is_in(space: spaces.Space[Any], observation: Any) -> bool:
    """Whether the space has this observation, in whichever type its whole numbers come."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        named = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
        return all(is_in(part, observation[name]) for name, part in named)
    values = np.asarray(observation)
    typed = values.astype(space.dtype)
    return bool(np.array_equal(values, typed) and space.contains(typed))


def is_discrete(env: Env) -> bool:
    """Whether a table can hold the environment's observations and actions."""
    try:
        key_function(env.observation_space), actions_of(env.action_space)
    except NormError:
        return False
    return True


def suits_a_table(env: Env) -> bool:
    """Whether it `is_discrete`, and has no image. An image hardly ever comes twice."""
    space = env.observation_space
    parts = space.values() if isinstance(space, spaces.Dict) else [space]
    has_image = any(isinstance(part, spaces.Box) and len(part.shape) == 3 for part in parts)
    return is_discrete(env) and not has_image
