"""Reasoning about norms with clingo: verdicts, explanations, audits and extensions.

    judge, verdict              the public face
    facts, calculator           facts, to readings, to the truth of each comparison
    debates, debate_solver      those, to labels and statuses, by the `encodings`
    forums                      what preferred semantics adds to that
    explanation, drawing        why, in words and as a picture
    audit, tables, reasons      every row of a table; the rows that share a reason
    priorities, rulebook        the order among norms; outcomes, ranked by it
    scenarios, export           a file's own tests; its program for plain clingo
    analysis                    claims, diffs, warnings and fixes, over all facts
    gym, game                   Gymnasium wrappers; two-role games
    argumentation               Dung's frameworks: solving, formats and verifying

This package imports only `norms_dsl`. NumPy and pandas load only when a table is at hand.
"""

from norms_dsl import NormError, ProgramError
from reasoner.argumentation.framework import Acceptance, Framework
from reasoner.core.verdict import Ruling, Verdict
from reasoner.errors import FactError, FrameworkError, LimitError, TableError, TimeLimitError
from reasoner.judge import Judge

__all__ = [
    "Acceptance",
    "FactError",
    "Framework",
    "FrameworkError",
    "Judge",
    "LimitError",
    "NormError",
    "ProgramError",
    "Ruling",
    "TableError",
    "TimeLimitError",
    "Verdict",
]
