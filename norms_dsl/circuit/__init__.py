"""A program as one graph of dependencies: its `graph`, the `wiring` that builds it, and `asp`."""

from norms_dsl.circuit.graph import (
    Atom,
    Circuit,
    Duties,
    Gate,
    Matching,
    Node,
    Part,
    Term,
    Vertex,
    readers_of,
)
from norms_dsl.circuit.wiring import circuit_of

__all__ = [
    "Atom",
    "Circuit",
    "Duties",
    "Gate",
    "Matching",
    "Node",
    "Part",
    "Term",
    "Vertex",
    "circuit_of",
    "readers_of",
]
