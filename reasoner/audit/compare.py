"""Counting the rows of a table on which two versions of the rules give different verdicts.

A duty's *origin* is the row that opened it; or, if it repairs a missed duty, the row that opened
the first duty of that chain.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from norms_dsl import NormError
from reasoner.audit.run import Findings

if TYPE_CHECKING:
    from reasoner.history.duties.ledger import Duty

# The keys of each entry in `LogDiff.norms`, in the order in which they are shown.
COUNTS = ("changed", "newly_violated", "no_longer_violated", "first_row")

_OLD, _NEW = 0, 1


@dataclass
class LogDiff:
    """How the verdicts on a table differ between two versions of the rules.

    A norm that only one version has changes the rows that violate it. A norm that has a deadline in
    both versions is compared duty by duty, since a miss may only have moved to another row. Its
    counts are of duties, and a duty's row is the one that opened it, or the duty that it repairs.

    Attributes:
        rows: The number of rows that were compared.
        changed: How many of them differ in some norm's status or cost.
        norms: For each norm that changes any row, the number of rows `changed`, `newly_violated`
            and `no_longer_violated`, and the `first_row` that changed, counted from 1.
    """

    rows: int = 0
    changed: int = 0
    norms: dict[str, Counter[str]] = field(default_factory=dict)


def compare(findings: Iterable[Sequence[Findings]]) -> LogDiff:
    """Count the changes, given the old and the new version's findings on each chunk."""
    diff = LogDiff()
    changed_rows = [np.zeros(0, np.int64)]
    duty_diffs = defaultdict[str, _DutyDiff](_DutyDiff)
    for old, new in findings:
        with_deadlines = old.batch.circuit.deadlines.keys() & new.batch.circuit.deadlines.keys()
        for version, side in ((_OLD, old), (_NEW, new)):
            for name in with_deadlines & side.duties.keys():
                weight = side.batch.program.norms[name].weight
                duty_diffs[name].add(side.duties[name].listed, version, weight)
        if not np.array_equal(old.chunk.numbers, new.chunk.numbers):
            message = "the two versions' clocks disagree on which rows are later than `now`"
            raise NormError(message, "leave out `--now`")
        is_changed = np.zeros(old.chunk.size, bool)
        for name in old.batch.costs | new.batch.costs:
            if name not in with_deadlines:
                is_changed |= _compare_rows(name, old, new, diff)
        diff.rows += old.chunk.size
        changed_rows.append(old.chunk.numbers[is_changed])
    for name, duty_diff in sorted(duty_diffs.items()):
        if duty_diff.rows:
            changed_rows.append(np.array(duty_diff.rows))
            diff.norms[name] = duty_diff.counts()
    diff.changed = len(np.unique(np.concatenate(changed_rows)))
    return diff


def _compare_rows(norm: str, old: Findings, new: Findings, diff: LogDiff) -> NDArray[np.bool_]:
    """Add one norm's changes in a chunk to `diff`, and return whether each row changed."""
    old_costs = old.batch.costs.get(norm, 0)
    new_costs = new.batch.costs.get(norm, 0)
    is_changed: NDArray[np.bool_] = ~np.isclose(old_costs, new_costs, rtol=1e-12, atol=0)
    if norm in old.batch.costs and norm in new.batch.costs:
        old_statuses = old.batch.statuses(norm)[old.batch.situations]
        new_statuses = new.batch.statuses(norm)[new.batch.situations]
        is_changed |= old_statuses != new_statuses
    if is_changed.any():
        was_violated = np.greater(old_costs, 0)
        is_violated = np.greater(new_costs, 0)
        first_row = old.chunk.number(is_changed.argmax())
        diff.norms.setdefault(norm, Counter(first_row=first_row)).update(
            changed=int(is_changed.sum()),
            newly_violated=int((is_violated & ~was_violated).sum()),
            no_longer_violated=int((was_violated & ~is_violated).sum()),
        )
    return is_changed


class _Ending(NamedTuple):
    """How a duty ended in one version."""

    status: str
    cost: float


class _DutyDiff:
    """Pairs the duties of two versions of a norm by their origins, and keeps those that differ."""

    def __init__(self) -> None:
        # By the row number of an origin: the old and the new ending, or None where there is none.
        self._endings: dict[int, list[_Ending | None]] = {}

    def add(self, duties: "list[Duty]", version: int, weight: float) -> None:
        """Record duties of the `_OLD` or the `_NEW` version, in which a miss costs `weight`."""
        endings = {
            status: _Ending(status, weight if status == "violated" else 0.0)
            for status in {duty.status for duty in duties}
        }
        for duty in duties:
            row = ((duty.origin or duty).row or 0) + 1
            pair = self._endings.setdefault(row, [None, None])
            pair[version] = endings[duty.status]
            if pair[_OLD] == pair[_NEW]:
                del self._endings[row]

    @property
    def rows(self) -> list[int]:
        """The origins of the duties that differ."""
        return list(self._endings)

    def counts(self) -> Counter[str]:
        """Return the norm's entry for `LogDiff.norms`. Some duty must differ."""
        counts = Counter(
            changed=len(self._endings),
            newly_violated=0,
            no_longer_violated=0,
            first_row=min(self._endings),
        )
        for old, new in self._endings.values():
            was_missed = old is not None and old.cost > 0
            is_missed = new is not None and new.cost > 0
            if is_missed and not was_missed:
                counts["newly_violated"] += 1
            elif was_missed and not is_missed:
                counts["no_longer_violated"] += 1
        return counts
