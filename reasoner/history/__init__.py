"""Norms over time: the terms that look back, and the duties of norms with deadlines.

    instructions      the few operations to which all of those come down
    recipe            a program, to a list of them, which is written in a `script`
    terms             the part of that list for one term
    monitor           follows a recipe for one step at a time, as generated Python
    stream            gives it JSON Lines
    log               follows it for a column of steps at a time, in NumPy, under `settings`

History only supplies readings. The engine decides every condition and status from them.
"""
