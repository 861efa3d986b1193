"""A file's tests, and questions about all possible facts at once.

    file_tests              the file's `test` blocks, run
    claims, differences     whether a claim always holds; facts on which two versions disagree
    warnings, relevance     norms that cannot work; arguments that never change a result
    permissions             permissions that miss a norm only by their wording
    fixes, ranges           the fewest changes that end a violation; how far each input may move
    single_changes          such a change by trial, where the solver cannot follow a history
    witnesses               facts, as a person would type them
    histories, walker       sequences of steps that monitors confirm; the random steps tried

All of these search for facts with `core.solver`. Proofs share the judge's arithmetic, but take
numbers to be finite. Where that matters, they say so.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
