"""Comparing two outcomes by their scores on prioritised rules, with the reason in words.

A *score* says how badly an outcome violates a rule, so lower is better. An outcome *wins* on a rule
if its score is lower than the other's.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from norms_dsl.diagnostics import listing
from reasoner.core.priorities.order import Priorities


@dataclass(frozen=True)
class Comparison:
    """How a first outcome compares with a second. `str` of it gives the `reason`.

    Attributes:
        verdict: Whether the first is `"better"`, `"worse"`, `"equivalent"` or `"incomparable"`.
        wins: The rules on which the first has the lower score, from the highest priority.
        loses: The rules on which it has the higher score, likewise.
        reason: The reason for the verdict, in words.
        in_doubt: Whether a score of either could change, as where a reading is missing.
    """

    verdict: Literal["better", "worse", "equivalent", "incomparable"]
    wins: tuple[str, ...]
    loses: tuple[str, ...]
    reason: str
    in_doubt: bool = False

    def doubting(self, names: Sequence[str], rules: Sequence[Sequence[str]]) -> "Comparison":
        """Return this comparison, marked as in doubt if a score of either outcome is.

        Args:
            names: What to call the two outcomes in the reason.
            rules: For each of the two, the rules on which its score is in doubt.
        """
        clauses = [
            f"{name} on {listing(doubtful)}"
            for name, doubtful in zip(names, rules, strict=True)
            if doubtful
        ]
        if not clauses:
            return self
        scores = ", and of ".join(clauses)
        reason = f"{self.reason}; but that is in doubt, as is the score of {scores}"
        return replace(self, reason=reason, in_doubt=True)

    def __str__(self) -> str:
        return self.reason


def compare(
    priorities: Priorities,
    first: Mapping[str, float],
    second: Mapping[str, float],
    names: tuple[str, str],
) -> Comparison:
    """Compare two outcomes.

    One is at least as good as the other if each rule that it loses on is outranked by a rule that
    it wins on.

    Args:
        priorities: The order among the rules.
        first: The first outcome's score on each rule.
        second: The second outcome's score on each rule.
        names: What to call the two in the reason.
    """
    first_name, second_name = names
    rules = priorities.places
    wins = tuple(rule for rule in rules if rounded(first[rule]) < rounded(second[rule]))
    loses = tuple(rule for rule in rules if rounded(second[rule]) < rounded(first[rule]))
    if not wins and not loses:
        reason = f"{first_name} and {second_name} score the same on every rule"
        return Comparison("equivalent", wins, loses, reason)

    def is_decisive(rule: str) -> bool:
        """Whether no higher rule tells the two outcomes apart."""
        return not any(priorities.outranks(other, rule) for other in wins + loses)

    decisive_wins = list(filter(is_decisive, wins))
    decisive_losses = list(filter(is_decisive, loses))
    if not decisive_losses:
        reason = _why_better(first_name, decisive_wins, loses, priorities)
        return Comparison("better", wins, loses, reason)
    if not decisive_wins:
        reason = _why_better(second_name, decisive_losses, wins, priorities)
        return Comparison("worse", wins, loses, reason)
    won, lost = decisive_wins[0], decisive_losses[0]
    relation = "of equal rank" if priorities.are_level(won, lost) else "unrelated"
    reason = f"{first_name} wins on `{won}` and {second_name} on `{lost}`, which are {relation}"
    return Comparison("incomparable", wins, loses, reason)


def _why_better(name: str, won: list[str], lost: tuple[str, ...], priorities: Priorities) -> str:
    """Say why the outcome `name` is better: each rule in `lost` is outranked by one in `won`."""
    if not lost:
        return f"{name} wins on {listing(won)}, and loses on no rule"
    outranked = defaultdict(list)
    for rule in lost:
        outranked[next(high for high in won if priorities.outranks(high, rule))].append(rule)
    clauses = (
        f"on `{high}`, which outranks {listing(low)}, where it loses"
        for high, low in outranked.items()
    )
    return f"{name} wins " + "; and ".join(clauses)


def rounded(score: float) -> float:
    """Round a score to 12 significant digits, so that rounding errors do not decide a comparison.

    A tolerance between pairs of scores would do that too, but would not be transitive.
    """
    return float(f"{score:.11e}")
