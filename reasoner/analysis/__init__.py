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

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
