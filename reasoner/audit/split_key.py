"""The inputs by which a log can be split, so that no verdict depends on a row of another shard."""

from typing import NamedTuple

from norms_dsl import Program
from norms_dsl.circuit import Atom, Matching, Part, circuit_of
from norms_dsl.syntax import expressions as e


class SplitKey(NamedTuple):
    """Rows with the same values of some `inputs` go to the same shard. With none, any row may.

    Attributes:
        inputs: Their names.
        keeps_cases: Whether a shard has whole cases. If not, the log is all one case, or has none.
        is_unproved: Whether that is so only if each case has one value of the inputs, which just
            the log can show.
    """

    inputs: tuple[str, ...]
    keeps_cases: bool
    is_unproved: bool = False


def split_key(program: Program) -> SplitKey | None:
    """The key that all of a program's terms and duties share, if there is one."""
    circuit, case = circuit_of(program), program.timeline.case
    if not circuit.has_history or (case and not circuit.goes_across):
        return SplitKey(case, keeps_cases=bool(case))
    if not case and circuit.deadlines:  # a miss is charged to the next row, whatever its key
        return None
    matches = [term.match for term in circuit.terms.values()]
    matches += (match for duties in circuit.deadlines.values() for match in duties.all_matches)
    crossing = [match for match in matches if match.is_across or not case]
    shared = set.intersection(*(_plain_parts(match, program) for match in crossing))
    if not shared:
        return None
    if of_case := tuple(name for name in case if name in shared):
        return SplitKey(of_case, keeps_cases=True)
    return SplitKey(tuple(sorted(shared)), keeps_cases=bool(case), is_unproved=bool(case))


def _plain_parts(match: Matching, program: Program) -> set[str]:
    """The inputs that are the same in any two steps that match, as in `per customer`.

    A step whose key is unknown puts those of all other keys in doubt. So a key has none unless each
    of its sides is an input that is not optional.
    """
    if None in (_input_of(side, program) for side in match.sides):
        return set()
    pairs = zip(match.earlier, match.present, strict=True)
    names = (
        (_input_of(earlier, program), _input_of(present, program)) for earlier, present in pairs
    )
    return {earlier for earlier, present in names if earlier and earlier == present}


def _input_of(side: Part, program: Program) -> str | None:
    if isinstance(side, int):
        vertex = circuit_of(program).vertices[side]
        if not isinstance(vertex, Atom):
            return None
        side = vertex.expr
    name = e.without_lets(side)
    input = program.inputs.get(name.text) if isinstance(name, e.Name) else None
    return input.name if input and not input.optional else None
