"""Testing the chances that a user has listed against how often each outcome really came."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

_SIGNIFICANCE = 1e-12  # of each comparison, so that millions of them seldom refuse a right model


class Tally(NamedTuple):
    """An outcome with a listed `chance`, which `came` so many times in so many `tries`.

    `event` says in words what happened, and `place` is the outcome's place in its list.
    """

    event: str
    place: int
    chance: float
    came: int
    tries: int


def find_wrong_chance(tallies: Sequence[Tally]) -> str | None:
    """Describe an outcome that came clearly more or less often than is listed, if there is one.

    One step is tried too few times to show much, but a mistake is mostly the same in many. So the
    outcomes are also pooled: those with the same chance, and those at the same place in a list.
    """
    pools = defaultdict[tuple[str, float], list[Tally]](list)
    for tally in tallies:
        if tally.chance < 1:
            pools["chance", tally.chance].append(tally)
            pools["place", tally.place].append(tally)
    for pool in (*([tally] for tally in tallies), *pools.values()):
        tries = sum(tally.tries for tally in pool)
        share = sum(tally.came for tally in pool) / tries
        listed = sum(tally.chance * tally.tries for tally in pool) / tries
        if tries * _divergence(share, listed) > -math.log(_SIGNIFICANCE):  # Chernoff and Hoeffding
            event = pool[0].event + (", and outcomes like that came," if pool[1:] else "")
            return (
                f"{event} in {share:.1%} of {tries:,} tries, but its listed chance is {listed:.3g}"
            )
    return None


def _divergence(seen: float, listed: float) -> float:
    """Kullback and Leibler's, between two coins."""
    sides = (seen, listed), (1 - seen, 1 - listed)
    return sum(one * math.log(one / other) for one, other in sides if one and other > 0)
