"""Norms over time: the terms that look back, and the duties of norms with deadlines.

    expressions    typed expressions over the numbered variables of a step
    operators      the windows that terms come down to, and the stateless work between them
    duties         a duty's life, from its trigger to its ending
    plan           a program, to a list of those operators
    monitor        runs a plan one step at a time; `stream` gives it JSON Lines
    log            runs it on the columns of an event log, under `settings`

History only supplies readings. The engine decides every condition and status from them.
"""
