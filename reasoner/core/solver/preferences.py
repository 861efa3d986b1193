"""Checking whether `prefer` lines that form a cycle can hold together.

Lines with conditions may form a cycle, as long as no facts make all of those conditions true.

A `SymbolicProgram` is the rules with their inputs left free, in which each condition is a numbered
*term*. `version.terms` gives the term for a vertex of the circuit, and `version.assumed` is true
where the `assume` lines hold. A line's `steps` are its pairs of a higher and a lower name.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from norms_dsl import Diagnostic, Program, ProgramError
from norms_dsl.graphs import shortest_path, strong_components
from norms_dsl.syntax.statements import Ranking
from reasoner.core.solver.deadline import Deadline, NotDecidedError
from reasoner.core.solver.search import Search
from reasoner.core.solver.symbolic import SymbolicProgram

_SECONDS = 60


def refuse_preference_cycles(program: Program) -> None:
    """Raise `ProgramError` unless it is proved that the lines which hold never form a cycle."""
    symbolic = SymbolicProgram(program.inputs)
    version = symbolic.add(program)
    circuit = version.circuit
    goals = [symbolic.any_of(version.terms[cycle] for cycle in circuit.preference_cycles)]
    line_fails = [symbolic.none_of([version.terms[holds]]) for holds in circuit.preferences]
    search = Search(symbolic, Deadline(_SECONDS))

    def is_possible(*more_goals: int) -> bool:
        try:
            return search.is_possible([*goals, *more_goals], [version.assumed])
        except NotDecidedError:
            return True

    if not is_possible():
        return
    # For the message, leave out each line without which a cycle is still possible.
    needed = []
    for line, fails in zip(program.preferences, line_fails, strict=True):
        if line.when and is_possible(fails):
            goals.append(fails)
        else:
            needed.append(line)
    # Where the solver cannot tell, no line seems to be needed.
    raise ProgramError([next(chain(_cycles_in(needed), _cycles_in(program.preferences)))])


def _cycles_in(lines: list[Ranking]) -> Iterator[Diagnostic]:
    """Yield an error for each cycle through a line that has a condition, from the last line up."""
    below: dict[str, list[str]] = defaultdict(list)
    for line in lines:
        for high, low in line.steps:
            below[high].append(low)
    components = strong_components(list(below), below.__getitem__)
    component_of = {name: index for index, names in enumerate(components) for name in names}
    for line in reversed(lines):
        for high, low in line.steps:
            if not line.when or component_of[high] != component_of[low]:
                continue
            path = [high, *shortest_path(low, high, below.__getitem__)]
            cycle = " -> ".join(f"`{name}`" for name in path)
            yield Diagnostic(
                line.span,
                f"`prefer` goes round in a cycle, in lines that may hold together: {cycle}",
                "make their conditions exclude each other, as with `when minor` and "
                "`when not minor`; or say with `assume` that they do",
            )
