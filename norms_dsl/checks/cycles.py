"""Stratification: nothing may depend on its own negation, its own status, or its own history.

The check runs on the circuit, the graph of what depends on what. A cycle in it may pass only
through `and`, `or`, attacks and supports.

A `Gate` of that graph is a connective or a test such as `violated(n)`, a `Node` is a norm or an
argument, and an `Atom` is a flag or a comparison. A `Recalled` is a name for something from the
history: a `term` that looks back, or with no term the state of a norm's duties.
"""

from norms_dsl.circuit import Atom, Circuit, Gate, Node, Vertex
from norms_dsl.diagnostics import Report
from norms_dsl.graphs import shortest_path, strong_components
from norms_dsl.source import Span
from norms_dsl.syntax.expressions import Recalled, names_in

_MOST_SHOWN = 30


def check_cycles(circuit: Circuit, report: Report) -> None:
    """Report one forbidden cycle in each strongly connected component that has any."""
    reported: set[Span] = set()  # each stakeholder's view of a faulty rule is the same fault
    for component in strong_components(range(len(circuit.vertices)), circuit.operands):
        if len(component) == 1:
            continue
        for vertex in sorted(component):
            if link := _forbidden_link(circuit.vertices[vertex]):
                span, word = link
                if span not in reported:
                    reported.add(span)
                    _report(vertex, span, word, set(component), circuit, report)
                break


def _forbidden_link(vertex: Vertex) -> tuple[Span, str] | None:
    """If no cycle may pass through a vertex, return where it is written and its keyword.

    An atom can be on a cycle only by reading the history, through a term or a deadline.
    """
    if isinstance(vertex, Gate) and vertex.connective not in ("and", "or"):
        return vertex.span, vertex.written
    if isinstance(vertex, Atom):
        first = next(name for name in names_in(vertex.expr).values() if isinstance(name, Recalled))
        return first.span, first.term.function if first.term else "within"
    return None


def _report(
    vertex: int, span: Span, word: str, members: set[int], circuit: Circuit, report: Report
) -> None:
    """Report a short cycle through `vertex`, by the names of the facts and nodes along it.

    Args:
        vertex: A vertex through which no cycle may pass.
        span: Where it is written.
        word: Its keyword, such as `not`.
        members: The vertices of its strongly connected component.
        circuit: The graph.
        report: Takes the error.
    """
    start = next(member for member in circuit.operands(vertex) if member in members)
    path = shortest_path(
        start, vertex, lambda member: members.intersection(circuit.operands(member))
    )
    stops = [circuit.vertices[member] for member in path]
    names = [f"`{stop.name}`" for stop in stops if isinstance(stop, Gate | Node) and stop.name]
    names.insert(0, names[-1])  # so that it starts and ends with the same name
    if len(names) > _MOST_SHOWN:
        names[_MOST_SHOWN - 2 : -1] = [f"({len(names) - _MOST_SHOWN + 1} more)"]
    report.error(
        span,
        f"{names[0]} depends on itself through `{word}`: {' -> '.join(names)}",
        "a cycle may pass only through `and`, `or`, attacks and supports",
    )
