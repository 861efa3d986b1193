"""Judging one step at a time.

    monitor            `Monitor`, the public face
    stepping           a recipe, to the function that takes a step
    windows, ledger    what that function calls for totals and groups, and for open duties
    last_step          what it recorded of a step, as a verdict and a trace
    memory             a case's state, in the smallest form that tells its futures apart

A step is worked out first, and only then changes any state. So one that is refused leaves no mark.
"""
