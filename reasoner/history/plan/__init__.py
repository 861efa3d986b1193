"""Compiles a program into a plan: the operators that compute each step's atoms from its history.

plan         `Plan`, which orders the operators in layers
builder      allocates variables and collects operators while a plan is compiled
terms        compiles one term that looks back into windows
deadlines    compiles one norm with a deadline into a rule for its duties
spans        converts the lengths of windows and deadlines into calendar spans
counts       finds the counts that are compared only with constants
"""

from reasoner.history.plan.plan import Plan

__all__ = ["Plan"]
