"""A user's game, played a few times in plain Python, where a mistake can be named. numba would hide
it.
"""

from contextlib import suppress
from itertools import product
from numbers import Integral, Real
from types import SimpleNamespace
from typing import Any

import numpy as np
from numba.core.errors import NumbaError

from norms_dsl import NormError
from reasoner.gym.game import Game

_MEETINGS = 100


class _Action(int):
    def __eq__(self, other: object) -> bool:
        if isinstance(other, str):
            raise NormError(f"`payoff` compares an action with `{other}`", "it gets places, from 0")
        return int(self) == other

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = int.__hash__


class _NeedsNumbaError(Exception):
    pass


def check_game(game: Game) -> None:
    """Raise a `NormError` if `situation` or `payoff` reads or returns something that it
    should not.
    """
    with suppress(_NeedsNumbaError):
        _play(game)


def _play(game: Game) -> None:
    rng, kinds = np.random.default_rng(0), [game.ranges(name) for name in game.types]
    actions = list(product(map(_Action, range(len(game.actions))), repeat=2))
    for turn in range(_MEETINGS):
        first, second = (
            SimpleNamespace(**{name: rng.uniform(*one) for name, one in kinds[kind].items()})
            for kind in rng.integers(len(kinds), size=2)
        )
        meeting = SimpleNamespace()
        states = _call(game, "situation", first, second, meeting, tuple(rng.random(4)))
        if not _has_kinds(states, Integral, Integral):
            raise NormError(f"`situation` must return two states, as whole numbers, not {states}")
        if slips := vars(meeting).keys() ^ set(game.facts):
            raise NormError(
                f"`situation` must always set the game's `facts`, and no others: `{min(slips)}`"
            )
        for pair in actions if turn < 10 else [actions[turn % len(actions)]]:
            if not _has_kinds(
                result := _call(game, "payoff", meeting, *pair), Integral, Real, Real
            ):
                raise NormError(
                    f"`payoff` must return a case's place and two rewards, not {result}"
                )


def _call(game: Game, name: str, *arguments: Any) -> Any:
    function = getattr(game, name)
    try:
        return getattr(function, "py_func", function)(*arguments)
    except NumbaError:  # a compiled helper cannot take these stand-ins
        raise _NeedsNumbaError from None
    except AttributeError as error:
        help = "declare it among the game's `facts` and set it, or as a trait in its `types`"
        raise NormError(f"`{name}` reads `.{error.name}`, which has no value", help) from error


def _has_kinds(result: object, *kinds: type) -> bool:
    return (
        isinstance(result, tuple)
        and len(result) == len(kinds)
        and all(map(isinstance, result, kinds))
    )
