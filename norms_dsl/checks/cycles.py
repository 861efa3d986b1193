"""Stratification: nothing may depend on its own failure, its own status, or its own history."""

from norms_dsl.circuit import Atom, Circuit, Gate, Node, Vertex
from norms_dsl.diagnostics import Report
from norms_dsl.graphs import shortest_path, strong_components
from norms_dsl.source import Span
from norms_dsl.syntax.expressions import Recalled, names_in

_MOST_SHOWN = 30


def check_cycles(circuit: Circuit, report: Report) -> None:
    reported = set()
    for component in strong_components(range(len(circuit.vertices)), circuit.operands):
        if len(component) == 1:
            continue
        closers = (
            (vertex, closer)
            for vertex in sorted(component)
            if (closer := _forbidden_link(circuit.vertices[vertex]))
        )
        # Each stakeholder's view of a faulty rule is the same fault.
        if (found := next(closers, None)) and found[1][0] not in reported:
            reported.add(found[1][0])
            _report(found[0], *found[1], set(component), circuit, report)


def _forbidden_link(vertex: Vertex) -> tuple[Span, str] | None:
    """Where a vertex is written and its word, if no cycle may pass through it."""
    if isinstance(vertex, Gate) and vertex.connective not in ("and", "or"):
        return vertex.span, vertex.written
    if isinstance(vertex, Atom):
        first = next(one for one in names_in(vertex.expr).values() if isinstance(one, Recalled))
        return first.span, first.term.function if first.term else "within"
    return None


def _report(
    vertex: int, span: Span, word: str, members: set[int], circuit: Circuit, report: Report
) -> None:
    start = next(one for one in circuit.operands(vertex) if one in members)
    path = shortest_path(start, vertex, lambda one: members.intersection(circuit.operands(one)))
    stops = [circuit.vertices[one] for one in path]
    names = [f"`{stop.name}`" for stop in stops if isinstance(stop, Gate | Node) and stop.name]
    names.insert(0, names[-1])
    if len(names) > _MOST_SHOWN:
        names[_MOST_SHOWN - 2 : -1] = [f"({len(names) - _MOST_SHOWN + 1} more)"]
    report.error(
        span,
        f"{names[0]} depends on itself through `{word}`: {' -> '.join(names)}",
        "a cycle may pass only through `and`, `or`, attacks and supports",
    )
