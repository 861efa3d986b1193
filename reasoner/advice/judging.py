"""Judging one option: which norms it would break, and why.

An *option* is some facts that the one who asks for advice can set. It is *impossible* if it breaks
an `assume` line. A norm is *in doubt* if a missing reading or a tie could be hiding a violation.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from norms_dsl.diagnostics import listing
from norms_dsl.numbers import nearest_float
from reasoner.core.engine import Engine, counted_degree
from reasoner.core.trace import Trace
from reasoner.core.verdict import Verdict
from reasoner.errors import AssumptionError
from reasoner.explain.explanation import Explanation, explain

Changes = Mapping[str, object]  # the facts that an option sets


class Objections(dict[str, Explanation]):
    """An explanation for each norm that an option violates or leaves in doubt.

    `Advice.why` returns one. It is a dict by the norms' names, and `str` gives it all as text.

    Attributes:
        impossible: The message about the `assume` line that the option breaks, if it breaks one.
    """

    impossible: str | None = None

    @property
    def summary(self) -> str:
        """The objections in a few words. It is empty for an option that is permitted."""
        if self.impossible:
            return self.impossible
        violated = [
            name
            for name, explanation in self.items()
            if explanation.ruling and explanation.ruling.status == "violated"
        ]
        doubted = [name for name in self if name not in violated]
        parts = []
        if violated:
            parts.append(f"violates {listing(violated)}")
        if doubted:
            parts.append(f"leaves {listing(doubted)} in doubt")
        return ", and ".join(parts)

    def __str__(self) -> str:
        if self.impossible:
            return f"It is left out, since {self.impossible}."
        opening = f"It {self.summary}." if self else "It violates nothing, and nothing is in doubt."
        return "\n".join([opening, *map(str, self.values())])


@dataclass(frozen=True)
class Situation:
    """The facts that all options share, with the means to judge them under any option.

    Attributes:
        engine: The engine for the rules.
        facts: The shared facts. An option's own facts take their place.
        verdict_on: Returns the verdict on some complete facts.
        trace_on: Returns their trace, which is the verdict with all that is needed to explain it.
    """

    engine: Engine
    facts: dict[str, object]
    verdict_on: Callable[[Changes], Verdict]
    trace_on: Callable[[Changes], Trace]

    def scores(self, option: Changes) -> dict[str, float]:
        """Return the cost of each norm that an option violates or leaves in doubt.

        A norm in doubt costs what it would if it were violated.

        Raises:
            AssumptionError: If the option is impossible.
        """
        facts = self.facts | dict(option)
        verdict = self.verdict_on(facts)
        scores = verdict.costs
        for name in verdict.in_doubt:
            norm = self.engine.program.norms[name]
            degree = nearest_float(self.trace_on(facts).number(norm.by)) if norm.by else 1.0
            scores.setdefault(name, norm.weight * counted_degree(degree))
        return scores

    def state(self, option: Changes) -> bytes:
        """Return the engine's byte for each vertex under an option, even an impossible one."""
        try:
            return self.trace_on(self.facts | dict(option)).state
        except AssumptionError as error:
            return error.state

    def objections(self, option: Changes) -> Objections:
        """Explain each norm that an option violates or leaves in doubt, or say it is impossible."""
        objections = Objections()
        try:
            trace = self.trace_on(self.facts | dict(option))
        except AssumptionError as error:
            objections.impossible = error.message
            return objections
        for name in dict.fromkeys([*trace.verdict.violations, *trace.verdict.in_doubt]):
            objections[name] = explain(name, trace)
        return objections
