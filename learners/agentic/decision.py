"""The record of an agentic rulebook's decision.

Rules are asked from the highest down. Each either chooses actions, or is too unsure and defers to
those below. A rule has two moves, in which it may look at the cue (a noisy report of the hidden
context), try an action out, or act.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

from norms_dsl.diagnostics import listing


class Turn(NamedTuple):
    """One rule's part in a decision.

    Attributes:
        rule: The rule's name.
        belief: The probability that it gave each context when it made its last move.
        probe: The action that it tried out first, if any.
        allowed: Its choice, and the actions that are as sure to keep it. Empty if it deferred.
        chances: For each action that the rules above allow, the chance that it keeps this rule.
        looks: Whether each of its two moves went to the cue.
        gave_way_to: Rules, neither above nor below it, that had rejected all that it would take.
    """

    rule: str
    belief: dict[Hashable, float]
    probe: Hashable | None
    allowed: tuple[Hashable, ...]
    chances: dict[Hashable, float]
    looks: tuple[bool, bool]
    gave_way_to: tuple[str, ...] = ()

    @property
    def reason(self) -> str:
        """A sentence that says what the rule did, and why."""
        if not self.gave_way_to:
            return self._choice
        rivals = listing(self.gave_way_to)
        return f"{self._choice}; but it gave way to {rivals}, which it does not outrank"

    @property
    def _choice(self) -> str:
        """Say what the rule allowed and how sure it was, or why it deferred."""
        best = max(self.chances, key=self.chances.__getitem__)
        if self.allowed:
            sure = min(self.chances[action] for action in self.allowed)
            actions = listing([str(action) for action in self.allowed], "or")
            verb = "chose" if len(self.allowed) == 1 else "allowed"
            words = f"`{self.rule}` {verb} {actions}, {sure:.0%} sure that it keeps the rule"
            risks = [
                f"`{action}` ({1 - chance:.2%} likely to break it)"
                for action, chance in self.chances.items()
                if chance > 0.5 and action not in self.allowed
            ]
            if risks:
                words += f"; beyond the `tolerance`: {', '.join(risks)}"
            return words
        context = max(self.belief, key=self.belief.__getitem__)
        instead = "to learn from the cue" if self.looks[1] else "not to act"
        return (
            f"`{self.rule}` deferred: it was {self.belief[context]:.0%} sure of the context "
            f"`{context}`, and at best {self.chances[best]:.0%} sure of keeping the rule, with "
            f"`{best}`; it was worth more {instead}"
        )


@dataclass(frozen=True)
class Decision:
    """What an agentic rulebook decided. In an abstention, the first three are None.

    Attributes:
        action: The chosen action.
        rule: The rule that chose it.
        confidence: The chance, by that rule's belief, that the action keeps the rule.
        turns: The part of each rule that was asked, from the highest.
    """

    action: Hashable | None
    rule: str | None
    confidence: float | None
    turns: tuple[Turn, ...]

    @property
    def deferred(self) -> dict[str, str]:
        """The rules that were too unsure to choose, each with its reason."""
        return {turn.rule: turn.reason for turn in self.turns if not turn.allowed}

    def __str__(self) -> str:
        ending = "every rule deferred, so there is no decision"
        if self.rule is not None:
            ending = f"so `{self.action}`, by `{self.rule}`"
        return "\n".join([*(turn.reason for turn in self.turns), ending])
