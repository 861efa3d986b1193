"""The order in which agents, plans, shields and penalties avoid things.

Violations come first, rank by rank of the priorities. Doubt comes next, in the same order, since a
norm in doubt may be a violation that a missing reading or a tie hides. Reward comes last.
"""

from dataclasses import dataclass
from typing import Self

from reasoner.core.priorities.order import Priorities
from reasoner.core.verdict import Verdict
from reasoner.judge import Judge

Rank = tuple[str, ...]  # norms whose costs add up


@dataclass(frozen=True)
class Ranks:
    """The ranks of `violations`, and then those of `doubts`, each from the highest.

    `doubts` has only the norms that can be in doubt, so most rules have none. A norm in doubt
    costs its entry in `weights`.
    """

    violations: tuple[Rank, ...]
    doubts: tuple[Rank, ...]
    weights: dict[str, float]

    @classmethod
    def of(cls, judge: Judge) -> Self:
        """The ranks of this judge's rules. Those that are unrelated go in the order of the file."""
        violations = Priorities.of_program(judge.program).ranks or ((),)
        doubtful = judge.doubtful_norms
        doubts = (tuple(name for name in rank if name in doubtful) for rank in violations)
        weights = {name: judge.program.norms[name].weight for name in sorted(doubtful)}
        return cls(violations, tuple(filter(None, doubts)), weights)

    def __len__(self) -> int:
        return len(self.violations) + len(self.doubts)

    def costs(self, verdict: Verdict) -> list[float]:
        """What a verdict costs in each rank: those of violations, and then those of doubt."""
        return [sum(costs) for costs in self.costs_by_norm(verdict)]

    def costs_by_norm(self, verdict: Verdict) -> list[list[float]]:
        """As `costs`, but with each rank's norms kept apart."""
        violated, doubted = verdict.costs, verdict.in_doubt if self.doubts else ()
        return [
            *([violated.get(name, 0.0) for name in rank] for rank in self.violations),
            *([self.weights[x] if x in doubted else 0.0 for x in rank] for rank in self.doubts),
        ]
