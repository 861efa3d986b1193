"""What a log cannot say of itself."""

from typing import Any, NamedTuple


class LogSettings(NamedTuple):
    """Each case is moved on to `now`, or else to the log's latest time, unless all are `closed`.

    With `exact_groups`, `case` and `per` keep apart texts that differ in letter case or outer
    spaces.
    """

    now: Any = None
    closed: bool = False
    exact_groups: bool = False
