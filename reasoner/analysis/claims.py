"""A file's `claim` lines, each proved or refuted."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from norms_dsl.syntax.statements import Assumption, Claim
from reasoner.analysis.solver.deadline import Deadline, NotDecidedError
from reasoner.analysis.solver.search import VACUOUS, Facts, Search
from reasoner.analysis.solver.symbolic import SymbolicProgram
from reasoner.core.engine import Engine
from reasoner.judge import Judge


@dataclass(frozen=True)
class Proof:
    """`facts` refute the claim, which `reads` only some of them; `reason` says why not decided.

    A proof is `idealised` if it takes numbers to be finite and arithmetic to be exact.
    """

    claim: Claim
    outcome: Literal["proved", "refuted", "not decided"]
    facts: Facts | None = None
    reads: tuple[str, ...] = ()
    reason: str | None = None
    idealised: bool = False


def prove_claims(judge: Judge, time_limit: float | None = 60) -> list[Proof]:
    """`time_limit` is for each claim.

    >>> judge = Judge.from_text('''
    ...     input speed, limit: number
    ...     claim "reckless is speeding": speed - limit >= 30 implies speed > limit
    ...     claim "and the reverse": speed > limit implies speed - limit >= 30
    ... ''')
    >>> [proof.outcome for proof in prove_claims(judge)]
    ['proved', 'refuted']
    """
    program = judge.program
    if not program.claims:
        return []
    # A circuit has no vertices for claims, but it has for assumptions, which mean the same.
    stated = [Assumption(claim.span, claim.condition) for claim in program.claims]
    engine = Engine(replace(program, assumptions=[*program.assumptions, *stated]), 64)
    symbolic = SymbolicProgram(program.inputs)
    version = symbolic.add(engine.program)
    terms = [version.terms[vertex] for vertex in engine.circuit.assumptions]
    given = [*map(symbolic.not_false, terms[: -len(stated)]), version.graded]
    goals = [symbolic.none_of([symbolic.not_false(term)]) for term in terms[-len(stated) :]]
    search = Search(symbolic, deadline := Deadline(time_limit))

    def refutes(vertex: int, facts: Facts) -> bool:
        judge(facts)
        atoms = engine.measure_atoms(engine.reader.read(facts))
        return not engine.partition.solve(atoms, engine.override_codes.neutral)[
            engine.partition.slots[vertex]
        ]

    def prove(claim: Claim, goal: int, vertex: int) -> Proof:
        deadline.restart()
        try:
            if (facts := search.find([goal], given, partial(refutes, vertex))) is not None:
                return Proof(claim, "refuted", facts, tuple(symbolic.inputs_under([goal])))
            if not search.is_possible([], given):
                raise NotDecidedError(VACUOUS)
            if any(norm.by for norm in program.norms.values()) and search.is_possible(
                [goal], given[:-1]
            ):
                raise NotDecidedError(
                    "it is false only where a norm is violated to a negative degree"
                )
        except NotDecidedError as error:
            return Proof(claim, "not decided", reason=error.message)
        return Proof(claim, "proved", idealised=symbolic.is_rounded([goal, *given[:-1]]))

    return list(map(prove, program.claims, goals, engine.circuit.assumptions[-len(stated) :]))
