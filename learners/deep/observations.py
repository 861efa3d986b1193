"""Turning observations into the rows of numbers that the network takes.

A *row* has the observation's pictures, then its other parts, then the *memory*, and last the share
of the budget that is left. The memory is what rules that look back, or have deadlines, remember of
the episode. The *budget* is the number of violations that are free in an episode.
"""

import math
from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import reduce
from operator import getitem
from typing import NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from torch import Tensor

from norms_dsl import NormError
from reasoner.gym.episode import Episodes
from reasoner.gym.wrapper import Info, Observation, violations_so_far

MAX_NUMBERS = 2**16
_SMALL_SIDE = 16  # an image with no longer side goes straight to the dense layers

Rows = NDArray[np.float32]
Tensors = Tensor | dict[str, "Tensors"] | tuple["Tensors", ...]

_Leaf = spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary
_Path = tuple[str | int, ...]  # the keys that lead to a leaf of nested `Dict` and `Tuple` spaces


class Picture(NamedTuple):
    """An image in a row: where it starts, and its channels, height and width."""

    start: int
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        """The number of columns that it takes in a row."""
        return math.prod(self.shape)


class _Part:
    """A leaf of the observation space, and its `columns` in a row, which begin at `start`.

    Unless it `is_raw`, a discrete leaf is one-hot, and a picture has its channels first.
    """

    def __init__(self, space: _Leaf, start: int, is_raw: bool) -> None:
        self.space = space
        self.is_picture = _is_picture(space) and not is_raw
        # For each one-hot column: which of the leaf's numbers it reads, and the value that sets it.
        self._one_hot: tuple[NDArray[np.int64], NDArray[np.int64]] | None = None
        size = math.prod(space.shape or ())
        if isinstance(space, spaces.Discrete | spaces.MultiDiscrete) and not is_raw:
            size = spaces.flatdim(space)
            _require_few(size)
            sizes = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
            places = np.repeat(np.arange(len(sizes)), sizes)
            values = np.concatenate(list(map(np.arange, sizes))) + np.ravel(space.start)[places]
            self._one_hot = places, values
        self.columns = slice(start, start + size)

    def numbers(self, batch: NDArray[np.generic]) -> NDArray[np.generic]:
        """Flatten a batch of this leaf's values, into a row of its columns for each.

        Raises:
            ValueError: If a discrete value is not in its space, and so has no one-hot column.
        """
        flat = (_channels_first(batch) if self.is_picture else batch).reshape(len(batch), -1)
        if self._one_hot is None:
            return flat
        places, values = self._one_hot
        one_hot = np.asarray(flat[:, places] == values)
        if np.count_nonzero(one_hot) != flat.size:
            raise ValueError(f"a value is not in {self.space}")
        return one_hot


class Observations:
    """Makes a row of each observation: its pictures, its other parts, the memory and the budget.

    Args:
        space: The observation space.
        episodes: If the rules have a history, what turns each step's `info["memory"]` into numbers.
        budget: The violations that are free in an episode.
        is_raw: Whether to leave values as they are, for the user's own encoder. Otherwise a
            `Discrete` value is one-hot, and a picture has its channels first.

    Attributes:
        size: The length of a row.
        observed: How many of its first numbers come from the observation.
        pictures: The images that are large enough to need convolutions.
    """

    def __init__(
        self,
        space: spaces.Space[Observation],
        episodes: Episodes | None,
        budget: int = 0,
        is_raw: bool = False,
    ) -> None:
        self.space = space
        self.budget = budget
        self._episodes = episodes
        self.pictures: list[Picture] = []
        self.observed = 0
        self._parts: dict[_Path, _Part] = {}
        pictures_first = sorted(_leaves(space), key=lambda found: not _is_picture(found[1]))
        for path, leaf in pictures_first:
            part = self._parts[path] = _Part(leaf, self.observed, is_raw)
            if part.is_picture:
                shape = _channels_first(np.empty([1, *(leaf.shape or ())])).shape[1:]
                self.pictures.append(Picture(self.observed, shape))
            self.observed = part.columns.stop
        remembered = len(episodes.features(episodes.memory_of(episodes.start()))) if episodes else 0
        self._memory = slice(self.observed, self.observed + remembered)
        self.size = self.observed + remembered + bool(budget)
        _require_few(self.size)

    def rows(self, observations: Sequence[Observation], infos: Sequence[Info]) -> Rows:
        """A row for each observation, with the `info` that came with it."""
        try:
            rows = self._observed_rows(observations)
        except (ValueError, TypeError, LookupError) as error:
            help = f"that space is `{self.space}`"
            raise NormError("an observation does not fit the agent's space", help) from error
        if self._episodes:
            _require_info(infos[0], "memory", "this agent's rules have a history")
            rows[:, self._memory] = [self._episodes.features(info["memory"]) for info in infos]
        if self.budget:
            _require_info(infos[0], "episode_cost", "this agent has a budget")
            rows[:, -1] = [max(0, 1 - violations_so_far(info) / self.budget) for info in infos]
        if not np.isfinite(rows).all():
            raise NormError("an observation must be finite numbers, but one has others")
        return rows

    def examples(self, count: int) -> Rows:
        """Rows of random observations, with which to try an encoder."""
        space = deepcopy(self.space)  # sampling would move the environment's own generator
        space.seed(0)
        return self._observed_rows([space.sample() for _ in range(count)])

    def _observed_rows(self, observations: Sequence[Observation]) -> Rows:
        """Return rows with the observations filled in, and zeros for the memory and the budget."""
        rows = np.zeros((len(observations), self.size), np.float32)
        for path, part in self._parts.items():
            values = observations
            if path:
                values = [reduce(getitem, path, observation) for observation in observations]
            rows[:, part.columns] = part.numbers(np.asarray(values))
        return rows

    def tensors(self, rows: Tensor) -> Tensors:
        """Turn raw rows back into a batch with the space's structure, for the user's own encoder.

        A `Dict` space gives a dictionary of tensors, and a `Tuple` a tuple. Discrete values are
        integers.
        """

        def nested(space: spaces.Space[Observation], path: _Path) -> Tensors:
            if isinstance(space, spaces.Dict):
                return {key: nested(part, (*path, key)) for key, part in space.items()}
            if isinstance(space, spaces.Tuple):
                return tuple(nested(part, (*path, place)) for place, part in enumerate(space))
            values = rows[:, self._parts[path].columns].reshape(len(rows), *(space.shape or ()))
            if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
                return values.long()
            return values.clone()  # an encoder may well scale its input in place

        return nested(self.space, ())


def _require_few(numbers: int) -> None:
    if numbers > MAX_NUMBERS:
        help = "shrink images with `gymnasium.wrappers.ResizeObservation`"
        raise NormError(f"an observation has over {MAX_NUMBERS:,} numbers, the limit", help)


def _require_info(info: Info, key: str, reason: str) -> None:
    if key not in info:
        help = "call `act(observation, info)`, with the `info` from its `NormWrapper`"
        raise NormError(f"{reason}, so it needs each step's info", help)


def _leaves(space: spaces.Space[Observation], path: _Path = ()) -> Iterator[tuple[_Path, _Leaf]]:
    """Yield each space inside nested `Dict` and `Tuple` spaces, with the keys that lead to it."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _leaves(part, (*path, key))
    elif isinstance(space, _Leaf):
        yield path, space
    else:
        help = "keep the other parts, with `gymnasium.wrappers.FilterObservation`"
        raise NormError(f"a network cannot take observations from a `{type(space).__name__}`", help)


def _is_picture(space: _Leaf) -> bool:
    """Whether this is a 2D or 3D `Box` with two sides long enough to need convolutions."""
    if not isinstance(space, spaces.Box) or len(space.shape) not in (2, 3):
        return False
    return sorted(space.shape)[-2] > _SMALL_SIDE


def _channels_first(images: NDArray[np.generic]) -> NDArray[np.generic]:
    """Return a batch of images with the axes (image, channel, height, width).

    An image's channels are taken to be its first or its last axis, whichever is shorter. An image
    with two axes gets one channel.
    """
    if images.ndim == 3:
        return images[:, None]
    return images if images.shape[1] < images.shape[3] else images.transpose(0, 3, 1, 2)
