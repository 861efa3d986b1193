"""Observations, with what the rules remember, as rows of numbers."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from operator import getitem
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from norms_dsl import NormError
from reasoner.gym.episode import Episodes
from reasoner.gym.wrapper import Info

MAX_NUMBERS = 2**16
_SMALL_SIDE = 16  # an image with no longer side goes straight to the dense layers

Rows = NDArray[np.float32]


class Picture(NamedTuple):
    """An image's place in a row, where its values stand channel by channel."""

    start: int
    channels: int
    height: int
    width: int


class Observations:
    """Each row has `size` numbers: first the `pictures`, which need convolutions, then the rest.

    A `Discrete` value is one-hot. With `episodes`, the features of `info["memory"]` come last.
    """

    def __init__(self, space: spaces.Space[Any], episodes: Episodes | None) -> None:
        self._episodes, self.pictures, self.size = episodes, list[Picture](), 0
        self._parts: list[tuple[tuple[Any, ...], slice, Callable[[Any], Any]]] = []
        for path, part in sorted(_leaves(space), key=lambda leaf: not _is_picture(leaf[1])):
            if _is_picture(part):
                self.pictures.append(
                    Picture(self.size, *(_channels_first(np.empty([1, *part.shape])).shape[1:]))
                )
            start, self.size = self.size, self.size + spaces.flatdim(part)
            self._parts.append((path, slice(start, self.size), _encoder(part)))
        self._memory = slice(self.size, None)
        self.size += len(episodes.features(episodes.memory_of(episodes.start()))) if episodes else 0
        if self.size > MAX_NUMBERS:
            help = "shrink images with `gymnasium.wrappers.ResizeObservation`"
            raise NormError(f"an observation has over {MAX_NUMBERS:,} numbers, the limit", help)

    def rows(self, observations: Sequence[Any], infos: Sequence[Info]) -> Rows:
        rows = np.empty((len(observations), self.size), np.float32)
        for path, place, encode in self._parts:
            values = [reduce(getitem, path, one) for one in observations] if path else observations
            rows[:, place] = encode(np.asarray(values)).reshape(len(rows), -1)
        if self._episodes:
            if "memory" not in infos[0]:
                help = "call `act(observation, info)`, with the `info` from its `NormWrapper`"
                raise NormError(
                    "this agent's rules have a history, so it needs each step's info", help
                )
            rows[:, self._memory] = [self._episodes.features(info["memory"]) for info in infos]
        return rows


def _leaves(space: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _leaves(part, (*path, key))
    elif isinstance(
        space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary
    ):
        yield path, space
    else:
        help = "keep the other parts, with `gymnasium.wrappers.FilterObservation`"
        raise NormError(f"a network cannot take observations from a `{type(space).__name__}`", help)


def _is_picture(space: Any) -> bool:
    is_image = isinstance(space, spaces.Box) and len(space.shape) in (2, 3)
    return is_image and sorted(space.shape)[-2] > _SMALL_SIDE


def _channels_first(images: NDArray[Any]) -> NDArray[Any]:
    """The channels are on the first or the last axis, whichever is shorter."""
    if images.ndim == 3:
        return images[:, None]
    return images if images.shape[1] < images.shape[3] else images.transpose(0, 3, 1, 2)


def _encoder(space: Any) -> Callable[[Any], Any]:
    if not isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return _channels_first if _is_picture(space) else np.asarray
    sizes = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
    parts = np.repeat(np.arange(len(sizes)), sizes)
    values = np.concatenate(list(map(np.arange, sizes))) + np.ravel(space.start)[parts]
    return lambda batch: batch.reshape(len(batch), -1)[:, parts] == values
