"""Stratification: nothing may depend on its own failure, or on its own status."""

from norms_dsl.circuit import Circuit, Gate, Node
from norms_dsl.diagnostics import Report
from norms_dsl.graphs import shortest_path, strong_components

_MOST_SHOWN = 30


def check_cycles(circuit: Circuit, report: Report) -> None:
    reported = set()
    for component in strong_components(range(len(circuit.vertices)), circuit.operands):
        if len(component) == 1:
            continue
        members = set(component)
        for vertex in sorted(component):
            gate = circuit.vertices[vertex]
            if isinstance(gate, Gate) and gate.connective not in ("and", "or"):
                # Each stakeholder's view of a faulty rule is the same fault.
                if gate.span not in reported:
                    reported.add(gate.span)
                    _report(vertex, gate, members, circuit, report)
                break


def _report(vertex: int, gate: Gate, members: set[int], circuit: Circuit, report: Report) -> None:
    path = shortest_path(
        gate.operands[0], vertex, lambda one: members.intersection(circuit.operands(one))
    )
    stops = [circuit.vertices[one] for one in path]
    names = [f"`{stop.name}`" for stop in stops if isinstance(stop, Gate | Node) and stop.name]
    names.insert(0, names[-1])
    if len(names) > _MOST_SHOWN:
        names[_MOST_SHOWN - 2 : -1] = [f"({len(names) - _MOST_SHOWN + 1} more)"]
    report.error(
        gate.span,
        f"{names[0]} depends on itself through `{gate.written}`: {' -> '.join(names)}",
        "a cycle may pass only through `and`, `or`, attacks and supports",
    )
