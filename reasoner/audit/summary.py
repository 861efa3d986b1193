"""The summary of an audit: counts over a whole table, by norm.

A norm that an exception defeats is *excused* in a row that breaks it, and *kept anyway* in a row
that does not. It is *in doubt* where a missing reading or a tie between arguments could be hiding
a violation. A norm with a deadline opens *duties*, which are counted apart from rows.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any, NamedTuple, TypeVar

import numpy as np

from norms_dsl.diagnostics import count
from norms_dsl.program import STATUSES, Status
from reasoner.audit.exact_sum import ExactSum
from reasoner.audit.run import Findings
from reasoner.errors import UnknownNameError
from reasoner.tables.folders import RowFiles, show_row

K = TypeVar("K")
V = TypeVar("V")

MOST_CASES = 20  # how many of the costliest cases are listed

# The heading for each status of a duty, in the order of their columns.
_DUTY_WORDS = {
    "violated": "missed",
    "complied": "met",
    "defeated": "cancelled",
    "undecided": "undecided",
    "closed": "closed",
    "pending": "pending",
}

_OUTCOME_ORDER = (
    "violated",
    "excused",
    "complied",
    "kept anyway",
    "defeated",
    "undecided",
    "granted",
    "inactive",
)


class CostlyCase(NamedTuple):
    """A case of an event log that violates some norm.

    Attributes:
        name: The values of the inputs that identify it.
        norms: The norms that it violates.
        cost: The total cost of its violations.
        first_row: The first row at which it has one, counted from 1.
    """

    name: str
    norms: list[str]
    cost: float
    first_row: int


@dataclass
class Summary:
    """What an audit found in a whole table. `Judge.summarise` returns one.

    Rows count from 1. The attributes from `closed` to `costliest` are for event logs.

    Attributes:
        rows: The number of rows that were judged.
        violating: How many of them violate a norm.
        cost: The total cost of all violations.
        statuses: By norm, the number of rows with each status.
        costs: By norm, the total cost of its violations.
        unknown: By norm, the number of rows in which a missing reading could change its verdict.
        first_violation: By norm, the first row that violates it.
        excused: By norm, the number of rows that break it while an exception defeats it.
        in_doubt: By norm, the number of rows in which a missing reading or a tie between arguments
            could be hiding a violation.
        first_doubt: By norm, the first of those rows.
        warnings: Warnings about the table's texts and times.
        closed: Whether the cases were taken to be complete.
        now: The time up to which deadlines were checked, if there is one.
        now_row: The row that has that time, unless `now` was given.
        newest_first: Whether the log runs from its newest row to its oldest.
        later_rows: How many rows were left out for being later than a `now` that was given. They
            are not among `rows`.
        cases: The number of cases, or None if the table is not an event log.
        violating_cases: By norm, the number of cases that violate it.
        duties: By norm with a deadline, the number of its duties with each status.
        duties_in_doubt: By norm, the number of duties that a missing reading could have opened,
            met or cancelled.
        cases_with_violations: The number of cases that violate any norm.
        costliest: The costliest few of those cases.
        first_row: The first row that was judged.
        files: Which file each row is in, if the table has several. `place` puts that in words.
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
    warnings: list[str] = field(default_factory=list)
    closed: bool = False
    now: date | None = None
    now_row: int | None = None
    newest_first: bool = False
    later_rows: int = 0
    cases: int | None = None
    violating_cases: Counter[str] = field(default_factory=Counter)
    duties: dict[str, Counter[str]] = field(default_factory=dict)
    duties_in_doubt: Counter[str] = field(default_factory=Counter)
    cases_with_violations: int = 0
    costliest: list[CostlyCase] = field(default_factory=list, repr=False)
    first_row: int | None = field(default=None, repr=False)
    files: RowFiles | None = field(default=None, repr=False)
    # The exact cost of each norm; and under None, the total.
    _sums: dict[str | None, ExactSum] = field(
        default_factory=lambda: defaultdict(ExactSum), repr=False
    )
    _never_excused: set[str] = field(default_factory=set, repr=False)

    def add(self, findings: Findings) -> Findings:
        """Count the findings on the next chunk of rows, and return them unchanged."""
        chunk, batch = findings.chunk, findings.batch
        self._never_excused = {
            name
            for name, norm in batch.program.norms.items()
            if norm.modality == "permit" or norm.deadline
        }
        if chunk.size and self.first_row is None:
            self.first_row = chunk.number(0)
        self.files = chunk.files
        self.rows += chunk.size
        self.violating += int(np.count_nonzero(batch.total_cost))
        self._sums[None].add(batch.total_cost)
        # A batch has one status for each distinct situation, which many rows may share.
        rows_by_situation = np.bincount(batch.situations)
        for name, costs in batch.costs.items():
            rows_by_status = np.bincount(batch.statuses(name), rows_by_situation, len(STATUSES))
            counts = self.statuses.setdefault(name, Counter())
            for status, rows in zip(STATUSES, rows_by_status, strict=True):
                if rows:
                    counts[status] += int(rows)
            if counts["violated"]:
                self._sums[name].add(costs)
            self.excused[name] += int(rows_by_situation[batch.is_excused(name)].sum())
            if name in batch.doubtful_norms or counts["undecided"]:
                self._add_doubts(findings, name)
            if counts["violated"] and name not in self.first_violation:
                is_violated = batch.statuses(name) == STATUSES.index("violated")
                self.first_violation[name] = chunk.number(is_violated[batch.situations].argmax())
        self.excused = +self.excused  # unary plus drops a counter's zeros
        self.unknown = +self.unknown
        return findings

    def _add_doubts(self, findings: Findings, norm: str) -> None:
        """Count the rows of a chunk in which a norm is marked unknown, and is in doubt."""
        self.unknown[norm] += int(np.count_nonzero(findings.batch.unknown_rows(norm)))
        in_doubt = findings.batch.rows_in_doubt(norm)
        if in_doubt.any():
            self.in_doubt[norm] += int(np.count_nonzero(in_doubt))
            self.first_doubt.setdefault(norm, findings.chunk.number(in_doubt.argmax()))

    def merge(self, other: "Summary", has_other_cases: bool) -> None:
        """Add the summary of other rows of the same table to this one.

        Args:
            other: That summary.
            has_other_cases: Whether its rows are of other cases. If not, the log is all one case.
        """
        self.rows += other.rows
        self.violating += other.violating
        self.later_rows += other.later_rows
        self.first_row = min(filter(None, [self.first_row, other.first_row]), default=None)
        for name, statuses in other.statuses.items():
            self.statuses.setdefault(name, Counter()).update(statuses)
        for name, outcomes in other.duties.items():
            self.duties.setdefault(name, Counter()).update(outcomes)
        for norm, total in other._sums.items():
            self._sums[norm].merge(total)
        self.unknown += other.unknown
        self.excused += other.excused
        self.in_doubt += other.in_doubt
        self.duties_in_doubt += other.duties_in_doubt
        self.first_violation = _earliest(self.first_violation, other.first_violation)
        self.first_doubt = _earliest(self.first_doubt, other.first_doubt)
        if self.cases is None or other.cases is None:
            return
        if has_other_cases:
            self.cases += other.cases
            self._merge_other_cases(other)
        else:
            self.cases = max(self.cases, other.cases)
            self._merge_same_case(other)

    def _merge_other_cases(self, other: "Summary") -> None:
        self.violating_cases += other.violating_cases
        self.cases_with_violations += other.cases_with_violations
        both = self.costliest + other.costliest
        self.costliest = sorted(both, key=lambda case: (-case.cost, case.first_row))[:MOST_CASES]

    def _merge_same_case(self, other: "Summary") -> None:
        """Merge the counts by case of a log that is one case. `finish` sets that case's cost."""
        self.violating_cases |= other.violating_cases
        both = self.costliest + other.costliest
        if both:
            norms = [name for name in self.statuses if self.violating_cases[name]]
            first_row = min(case.first_row for case in both)
            self.cases_with_violations = 1
            self.costliest = [both[0]._replace(norms=norms, first_row=first_row)]

    def finish(self) -> None:
        """Round the costs, and sort the counts in a fixed order, once all rows have been added."""
        norms = list(self.statuses)

        def by_norm(counts: Counter[str]) -> Counter[str]:
            return +Counter(_in_order(counts, norms))

        self.cost = float(self._sums[None])
        if self.cases == 1:
            self.costliest = [case._replace(cost=self.cost) for case in self.costliest]
        self.costs = {name: float(self._sums[name]) for name in norms}
        self.statuses = {name: Counter(_in_order(self.statuses[name], STATUSES)) for name in norms}
        self.duties = {
            name: Counter(_in_order(counts, _DUTY_WORDS)) for name, counts in self.duties.items()
        }
        self.unknown = by_norm(self.unknown)
        self.excused = by_norm(self.excused)
        self.in_doubt = by_norm(self.in_doubt)
        self.violating_cases = by_norm(self.violating_cases)
        self.duties_in_doubt = by_norm(self.duties_in_doubt)
        self.first_violation = _in_order(self.first_violation, norms)
        self.first_doubt = _in_order(self.first_doubt, norms)

    def place(self, row: int) -> str:
        """Describe a row, counted from 1, as in `row 12` or `row 12 (row 2 of b.csv)`."""
        return show_row(row, self.files)

    def outcomes(self, norm: str) -> Counter[str]:
        """Return the number of rows with each outcome for a norm.

        The outcomes are its statuses, but with `defeated` split into `excused` and `kept anyway`,
        unless the norm is a permission or has a deadline.

        Raises:
            UnknownNameError: If there is no such norm.
        """
        if not isinstance(norm, str) or norm not in self.statuses:
            raise UnknownNameError.among(norm, "norm", self.statuses)
        counts = Counter({str(status): rows for status, rows in self.statuses[norm].items()})
        if norm not in self._never_excused:
            counts["excused"] = self.excused[norm]
            counts["kept anyway"] = counts.pop("defeated", 0) - self.excused[norm]
        return +counts

    @property
    def occurring(self) -> list[str]:
        """The outcomes that some norm with no deadline has had, in order; `violated` always."""
        found = {"violated"}
        for norm in self.statuses:
            if norm not in self.duties:
                found.update(self.outcomes(norm))
        return [outcome for outcome in _OUTCOME_ORDER if outcome in found]

    def to_dict(self) -> dict[str, Any]:
        """Return the summary as the plain data that `norm audit --json` prints."""
        document: dict[str, object] = {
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
        if self.files:
            first_rows = (start + 1 for start in self.files.starts)
            document["files"] = dict(zip(self.files.names, first_rows, strict=True))
        if self.cases is None:
            return document
        return document | {
            "cases": self.cases,
            "violating_cases": {name: self.violating_cases[name] for name in self.statuses},
            "duties": {name: dict(counts) for name, counts in self.duties.items()},
            "duties_in_doubt": dict(self.duties_in_doubt),
            "pending": {name: counts["pending"] for name, counts in self.duties.items()},
            "now": self.now and self.now.isoformat(),
            "now_row": self.now_row,
            "later_rows": self.later_rows,
            "newest_first": self.newest_first,
        }

    @property
    def duty_outcomes(self) -> dict[str, str]:
        """The heading for each status that a duty has had; always for missed, met and pending."""
        found = {"violated", "complied", "pending"}.union(*self.duties.values())
        return {outcome: word for outcome, word in _DUTY_WORDS.items() if outcome in found}

    def _repr_html_(self) -> str:
        from reasoner.io import notebook

        def table(title: str, headings: dict[str, str], by_norm: dict[str, Counter[str]]) -> str:
            header = [title, *headings.values(), "in doubt", "cost", "first violation"]
            rows = []
            for norm, outcomes in by_norm.items():
                numbers = [*(outcomes[outcome] for outcome in headings), self.in_doubt[norm]]
                cost = f"{self.costs[norm]:,.12g}"
                first = (
                    self.place(self.first_violation[norm]) if norm in self.first_violation else ""
                )
                rows.append([norm, *map("{:,}".format, numbers), cost, first])
            return notebook.table(header, rows)

        without_deadlines = {
            norm: self.outcomes(norm) for norm in self.statuses if norm not in self.duties
        }
        total = f"{self.violating:,} of {count(self.rows, 'row')} violated a norm"
        lines = [f"{total}, at a total cost of {self.cost:,.12g}."]
        if self.cases is not None:
            lines.append(f"So did {self.cases_with_violations:,} of {count(self.cases, 'case')}.")
        if self.now:
            lines.append(f"Deadlines are checked up to {self.now}.")
        return notebook.page(
            notebook.text("\n".join(lines)),
            table("norm", {outcome: outcome for outcome in self.occurring}, without_deadlines),
            table("duties of", self.duty_outcomes, self.duties),
            *(notebook.text(f"Warning: {warning}.") for warning in self.warnings),
        )


def _earliest(rows: Mapping[str, int], others: Mapping[str, int]) -> dict[str, int]:
    """Merge two maps from norms to row numbers, keeping the lower number for each norm."""
    return {**rows, **{name: min(row, rows.get(name, row)) for name, row in others.items()}}


def _in_order(values: Mapping[K, V], keys: Iterable[K]) -> dict[K, V]:
    """Return the entries for these keys, in their order."""
    return {key: values[key] for key in keys if key in values}
