"""Reasoning about norms with clingo: verdicts, explanations, audits and extensions.

Each line imports only from those below it:

    analysis, gym       questions about all facts at once; the judge in a Gymnasium loop
    rulebook            outcomes, ranked by prioritised norms
    judge               `Judge`, the public face
    audit               every row of a table
    history             terms that look back, and deadlines: the monitor, and event logs
    advice              which options are permitted, before one is taken
    explain, tables     why a verdict is so; tables, read and written
    core                facts in, statuses and costs out
    argumentation       Dung's frameworks: solving, formats and verifying
    io                  files, DOT, time limits, and the start of clingo
    errors

This package imports only `norms_dsl`. NumPy and pyarrow load only when a table is at hand.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
