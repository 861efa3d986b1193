"""Ordering the graphs of more than two classes, each of which was learned against the rest.

A class claims a row if its graph accepts the row. The first class that claims a row gets it.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from learners.aria.data.examples import Counts, Mask


def order_classes(claims: Sequence[Mask], labels: NDArray[np.intp], weights: Counts) -> list[int]:
    """Return the class indices in the order in which they may claim a row.

    The most precise graph comes first. The last class takes every row that is left, and so needs no
    graph. It is chosen to give the fewest errors.

    Args:
        claims: For each class, the rows that its graph accepts.
        labels: The index of each row's true class.
        weights: The weight of each row.
    """

    def smoothed_precision(label: int) -> float:
        right = weights @ (claims[label] & (labels == label))
        return float((right + 1) / (weights @ claims[label] + 2))

    ranked = sorted(range(len(claims)), key=smoothed_precision, reverse=True)
    orders = [[*(label for label in ranked if label != last), last] for last in reversed(ranked)]

    def errors(order: list[int]) -> int:
        """Return the weight of the rows that this order gives the wrong class."""
        decided = np.full(len(labels), order[-1])
        for label in reversed(order[:-1]):
            decided[claims[label]] = label
        return int(weights @ (decided != labels))

    return min(orders, key=errors)
