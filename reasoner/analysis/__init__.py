"""Questions about all facts at once, put to the judge's own encoding with its inputs left free.

    claims, differences     what always holds; where two versions part
    warnings, fixes         norms and arguments that cannot work; ways out of a violation
    symbolic                   programs and goals as one ASP program, by `encodings/free.lp`
    search, deadline        facts that meet a goal, checked by the judge; or a proof of none
    linear, arithmetic      comparisons as linear tests; numbers that fit them, by Z3
    shared_parts, relevance        the parts that two versions share; what one argument changes
    ranges, witnesses       how far one input can move; facts in words

Proofs take numbers to be finite and arithmetic to be exact. Where that matters, they say so.
"""

from reasoner.analysis.claims import Proof, prove_claims
from reasoner.analysis.differences import Diff, Difference, diff
from reasoner.analysis.fixes import Fix, Fixes, find_fixes
from reasoner.analysis.solver.deadline import NotDecidedError
from reasoner.analysis.warnings import Review, review

__all__ = [
    "Diff",
    "Difference",
    "Fix",
    "Fixes",
    "NotDecidedError",
    "Proof",
    "Review",
    "diff",
    "find_fixes",
    "prove_claims",
    "review",
]
