"""Estimating how often each action violates a norm, with the noise of sampling taken out.

Of two equally risky actions, one has always violated a little less often. A lexicographic agent
would take it, whatever it pays. So the counts are explained by a mixture of a few binomial rates,
called *classes*, and each action gets the rate of its likeliest class.

Counts go by row (a state of the agent) and action. `strikes` counts the tries that violated.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlog1py, xlogy

from reasoner.gym.mdp.transitions import Floats

Indices = NDArray[np.intp]

# These bound the work of a fit.
_CANDIDATES = 64  # the rates that are considered for a new class
_EM_STEPS = 25  # the rounds of expectation-maximisation for each number of classes


def class_rates(strikes: Floats, tries: Floats) -> Floats:
    """Estimate the rate of violation of each row and action. One that violated never gets 0."""
    if np.all((strikes == 0) | (strikes == tries)):  # there is no noise
        return (strikes > 0).astype(np.float64)
    tried = tries > 0
    # As one complex number, each distinct pair of counts can be found by `unique`.
    distinct, inverse, repeats = np.unique(
        strikes[tried] + 1j * tries[tried], return_inverse=True, return_counts=True
    )
    classes = np.zeros(tries.shape, np.intp)
    classes[tried] = _classify(distinct.real, distinct.imag, repeats)[inverse]
    rates = _pooled_rates(classes, strikes, tries)
    return _pooled_rates(_merge_with_safest(classes, rates, strikes, tries), strikes, tries)


def _pooled_rates(classes: Indices, strikes: Floats, tries: Floats) -> Floats:
    """Give each action its class's rate: all the class's strikes over all its tries."""
    class_strikes = np.bincount(classes.ravel(), strikes.ravel())
    class_tries = np.bincount(classes.ravel(), tries.ravel())
    return np.asarray(class_strikes / np.maximum(class_tries, 1))[classes]


def _classify(strikes: Floats, tries: Floats, repeats: Indices) -> Indices:
    """Fit a binomial mixture, and return the likeliest class of each pair of counts.

    Classes are added one at a time, for as long as the Bayesian information criterion improves.
    `repeats` is the number of actions that have each pair of counts.
    """
    observed = np.unique(strikes / tries)
    candidates = np.quantile(observed, np.linspace(0, 1, _CANDIDATES), method="nearest")
    candidate_fits = _log_likelihood(strikes, tries, candidates[:, None])
    parameter_cost = np.log(repeats.sum()) / 2
    rates = np.array([repeats @ strikes / (repeats @ tries)])
    shares = np.ones(1)
    best_score = -np.inf
    classes = np.zeros(len(tries), np.intp)
    while True:
        for _ in range(_EM_STEPS if len(rates) > 1 else 1):
            joint = _log_likelihood(strikes, tries, rates[:, None]) + np.log(shares)[:, None]
            marginal = np.logaddexp.reduce(joint)
            members = np.exp(joint - marginal) * repeats + np.finfo(float).tiny
            rates = np.where(rates > 0, members @ strikes / (members @ tries), 0)
            shares = members.sum(axis=1) / repeats.sum()
        # A class has a share and a rate. A rate of 0 is not fitted, so it is no parameter.
        score = repeats @ marginal - parameter_cost * (len(rates) + np.count_nonzero(rates))
        if score <= best_score:
            return classes
        best_score = score
        classes = joint.argmax(axis=0)

        # Add the candidate rate that raises the likelihood most, with a small share.
        new_share = 1 / (len(rates) + 1) ** 2
        mixed = np.logaddexp(marginal + np.log1p(-new_share), candidate_fits + np.log(new_share))
        candidate_scores = mixed @ repeats
        candidate_scores += parameter_cost * (candidates == 0)
        rates = np.append(rates, candidates[candidate_scores.argmax()])
        shares = np.append(shares * (1 - new_share), new_share)


def _merge_with_safest(classes: Indices, rates: Floats, strikes: Floats, tries: Floats) -> Indices:
    """Move each action to its row's safest class, unless Akaike's criterion tells them apart.

    Where rows have many different risks, one may lie between two classes, and noise would divide
    its actions among them. No action is moved to a class that has no strikes in that row.
    """
    rates = np.where(tries > 0, rates, np.inf)
    safest = np.take_along_axis(classes, rates.argmin(axis=1)[:, None], axis=1)
    safest_strikes = np.sum(strikes * (classes == safest), axis=1, keepdims=True)
    safest_tries = np.sum(tries * (classes == safest), axis=1, keepdims=True)
    apart = _best_fit(strikes, tries) + _best_fit(safest_strikes, safest_tries)
    together = _best_fit(strikes + safest_strikes, tries + safest_tries)
    return np.where((apart - together < 1) & (safest_strikes > 0), safest, classes)


def _best_fit(strikes: Floats, tries: Floats) -> Floats:
    """The log-likelihood of each pair of counts at its own observed rate."""
    return _log_likelihood(strikes, tries, strikes / np.maximum(tries, 1))


def _log_likelihood(strikes: Floats, tries: Floats, rate: Floats) -> Floats:
    """The binomial log-likelihood of the counts at this rate, without the binomial coefficient."""
    return np.asarray(xlogy(strikes, rate) + xlog1py(tries - strikes, -np.minimum(rate, 1)))
