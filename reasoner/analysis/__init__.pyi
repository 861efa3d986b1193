from .claims import Proof as Proof, prove_claims as prove_claims
from .differences import Diff as Diff, Difference as Difference, diff as diff
from .file_tests import (
    ScenarioResult as ScenarioResult,
    run_tests as run_tests,
    unexercised as unexercised,
)
from .fixes import (
    Fix as Fix,
    Fixes as Fixes,
    NotDecidedError as NotDecidedError,
    find_fixes as find_fixes,
)
from .warnings import Review as Review, review as review
