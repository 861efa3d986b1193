"""What one option would break, and why."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from norms_dsl.diagnostics import listing
from norms_dsl.numbers import nearest_float
from reasoner.core.engine import Engine, counted_degree
from reasoner.core.trace import Trace
from reasoner.core.verdict import Verdict
from reasoner.errors import AssumptionError
from reasoner.explain.explanation import Explanation, explain

Changes = Mapping[str, Any]  # the facts that an option sets


class Objections(dict[str, Explanation]):
    """An explanation for each norm that an option violates or leaves in doubt.

    `impossible` says which `assume` line it breaks, if any. `str` gives all that as text.
    """

    impossible: str | None = None

    @property
    def summary(self) -> str:
        """The objections in a few words; none for an option that is permitted."""
        violated = [x for x, one in self.items() if one.ruling and one.ruling.status == "violated"]
        doubted = [name for name in self if name not in violated]
        parts = [f"violates {listing(violated)}"] * bool(violated)
        parts += [f"leaves {listing(doubted)} in doubt"] * bool(doubted)
        return self.impossible or ", and ".join(parts)

    def __str__(self) -> str:
        if self.impossible:
            return f"It is left out, since {self.impossible}."
        opening = f"It {self.summary}." if self else "It violates nothing, and nothing is in doubt."
        return "\n".join([opening, *map(str, self.values())])


@dataclass(frozen=True)
class Situation:
    """The facts that all options share, with the ways to a verdict and a trace on any facts."""

    engine: Engine
    facts: dict[str, Any]
    verdict_on: Callable[[Changes], Verdict]
    trace_on: Callable[[Changes], Trace]

    def scores(self, option: Changes) -> dict[str, float]:
        """The cost of each norm that the option breaks. One in doubt costs what it would if it
        were violated. Raises `AssumptionError` for an option that is impossible.
        """
        verdict = self.verdict_on(facts := self.facts | dict(option))
        scores = verdict.costs
        for name in verdict.in_doubt:
            norm = self.engine.program.norms[name]
            degree = nearest_float(self.trace_on(facts).number(norm.by)) if norm.by else 1.0
            scores.setdefault(name, norm.weight * counted_degree(degree))
        return scores

    def state(self, option: Changes) -> bytes:
        """The engine's state for an option, even one that is impossible."""
        try:
            return self.trace_on(self.facts | dict(option)).state
        except AssumptionError as error:
            return error.state

    def objections(self, option: Changes) -> Objections:
        objections = Objections()
        try:
            trace = self.trace_on(self.facts | dict(option))
        except AssumptionError as error:
            objections.impossible = error.message
            return objections
        for name in dict.fromkeys([*trace.verdict.violations, *trace.verdict.in_doubt]):
            objections[name] = explain(name, trace)
        return objections
