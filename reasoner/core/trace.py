"""One decided situation, down to the value of each part of each condition."""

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
from reasoner.core.past import Past
from reasoner.core.verdict import (
    DOUBT_BIT,
    OUT_DOUBT_BIT,
    TRUTH_VALUES,
    VALUE_BITS,
    Verdict,
    is_doubted,
)


@dataclass(frozen=True)
class Trace:
    """What explanations, exports and a file's tests read of a situation.

    `facts` has a value for every input and recalled reading, None if it is unknown, and `readings`
    has the engine's form of each. `overrides` has only the norms that are switched on or off. A
    monitor's step has a `past`. `state` is the engine's byte for each slot.
    """

    program: Program
    circuit: Circuit
    facts: dict[str, Any]
    overrides: Overrides
    verdict: Verdict
    readings: dict[str, Any]
    _slots: Mapping[int, int]
    state: bytes
    past: Past | None = None

    def truth(self, vertex: int) -> bool | None:
        """The value of a condition, given by its vertex in the circuit; None for unknown."""
        return TRUTH_VALUES[self.state[self._slots[vertex]] & VALUE_BITS]

    def doubts(self, vertex: int) -> tuple[bool, bool]:
        """Whether the missing readings could change that a condition is true; and that it
        is false.
        """
        value = self.state[self._slots[vertex]]
        return is_doubted(value, DOUBT_BIT), is_doubted(value, OUT_DOUBT_BIT)

    def label(self, name: str) -> Label:
        """The label of a norm or an argument."""
        return LABELS[self.state[self._slots[self.circuit.nodes[name]]] & VALUE_BITS]

    def counts(self, attacker: str, target: str) -> bool:
        """Whether an attack counts here: it does unless it has a guard that is not true."""
        nodes = self.circuit.nodes
        guard = self.circuit.node(nodes[target]).guards.get(nodes[attacker])
        return guard is None or self.truth(guard) is True

    def unknown_atoms(self, name: str) -> list[Expr]:
        """The unknown flags and comparisons from which doubt reaches this norm or argument."""

        def carriers(number: int) -> list[int]:
            gate = self.circuit.vertices[number]
            if isinstance(gate, Atom):  # what it recalls was in doubt at some step, maybe not now
                return []
            is_test = isinstance(gate, Gate) and gate.connective in STATUS_TESTS
            return [one for one in self.circuit.operands(number) if is_test or is_doubtful(one)]

        def is_doubtful(number: int) -> bool:
            if number < len(self.circuit.nodes):
                return self.state[self._slots[number]] > VALUE_BITS
            return any(self.doubts(number))

        reached = (
            self.circuit.vertices[n] for n in reachable([self.circuit.nodes[name]], carriers)
        )
        return [vertex.expr for vertex in reached if isinstance(vertex, Atom)]

    def number(self, expr: Expr) -> Exact:
        """The exact value of a numeric expression; NaN for unknown."""
        formula = Formula(expr)
        value = formula({name: rational(self.readings[name]) for name in formula.names})
        return value if isinstance(value, float) else simplest(value)
