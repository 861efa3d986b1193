"""The limits of a window that a calendar has to count, such as `within 6 months`.

A step stays in such a window for as long as a duty that it opened, with the same length as its
deadline, could still be met. All times are in microseconds.

A `Span` is a way of counting, such as in months or in working days, and
`span.deadline(start, amount, extra)` is when such a count is up. A later start can be up earlier,
as at the end of a short month, and `span.disorder` bounds by how much.
"""

import math
from typing import NamedTuple

from reasoner.core.calendar.spans import Span
from reasoner.core.calendar.zones import Numbers
from reasoner.errors import FactError


class Age(NamedTuple):
    """A length such as 6 months: a way of counting, `span`, and an `amount` in its unit."""

    span: Span
    amount: int


class CalendarAges(NamedTuple):
    """The limits of a window `within least to most`.

    Attributes:
        least: The age at which a step enters the window. None means at once.
        most: The age after which it leaves.
        extra: Microseconds that are added to `most`, before any rounding.
    """

    least: Age | None
    most: Age
    extra: int = 0

    def enters(self, time: Numbers) -> Numbers:
        """Return when a step at this time, or each of a column of them, enters the window."""
        return self.least.span.deadline(time, self.least.amount) if self.least else time

    def leaves(self, time: Numbers) -> Numbers:
        """Return the last time at which a step at this time, or each of a column, is in it."""
        return self.most.span.deadline(time, self.most.amount, self.extra)

    def all_left(self, time: int) -> float:
        """Return a time after which a step at this time, and every earlier one, has left."""
        span, amount = self.most
        try:
            return int(span.deadline(time, amount, self.extra + span.disorder))
        except FactError:  # it is in a year whose holidays are not listed
            return math.inf

    def widened(self) -> "CalendarAges":
        """Return limits that hold every step from the present back to the oldest of these."""
        return CalendarAges(None, self.most, self.most.span.disorder)
