"""A shield that looks one step ahead, by a user's forecast of the next step's facts.

A *rank* is a group of norms of equal priority. A `Standpoint` gives the overrides and, for rules
with a history, the episode in which the step would be judged.

*Overrides* switch norms on or off. An action is *open* if the environment's own mask allows it. A
monitor's `peek` gives the verdict on a step without taking it, and its `preview` gives the trace.
An `assume` line in the rules says which facts are possible.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from norms_dsl.diagnostics import listing
from reasoner.core.inputs.facts import Facts
from reasoner.core.verdict import Verdict
from reasoner.errors import AssumptionError
from reasoner.explain.explanation import explain
from reasoner.gym.experience import Flags
from reasoner.gym.mdp.model import Standpoint
from reasoner.gym.ranks import Ranks
from reasoner.gym.wrapper import Action, Observation
from reasoner.judge import Judge

Foresee = Callable[[Observation, Action], Facts | Sequence[Facts]]


@dataclass(frozen=True)
class Lookahead:
    """Judges the forecast facts of each action, without taking it.

    Attributes:
        judge: The judge.
        foresee: A function from an observation and an action to the facts that will follow, or to
            a list of the sets of facts that may.
        actions: All the actions.
        ranks: The order in which costs are compared.
    """

    judge: Judge
    foresee: Foresee
    actions: range
    ranks: Ranks

    def allowed(
        self, observation: Observation, standpoint: Standpoint, is_open: Flags
    ) -> tuple[Flags, bool]:
        """Flag the open actions that have the least costs, and say whether those costs are 0."""
        costs = [
            self._costs(observation, action, standpoint) if flag else (math.inf,)
            for action, flag in zip(self.actions, is_open, strict=True)
        ]
        least = min(costs)
        flags = [bool(flag) and cost == least for cost, flag in zip(costs, is_open, strict=True)]
        return np.array(flags), not any(least)

    def why(self, observation: Observation, action: int, standpoint: Standpoint) -> str:
        """Explain what makes an action unsafe. A violation is named before any doubt."""
        outcomes = self._outcomes(observation, action, standpoint)
        for facts, verdict in sorted(outcomes, key=lambda outcome: not outcome[1].violations):
            if norms := verdict.violations or verdict.in_doubt:
                episode = standpoint.episode
                preview = episode.monitor.preview if episode else self.judge.trace
                trace = preview(facts, standpoint.overrides)
                names = listing(norms)
                harm = f"violate {names}" if verdict.violations else f"leave {names} in doubt"
                explanations = (str(explain(name, trace)) for name in norms)
                return "\n".join([f"it may {harm}.", *explanations]).rstrip(".")
        return "all that is foreseen for it breaks an `assume` line"

    def _costs(
        self, observation: Observation, action: int, standpoint: Standpoint
    ) -> tuple[float, ...]:
        """Return an action's mean cost in each rank, as a tuple that sorts from best to worst.

        It is empty if there is no cost at all, and infinite if no forecast outcome is possible.
        Means are rounded to 12 digits, so that rounding errors do not break ties.
        """
        verdicts = [verdict for _, verdict in self._outcomes(observation, action, standpoint)]
        if not verdicts:
            return (math.inf,)
        if not any(verdict.cost or verdict.in_doubt for verdict in verdicts):
            return ()
        by_rank = zip(*map(self.ranks.costs, verdicts), strict=True)
        return tuple(float(f"{sum(costs) / len(verdicts):.11e}") for costs in by_rank)

    def _outcomes(
        self, observation: Observation, action: int, standpoint: Standpoint
    ) -> Iterator[tuple[Facts, Verdict]]:
        """Yield each forecast set of facts with its verdict, except any that breaks an `assume`."""
        foreseen: Any = self.foresee(observation, action)
        # A list of strings is one set of facts: the names of the true flags.
        is_list = (
            isinstance(foreseen, list | tuple) and foreseen and not isinstance(foreseen[0], str)
        )
        decide = standpoint.episode.monitor.peek if standpoint.episode else self.judge
        for facts in foreseen if is_list else [foreseen]:
            with suppress(AssumptionError):
                yield facts, decide(facts, standpoint.overrides)
