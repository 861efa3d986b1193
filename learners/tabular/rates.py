"""How often each action violates a norm, with the noise of sampling taken out.

Of two equally risky actions, one has always violated a little less often. A lexicographic agent
would take it, whatever it pays. So the counts are explained by a mixture of a few binomial rates,
and each action gets the rate of its likeliest class.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlog1py, xlogy

Floats = NDArray[np.float64]

_CANDIDATES, _EM_STEPS = 64, 25  # these bound the work of a fit


def class_rates(strikes: Floats, tries: Floats) -> Floats:
    """A rate for each row and action. One that has violated never gets a rate of 0."""
    tried, classes = tries > 0, np.zeros(tries.shape, np.intp)
    if np.all((strikes == 0) | (strikes == tries)):
        return (strikes > 0).astype(np.float64)
    counts, places, repeats = np.unique(
        strikes[tried] + 1j * tries[tried], return_inverse=True, return_counts=True
    )
    classes[tried] = _classify(counts.real, counts.imag, repeats)[places]
    rates = _pooled(classes, strikes, tries)
    return _pooled(_rejoined(classes, rates, strikes, tries), strikes, tries)


def _pooled(classes: NDArray[np.intp], strikes: Floats, tries: Floats) -> Floats:
    totals = [np.bincount(classes.ravel(), one.ravel()) for one in (strikes, tries)]
    return np.asarray(totals[0] / np.maximum(totals[1], 1))[classes]


def _classify(strikes: Floats, tries: Floats, repeats: Any) -> NDArray[np.intp]:
    """Each count's likeliest class. Classes are added for as long as BIC improves."""
    observed = np.unique(strikes / tries)
    candidates = np.quantile(observed, np.linspace(0, 1, _CANDIDATES), method="nearest")
    fits = _log_likelihood(strikes, tries, candidates[:, None])
    parameter = np.log(repeats.sum()) / 2
    rates, shares = np.array([repeats @ strikes / (repeats @ tries)]), np.ones(1)
    best, classes = -np.inf, np.zeros(len(tries), np.intp)
    while True:
        for _ in range(_EM_STEPS if len(rates) > 1 else 1):
            joint = _log_likelihood(strikes, tries, rates[:, None]) + np.log(shares)[:, None]
            each = np.logaddexp.reduce(joint)
            members = np.exp(joint - each) * repeats + np.finfo(float).tiny
            rates = np.where(rates > 0, members @ strikes / (members @ tries), 0)
            shares = members.sum(axis=1) / repeats.sum()
        # A class has a share and a rate. A rate of 0 is not fitted, so it is no parameter.
        score = repeats @ each - parameter * (len(rates) + np.count_nonzero(rates))
        if score <= best:
            return classes
        best, classes = score, joint.argmax(axis=0)
        new = 1 / (len(rates) + 1) ** 2
        gains = np.logaddexp(each + np.log1p(-new), fits + np.log(new)) @ repeats
        gains += parameter * (candidates == 0)
        rates = np.append(rates, candidates[gains.argmax()])
        shares = np.append(shares * (1 - new), new)


def _rejoined(
    classes: NDArray[np.intp], rates: Floats, strikes: Floats, tries: Floats
) -> NDArray[np.intp]:
    """The classes, with each action in that of its row's safest unless AIC tells them apart.

    Where rows have many different risks, one may lie between two classes, and noise would divide
    its actions among them.
    """
    rates = np.where(tries > 0, rates, np.inf)
    safest = np.take_along_axis(classes, rates.argmin(axis=1)[:, None], axis=1)
    base = [np.sum(one * (classes == safest), axis=1, keepdims=True) for one in (strikes, tries)]
    evidence = _fit(strikes, tries) + _fit(*base) - _fit(strikes + base[0], tries + base[1])
    return np.where((evidence < 1) & (base[0] > 0), safest, classes)


def _fit(strikes: Floats, tries: Floats) -> Any:
    return _log_likelihood(strikes, tries, strikes / np.maximum(tries, 1))


def _log_likelihood(strikes: Floats, tries: Floats, rate: Any) -> Any:
    return xlogy(strikes, rate) + xlog1py(tries - strikes, -np.minimum(rate, 1))
