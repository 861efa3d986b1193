"""A sum of floats that is rounded only once, so that it does not depend on their order."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from norms_dsl.numbers import nearest_float

# A float's 53-bit mantissa is split into a high and a low half at this bit. Up to `2**_LOW_BITS`
# such halves can be added as floats with no rounding.
_LOW_BITS = 26


@dataclass
class ExactSum:
    """The exact sum of some costs, none of which is negative. `float(total)` rounds it."""

    finite: Fraction = Fraction(0)
    is_infinite: bool = False

    def add(self, costs: NDArray[np.float64]) -> None:
        """Add an array of costs to the sum."""
        costs = costs[costs > 0]
        if not len(costs):
            return
        highest = float(costs.max())
        if highest == math.inf:
            self.is_infinite = True
        elif costs.min() == highest:
            self.finite += len(costs) * Fraction(highest)
        else:
            for start in range(0, len(costs), 2**_LOW_BITS):
                self._add_by_exponent(costs[start : start + 2**_LOW_BITS])

    def _add_by_exponent(self, costs: NDArray[np.float64]) -> None:
        """Add floats exactly, by summing the integer mantissas of those with each exponent."""
        mantissas, exponents = np.frexp(costs)
        least_exponent = int(exponents.min())
        high_halves, low_halves = np.divmod(mantissas * 2.0**53, 2.0**_LOW_BITS)
        high_sums = np.bincount(exponents - least_exponent, weights=high_halves).tolist()
        low_sums = np.bincount(exponents - least_exponent, weights=low_halves).tolist()
        total = 0
        for shift, (high, low) in enumerate(zip(high_sums, low_sums, strict=True)):
            total += ((int(high) << _LOW_BITS) + int(low)) << shift
        self.finite += total * Fraction(2) ** (least_exponent - 53)

    def merge(self, other: "ExactSum") -> None:
        """Add another sum to this one."""
        self.finite += other.finite
        self.is_infinite |= other.is_infinite

    def __float__(self) -> float:
        return math.inf if self.is_infinite else float(nearest_float(self.finite))
