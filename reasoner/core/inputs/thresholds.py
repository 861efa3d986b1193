"""Inputs that matter only through comparisons, and the quick reading of a `float32` for those.

A `float32` means its shortest decimal form, which is slow to find. But both that decimal and the
binary value lie on the same side of any number that is not next to them. So an input that is only
compared with written numbers needs the decimal only where it is next to one of those.

Those numbers are the input's *thresholds*. An *atom* is a flag, a comparison, or a test of a choice
or a text.

A *term* is an expression that looks back, and an `e.Recalled` is the name that stands for one. A
*degree* is the number after a norm's `by`, and a *key* is the value after a `per`.
"""

from collections.abc import Iterable, Iterator

from norms_dsl import Program
from norms_dsl.circuit import Atom, circuit_of
from norms_dsl.syntax import expressions as e


def inputs_read_by_value(program: Program) -> set[str]:
    """Return the inputs whose values matter beyond the truth of the present step's atoms.

    They are those in a degree, a key, a deadline, the clock or the name of a case, and those that
    a term remembers or is compared with.
    """
    circuit = circuit_of(program)
    values = [norm.by for norm in program.norms.values() if norm.by]
    for term in circuit.terms.values():
        values += (part for part in term.parts if not isinstance(part, int))
    for name, duties in circuit.deadlines.items():
        values += duties.key_values
        deadline = program.norms[name].deadline
        if deadline and deadline.is_on_clock and deadline.operand:
            values.append(deadline.operand)
    if program.timeline.clock:
        values.append(program.timeline.clock)
    values += (atom for atom in _atoms(program) if not _is_of_the_present(atom))
    return {*e.names_in(*values), *program.timeline.case} & program.inputs.keys()


def present_atoms(program: Program) -> list[e.Expr]:
    """Return the atoms that the facts of one step decide, with no need for any history."""
    return [atom for atom in _atoms(program) if _is_of_the_present(atom)]


def thresholds(program: Program) -> dict[str, set[float]]:
    """Return the thresholds of each number input that is only compared with written numbers.

    They are given as absolute values, since a comparison may negate the input or take its `abs`.
    """
    found = {name: set[float]() for name, input in program.inputs.items() if input.kind == "number"}
    used_otherwise = inputs_read_by_value(program)
    for atom in present_atoms(program):
        is_comparison = isinstance(atom, e.Chain) and atom.compares
        sides = [_without_signs(side) for side in e.operands_of(atom)] if is_comparison else []
        names = [side.text for side in sides if isinstance(side, e.Name)]
        sizes = [abs(side.value) for side in sides if isinstance(side, e.Number)]
        if len(names) == 1 and len(sizes) == len(sides) - 1 and names[0] in found:
            found[names[0]].update(sizes)
        else:
            used_otherwise.update(e.names_in(atom))
    return {name: sizes for name, sizes in found.items() if name not in used_otherwise}


def float32_neighbours(sizes: Iterable[float]) -> frozenset[float]:
    """Return each `float32`, of either sign, that is nearest to one of `sizes` or next to that."""
    import numpy as np

    with np.errstate(over="ignore", under="ignore"):
        nearest = np.array(list(sizes), np.float32)
        below, above = (np.nextafter(nearest, np.float32(end)) for end in (-np.inf, np.inf))
    around = np.concatenate([below, nearest, above])
    return frozenset([*around.tolist(), *(-around).tolist()])


def _atoms(program: Program) -> Iterator[e.Expr]:
    return (vertex.expr for vertex in circuit_of(program).vertices if isinstance(vertex, Atom))


def _is_of_the_present(atom: e.Expr) -> bool:
    """Whether an atom reads nothing from a case's history."""
    return not any(isinstance(part, e.Recalled) for part in e.walk(atom))


def _without_signs(expr: e.Expr) -> e.Expr:
    """Strip any `-`, `abs` and `let` from around an expression."""
    expr = e.without_lets(expr)
    while isinstance(expr, e.Operation) and expr.operator in ("-", "abs()"):
        expr = e.without_lets(expr.operands[0])
    return expr
