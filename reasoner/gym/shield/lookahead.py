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
from reasoner.gym.ranks import Ranks
from reasoner.judge import Judge

Foresee = Callable[[Any, Any], Facts | Sequence[Facts]]


@dataclass(frozen=True)
class Lookahead:
    """`foresee(observation, action)` gives the facts that may follow each of the `actions`."""

    judge: Judge
    foresee: Foresee
    actions: range
    ranks: Ranks

    def allowed(
        self, observation: Any, at: Standpoint, is_open: Any
    ) -> tuple[NDArray[np.bool_], bool]:
        """The open actions with the least costs, and whether they are safe: free of any cost."""
        costs = [
            self._costs(observation, action, at) if flag else (math.inf,)
            for action, flag in zip(self.actions, is_open, strict=True)
        ]
        least = min(costs)
        flags = [bool(flag) and cost == least for cost, flag in zip(costs, is_open, strict=True)]
        return np.array(flags), not any(least)

    def why(self, observation: Any, action: int, at: Standpoint) -> str:
        """What makes an action unsafe. A violation is named before any doubt."""
        outcomes = self._outcomes(observation, action, at)
        for facts, verdict in sorted(outcomes, key=lambda outcome: not outcome[1].violations):
            if norms := verdict.violations or verdict.in_doubt:
                preview = at.episode.monitor.preview if at.episode else self.judge.trace
                trace, names = preview(facts, at.overrides), listing(norms)
                harm = f"violate {names}" if verdict.violations else f"leave {names} in doubt"
                explanations = (str(explain(name, trace)) for name in norms)
                return "\n".join([f"it may {harm}.", *explanations]).rstrip(".")
        return "all that is foreseen for it breaks an `assume` line"

    def _costs(self, observation: Any, action: int, at: Standpoint) -> tuple[float, ...]:
        """For each rank, the mean over the outcomes; or nothing, if there is no cost at all."""
        verdicts = [verdict for _, verdict in self._outcomes(observation, action, at)]
        if not verdicts:
            return (math.inf,)
        if not any(verdict.cost or verdict.in_doubt for verdict in verdicts):
            return ()
        by_rank = zip(*map(self.ranks.costs, verdicts), strict=True)
        return tuple(float(f"{sum(costs) / len(verdicts):.11e}") for costs in by_rank)

    def _outcomes(
        self, observation: Any, action: int, at: Standpoint
    ) -> Iterator[tuple[Facts, Verdict]]:
        """Facts that break an `assume` line cannot happen, so they are left out."""
        foreseen: Any = self.foresee(observation, action)
        is_list = (
            isinstance(foreseen, list | tuple) and foreseen and not isinstance(foreseen[0], str)
        )
        decide = at.episode.monitor.peek if at.episode else self.judge
        for facts in foreseen if is_list else [foreseen]:
            with suppress(AssumptionError):
                yield facts, decide(facts, at.overrides)
