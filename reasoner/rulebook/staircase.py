"""The Pareto front of points in a plane, kept up to date as points are added.

One point *covers* another if it is no greater in either coordinate. Of the points that no other
covers, y falls as x rises, so they form a staircase.
"""

from bisect import bisect_left, bisect_right


class Staircase:
    """Those of the points added so far that no other covers.

    >>> stairs = Staircase()
    >>> stairs.add(1, 5)
    >>> stairs.add(4, 2)
    >>> stairs.covering(3, 6), stairs.covering(3, 4)
    (1, None)
    """

    __slots__ = ("_xs", "_y_at")

    def __init__(self) -> None:
        self._xs: list[float] = []  # in ascending order
        self._y_at: dict[float, float] = {}

    def covering(self, x: float, y: float) -> float | None:
        """Return the x of a point that covers (x, y), or None if none does."""
        # Of the points that are not to its right, the last is the lowest.
        index = bisect_right(self._xs, x)
        if index and self._y_at[self._xs[index - 1]] <= y:
            return self._xs[index - 1]
        return None

    def add(self, x: float, y: float) -> None:
        """Add a point that none covers, and remove the points that it covers."""
        xs, y_at = self._xs, self._y_at
        start = end = bisect_left(xs, x)
        while end < len(xs) and y_at[xs[end]] >= y:
            del y_at[xs[end]]
            end += 1
        xs[start:end] = [x]
        y_at[x] = y
