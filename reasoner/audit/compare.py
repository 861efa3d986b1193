"""The rows of a log on which two versions of a file differ."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from norms_dsl import NormError
from reasoner.audit.run import Findings

COUNTS = ("changed", "newly_violated", "no_longer_violated", "first_row")


@dataclass
class LogDiff:
    """Of a log's `rows`, how many have `changed` in some norm's status or cost.

    For each of the `norms` that changes any row, it counts the rows `changed`, `newly_violated`
    and `no_longer_violated`, and gives the `first_row`, from 1. A norm that only one version has
    changes the rows on which it is violated.
    """

    rows: int = 0
    changed: int = 0
    norms: dict[str, Counter[str]] = field(default_factory=dict)


def compare(findings: Iterable[Sequence[Findings]]) -> LogDiff:
    """Count the changes, given the old and the new version's findings on each chunk."""
    result = LogDiff()
    for (chunk, old, *_), (other, new, *_) in findings:
        if not np.array_equal(chunk.numbers, other.numbers):
            message = "the two versions' clocks disagree on which rows are later than `now`"
            raise NormError(message, "leave out `--now`")
        anywhere = np.zeros(chunk.size, bool)
        for name in old.costs | new.costs:
            costs = old.costs.get(name, 0), new.costs.get(name, 0)
            differs = ~np.isclose(*costs, rtol=1e-12, atol=0)
            if name in old.costs and name in new.costs:
                differs |= old.statuses(name)[old.situations] != new.statuses(name)[new.situations]
            if differs.any():
                was, is_ = (np.greater(cost, 0) for cost in costs)
                masks = zip(COUNTS, (differs, is_ & ~was, was & ~is_), strict=False)
                first = Counter(first_row=chunk.number(differs.argmax()))
                result.norms.setdefault(name, first).update({k: int(m.sum()) for k, m in masks})
            anywhere |= differs
        result.rows += chunk.size
        result.changed += int(anywhere.sum())
    return result
