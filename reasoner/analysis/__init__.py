"""Running a file's tests, and answering questions about all possible facts at once.

    file_tests      running the file's `test` blocks
    claims          proving or refuting its `claim` lines
    differences     facts on which two versions of a file disagree
    warnings        norms and arguments that cannot work as they were meant to
    relevance       for warnings: arguments that never change a result
    permissions     for warnings: permissions that miss a norm only by their wording
    fixes           the fewest changes of facts that end a violation
    ranges          for fixes: how far each input may move
    single_changes  for fixes: changes found by trial, where the solver cannot follow a history
    histories       examples that the judge or a monitor has confirmed
    walker          for histories: the random steps that are tried
    witnesses       writing an example's facts as a person would type them
    type_checks     the error for a call that is not given a `Judge`

The searches for facts use `core.solver`. Proofs share the judge's arithmetic, but take numbers to
be finite. Where that matters, the result says that it is `idealised`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
