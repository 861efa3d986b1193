"""Whether a function of two scores strictly increases in both."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from itertools import product
from math import inf

from reasoner.errors import RulebookError

Aggregate = Callable[[float, float], float]
Point = tuple[float, float]

PROBES = list(product((0.0, 0.001, 0.5, 1.0, 2.0, 3.0, 10.0), repeat=2))


def check_increase(name: str, points: Iterable[tuple[Point, float]]) -> None:
    """Raise if a point is at least as bad as another on both scores, and its value no greater."""
    # Of the points so far, those with a greater value than any with a lower second score.
    seconds: list[float] = []
    steps: list[tuple[float, Point]] = []
    for point, value in sorted(dict(points).items()):
        if inf in point:  # nothing can increase from infinity
            continue
        place = bisect_right(seconds, point[1])
        if place and steps[place - 1][0] >= value:
            before, lesser = steps[place - 1]
            raise RulebookError(
                f"cannot aggregate into `{name}`: the function must strictly increase in both "
                f"rules, but gives {before:g} at {_shown(lesser)} and {value:g} at {_shown(point)}",
                "a sum with positive weights does; `max` and a product do not",
            )
        outdone = slice(bisect_left(seconds, point[1]), bisect_right(steps, (value, (inf, inf))))
        seconds[outdone], steps[outdone] = [point[1]], [(value, point)]


def _shown(point: Point) -> str:
    return f"({point[0]:g}, {point[1]:g})"
