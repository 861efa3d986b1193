"""The parts of two programs that are the same, so that no solver need prove it."""

from collections.abc import Hashable, Iterable

from norms_dsl import Program
from norms_dsl.circuit import Atom, Circuit, Node, circuit_of, readers_of
from norms_dsl.graphs import reachable
from norms_dsl.syntax.printer import show
from reasoner.analysis.solver.symbolic import on_cycles


def shared_parts(old: Program, new: Program) -> dict[int, int]:
    """Maps each named vertex of `new` that is defined as in `old`, all the way down, to `old`'s."""
    numbers: dict[Hashable, int] = {}
    circuit = circuit_of(new)
    before, after = _definitions(circuit_of(old), numbers), _definitions(circuit, numbers)
    changed = [
        vertex for key, (vertex, how) in after.items() if before.get(key, (0, None))[1] != how
    ]
    if old.semantics != new.semantics:
        changed += on_cycles(circuit)
    touched = dependants(circuit, changed)
    return {vertex: before[key][0] for key, (vertex, _) in after.items() if vertex not in touched}


def dependants(circuit: Circuit, vertices: Iterable[int]) -> dict[int, int]:
    """These vertices, and all that depend on them."""
    return reachable(vertices, readers_of(circuit).__getitem__)


def _definitions(
    circuit: Circuit, numbers: dict[Hashable, int]
) -> dict[Hashable, tuple[int, Hashable]]:
    """By name: its vertex, and its definition in terms of other names."""
    names: dict[int, Hashable] = {
        place: (one.name,) if isinstance(one, Node) else (one.name, one.stakeholder)
        for place, one in enumerate(circuit.vertices)
        if not isinstance(one, Atom) and one.name is not None
    }
    codes = {place: numbers.setdefault(name, len(numbers)) for place, name in names.items()}

    def coded(vertices: list[int]) -> frozenset[int]:
        return frozenset(map(codes.__getitem__, vertices))

    # A gate with no name comes after its operands.
    for place, one in enumerate(circuit.vertices):
        if place not in names:
            assert not isinstance(one, Node)
            key = show(one.expr) if isinstance(one, Atom) else (one.connective, coded(one.operands))
            codes[place] = numbers.setdefault(key, len(numbers))

    def definition(place: int) -> Hashable:
        if isinstance(one := circuit.vertices[place], Node):
            guards = frozenset(
                (codes[source], codes[guard]) for source, guard in one.guards.items()
            )
            parts = one.triggers, one.conduct, one.attackers, one.supporters
            return one.modality, guards, *map(coded, parts)
        return coded(list(circuit.operands(place)))

    return {name: (place, definition(place)) for place, name in names.items()}
