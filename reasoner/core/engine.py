"""The engine, which computes a situation's statuses and costs from its readings.

A *situation* is one set of facts, and a *reading* is one input's value in the form that the engine
computes with. An *atom* is a flag or a comparison. The *state* is the solved circuit: a byte for
each of its vertices and for each norm's ruling, at an index that is called its *slot*. *Switches*
are an operator's overrides, as a byte for each norm. A *graded* norm has a `by` expression, whose
value is the *degree* of a violation.

Assumptions, degrees and costs are defined here once. The definitions use only `RowOperations`, so
they serve one situation's numbers and a batch's NumPy columns alike.

The *circuit* is the rules as a graph of numbered *vertices*, and the `partition` cuts it into
blocks and solves them. The `layout` says which slot belongs to each name. A *term* is an expression
that looks back, and its `recalls` are the conditions that it reads. A *repair* is a norm whose
duties open when those of another are missed. Something is *in doubt* if a missing reading could
change it.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from functools import partial
from itertools import compress
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeAlias, TypeVar

from norms_dsl import Program
from norms_dsl.caching import Memo, cached_property
from norms_dsl.circuit import circuit_of, readers_of
from norms_dsl.graphs import reachable, strong_components
from norms_dsl.numbers import show_number
from norms_dsl.syntax.expressions import Expr, names_in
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

if TYPE_CHECKING:
    import numpy as np

# Each is one value for a single situation, or an array with a value for each row of a batch.
Truths: TypeAlias = "bool | np.ndarray"
Floats = TypeVar("Floats", float, "np.ndarray")

LEAST_DEGREE = 1e-9  # what a violation to degree 0 counts as
CACHE_SIZE = 2**16  # situations, by default

_CACHE_BYTES = 2**25
_NO_DOUBTS: Mapping[str, bool] = {}
_new_tuple = tuple.__new__  # makes a named tuple in a third of the time


class RowOperations(NamedTuple, Generic[Floats]):
    """The operations that differ between one situation and a batch of rows.

    Attributes:
        any: Whether a condition holds in some row, like `numpy.any`.
        where: Chooses between two numbers in each row, like `numpy.where`.
        refuse: `refuse(condition, make_error, *values)` raises `make_error(*values)` for the first
            row in which the condition holds, if there is one.
    """

    any: Callable[[Truths], object]
    where: Callable[[Truths, Floats | float, Floats | float], Floats]
    refuse: Callable[..., None]


def _refuse(condition: bool, make_error: Callable[..., FactError], *values: float) -> None:
    if condition:
        raise make_error(*values)


_ONE_ROW: RowOperations[float] = RowOperations(
    any=bool,
    where=lambda condition, if_true, if_false: if_true if condition else if_false,
    refuse=_refuse,
)


class Decision(NamedTuple):
    """The part of a result that depends only on the atoms and the overrides, and so can be cached.

    Attributes:
        verdict: The verdict; or None if a graded norm is violated, since its cost then depends on
            the readings too. `Engine.verdict` completes it.
        state: The solved circuit.
        violations: Maps the name of each violated norm to True.
    """

    verdict: Verdict | None
    state: bytes
    violations: Mapping[str, Truths]


class Engine:
    """Decides the situations of one program, and caches the decisions.

    Facts go through `reader` to readings, through `atoms` to truth values, and through `partition`
    to the state.

    Args:
        program: The checked rules.
        cache_size: The most decisions to cache. Fewer are kept if they would take much memory.
        doubted: The terms that look back, and the norms with deadlines, that may be in doubt
            although no reading is missing. That is so where a monitor has not seen every step.

    Attributes:
        inputs: The program's inputs, and then the readings that come from a case's history. Each
            list of readings is in this order.
        measure_atoms: Computes the value of each atom from one situation's readings.
        degrees: The evaluator of the graded norms' degrees.
        decided: The cache of decisions, keyed by the atoms' bytes followed by the switches.
    """

    def __init__(
        self, program: Program, cache_size: int, doubted: frozenset[str] = frozenset()
    ) -> None:
        self.program = program
        self.doubted = doubted
        self.circuit = circuit = circuit_of(program)
        self.reader = FactReader(program)
        self.override_codes = OverrideCodes(program)
        self.partition = partition = Partition(circuit, program.semantics, cache_size)
        self.inputs = [*self.reader.inputs, *map(typed, circuit.recalled)]
        self.atoms = AtomEvaluator(self.inputs, list(partition.atoms.values()))
        self.measure_atoms = self.atoms.on_scalars()
        self.layout = Layout.of(program, partition.slots, partition.rulings)
        self.weights = {name: norm.weight for name, norm in program.norms.items()}

        graded = {name: norm.by for name, norm in program.norms.items() if norm.by}
        self.degrees = AtomEvaluator(self.inputs, list(graded.values()))
        self._degree_index = {name: index for index, name in enumerate(graded)}
        self._measure_degrees = self.degrees.on_scalars()

        assumption_slots = [partition.slots[vertex] for vertex in circuit.assumptions]
        self._assumptions = dict(zip(assumption_slots, program.assumptions, strict=True))

        entry_bytes = 600 + partition.width + len(partition.atoms) + 60 * len(program.norms)
        self.cache_size = min(cache_size, _CACHE_BYTES // entry_bytes + 1)
        self.decided = Memo(self._decide_anew, self.cache_size)

        # Many states agree on the bytes that costs depend on, so those have a cache of their own.
        self._cost_slots = [*self._assumptions, *self.layout.norms.values()]
        self._pick_cost_bytes = picker(self._cost_slots)
        self._cached_costs = Memo(self._violations_and_costs, self.cache_size)

    def decide(self, atoms: Sequence[int], switches: bytes) -> Decision:
        """Return the decision for these values of the atoms, under the overrides in `switches`.

        Raises:
            AssumptionError: If the atoms break an `assume` line.
        """
        return self.decided[bytes(atoms) + switches]

    def _decide_anew(self, atoms_and_switches: bytes) -> Decision:
        """Make the decision for a key that is not in the cache `decided`."""
        state = self.partition.solve(atoms_and_switches)
        try:
            violations, costs = self._cached_costs[self._pick_cost_bytes(state)]
        except AssumptionError as error:
            error.state = state
            raise
        verdict = None if costs is None else Verdict(self.layout, state, costs)
        return _new_tuple(Decision, (verdict, state, violations))

    def _violations_and_costs(
        self, cost_bytes: tuple[int, ...]
    ) -> tuple[dict[str, Truths], dict[str, float] | None]:
        """Return the violated norms and their costs, from the bytes in the `_cost_slots`.

        The costs are None if a graded norm is violated, since its degree is not known here.
        """
        byte_by_slot = dict(zip(self._cost_slots, cost_bytes, strict=True))
        violations = self.violations(byte_by_slot.__getitem__, _ONE_ROW)
        if self._degree_index.keys().isdisjoint(violations):
            return violations, self.costs(violations, (), _ONE_ROW)
        return violations, None

    def verdict(
        self,
        decision: Decision,
        readings: Sequence[object],
        doubts: Mapping[str, Truths] = _NO_DOUBTS,
    ) -> Verdict:
        """Return a decision's verdict, computing the degree of each graded violation if need be.

        A norm that is violated to an unknown degree is marked `unknown`.

        Args:
            decision: What `decide` returned for the situation.
            readings: The situation's readings.
            doubts: For each graded norm whose degree looks back, whether that degree is in doubt.
        """
        verdict, state, violations = decision
        if verdict is not None:
            return verdict
        degrees = self._measure_degrees(readings)
        for name in self.unknown_degrees(violations, degrees, doubts, _ONE_ROW):
            slot = self.layout.norms[name]
            state = state[:slot] + bytes([state[slot] | UNKNOWN_BIT]) + state[slot + 1 :]
        return Verdict(self.layout, state, self.costs(violations, degrees, _ONE_ROW))

    def trace(self, readings: Sequence[object], overrides: Overrides | None = None) -> Trace:
        """Decide one situation, and return its verdict with the value of every condition."""
        switches = self.override_codes.switches(overrides or {})
        decision = self.decide(self.measure_atoms(readings), switches)
        return self.trace_of(readings, overrides, decision.state, self.verdict(decision, readings))

    def trace_of(
        self,
        readings: Sequence[object],
        overrides: Overrides | None,
        state: bytes,
        verdict: Verdict,
    ) -> Trace:
        """Build the trace of a situation whose `state` and `verdict` are already known."""
        facts = as_facts(readings, self.inputs)
        switched = {name: how for name, how in (overrides or {}).items() if how != "none"}
        return Trace(
            program=self.program,
            circuit=self.circuit,
            facts=facts,
            overrides=switched,
            verdict=verdict,
            readings=dict(zip(facts, exact_scalars(readings), strict=True)),
            _slots=self.partition.slots,
            state=state,
        )

    def values_of(
        self, vertices: Sequence[int], atoms: Mapping[int, int], switches: bytes
    ) -> list[int]:
        """Solve the circuit, and return the byte of each of these `vertices`.

        `atoms` has, by vertex, the value of each atom that they depend on. Other atoms count as
        false, and assumptions are not checked.
        """
        atom_bytes = bytes(atoms.get(vertex, 0) for vertex in self.partition.atoms)
        state = self.partition.solve(atom_bytes + switches)
        return [state[self.partition.slots[vertex]] for vertex in vertices]

    def violations(
        self, byte_at: "Callable[[int], int | np.ndarray]", rows: RowOperations[Floats]
    ) -> dict[str, Truths]:
        """Check the assumptions, and return the rows in which each norm is violated.

        A norm that is violated in no row is left out. An `assume` that is false in some row is an
        error, which `rows.refuse` raises.

        Args:
            byte_at: Gives the state's byte in a slot, for each row.
            rows: The operations for one situation, or for a batch.
        """
        for slot, assumption in self._assumptions.items():
            is_false = (byte_at(slot) & VALUE_BITS) == 0
            rows.refuse(is_false, partial(_broken_assumption, assumption))
        violations = {}
        for name, slot in self.layout.norms.items():
            is_violated = (byte_at(slot) & STATUS_BITS) == VIOLATED
            if rows.any(is_violated):
                violations[name] = is_violated
        return violations

    def costs(
        self,
        violations: Mapping[str, Truths],
        degrees: Sequence[Floats],
        rows: RowOperations[Floats],
    ) -> dict[str, Floats]:
        """Return each norm's cost: weight times degree in rows that violate it, and 0 in others.

        The degree is 1 if the norm is not graded, or if it is unknown. A negative one is an error.

        Args:
            violations: What `violations` returned.
            degrees: The value of each graded norm's `by`, in the order of the norms.
            rows: The operations for one situation, or for a batch.
        """
        costs = {}
        for name, is_violated in violations.items():
            factor: Floats | float = 1.0
            if name in self._degree_index:
                degree = rows.where(is_violated, degrees[self._degree_index[name]], 1.0)
                rows.refuse(degree < 0, partial(_negative_degree, self.program.norms[name]), degree)
                factor = _counted_degrees(degree, rows)
            costs[name] = rows.where(is_violated, self.weights[name] * factor, 0.0)
        return costs

    def unknown_degrees(
        self,
        violations: Mapping[str, Truths],
        degrees: Sequence[Floats],
        doubts: Mapping[str, Truths],
        rows: RowOperations[Floats],
    ) -> dict[str, Truths]:
        """Return the rows in which each graded norm is violated to an unknown degree.

        A norm that has no such row is left out. An unknown degree is NaN; but for a degree that
        looks back, `doubts` says in which rows it is unknown. The other arguments are as for
        `costs`.
        """
        unknown = {}
        for name, is_violated in violations.items():
            if name in self._degree_index:
                degree = degrees[self._degree_index[name]]
                is_unknown = is_violated & doubts.get(name, degree != degree)
                if rows.any(is_unknown):
                    unknown[name] = is_unknown
        return unknown

    @cached_property
    def unsure_vertices(self) -> Container[int]:
        """The vertices of the circuit that some facts could leave unknown, or in doubt."""
        readers = readers_of(self.circuit)

        def inheriting_doubt(vertex: int) -> Iterator[int]:
            """Yield the readers of a vertex, except `unknown(...)` gates, which are always sure."""
            for reader in readers[vertex]:
                if getattr(self.circuit.vertices[reader], "connective", None) != "unknown":
                    yield reader

        unsure_atoms = list(compress(self.partition.atoms, self.atoms.may_be_unknown))
        if self.doubted:
            for atom, expr in self.partition.atoms.items():
                if not self.doubted.isdisjoint(names_in(expr)):
                    unsure_atoms.append(atom)
            for norm in self.doubted.intersection(self.circuit.deadlines):
                unsure_atoms += self.circuit.states_of(norm)
        return reachable(unsure_atoms, inheriting_doubt).keys()

    @cached_property
    def doubtful_norms(self) -> set[str]:
        """The bans and duties that some facts could mark as unknown."""
        doubtful = set(compress(self._degree_index, self.degrees.may_be_unknown))
        for name, norm in self.program.norms.items():
            is_unsure = self.circuit.nodes[name] in self.unsure_vertices
            if is_unsure or (norm.by and self._has_doubtful_history(norm.by)):
                doubtful.add(name)
        # A repair that a tie keeps from opening has no duty to end undecided, so it is marked.
        repairs = filter(self.program.repaired_by, self.circuit.deadlines)
        doubtful.update(name for name in repairs if name in self.tied_norms)
        for name in self.circuit.deadlines:
            if not doubtful.isdisjoint(self.program.repair_chain(name)):
                doubtful.add(name)
        return doubtful - self.layout.permissions

    def _has_doubtful_history(self, degree: Expr) -> bool:
        """Whether a degree reads a term that looks back, and whose value may be in doubt."""
        for name in names_in(degree):
            if name in self.doubted:
                return True
            term = self.circuit.terms.get(name)
            if term and any(vertex in self.unsure_vertices for vertex in term.recalls):
                return True
        return False

    @cached_property
    def tied_norms(self) -> set[str]:
        """The bans and duties that a tie could leave undecided: those that a cycle leads to."""
        targets: defaultdict[str, list[str]] = defaultdict(list)
        for edge in self.program.edges:
            targets[edge.source].append(edge.target)
        on_cycles = [
            first
            for first, *others in strong_components(list(targets), targets.__getitem__)
            if others or first in targets[first]
        ]
        reached = reachable(on_cycles, targets.__getitem__)
        return (reached.keys() & self.program.norms.keys()) - self.layout.permissions


def counted_degree(degree: float) -> float:
    """Return the factor by which a violation to this degree multiplies its norm's weight.

    That is the degree if it is positive, `LEAST_DEGREE` if it is 0, and otherwise 1, as for NaN.
    """
    return _counted_degrees(degree, _ONE_ROW)


def _counted_degrees(degree: Floats, rows: RowOperations[Floats]) -> Floats:
    """Compute `counted_degree` for one situation, or for each row of a batch."""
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
