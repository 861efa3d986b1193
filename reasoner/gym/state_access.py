"""A user's functions to read and set the state of an existing environment, for `model_of`."""

from collections.abc import Callable, Hashable, Sequence
from inspect import Parameter, signature
from typing import Any, Generic, NamedTuple, TypeVar

from norms_dsl import NormError

T = TypeVar("T")

# Each item is a probability and a state. Further fields, as in an `Outcome`, are ignored.
Chances = Sequence[Sequence[Any]]


class StateAccess(NamedTuple):
    """The keyword arguments of `model_of`, which documents them."""

    get_state: Callable[..., Hashable]
    set_state: Callable[..., object]
    outcomes: Callable[[Any, int], Chances | None] | None
    starts: Chances | None

    def reader(self, unwrapped: object) -> Callable[[], Hashable]:
        """Return a function that gives the state of this unwrapped environment."""
        return _Bound(self.get_state, "get_state", unwrapped, takes_state=False)

    def writer(self, unwrapped: object) -> Callable[[Hashable], object]:
        """Return a function that puts this unwrapped environment in a state."""
        return _Bound(self.set_state, "set_state", unwrapped, takes_state=True)


class _Bound(Generic[T]):
    """A user's `get_state` or `set_state`, with the environment passed first if it wants that."""

    def __init__(
        self, function: Callable[..., T], name: str, unwrapped: object, takes_state: bool
    ) -> None:
        self._function = function
        argument_count = 1 if takes_state else 0
        self._leading = () if _takes(function, argument_count) else (unwrapped,)
        if not _takes(function, len(self._leading) + argument_count):
            form = f"{name}(env, state)" if takes_state else f"{name}(env)"
            raise NormError(f"`{name}` must be a function, as in `{form}`")

    def __call__(self, *arguments: Hashable) -> T:
        return self._function(*self._leading, *arguments)


def _takes(function: Callable[..., object], count: int) -> bool:
    """Whether `function` is callable and requires exactly `count` positional arguments."""
    try:
        parameters = signature(function).parameters.values()
    except ValueError:  # a built-in, such as an `attrgetter`, is taken to have one parameter
        return count == 1
    except TypeError:
        return False
    positional = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
    required = [
        parameter
        for parameter in parameters
        if parameter.kind in positional and parameter.default is Parameter.empty
    ]
    return len(required) == count
