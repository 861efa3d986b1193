"""Lexicographic selection: each table in turn keeps the actions that are good enough by it.

The rules are those of Alcaraz's thesis on π-NoCCHIO. `strict` keeps the best actions. `threshold`
keeps those whose cost is at most the tolerance, `delta` those within the tolerance of the best, and
`rho` those within that percentage of the range of values. `adaptive` is the default agent's, which
plans on counts instead.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from numbers import Real

import numpy as np
from numpy.typing import NDArray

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
    """Return a rule's index in `RULES`, after checking that the tolerance suits it."""
    if rule not in RULES:
        raise NormError(f"`{rule}` is not a selection rule", f"try {listing(RULES, 'or')}")
    number = RULES.index(rule)
    if number in (ADAPTIVE, STRICT):
        if tolerance is not None:
            raise NormError(f"the rule `{rule}` takes no tolerance")
        return number
    if tolerance is None:
        raise NormError(f"the rule `{rule}` needs a tolerance")
    most = 100 if number == RHO else math.inf
    if not isinstance(tolerance, Real) or not 0 <= float(tolerance) <= most:
        raise NormError(f"a tolerance is 0 or more, and a percentage for `rho`, not {tolerance}")
    return number


def select(
    tables: Sequence[Sequence[float]], rule: str = "strict", tolerance: float | None = None
) -> list[int]:
    """Select actions lexicographically, by several tables of values in order of importance.

    Every table but the last keeps the actions that the rule allows. The last keeps only its best.

    Args:
        tables: For each objective, a value for each action. Higher is better, so costs are
            negative.
        rule: `"strict"`, `"threshold"`, `"delta"` or `"rho"`.
        tolerance: The rule's slack. `"strict"` takes none, and for `"rho"` it is a percentage.

    Returns:
        The indices of the actions that are left.

    Raises:
        NormError: If the rule, its tolerance or the shape of `tables` is not valid.

    >>> violations, rewards = [0, -1, -0.2], [10, 20, 15]
    >>> select([violations, rewards]), select([violations, rewards], "delta", 0.3)
    ([0], [2])
    """
    number = rule_number(rule, tolerance)
    if number == ADAPTIVE:
        raise NormError("the adaptive rule needs a learner's counts, not just its values")
    values = _as_matrix(tables)
    actions = np.arange(values.shape[1])
    for index, table in enumerate(values):
        table_rule = STRICT if index == len(values) - 1 else number
        remaining = table[actions]
        least = cutoff(table_rule, float(tolerance or 0), remaining.max(), remaining.min())
        actions = actions[remaining >= least]
    return list(map(int, actions))


def _as_matrix(tables: Sequence[Sequence[float]]) -> NDArray[np.float64]:
    """Return the tables as an array by table and action, or raise `NormError`."""
    with suppress(TypeError, ValueError):
        values = np.asarray(tables, np.float64)
        if values.ndim == 2 and values.shape[1]:
            return values
    help = "write them as in `[[0, -1], [10, 20]]`"
    raise NormError("the tables must be lists that each have a number for every action", help)
