"""A sum of floats that is rounded only once, and so is the same in whatever order they come."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from norms_dsl.numbers import nearest_float

_HALF = 26  # bits; so many halves of 53-bit integers can be added as floats with no rounding


@dataclass
class ExactSum:
    """The sum of some costs, none of which is negative. `float` gives it."""

    finite: Fraction = Fraction(0)
    is_infinite: bool = False

    def add(self, costs: NDArray[np.float64]) -> None:
        if not len(costs := costs[costs > 0]):
            return
        if (highest := float(costs.max())) == math.inf:
            self.is_infinite = True
        elif costs.min() == highest:
            self.finite += len(costs) * Fraction(highest)
        else:
            for start in range(0, len(costs), 2**_HALF):
                self._add_by_exponent(costs[start : start + 2**_HALF])

    def _add_by_exponent(self, costs: NDArray[np.float64]) -> None:
        """Each float is a 53-bit integer times a power of two."""
        mantissas, exponents = np.frexp(costs)
        least, halves = int(exponents.min()), np.divmod(mantissas * 2.0**53, 2.0**_HALF)
        highs, lows = (np.bincount(exponents - least, half).tolist() for half in halves)
        pairs = enumerate(zip(highs, lows, strict=True))
        whole = sum(((int(high) << _HALF) + int(low)) << place for place, (high, low) in pairs)
        self.finite += whole * Fraction(2) ** (least - 53)

    def merge(self, other: "ExactSum") -> None:
        self.finite += other.finite
        self.is_infinite |= other.is_infinite

    def __float__(self) -> float:
        return math.inf if self.is_infinite else float(nearest_float(self.finite))
