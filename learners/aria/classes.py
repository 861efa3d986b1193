"""More than two classes: each against the rest, and an order among their graphs."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from learners.aria.data.examples import Counts, Mask


def order_classes(claims: Sequence[Mask], labels: NDArray[np.intp], weights: Counts) -> list[int]:
    """The classes in the order in which they may claim a row.

    The surest comes first. The last takes every row that is left, and so needs no graph: it is the
    class for which that makes the fewest errors.
    """
    right = [weights @ (claim & (labels == label)) for label, claim in enumerate(claims)]
    surest = sorted(range(len(claims)), key=lambda n: -(right[n] + 1) / (weights @ claims[n] + 2))
    orders = [[*(n for n in surest if n != last), last] for last in reversed(surest)]

    def errors(order: list[int]) -> int:
        decided = np.full(len(labels), order[-1])
        for label in reversed(order[:-1]):
            decided[claims[label]] = label
        return int(weights @ (decided != labels))

    return min(orders, key=errors)
