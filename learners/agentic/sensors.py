"""Estimating how often the cue is right, and how often an outcome is, from their agreement.

The cue is a noisy report of the context, and an outcome is a noisy report of whether a rule was
kept. The true context is never seen, but with good sensors the outcomes are those that the cue
predicts. This is Bayes' rule on a grid of both accuracies, each point with its own estimate of how
common each context is. Its memory is long, since sensors change far more slowly than contexts.
"""

import numpy as np
from numpy.typing import NDArray

from learners.agentic.active_inference import Floats, Parameters

_SHIFTS = np.arange(-4, 11) * 0.6  # of the grid from the first guess, in log odds
_MEMORY = 500  # trials
_NOTICEABLE = 0.05  # a change of an estimate, over its distance from 1


class Sensors:
    """Estimates of the accuracy of the cue (`p_cue`) and of outcomes (`p_sat`).

    An accuracy that is given as 0 or 1 is taken as certain, and never changes.
    """

    def __init__(self, contexts: int, parameters: Parameters) -> None:
        self.p_cue, self.p_sat = guesses = parameters.p_cue, parameters.p_sat
        self._grid = np.reshape(np.meshgrid(*map(_grid_around, guesses)), (2, -1))
        self._log_prior = np.zeros(self._grid.shape[1])
        for guess, chances in zip(guesses, self._grid, strict=True):
            if 0 < guess < 1:  # as if `evidence` trials had shown the guess
                fit = guess * np.log(chances) + (1 - guess) * np.log1p(-chances)
                self._log_prior += parameters.evidence * fit
        self._log_likelihood = np.zeros_like(self._log_prior)
        self._context_counts = np.ones((contexts, len(self._log_prior)))

    def learn(self, cue: int, agreements: NDArray[np.intp], outcomes: int) -> bool:
        """Update the estimates from one trial, and return whether they changed noticeably.

        Args:
            cue: The index of the context that the cue reported.
            agreements: For each context, the number of outcomes that agree with it.
            outcomes: The number of outcomes that were seen.
        """
        p_cue, p_sat = self._grid
        agreeing = agreements[:, None]
        joint = self._context_counts * p_sat**agreeing * (1 - p_sat) ** (outcomes - agreeing)
        others = len(joint) - 1
        if others:
            joint *= np.where(np.arange(len(joint))[:, None] == cue, p_cue, (1 - p_cue) / others)
        totals = joint.sum(axis=0)
        if not totals.all():  # the sensors that were certain rule this out
            return False
        self._log_likelihood += (
            np.log(totals / self._context_counts.sum(axis=0)) - self._log_likelihood / _MEMORY
        )
        self._context_counts += joint / totals + (1 - self._context_counts) / _MEMORY

        logs = self._log_prior + self._log_likelihood
        weights = np.exp(logs - logs.max())
        estimates = self._grid @ weights / weights.sum()
        old = np.array([self.p_cue, self.p_sat])
        is_new = abs(estimates - old) > _NOTICEABLE * (1 - old) + 1e-12
        self.p_cue, self.p_sat = np.where(is_new, estimates, old).tolist()
        return bool(is_new.any())


def _grid_around(chance: float) -> Floats:
    """Return probabilities spaced evenly in log odds around a guess; for 0 or 1, only that."""
    if chance in (0, 1):
        return np.array([chance], float)
    return np.asarray(1 / (1 + (1 / chance - 1) * np.exp(-_SHIFTS))).clip(max=1 - 1e-12)
