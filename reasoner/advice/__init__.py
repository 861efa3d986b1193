"""Advice on what may be done now: the options that are permitted, or else the least bad.

advice      `Advice`, and `advise`, which judges a few options one by one
judging     what one option would break, and why
searching   finds the same answers with clingo, where the options are too many to list
"""
