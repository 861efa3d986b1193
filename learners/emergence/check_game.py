"""Trying a user's game in plain Python, where a mistake gives a clearer error than in numba.

A game's `situation` sets a meeting's facts and returns the state that each of two agents sees. Its
`payoff` returns the case (the kind of result) and both rewards. States, actions and cases are
indices, which messages call places.
"""

from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from numbers import Integral, Real
from types import SimpleNamespace

import numpy as np
from numba.core.errors import NumbaError

from norms_dsl import NormError
from reasoner.gym.game import Game

_MEETINGS = 100


class _Action(int):
    """An action's index that raises an error if it is compared with a name, a common mistake."""

    def __eq__(self, other: object) -> bool:
        if isinstance(other, str):
            raise NormError(f"`payoff` compares an action with `{other}`", "it gets places, from 0")
        return int(self) == other

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = int.__hash__


class _NeedsNumbaError(Exception):
    """The game calls a compiled helper, so it cannot be tried in plain Python."""


def check_game(game: Game) -> None:
    """Raise a `NormError` if the game's `situation` or `payoff` reads or returns a wrong thing."""
    with suppress(_NeedsNumbaError):
        _play(game)


def _play(game: Game) -> None:
    """Play some meetings between random agents, and check what the game's functions return."""
    rng = np.random.default_rng(0)
    trait_ranges = [game.ranges(name) for name in game.types]

    def random_agent(ranges: dict[str, Sequence[float]]) -> SimpleNamespace:
        return SimpleNamespace(
            **{name: rng.uniform(low, high) for name, (low, high) in ranges.items()}
        )

    action_pairs = list(product(map(_Action, range(len(game.actions))), repeat=2))
    for turn in range(_MEETINGS):
        types = rng.integers(len(trait_ranges), size=2)
        first, second = (random_agent(trait_ranges[index]) for index in types)
        meeting = SimpleNamespace()
        states = _call(game, "situation", first, second, meeting, tuple(rng.random(4)))
        if not _has_kinds(states, Integral, Integral):
            raise NormError(f"`situation` must return two states, as whole numbers, not {states}")
        if mismatched := vars(meeting).keys() ^ set(game.facts):
            message = "`situation` must always set the game's `facts`, and no others"
            raise NormError(f"{message}: `{min(mismatched)}`")
        # The first meetings try every pair of actions, and the rest one pair each.
        for pair in action_pairs if turn < 10 else [action_pairs[turn % len(action_pairs)]]:
            result = _call(game, "payoff", meeting, *pair)
            if not _has_kinds(result, Integral, Real, Real):
                raise NormError(
                    f"`payoff` must return a case's place and two rewards, not {result}"
                )


def _call(game: Game, name: str, *arguments: object) -> object:
    """Call the game's function of this name, uncompiled. A missing attribute is a `NormError`."""
    function = getattr(game, name)
    try:
        return getattr(function, "py_func", function)(*arguments)
    except NumbaError:  # a compiled helper cannot take these stand-ins
        raise _NeedsNumbaError from None
    except AttributeError as error:
        help = "declare it among the game's `facts` and set it, or as a trait in its `types`"
        raise NormError(f"`{name}` reads `.{error.name}`, which has no value", help) from error


def _has_kinds(result: object, *kinds: type) -> bool:
    """Return whether `result` is a tuple with one item of each of these types, in order."""
    return (
        isinstance(result, tuple)
        and len(result) == len(kinds)
        and all(map(isinstance, result, kinds))
    )
