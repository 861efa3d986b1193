"""A file's `claim` lines, each proved or refuted."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from norms_dsl.syntax.statements import Claim, Rule
from reasoner.analysis.histories import Outcomes, Witnesses
from reasoner.core.solver.deadline import Deadline, NotDecidedError
from reasoner.core.solver.search import VACUOUS, Facts, Search
from reasoner.core.solver.symbolic import SymbolicProgram
from reasoner.core.verdict import Verdict
from reasoner.judge import Judge


@dataclass(frozen=True)
class Proof:
    """`facts` refute the claim, which `reads` only some of them; `reason` says why not decided.

    A proof is `idealised` if it takes numbers to be finite. Where the rules have a history, the
    counter-example is a case with these `steps`, and `facts` are the last of them.
    """

    claim: Claim
    outcome: Literal["proved", "refuted", "not decided"]
    facts: Facts | None = None
    reads: tuple[str, ...] = ()
    reason: str | None = None
    idealised: bool = False
    steps: list[Facts] | None = None


def prove_claims(judge: Judge, time_limit: float | None = 60) -> list[Proof]:
    """A `Proof` for each `claim` of the judge's file. `time_limit` is in seconds, for each claim.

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
    # A circuit has no vertices for claims, so each becomes a derived fact, under a name of its own.
    rules = {
        f"claim\n{n}": [Rule(c.span, f"claim\n{n}", c.condition, None)]
        for n, c in enumerate(program.claims)
    }
    claimant = Judge(replace(program, rules=program.rules | {None: program.rules[None] | rules}))
    symbolic = SymbolicProgram(program.inputs)
    version = symbolic.add(claimant.program)
    given = [
        *(symbolic.not_false(version.terms[one]) for one in version.circuit.assumptions),
        version.graded,
    ]
    claimed = (version.terms[version.circuit.facts[name]] for name in rules)
    goals = [symbolic.none_of([symbolic.not_false(term)]) for term in claimed]
    search = Search(symbolic, deadline := Deadline(time_limit))

    witnesses = Witnesses(search, [claimant], deadline)

    def refutes(name: str, outcomes: Outcomes) -> bool:
        return isinstance(verdict := outcomes[0], Verdict) and verdict.facts[name] is False

    def prove(claim: Claim, goal: int, name: str) -> Proof:
        deadline.restart()
        try:
            if found := witnesses.find([goal], given, partial(refutes, name)):
                reads, steps = (
                    witnesses.reads([goal]),
                    found.steps if witnesses.have_history else None,
                )
                return Proof(claim, "refuted", found.steps[-1], reads, steps=steps)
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
        return Proof(claim, "proved", idealised=symbolic.has_arithmetic([goal, *given[:-1]]))

    return list(map(prove, program.claims, goals, rules))
