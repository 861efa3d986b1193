"""The judge's machinery for one program, which verdicts, audits and explanations share."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from norms_dsl import Program
from norms_dsl.circuit import Gate, circuit_of
from norms_dsl.graphs import reachable
from norms_dsl.program import LABELS, Label
from norms_dsl.syntax.printer import show, show_number
from norms_dsl.syntax.statements import Assumption, Norm
from reasoner.core.atoms import AtomEvaluator
from reasoner.core.inputs.facts import FactReader, Facts, Reading
from reasoner.core.overrides import OverrideCodes, Overrides
from reasoner.core.partition import Partition
from reasoner.core.verdict import STATUS_BITS, VIOLATED, Layout, Verdict
from reasoner.errors import FactError

LEAST_DEGREE = 1e-9


class Engine:
    """Readings go through `atoms` to the `debates`; `degrees` gives each graded norm's `by`."""

    def __init__(self, program: Program, cache_size: int) -> None:
        self.program = program
        self.circuit = circuit_of(program)
        self.reader = FactReader(program)
        self.override_codes = OverrideCodes(program)
        self.partition = Partition(self.circuit, program.semantics, cache_size)
        self.atoms = AtomEvaluator(self.reader.inputs, list(self.partition.atoms.values()))
        self.graded = {name: norm.by for name, norm in program.norms.items() if norm.by}
        self.degrees = AtomEvaluator(self.reader.inputs, list(self.graded.values()))
        self.measure_atoms = self.atoms.on_scalars()
        self._measure_degrees = self.degrees.on_scalars()

        slots = self.partition.slots
        self.assumptions = {
            slots[vertex]: assumption
            for vertex, assumption in zip(
                self.circuit.assumptions, program.assumptions, strict=True
            )
        }
        arguments = {name: slots[self.circuit.nodes[name]] for name in program.arguments}
        self.layout = Layout(
            self.partition.rulings,
            frozenset(name for name, norm in program.norms.items() if norm.modality == "permit"),
            arguments,
            {name: slots[vertex] for name, vertex in self.circuit.facts.items()},
            {
                name: (
                    list({arguments[pro.text] for pro in value.pros}),
                    list({arguments[con.text] for con in value.cons}),
                )
                for name, value in program.values.items()
            },
        )
        self._weights = {name: norm.weight for name, norm in program.norms.items()}
        self._degree_places = {name: place for place, name in enumerate(self.graded)}

    def decide(self, atoms: Sequence[int], switches: bytes) -> tuple[bytes, Verdict | None]:
        """The state, and the verdict too unless its cost depends on a degree."""
        state = self.partition.solve(atoms, switches)
        for slot, assumption in self.assumptions.items():
            if not state[slot]:
                raise refusal(assumption)
        costs = self._weights_of_violated(state)
        if self.graded and not self.graded.keys().isdisjoint(costs):
            return state, None
        return state, Verdict(self.layout, state, costs)

    def grade(self, state: bytes, readings: Sequence[Reading]) -> Verdict:
        """The verdict, with the degree of each violation taken from the readings."""
        costs = self._weights_of_violated(state)
        degrees = self._measure_degrees(readings)
        for name in costs:
            if (place := self._degree_places.get(name)) is not None:
                degree = degrees[place]
                if degree < 0:
                    raise negative_degree(self.program.norms[name], degree)
                if degree == degree:  # an unknown degree counts as 1
                    costs[name] *= degree or LEAST_DEGREE
        return Verdict(self.layout, state, costs)

    def _weights_of_violated(self, state: bytes) -> dict[str, float]:
        return {
            name: self._weights[name]
            for name, slot in self.layout.norms.items()
            if state[slot] & STATUS_BITS == VIOLATED
        }

    def trace(self, facts: Facts, overrides: Overrides | None) -> "Trace":
        readings = self.reader.read(facts)
        switches = self.override_codes.switches(overrides or {})
        state, _ = self.decide(self.measure_atoms(readings), switches)
        set_ = {name: setting for name, setting in (overrides or {}).items() if setting != "none"}
        return Trace(self, readings, set_, state, self.grade(state, readings))

    @cached_property
    def doubtful_norms(self) -> set[str]:
        """The norms whose conduct or `when` some facts could leave unknown."""
        carriers: dict[int, list[int]] = {n: [] for n in range(len(self.circuit.vertices))}
        for number, vertex in enumerate(self.circuit.vertices):
            if isinstance(vertex, Gate) and vertex.connective in ("and", "or", "~"):
                for operand in vertex.operands:
                    carriers[operand].append(number)
        atoms = zip(self.partition.atoms, self.atoms.may_be_unknown, strict=True)
        doubtful = reachable((atom for atom, may in atoms if may), carriers.__getitem__)
        nodes = (self.circuit.node(self.circuit.nodes[name]) for name in self.program.norms)
        return {n.name for n in nodes if any(part in doubtful for part in n.triggers + n.conduct)}


class Trace(NamedTuple):
    """One situation with all that was found in it, down to each part of each condition."""

    engine: Engine
    readings: list[Reading]
    overrides: Overrides
    state: bytes
    verdict: Verdict

    def value(self, vertex: int) -> int:
        """An index into `TRUTH_VALUES` for a condition, or into `LABELS` for a node."""
        return self.state[self.engine.partition.slots[vertex]]

    def label(self, name: str) -> Label:
        return LABELS[self.value(self.engine.circuit.nodes[name])]


def refusal(assumption: Assumption) -> FactError:
    return FactError(f"the facts break `assume {show(assumption.condition)}`, at {assumption.span}")


def negative_degree(norm: Norm, degree: float) -> FactError:
    assert norm.by is not None
    found = f"`{show(norm.by)}` is {show_number(degree)}"
    return FactError(
        f"`{norm.name}` is violated to a negative degree: {found}",
        "`by` must be at least 0 whenever the norm is violated; try `abs(...)`",
    )
