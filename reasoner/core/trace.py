"""One decided situation, down to the value of each part of each condition."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from norms_dsl import Program
from norms_dsl.circuit import Atom, Circuit, Gate
from norms_dsl.graphs import reachable
from norms_dsl.numbers import Exact, simplest
from norms_dsl.program import LABELS, Label
from norms_dsl.syntax.expressions import STATUS_TESTS, Expr
from reasoner.core.atoms.exact import Formula, rational
from reasoner.core.overrides import Overrides
from reasoner.core.verdict import TRUTH_VALUES, VALUE_BITS, Verdict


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
        return TRUTH_VALUES[self._state[self._slots[vertex]] & VALUE_BITS]

    def label(self, name: str) -> Label:
        """The label of a norm or an argument."""
        return LABELS[self._state[self._slots[self.circuit.nodes[name]]] & VALUE_BITS]

    def counts(self, attacker: str, target: str) -> bool:
        """Whether an attack counts here: it does unless it has a guard that is not true."""
        nodes = self.circuit.nodes
        guard = self.circuit.node(nodes[target]).guards.get(nodes[attacker])
        return guard is None or self.truth(guard) is True

    def unknown_atoms(self, name: str) -> list[Expr]:
        """The unknown flags and comparisons from which doubt reaches this norm or argument."""

        def carriers(number: int) -> list[int]:
            gate = self.circuit.vertices[number]
            is_test = isinstance(gate, Gate) and gate.connective in STATUS_TESTS
            return [one for one in self.circuit.operands(number) if is_test or is_doubtful(one)]

        def is_doubtful(number: int) -> bool:
            is_unknown = number >= len(self.circuit.nodes) and self.truth(number) is None
            return is_unknown or self._state[self._slots[number]] > VALUE_BITS

        reached = (
            self.circuit.vertices[n] for n in reachable([self.circuit.nodes[name]], carriers)
        )
        return [vertex.expr for vertex in reached if isinstance(vertex, Atom)]

    def number(self, expr: Expr) -> Exact:
        """The exact value of a numeric expression; NaN for unknown."""
        formula = Formula(expr)
        facts = {name: self.facts[name] for name in formula.names}
        value = formula({name: math.nan if x is None else rational(x) for name, x in facts.items()})
        return value if isinstance(value, float) else simplest(value)
