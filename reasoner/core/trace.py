"""One decided situation, down to the value of each part of each condition."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from norms_dsl import Program
from norms_dsl.circuit import Circuit
from norms_dsl.program import LABELS, Label
from norms_dsl.syntax.expressions import Expr, Name, walk
from reasoner.core.atoms import AtomEvaluator
from reasoner.core.inputs.kinds import typed
from reasoner.core.overrides import Overrides
from reasoner.core.verdict import TRUTH_VALUES, Verdict


@dataclass(frozen=True)
class Trace:
    """What explanations, exports and a file's tests read of a situation.

    `facts` has a value for every input, None if it is unknown. `overrides` has only the norms that
    are switched on or off.
    """

    program: Program
    circuit: Circuit
    facts: dict[str, Any]
    overrides: Overrides
    verdict: Verdict
    _slots: Mapping[int, int]
    _state: bytes

    def truth(self, vertex: int) -> bool | None:
        """The value of a condition, given by its vertex in the circuit; None for unknown."""
        return TRUTH_VALUES[self._state[self._slots[vertex]]]

    def label(self, name: str) -> Label:
        """The label of a norm or an argument."""
        return LABELS[self._state[self._slots[self.circuit.nodes[name]]]]

    def number(self, expr: Expr) -> float:
        """The value of a numeric expression, by the judge's own arithmetic; NaN for unknown."""
        names = {part.text for part in walk(expr) if isinstance(part, Name)}
        inputs = [typed(self.program.inputs[name]) for name in names]
        readings = [i.unknown if self.facts[i.name] is None else self.facts[i.name] for i in inputs]
        return float(AtomEvaluator(inputs, [expr]).on_scalars()(readings)[0])
