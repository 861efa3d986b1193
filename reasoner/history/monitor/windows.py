"""What a monitor keeps of a window: a running total, and the groups of a `per`."""

import math
from collections import OrderedDict, deque
from typing import Any


class RunningTotal:
    """The exact sum of the weights that are aged from `least` to `most`.

    Weights are `waiting` until they are old enough, and are then `inside` until they are too old.
    Each is kept with the step or the time at which it came.
    """

    def __init__(self, least: int, most: int | None) -> None:
        self._least, self._most = least, math.inf if most is None else most
        self.total: Any = 0
        self.waiting: deque[tuple[int, Any]] = deque()
        self.inside: deque[tuple[int, Any]] = deque()

    def look(self, now: int, weight: Any, restarts: bool) -> Any:
        """The total at a step with this `weight`, at which the window `restarts` or not."""
        total = 0 if self._least else weight
        if restarts:
            return total
        for then, earlier in self.inside:
            if now - then <= self._most:
                break
            total -= earlier
        for then, earlier in self.waiting:
            if now - then < self._least:
                break
            total += earlier if now - then <= self._most else 0
        return total + self.total

    def take(self, now: int, weight: Any, restarts: bool, total: Any) -> None:
        """Take that step, for which `look` gave this `total`."""
        waiting, inside, self.total = self.waiting, self.inside, total
        if restarts:
            waiting.clear()
            inside.clear()
        if weight and self._most < math.inf:
            waiting.append((now, weight))
        while waiting and now - waiting[0][0] >= self._least:
            inside.append(waiting.popleft())
        while inside and now - inside[0][0] > self._most:
            inside.popleft()


def keep_group(
    groups: OrderedDict[Any, list[Any]], key: Any, group: list[Any], oldest: int
) -> None:
    """Enter the group that has just had a step, and forget those with none since `oldest`."""
    groups[key] = group
    groups.move_to_end(key)
    while next(iter(groups.values()))[1] < oldest:
        groups.popitem(last=False)
