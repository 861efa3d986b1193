"""Questions about all facts at once, put to the judge's own encoding with its inputs left free.

    claims, differences     what always holds; where two versions part
    warnings, fixes         norms and arguments that cannot work; ways out of a violation
    space                   programs and goals as one ASP program, by `encodings/free.lp`
    finder                  facts that meet a goal, checked by the judge; or a proof of none
    linear, arithmetic      comparisons as linear tests; numbers that fit them, by Z3
    twins                   the parts that two versions share
    ranges, witnesses       how far one input can move; facts in words

Proofs take numbers to be finite and arithmetic to be exact. Where that matters, they say so.
"""

from reasoner.analysis.claims import Proof, prove_claims
from reasoner.analysis.differences import Diff, Difference, diff
from reasoner.analysis.finder import NotDecidedError
from reasoner.analysis.fixes import Fix, find_fixes
from reasoner.analysis.warnings import Review, review

__all__ = [
    "Diff",
    "Difference",
    "Fix",
    "NotDecidedError",
    "Proof",
    "Review",
    "diff",
    "find_fixes",
    "prove_claims",
    "review",
]
