"""A file's `claim` lines, each proved or refuted."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from norms_dsl.statements import Assumption, Claim
from reasoner.analysis.deadline import Deadline, NotDecidedError
from reasoner.analysis.finder import VACUOUS, Facts, Finder
from reasoner.analysis.space import Space
from reasoner.court import Court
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
    court = Court(replace(program, assumptions=[*program.assumptions, *stated]), 64)
    space = Space(program.inputs)
    version = space.add(court.program)
    terms = [version.terms[vertex] for vertex in court.circuit.assumptions]
    given = [*map(space.not_false, terms[: -len(stated)]), version.graded]
    goals = [space.none_of([space.not_false(term)]) for term in terms[-len(stated) :]]
    finder = Finder(space, deadline := Deadline(time_limit))

    def refutes(vertex: int, facts: Facts) -> bool:
        judge(facts)
        atoms = court.measure_atoms(court.reader.read(facts))
        return not court.debates.settle(atoms, court.switchboard.neutral)[
            court.debates.slots[vertex]
        ]

    def prove(claim: Claim, goal: int, vertex: int) -> Proof:
        deadline.restart()
        try:
            if (facts := finder.find([goal], given, partial(refutes, vertex))) is not None:
                return Proof(claim, "refuted", facts, tuple(space.inputs_under([goal])))
            if not finder.is_possible([], given):
                raise NotDecidedError(VACUOUS)
            if any(norm.by for norm in program.norms.values()) and finder.is_possible(
                [goal], given[:-1]
            ):
                raise NotDecidedError(
                    "it is false only where a norm is violated to a negative degree"
                )
        except NotDecidedError as error:
            return Proof(claim, "not decided", reason=error.message)
        return Proof(claim, "proved", idealised=space.is_rounded([goal, *given[:-1]]))

    return list(map(prove, program.claims, goals, court.circuit.assumptions[-len(stated) :]))
