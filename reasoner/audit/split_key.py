"""Finding the inputs by which a log can be split, so that no verdict depends on another shard.

Rules relate steps by *matches*. A match such as `per customer` pairs an earlier step with the
present one if they agree on some values, its *sides*. A match stays within a case unless it goes
`across cases`.
"""

from typing import NamedTuple

from norms_dsl import Program
from norms_dsl.circuit import Atom, Matching, Part, circuit_of
from norms_dsl.syntax import expressions as e


class SplitKey(NamedTuple):
    """The inputs that choose a row's shard: rows that agree on them go to the same one.

    Attributes:
        inputs: Their names. With none, any row may go to any shard.
        keeps_cases: Whether each shard has whole cases. If not, the rules name no case.
        is_unproved: Whether that holds only if each case has a single value of the inputs, which
            must be checked against the log.
    """

    inputs: tuple[str, ...]
    keeps_cases: bool
    is_unproved: bool = False


def split_key(program: Program) -> SplitKey | None:
    """Return a key that all of a program's history terms and duties share, or None."""
    circuit = circuit_of(program)
    case = program.timeline.case
    if not circuit.has_history or (case and not circuit.goes_across):
        return SplitKey(case, keeps_cases=bool(case))
    if not case and circuit.deadlines:  # a miss is charged to the next row, whatever its key
        return None
    matches = [term.match for term in circuit.terms.values()]
    matches += (match for duties in circuit.deadlines.values() for match in duties.all_matches)
    not_within_a_case = [match for match in matches if match.is_across or not case]
    shared = set.intersection(*(_inputs_matched(match, program) for match in not_within_a_case))
    if not shared:
        return None
    shared_with_case = tuple(name for name in case if name in shared)
    if shared_with_case:
        return SplitKey(shared_with_case, keeps_cases=True)
    return SplitKey(tuple(sorted(shared)), keeps_cases=bool(case), is_unproved=bool(case))


def _inputs_matched(match: Matching, program: Program) -> set[str]:
    """Return the inputs that are equal in any two steps that match, as in `per customer`.

    A step whose key is unknown puts the steps of all other keys in doubt. So the result is empty
    unless every side of the match is an input that is not optional.
    """
    if None in (_required_input(side, program) for side in match.sides):
        return set()
    pairs = zip(match.earlier, match.present, strict=True)
    names = (
        (_required_input(earlier, program), _required_input(present, program))
        for earlier, present in pairs
    )
    return {earlier for earlier, present in names if earlier and earlier == present}


def _required_input(side: Part, program: Program) -> str | None:
    """Return the name of the input that a side is, or None if it is optional or no bare input.

    A side is an expression, or the number of a vertex of the circuit.
    """
    if isinstance(side, int):
        vertex = circuit_of(program).vertices[side]
        if not isinstance(vertex, Atom):
            return None
        side = vertex.expr
    name = e.without_lets(side)
    input = program.inputs.get(name.text) if isinstance(name, e.Name) else None
    return input.name if input and not input.optional else None
