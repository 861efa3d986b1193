"""A paper's figure or claim beside ours, and whether it holds.

A figure holds unless ours differs from it by more than chance and its rounding explain. A claim
that one figure exceeds another holds only if ours does by more than chance explains. Chance is
a t-test, two-sided, at 5%.
"""

import math
from collections.abc import Iterable
from decimal import Decimal
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy import stats

Outcome = Literal["holds", "differs", "fitted", "not run"]


class Sample(NamedTuple):
    """The `mean` and the standard deviation of a figure, over so many `runs`."""

    mean: float
    std: float
    runs: int

    @classmethod
    def of(cls, values: Iterable[float]) -> Self:
        """The sample of each run's figure."""
        array = np.fromiter(values, float)
        return cls(float(array.mean()), float(array.std(ddof=1)), len(array))

    def show(self, digits: int) -> str:
        """The mean and the deviation, each with so many decimal places."""
        return f"{self.mean:.{digits}f} ± {self.std:.{digits}f}"


class Comparison(NamedTuple):
    """`what` is compared, as the `paper` has it and as `ours` came out."""

    what: str
    paper: str
    ours: str
    outcome: Outcome

    def as_fitted(self) -> Self:
        """For a result that we chose settings to get. To agree is then no evidence."""
        return self._replace(outcome="fitted") if self.outcome == "holds" else self


class Results(NamedTuple):
    """An experiment's `comparisons`, and `notes` on what a reader needs to weigh them."""

    comparisons: list[Comparison]
    notes: list[str]


def statement(what: str, paper: str, ours: str) -> Comparison:
    """For a result in words."""
    return Comparison(what, paper, ours, "holds" if paper == ours else "differs")


def figure(what: str, paper: str, ours: Sample, paper_runs: int | None = None) -> Comparison:
    """Compare a figure.

    Args:
        what: What it measures.
        paper: The figure as the paper prints it, with any deviation, as in `95.7 ± 1.9`.
        ours: Our runs.
        paper_runs: The number of runs that it is a mean of; or None if it is exact, and every run
            must give it. If the paper gives no deviation, it is taken to be ours.
    """
    mean, _, std = paper.partition(" ± ")
    gap, digits = abs(ours.mean - float(mean)), -int(Decimal(mean).as_tuple().exponent)
    if paper_runs is None:
        is_near, digits = max(gap, ours.std) < 1e-9, 1
    else:
        if std:
            margin = _margin(ours, Sample(float(mean), float(std), paper_runs))
        else:
            error = ours.std * math.sqrt(1 / ours.runs + 1 / paper_runs)
            margin = stats.t.ppf(0.975, ours.runs - 1) * error
        is_near = gap <= margin + 0.5 * 10**-digits
    return Comparison(what, paper, ours.show(digits), "holds" if is_near else "differs")


def trend(what: str, paper: str, first: Sample, last: Sample, *, digits: int) -> Comparison:
    """Compare a claim that a figure `rises` or `falls`, as `paper` says, from `first` to `last`."""
    change = (last.mean - first.mean) * {"rises": 1, "falls": -1}[paper]
    ours = f"{first.show(digits)} to {last.show(digits)}"
    return Comparison(what, paper, ours, "holds" if change > _margin(first, last) else "differs")


def _margin(one: Sample, other: Sample) -> float:
    """The largest difference between two means that chance explains, by Welch's test."""
    variances = [(x.std**2 / x.runs, x.runs) for x in (one, other) if x.std > 1e-9]
    if not variances:
        return 0.0
    total = sum(variance for variance, _ in variances)
    freedom = total**2 / sum(variance**2 / (runs - 1) for variance, runs in variances)
    return float(stats.t.ppf(0.975, freedom) * math.sqrt(total))
