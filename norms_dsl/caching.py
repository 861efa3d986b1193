"""Two ways to remember results, neither of which takes a lock."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

K = TypeVar("K")
T = TypeVar("T")

if TYPE_CHECKING:
    from functools import cached_property as cached_property  # noqa: TID251
else:

    class cached_property:
        """As in Python 3.12. In 3.11, all instances share one lock for each property.

        That deadlocks two threads whose separate objects compute two properties in opposite
        orders, and a child that is forked while the lock is held.
        """

        def __init__(self, compute: Callable[[Any], Any]) -> None:
            self._compute, self.__doc__ = compute, compute.__doc__

        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            if instance is None:
                return self
            return vars(instance).setdefault(self._compute.__name__, self._compute(instance))


class Memo(dict[K, T]):
    """The results of a `function`, by its argument. When it has `most` of them, it starts anew.

    Looking one up takes half the time of a call through `functools.lru_cache`.
    """

    def __init__(self, function: Callable[[K], T], most: int) -> None:
        self._function, self._most = function, most

    def __missing__(self, key: K) -> T:
        result = self._function(key)
        if len(self) >= self._most:
            self.clear()
        if self._most:
            self[key] = result
        return result
