"""Whether `prefer` lines that form a cycle can hold together."""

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
    circuit, terms = version.circuit, version.terms
    goals = [symbolic.any_of(terms[one] for one in circuit.preference_cycles)]
    fails = [symbolic.none_of([terms[one]]) for one in circuit.preferences]
    search = Search(symbolic, Deadline(_SECONDS))

    def is_possible(*more: int) -> bool:
        try:
            return search.is_possible([*goals, *more], [version.assumed])
        except NotDecidedError:
            return True

    if not is_possible():
        return
    needed = []
    for line, fail in zip(program.preferences, fails, strict=True):
        if line.when and is_possible(fail):
            goals.append(fail)
        else:
            needed.append(line)
    # Where the solver cannot tell, no line seems to be needed.
    raise ProgramError([next(chain(_cycles_in(needed), _cycles_in(program.preferences)))])


def _cycles_in(lines: list[Ranking]) -> Iterator[Diagnostic]:
    below: dict[str, list[str]] = defaultdict(list)
    for high, low in (step for line in lines for step in line.steps):
        below[high].append(low)
    components = strong_components(list(below), below.__getitem__)
    places = {name: place for place, names in enumerate(components) for name in names}
    for line in (line for line in reversed(lines) if line.when):
        for high, low in (step for step in line.steps if places[step[0]] == places[step[1]]):
            cycle = " -> ".join(
                f"`{x}`" for x in [high, *shortest_path(low, high, below.__getitem__)]
            )
            yield Diagnostic(
                line.span,
                f"`prefer` goes round in a cycle, in lines that may hold together: {cycle}",
                "make their conditions exclude each other, as with `when minor` and "
                "`when not minor`; or say with `assume` that they do",
            )
