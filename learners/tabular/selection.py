"""Lexicographic selection: each table in turn keeps the actions that are good enough by it."""

import math
from collections.abc import Sequence

import numpy as np

from learners.jit import compiled
from norms_dsl.diagnostics import NormError, listing

RULES = ("adaptive", "strict", "threshold", "delta", "rho")
ADAPTIVE, STRICT, THRESHOLD, DELTA, RHO = range(len(RULES))


@compiled
def cutoff(rule: int, tolerance: float, highest: float, lowest: float) -> float:
    """The least value that passes, among actions whose values run from `lowest` to `highest`."""
    if rule == THRESHOLD:  # Algorithm 1 of the thesis; if none reaches it, the best pass
        return min(highest, -tolerance)
    if rule == DELTA:  # Algorithm 3
        return highest - tolerance
    if rule == RHO:
        return highest - tolerance / 100 * (highest - lowest)
    return highest  # Algorithm 2


def rule_number(rule: str, tolerance: float | None) -> int:
    if rule not in RULES:
        raise NormError(f"`{rule}` is not a selection rule", f"try {listing(RULES, 'or')}")
    number = RULES.index(rule)
    if (tolerance is None) != (number in (ADAPTIVE, STRICT)):
        raise NormError(
            f"the rule `{rule}` {'needs a' if tolerance is None else 'takes no'} tolerance"
        )
    if tolerance is not None and not (0 <= tolerance <= (100 if number == RHO else math.inf)):
        raise NormError(f"a tolerance is 0 or more, and a percentage for `rho`, not {tolerance}")
    return number


def select(
    tables: Sequence[Sequence[float]], rule: str = "strict", tolerance: float | None = None
) -> list[int]:
    """The actions that are best by all `tables`, each of which gives a value for each action.

    Costs are negative. Every table but the last keeps the actions that `rule` and `tolerance`
    allow, and the last keeps only its best.

    >>> violations, rewards = [0, -1, -0.2], [10, 20, 15]
    >>> select([violations, rewards]), select([violations, rewards], "delta", 0.3)
    ([0], [2])
    """
    number = rule_number(rule, tolerance)
    if number == ADAPTIVE:
        raise NormError("the adaptive rule needs a learner's counts, not just its values")
    values = np.asarray(tables, np.float64)
    actions = np.arange(values.shape[1])
    for place, table in enumerate(values, 1):
        left, own = table[actions], number if place < len(values) else STRICT
        actions = actions[left >= cutoff(own, float(tolerance or 0), left.max(), left.min())]
    return list(map(int, actions))
