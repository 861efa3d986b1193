"""Testing the chances that a user has listed against how often each outcome really came."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

_SIGNIFICANCE = 1e-12  # of each comparison, so that millions of them seldom refuse a right model


class Tally(NamedTuple):
    """How often one outcome of a step or a reset occurred.

    Attributes:
        event: What happened, in words, for an error message.
        position: The outcome's index in the user's list.
        chance: The probability that the user listed for it.
        occurrences: The number of times that it occurred.
        tries: The number of times that the step or the reset was tried.
    """

    event: str
    position: int
    chance: float
    occurrences: int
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
            pools["position", tally.position].append(tally)
    for pool in (*([tally] for tally in tallies), *pools.values()):
        tries = sum(tally.tries for tally in pool)
        share = sum(tally.occurrences for tally in pool) / tries
        listed = sum(tally.chance * tally.tries for tally in pool) / tries
        # By the Chernoff-Hoeffding bound, so large a gap has a chance of at most exp(-n * KL).
        if tries * _divergence(share, listed) > -math.log(_SIGNIFICANCE):
            event = pool[0].event
            if len(pool) > 1:
                event += ", and outcomes like that came,"
            return (
                f"{event} in {share:.1%} of {tries:,} tries, but its listed chance is {listed:.3g}"
            )
    return None


def _divergence(seen: float, listed: float) -> float:
    """The Kullback-Leibler divergence between two coins with these chances of heads."""
    sides = (seen, listed), (1 - seen, 1 - listed)
    return sum(p * math.log(p / q) for p, q in sides if p and q > 0)
