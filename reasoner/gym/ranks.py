"""The order in which agents, plans, shields and penalties avoid violations and doubt.

A *rank* is a group of norms that the rules' priorities put on one level. Violations matter most,
from the highest rank down. Doubt comes next, in the same order, since a norm in doubt may be a
violation that a missing reading or a tie hides. Reward comes last.
"""

from dataclasses import dataclass
from typing import Self

from reasoner.core.priorities.order import Priorities
from reasoner.core.verdict import Verdict
from reasoner.judge import Judge

Rank = tuple[str, ...]  # norms whose costs add up


@dataclass(frozen=True)
class Ranks:
    """The norms of some rules, grouped into ranks. Its length counts the ranks of both kinds.

    Attributes:
        violations: All the ranks, from the highest.
        doubts: The same ranks with only the norms that can be in doubt, and without any that are
            then empty. Most rules have none.
        weights: The cost of doubt about each of those norms.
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
        """For each rank, in the order of `costs`, the list of what each of its norms costs."""
        violated = verdict.costs
        doubted = verdict.in_doubt if self.doubts else ()
        return [
            *([violated.get(name, 0.0) for name in rank] for rank in self.violations),
            *(
                [self.weights[name] if name in doubted else 0.0 for name in rank]
                for rank in self.doubts
            ),
        ]
