"""Counts over a whole table, by norm."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np

from norms_dsl.diagnostics import count
from norms_dsl.program import STATUSES, Status
from reasoner.audit.exact_sum import ExactSum
from reasoner.audit.run import Findings
from reasoner.tables.folders import RowFiles, show_row

K = TypeVar("K")
V = TypeVar("V")

MOST_CASES = 20  # of the costliest, that are listed

_DUTY_WORDS = {"violated": "missed", "complied": "met", "defeated": "cancelled"}
_DUTY_WORDS |= {word: word for word in ("undecided", "closed", "pending")}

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


class CostlyCase(NamedTuple):
    """A case by its `name`: the `norms` that it violates, at what `cost`, and from which row."""

    name: str
    norms: list[str]
    cost: float
    first_row: int


@dataclass
class Summary:
    """What an audit found in a whole table.

    Of its `rows`, some are `violating`, at a total `cost`. The other fields go by norm: the number
    of rows with each of the `statuses`, and the `costs`; the numbers of rows in which it is
    `excused`, marked `unknown`, and `in_doubt`; and the rows of the `first_violation` and the
    `first_doubt`, counted from 1. `warnings` are about the table's text and times.

    An event log has a number of `cases`. By norm, it has the number of `violating_cases`, and the
    `duties` with each outcome. Its cases were moved on to `now`, which is the time of `now_row`
    unless it was given; or they were `closed`. `later_rows` counts those that were left out, and
    are not among its `rows`, for being later than a `now` that was given. `duties_in_doubt` counts
    by norm those that a missing reading could have opened, met or cancelled. Of all cases, some
    are `cases_with_violations`, and the `costliest` few of those are listed.

    If the table is several `files`, `place` says which one a row is in.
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
    now: Any = None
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
    # By norm; and under None, the total.
    _sums: dict[str | None, ExactSum] = field(
        default_factory=lambda: defaultdict(ExactSum), repr=False
    )
    _never_excused: set[str] = field(default_factory=set, repr=False)

    def add(self, findings: Findings) -> Findings:
        """Count the next chunk in, and pass it on."""
        chunk, batch, *_ = findings
        norms = batch.program.norms.items()
        self._never_excused = {n for n, one in norms if one.modality == "permit" or one.deadline}
        if chunk.size and self.first_row is None:
            self.first_row = chunk.number(0)
        self.files = chunk.files
        self.rows += chunk.size
        self.violating += int(np.count_nonzero(batch.total_cost))
        self._sums[None].add(batch.total_cost)
        rows_alike = np.bincount(batch.situations)
        for name, costs in batch.costs.items():
            counts = np.bincount(batch.statuses(name), rows_alike, len(STATUSES))
            tally = self.statuses.setdefault(name, Counter())
            tally.update({s: int(n) for s, n in zip(STATUSES, counts, strict=True) if n})
            if tally["violated"]:
                self._sums[name].add(costs)
            self.excused[name] += int(rows_alike[batch.is_excused(name)].sum())
            if name in batch.doubtful_norms or tally["undecided"]:
                self.unknown[name] += int(np.count_nonzero(batch.unknown_rows(name)))
                if (in_doubt := batch.rows_in_doubt(name)).any():
                    self.in_doubt[name] += int(np.count_nonzero(in_doubt))
                    self.first_doubt.setdefault(name, chunk.number(in_doubt.argmax()))
            if tally["violated"] and name not in self.first_violation:
                is_violated = batch.statuses(name) == STATUSES.index("violated")
                self.first_violation[name] = chunk.number(is_violated[batch.situations].argmax())
        self.excused, self.unknown = +self.excused, +self.unknown
        return findings

    def merge(self, other: "Summary", has_other_cases: bool) -> None:
        """Count in other rows of the same table, which are of other cases or of its only one."""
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
        if self.cases is not None and other.cases is not None:
            self._merge_cases(other, other.cases, has_other_cases)

    def _merge_cases(self, other: "Summary", cases: int, are_others: bool) -> None:
        assert self.cases is not None
        both = self.costliest + other.costliest
        if are_others:
            self.cases += cases
            self.violating_cases += other.violating_cases
            self.cases_with_violations += other.cases_with_violations
            self.costliest = sorted(both, key=lambda x: (-x.cost, x.first_row))[:MOST_CASES]
            return
        self.cases = max(self.cases, cases)
        self.violating_cases |= other.violating_cases
        if both:
            norms = [name for name in self.statuses if self.violating_cases[name]]
            first_row = min(case.first_row for case in both)
            self.cases_with_violations = 1
            self.costliest = [both[0]._replace(norms=norms, first_row=first_row)]

    def finish(self) -> None:
        """Round its costs, and put its counts in an order that does not depend on the rows'."""
        norms = list(self.statuses)
        self.cost = float(self._sums[None])
        if self.cases == 1:
            self.costliest = [case._replace(cost=self.cost) for case in self.costliest]
        self.costs = {name: float(self._sums[name]) for name in norms}
        self.statuses = {x: Counter(_in_order(self.statuses[x], STATUSES)) for x in norms}
        self.duties = {x: Counter(_in_order(own, _DUTY_WORDS)) for x, own in self.duties.items()}
        for name in ("unknown", "excused", "in_doubt", "violating_cases", "duties_in_doubt"):
            setattr(self, name, +Counter(_in_order(getattr(self, name), norms)))
        self.first_violation = _in_order(self.first_violation, norms)
        self.first_doubt = _in_order(self.first_doubt, norms)

    def place(self, row: int) -> str:
        """A row, from 1, as a message gives it: with its file, if the table is several."""
        return show_row(row, self.files)

    def outcomes(self, norm: str) -> Counter[str]:
        """The rows by status, with the defeated ones split into `excused` and `kept anyway`."""
        counts = Counter({str(status): rows for status, rows in self.statuses[norm].items()})
        if norm not in self._never_excused:
            counts.update({"excused": self.excused[norm]})
            counts["kept anyway"] = counts.pop("defeated", 0) - self.excused[norm]
        return +counts

    @property
    def occurring(self) -> list[str]:
        """`violated`, and each other of the `outcomes` of the norms with no deadline, in order."""
        found = {"violated"}.union(
            *(self.outcomes(x) for x in self.statuses if x not in self.duties)
        )
        return [outcome for outcome in _ORDER if outcome in found]

    def to_dict(self) -> dict[str, Any]:
        """What `norm audit --json` prints."""
        document = {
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
            firsts = (start + 1 for start in self.files.starts)
            document["files"] = dict(zip(self.files.names, firsts, strict=True))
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
        """The outcomes of duties that are worth a column, each with its heading."""
        found = {"violated", "complied", "pending"}.union(*self.duties.values())
        return {outcome: word for outcome, word in _DUTY_WORDS.items() if outcome in found}

    def _repr_html_(self) -> str:
        from reasoner.io import notebook

        def counts(title: str, headings: dict[str, str], by_norm: dict[str, Counter[str]]) -> str:
            header = [title, *headings.values(), "in doubt", "cost", "first violation"]
            rows = []
            for norm, outcomes in by_norm.items():
                numbers = [*(outcomes[outcome] for outcome in headings), self.in_doubt[norm]]
                first = norm in self.first_violation and self.place(self.first_violation[norm])
                cost = f"{self.costs[norm]:,.12g}"
                rows.append([norm, *map("{:,}".format, numbers), cost, first or ""])
            return notebook.table(header, rows)

        plain = {norm: self.outcomes(norm) for norm in self.statuses if norm not in self.duties}
        total = f"{self.violating:,} of {count(self.rows, 'row')} violated a norm"
        return notebook.page(
            notebook.text(f"{total}, at a total cost of {self.cost:,.12g}."),
            counts("norm", {outcome: outcome for outcome in self.occurring}, plain),
            counts("duties of", self.duty_outcomes, self.duties),
            *(notebook.text(f"Warning: {warning}.") for warning in self.warnings),
        )


def _earliest(rows: Mapping[str, int], others: Mapping[str, int]) -> dict[str, int]:
    return {**rows, **{name: min(row, rows.get(name, row)) for name, row in others.items()}}


def _in_order(values: Mapping[K, V], keys: Iterable[K]) -> dict[K, V]:
    return {key: values[key] for key in keys if key in values}
