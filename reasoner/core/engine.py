"""The engine: from a situation's readings to its statuses and costs.

Assumptions, degrees and costs are defined here once. The definitions use only the operations of
`Rows`, so they serve one situation's numbers and a batch's NumPy columns alike.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

from norms_dsl import Program
from norms_dsl.caching import Memo, cached_property
from norms_dsl.circuit import circuit_of, readers_of
from norms_dsl.graphs import reachable, strong_components
from norms_dsl.numbers import show_number
from norms_dsl.syntax.expressions import names_in
from norms_dsl.syntax.printer import show
from norms_dsl.syntax.statements import Assumption, Norm
from reasoner.core.atoms.evaluator import AtomEvaluator
from reasoner.core.blocks.partition import Partition
from reasoner.core.inputs.facts import FactReader, as_facts
from reasoner.core.inputs.kinds import typed
from reasoner.core.inputs.readings import exact_scalars
from reasoner.core.overrides import OverrideCodes, Overrides
from reasoner.core.picking import picker
from reasoner.core.trace import Trace
from reasoner.core.verdict import STATUS_BITS, UNKNOWN_BIT, VALUE_BITS, VIOLATED, Layout, Verdict
from reasoner.errors import AssumptionError, FactError

LEAST_DEGREE = 1e-9
CACHE_SIZE = 2**16  # situations, by default

_CACHE_BYTES = 2**25
_NONE: Mapping[str, Any] = {}
_new_tuple = tuple.__new__  # makes a named tuple in a third of the time


class Rows(NamedTuple):
    """The operations that differ between one situation and a batch.

    `any` and `where` are as in NumPy. `refuse(condition, error, *values)` raises `error(*values)`
    for the first row on which the condition holds.
    """

    any: Callable[[Any], Any]
    where: Callable[[Any, Any, Any], Any]
    refuse: Callable[..., None]


def _refuse(condition: bool, error: Callable[..., FactError], *values: float) -> None:
    if condition:
        raise error(*values)


_ONE_ROW = Rows(bool, lambda condition, one, other: one if condition else other, _refuse)


class Decision(NamedTuple):
    """What follows from atoms and overrides. `verdict` is None if a cost needs a degree."""

    verdict: Verdict | None
    state: bytes
    violations: dict[str, bool]


class Engine:
    """Decides one program's situations, and remembers up to `cache_size` of them.

    Facts go through `reader` to readings, through `atoms` to truth values, and through `partition`
    to the state, which has a byte for each vertex of the circuit. `inputs` are the reader's, and
    then the readings that come from a case's history.

    `doubted` names the terms, and the norms with deadlines, that may be in doubt although no
    reading is missing. That is so where a monitor has not seen every step.
    """

    def __init__(
        self, program: Program, cache_size: int, doubted: frozenset[str] = frozenset()
    ) -> None:
        self.program, self.doubted = program, doubted
        self.circuit = circuit = circuit_of(program)
        self.reader = FactReader(program)
        self.override_codes = OverrideCodes(program)
        self.partition = partition = Partition(circuit, program.semantics, cache_size)
        self.inputs = [*self.reader.inputs, *map(typed, circuit.recalled)]
        self.atoms = AtomEvaluator(self.inputs, list(partition.atoms.values()))
        self.measure_atoms = self.atoms.on_scalars()
        graded = {name: norm.by for name, norm in program.norms.items() if norm.by}
        self.degrees = AtomEvaluator(self.inputs, list(graded.values()))
        self.layout = Layout.of(program, partition.slots, partition.rulings)

        slots = map(partition.slots.__getitem__, circuit.assumptions)
        self._assumptions = dict(zip(slots, program.assumptions, strict=True))
        self.weights = {name: norm.weight for name, norm in program.norms.items()}
        self._graded = {name: place for place, name in enumerate(graded)}
        self._measure_degrees = self.degrees.on_scalars()
        entry = 600 + partition.width + len(partition.atoms) + 60 * len(program.norms)
        self.cache_size = most = min(cache_size, _CACHE_BYTES // entry + 1)
        self.decided: dict[bytes, Decision] = {}
        self._ruling_slots = [*self._assumptions, *self.layout.norms.values()]
        self._rulings, self._priced = picker(self._ruling_slots), Memo(self._price, most)

    def decide(self, atoms: Sequence[int], switches: bytes) -> Decision:
        """What follows from these values of the atoms, under the overrides in `switches`."""
        return self.decided.get(given := bytes(atoms) + switches) or self.decide_anew(given)

    def decide_anew(self, given: bytes) -> Decision:
        """As `decide`, from the atoms' bytes and then the switches, and kept in `decided`."""
        state = self.partition.solve(given)
        try:
            violations, costs = self._priced[self._rulings(state)]
        except AssumptionError as error:
            error.state = state
            raise
        verdict = None if costs is None else Verdict(self.layout, state, costs)
        decision = _new_tuple(Decision, (verdict, state, violations))
        if len(decided := self.decided) >= self.cache_size:
            decided.clear()
        if self.cache_size:
            decided[given] = decision
        return decision

    def _price(self, codes: tuple[int, ...]) -> tuple[dict[str, bool], dict[str, float] | None]:
        """From the assumptions' and the norms' bytes: the violations, and their costs unless one
        needs a degree.
        """
        violations = self.violations(dict(zip(self._ruling_slots, codes, strict=True)).__getitem__)
        is_graded = not self._graded.keys().isdisjoint(violations)
        return violations, None if is_graded else self.costs(violations, ())

    def verdict(
        self, decision: Decision, readings: list[Any], doubts: Mapping[str, Any] = _NONE
    ) -> Verdict:
        """The decision's verdict, with the degree of each violation taken from the readings.

        `doubts` is as for `unknown_degrees`.
        """
        verdict, state, violations = decision
        if verdict is not None:
            return verdict
        degrees = self._measure_degrees(readings)
        for name in self.unknown_degrees(violations, degrees, doubts):
            slot = self.layout.norms[name]
            state = state[:slot] + bytes([state[slot] | UNKNOWN_BIT]) + state[slot + 1 :]
        return Verdict(self.layout, state, self.costs(violations, degrees))

    def trace(self, readings: list[Any], overrides: Overrides | None = None) -> Trace:
        """The verdict on one situation's readings, with all that was found on the way."""
        switches = self.override_codes.switches(overrides or {})
        decision = self.decide(self.measure_atoms(readings), switches)
        return self.trace_of(readings, overrides, decision.state, self.verdict(decision, readings))

    def trace_of(
        self, readings: list[Any], overrides: Overrides | None, state: bytes, verdict: Verdict
    ) -> Trace:
        """The trace of a situation that is decided, from a reading for each of the `inputs`."""
        facts = as_facts(readings, self.inputs)
        numbers = dict(zip(facts, exact_scalars(readings), strict=True))
        switched = {name: how for name, how in (overrides or {}).items() if how != "none"}
        slots = self.partition.slots
        return Trace(self.program, self.circuit, facts, switched, verdict, numbers, slots, state)

    def values_of(
        self, vertices: Sequence[int], atoms: Mapping[int, int], switches: bytes
    ) -> list[int]:
        """The byte of each of these vertices, given the `atoms` that they depend on."""
        state = self.partition.solve(
            bytes(atoms.get(n, 0) for n in self.partition.atoms) + switches
        )
        return [state[self.partition.slots[vertex]] for vertex in vertices]

    def violations(self, byte_at: Callable[[int], Any], rows: Rows = _ONE_ROW) -> dict[str, Any]:
        """Where each norm is violated, for those that are anywhere. A broken `assume` raises."""
        for slot, assumption in self._assumptions.items():
            rows.refuse(byte_at(slot) & VALUE_BITS == 0, partial(_broken_assumption, assumption))
        return {
            name: violated
            for name, slot in self.layout.norms.items()
            if rows.any(violated := byte_at(slot) & STATUS_BITS == VIOLATED)
        }

    def costs(
        self, violations: dict[str, Any], degrees: Sequence[Any], rows: Rows = _ONE_ROW
    ) -> dict[str, Any]:
        """Each violated norm's weight times its degree. An unknown degree counts as 1."""
        costs = {}
        for name, violated in violations.items():
            degree = 1.0
            if name in self._graded:
                degree = rows.where(violated, degrees[self._graded[name]], 1.0)
                rows.refuse(degree < 0, partial(_negative_degree, self.program.norms[name]), degree)
                degree = counted_degree(degree, rows)
            costs[name] = rows.where(violated, self.weights[name] * degree, 0.0)
        return costs

    def unknown_degrees(
        self,
        violations: dict[str, Any],
        degrees: Sequence[Any],
        doubts: Mapping[str, Any],
        rows: Rows = _ONE_ROW,
    ) -> dict[str, Any]:
        """Where each norm is violated to an unknown degree, for those that are anywhere.

        For a degree that looks back, `doubts` says where that is so.
        """
        graded = (
            (name, degrees[self._graded[name]]) for name in violations if name in self._graded
        )
        unknown = (
            (name, violations[name] & doubts.get(name, degree != degree)) for name, degree in graded
        )
        return {name: where for name, where in unknown if rows.any(where)}

    @cached_property
    def unsure_vertices(self) -> Container[int]:
        """Those that some facts could leave unknown, or in doubt."""
        readers = readers_of(self.circuit)

        def carriers(vertex: int) -> Iterator[int]:
            for reader in readers[vertex]:
                if getattr(self.circuit.vertices[reader], "connective", None) != "unknown":
                    yield reader

        atoms = list(compress(self.partition.atoms, self.atoms.may_be_unknown))
        if self.doubted:
            exprs = self.partition.atoms.items()
            atoms += (atom for atom, expr in exprs if not self.doubted.isdisjoint(names_in(expr)))
            for norm in self.doubted.intersection(self.circuit.deadlines):
                atoms += self.circuit.states_of(norm)
        return reachable(atoms, carriers).keys()

    @cached_property
    def doubtful_norms(self) -> set[str]:
        """The bans and duties that some facts could mark as unknown."""
        unsure, circuit = self.unsure_vertices, self.circuit
        norms = {name for name in self.program.norms if circuit.nodes[name] in unsure}
        norms.update(compress(self._graded, self.degrees.may_be_unknown))
        for name, norm in self.program.norms.items():
            terms = (circuit.terms.get(one) for one in (names_in(norm.by) if norm.by else ()))
            if any(one in unsure for term in terms if term for one in term.recalls):
                norms.add(name)
            if norm.by and not self.doubted.isdisjoint(names_in(norm.by)):
                norms.add(name)
        # A repair that a tie keeps from opening has no duty to end undecided, so it is marked.
        repairs = filter(self.program.repaired_by, circuit.deadlines)
        norms.update(name for name in repairs if name in self.tied_norms)
        for name in circuit.deadlines:
            if not norms.isdisjoint(self.program.repair_chain(name)):
                norms.add(name)
        return norms - self.layout.permissions

    @cached_property
    def tied_norms(self) -> set[str]:
        """The bans and duties that a tie could leave undecided: those that a cycle leads to."""
        targets: defaultdict[str, list[str]] = defaultdict(list)
        for edge in self.program.edges:
            targets[edge.source].append(edge.target)
        components = strong_components(list(targets), targets.__getitem__)
        on_cycles = (nodes[0] for nodes in components if nodes[1:] or nodes[0] in targets[nodes[0]])
        reached = reachable(on_cycles, targets.__getitem__)
        return (reached.keys() & self.program.norms.keys()) - self.layout.permissions


def counted_degree(degree: Any, rows: Rows = _ONE_ROW) -> Any:
    """What a degree counts as: itself if it is positive, a little if it is 0, and otherwise 1."""
    return rows.where(degree > 0, degree, rows.where(degree == 0, LEAST_DEGREE, 1.0))


def _broken_assumption(assumption: Assumption) -> FactError:
    return AssumptionError(
        f"the facts break `assume {show(assumption.condition)}`, at {assumption.span}"
    )


def _negative_degree(norm: Norm, degree: float) -> FactError:
    assert norm.by is not None
    found = f"`{show(norm.by)}` is {show_number(float(degree))}"
    return FactError(
        f"`{norm.name}` is violated to a negative degree: {found}",
        "`by` must be at least 0 whenever the norm is violated; try `abs(...)`",
    )
