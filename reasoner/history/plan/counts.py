"""Finds the terms, such as `count(...)`, that the rules compare only with constants.

If a count is only ever tested as in `count(late) >= 3`, all values from 4 up have the same effect.
That number is its *cap*, and an agent's memory need not count past it.

An *atom* is a condition with no connectives, such as one comparison. In the syntax tree, an
`e.Recalled` is the name that stands for a term, and an `e.Chain` is operands joined by operators,
as in `1 < x < 5`. A term's `parts` are what it reads: a condition as its number, and a value as its
expression. A norm's `by` is the *degree* of its violation, which scales its cost.
"""

import math
from collections import defaultdict
from typing import NamedTuple

from norms_dsl.syntax import expressions as e
from reasoner.core.engine import Engine


class Threshold(NamedTuple):
    """The comparison `term operator number`."""

    term: str
    operator: str
    number: float


def threshold_of(expr: e.Expr) -> Threshold | None:
    """Return an atom as a `Threshold`, or None unless it compares a term with a constant.

    The constant must be one that a float holds exactly. `3 < term` is turned into `term > 3`.
    """
    if isinstance(expr, e.Chain) and expr.compares and len(expr.operands) == 2:
        left, right = map(e.without_lets, expr.operands)
        (operator,) = expr.operators
        if isinstance(left, e.Number):
            left, right, operator = right, left, e.MIRRORED.get(operator, operator)
        is_constant = isinstance(right, e.Number) and type(right.exact) is float
        if isinstance(left, e.Recalled) and isinstance(right, e.Number) and is_constant:
            return Threshold(left.text, operator, right.value)
    return None


def caps(engine: Engine) -> dict[str, int]:
    """For each term that is only compared with constants, return a whole number above them all."""
    highest = defaultdict[str, float](float)
    other_uses = _values_outside_atoms(engine)
    for expr in engine.partition.atoms.values():
        sides = [*map(e.without_lets, getattr(expr, "operands", ()))]
        terms = [side for side in sides if not isinstance(side, e.Number)]
        if isinstance(expr, e.Chain) and len(terms) == 1 and isinstance(terms[0], e.Recalled):
            numbers = (side.value for side in sides if isinstance(side, e.Number))
            highest[terms[0].text] = max(highest[terms[0].text], *numbers)
        else:
            other_uses.append(expr)
    uncapped = e.names_in(*other_uses)
    return {
        term: int(constant) + 1
        for term, constant in highest.items()
        if term not in uncapped and constant < math.inf
    }


def _values_outside_atoms(engine: Engine) -> list[e.Expr]:
    """List the values that terms, keys, degrees and deadlines read."""
    parts = [part for term in engine.circuit.terms.values() for part in term.parts]
    values = [part for part in parts if not isinstance(part, int)]
    values += (key for duties in engine.circuit.deadlines.values() for key in duties.key_values)
    for norm in engine.program.norms.values():
        if norm.by:
            values.append(norm.by)
        if norm.deadline and norm.deadline.is_on_clock and norm.deadline.operand:
            values.append(norm.deadline.operand)
    return values
