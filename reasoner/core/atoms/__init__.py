"""Computing atoms (flags, comparisons, and tests of choices and texts) and degrees from readings.

This is done outside the solver, with the results that exact arithmetic would give.

    evaluator     generated code that computes in floats, and knows when rounding could matter
    recomputing   computes those cases again, without rounding
    exact         arithmetic without rounding, on single rationals
    ratios        arithmetic without rounding, on whole columns of short decimals
    values        the exact value of a whole expression, for terms that remember it
"""
