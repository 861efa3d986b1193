"""Discrete observations as keys, and discrete actions as numbers from 0."""

from collections.abc import Callable, Iterable
from functools import reduce
from itertools import chain

import numpy as np
from gymnasium import spaces

from learners.protocol import mask_reader
from norms_dsl import NormError
from reasoner.gym.wrapper import Action, Env, Info, Mask, Observation

MAX_ACTIONS = 10_000

Key = tuple[int, ...]


def _named_parts(
    space: "spaces.Tuple[Observation] | spaces.Dict",
) -> Iterable[tuple[int | str, spaces.Space[Observation]]]:
    """Pair each part of a composite space with its index or its key."""
    return space.items() if isinstance(space, spaces.Dict) else enumerate(space)


def _discrete_key(observation: Observation) -> Key:
    """Return the key of a `Discrete` value. A fraction is refused, since `int` would cut it."""
    whole = int(observation)
    if whole != observation:
        raise NormError(f"the observation `{observation!r}` is not a whole number")
    return (whole,)


def key_function(space: spaces.Space[Observation]) -> Callable[[Observation], Key]:
    """Return a function that flattens an observation into a tuple of whole numbers.

    Raises:
        NormError: If the space is not discrete.
    """
    if isinstance(space, spaces.Discrete):
        return _discrete_key
    is_integer_box = (
        isinstance(space, spaces.Box) and space.dtype is not None and space.dtype.kind in "biu"
    )
    if is_integer_box or isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary):
        return lambda observation: tuple(np.asarray(observation).ravel().tolist())
    if isinstance(space, spaces.Tuple | spaces.Dict):
        parts = [(name, key_function(part)) for name, part in _named_parts(space)]
        return lambda observation: tuple(
            chain.from_iterable(key(observation[name]) for name, key in parts)
        )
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


def actions_of(space: spaces.Space[Action]) -> list[Action]:
    """List every action of a discrete space. An action's number is its index in this list.

    Raises:
        NormError: If the space is not discrete, or has more than `MAX_ACTIONS` actions.
    """
    if isinstance(space, spaces.Discrete):
        sizes = [int(space.n)]
    elif isinstance(space, spaces.MultiDiscrete):
        sizes = space.nvec.ravel().tolist()
    else:
        help = "use `DeepNormativeAgent`, or `gymnasium.wrappers.DiscretizeAction(env, bins=5)`"
        raise NormError(f"the actions must be discrete, but they come from {space}", help)
    if np.prod(sizes, dtype=float) > MAX_ACTIONS:
        raise NormError(f"there are more actions than the limit of {MAX_ACTIONS:,}")
    if isinstance(space, spaces.Discrete):
        return list(range(int(space.start), int(space.start) + sizes[0]))
    return [space.start + np.reshape(offsets, space.shape) for offsets in np.ndindex(*sizes)]


def mask_function(env: Env) -> Callable[[Info], Mask]:
    """Return a function from a step's `info` to a flag for each numbered action, or to None."""
    read = mask_reader(env)
    space = env.action_space
    if isinstance(space, spaces.MultiDiscrete):
        return lambda info: joint_mask(read(info), space)
    return read


def joint_mask(mask: Mask, space: spaces.Space[Action]) -> Mask:
    """Turn a `MultiDiscrete` mask into one with a flag for each numbered action.

    Such a mask has a flag for each value of each part of an action, and an action is open if all
    its parts are. Any other mask is returned as it is.
    """
    if mask is None or not isinstance(space, spaces.MultiDiscrete):
        return mask
    sizes = space.nvec.ravel()
    flags = np.hstack(mask).astype(np.bool_)
    if len(flags) != sizes.sum():
        return mask
    return reduce(np.logical_and.outer, np.split(flags, sizes.cumsum()[:-1])).ravel()


def is_in(space: spaces.Space[Observation], observation: Observation) -> bool:
    """Whether the space contains this observation, whatever the dtype of its whole numbers."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        return all(is_in(part, observation[name]) for name, part in _named_parts(space))
    values = np.asarray(observation)
    typed = values.astype(space.dtype)
    return bool(np.array_equal(values, typed) and space.contains(typed))


def is_discrete(env: Env) -> bool:
    """Whether a table can hold the environment's observations and actions."""
    try:
        key_function(env.observation_space)
        actions_of(env.action_space)
    except NormError:
        return False
    return True


def suits_a_table(env: Env) -> bool:
    """Whether the environment `is_discrete` and has no images, which hardly ever come twice."""
    space = env.observation_space
    parts = space.values() if isinstance(space, spaces.Dict) else [space]
    has_image = any(isinstance(part, spaces.Box) and len(part.shape) == 3 for part in parts)
    return is_discrete(env) and not has_image
