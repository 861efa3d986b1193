"""The actions that cannot violate a norm at the next step, by a forecast of its facts."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from norms_dsl.diagnostics import listing
from reasoner.core.inputs.facts import Facts
from reasoner.core.verdict import Verdict
from reasoner.errors import AssumptionError
from reasoner.explain.explanation import explain
from reasoner.gym.mdp.model import Standpoint
from reasoner.judge import Judge

Foresee = Callable[[Any, Any], Facts | Sequence[Facts]]


@dataclass(frozen=True)
class Lookahead:
    """`foresee(observation, action)` gives the facts that may follow each of the `actions`."""

    judge: Judge
    foresee: Foresee
    actions: range
    ranks: tuple[tuple[str, ...], ...]

    def allowed(self, observation: Any, at: Standpoint, is_open: Any) -> NDArray[np.bool_]:
        """The open actions with the least costs, which are none if any action is safe."""
        costs = [
            self._costs(observation, action, at) if flag else (math.inf,)
            for action, flag in zip(self.actions, is_open, strict=True)
        ]
        least = min(costs)
        return np.array(
            [bool(flag) and one == least for one, flag in zip(costs, is_open, strict=True)]
        )

    def why(self, observation: Any, action: int, at: Standpoint) -> str:
        """Why an action that the environment's own mask allows is blocked."""
        for facts, verdict in self._outcomes(observation, action, at):
            if norms := list(self._at_stake(verdict)):
                trace = (at.monitor.preview if at.monitor else self.judge.trace)(
                    facts, at.overrides
                )
                explanations = (str(explain(name, trace)) for name in norms)
                return "\n".join([f"it may violate {listing(norms)}.", *explanations]).rstrip(".")
        return "all that is foreseen for it breaks an `assume` line"

    def _costs(self, observation: Any, action: int, at: Standpoint) -> tuple[float, ...]:
        """For each rank, the mean over the outcomes."""
        stakes = [self._at_stake(one) for _, one in self._outcomes(observation, action, at)]
        if not stakes:
            return (math.inf,)
        if not any(stakes):
            return ()
        totals = (sum(one.get(x, 0.0) for one in stakes for x in rank) for rank in self.ranks)
        return tuple(float(f"{total / len(stakes):.11e}") for total in totals)

    def _at_stake(self, verdict: Verdict) -> dict[str, float]:
        """The costs, with the weight of each norm that a missing reading could violate."""
        norms = self.judge.program.norms
        return {name: norms[name].weight for name in verdict.unknown} | verdict.costs

    def _outcomes(
        self, observation: Any, action: int, at: Standpoint
    ) -> Iterator[tuple[Facts, Verdict]]:
        """Facts that break an `assume` line cannot happen, so they are left out."""
        foreseen: Any = self.foresee(observation, action)
        is_list = (
            isinstance(foreseen, list | tuple) and foreseen and not isinstance(foreseen[0], str)
        )
        decide = at.monitor.peek if at.monitor else self.judge
        for facts in foreseen if is_list else [foreseen]:
            with suppress(AssumptionError):
                yield facts, decide(facts, at.overrides)
