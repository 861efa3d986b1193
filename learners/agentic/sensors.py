"""How often the cue is right, and how often an outcome is, learned from how well they agree.

The true context is never seen. But with good sensors, the outcomes are just those that the cue
foretold. This is Bayes' rule on a grid of both chances, each point with its own estimate of how
common each context is. Its memory is long, since sensors change far more slowly than contexts.
"""

import numpy as np
from numpy.typing import NDArray

from learners.agentic.active_inference import Floats, Parameters

_SHIFTS = np.arange(-4, 11) * 0.6  # of the grid from the first guess, in log odds
_MEMORY = 500  # trials
_NOTICEABLE = 0.05  # a change of an estimate, over its distance from 1


class Sensors:
    """`p_cue` and `p_sat` are the estimates. One that is given as 0 or 1 is certain, and stays."""

    def __init__(self, contexts: int, parameters: Parameters) -> None:
        self.p_cue, self.p_sat = guesses = parameters.p_cue, parameters.p_sat
        self._grid = np.reshape(np.meshgrid(*map(_around, guesses)), (2, -1))
        self._prior = np.zeros(self._grid.shape[1])
        for guess, chances in zip(guesses, self._grid, strict=True):
            if 0 < guess < 1:  # as if `evidence` trials had shown the guess
                fit = guess * np.log(chances) + (1 - guess) * np.log1p(-chances)
                self._prior += parameters.evidence * fit
        self._fit = np.zeros_like(self._prior)
        self._seen = np.ones((contexts, len(self._prior)))

    def learn(self, cue: int, agreements: NDArray[np.intp], outcomes: int) -> bool:
        """Take in one trial, and say whether the estimates have changed.

        For each context, so many of the `outcomes` are in `agreements` with it.
        """
        p_cue, p_sat = self._grid
        agreeing = agreements[:, None]
        joint = self._seen * p_sat**agreeing * (1 - p_sat) ** (outcomes - agreeing)
        if (others := len(joint) - 1) > 0:
            joint *= np.where(np.arange(len(joint))[:, None] == cue, p_cue, (1 - p_cue) / others)
        if not (totals := joint.sum(axis=0)).all():  # the sensors that were certain rule this out
            return False
        self._fit += np.log(totals / self._seen.sum(axis=0)) - self._fit / _MEMORY
        self._seen += joint / totals + (1 - self._seen) / _MEMORY

        logs = self._prior + self._fit
        weights = np.exp(logs - logs.max())
        estimates, old = self._grid @ weights / weights.sum(), np.array([self.p_cue, self.p_sat])
        is_new = abs(estimates - old) > _NOTICEABLE * (1 - old) + 1e-12
        self.p_cue, self.p_sat = np.where(is_new, estimates, old).tolist()
        return bool(is_new.any())


def _around(chance: float) -> Floats:
    if chance in (0, 1):
        return np.array([chance], float)
    return np.asarray(1 / (1 + (1 / chance - 1) * np.exp(-_SHIFTS))).clip(max=1 - 1e-12)
