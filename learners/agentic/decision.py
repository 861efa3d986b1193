"""What an agentic rulebook decided, and why."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

from norms_dsl.diagnostics import listing


class Turn(NamedTuple):
    """One rule's part in a decision.

    `belief` is over the contexts, when it made its last move. `probe` is an action that it tried
    first, and `looks` says which of its two moves went to the cue.
    `allowed` holds its choice and the actions as sure to keep the rule; it is empty if the
    rule deferred. `chances` gives each action that the rules above allow its chance of keeping the
    rule. It `gave_way_to` any unrelated rules that had rejected all that it would take.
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
        if not self.gave_way_to:
            return self._choice
        rivals = listing(self.gave_way_to)
        return f"{self._choice}; but it gave way to {rivals}, which it does not outrank"

    @property
    def _choice(self) -> str:
        best = max(self.chances, key=self.chances.__getitem__)
        if self.allowed:
            sure = min(self.chances[action] for action in self.allowed)
            actions = listing([str(action) for action in self.allowed], "or")
            verb = "chose" if len(self.allowed) == 1 else "allowed"
            words = f"`{self.rule}` {verb} {actions}, {sure:.0%} sure that it keeps the rule"
            near = [(x, p) for x, p in self.chances.items() if p > 0.5 and x not in self.allowed]
            risks = (f"`{action}` ({1 - chance:.2%} likely to break it)" for action, chance in near)
            return words + f"; beyond the `tolerance`: {', '.join(risks)}" * bool(near)
        context = max(self.belief, key=self.belief.__getitem__)
        instead = "to learn from the cue" if self.looks[1] else "not to act"
        return (
            f"`{self.rule}` deferred: it was {self.belief[context]:.0%} sure of the context "
            f"`{context}`, and at best {self.chances[best]:.0%} sure of keeping the rule, with "
            f"`{best}`; it was worth more {instead}"
        )


@dataclass(frozen=True)
class Decision:
    """`rule` chose `action`, and gave it a chance of `confidence` of keeping that rule.

    All three are None in an abstention. `turns` has each rule that was asked, from the highest.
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
