"""Counts over a whole table, by norm."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from norms_dsl.program import STATUSES, Status
from reasoner.audit.run import Findings

_ORDER = (
    "violated",
    "excused",
    "complied",
    "kept anyway",
    "defeated",
    "undecided",
    "granted",
    "inactive",
)


@dataclass
class Summary:
    """What an audit found in a whole table.

    Of its `rows`, some are `violating`, at a total `cost`. The other fields go by norm: the number
    of rows with each of the `statuses`, and the `costs`; the numbers of rows in which it is
    `excused`, marked `unknown`, and `in_doubt`; and the rows of the `first_violation` and the
    `first_doubt`, counted from 1.
    """

    rows: int = 0
    violating: int = 0
    cost: float = 0.0
    statuses: dict[str, Counter[Status]] = field(default_factory=dict)
    costs: dict[str, float] = field(default_factory=dict)
    unknown: Counter[str] = field(default_factory=Counter)
    first_violation: dict[str, int] = field(default_factory=dict)
    excused: Counter[str] = field(default_factory=Counter)
    in_doubt: Counter[str] = field(default_factory=Counter)
    first_doubt: dict[str, int] = field(default_factory=dict)
    permissions: set[str] = field(default_factory=set, repr=False)

    def add(self, findings: Findings) -> Findings:
        """Count the next chunk in, and pass it on."""
        chunk, batch = findings
        self.permissions = {n for n, one in batch.program.norms.items() if one.modality == "permit"}
        self.rows += chunk.size
        self.violating += int(np.count_nonzero(batch.total_cost))
        self.cost += float(batch.total_cost.sum())
        rows_alike = np.bincount(batch.situations)
        for name, costs in batch.costs.items():
            counts = np.bincount(batch.statuses(name), rows_alike, len(STATUSES))
            tally = self.statuses.setdefault(name, Counter())
            tally.update({s: int(n) for s, n in zip(STATUSES, counts, strict=True) if n})
            self.costs[name] = self.costs.get(name, 0.0) + float(costs.sum())
            self.excused[name] += int(rows_alike[batch.is_excused(name)].sum())
            if name in batch.doubtful_norms or tally["undecided"]:
                self.unknown[name] += int(np.count_nonzero(batch.unknown_rows(name)))
                if (in_doubt := batch.rows_in_doubt(name)).any():
                    self.in_doubt[name] += int(np.count_nonzero(in_doubt))
                    self.first_doubt.setdefault(name, chunk.start + int(in_doubt.argmax()) + 1)
            if tally["violated"] and name not in self.first_violation:
                is_violated = batch.statuses(name) == STATUSES.index("violated")
                self.first_violation[name] = (
                    chunk.start + int(is_violated[batch.situations].argmax()) + 1
                )
        self.excused, self.unknown = +self.excused, +self.unknown
        return findings

    def outcomes(self, norm: str) -> Counter[str]:
        """The rows by status, with the defeated ones split into `excused` and `kept anyway`."""
        counts = Counter({str(status): rows for status, rows in self.statuses[norm].items()})
        if norm not in self.permissions:
            counts.update({"excused": self.excused[norm]})
            counts["kept anyway"] = counts.pop("defeated", 0) - self.excused[norm]
        return +counts

    @property
    def occurring(self) -> list[str]:
        """`violated`, and each other of the `outcomes` that some row has, in the order of a
        report.
        """
        found = {"violated"}.union(*map(self.outcomes, self.statuses))
        return [outcome for outcome in _ORDER if outcome in found]

    def to_dict(self) -> dict[str, Any]:
        """What `norm audit --json` prints."""
        return {
            "rows": self.rows,
            "cost": self.cost,
            "norms": {name: dict(counts) for name, counts in self.statuses.items()},
            "costs": self.costs,
            "excused": dict(self.excused),
            "unknown": dict(self.unknown),
            "in_doubt": dict(self.in_doubt),
            "first_violation": self.first_violation,
            "first_doubt": self.first_doubt,
        }
