"""A bound on the risk, which is the chance that an episode has a violation, or may have one.

The best policy under such a bound draws one of two plain policies at the start of each episode.
"""

from collections.abc import Sequence
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from norms_dsl import NormError
from reasoner.errors import import_extra


class RiskError(NormError):
    """No policy keeps the bound. `least` is the lowest risk that one has."""

    least = 1.0

    @classmethod
    def of(cls, bound: float, least: float, is_exact: bool, has_doubt: bool) -> "RiskError":
        """The error for this `bound`. `has_doubt` says that the rules can be in doubt."""
        counting = ", counting episodes in doubt" if has_doubt else ""
        found = "the least risk is" if is_exact else "the least risk that it found is about"
        error = cls(
            f"no policy keeps the risk within {bound:g}: {found} {least:.4g}{counting}",
            "raise the bound; or leave it out, for the policy with the least expected cost",
        )
        error.least = least
        return error


def checked_risk(risk: float | None) -> float | None:
    if risk is not None and (
        isinstance(risk, bool) or not (isinstance(risk, Real) and 0 <= risk <= 1)
    ):
        help = "for 5% of the episodes, write 0.05"
        raise NormError(f"a risk is a chance from 0 to 1, not `{risk!r}`", help)
    return None if risk is None else float(risk)


def best_mixture(
    returns: Sequence[float], risks: Sequence[float], bound: float
) -> tuple[NDArray[np.float64], float]:
    """The chance with which to follow each policy, for the most return within the bound; and the
    price of risk, which is what a higher bound would gain. One risk must be within the bound.
    """
    linprog = import_extra("scipy.optimize", "learn", "a bound on the risk").linprog
    # HiGHS's tolerances are absolute, so both rows are scaled.
    gains, unit = np.array(returns) - min(returns), bound or 1.0
    scale, ones = gains.max() or 1.0, np.ones((1, len(risks)))
    excess = np.minimum((np.array([risks]) - bound) / unit, 1e12)
    found = linprog(-gains / scale, excess, [0], ones, [1], method="highs")
    assert found.success, found.message
    shares = np.maximum(found.x, 0)
    return shares / shares.sum(), float(-found.ineqlin.marginals[0] * scale / unit)


def upper_limit(count: int, trials: int, confidence: float = 0.95) -> float:
    """Clopper and Pearson's: the highest chance that so low a count leaves, with this
    confidence.
    """
    counts, low, high = np.arange(count + 1), count / trials if trials else 1.0, 1.0
    ways = np.append(0, np.cumsum(np.log((trials - counts[:-1]) / counts[1:])))
    while low < (chance := (low + high) / 2) < high:
        logs = ways + counts * np.log(chance) + (trials - counts) * np.log1p(-chance)
        low, high = (chance, high) if np.exp(logs).sum() > 1 - confidence else (low, chance)
    return high
