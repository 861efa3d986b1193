"""Taking a few items out of a sequence, many times over."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import TypeVar

T = TypeVar("T")


def picker(indices: Sequence[int]) -> Callable[[Sequence[T]], tuple[T, ...]]:
    """Return a fast function that takes a sequence, and gives a tuple of its items at `indices`.

    Unlike `operator.itemgetter`, it gives a tuple even if there is one index, or none.
    """
    if len(indices) > 1:
        return itemgetter(*indices)
    if indices:
        return lambda items: (items[indices[0]],)
    return lambda items: ()
