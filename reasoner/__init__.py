"""Reasoning about norms with clingo: verdicts, explanations and audits.

    judge, verdict              the public face
    facts, calculator           facts, to readings, to the truth of each comparison
    debates, debate_solver      those, to labels and statuses, by the `encodings`
    explanation, drawing        why, in words and as a picture
    audit, tables               every row of a table
    scenarios, export           a file's own tests; its program for plain clingo

This package imports only `norms_dsl`. NumPy and pandas load only when a table is at hand.
"""

from norms_dsl import NormError, ProgramError
from reasoner.errors import FactError, TableError
from reasoner.judge import Judge
from reasoner.verdict import Ruling, Verdict

__all__ = ["FactError", "Judge", "NormError", "ProgramError", "Ruling", "TableError", "Verdict"]
