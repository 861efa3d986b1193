"""How to read and set the state of an existing environment, as a user has told `model_of`."""

from collections.abc import Callable, Hashable, Sequence
from inspect import signature
from typing import Any, NamedTuple

import gymnasium as gym

from norms_dsl import NormError

# Each is a probability and a state, and may go on as an `Outcome` does.
Chances = Sequence[Sequence[Any]]


class StateAccess(NamedTuple):
    """The arguments of `model_of`, which says what each is."""

    get_state: Callable[..., Hashable]
    set_state: Callable[..., object]
    outcomes: Callable[[Any, int], Chances | None] | None
    starts: Chances | None

    def reader(self, world: gym.Env[Any, Any]) -> Callable[[], Hashable]:
        """A function that gives this unwrapped environment's state."""
        return _Bound(self.get_state, "get_state", world, 0)

    def writer(self, world: gym.Env[Any, Any]) -> Callable[[Hashable], object]:
        """A function that puts this unwrapped environment in a state."""
        return _Bound(self.set_state, "set_state", world, 1)


class _Bound:
    """A user's function of so many `arguments`, which may take the environment before them."""

    def __init__(
        self, function: Callable[..., Any], name: str, world: gym.Env[Any, Any], arguments: int
    ) -> None:
        self._function = function
        self._first = () if _takes(function, arguments) else (world,)
        if not _takes(function, len(self._first) + arguments):
            form = f"{name}(env{', state' * arguments})"
            raise NormError(f"`{name}` must be a function, as in `{form}`")

    def __call__(self, *arguments: Hashable) -> Any:
        return self._function(*self._first, *arguments)


def _takes(function: Callable[..., object], count: int) -> bool:
    try:
        parameters = signature(function).parameters.values()
    except ValueError:  # a built-in, such as an `attrgetter`, is taken to have one parameter
        return count == 1
    except TypeError:
        return False
    kinds = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
    needed = [x for x in parameters if x.kind.name in kinds and x.default is x.empty]
    return len(needed) == count
