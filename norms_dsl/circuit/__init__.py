"""A program compiled to a *circuit*: one graph of what depends on what.

graph        the circuit and its kinds of vertex
wiring       builds the circuit of a program; `preferences` builds the gates for `prefer`
asp          writes vertices as facts for the solver
history      tells whether two programs remember the same things of a case
"""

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
