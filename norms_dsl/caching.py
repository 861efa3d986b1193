"""Two caches that take no lock: a cached property, and a dict that fills itself on demand."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

K = TypeVar("K")
T = TypeVar("T")

if TYPE_CHECKING:
    from functools import cached_property as cached_property  # noqa: TID251
else:

    class cached_property:
        """A property that is computed on first use, like that of `functools` in Python 3.12.

        In 3.11, `functools.cached_property` has one lock for each property, which all instances
        share. That deadlocks two threads whose separate objects compute two properties in opposite
        orders, and a child that is forked while the lock is held.
        """

        def __init__(self, compute: Callable[[object], object]) -> None:
            self._compute = compute
            self.__doc__ = compute.__doc__

        def __get__(self, instance: object, owner: type | None = None) -> object:
            if instance is None:
                return self
            return vars(instance).setdefault(self._compute.__name__, self._compute(instance))


class Memo(dict[K, T]):
    """A cache for a function of one argument: `memo[key]` is `function(key)`.

    A hit takes half the time of a call through `functools.lru_cache`. To keep it so, the cache does
    not track which entries are used. When it is full, it evicts all of them at once.

    Args:
        function: Computes the value of a key that is not in the cache.
        capacity: The most entries to hold. With 0, nothing is cached.
    """

    __slots__ = ("_capacity", "_function")

    def __init__(self, function: Callable[[K], T], capacity: int) -> None:
        self._function = function
        self._capacity = capacity

    def __missing__(self, key: K) -> T:
        result = self._function(key)
        if len(self) >= self._capacity:
            self.clear()
        if self._capacity:
            self[key] = result
        return result
