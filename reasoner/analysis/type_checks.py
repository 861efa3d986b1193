"""The error for a public call that needs a `Judge`, and is given something else."""

from norms_dsl.diagnostics import require_type
from reasoner.judge import Judge

MAKE_A_JUDGE = "make one with `Judge.from_file(path)` or `Judge.from_text(text)`"


def require_judge(judge: object) -> None:
    """Raise `NormError` unless this is a `Judge`."""
    require_type(judge, Judge, "a `Judge`", MAKE_A_JUDGE)
