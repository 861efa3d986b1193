"""Fingerprints of the parts of a program that decide what a monitor remembers of a case.

Comparing them tells whether a monitor's memory under one program is still right under another.
Vertices are renumbered in the order in which a search meets them, so that unrelated edits to the
file do not change a fingerprint.

The *circuit* is the program as a graph of numbered *vertices*. A `Part` is a condition, as its
vertex, or a value, as its expression. A *term* is an expression that looks back, and its `recalls`
are the conditions that it reads. `identity` gives a text that is equal for two expressions only if
they mean the same.
"""

from collections.abc import Iterator, Sequence

from norms_dsl.circuit.graph import Atom, Circuit, Gate, Node, Part
from norms_dsl.circuit.wiring import circuit_of
from norms_dsl.graphs import reachable
from norms_dsl.program import Program
from norms_dsl.syntax.expressions import names_in
from norms_dsl.syntax.printer import identity, show_calendar, show_input, show_match
from norms_dsl.times import LocalCalendar


def what_is_remembered(program: Program) -> Iterator[object]:
    """Yield a fingerprint of all that a program remembers, as plain data.

    If two programs have equal fingerprints, the same steps leave them with the same memory. It
    covers the terms that look back, the norms with deadlines, and all that those depend on.
    Weights, descriptions and the other norms play no part.
    """
    circuit = circuit_of(program)
    roots = [circuit.nodes[name] for name in circuit.deadlines]
    roots += (vertex for term in circuit.terms.values() for vertex in term.recalls)
    places = {vertex: place for place, vertex in enumerate(reachable(roots, circuit.operands))}

    yield program.semantics, program.timeline.zone
    if program.timeline.calendar != LocalCalendar(program.timeline.zone):
        yield show_calendar(program.timeline.calendar)
    yield program.timeline.clock and identity(program.timeline.clock)
    for name, term in circuit.terms.items():
        yield name, [places[vertex] for vertex in term.recalls]
        yield _inputs_of(term.parts, program)
    for name, duties in circuit.deadlines.items():
        deadline = program.norms[name].deadline
        yield deadline and (deadline.word, deadline.operand and identity(deadline.operand))
        if duties.opens_after is not None:
            yield "after"
        if deadline and deadline.rounding:
            yield deadline.rounding
        if duties.pause is not None:
            written = duties.pause_match and duties.pause_match.written
            yield places[duties.pause], written and show_match(written, identity)
        yield from (_inputs_of(match.sides, program) for match in duties.all_matches)
    yield from _structure(circuit, places)


def definition_of(parts: Sequence[Part], program: Program) -> str:
    """Return a fingerprint, as text, of some conditions and values of a program.

    It is equal for two programs only if the parts are computed in the same way in both. So it
    spells out the derived facts, the arguments and the terms that they depend on.
    """
    circuit = circuit_of(program)
    behind = circuit.behind(parts)
    vertices = [part for part in behind if isinstance(part, int)]
    places = {vertex: place for place, vertex in enumerate(vertices)}
    values = [part for part in behind if not isinstance(part, int)]
    inputs = [program.inputs[name] for name in names_in(*values) if name in program.inputs]
    terms = [circuit.terms[name] for name in sorted(circuit.terms_behind(parts))]
    remembered = [*parts, *(part for term in terms for part in term.parts)]
    reads_a_node = any(isinstance(circuit.vertices[vertex], Node) for vertex in vertices)
    return repr(
        [
            [places[part] if isinstance(part, int) else identity(part) for part in remembered],
            list(_structure(circuit, places)),
            [(input.name, input.kind, input.optional) for input in inputs],
            _inputs_of(remembered, program),  # a choice is remembered by its place in the list
            program.semantics if reads_a_node else False,
        ]
    )


def _structure(circuit: Circuit, places: dict[int, int]) -> Iterator[object]:
    """Describe some vertices: for each, its operands and then what kind of vertex it is.

    Args:
        circuit: The circuit that they are in.
        places: The vertices to describe, each with the new number that stands for it.
    """
    for vertex in places:
        yield [places[operand] for operand in circuit.operands(vertex)]
        match circuit.vertices[vertex]:
            case Atom() as atom:
                yield identity(atom.expr)
            case Gate() as gate:
                yield gate.connective
            case node:
                guarded = [places[attacker] for attacker in node.guards]
                yield node.modality, len(node.triggers), len(node.attackers), guarded


def _inputs_of(parts: list[Part], program: Program) -> list[str]:
    """The declarations of the inputs that the values among these parts read."""
    names = names_in(*(part for part in parts if not isinstance(part, int)))
    return [show_input(program.inputs[name]) for name in names if name in program.inputs]
