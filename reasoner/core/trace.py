"""A decided situation, with the value of each part of each condition.

Conditions, norms and arguments are the numbered *vertices* of the program's circuit. The engine's
*state* has a byte for each vertex, at an index that is called its *slot*.

An `Atom` is a flag or a comparison, and a `Gate` combines conditions or tests a status, as
`violated(n)` does. A byte's `VALUE_BITS` are a truth value or a *label*: in, out, undecided or
absent. Its higher bits mean *doubt*, which is that a missing reading could change it. A *guard* is
a condition under which an attack counts.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from norms_dsl import Program
from norms_dsl.circuit import Atom, Circuit, Gate
from norms_dsl.graphs import reachable
from norms_dsl.numbers import Exact, simplest
from norms_dsl.program import LABELS, Label
from norms_dsl.syntax.expressions import STATUS_TESTS, Expr
from reasoner.core.atoms.exact import Formula, combine, rational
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
    """A verdict with its workings, as explanations, exports and a file's tests need them.

    Attributes:
        program: The rules.
        circuit: Their circuit.
        facts: The Python value of every input, and of every reading that comes from a case's
            history. It is None where that is unknown.
        overrides: The norms that are switched on or off.
        verdict: The verdict.
        readings: The same as `facts`, in the form that the engine computes with.
        state: The engine's byte for each slot.
        past: For a monitor's step, what the earlier steps contributed.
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
        """Return the truth of the condition at this vertex of the circuit; None for unknown."""
        return TRUTH_VALUES[self.state[self._slots[vertex]] & VALUE_BITS]

    def doubts(self, vertex: int) -> tuple[bool, bool]:
        """Return what filling in the missing readings could change about a condition.

        Returns:
            Whether they could change its being true, and whether they could change its being false.
        """
        value = self.state[self._slots[vertex]]
        return is_doubted(value, DOUBT_BIT), is_doubted(value, OUT_DOUBT_BIT)

    def label(self, name: str) -> Label:
        """Return the label of the norm or the argument of this name."""
        return LABELS[self.state[self._slots[self.circuit.nodes[name]]] & VALUE_BITS]

    def counts(self, attacker: str, target: str) -> bool:
        """Whether an attack counts in this situation: it has no guard, or its guard is true."""
        nodes = self.circuit.nodes
        guard = self.circuit.node(nodes[target]).guards.get(nodes[attacker])
        return guard is None or self.truth(guard) is True

    def unknown_atoms(self, name: str) -> list[Expr]:
        """Return the unknown flags and comparisons from which doubt reaches a norm or argument."""

        def sources_of_doubt(number: int) -> list[int]:
            """Return the operands from which a vertex may have inherited doubt."""
            vertex = self.circuit.vertices[number]
            if isinstance(vertex, Atom):  # what it recalls was in doubt at some step, maybe not now
                return []
            operands = self.circuit.operands(number)
            if isinstance(vertex, Gate) and vertex.connective in STATUS_TESTS:
                return list(operands)
            return list(filter(passes_on_doubt, operands))

        def passes_on_doubt(number: int) -> bool:
            if number >= len(self.circuit.nodes):  # norms and arguments are the first vertices
                return any(self.doubts(number))
            value = self.state[self._slots[number]]
            if value > VALUE_BITS:
                return True
            # A sceptical label can stay the same while the extensions that hold the node change.
            return self.program.semantics == "preferred" and (
                LABELS[value] != "absent"
                or any(map(passes_on_doubt, self.circuit.node(number).triggers))
            )

        reached = reachable([self.circuit.nodes[name]], sources_of_doubt)
        vertices = (self.circuit.vertices[number] for number in reached)
        return [vertex.expr for vertex in vertices if isinstance(vertex, Atom)]

    def number(self, expr: Expr) -> Exact:
        """Return the exact value of a numeric expression in this situation; NaN for unknown."""
        formula = Formula(expr)
        inputs = {name: rational(self.readings[name]) for name in formula.names}
        value = formula.evaluate(inputs, combine)
        return value if isinstance(value, float) else simplest(value)
