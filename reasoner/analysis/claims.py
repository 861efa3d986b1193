"""Proving or refuting a file's `claim` lines.

A *term* is the number of a condition on the facts in a `SymbolicProgram`. A *goal* is a term that
the solver tries to make true. Here, each goal says that one claim is false.
"""

from dataclasses import dataclass, replace
from typing import Literal

from norms_dsl import Program
from norms_dsl.syntax.statements import Claim, Rule
from reasoner.analysis.histories import Outcomes, WitnessFinder
from reasoner.analysis.type_checks import require_judge
from reasoner.core.solver.deadline import Deadline, NotDecidedError
from reasoner.core.solver.search import VACUOUS, Facts, Search
from reasoner.core.solver.symbolic import SymbolicProgram
from reasoner.core.verdict import Verdict
from reasoner.judge import Judge


@dataclass(frozen=True)
class Proof:
    """The result of trying to prove one claim.

    Attributes:
        claim: The `claim` line.
        outcome: `proved`, `refuted` or `not decided`.
        facts: If it is refuted, facts on which it is false.
        reads: The inputs among those facts that the claim depends on.
        reason: If it is not decided, why not.
        idealised: Whether the proof takes numbers to be finite.
        steps: If it is refuted and the rules have a history, the steps of a case that refutes it.
            `facts` are the last of them.
    """

    claim: Claim
    outcome: Literal["proved", "refuted", "not decided"]
    facts: Facts | None = None
    reads: tuple[str, ...] = ()
    reason: str | None = None
    idealised: bool = False
    steps: list[Facts] | None = None


def prove_claims(judge: Judge, time_limit: float | None = 60) -> list[Proof]:
    """Prove or refute each `claim` of a judge's file, for all facts that meet its `assume` lines.

    >>> judge = Judge.from_text('''
    ...     input speed, limit: number
    ...     claim "reckless is speeding": speed - limit >= 30 implies speed > limit
    ...     claim "and the reverse": speed > limit implies speed - limit >= 30
    ... ''')
    >>> [proof.outcome for proof in prove_claims(judge)]
    ['proved', 'refuted']

    Args:
        judge: The rules, with their claims.
        time_limit: The most seconds for each claim, or None for no limit. A claim that takes
            longer is not decided.

    Returns:
        A `Proof` for each claim, in the file's order.
    """
    require_judge(judge)
    if not judge.program.claims:
        return []
    prover = _Prover(judge.program, time_limit)
    return [prover.prove(name) for name in prover.claims]


class _Prover:
    """One search that all of a program's claims share.

    A judge does not evaluate claims, so each is turned into a derived fact of a copy of the rules.

    Attributes:
        claims: Each claim, by the name of its derived fact.
    """

    def __init__(self, program: Program, time_limit: float | None) -> None:
        # With a line break in them, these names cannot clash with a user's.
        self.claims = {f"claim\n{index}": claim for index, claim in enumerate(program.claims)}
        derived = {
            name: [Rule(claim.span, name, claim.condition, None)]
            for name, claim in self.claims.items()
        }
        judge = Judge(replace(program, rules=program.rules | {None: program.rules[None] | derived}))

        self._symbolic = symbolic = SymbolicProgram(program.inputs)
        version = symbolic.add(judge.program)
        self._assumptions = [
            symbolic.not_false(version.terms[vertex]) for vertex in version.circuit.assumptions
        ]
        # The judge accepts facts that meet the assumptions, and give no norm a negative degree.
        self._accepted = [*self._assumptions, version.graded]
        self._has_degrees = any(norm.by for norm in program.norms.values())
        self._is_false = {}
        for name in self.claims:
            term = version.terms[version.circuit.facts[name]]
            self._is_false[name] = symbolic.none_of([symbolic.not_false(term)])

        self._deadline = Deadline(time_limit)
        self._search = Search(symbolic, self._deadline)
        self._finder = WitnessFinder(self._search, [judge], self._deadline)

    def prove(self, name: str) -> Proof:
        """Settle the claim with this name in `claims`, with a fresh time limit."""
        self._deadline.restart()
        try:
            return self._decide(name)
        except NotDecidedError as error:
            return Proof(self.claims[name], "not decided", reason=error.message)

    def _decide(self, name: str) -> Proof:
        """Return a refutation or a proof of a claim, or raise `NotDecidedError`."""
        claim, goal = self.claims[name], self._is_false[name]

        def refutes(outcomes: Outcomes) -> bool:
            (verdict,) = outcomes
            return isinstance(verdict, Verdict) and verdict.facts[name] is False

        if witness := self._finder.find([goal], self._accepted, refutes):
            return Proof(
                claim,
                "refuted",
                facts=witness.steps[-1],
                reads=self._finder.reads([goal]),
                steps=witness.steps if self._finder.has_history else None,
            )
        if not self._search.is_possible([], self._accepted):
            raise NotDecidedError(VACUOUS)
        if self._has_degrees and self._search.is_possible([goal], self._assumptions):
            raise NotDecidedError("it is false only where a norm is violated to a negative degree")
        idealised = self._symbolic.has_arithmetic([goal, *self._assumptions])
        return Proof(claim, "proved", idealised=idealised)
