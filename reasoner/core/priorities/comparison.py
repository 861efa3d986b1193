"""Two realisations, compared, with the reason."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from norms_dsl.diagnostics import listing
from reasoner.core.priorities.order import Priorities


@dataclass(frozen=True)
class Comparison:
    """How the first stands to the second. It `wins` and `loses` on these rules, highest first.

    It is `in_doubt` if a score of either could change, as where a reading is missing.
    """

    verdict: Literal["better", "worse", "equivalent", "incomparable"]
    wins: tuple[str, ...]
    loses: tuple[str, ...]
    reason: str
    in_doubt: bool = False

    def doubting(self, names: Sequence[str], rules: Sequence[Sequence[str]]) -> "Comparison":
        """The same, given the `rules` whose scores are in doubt for each of the two."""
        clauses = [f"{x} on {listing(some)}" for x, some in zip(names, rules, strict=True) if some]
        reason = (
            f"{self.reason}; but that is in doubt, as is the score of {', and of '.join(clauses)}"
        )
        return replace(self, reason=reason, in_doubt=True) if clauses else self

    def __str__(self) -> str:
        return self.reason


def compare(
    priorities: Priorities,
    first: Mapping[str, float],
    second: Mapping[str, float],
    names: tuple[str, str],
) -> Comparison:
    """One is at least as good if each rule that it loses on is below one that it wins on."""
    a, b = names
    wins, loses = (
        tuple(rule for rule in priorities.places if rounded(one[rule]) < rounded(other[rule]))
        for one, other in ((first, second), (second, first))
    )
    if not wins and not loses:
        return Comparison("equivalent", wins, loses, f"{a} and {b} score the same on every rule")
    # The highest rules on which they differ decide.
    decisive_wins, decisive_losses = (
        [rule for rule in some if not any(priorities.outranks(x, rule) for x in wins + loses)]
        for some in (wins, loses)
    )
    if not decisive_losses:
        return Comparison("better", wins, loses, _victory(a, decisive_wins, loses, priorities))
    if not decisive_wins:
        return Comparison("worse", wins, loses, _victory(b, decisive_losses, wins, priorities))
    won, lost = decisive_wins[0], decisive_losses[0]
    relation = "of equal rank" if priorities.are_level(won, lost) else "unrelated"
    reason = f"{a} wins on `{won}` and {b} on `{lost}`, which are {relation}"
    return Comparison("incomparable", wins, loses, reason)


def _victory(name: str, won: list[str], lost: tuple[str, ...], priorities: Priorities) -> str:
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
    """To 12 significant digits. A pairwise tolerance in its place would not be transitive."""
    return float(f"{score:.11e}")
