"""Bounds on the risk: the chance that an episode has a violation, or a step in doubt.

The best policy under such a bound is a mixture: at the start of each episode it draws one of two
deterministic policies.
"""

from collections.abc import Sequence
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from norms_dsl import NormError
from reasoner.errors import import_extra


class RiskError(NormError):
    """Raised when no policy keeps the risk within the bound.

    Attributes:
        least: The lowest risk that any policy was found to have.
    """

    least = 1.0

    @classmethod
    def of(cls, bound: float, least: float, is_exact: bool, has_doubt: bool) -> "RiskError":
        """Make the error, with its message.

        Args:
            bound: The bound that cannot be kept.
            least: The lowest risk that was found.
            is_exact: Whether that comes from a model, and not from trials.
            has_doubt: Whether the rules can be in doubt, which then counts as risk.
        """
        counting = ", counting episodes in doubt" if has_doubt else ""
        found = "the least risk is" if is_exact else "the least risk that it found is about"
        error = cls(
            f"no policy keeps the risk within {bound:g}: {found} {least:.4g}{counting}",
            "raise the bound; or leave it out, for the policy with the least expected cost",
        )
        error.least = least
        return error


def checked_risk(risk: float | None) -> float | None:
    """Return a bound as a float, or None for none. Raises `NormError` unless it is from 0 to 1."""
    if risk is None:
        return None
    if isinstance(risk, bool) or not (isinstance(risk, Real) and 0 <= risk <= 1):
        help = "for 5% of the episodes, write 0.05"
        raise NormError(f"a risk is a chance from 0 to 1, not `{risk!r}`", help)
    return float(risk)


def best_mixture(
    returns: Sequence[float], risks: Sequence[float], bound: float
) -> tuple[NDArray[np.float64], float]:
    """Find the mixture of policies with the most return whose risk is within the bound.

    Args:
        returns: Each policy's expected return.
        risks: Each policy's risk. At least one must be within the bound.
        bound: The most risk that the mixture may have.

    Returns:
        The probability of following each policy, and the price of risk: the return that would be
        gained for each unit by which the bound rose.
    """
    linprog = import_extra("scipy.optimize", "learn", "a bound on the risk").linprog
    # HiGHS's tolerances are absolute, so both rows are scaled.
    gains = np.array(returns) - min(returns)
    scale = gains.max() or 1.0
    unit = bound or 1.0
    excess = np.minimum((np.array([risks]) - bound) / unit, 1e12)
    ones = np.ones((1, len(risks)))
    found = linprog(-gains / scale, A_ub=excess, b_ub=[0], A_eq=ones, b_eq=[1], method="highs")
    assert found.success, found.message
    shares = np.maximum(found.x, 0)
    return shares / shares.sum(), float(-found.ineqlin.marginals[0] * scale / unit)


def upper_limit(count: int, trials: int, confidence: float = 0.95) -> float:
    """Return the Clopper-Pearson upper confidence limit of a probability, by bisection.

    The event happened `count` times in so many `trials`. The limit is one-sided.
    """
    counts = np.arange(count + 1)
    log_binomials = np.append(0, np.cumsum(np.log((trials - counts[:-1]) / counts[1:])))
    low = count / trials if trials else 1.0
    high = 1.0
    while True:
        chance = (low + high) / 2
        if not low < chance < high:  # no float lies between them
            return high
        logs = log_binomials + counts * np.log(chance) + (trials - counts) * np.log1p(-chance)
        if np.exp(logs).sum() > 1 - confidence:
            low = chance
        else:
            high = chance
