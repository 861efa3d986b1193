"""The second meanings that a column of times can have, given how the rules use it.

An audit judges the cases that they concern both ways, and refuses the log if a verdict differs.

Of the input's `uses`, `is_deadline` says that a deadline takes its time of day from it, `is_clock`
that it gives each step's time, and `lacks_zone` that the rules count its days but name no time
zone.
"""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from norms_dsl.syntax.statements import TimeUses
from norms_dsl.times import MICROSECONDS, SECONDS_IN

Cause = Literal[
    "bare date",  # a date with no time of day could mean the end of that day
    "offset",  # with no time zone, a time could be meant as its local clocks showed it
]


class OtherReadings:
    """Finds the second meanings of the times in one column, a chunk of rows at a time.

    Attributes:
        first_offset: The offset from UTC, in seconds, of the column's first time. It is noted only
            if the rules count days but name no time zone.
    """

    def __init__(self, uses: TimeUses) -> None:
        self._uses = uses
        self.first_offset: int | None = None

    def of(
        self, is_bare: NDArray[np.bool_], offsets: NDArray[np.int32]
    ) -> dict[Cause, NDArray[np.float64]]:
        """For each cause that applies, return the seconds from each row's time to its other one.

        Args:
            is_bare: Whether each cell has no time of day.
            offsets: The offset from UTC that each is written with.
        """
        uses = self._uses
        found: dict[Cause, NDArray[np.float64]] = {}
        if is_bare.any() and (uses.is_deadline or (uses.is_clock and not is_bare.all())):
            found["bare date"] = np.where(is_bare, SECONDS_IN["day"] - 1 / MICROSECONDS, 0.0)
        if uses.lacks_zone and len(offsets):
            if self.first_offset is None:
                self.first_offset = int(offsets[0])
            if (offsets != self.first_offset).any():
                found["offset"] = (offsets - self.first_offset).astype(float)
        return found
