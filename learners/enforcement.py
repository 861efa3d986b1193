"""How a law is enforced on agents that care only for their reward."""

import math
from numbers import Real
from typing import NamedTuple, Self

from norms_dsl import NormError


class Enforcement(NamedTuple):
    """The terms on which violations are fined.

    Attributes:
        fine: An agent that is caught loses this multiple of its violations' cost.
        detection: The probability of being caught.
    """

    fine: float
    detection: float

    @classmethod
    def checked(cls, fine: float, detection: float) -> Self:
        """Make the terms from a user's values. Raises `NormError` if either is out of range."""
        if not (isinstance(fine, Real) and 0 <= fine < math.inf):
            raise NormError(f"a fine must be a finite number, 0 or more, not `{fine}`")
        if not (isinstance(detection, Real) and 0 <= detection <= 1):
            raise NormError(f"`detection` is a chance, from 0 to 1, not `{detection}`")
        return cls(float(fine), float(detection))
