"""The rows of a log on which two versions of a file differ."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from norms_dsl import NormError
from reasoner.audit.run import Findings

if TYPE_CHECKING:
    from reasoner.history.duties.ledger import Duty

COUNTS = ("changed", "newly_violated", "no_longer_violated", "first_row")


@dataclass
class LogDiff:
    """Of a log's `rows`, how many have `changed` in some norm's status or cost.

    For each of the `norms` that changes any row, it counts the rows `changed`, `newly_violated`
    and `no_longer_violated`, and gives the `first_row`, from 1. A norm that only one version has
    changes the rows on which it is violated.

    A norm that has a deadline in both versions is compared duty by duty instead, since a miss may
    only move to another row. Its counts are of duties, and their rows are those of their origins.
    """

    rows: int = 0
    changed: int = 0
    norms: dict[str, Counter[str]] = field(default_factory=dict)


def compare(findings: Iterable[Sequence[Findings]]) -> LogDiff:
    """Count the changes, given the old and the new version's findings on each chunk."""
    result, changed_rows = LogDiff(), [np.zeros(0, np.int64)]
    duties = defaultdict[str, _DutyDiff](_DutyDiff)
    for (chunk, old, *_, old_duties, _), (other, new, *_, new_duties, _) in findings:
        with_deadlines = old.circuit.deadlines.keys() & new.circuit.deadlines.keys()
        for version, (batch, settled) in enumerate([(old, old_duties), (new, new_duties)]):
            for name in with_deadlines & settled.keys():
                duties[name].add(settled[name].listed, version, batch.program.norms[name].weight)
        if not np.array_equal(chunk.numbers, other.numbers):
            message = "the two versions' clocks disagree on which rows are later than `now`"
            raise NormError(message, "leave out `--now`")
        anywhere = np.zeros(chunk.size, bool)
        for name in (name for name in old.costs | new.costs if name not in with_deadlines):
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
        changed_rows.append(chunk.numbers[anywhere])
    for name in sorted(duties):
        if changes := duties[name].changes():
            changed_rows.append(np.array(list(changes)))
            was, is_ = (np.array(misses) for misses in zip(*changes.values(), strict=True))
            counts = len(changes), int((is_ & ~was).sum()), int((was & ~is_).sum()), min(changes)
            result.norms[name] = Counter(dict(zip(COUNTS, counts, strict=True)))
    result.changed = len(np.unique(np.concatenate(changed_rows)))
    return result


class _DutyDiff:
    """Pairs the duties of two versions of a norm by their origins, and keeps those that differ."""

    def __init__(self) -> None:
        # By the row of an origin: the status and the cost of its duty in each version, if any.
        self._endings: dict[int, list[tuple[str, float] | None]] = {}

    def add(self, duties: "list[Duty]", version: int, weight: float) -> None:
        for duty in duties:
            row = ((duty.origin or duty).row or 0) + 1
            pair = self._endings.setdefault(row, [None, None])
            pair[version] = duty.status, weight if duty.status == "violated" else 0.0
            if pair[0] == pair[1]:
                del self._endings[row]

    def changes(self) -> dict[int, tuple[bool, ...]]:
        """By the row of each duty that differs, whether each version misses it."""
        return {
            row: tuple(bool(ending and ending[1]) for ending in pair)
            for row, pair in self._endings.items()
        }
