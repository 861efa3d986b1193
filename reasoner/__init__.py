"""Reasoning about norms with clingo: verdicts, explanations, audits and extensions.

Start with `Judge`. Each line here imports only from those below it:

    analysis, gym       proofs about all possible facts; the judge in a Gymnasium loop
    rulebook            ranks outcomes by prioritised norms
    judge               `Judge`, the main entry point
    audit               judges every row of a table
    history             terms that look back, and deadlines: the monitor, and event logs
    advice              which options are permitted, before one is taken
    explain, tables     explains a verdict; reads and writes tables
    core                turns the facts of one situation into statuses and costs
    argumentation       Dung's frameworks: solving, formats and verifying
    io                  files, DOT, time limits, worker processes, and starting clingo
    errors              the kinds of `NormError`

This package imports only `norms_dsl`. NumPy and pyarrow load only when a table is at hand.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
