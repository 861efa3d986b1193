"""Counts over a whole table, by norm."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from norms_dsl.program import STATUSES, Status
from reasoner.audit.run import Findings

_ORDER = ("violated", "complied", "defeated", "undecided", "granted", "inactive")


@dataclass
class Summary:
    """What an audit found in a whole table.

    Of its `rows`, some are `violating`, at a total `cost`. The other fields go by norm: the number
    of rows with each of the `statuses`, the `costs`, the number of rows marked `unknown`, and the
    row of the `first_violation`, counted from 1.
    """

    rows: int = 0
    violating: int = 0
    cost: float = 0.0
    statuses: dict[str, Counter[Status]] = field(default_factory=dict)
    costs: dict[str, float] = field(default_factory=dict)
    unknown: Counter[str] = field(default_factory=Counter)
    first_violation: dict[str, int] = field(default_factory=dict)

    def add(self, findings: Findings) -> Findings:
        """Count the next chunk in, and pass it on."""
        chunk, batch = findings
        self.rows += chunk.size
        self.violating += int(np.count_nonzero(batch.total_cost))
        self.cost += float(batch.total_cost.sum())
        rows_alike = np.bincount(batch.situations)
        for name, costs in batch.costs.items():
            counts = np.bincount(batch.statuses(name), rows_alike, len(STATUSES))
            tally = self.statuses.setdefault(name, Counter())
            tally.update({s: int(n) for s, n in zip(STATUSES, counts, strict=True) if n})
            self.costs[name] = self.costs.get(name, 0.0) + float(costs.sum())
            if unknown := int(rows_alike[batch.is_unknown(name)].sum()):
                self.unknown[name] += unknown
            if tally["violated"] and name not in self.first_violation:
                is_violated = batch.statuses(name) == STATUSES.index("violated")
                self.first_violation[name] = (
                    chunk.start + int(is_violated[batch.situations].argmax()) + 1
                )
        return findings

    @property
    def occurring(self) -> list[Any]:
        """`violated`, and each other status that some row has, in the order of a report."""
        found = {"violated"}.union(*self.statuses.values())
        return [status for status in _ORDER if status in found]

    def to_dict(self) -> dict[str, Any]:
        """What `norm audit --json` prints."""
        return {
            "rows": self.rows,
            "cost": self.cost,
            "norms": {name: dict(counts) for name, counts in self.statuses.items()},
            "costs": self.costs,
            "unknown": dict(self.unknown),
            "first_violation": self.first_violation,
        }
