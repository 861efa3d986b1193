"""Flags, choices, texts and exact arithmetic: all that is computed from readings outside the
solver.

evaluator   generated code that computes in floats, and knows when rounding could matter
recomputing those cases again, without rounding
exact       the arithmetic for that, in rationals
ratios      the same for whole columns, on integers that floats can hold
values      whole expressions by those two, for terms that remember them
"""
